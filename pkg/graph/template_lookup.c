// Finds the template that a step names, and prepares it once for all its uses.
#include "api/schema.h"
#include "graph/templates.h"

#include <stdlib.h>

typedef struct {
    const Json *spec;
    const char *owner;
    const Compiler *definer; // whose `templates` has it; NULL for a shared one
} Finding;

static bool is_name(Arena *arena, const char *name) {
    const SchemaType *type = schema_field(&schema_metadata, "name")->type;
    return schema_check(arena, type, json_new_string(arena, name), "", &(Problems){0});
}

void check_template_names(Compiler *compiler) {
    for (JsonMember template = json_members(json_get(compiler->written, "templates"));
         json_next(&template);)
        if (!is_name(compiler->arena,
                     compiler->nesting ? template.key : shared_template_of(template.key).name))
            refuse(compiler, AT(NULL, "templates", template.key),
                   "the name must be at most 63 lower-case letters, digits, inner hyphens and "
                   "dots");
}

// The next definition whose `templates` this one sees.
static const Compiler *outer_scope(const Compiler *compiler) {
    return compiler->holder && compiler->holder->is_shared ? NULL : compiler->enclosing;
}

static Finding find_own(const Compiler *scope, const char *name) {
    for (; scope; scope = outer_scope(scope)) {
        const Json *spec = json_get(json_get(scope->written, "templates"), name);
        if (spec)
            return (Finding){spec, scope->owner, scope};
    }
    return (Finding){0};
}

static void note_missing(Compiler *compiler, Draft *draft, const Compiler *scope, const char *key) {
    TextList names = {0};
    Unit *unit = compiler->unit;
    for (; scope && !unit->missing_templates.count; scope = outer_scope(scope))
        for (JsonMember own = json_members(json_get(scope->written, "templates")); json_next(&own);)
            VECTOR_PUSH(compiler->arena, &names, own.key);
    VECTOR_PUSH(compiler->arena, &unit->missing_templates,
                (MissingTemplate){key, caller_of(compiler, draft),
                                  suggestion(compiler, shared_template_of(key).name, &names, "")});
}

// The API server has not looked into a child run.
static void check_shared(Compiler *compiler, Draft *draft, const char *key, const Json *spec) {
    Problems problems = {0};
    schema_check(compiler->arena, &schema_step_template_spec, spec, "spec", &problems);
    for (size_t i = 0; i < problems.count; i++)
        refuse_at(compiler, (Place){problems.items[i].field, key, caller_of(compiler, draft)},
                  problems.items[i].message);
}

static Finding find_shared(Compiler *compiler, Draft *draft, const Compiler *scope,
                           const char *key) {
    Unit *unit = compiler->unit;
    Finding *finding = map_get(&unit->shared_templates, key);
    if (finding)
        return *finding;
    finding = ARENA_NEW(compiler->arena, Finding);
    *finding = (Finding){json_get(unit->root_templates, key), key};
    map_put(&unit->shared_templates, key, finding);
    if (!finding->spec && unit->finder) {
        finding->spec = unit->finder->find(unit->finder->context, key);
        if (finding->spec)
            check_shared(compiler, draft, key, finding->spec);
    }
    if (!finding->spec)
        note_missing(compiler, draft, scope, key);
    return *finding;
}

static void declare_param(Arena *arena, Template *template, const char *name) {
    if (!name || map_get(&template->param_places, name))
        return;
    size_t place = template->param_names.count;
    map_put(&template->param_places, name, arena_copy(arena, &place, sizeof place));
    VECTOR_PUSH(arena, &template->param_names, name);
}

static const Json *expression_for_param(Arena *arena, const char *name) {
    Builder source = {.arena = arena};
    builder_add(&source, "params['");
    for (; *name; name++)
        builder_format(&source, "%s%c", *name == '\'' || *name == '\\' ? "\\" : "", *name);
    builder_add(&source, "']");
    return json_new_string(arena, builder_text(&source));
}

static const Json *body_of(Arena *arena, const Template *template) {
    static const char *const NOT_PASSED_ON[] = {"name", "after", "uses", "with"};
    Json *body = json_shallow_copy(arena, json_get(template->spec, "step"));
    for (size_t i = 0; i < COUNT_OF(NOT_PASSED_ON); i++)
        json_remove(body, NOT_PASSED_ON[i]);
    // The steps of an inline child run are the template's too, so they see its params.
    for (size_t i = 0; json_path(body, "workflow.steps") && i < template->param_names.count; i++) {
        const char *name = template->param_names.items[i];
        if (!json_has(json_get(body, "inputs"), name))
            json_set(json_edit_object(body, "inputs"), name, expression_for_param(arena, name));
    }
    return body;
}

// Recurses as deep as JSON can be nested.
static void collect_strings(Arena *arena, Template *template, const Json *value) {
    if (json_string(value))
        VECTOR_PUSH(arena, &template->values, value);
    for (size_t i = 0; json_type_of(value) == JSON_LIST && i < json_count(value); i++)
        collect_strings(arena, template, json_at(value, i));
    for (JsonMember member = json_members(value); json_next(&member);)
        collect_strings(arena, template, member.value);
}

static int compare_addresses(const void *left, const void *right) {
    uintptr_t a = (uintptr_t) * (const Json *const *)left;
    uintptr_t b = (uintptr_t) * (const Json *const *)right;
    return (a > b) - (a < b);
}

bool template_holds(const Template *template, const Json *string) {
    return template->values.count &&
           bsearch(&string, template->values.items, template->values.count, sizeof(void *),
                   compare_addresses);
}

static const Template *prepare(Compiler *compiler, Finding finding, const char *name) {
    Arena *arena = compiler->arena;
    const char *address = text_format(arena, "%p", (const void *)finding.spec);
    Template *template = map_get(&compiler->unit->templates, address);
    if (template)
        return template;
    template = ARENA_NEW(arena, Template);
    map_put(&compiler->unit->templates, address, template);
    *template = (Template){finding.spec, finding.owner, "spec", .param_places = {arena}};
    if (finding.definer)
        template->field =
            text_format(arena, "%s.templates.%s", finding.definer->options.field, name);
    const Json *required = json_get(finding.spec, "requiredParams");
    for (size_t i = 0; i < json_count(required); i++)
        declare_param(arena, template, json_string(json_at(required, i)));
    for (JsonMember param = json_members(json_get(finding.spec, "params")); json_next(&param);)
        declare_param(arena, template, param.key);

    template->body = body_of(arena, template);
    const Json *step = json_get(finding.spec, "step");
    template->size = template->param_names.count + json_count(required) + defaults_measure(step) -
                     defaults_measure(json_get(step, "workflow"));
    collect_strings(arena, template, template->body);
    if (template->values.count)
        qsort(template->values.items, template->values.count, sizeof(void *), compare_addresses);
    return template;
}

static void lend(Compiler *compiler, Finding finding, const char *name) {
    for (; compiler->enclosing && compiler != finding.definer; compiler = compiler->enclosing) {
        if (!compiler->borrowed_templates)
            compiler->borrowed_templates = json_new_object(compiler->arena);
        json_set(compiler->borrowed_templates, name, finding.spec);
    }
}

static void add_visible(Compiler *compiler, const Compiler *scope, Json *visible) {
    for (JsonMember own = json_members(json_get(scope->written, "templates")); json_next(&own);) {
        if (!own.value || shared_template_of(own.key).kind || json_has(visible, own.key))
            continue;
        json_set(visible, own.key, own.value);
        lend(compiler, (Finding){own.value, .definer = scope}, own.key);
    }
}

const Json *templates_in_sight(Compiler *compiler, FieldPath at) {
    const TemplateCall *writer = template_with_field(compiler->arena, at);
    if (writer && writer->is_shared)
        return NULL;
    if (!compiler->visible_templates) {
        Json *visible = compiler->visible_templates = json_new_object(compiler->arena);
        for (const Compiler *scope = compiler; scope; scope = outer_scope(scope))
            add_visible(compiler, scope, visible);
    }
    return json_count(compiler->visible_templates) ? compiler->visible_templates : NULL;
}

TemplateCall *template_look_up(Compiler *compiler, Draft *draft, TemplateCall *caller) {
    Arena *arena = compiler->arena;
    FieldPath at = IN_LAYER(draft, caller, "uses");
    const char *name = json_string(field_value(compiler, at));
    if (!name)
        return NULL;
    SharedTemplate shared = shared_template_of(name);
    if (shared.kind == KIND_STEP_TEMPLATE || !is_name(arena, shared.name)) {
        refuse(compiler, at,
               "must be NAME or cluster/NAME, in at most 63 lower-case letters, digits, inner "
               "hyphens and dots");
        return NULL;
    }
    const Compiler *scope = shared.kind || (caller && caller->is_shared) ? NULL : compiler;
    Finding finding = find_own(scope, name);
    if (!finding.spec) {
        name = shared.kind ? name
                           : shared_template_key(arena, (SharedTemplate){KIND_STEP_TEMPLATE, name});
        finding = find_shared(compiler, draft, scope, name);
    }
    if (json_type_of(json_get(finding.spec, "step")) != JSON_OBJECT)
        return NULL;
    lend(compiler, finding, name);
    TemplateCall *call = ARENA_NEW(arena, TemplateCall);
    *call = (TemplateCall){prepare(compiler, finding, name), name, !finding.definer, caller};
    return call;
}

TemplateCall *template_with_value(FieldPath at, const Json *value) {
    // A YAML alias may put one value in both.
    if (at.call || !at.draft || !at.draft->call || value_at(at.draft->own, at) == value)
        return at.call;
    TemplateCall *call = at.draft->call;
    while (call && !template_holds(call->template, value))
        call = call->callee;
    return call;
}

bool templates_afford(Compiler *compiler, Draft *draft, size_t values, size_t steps) {
    Unit *unit = compiler->unit;
    bool had_room = unit->template_values <= TEMPLATES_MAX_VALUES &&
                    unit->template_steps <= TEMPLATES_MAX_INNER_STEPS;
    unit->template_values += values;
    unit->template_steps += steps;
    if (unit->template_values <= TEMPLATES_MAX_VALUES &&
        unit->template_steps <= TEMPLATES_MAX_INNER_STEPS)
        return true;
    if (had_room)
        refuse_at(compiler, (Place){caller_of(compiler, draft)},
                  text_format(compiler->arena,
                              "the templates, once for each use, pass the limit of %d values or %d "
                              "inner steps; use forEach, or run a Pipeline",
                              TEMPLATES_MAX_VALUES, TEMPLATES_MAX_INNER_STEPS));
    return false;
}
