// The API server's and the operator's checks, on an object from a file.
#include "api/schema.h"
#include "base/map.h"
#include "cli/session.h"
#include "cli/template_sources.h"
#include "cli/upstream_outputs.h"
#include "environment/spec.h"
#include "executor/table.h"
#include "pipeline/backfill_range.h"
#include "store/store.h"
#include "workflow/rerun.h"
#include "zone/zone.h"

#include <string.h>

enum { OBJECT_MAX_BYTES = 1 << 20 };

static Kind check_kind(Arena *arena, const Json *object, Problems *problems) {
    const char *name = json_get_string(object, "kind");
    Kind kind = kind_named(kind_info(KIND_WORKFLOW)->api_version, name);
    if (schema_of_kind(kind))
        return kind;
    if (text_is_empty(name)) {
        problems_add(arena, problems, "kind", "is required, such as Workflow");
        return KIND_NONE;
    }
    TextList names = {0};
    for (Kind other = KIND_WORKFLOW; schema_of_kind(other); other++)
        VECTOR_PUSH(arena, &names, kind_info(other)->name);
    problems_add(arena, problems, "kind", "Pawl has no kind %s%s", problem_quote(arena, name),
                 problems_suggest(arena, problems, name, &names,
                                  "; it has Workflow, Pipeline, Environment, Queue, Store, "
                                  "StepTemplate and ClusterStepTemplate"));
    return KIND_NONE;
}

// Only its params can be checked, and only if the Pipeline is among the files.
static void check_run_of_pipeline(Arena *arena, const Sources *sources, const Json *run,
                                  Problems *problems) {
    const Json *template = sources_template_of(sources, run, string_at(run, "spec.pipeline"));
    Json *spec = json_shallow_copy(arena, json_get(run, "spec"));
    if (!template)
        json_remove(spec, "params");
    const Json *merged = definition_instantiate(arena, template, spec, problems);
    Problems of_whole = {0};
    if (template)
        definition_compile(arena, merged, &(CompileOptions){.has_workers = true}, &of_whole);
    for (size_t i = 0; i < of_whole.count; i++) {
        if (text_starts_with(of_whole.items[i].field, "spec.params."))
            VECTOR_PUSH(arena, problems, of_whole.items[i]);
    }
}

// What is legal in a definition, but likely to give a wrong result.
static void report_warnings(Arena *arena, Sources *sources, const Source *source,
                            const Definition *definition) {
    for (size_t i = 0; definition && i < definition->warnings.count; i++)
        sources_report(arena, sources, source, true, definition->warnings.items[i]);
    for (size_t i = 0; definition && i < definition->cautions.count; i++)
        sources_report(arena, sources, source, true, definition->cautions.items[i]);
}

// Compiles a definition of `source` with its step templates, and reports its warnings.
static const Definition *compile(Cli *cli, Sources *sources, const Source *source, const Json *spec,
                                 CompileOptions options, Problems *problems) {
    const TemplateSearch *search =
        template_search_new(cli, sources->uses_cluster ? NULL : sources, source);
    options.template_finder = &search->finder;
    const Definition *definition = definition_compile(cli->arena, spec, &options, problems);
    report_warnings(cli->arena, sources, source, definition);
    template_search_report(search, sources, definition);
    template_check_unused(cli, sources, source, spec, text_or(options.field, "spec"), problems);
    return definition;
}

static void check_workflow(Cli *cli, Sources *sources, const Source *source, Problems *problems) {
    Arena *arena = cli->arena;
    const Json *spec = json_get(source->object, "spec");
    if (json_count(json_get(spec, "rerun")) && !json_get(spec, "resumeFrom"))
        problems_add(arena, problems, "spec.rerun", RERUN_NEEDS_SOURCE);
    if (json_get(spec, "pipeline")) {
        check_run_of_pipeline(arena, sources, source->object, problems);
        return;
    }
    if (json_get(spec, "resumeFrom") && !json_get(spec, "steps"))
        return;
    // A run that resumes another may have its required params from that one.
    CompileOptions options = {.is_thorough = true, .is_template = json_has(spec, "resumeFrom")};
    const Definition *definition = compile(cli, sources, source, spec, options, problems);
    if (definition)
        rerun_check(arena, spec, definition, problems);
    for (JsonMember command = json_members(json_get(spec, "commands")); json_next(&command);) {
        const char *name = json_get_string(command.value, "step");
        if (definition && name && !definition_step(definition, name))
            sources_report(arena, sources, source, true,
                           (Problem){field_member(arena, "spec.commands", command.key),
                                     "no step has this name, so the command will be refused"});
    }
    for (JsonMember signal = json_members(json_get(spec, "signals")); json_next(&signal);) {
        const Step *step = definition ? definition_step(definition, signal.key) : NULL;
        if (definition && (!step || !step->kind->takes_signal))
            sources_report(arena, sources, source, true,
                           (Problem){field_member(arena, "spec.signals", signal.key),
                                     "no gate has this name, so the signal does nothing"});
    }
}

// For warnings, and for the faults that show only with the step templates at hand.
static void check_nested(Cli *cli, Sources *sources, const Source *source, const Json *definition,
                         CompileOptions options, Problems *problems) {
    options.is_template = options.has_workers = true;
    Problems found = {0};
    if (json_get(definition, "steps") && !json_get(definition, "pipeline"))
        compile(cli, sources, source, definition, options, &found);
    problems_merge(cli->arena, problems, &found);
}

static void check_hooks(Cli *cli, Sources *sources, const Source *source, Problems *problems) {
    Arena *arena = cli->arena;
    const Json *hooks = json_path(source->object, "spec.hooks");
    for (size_t i = 0; i < json_count(hooks); i++) {
        CompileOptions options = {text_format(arena, "spec.hooks[%zu].workflow", i), .depth = 1};
        for (JsonMember input = json_members(json_get(json_at(hooks, i), "inputs"));
             json_next(&input);)
            VECTOR_PUSH(arena, &options.given_params, input.key);
        check_nested(cli, sources, source, json_get(json_at(hooks, i), "workflow"), options,
                     problems);
    }
}

static void check_spec(Cli *cli, Sources *sources, const Source *source, Kind kind,
                       Problems *problems) {
    const Json *spec = json_get(source->object, "spec");
    const char *name = string_at(source->object, "metadata.name");
    // What the operator's flags allow is not known here, so all is allowed.
    Settings settings = {.max_items = FOR_EACH_MAX_ITEMS, .allow_ingress = true};
    if (kind == KIND_WORKFLOW) {
        check_workflow(cli, sources, source, problems);
    } else if (kind == KIND_PIPELINE) {
        settings.zones = zones_new(cli->arena, cli->io);
        pipeline_check(cli->arena, name, spec, &settings, problems);
        if (!problems->count && json_get(spec, "backfill"))
            backfill_check(cli->arena, pipeline_compile(cli->arena, cli->arena, spec, true),
                           settings.zones, cli->io->wall_time(cli->io), problems);
        if (!problems->count)
            upstream_outputs_check(cli->arena, sources, source);
        check_nested(cli, sources, source, json_get(spec, "template"),
                     (CompileOptions){"spec.template"}, problems);
    } else if (kind == KIND_ENVIRONMENT) {
        // Only how the name begins is checked, and a generated one begins with its prefix.
        name = text_or(name, string_at(source->object, "metadata.generateName"));
        environment_check(cli->arena, name, spec, &settings, problems);
        check_hooks(cli, sources, source, problems);
    } else if (kind == KIND_STORE && !problems->count) {
        store_check(cli->arena, spec, problems);
    } else if (kind == KIND_STEP_TEMPLATE || kind == KIND_CLUSTER_STEP_TEMPLATE) {
        template_check(cli, sources, source, problems);
    }
}

// Whether the schema leaves open if the value at `field` is text, so that YAML's guess matters.
static bool takes_any_scalar(Arena *arena, const SchemaType *type, const char *field) {
    while (*field && type->form != SCHEMA_ANY) {
        size_t length = 1 + strcspn(field + 1, ".[");
        size_t dot = *field == '.';
        const SchemaField *member =
            schema_field(type, text_from_span(arena, (Span){field + dot, length - dot}));
        type = member ? member->type : type->entry;
        if (!type)
            return false;
        field += length;
    }
    return type->form == SCHEMA_ANY ? type->format != SCHEMA_FORMAT_QUANTITY
                                    : type->form == SCHEMA_INT_OR_STRING;
}

static void report_traps(Arena *arena, Sources *sources, const Source *source, Kind kind,
                         const Map *refused) {
    for (size_t i = 0; i < source->document->traps.count; i++) {
        const YamlTrap *trap = &source->document->traps.items[i];
        if (!text_starts_with(trap->field, source->field))
            continue;
        const char *field = trap->field + strlen(source->field);
        field += *field == '.';
        bool is_error = trap->kind == TRAP_NUMBER;
        if (is_error && map_get(refused, field))
            continue;
        if (trap->kind != TRAP_VALUE || takes_any_scalar(arena, schema_of_kind(kind), field))
            VECTOR_PUSH(arena, &sources->findings,
                        (Finding){source->file, trap->position, !is_error, field, trap->message});
    }
}

static const char *null_advice(const char *parent, const char *key) {
    const char *parent_key = text_or(strrchr(parent, '.'), "");
    if (text_equal(parent_key, ".params"))
        return "and the param with it; give it a value such as \"\", or use apply --server-side";
    if (text_equal(key, "cache") && strstr(parent_key, "["))
        return "so any defaults.cache still applies; write cache: false, or remove it";
    return "as if it were not written; remove it, or give it a value";
}

// Client-side apply drops each member of a map that is null, at any depth, but no entry of a list.
// Recurses as deep as the file's reader allowed.
static void find_dropped_nulls(Arena *arena, const Json *value, const char *field,
                               Problems *found) {
    for (size_t i = 0; json_type_of(value) == JSON_LIST && i < json_count(value); i++)
        if (json_count(json_at(value, i)))
            find_dropped_nulls(arena, json_at(value, i), field_entry(arena, field, i), found);
    for (JsonMember member = json_members(value); json_next(&member);) {
        if (!member.value)
            problems_add(arena, found, field_member(arena, field, member.key),
                         "kubectl apply drops this null, %s", null_advice(field, member.key));
        else if (json_count(member.value))
            find_dropped_nulls(arena, member.value, field_member(arena, field, member.key), found);
    }
}

// What the file says, but the cluster would not get. A field that is refused anyway needs no more.
static void report_changes(Arena *arena, Sources *sources, const Source *source, Kind kind,
                           const Problems *problems) {
    Map refused = {.arena = arena};
    for (size_t i = 0; i < problems->count; i++)
        map_put(&refused, problems->items[i].field, problems);
    report_traps(arena, sources, source, kind, &refused);
    Problems nulls = {0};
    find_dropped_nulls(arena, json_get(source->object, "spec"), "spec", &nulls);
    for (size_t i = 0; i < nulls.count; i++)
        if (!map_get(&refused, nulls.items[i].field))
            sources_report(arena, sources, source, true, nulls.items[i]);
}

void sources_check(Cli *cli, Sources *sources, const Source *source) {
    Arena *arena = cli->arena;
    Problems problems = {0};
    Kind kind = check_kind(arena, source->object, &problems);
    if (kind) {
        Json *object = json_shallow_copy(arena, source->object);
        json_remove(object, "status"); // as the API server does
        const Json *spec = json_get(object, "spec");
        if (kind == KIND_WORKFLOW && json_get(spec, "steps") && !json_get(spec, "pipeline"))
            json_set(object, "spec", json_new_object(arena)); // the compiler checks it
        schema_check(arena, schema_of_kind(kind), object, "", &problems);
        if (!json_path(object, "metadata.name") && !json_path(object, "metadata.generateName"))
            problems_add(arena, &problems, "metadata.name", "is required");
        if (strlen(json_encode(arena, spec)) > OBJECT_MAX_BYTES)
            problems_add(arena, &problems, "spec",
                         "is larger than 1 MiB; use forEach, or put data in a volume");
        else if (json_type_of(spec) == JSON_OBJECT)
            check_spec(cli, sources, source, kind, &problems);
        report_changes(arena, sources, source, kind, &problems);
    }
    for (size_t i = 0; i < problems.count; i++)
        sources_report(arena, sources, source, false, problems.items[i]);
}
