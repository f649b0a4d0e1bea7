#include "cli/template_sources.h"

#include "cli/session.h"
#include "executor/table.h"

static const Json *find(void *context, const char *key) {
    TemplateSearch *search = context;
    const Json *object = NULL;
    Presence presence = PRESENCE_ABSENT;
    if (search->sources) {
        const Source *source = sources_find_template(search->sources, search->user, key);
        object = source ? source->object : NULL;
    } else {
        const Finder *cluster = &session_finder(search->cli, search->cli->arena)->finder;
        SharedTemplate wanted = shared_template_of(key);
        presence = cluster->find(cluster->context, wanted.kind, wanted.name, &object);
    }
    if (!object && presence == PRESENCE_ABSENT)
        map_put(&search->absent, key, key);
    return json_get(object, "spec");
}

TemplateSearch *template_search_new(Cli *cli, const Sources *sources, const Source *user) {
    TemplateSearch *search = ARENA_NEW(cli->arena, TemplateSearch);
    *search = (TemplateSearch){{find, search}, cli, sources, user, {.arena = cli->arena}};
    return search;
}

void template_search_report(const TemplateSearch *search, Sources *sources,
                            const Definition *definition) {
    Arena *arena = search->cli->arena;
    for (size_t i = 0; definition && i < definition->missing_templates.count; i++) {
        const MissingTemplate *missing = &definition->missing_templates.items[i];
        const char *effect = search->sources
                                 ? "is not in these files, so its use is only checked in part"
                                 : "is not in the cluster, so the run waits until it is applied";
        if (map_get(&search->absent, missing->key))
            sources_report(
                arena, sources, search->user, true,
                (Problem){missing->field,
                          text_format(arena, "%s %s%s", shared_template_title(arena, missing->key),
                                      effect, missing->hint)});
    }
}

// A definition that has these `templates`, and gives the steps that use them all that a caller
// might.
static Json *new_stand_in(Arena *arena, const Json *templates) {
    Json *caller = json_new_object(arena);
    json_set(caller, "templates", templates);
    Json *defaults = json_edit_object(caller, "defaults");
    json_put_string(defaults, "image", "any");
    json_put_string(defaults, "script", "any");
    return caller;
}

static void add_use(Arena *arena, Json *stand_in, const char *name) {
    Json *steps = json_edit_list(stand_in, "finally");
    Json *step = json_append_object(steps);
    json_put_string(step, "name", text_format(arena, "caller-%zu", json_count(steps)));
    json_put_string(step, "uses", name);
}

// Those inside templates, as the stand-in's own are of no interest.
static Problems faults_of(Cli *cli, TemplateSearch *search, const Json *stand_in,
                          const char *field) {
    CompileOptions options = {.field = field,
                              .has_workers = true,
                              .is_template = true,
                              .template_finder = &search->finder,
                              .has_no_caller = true};
    Problems found = {0}, faults = {0};
    definition_compile(cli->arena, stand_in, &options, &found);
    for (size_t i = 0; i < found.count; i++) {
        const TemplatePlace *inside = found.items[i].inside;
        if (inside)
            VECTOR_PUSH(cli->arena, &faults,
                        (Problem){inside->field,
                                  found.items[i].message + inside->message_offset + strlen(": "),
                                  inside});
    }
    return faults;
}

void template_check(Cli *cli, const Sources *sources, const Source *source, Problems *problems) {
    Arena *arena = cli->arena;
    SharedTemplate template = {kind_of(source->object),
                               text_or(string_at(source->object, "metadata.name"), "unnamed")};
    const char *key = shared_template_key(arena, template);
    Json *templates = json_new_object(arena);
    json_set(templates, key, json_get(source->object, "spec"));
    Json *stand_in = new_stand_in(arena, templates);
    add_use(arena, stand_in, template.kind == KIND_STEP_TEMPLATE ? template.name : key);
    Problems faults = faults_of(cli, template_search_new(cli, sources, source), stand_in, NULL);
    Problems own = {0};
    for (size_t i = 0; i < faults.count; i++) {
        const Problem *fault = &faults.items[i];
        // A cycle shows where it closes, which is in another template.
        if (text_equal(fault->inside->owner, key))
            problems_add(arena, &own, fault->field, "%s", fault->message);
        else if (text_starts_with(fault->message, TEMPLATE_CYCLE_LEAD))
            problems_add(arena, &own, "spec.step", "%s", fault->message);
    }
    problems_merge(arena, problems, &own);
}

static const char *const SECTIONS[] = {"steps", "finally"};

typedef VECTOR(const Json *) StepList;

static void add_steps(Arena *arena, StepList *list, const Json *definition) {
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++) {
        const Json *steps = json_get(definition, SECTIONS[i]);
        for (size_t at = 0; json_type_of(steps) == JSON_LIST && at < json_count(steps); at++)
            VECTOR_PUSH(arena, list, json_at(steps, at));
    }
}

// Those of the definition's `templates` that none of its steps leads to.
static Json *unused_templates(Arena *arena, const Json *definition) {
    Json *unused = json_shallow_copy(arena, json_get(definition, "templates"));
    StepList steps = {0};
    add_steps(arena, &steps, definition);
    for (size_t i = 0; i < steps.count; i++) {
        const char *name = text_or(json_get_string(steps.items[i], "uses"), "");
        const Json *child = json_get(steps.items[i], "workflow");
        if (json_get(unused, name))
            VECTOR_PUSH(arena, &steps, json_get(json_get(unused, name), "step"));
        json_remove(unused, name);
        add_steps(arena, &steps, child);
        for (JsonMember own = json_members(json_get(child, "templates")); json_next(&own);)
            VECTOR_PUSH(arena, &steps, json_get(own.value, "step"));
    }
    return unused;
}

static void check_unused_of(Cli *cli, TemplateSearch *search, const Json *unused,
                            const Json *visible, const char *field, Problems *problems) {
    Arena *arena = cli->arena;
    Json *stand_in = new_stand_in(arena, visible);
    size_t count = 0;
    for (JsonMember own = json_members(unused); count < DEFINITION_MAX_STEPS && json_next(&own);
         count++)
        add_use(arena, stand_in, own.key);
    Problems faults = faults_of(cli, search, stand_in, field);
    for (JsonMember own = json_members(unused); faults.count && json_next(&own);) {
        const char *place = text_format(arena, "%s.templates.%s.step", field, own.key);
        for (size_t i = 0; i < faults.count; i++)
            if (!faults.items[i].inside->owner && text_starts_with(faults.items[i].field, place))
                problems_add(arena, problems, faults.items[i].field, "%s", faults.items[i].message);
    }
}

// Recurses as deep as JSON can be nested.
static void check_unused(Cli *cli, TemplateSearch *search, const Json *definition,
                         const Json *visible, const char *field, Problems *problems) {
    Arena *arena = cli->arena;
    const Json *own = json_get(definition, "templates");
    if (json_type_of(own) == JSON_OBJECT) {
        Json *more = json_shallow_copy(arena, visible);
        for (JsonMember template = json_members(own); json_next(&template);)
            json_set(more, template.key, template.value);
        visible = more;
        const Json *unused = unused_templates(arena, definition);
        if (json_count(unused))
            check_unused_of(cli, search, unused, visible, field, problems);
    }
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++) {
        const Json *steps = json_get(definition, SECTIONS[i]);
        for (size_t at = 0; json_type_of(steps) == JSON_LIST && at < json_count(steps); at++)
            if (json_path(json_at(steps, at), "workflow.steps"))
                check_unused(cli, search, json_get(json_at(steps, at), "workflow"), visible,
                             text_format(arena, "%s.%s[%zu].workflow", field, SECTIONS[i], at),
                             problems);
    }
}

void template_check_unused(Cli *cli, const Sources *sources, const Source *source,
                           const Json *definition, const char *field, Problems *problems) {
    check_unused(cli, template_search_new(cli, sources, source), definition, NULL, field, problems);
}
