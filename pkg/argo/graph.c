#include "argo/graph.h"

#include "argo/call.h"
#include "argo/fields.h"
#include "argo/names.h"
#include "argo/translate.h"

// One that reads the item leaves items out, and never skips the step.
static bool has_condition(Arena *arena, const Call *call) {
    const char *when = scalar_text(arena, json_get(call->json, "when"));
    return !text_is_empty(when) && !text_contains(when, "{{item") &&
           !text_contains(when, "{{ item");
}

static Graph *new_graph(const Site *site, const Call *calls, size_t count, TextList *step_names) {
    Arena *arena = site->arena;
    Graph *graph = ARENA_NEW(arena, Graph);
    *graph = (Graph){ARENA_ARRAY(arena, Task, count), count};
    for (size_t i = 0; i < count; i++) {
        const Call *call = &calls[i];
        graph->tasks[i] = (Task){
            call,
            name_unique(arena, step_names, name_as_label(arena, call->name)),
            i,
            .states = STATE_SUCCEEDED,
            .continues = json_bool(json_path(call->json, "continueOn.failed"), false),
            .has_condition = has_condition(arena, call),
            .is_loop = call_is_loop(call),
            .is_service = call->callee && json_get_bool(call->callee->json, "daemon"),
        };
    }
    return graph;
}

Graph *graph_of_one(const Site *site, const Call *call, TextList *step_names) {
    Graph *graph = new_graph(site, call, 1, step_names);
    graph->tasks[0].is_loop = graph->tasks[0].has_condition = graph->tasks[0].continues = false;
    return graph;
}

// Which tasks come after `first`, by position.
static const bool *followers_of(Arena *arena, const Graph *graph, const Task *first) {
    bool *follows = ARENA_ARRAY(arena, bool, graph->count);
    for (size_t i = 0; i < graph->order.count; i++) {
        const Task *task = graph->order.items[i];
        for (size_t j = 0; (task == first || follows[task->position]) && j < task->after.count; j++)
            follows[task->after.items[j]->position] = true;
    }
    return follows;
}

// With `target`, a task runs only if it is named, or one that follows it is.
static Term is_targeted(const Site *site, const Graph *graph, const Task *task, Term target) {
    Arena *arena = site->arena;
    const bool *follows = followers_of(arena, graph, task);
    Builder names = {.arena = arena};
    builder_format(&names, "^ *$|(^| )(%s", task->call->name);
    for (size_t i = 0; i < graph->count; i++)
        if (follows[i])
            builder_format(&names, "|%s", graph->tasks[i].call->name);
    builder_add(&names, ")( |$)");
    return term_folded(arena, TERM(arena, "matches($1, $2)", RANK_ATOM, SORT_BOOL, target,
                                   term_text(arena, builder_text(&names))));
}

static void add_failure_rules(const Site *site, const Task *task, Json *step) {
    const Json *rule = json_get(task->call->json, "continueOn");
    if (json_get_bool(rule, "error") != task->continues)
        site_warn(
            site_at(site, "continueOn"),
            task->continues
                ? "Pawl has one phase for Failed and Error, so the run goes on after either"
                : "Pawl has one phase for Failed and Error, so the run goes on after neither; "
                  "add allowFailure: true to go on after both");
    if (task->may_fail)
        json_set_bool(step, "allowFailure", true);
    if (task->needs_one_success)
        json_set_int(json_edit_object(step, "forEach"), "minSuccesses", 1);
    if (task->is_loop && task->may_fail)
        json_put_string(json_edit_object(step, "forEach"), "failurePolicy", "Finish");
}

// Argo starts all items at once, unless some `parallelism` says otherwise.
static void add_width(const Site *site, const Task *task, Json *step) {
    enum { USUAL_WIDTH = 100, MAX_WIDTH = 10000 };
    const Manifest *run = site->draft ? site->draft->manifest : site->manifest;
    int64_t allowed = json_get_int(site->template->json, "parallelism",
                                   json_get_int(run->spec, "parallelism", 0));
    int64_t items = json_int(json_path(step, "forEach.count"), (int64_t)json_count(task->items));
    int64_t width = allowed && items ? MIN(allowed, items) : MAX(allowed, items);
    if (width > USUAL_WIDTH)
        json_set_int(json_edit_object(step, "forEach"), "parallelism", MIN(width, MAX_WIDTH));
}

static Json *write_task(const Site *outer, Task *task, Term is_wanted) {
    Arena *arena = outer->arena;
    Site *site = site_moved(outer, task->call->field);
    site->task = task;
    fields_check(site, task->call->json, FIELDS_OF_TASK);
    Json *step = json_new_object(arena);
    json_put_string(step, "name", task->name);
    for (size_t i = 0; i < task->before.count; i++)
        json_append(json_edit_list(step, "after"),
                    json_new_string(arena, task->before.items[i]->name));
    Term has_items = task->is_loop ? task_add_loop(site, task, step) : term_bool(true);
    Term condition = translate_when(site_at(site, "when"), json_get(task->call->json, "when"));
    if (task->reads_item) {
        put_at(arena, step, "forEach.where", site_expression(site, condition));
        condition = term_bool(true);
    }
    if (task->skips_when_empty)
        condition = term_and(arena, condition, has_items);
    if (task->call->hooks.count)
        task_add_with_hooks(site, task, step);
    else
        call_write(site, task->call, step);
    add_failure_rules(site, task, step);
    if (task->is_loop)
        add_width(site, task, step);
    condition = term_and(arena, term_and(arena, is_wanted, task_add_skip_rule(site, task, step)),
                         condition);
    if (!term_is(condition, "true"))
        json_set(step, "when", site_expression(site_at(site, "when"), condition));
    return step;
}

// A daemon stays up until its template ends, and a service until its direct dependents have.
static void keep_service_up(const Site *site, const Graph *graph, const Task *service,
                            Json **steps) {
    const bool *follows = followers_of(site->arena, graph, service);
    for (size_t i = 0; i < graph->count; i++) {
        bool is_direct = false;
        for (size_t j = 0; j < service->after.count; j++)
            is_direct |= service->after.items[j]->position == i;
        if (!follows[i] || is_direct || !steps[i])
            continue;
        json_append(json_edit_list(steps[i], "after"), json_new_string(site->arena, service->name));
        if (service->states & STATES_NOT_RUN && !json_has(steps[i], "afterSkip"))
            site_warn(site_moved(site, graph->tasks[i].call->field),
                      "it keeps the daemon %s up, and so is skipped if that is; add afterSkip: Run "
                      "if it should run then",
                      service->call->name);
    }
    if (!service->after.count && graph->count > 1)
        site_warn(site_moved(site, service->call->field),
                  "nothing depends on this daemon, so it stops as soon as it is ready; name it in "
                  "the after of the steps that use it");
}

// A step with allowFailure never fails its run, so a last one does that where Argo would have.
static void add_verdict(const Site *site, const Graph *graph, TextList *step_names, Json *list) {
    Arena *arena = site->arena;
    Term is_failed = term_bool(false);
    for (size_t i = 0; graph->is_dag && i < graph->count; i++)
        if (graph->tasks[i].may_fail)
            is_failed =
                term_or(arena, is_failed, task_is_left_failed(site, graph, &graph->tasks[i]));
    if (term_is(is_failed, "false"))
        return;
    Json *step = json_append_object(list);
    json_put_string(step, "name", name_unique(arena, step_names, "fail-if-unhandled"));
    for (size_t i = 0; i < graph->count; i++)
        if (!graph->tasks[i].after.count)
            json_append(json_edit_list(step, "after"),
                        json_new_string(arena, graph->tasks[i].name));
    json_put_string(step, "afterSkip", "Run");
    json_set(step, "when", site_expression(site, is_failed));
    json_put_string(step, "image", "busybox:1");
    json_put_string(step, "script", "exit 1");
}

static bool runs_one_at_a_time(const Graph *graph) {
    for (size_t i = 0; i < graph->order.count; i++) {
        const Task *task = graph->order.items[i];
        bool is_next = i == 0;
        for (size_t j = 0; i && j < task->before.count; j++)
            is_next |= task->before.items[j] == graph->order.items[i - 1];
        if (!is_next || task->is_loop)
            return false;
    }
    return true;
}

// Argo lets running work end. A DAG then starts no more, and a group of steps goes on to its end.
static void add_policy(const Site *site, const Graph *graph, Json *definition) {
    const Json *template = site->template->json;
    bool stops_early = json_get_bool(template, "failFast") ||
                       (graph->is_dag && json_bool(json_path(template, "dag.failFast"), true));
    if (!runs_one_at_a_time(graph))
        json_put_string(definition, "failurePolicy", stops_early ? "Drain" : "Finish");
    json_put(definition, "parallelism", json_get(template, "parallelism"));
}

static Graph *read_graph(const Site *site, TextList *step_names, bool has_target) {
    const Template *template = site->template;
    size_t count = template->calls.count;
    if (count > MAX_TASKS || !count)
        site_refuse(site,
                    "must have from 1 to %d steps or tasks; steps is a list of lists, so each "
                    "group starts with two dashes",
                    MAX_TASKS);
    Graph *graph =
        new_graph(site, template->calls.items, count > MAX_TASKS ? 0 : count, step_names);
    graph->is_dag = json_get(template->json, "dag") != NULL;
    for (size_t i = 0; i < graph->count; i++) {
        Task *task = &graph->tasks[i];
        task->has_condition |= has_target;
        if (graph_task(graph, task->call->name) != task)
            site_refuse(site_moved(site, task->call->field), "an earlier one has this name too; "
                                                             "rename one of them");
    }
    graph_read_needs(site, graph);
    graph_work_out_states(site, graph);
    return graph;
}

const Graph *graph_write(const Site *outer, TextList *step_names, Json *definition,
                         const char *key) {
    Arena *arena = outer->arena;
    Site *site = site_copy(outer);
    const Json *dag = json_get(site->template->json, "dag");
    fields_check(site_at(site, "dag"), dag, FIELDS_OF_DAG);
    Term target = tags_scalar(site_at(site, "dag.target"), json_get(dag, "target"));
    bool has_target = !term_is(target, "''");
    Graph *graph = read_graph(site, step_names, has_target);
    site->graph = graph;
    Json **steps = ARENA_ARRAY(arena, Json *, graph->count);
    for (size_t i = 0; i < graph->order.count; i++) {
        Task *task = graph->order.items[i];
        task_is_due(site, task); // in this order, it need not recurse
        steps[task->position] = write_task(
            site, task, has_target ? is_targeted(site, graph, task, target) : term_bool(true));
    }
    for (size_t i = 0; i < graph->count; i++)
        if (graph->tasks[i].is_service)
            keep_service_up(site, graph, &graph->tasks[i], steps);
    Json *list = json_edit_list(definition, key);
    for (size_t i = 0; i < graph->count; i++)
        json_append(list, steps[i]);
    add_verdict(site, graph, step_names, list);
    if (text_equal(key, "steps")) {
        add_policy(site, graph, definition);
        outputs_of_graph(site, definition);
    }
    return graph;
}
