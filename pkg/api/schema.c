#include "api/schema.h"

#include "api/step.h"
#include "base/number.h"
#include "base/quantity.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

// A value's place, kept on the stack so that a valid spec costs no allocation.
typedef struct Place {
    const struct Place *parent;
    const char *key; // at the root, the whole field; NULL in a list
    size_t index;
} Place;

typedef struct {
    Arena *arena;
    Problems *problems;
    bool is_valid;
    bool takes_any_number;
} SchemaChecker;

static const char *const FORM_NAMES[] = {
    [SCHEMA_ANY] = "any value",
    [SCHEMA_STRING] = "a string",
    [SCHEMA_INTEGER] = "a whole number",
    [SCHEMA_NUMBER] = "a number",
    [SCHEMA_BOOLEAN] = "true or false",
    [SCHEMA_INT_OR_STRING] = "a whole number or a string",
    [SCHEMA_LIST] = "a list",
    [SCHEMA_MAP] = "a map",
    [SCHEMA_STRUCT] = "a map",
};

static const char *const FORMAT_NAMES[] = {
    [SCHEMA_FORMAT_DURATION] = "a duration such as 500ms, 90s, 1h30m or 7d, up to 100 years",
    [SCHEMA_FORMAT_LABEL] = "lower-case letters, digits and inner hyphens",
    [SCHEMA_FORMAT_NAME] = "lower-case letters, digits, inner hyphens and dots",
    [SCHEMA_FORMAT_QUANTITY] = "a quantity such as 2, 500m or 1Gi",
    [SCHEMA_FORMAT_SHARE] = "a count such as 10, or a share such as \"90%\"",
    [SCHEMA_FORMAT_EXPRESSION] = "an expression",
};

// Recursion here follows the schema, and through `workflow` at most JSON_MAX_DEPTH levels of JSON.

static const char *place_field(Arena *arena, const Place *place) {
    if (!place->parent)
        return place->key;
    const char *parent = place_field(arena, place->parent);
    return place->key ? field_member(arena, parent, place->key)
                      : field_entry(arena, parent, place->index);
}

PRINTF_LIKE(3)
static void refuse(SchemaChecker *checker, const Place *place, const char *format, ...) {
    checker->is_valid = false;
    if (checker->problems->count >= PROBLEMS_MAX)
        return;
    va_list arguments;
    va_start(arguments, format);
    const char *message = text_vformat(checker->arena, format, arguments);
    va_end(arguments);
    problems_add(checker->arena, checker->problems, place_field(checker->arena, place), "%s",
                 message);
}

static bool is_container(const Json *value) {
    return json_type_of(value) == JSON_LIST || json_type_of(value) == JSON_OBJECT;
}

static const char *describe(Arena *arena, const Json *value) {
    if (json_type_of(value) == JSON_STRING)
        return problem_quote(arena, json_string(value));
    if (json_type_of(value) == JSON_OBJECT)
        return "a map";
    return is_container(value) ? "a list" : json_encode(arena, value);
}

static bool has_form(SchemaForm form, const Json *value) {
    JsonType type = json_type_of(value);
    switch (form) {
    case SCHEMA_ANY:
        return true;
    case SCHEMA_STRING:
        return type == JSON_STRING;
    case SCHEMA_INTEGER:
        return json_is_whole(value);
    case SCHEMA_NUMBER:
        return json_is_numeric(value);
    case SCHEMA_BOOLEAN:
        return type == JSON_BOOL;
    case SCHEMA_INT_OR_STRING:
        return type == JSON_STRING || json_is_whole(value);
    case SCHEMA_LIST:
        return type == JSON_LIST;
    case SCHEMA_MAP:
    case SCHEMA_STRUCT:
        return type == JSON_OBJECT;
    }
    return false;
}

static const char *form_hint(const SchemaType *type, const Json *value) {
    if (!value)
        return "";
    if (type->form == SCHEMA_LIST)
        return "; put it in [ ]";
    if (type->form == SCHEMA_STRUCT && json_bool(value, false))
        return "; to turn it on, write {}";
    if (type->form == SCHEMA_STRING && !is_container(value) && !type->values)
        return "; put it in quotes";
    return "";
}

static bool is_dns_name(Span text, bool allows_dots) {
    char previous = '.';
    for (size_t i = 0; i < text.length; i++) {
        char at = text.data[i];
        bool is_alphanumeric = (at >= 'a' && at <= 'z') || (at >= '0' && at <= '9');
        bool is_inner_hyphen = at == '-' && previous != '.';
        bool is_inner_dot = at == '.' && allows_dots && previous != '.' && previous != '-';
        if (!is_alphanumeric && !is_inner_hyphen && !is_inner_dot)
            return false;
        previous = at;
    }
    return previous != '.' && previous != '-';
}

static bool has_format(SchemaFormat format, const Json *value) {
    int64_t duration_ms = 0;
    double amount = 0;
    switch (format) {
    case SCHEMA_FORMAT_NONE:
        return true;
    case SCHEMA_FORMAT_DURATION:
        return duration_parse(json_string(value), &duration_ms);
    case SCHEMA_FORMAT_LABEL:
    case SCHEMA_FORMAT_NAME:
        return is_dns_name(json_span(value), format == SCHEMA_FORMAT_NAME);
    case SCHEMA_FORMAT_QUANTITY:
        return quantity_read(value, &amount);
    case SCHEMA_FORMAT_SHARE:
        return json_int(value, -1) >= 0 || schema_read_percent(json_string(value), &amount);
    case SCHEMA_FORMAT_EXPRESSION:
        return value && !is_container(value);
    }
    return false;
}

// For an expression in a field that takes none. Otherwise NULL.
static const char *expression_hint(const Json *value, const Place *place) {
    static const char *const HINTS[][3] = {
        {NULL, "timeout", "; for an expression, use computed.timeout"},
        {NULL, "parallelism", "; for an expression, use computed.parallelism"},
        {NULL, "sleep", "; for an expression, use computed.sleep"},
        {"retry", "limit", "; for an expression, use computed.retryLimit"},
        {"repeat", "limit", "; for an expression, test iteration in until"},
        {"forEach", "items", "; for an expression, use itemsFrom"},
    };
    const char *text = text_or(json_string(value), "");
    if (!text_starts_with(text, "params.") && !text_starts_with(text, "steps."))
        return NULL;
    for (size_t i = 0; place->parent && i < COUNT_OF(HINTS); i++)
        if (text_equal(place->key, HINTS[i][1]) &&
            (!HINTS[i][0] || text_equal(place->parent->key, HINTS[i][0])))
            return HINTS[i][2];
    return NULL;
}

static void refuse_type(SchemaChecker *checker, const SchemaType *type, const Json *value,
                        const Place *place) {
    const char *wanted = type->format ? FORMAT_NAMES[type->format] : FORM_NAMES[type->form];
    const char *hint = form_hint(type, value);
    if (type->format == SCHEMA_FORMAT_EXPRESSION)
        hint = "; to mean that value, put it in quotes";
    else if (type->format == SCHEMA_FORMAT_DURATION || has_form(type->form, value))
        hint = "";
    else if (type->form == SCHEMA_STRING)
        wanted = FORM_NAMES[type->form];
    if (type->word)
        wanted = text_format(checker->arena, "%s or %s", wanted, type->word);
    refuse(checker, place, "must be %s%s, not %s%s", wanted, type->takes_false ? " or false" : "",
           describe(checker->arena, value), text_or(expression_hint(value, place), hint));
}

static void check_enum(SchemaChecker *checker, const SchemaType *type, const Json *value,
                       const Place *place) {
    size_t count = 0;
    for (; type->values[count]; count++) {
        if (span_is(json_span(value), type->values[count]))
            return;
    }
    Arena *arena = checker->arena;
    Builder all = {.arena = arena};
    TextList names = {0};
    for (size_t i = 0; i < count; i++) {
        const char *separator = i + 1 == count ? " or " : ", ";
        builder_format(&all, "%s%s", i ? separator : "", type->values[i]);
        VECTOR_PUSH(arena, &names, type->values[i]);
    }
    refuse(checker, place, "must be %s, not %s%s", builder_text(&all), describe(arena, value),
           problems_suggest(arena, checker->problems, json_string(value), &names, ""));
}

static void check_bounds(SchemaChecker *checker, const SchemaType *type, const Json *value,
                         const Place *place) {
    double size = json_number(value, 0);
    const char *verb = "be";
    const char *unit = "";
    if (!json_is_numeric(value)) {
        size = (double)(is_container(value) ? json_count(value) : json_span(value).length);
        verb = "have";
        unit = is_container(value) ? " entries" : " characters";
    }
    if (type->has_max && size > (double)type->max)
        refuse(checker, place, "must %s at most %" PRId64 "%s, not %.15g", verb, type->max, unit,
               size);
    else if (type->has_min && size < (double)type->min && *unit)
        refuse(checker, place, "must not be empty");
    else if (type->has_min && size < (double)type->min)
        refuse(checker, place, "must be at least %" PRId64 ", not %.15g", type->min, size);
}

// What Argo, Tekton and GitHub Actions call a field, and what it is called here.
static const char *const SYNONYMS[][2] = {
    {"dependencies", "after"}, {"depends", "after"},       {"dependsOn", "after"},
    {"needs", "after"},        {"runAfter", "after"},      {"if", "when"},
    {"retries", "retry"},      {"retryStrategy", "retry"}, {"withItems", "forEach"},
    {"withParam", "forEach"},  {"run", "script"},          {"parameters", "params"},
    {"tasks", "steps"},        {"templateRef", "uses"},    {"onExit", "finally"},
    {"arguments", "with"},     {"template", "uses"},
};

// For a field under another name, or one level too high, such as `limit` beside `retry`. Or NULL.
static const char *misplaced_hint(Arena *arena, const SchemaType *type, const Json *object,
                                  const char *key) {
    if (json_has(object, "uses") && (text_equal(key, "params") || text_equal(key, "parameters")))
        return "; did you mean \"with\"?";
    if (json_has(object, "apiVersion") && json_has(object, "kind") &&
        schema_field(type, "manifest"))
        return "; move the object's own fields under manifest";
    for (size_t i = 0; i < COUNT_OF(SYNONYMS); i++) {
        if (text_equal(SYNONYMS[i][0], key) && schema_field(type, SYNONYMS[i][1]))
            return text_format(arena, "; did you mean \"%s\"?", SYNONYMS[i][1]);
    }
    Builder homes = {.arena = arena};
    for (const SchemaField *field = type->fields; field->name; field++) {
        if (schema_field(field->type, key))
            builder_format(&homes, "%s\"%s.%s\"", homes.length ? " or " : "", field->name, key);
    }
    return homes.length ? text_format(arena, "; did you mean %s?", homes.data) : NULL;
}

static void refuse_unknown(SchemaChecker *checker, const SchemaType *type, const Json *object,
                           const Place *place) {
    Arena *arena = checker->arena;
    if (type == &schema_template_step && schema_field(&schema_step, place->key)) {
        refuse(checker, place, "is not for a template; move it to the step that says uses");
        return;
    }
    TextList names = {0};
    bool has_room = checker->problems->count < PROBLEMS_MAX;
    for (const SchemaField *field = type->fields; has_room && field->name; field++)
        VECTOR_PUSH(arena, &names, field->name);
    const char *hint = misplaced_hint(arena, type, object, place->key);
    refuse(checker, place, "unknown field%s",
           hint ? hint
                : problems_suggest(arena, checker->problems, place->key, &names,
                                   "; remove it, or see kubectl explain for the fields"));
}

// For values that the schema leaves free.
static void check_numbers(SchemaChecker *checker, const Json *value, const Place *place) {
    if (json_type_of(value) == JSON_NUMBER && number_looks_rounded(json_number(value, 0)))
        refuse(checker, place,
               "a whole number past 64 bits cannot be kept exactly, and the API server has this "
               "one as %s; put it in quotes",
               number_text(checker->arena, json_number(value, 0)));
    for (size_t i = 0; json_type_of(value) == JSON_LIST && i < json_count(value); i++)
        check_numbers(checker, json_at(value, i), &(Place){.parent = place, .index = i});
    for (JsonMember member = json_members(value); json_next(&member);)
        check_numbers(checker, member.value, &(Place){.parent = place, .key = member.key});
}

static void check_value(SchemaChecker *checker, const SchemaType *type, const Json *value,
                        const Place *place);

// It comes while the run goes on, so its gate checks it, and fails alone.
static bool is_signal_value(const SchemaType *type, const SchemaField *field) {
    return type == &schema_signal && field->type->form == SCHEMA_ANY;
}

static void check_struct(SchemaChecker *checker, const SchemaType *type, const Json *object,
                         const Place *place) {
    for (JsonMember member = json_members(object); json_next(&member);) {
        const SchemaField *field = schema_field(type, member.key);
        Place inner = {.parent = place, .key = member.key};
        if (!field)
            refuse_unknown(checker, type, object, &inner);
        else if (member.value && !is_signal_value(type, field))
            check_value(checker, field->type, member.value, &inner);
    }
    for (const SchemaField *field = type->fields; field->name; field++) {
        if (field->is_required && !json_get(object, field->name))
            refuse(checker, &(Place){.parent = place, .key = field->name}, "is required");
    }
}

static void check_entries(SchemaChecker *checker, const SchemaType *entry, const Json *container,
                          const Place *place) {
    for (size_t i = 0; json_type_of(container) == JSON_LIST && i < json_count(container); i++)
        check_value(checker, entry, json_at(container, i), &(Place){.parent = place, .index = i});
    for (JsonMember member = json_members(container); json_next(&member);) {
        if (member.value || entry->format == SCHEMA_FORMAT_EXPRESSION ||
            entry == &schema_input_file)
            check_value(checker, entry, member.value, &(Place){.parent = place, .key = member.key});
    }
}

static void check_value(SchemaChecker *checker, const SchemaType *type, const Json *value,
                        const Place *place) {
    if ((type->takes_false && !json_bool(value, true)) ||
        (type->word && span_is(json_span(value), type->word)))
        return;
    if (type->shorthand && json_type_of(value) != JSON_OBJECT)
        type = schema_field(type, type->shorthand)->type;
    if (type->values) {
        check_enum(checker, type, value, place);
        return;
    }
    if (!has_form(type->form, value) || !has_format(type->format, value)) {
        refuse_type(checker, type, value, place);
        return;
    }
    if (type->has_min || type->has_max)
        check_bounds(checker, type, value, place);
    if (type->fields)
        check_struct(checker, type, value, place);
    else if (type->entry)
        check_entries(checker, type->entry, value, place);
    else if (!checker->takes_any_number)
        check_numbers(checker, value, place);
}

bool schema_check(Arena *arena, const SchemaType *type, const Json *value, const char *field,
                  Problems *problems) {
    SchemaChecker checker = {.arena = arena, .problems = problems, .is_valid = true};
    check_value(&checker, type, value, &(Place){.key = field});
    return checker.is_valid;
}

bool schema_check_any_number(Arena *arena, const SchemaType *type, const Json *value,
                             const char *field, Problems *problems) {
    SchemaChecker checker = {arena, problems, .is_valid = true, .takes_any_number = true};
    check_value(&checker, type, value, &(Place){.key = field});
    return checker.is_valid;
}

const char *schema_signal_fault(Arena *arena, const Json *value) {
    if (json_is_deeper_than(value, OUTPUT_MAX_DEPTH))
        return text_format(arena, "the signal's value is nested more than %d deep",
                           OUTPUT_MAX_DEPTH);
    Problems problems = {0};
    check_numbers(&(SchemaChecker){arena, &problems}, value, &(Place){.key = "the signal's value"});
    return problems.count ? problems_summary(arena, &problems) : NULL;
}

const SchemaType *schema_of_kind(Kind kind) {
    static const SchemaType *const TYPES[KIND_COUNT] = {
        [KIND_WORKFLOW] = &schema_workflow,
        [KIND_PIPELINE] = &schema_pipeline,
        [KIND_ENVIRONMENT] = &schema_environment,
        [KIND_QUEUE] = &schema_queue,
        [KIND_CACHED_RESULT] = &schema_cached_result,
        [KIND_STORE] = &schema_store,
        [KIND_STEP_TEMPLATE] = &schema_step_template,
        [KIND_CLUSTER_STEP_TEMPLATE] = &schema_cluster_step_template,
    };
    return TYPES[kind];
}

const SchemaField *schema_field(const SchemaType *type, const char *name) {
    for (const SchemaField *field = type->fields; field && field->name; field++) {
        if (field->name[0] == name[0] && strcmp(field->name, name) == 0)
            return field;
    }
    return NULL;
}

bool schema_read_percent(const char *text, double *percent) {
    size_t length = text ? strspn(text, DIGITS) : 0;
    if (length == 0)
        return false;
    if (text[length] == '.')
        length += 1 + strspn(text + length + 1, DIGITS);
    *percent = strtod(text, NULL);
    return text_equal(text + length, "%") && *percent <= 100;
}
