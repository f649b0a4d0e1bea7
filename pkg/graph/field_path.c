// Reads fields, and reports problems where the user wrote them.
#include "graph/templates.h"

#include <string.h>

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

enum { PLAIN_NAME_MAX_LENGTH = 253 };

static size_t path_depth(FieldPath at) {
    size_t depth = 0;
    while (depth < FIELD_PATH_KEYS && at.keys[depth])
        depth++;
    return depth;
}

FieldPath path_member(FieldPath at, const char *key) {
    size_t depth = path_depth(at);
    CHECK(depth < FIELD_PATH_KEYS);
    at.keys[depth] = key;
    return at;
}

FieldPath path_entry(Compiler *compiler, FieldPath list, size_t index) {
    size_t depth = path_depth(list);
    CHECK(depth > 0);
    list.keys[depth - 1] = field_entry(compiler->arena, list.keys[depth - 1], index);
    return list;
}

const Json *value_at(const Json *root, FieldPath at) {
    for (size_t i = 0; root && i < FIELD_PATH_KEYS && at.keys[i]; i++)
        root = json_get(root, at.keys[i]);
    return root;
}

const Json *field_value(const Compiler *compiler, FieldPath at) {
    if (at.call)
        return value_at(json_get(at.call->template->spec, "step"), at);
    return value_at(at.draft ? at.draft->step.fields : compiler->written, at);
}

// The nearest definition whose `defaults` gave the step this field, or NULL.
static const Compiler *lender_of(const Compiler *compiler, FieldPath at) {
    if (!at.draft || at.call || value_at(at.draft->written, at) || !field_value(compiler, at))
        return NULL;
    while (compiler && !value_at(json_get(compiler->written, "defaults"), at))
        compiler = compiler->parent;
    return compiler;
}

const char *caller_of(const Compiler *compiler, const Draft *draft) {
    return compiler->caller ? compiler->caller
                            : field_member(compiler->arena, draft->step.field, "uses");
}

// How many of the path's keys lead somewhere in `fields`. An entry counts as its list.
static size_t depth_reached(Arena *arena, const Json *fields, FieldPath at) {
    size_t depth = 0;
    for (; depth < FIELD_PATH_KEYS && at.keys[depth]; depth++) {
        Span key = {at.keys[depth], strcspn(at.keys[depth], "[")};
        fields = json_get(fields, text_from_span(arena, key));
        if (!fields)
            break;
    }
    return depth;
}

TemplateCall *template_with_field(Arena *arena, FieldPath at) {
    if (at.call || !at.draft || !at.draft->call || at.draft->step.lacks_template)
        return at.call;
    TemplateCall *found = NULL;
    size_t deepest = depth_reached(arena, at.draft->own, at);
    for (TemplateCall *call = at.draft->call; call; call = call->callee) {
        size_t depth = depth_reached(arena, call->template->body, at);
        found = depth > deepest ? call : found;
        deepest = MAX(deepest, depth);
    }
    return found;
}

Place place_of(const Compiler *compiler, FieldPath at) {
    Arena *arena = compiler->arena;
    const Compiler *lender = lender_of(compiler, at);
    const TemplateCall *call = template_with_field(arena, at);
    Place place = {at.draft ? at.draft->step.field : compiler->options.field, compiler->owner,
                   compiler->caller};
    if (lender)
        place = (Place){field_member(arena, lender->options.field, "defaults"), lender->owner,
                        lender->caller};
    else if (call && at.draft)
        place = (Place){field_member(arena, call->template->field, "step"), call->template->owner,
                        caller_of(compiler, at.draft)};
    for (size_t i = 0; i < path_depth(at); i++)
        place.field = field_member(arena, place.field, at.keys[i]);
    return place;
}

static Problem problem_at(Arena *arena, Place place, const char *message) {
    if (!place.caller)
        return (Problem){place.field, message};
    const char *lead = place.owner
                           ? text_format(arena, "in %s, %s",
                                         shared_template_title(arena, place.owner), place.field)
                           : text_format(arena, "in %s", place.field);
    TemplatePlace inside = {place.owner, place.field, strlen(lead)};
    return (Problem){place.caller, text_format(arena, "%s: %s", lead, message),
                     arena_copy(arena, &inside, sizeof inside)};
}

// So a template's fault is reported with its first caller only.
static bool is_news(Compiler *compiler, Place place, const char *message) {
    const char *text =
        text_format(compiler->arena, "%s %s: %s", text_or(place.owner, ""), place.field, message);
    if (map_get(&compiler->unit->reported, text))
        return false;
    map_put(&compiler->unit->reported, text, text);
    return true;
}

void refuse_at(Compiler *compiler, Place place, const char *message) {
    Problems *problems = &compiler->unit->problems;
    if (problems->count < PROBLEMS_MAX && is_news(compiler, place, message))
        VECTOR_PUSH(compiler->arena, problems, problem_at(compiler->arena, place, message));
}

void refuse(Compiler *compiler, FieldPath at, const char *format, ...) {
    if (compiler->unit->problems.count >= PROBLEMS_MAX)
        return;
    va_list arguments;
    va_start(arguments, format);
    const char *message = text_vformat(compiler->arena, format, arguments);
    va_end(arguments);
    if (compiler->param_reader)
        message = text_format(compiler->arena, "the template reads this in %s, but %s",
                              compiler->param_reader, message);
    refuse_at(compiler, place_of(compiler, at), message);
}

void warn_of(Compiler *compiler, FieldPath at, const char *message) {
    Problems *warnings = &compiler->unit->warnings;
    if (warnings->count < PROBLEMS_MAX)
        VECTOR_PUSH(compiler->arena, warnings,
                    problem_at(compiler->arena, place_of(compiler, at), message));
}

void caution(Compiler *compiler, FieldPath at, const char *message) {
    Unit *unit = compiler->unit;
    Place place = place_of(compiler, at);
    if (unit->cautions.count < PROBLEMS_MAX && is_news(compiler, place, message))
        VECTOR_PUSH(compiler->arena, &unit->cautions, problem_at(compiler->arena, place, message));
}

const char *quoted(const Compiler *compiler, const char *text) {
    return problem_quote(compiler->arena, text);
}

const char *suggestion(const Compiler *compiler, const char *word, const TextList *names,
                       const char *otherwise) {
    return problems_suggest(compiler->arena, &compiler->unit->problems, word, names, otherwise);
}

int64_t read_duration(const Compiler *compiler, FieldPath at, int64_t fallback_ms) {
    const char *text = json_string(field_value(compiler, at));
    int64_t duration_ms = 0;
    return text && duration_parse(text, &duration_ms) ? duration_ms : fallback_ms;
}

int64_t read_time_limit(Compiler *compiler, FieldPath at, int64_t fallback_ms) {
    int64_t limit_ms = read_duration(compiler, at, -1);
    if (limit_ms == 0)
        refuse(compiler, at, "must be longer than 0s; leave it out for the default");
    return limit_ms < 0 ? fallback_ms : limit_ms;
}

static const char *name_fault(const char *name, NameRule rule) {
    static const char *const RESERVED[] = {"PAWL_WORKFLOW", "PAWL_STEP", "PAWL_ATTEMPT",
                                           "PAWL_INDEX", "PAWL_OUTPUT"};
    if (text_equal(name, "true") || text_equal(name, "false"))
        return YAML_BOOL_KEY_HINT;
    if (text_is_empty(name))
        return "a name must not be empty";
    if (rule == NAMES_ANY)
        return NULL;
    size_t length = strspn(name, PLAIN_CHARACTERS);
    if (name[length] || length > PLAIN_NAME_MAX_LENGTH || text_equal(name, ".") ||
        text_starts_with(name, ".."))
        return "the name must be at most 253 letters, digits, _, - and inner dots";
    if (rule == NAMES_VARIABLE && name[0] >= '0' && name[0] <= '9')
        return "the name of an environment variable must not start with a digit";
    if (rule == NAMES_VARIABLE && text_index(name, RESERVED, COUNT_OF(RESERVED)) >= 0)
        return "Pawl sets this variable itself; choose another name";
    return NULL;
}

void check_names(Compiler *compiler, FieldPath map, NameRule rule) {
    for (JsonMember member = json_members(field_value(compiler, map)); json_next(&member);) {
        const char *fault = name_fault(member.key, rule);
        if (fault)
            refuse(compiler, path_member(map, member.key), "%s", fault);
    }
}
