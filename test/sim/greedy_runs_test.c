// Runs that ask for more work, or more descendants, than the operator gives at once.
#define PATIENCE_MS HOUR_MS

#include "runs.h"

#include "executor/table.h"
#include "workflow/workflow.h"

// A spec whose param `list` takes 240 KB of work to search.
static Json *spec_with_list(Arena *arena, const char *fields) {
    Json *spec = json_literal(arena, fields);
    Json *list = json_edit_list(json_edit_object(spec, "params"), "list");
    for (int i = 0; i < 60000; i++)
        json_append(list, json_new_int(arena, 0));
    return spec;
}

static void costly_conditions_are_spread_over_rounds(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    Json *spec = spec_with_list(sim->arena, "{}");
    for (int i = 0; i < 60; i++)
        json_append(
            json_edit_list(spec, "steps"),
            json_literal(sim->arena,
                         text_format(sim->arena,
                                     "{'name': 's%d', 'sleep': '1s', 'when': '1 in params.list'}",
                                     i)));
    sim_create_json(sim, KIND_WORKFLOW, "w", spec);
    expect(sim, "w", "progress", "18/60"); // the first to pass 4 MiB is the last
    expect(sim, "w", "progress", "36/60");
    expect(sim, "w", "phase", "Succeeded");
}

static void costly_items_all_end_through_the_cache_and_a_resume(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    const Json *spec = spec_with_list(
        sim->arena, "{'steps': [{'name': 'a', 'image': 'i', 'forEach': {'count': 40}, 'cache': {},"
                    " 'inputs': {'X': 'index in params.list'}, 'script': 'output v=$X',"
                    " 'outputs': {'v': 'bool'}}]}");
    sim_create_json(sim, KIND_WORKFLOW, "first", spec);
    expect(sim, "first", "phase", "Succeeded");
    sim_create_json(sim, KIND_WORKFLOW, "second", spec);
    expect(sim, "second", "steps.a.reason", "Cached");
    sim_create(sim, KIND_WORKFLOW, "third", "{'resumeFrom': 'first'}");
    expect(sim, "third", "steps.a.reason", "Resumed");
    assert_int_equal(kubelet_starts(sim, NULL, NULL), 40);
}

static void a_step_whose_inputs_are_too_costly_together_fails(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    Json *spec = spec_with_list(sim->arena, "{}");
    Json *step = json_literal(sim->arena, "{'name': 'a', 'image': 'i', 'script': 'true'}");
    for (int i = 0; i < 300; i++)
        json_put_string(json_edit_object(step, "inputs"), text_format(sim->arena, "X%d", i),
                        "0 in params.list");
    json_append(json_edit_list(spec, "steps"), step);
    Problems problems = {0};
    assert_null(
        definition_compile(sim->arena, spec, &(CompileOptions){.is_thorough = true}, &problems));
    assert_contains(problems_summary(sim->arena, &problems), "more than 64 MiB"); // as lint says
    sim_create_json(sim, KIND_WORKFLOW, "w", spec);
    expect(sim, "w", "reason", "ExpressionError");
    assert_contains(text_at(sim, "w", "message"), "more than 64 MiB");
}

#define CALLS(name, more) \
    "{'template': {'steps': [{'name': 'a', 'workflow': {'pipeline': '" name "'}" more "}]}}"

static void endless_recursion_is_refused_before_any_child(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_PIPELINE, "self", CALLS("self", ", 'forEach': {'count': 10}"));
    sim_create(sim, KIND_PIPELINE, "ping", CALLS("pong", ""));
    sim_create(sim, KIND_PIPELINE, "pong", CALLS("ping", ""));
    sim_expect(sim, KIND_PIPELINE, "self", "status.reason", "InvalidSpec", MINUTE_MS);
    sim_create(sim, KIND_WORKFLOW, "one", "{'pipeline': 'self'}");
    sim_create(sim, KIND_WORKFLOW, "two", "{'pipeline': 'ping'}");
    expect(sim, "one", "phase", "Failed");
    expect(sim, "two", "phase", "Failed");
    assert_contains(text_at(sim, "one", "message"), "self > self has no way to end");
    assert_contains(text_at(sim, "two", "message"), "pong > ping > pong has no way to end");
    assert_int_equal(etcd_count(sim, KIND_WORKFLOW), 2);
}

// Eight levels of ten children each.
static void start_tree(Sim *sim) {
    sim_create(
        sim, KIND_PIPELINE, "tree",
        "{'template': {'params': {'left': 8}, 'steps': [{'name': 'a', 'when': 'params.left > 0',"
        " 'forEach': {'count': 10}, 'inputs': {'left': 'params.left - 1'},"
        " 'workflow': {'pipeline': 'tree'}}]}}");
    sim_create(sim, KIND_WORKFLOW, "w", "{'pipeline': 'tree'}");
}

static bool has_grown(void *context) {
    return etcd_count(context, KIND_WORKFLOW) >= 300;
}

static void a_tree_stops_growing_at_its_cancel_or_deletion(void **state) {
    (void)state;
    for (int deletes = 0; deletes <= 1; deletes++) {
        Sim *sim = sim_new(1);
        sim_operator(sim);
        start_tree(sim);
        assert_true(sim_run_until(sim, has_grown, sim, MINUTE_MS));
        if (deletes)
            sim_delete(sim, KIND_WORKFLOW, "w");
        else
            sim_patch(sim, KIND_WORKFLOW, "w", "{'spec': {'cancel': true}}");
        size_t most = etcd_count(sim, KIND_WORKFLOW) + 50; // with those that are on their way
        for (int i = 0; i < 100; i++) {
            sim_run_for(sim, 100);
            assert_true(etcd_count(sim, KIND_WORKFLOW) <= most);
        }
        if (deletes)
            sim_expect_gone(sim, KIND_WORKFLOW, "w", HOUR_MS);
        else
            expect(sim, "w", "phase", "Aborted");
        sim_finish(sim);
    }
}

// Each run counts as fifty, so that the limit is at 200.
static size_t (*real_tally)(void *context, const char *key);

static size_t inflated_tally(void *context, const char *key) {
    return 50 * real_tally(context, key);
}

static Snapshot inflated(const Snapshot *snapshot) {
    Snapshot copy = *snapshot;
    real_tally = snapshot->tally;
    copy.tally = inflated_tally;
    return copy;
}

static void plan_inflated(Plan *plan) {
    const Snapshot *real = plan->snapshot;
    Snapshot snapshot = inflated(real);
    plan->snapshot = arena_copy(plan->arena, &snapshot, sizeof snapshot);
    WORKFLOW_CONTROLLER.plan(plan);
    plan->snapshot = real;
}

static bool withdraws_inflated(const Snapshot *real, Kind kind) {
    Snapshot snapshot = inflated(real);
    return WORKFLOW_CONTROLLER.withdraws_create(&snapshot, kind);
}

static void a_tree_that_outgrows_the_limit_fails_with_one_short_message(void **state) {
    Sim *sim = *state;
    Operator *process = operator_new(sim);
    Controller *controller = arena_copy(sim->arena, &WORKFLOW_CONTROLLER, sizeof *controller);
    controller->plan = plan_inflated;
    controller->withdraws_create = withdraws_inflated;
    ControllerTable *table = arena_copy(sim->arena, process->options.table, sizeof *table);
    const Controller **controllers =
        arena_copy(sim->arena, table->controllers, table->controller_count * sizeof(Controller *));
    assert_ptr_equal(controllers[0], &WORKFLOW_CONTROLLER);
    controllers[0] = controller;
    table->controllers = controllers;
    process->options.table = table;
    operator_start(process);

    start_tree(sim);
    expect(sim, "w", "phase", "Failed");
    expect(sim, "w", "reason", "TooManyRuns");
    assert_true(strlen(text_at(sim, "w", "message")) < 160);
    assert_in_range(etcd_count(sim, KIND_WORKFLOW), 200, 300);
}

static void the_finally_of_a_cancelled_tree_may_still_start_children(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               "{'defaults': {'image': 'i'}, 'steps': [{'name': 'c', 'workflow': {"
               " 'steps': [{'name': 'g', 'gate': {}}], 'finally': [{'name': 'f', 'workflow':"
               " {'steps': [{'name': 'tidy', 'script': 'true'}]}}]}}],"
               " 'finally': [{'name': 'f', 'workflow': {'steps': [{'name': 'tidy', 'script': "
               "'true'}]}}]}");
    expect(sim, "w", "reason", "AwaitingSignal");
    sim_patch(sim, KIND_WORKFLOW, "w", "{'spec': {'cancel': true}}");
    sim_expect(sim, KIND_WORKFLOW, "w", "status.phase", "Aborted", 20 * SECOND_MS);
    assert_int_equal(kubelet_starts(sim, NULL, "tidy"), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(costly_conditions_are_spread_over_rounds),
        SIM_TEST(costly_items_all_end_through_the_cache_and_a_resume),
        SIM_TEST(a_step_whose_inputs_are_too_costly_together_fails),
        SIM_TEST(endless_recursion_is_refused_before_any_child),
        cmocka_unit_test(a_tree_stops_growing_at_its_cancel_or_deletion),
        SIM_TEST(a_tree_that_outgrows_the_limit_fails_with_one_short_message),
        SIM_TEST(the_finally_of_a_cancelled_tree_may_still_start_children),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
