#include "workflow/scope.h"

#include "graph/expression_map.h"
#include "workflow/computed_pod.h"
#include "workflow/facts.h"
#include "workflow/items.h"

static const char *outcome_name(RunPhase phase) {
    if (phase == RUN_SUCCEEDING || phase == RUN_SUCCEEDED)
        return run_phase_name(RUN_SUCCEEDED);
    return run_phase_name(phase == RUN_ABORTING || phase == RUN_ABORTED ? RUN_ABORTED : RUN_FAILED);
}

static void add_outcome(const Run *run, Json *facts) {
    // A `finally` step that fails must not change what the others see.
    bool has_succeeded = run->state.phase == RUN_SUCCEEDING;
    Cause cause = has_succeeded ? (Cause){0} : run->state.cause;
    json_put_string(facts, "outcome", outcome_name(run->state.phase));
    json_set(facts, "reason", json_new_string(run->arena, text_or(cause.reason, "")));
    json_set(facts, "message", json_new_string(run->arena, text_or(cause.message, "")));
    Json *failed = json_edit_list(facts, "failedSteps");
    for (size_t i = 0; i < run->definition->main_count; i++)
        if (run->steps[i].state->phase == STEP_FAILED)
            json_append(failed, json_new_string(run->arena, run->steps[i].name));
}

// A failed forEach keeps what it gathered, and need not store it twice.
static const Json *partial_outputs_of(Arena *arena, const StepRun *step) {
    ItemsState *items = step->state->items;
    const Json *lists = NULL;
    if (!items || step->state->phase != STEP_FAILED || !step->definition->are_partial_outputs_read)
        return step->state->partial_outputs;
    return gathered_partial_lists(arena, &items->gathered, items->total, &lists) ? lists : NULL;
}

static const Json *succeeded_outputs_of(Arena *arena, const StepRun *step) {
    ItemsState *items = step->state->items;
    const Json *lists = NULL;
    if (!step->definition || !step->definition->are_succeeded_outputs_read)
        return NULL;
    if (!items || step->state->phase != STEP_FAILED)
        return step->state->outputs;
    return gathered_lists(arena, &items->gathered, items->total, &lists) ? lists : NULL;
}

static void add_step(const Run *run, Json *steps, const StepRun *step) {
    Json *facts = json_edit_object(steps, step->name);
    StepPhase phase = step->state->phase == STEP_UNREACHED ? STEP_SKIPPED : step->state->phase;
    // A dependent that is retried must see its service as it did the first time.
    json_put_string(facts, "phase", step_phase_name(step_is_active(step) ? STEP_RUNNING : phase));
    json_put(facts, "outputs", step->state->outputs);
    json_put(facts, "partialOutputs", partial_outputs_of(run->arena, step));
    json_put(facts, "succeededOutputs", succeeded_outputs_of(run->arena, step));
    json_put_string(facts, "address", step->state->address);
    if (step->state->has_exit_code)
        json_set_int(facts, "exitCode", step->state->exit_code);
    facts_add_of_step(run, step, facts);
}

static const Json *new_scope(const Run *run, const StepRun *reader, const StepIndexes *reads) {
    Json *scope = json_new_object(run->arena);
    json_put(scope, "params", run->definition->params);
    Json *facts = json_edit_object(scope, "run");
    json_put_string(facts, "name", run->self->name);
    json_put_string(facts, "namespace", run->self->namespace);
    json_put_string(facts, "uid", run->self->uid);
    facts_add_of_run(run, reader, facts);
    if (time_is_set(run->state.finally_at))
        add_outcome(run, facts);
    if (run->state.workers_address)
        json_put_string(json_edit_object(scope, "workers"), "address", run->state.workers_address);
    for (size_t i = 0; reads && i < reads->count; i++)
        add_step(run, json_edit_object(scope, "steps"), &run->steps[reads->items[i]]);
    return scope;
}

const Json *scope_of_run(const Run *run, const StepIndexes *reads) {
    return new_scope(run, NULL, reads);
}

const Json *scope_of_step(const Run *run, StepRun *step) {
    if (!step->scope)
        step->scope = new_scope(run, step, &step->definition->reads);
    return step->scope;
}

static const Json *with_item(const Run *run, StepRun *step, int64_t index, Cause *failure) {
    if (index == NO_INDEX)
        return scope_of_step(run, step);
    const Json *item = NULL;
    if (!items_get(run, step, index, &item, failure))
        return NULL;
    Json *scope = json_shallow_copy(run->arena, scope_of_step(run, step));
    json_set_int(scope, "index", index);
    json_set(scope, "item", item);
    return scope;
}

const Json *scope_of_item(const Run *run, StepRun *step, int64_t index) {
    return with_item(run, step, index, &(Cause){0});
}

const Json *scope_of_attempt(const Run *run, StepRun *step, const TaskState *task, Cause *failure) {
    const Json *of_item = with_item(run, step, task->index, failure);
    if (!of_item || !(step->definition->reads_attempt || step->definition->repeat))
        return of_item;
    Json *scope = json_shallow_copy(run->arena, of_item);
    json_set_int(scope, "attempt", task_attempt_in_turn(task));
    json_set_int(scope, "iteration", task->iteration);
    json_set(scope, "previous",
             task->iteration ? step_state_previous(step->state, task->index) : NULL);
    return scope;
}

Cause scope_expression_error(Arena *arena, const char *field, const Error *error) {
    return (Cause){
        "ExpressionError",
        text_printable(arena, span_of(text_format(arena, "%s: %s", field, error->message)))};
}

// Expressions that a round cannot take apart.
typedef struct {
    const Run *run;
    const Json *scope;
    size_t work_bytes;
    Cause *failure;
} ExprGroup;

static bool evaluate(ExprGroup *group, const Expr *expr, const char *field, const Json **value) {
    Arena *arena = group->run->arena;
    Error error;
    size_t before = group->work_bytes;
    bool has_value = expr_evaluate(arena, expr, group->scope, &group->work_bytes, value, &error);
    // What follows walks the value too, to encode, hash or compare it.
    group->work_bytes += expr_value_work(*value);
    *group->run->work_bytes += group->work_bytes - before;
    if (!has_value)
        *group->failure = scope_expression_error(arena, field, &error);
    return has_value;
}

static bool evaluate_all(ExprGroup *group, const Bindings *bindings, const char *field,
                         PodInputs *values) {
    Arena *arena = group->run->arena;
    for (size_t i = 0; i < bindings->count; i++) {
        const Binding *binding = &bindings->items[i];
        PodInput input = {binding->name, NULL, expr_source(binding->expr)};
        if (!evaluate(group, binding->expr, field_member(arena, field, binding->name),
                      &input.value))
            return false;
        VECTOR_PUSH(arena, values, input);
    }
    return true;
}

bool scope_evaluate(const Run *run, const Json *scope, const Expr *expr, const char *field,
                    const Json **value, Cause *failure) {
    return evaluate(&(ExprGroup){run, scope, .failure = failure}, expr, field, value);
}

bool scope_evaluate_all(const Run *run, const Json *scope, const Bindings *bindings,
                        const char *field, PodInputs *values, Cause *failure) {
    return evaluate_all(&(ExprGroup){run, scope, .failure = failure}, bindings, field, values);
}

static bool compute_setting(ExprGroup *group, Setting setting, const Expr *expr, const char *field,
                            int64_t *number) {
    Arena *arena = group->run->arena;
    const Json *value = NULL;
    Error error;
    if (!evaluate(group, expr, field, &value))
        return false;
    if (setting_read(arena, setting, expr, value, number, &error))
        return true;
    *group->failure = (Cause){"InputInvalid", scope_expression_error(arena, field, &error).message};
    return false;
}

bool scope_item_parallelism(const Run *run, StepRun *step, int64_t *parallelism, Cause *failure) {
    ExprGroup group = {run, scope_of_step(run, step), .failure = failure};
    return compute_setting(&group, SETTING_ITEM_PARALLELISM,
                           step->definition->computes[SETTING_ITEM_PARALLELISM],
                           "computed.parallelism", parallelism);
}

static void place_computed(Json *fields, const ComputedField *computed, const Json *value) {
    Json *parent = fields;

    size_t last = 0;
    for (; last + 1 < COUNT_OF(computed->keys) && computed->keys[last + 1]; last++)
        parent = json_edit_object(parent, computed->keys[last]);
    json_set(parent, computed->keys[last], value);
}

static bool compute_map(ExprGroup *group, const ComputedField *computed, Json *fields) {
    Arena *arena = group->run->arena;
    const ExpressionMap *map = computed->map;
    const Json **values = ARENA_ARRAY(arena, const Json *, map->leaves.count);
    for (size_t i = 0; i < map->leaves.count; i++) {
        const Binding *leaf = &map->leaves.items[i];
        const char *field = field_member(arena, map->field, leaf->name);
        if (!evaluate(group, leaf->expr, field, &values[i]))
            return false;
        if (!values[i] && !map->takes_null) {
            const char *message = text_format(arena, "%s: %s is null; give it a fallback with ??",
                                              field, problem_quote(arena, expr_source(leaf->expr)));
            *group->failure = (Cause){"InputInvalid", text_printable(arena, span_of(message))};
            return false;
        }
    }
    place_computed(fields, computed, expression_map_fill(arena, map, values));
    return true;
}

static bool compute_field(ExprGroup *group, const ComputedField *computed, Json *fields,
                          TaskValues *values) {
    Arena *arena = group->run->arena;
    if (computed->map)
        return compute_map(group, computed, fields);
    const char *field = "computed";
    for (size_t key = 0; key < COUNT_OF(computed->keys) && computed->keys[key]; key++)
        field = field_member(arena, field, computed->keys[key]);
    if (computed->setting) {
        int64_t *number = &values->settings[computed->setting];
        if (!compute_setting(group, computed->setting, computed->expr, field, number))
            return false;
        place_computed(fields, computed, json_new_int(arena, *number));
        return true;
    }
    const Json *value = NULL;
    if (!evaluate(group, computed->expr, field, &value))
        return false;
    if (!value || json_type_of(value) == JSON_LIST || json_type_of(value) == JSON_OBJECT) {
        *group->failure = (Cause){
            "InputInvalid",
            text_format(arena, "%s: %s is %s, not a string or a number", field,
                        problem_quote(arena, expr_source(computed->expr)), json_type_name(value))};
        return false;
    }
    place_computed(fields, computed, json_new_span(arena, expr_value_text(arena, value)));
    return true;
}

static bool compute_fields(ExprGroup *group, const Step *step, TaskValues *values) {
    Arena *arena = group->run->arena;
    values->fields = step->fields;
    if (!step->computed.count)
        return true;
    Json *fields = json_shallow_copy(arena, step->fields);
    values->fields = fields;
    for (size_t i = 0; i < step->computed.count; i++)
        if (!compute_field(group, &step->computed.items[i], fields, values))
            return false;
    return computed_pod_apply(arena, fields, group->failure);
}

bool scope_task_values(const Run *run, StepRun *step, int64_t index, TaskValues *values,
                       Cause *failure) {
    return scope_attempt_values(run, step, &(TaskState){index}, values, failure);
}

bool scope_attempt_values(const Run *run, StepRun *step, const TaskState *task, TaskValues *values,
                          Cause *failure) {
    const Json *scope = scope_of_attempt(run, step, task, failure);
    if (!scope)
        return false;
    *values = (TaskValues){.item = json_get(scope, "item")};
    const Step *definition = step->definition;
    // Each task copies, hashes or compares the step's fields, but for the list of items.
    for (JsonMember field = json_members(definition->fields); json_next(&field);)
        if (!text_equal(field.key, "forEach"))
            *run->work_bytes += expr_value_work(field.value);
    ExprGroup group = {run, scope, .failure = failure};
    return evaluate_all(&group, &definition->inputs, "inputs", &values->inputs) &&
           evaluate_all(&group, &definition->input_files, "inputFiles", &values->files) &&
           (!definition->child_source ||
            evaluate(&group, definition->child_source, "workflow.from", &values->graph)) &&
           compute_fields(&group, definition, values);
}

Json *inputs_to_object(Arena *arena, const PodInputs *inputs) {
    Json *object = json_new_object(arena);
    for (size_t i = 0; i < inputs->count; i++)
        json_set(object, inputs->items[i].name, inputs->items[i].value);
    return object;
}
