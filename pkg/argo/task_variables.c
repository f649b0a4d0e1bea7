// The variables under `steps.NAME` and `tasks.NAME`.
#include "argo/graph.h"
#include "argo/names.h"
#include "argo/variables.h"

static Term written(Arena *arena, const Task *task, const char *name, Sort sort) {
    Term output = term_member(arena, task_fact(arena, task, "outputs"), name, sort);
    const Template *callee = task->call->callee;
    const char *after_failure = task->is_loop ? "succeededOutputs" : "partialOutputs";
    if (task->may_fail &&
        (task->is_loop || !callee || (!template_is_graph(callee) && !task->call->hooks.count)))
        output = term_binary(arena, output, "??",
                             term_member(arena, task_fact(arena, task, after_failure), name, sort));
    output.may_be_absent = (task->states & STATES_NOT_RUN) != 0;
    output.is_output = true;
    return output;
}

// Argo leaves out the items that did not succeed.
static Term gathered(Arena *arena, const Task *task, const char *name, const char *each) {
    Term list = written(arena, task, name, SORT_LIST);
    if (list.may_be_absent)
        list = term_binary(arena, list, "??", term_code("[]", SORT_LIST));
    bool has_gaps = task->may_fail || task->needs_one_success;
    return term_as_text(arena,
                        term_each(arena, term_code(each, SORT_ANY), "text", list,
                                  has_gaps ? term_code("text != null", SORT_BOOL) : (Term){0}));
}

static Term result_of(const Site *at, const Task *task) {
    Template *callee = task->call->callee;
    if (callee && (template_is_graph(callee) || json_get(callee->json, "resource") ||
                   json_get(callee->json, "suspend")))
        return site_refuse(at,
                           "%s runs no container, so it has no result; declare an output "
                           "parameter",
                           task->call->name);
    if (callee && !callee->has_result)
        callee->has_result = at->catalog->has_learnt = true;
    return task->is_loop ? gathered(at->arena, task, template_result_name(callee), "fromJson(text)")
                         : written(at->arena, task, template_result_name(callee), SORT_TEXT);
}

static Term supplied(const Site *at, const Task *task, const char *name) {
    Arena *arena = at->arena;
    const Template *gate = task->call->callee;
    const Json *outputs = template_outputs(gate, "parameters");
    Term value = term_member(arena, task_fact(arena, task, "outputs"), "value", SORT_ANY);
    if (json_count(outputs) > 1)
        value = term_member(arena, value, name, SORT_ANY);
    const Json *fallback = json_path(json_find(outputs, "name", name), "valueFrom.default");
    if (!fallback)
        fallback =
            json_get(json_find(template_inputs(gate, "parameters"), "name", name), "default");
    if (fallback)
        value = term_binary(arena, value, "??", term_text(arena, scalar_text(arena, fallback)));
    return term_as_text(arena, value);
}

static Term parameter_of(const Site *at, const Task *task, const char *name) {
    Arena *arena = at->arena;
    const Template *callee = task->call->callee;
    const Json *declared =
        callee ? json_find(template_outputs(callee, "parameters"), "name", name) : NULL;
    if (callee && !declared)
        return (Term){0};
    if (callee && json_get(callee->json, "suspend"))
        return supplied(at, task, name);
    if (task->is_loop) // Argo nests the values that are lists or objects, and quotes the rest
        return gathered(
            arena, task, name,
            "(fromJson(text) if matches(text, '(?s)^\\\\s*[[{].*[]}]\\\\s*$') else text)");
    Term output = written(arena, task, name, SORT_TEXT);
    const Json *fallback = json_path(declared, "valueFrom.default");
    if (!fallback || !(output.may_be_absent || task->may_fail))
        return output;
    output = term_binary(arena, output, "??", term_text(arena, scalar_text(arena, fallback)));
    output.is_output = true;
    return output;
}

static Term all_parameters_of(const Site *at, const Task *task) {
    Arena *arena = at->arena;
    const Json *declared =
        task->call->callee ? template_outputs(task->call->callee, "parameters") : NULL;
    if (!task->is_loop || !json_count(declared))
        return (Term){0};
    Term members = term_code("", SORT_ANY);
    Term list = {0};
    for (size_t i = 0; i < json_count(declared); i++) {
        const char *name = name_in(json_at(declared, i));
        list = written(arena, task, name, SORT_LIST);
        members =
            term_join(arena, members,
                      TERM(arena, "$1: @2[i]", RANK_ATOM, SORT_ANY, term_text(arena, name), list));
    }
    Term has_succeeded = task->may_fail || task->needs_one_success
                             ? TERM(arena, "@1[i] != null", RANK_COMPARISON, SORT_BOOL, list)
                             : (Term){0};
    return term_as_text(
        arena,
        term_each(arena, TERM(arena, "{$1}", RANK_ATOM, SORT_OBJECT, members), "i",
                  TERM(arena, list.may_be_absent ? "range(size(@1 ?? []))" : "range(size($1))",
                       RANK_ATOM, SORT_LIST, list),
                  has_succeeded));
}

// It counts as text, so that it passes through a tag as it is.
static Term artifact_of(const Site *at, const Task *task, const char *name) {
    const Template *callee = task->call->callee;
    const Json *declared =
        callee ? json_find(template_outputs(callee, "artifacts"), "name", name) : NULL;
    if (callee && !declared)
        return (Term){0};
    const Json *parameters = callee ? template_outputs(callee, "parameters") : NULL;
    Term file = written(at->arena, task, name_of_artifact(at->arena, parameters, name), SORT_TEXT);
    file.may_be_absent |= json_get_bool(declared, "optional");
    return file;
}

static Term status_of(const Site *at, const Task *task) {
    Arena *arena = at->arena;
    Term phase = task_fact(arena, task, "phase");
    if (!(task->states & STATE_OMITTED))
        return phase;
    return term_choice(arena, task_is_due(at, task), phase, term_text(arena, "Omitted"));
}

Term variable_of_task(const Site *at, const Task *task, const char *fact) {
    static const char PARAMETER[] = "outputs.parameters.";
    static const char ARTIFACT[] = "outputs.artifacts.";
    Arena *arena = at->arena;
    if (text_starts_with(fact, PARAMETER))
        return parameter_of(at, task, fact + strlen(PARAMETER));
    if (text_starts_with(fact, ARTIFACT))
        return artifact_of(at, task, fact + strlen(ARTIFACT));
    if (text_equal(fact, "outputs.parameters"))
        return all_parameters_of(at, task);
    if (text_equal(fact, "outputs.result"))
        return result_of(at, task);
    if (text_equal(fact, "status"))
        return status_of(at, task);
    if (text_equal(fact, "ip"))
        return task_fact(arena, task, "address");
    if (text_equal(fact, "startedAt") || text_equal(fact, "finishedAt"))
        return task_fact(arena, task, fact);
    if (text_equal(fact, "exitCode") && !task->call->hooks.count)
        return term_as_text(arena, term_code(task_fact(arena, task, fact).code, SORT_NUMBER));
    if (text_equal(fact, "id")) {
        site_warn(at, "the id of %s becomes the name of its pod", task->call->name);
        return task_fact(arena, task, "pod");
    }
    return site_refuse(at, "Pawl does not know the %s of %s; let that step write it as an output",
                       fact, task->call->name);
}

static bool is_of_artifact(const char *variable) {
    return text_starts_with(variable, "workflow.outputs.artifacts.");
}

static const Json *global_output(const Template *template, const char *variable) {
    const char *sort = is_of_artifact(variable) ? "artifacts" : "parameters";
    return json_find(template_outputs(template, sort), "globalName", strrchr(variable, '.') + 1);
}

static bool writes_global(Template *template, const char *variable, size_t visit, size_t depth) {
    if (!template || template->visit == visit || depth > MAX_CALL_DEPTH)
        return false;
    template->visit = visit;
    for (size_t i = 0; i < template->calls.count; i++)
        if (writes_global(template->calls.items[i].callee, variable, visit, depth + 1))
            return true;
    return global_output(template, variable) != NULL;
}

// A global that is written inside a child run comes out of it as one more output.
static Term lifted_global(const Site *at, const Task *task, const char *variable) {
    TextList *lifted = &task->call->callee->lifted_globals;
    if (!text_list_has(lifted, variable)) {
        VECTOR_PUSH(at->arena, lifted, variable);
        at->catalog->has_learnt = true;
    }
    Term output = written(at->arena, task, name_of_global(at->arena, variable), SORT_TEXT);
    if (output.may_be_absent || task->may_fail)
        site_warn(at,
                  "{{%s}} is now an output of %s, so it is null unless all of that succeeds; "
                  "give it a fallback with ??",
                  variable, task->call->name);
    return output;
}

Term variable_of_global_name(const Site *at, const Graph *graph, const char *variable) {
    Term term = {0};
    for (size_t i = 0; i < graph->count; i++) {
        const Task *task = &graph->tasks[i];
        if (task == at->task ||
            !writes_global(task->call->callee, variable, ++at->catalog->visit, 0))
            continue;
        const Json *output = global_output(task->call->callee, variable);
        if (term.code || task->is_loop)
            return site_refuse(at, "several pods write {{%s}}; read one step's output by its name",
                               variable);
        term = !output                    ? lifted_global(at, task, variable)
               : is_of_artifact(variable) ? artifact_of(at, task, name_in(output))
                                          : parameter_of(at, task, name_in(output));
        if (at->task)
            task_note_read(at->arena, at->task, task);
    }
    return term;
}
