#include "argo/run.h"

#include "argo/call.h"
#include "argo/fields.h"
#include "argo/graph.h"
#include "argo/names.h"
#include "argo/tags.h"
#include "argo/variables.h"

static Site *with_draft(const Site *outer) {
    Site *site = site_copy(outer);
    site->draft = ARENA_NEW(site->arena, Draft);
    *site->draft = (Draft){site->manifest, .templates = json_new_object(site->arena)};
    return site;
}

static void add_templates(const Site *site, Json *definition) {
    const Manifest *manifest = site->manifest;
    for (size_t i = 0; i < manifest->templates.count; i++) {
        const Template *template = manifest->templates.items[i];
        if (template->placement == PLACED_LOCAL &&
            json_has(site->draft->templates, template->pawl_name))
            json_set(json_edit_object(definition, "templates"), template->pawl_name,
                     json_get(site->draft->templates, template->pawl_name));
    }
}

static void add_params(const Site *site, Json *definition) {
    Arena *arena = site->arena;
    const Json *declared = manifest_parameters(site->manifest);
    site_keep_descriptions(site, declared);
    for (size_t i = 0; i < json_count(declared); i++) {
        const Json *parameter = json_at(declared, i);
        const char *value = scalar_text(arena, input_default(parameter));
        const Site *at = site_at(site, "arguments.parameters[%zu]", i);
        reliance_check_value(at, value);
        if (json_get(parameter, "enum"))
            site_warn(site_at(at, "enum"),
                      "is left out, so a run may give any value; check it in a step");
        if (!value && json_get(parameter, "valueFrom"))
            site_warn(at,
                      "each pod now reads this from the ConfigMap when it starts, and -p cannot "
                      "replace it; make it a plain parameter if runs must differ");
        else
            params_declare(arena, definition, name_in(parameter), has_tags(value) ? "" : value);
    }
    for (JsonMember each = json_members(site->manifest->added_params); json_next(&each);)
        params_declare(arena, definition, each.key, json_string(each.value));
}

// Argo gives the entry point and the exit handler the workflow's arguments, by their names.
static Call with_arguments(const Site *site, const Call *call, bool is_entry) {
    Arena *arena = site->arena;
    const Manifest *manifest = site->manifest;
    if (!call->callee || json_get(call->json, "arguments"))
        return *call;
    const Json *inputs = template_inputs(call->callee, "parameters");
    Json *json = json_shallow_copy(arena, call->json);
    Json *arguments = json_edit_object(json, "arguments");
    json_put(arguments, "artifacts", json_path(manifest->spec, "arguments.artifacts"));
    for (size_t i = 0; i < json_count(inputs); i++) {
        const Json *input = json_at(inputs, i);
        const char *name = name_in(input);
        const char *fallback = scalar_text(arena, input_default(input));
        if (!json_find(manifest_parameters(manifest), "name", name)) {
            if (!is_entry || has_tags(fallback) || json_get(input, "valueFrom"))
                continue;
            run_param_added(site, name, fallback);
        }
        Json *argument = json_append_object(json_edit_list(arguments, "parameters"));
        json_put_string(argument, "name", name);
        json_put_string(argument, "value", text_format(arena, "{{workflow.parameters.%s}}", name));
    }
    Call changed = *call;
    changed.json = json;
    return changed;
}

static void add_global_outputs(const Site *site, const Graph *graph, Json *definition) {
    static const char *const SORTS[] = {"parameters", "artifacts"};
    for (size_t i = 0; i < graph->count * COUNT_OF(SORTS); i++) {
        const Task *task = &graph->tasks[i / COUNT_OF(SORTS)];
        const char *sort = SORTS[i % COUNT_OF(SORTS)];
        const Json *outputs =
            task->call->callee ? template_outputs(task->call->callee, sort) : NULL;
        for (size_t j = 0; j < json_count(outputs); j++) {
            const char *global = json_get_string(json_at(outputs, j), "globalName");
            const char *fact =
                text_format(site->arena, "outputs.%s.%s", sort, name_in(json_at(outputs, j)));
            Term term = global ? variable_of_task(site, task, fact) : (Term){0};
            if (term.code)
                json_set(json_edit_object(definition, "outputs"), global,
                         site_expression(site, term));
        }
    }
}

static void add_entry(const Site *outer, Json *definition) {
    Arena *arena = outer->arena;
    Draft *draft = outer->draft;
    Site *site = site_moved(outer, outer->manifest->entry.field);
    Call *entry = ARENA_NEW(arena, Call);
    *entry = with_arguments(site, &outer->manifest->entry, true);
    entry->hooks.count = 0;
    draft->graph = call_write_flat(site, entry, &draft->step_names, definition, "steps");
    if (!draft->graph) {
        Json *step = json_new_object(arena);
        draft->graph = graph_of_one(site, entry, &draft->step_names);
        site->task = draft->graph->tasks;
        json_put_string(step, "name", site->task->name);
        call_write(site, entry, step);
        json_append(json_edit_list(definition, "steps"), step);
    }
    add_global_outputs(site, draft->graph, definition);
}

static void add_hooks(const Site *site, Json *definition) {
    Call watched = {0};
    const Call *entry = &site->manifest->entry;
    for (size_t i = 0; i < entry->hooks.count; i++)
        VECTOR_PUSH(site->arena, &watched.hooks,
                    with_arguments(site, &entry->hooks.items[i], false));
    for (size_t i = 0; i < site->draft->graph->count;
         i++) // any may have failed, or not been reached
        site->draft->graph->tasks[i].states |= STATE_SKIPPED;
    hooks_add(site, &watched, "workflow.status", &site->draft->step_names, definition);
}

Json *run_write(const Site *outer) {
    const Site *site = with_draft(outer);
    const Manifest *manifest = site->manifest;
    Json *definition = json_new_object(site->arena);
    fields_check(site, manifest->spec, FIELDS_OF_WORKFLOW);
    if (!json_get(manifest->spec, "entrypoint")) {
        site_refuse(site, "needs an entrypoint; name the template to run");
        return definition;
    }
    add_entry(site, definition);
    add_hooks(site, definition);
    run_add_defaults(site, definition);
    run_add_settings(site, definition);
    add_params(site, definition);
    add_templates(site, definition);
    return definition;
}

// A Pipeline cannot take its template from another, so a schedule's runs call that one.
Json *run_write_calling_base(const Site *outer) {
    const Site *site = with_draft(outer);
    Arena *arena = site->arena;
    const Manifest *manifest = site->manifest;
    Json *given = run_params_for_base(site);
    Json *definition = json_new_object(arena);
    Json *step = json_new_object(arena);
    json_put_string(step, "name", name_as_label(arena, manifest_base_name(manifest)));
    for (JsonMember each = json_members(given); json_next(&each);) {
        Term value = param_term(arena, each.key, SORT_TEXT);
        if (has_tags(json_string(each.value)))
            value = tags_scalar(site_at(site, "arguments.parameters"), each.value);
        else
            params_declare(arena, definition, each.key, json_string(each.value));
        json_set(json_edit_object(step, "inputs"), each.key, site_expression(site, value));
    }
    if (manifest->base && json_has(manifest->base->added_params, SCHEDULED_TIME_PARAM))
        json_set(json_edit_object(step, "inputs"), SCHEDULED_TIME_PARAM,
                 site_expression(site, run_param_added(site, SCHEDULED_TIME_PARAM, "")));
    for (JsonMember each = json_members(manifest->added_params); json_next(&each);)
        params_declare(arena, definition, each.key, json_string(each.value));
    json_put_string(json_edit_object(step, "workflow"), "pipeline", manifest_base_name(manifest));
    json_append(json_edit_list(definition, "steps"), step);
    run_add_metadata(site, definition);
    return definition;
}

Json *run_write_recursive(const Site *outer, Template *template) {
    const Site *run = with_draft(outer);
    const Site *site = template_site_with_params(run, template);
    Json *definition = json_new_object(site->arena);
    site_warn(site,
              "it calls itself, so it becomes the Pipeline %s, whose runs nest at most 16 "
              "deep; for a longer loop, use repeat",
              template->pawl_name);
    graph_write(site, &run->draft->step_names, definition, "steps");
    Site *settings = site_moved(site, outer->field);
    settings->bindings = NULL;
    run_add_defaults(settings, definition);
    template_add_params(site, definition, false);
    if (json_get(template->json, "memoize"))
        params_declare(site->arena, definition, CACHE_KEY_INPUT, "");
    add_templates(run, definition);
    return definition;
}

Json *run_params_for_base(const Site *site) {
    const Manifest *base = site->manifest->base;
    const Json *given = manifest_parameters(site->manifest);
    Json *params = json_new_object(site->arena);
    if (base)
        site_need(site, base->product);
    else
        site_warn(
            site_at(site, "workflowTemplateRef"),
            "it is not in the input, so its Pipeline may be missing; convert the two together");
    for (JsonMember each = json_members(site->manifest->spec); !base && json_next(&each);)
        if (!text_equal(each.key, "workflowTemplateRef") && !text_equal(each.key, "arguments"))
            site_refuse(site_at(site, "%s", each.key),
                        "changes a template that is not in the input; "
                        "convert the two together");
    for (size_t i = 0; i < json_count(given); i++) {
        const Site *at = site_at(site, "arguments.parameters[%zu]", i);
        const char *name = name_in(json_at(given, i));
        const char *value = scalar_text(site->arena, input_default(json_at(given, i)));
        if ((has_tags(value) && !base) || json_get(json_at(given, i), "valueFrom"))
            site_refuse(
                at,
                "a param is a fixed value; convert this with its template, or write the value out");
        else if (base && !json_find(manifest_parameters(base), "name", name) &&
                 !json_has(base->added_params, name))
            site_warn(at, "is left out, as %s does not read it", base->name);
        else if (value)
            json_set(params, name, json_new_string(site->arena, value));
    }
    return params;
}
