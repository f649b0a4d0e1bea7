// Exit handlers and the other lifecycle hooks.
#include "argo/call.h"
#include "argo/fields.h"
#include "argo/graph.h"
#include "argo/names.h"
#include "argo/translate.h"

static Term condition_of(const Site *site, const Call *hook) {
    const Json *expression = json_get(hook->json, "expression");
    return expression ? translate_field(site_at(site, "expression"), expression) : term_bool(true);
}

// Whether the hook fires while what it watches is still running.
static bool fires_at_start(const Site *site, const Call *hook, const char *status) {
    bool has_failed = false;
    Site *trial = site_copy(site);
    trial->is_quiet = true;
    trial->has_failed = &has_failed;
    site_bind(trial, status, term_text(site->arena, "Running"));
    return !text_equal(hook->name, "exit") && term_is(condition_of(trial, hook), "true");
}

static void add_hook(const Site *outer, const Call *hook, const char *status, TextList *step_names,
                     Json *definition) {
    Arena *arena = outer->arena;
    Site *site = site_moved(outer, hook->field);
    fields_check(site, hook->json, FIELDS_OF_HOOK);
    bool is_early = fires_at_start(site, hook, status);
    if (!text_equal(hook->name, "exit"))
        site_warn(site, "Pawl has no hook that fires in mid-run, so this one runs %s",
                  is_early ? "once at the start" : "at the end, if its expression is true then");
    site->is_finally = !is_early;
    if (is_early)
        site_bind(site, status, term_text(arena, "Running"));
    bool is_of_run = site->reach == REACH_RUN;
    if (is_of_run && !is_early && !json_get(hook->json, "expression") &&
        call_write_flat(site, hook, step_names, definition, "finally"))
        return;
    Call named = *hook;
    named.name = hook->callee ? hook->callee->name : hook->name;
    site->task = graph_of_one(site, arena_copy(arena, &named, sizeof named), step_names)->tasks;
    Json *step = json_new_object(arena);
    json_put_string(step, "name", site->task->name);
    Term condition = is_early ? term_bool(true) : condition_of(site, hook);
    if (!term_is(condition, "true"))
        json_set(step, "when", site_expression(site, condition));
    if (!is_of_run || !text_equal(hook->name, "exit"))
        json_set_bool(step, "allowFailure", true);
    call_write(site, hook, step);
    if (site->task->reads.count)
        json_put_string(step, "afterSkip", "Run");
    json_append(json_edit_list(definition, is_early ? "steps" : "finally"), step);
}

void hooks_add(const Site *site, const Call *watched, const char *status, TextList *step_names,
               Json *definition) {
    for (size_t i = 0; i < watched->hooks.count; i++)
        add_hook(site, &watched->hooks.items[i], status, step_names, definition);
}

static void pass_outputs_up(const Site *site, const Task *inner, Json *definition) {
    Arena *arena = site->arena;
    const Template *callee = inner->call->callee;
    if (!callee)
        return;
    const Json *parameters = template_outputs(callee, "parameters");
    const Json *artifacts = template_outputs(callee, "artifacts");
    TextList names = {0};
    for (size_t i = 0; i < json_count(parameters) && !json_get(callee->json, "suspend"); i++)
        VECTOR_PUSH(arena, &names, name_in(json_at(parameters, i)));
    for (size_t i = 0; i < json_count(artifacts); i++)
        VECTOR_PUSH(arena, &names,
                    name_of_artifact(arena, parameters, name_in(json_at(artifacts, i))));
    for (size_t i = 0; i < callee->lifted_globals.count; i++)
        VECTOR_PUSH(arena, &names, name_of_global(arena, callee->lifted_globals.items[i]));
    if (callee->has_result)
        VECTOR_PUSH(arena, &names, template_result_name(callee));
    if (json_get(callee->json, "suspend") && json_count(parameters))
        VECTOR_PUSH(arena, &names, "value");
    for (size_t i = 0; i < names.count; i++)
        json_put_string(
            json_edit_object(definition, "outputs"), names.items[i],
            term_member(arena, task_fact(arena, inner, "outputs"), names.items[i], SORT_ANY).code);
}

void task_add_with_hooks(const Site *site, const Task *task, Json *step) {
    Arena *arena = site->arena;
    if (task->is_service)
        site_refuse(site, "a service cannot have hooks; give them to the step that uses it");
    TextList step_names = {0};
    Call *plain = arena_copy(arena, task->call, sizeof *plain);
    plain->hooks.count = 0;
    Graph *graph = graph_of_one(site, plain, &step_names);
    Site *child = site_copy(&(Site){arena, site->catalog, site->manifest, site->field,
                                    site->product, site->draft, site->template, .graph = graph,
                                    .task = graph->tasks, .reach = REACH_CHILD, .outer = site,
                                    .passed = json_new_object(arena), .sees_all = true});
    Json *definition = json_new_object(arena);
    Json *inner = json_new_object(arena);
    json_put_string(inner, "name", graph->tasks->name);
    call_write(child, plain, inner);
    json_append(json_edit_list(definition, "steps"), inner);
    graph->tasks->may_fail = true; // as its hooks see it
    hooks_add(
        child, task->call,
        text_format(arena, "%s.%s.status", site->graph->is_dag ? "tasks" : "steps", plain->name),
        &step_names, definition);
    pass_outputs_up(child, graph->tasks, definition);
    put_filled(step, "inputs", child->passed);
    json_set(step, "workflow", definition);
}
