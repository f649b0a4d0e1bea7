// A forEach at its edges, and with other features.
#define PATIENCE_MS MINUTE_MS

#include "model/sink.h"
#include "runs.h"

static void items_that_end_in_reverse_feed_a_second_loop_in_order(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [{'name': 'a', 'forEach': {'count': 50, 'minSuccesses': 49},"
                   "  'inputs': {'WAIT': 'string(100 - 2 * index) + params.unit'},"
                   "  'script': 'sleep $WAIT; if $PAWL_INDEX = 7 exit 3; output v=$PAWL_INDEX',"
                   "  'outputs': {'v': 'int'}},"
                   " {'name': 'b', 'forEach': {'itemsFrom': 'steps.a.outputs.v'},"
                   "  'inputs': {'X': '2 * (item ?? 500)'}, 'script': 'output v=$X',"
                   "  'outputs': {'v': 'int'}}], 'params': {'unit': 's'}"));
    sim_expect(sim, KIND_WORKFLOW, "w", "status.phase", "Succeeded", HOUR_MS);
    const Json *first = sim_field(sim, KIND_WORKFLOW, "w", "status.steps.a.outputs.v");
    const Json *second = sim_field(sim, KIND_WORKFLOW, "w", "status.steps.b.outputs.v");
    assert_true(json_count(first) == 50 && json_count(second) == 50);
    for (size_t i = 0; i < 50; i++) {
        assert_int_equal(json_int(json_at(first, i), 500), i == 7 ? 500 : i);
        assert_int_equal(json_int(json_at(second, i), -1), i == 7 ? 1000 : 2 * i);
    }
}

static void items_show_why_they_failed_and_why_they_wait(void **state) {
    Sim *sim = *state;
    Operator *process = sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [{'name': 'a', 'forEach': {'count': 3, 'minSuccesses': 1},"
                   " 'script': 'if $PAWL_INDEX = 0 flaky 1; sleep 9s; if $PAWL_INDEX = 2 exit 3',"
                   " 'retry': {'limit': 1, 'delay': '5m',"
                   "           'rules': [{'exitCodes': [3], 'action': 'Fail'}]}}]"));
    sim_run_for(sim, MINUTE_MS);
    operator_crash(process);
    sim_run_for(sim, MINUTE_MS);
    expect(sim, "w", "message",
           "a: 2/3 items, 1 failed: [2]: exit 3; item 0 will be retried after attempt 1: exit 1");
    sim_expect(sim, KIND_WORKFLOW, "w", "status.phase", "Succeeded", HOUR_MS);
}

static void dependents_wait_for_an_item_that_timed_out_to_stop(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [{'name': 'a', 'forEach': {'count': 2, 'minSuccesses': 1},"
                   "  'timeout': '20s', 'script': 'trap 25s 0; if $PAWL_INDEX = 1 serve'},"
                   " {'name': 'b', 'after': ['a'], 'script': 'sleep 1s'}]"));
    sim_run_for(sim, 40 * SECOND_MS);
    assert_int_equal(kubelet_work(sim, sim_get(sim, KIND_WORKFLOW, "w")->uid, "a", 1)->running, 1);
    assert_int_equal(kubelet_starts(sim, "w", "b"), 0);
    expect(sim, "w", "phase", "Succeeded");
}

static void outputs_that_cannot_fit_in_a_run_fail_it_before_any_pod(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    Builder steps = {.arena = sim->arena};
    for (int i = 0; i < 5; i++)
        builder_format(&steps, "%s{'name': 's%d', 'forEach': {'count': 120000}}", i ? "," : "", i);
    sim_create(sim, KIND_WORKFLOW, "w",
               "{'defaults': {'image': 'i', 'outputs': {'v': 'int'}}, 'steps': [%s]}", steps.data);
    expect(sim, "w", "reason", "TooLarge");
    assert_int_equal(kubelet_starts(sim, "w", NULL), 0);
}

static void a_service_says_when_it_is_not_ready_and_is_retried_for_its_dependents(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [{'name': 'db', 'service': true, 'script': 'ready 9s; serve',"
                   "  'retry': {'limit': 1}},"
                   " {'name': 'use', 'inputs': {'DB': 'steps.db.address'}, 'script': 'sleep 5s',"
                   "  'forEach': {'count': 2, 'parallelism': 1}}],"
                   "'finally': [{'name': 'last', 'after': ['db'], 'script': 'sleep 1s'}]"));
    expect(sim, "w", "message", "db: running, but not ready");
    expect(sim, "w", "steps.use.phase", "Running");
    kubelet_exit(sim_pod(sim, "w", "db"), 1);
    expect(sim, "w", "steps.use.items.succeeded", "1");
    sim_run_for(sim, 5 * SECOND_MS);
    assert_int_equal(kubelet_starts(sim, "w", "use"), 1);
    sim_expect_tidy(sim, 5 * MINUTE_MS);
    expect(sim, "w", "phase", "Succeeded");
    assert_int_equal(kubelet_starts(sim, "w", NULL), 5);
}

static void a_fan_out_keeps_its_exposed_port_between_items(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [{'name': 'a', 'script': 'sleep 9s', 'expose': [{'port': 80}],"
                   " 'forEach': {'count': 3, 'parallelism': 1}}]"));
    expect(sim, "w", "steps.a.phase", "Running");
    const char *uid = text_copy(sim->arena, etcd_first(sim, KIND_SERVICE)->uid);
    sim_patch(sim, KIND_WORKFLOW, "w", "{'spec': {'suspend': true}}");
    sim_run_for(sim, MINUTE_MS);
    assert_int_equal(etcd_count(sim, KIND_SERVICE), 1);
    assert_string_equal(etcd_first(sim, KIND_SERVICE)->uid, uid);
    sim_patch(sim, KIND_WORKFLOW, "w", "{'spec': {'suspend': false}}");
    sim_expect_tidy(sim, 5 * MINUTE_MS);
    assert_int_equal(etcd_count(sim, KIND_SERVICE), 0);
}

static void a_dead_sink_holds_up_no_fan_out_of_child_runs(void **state) {
    Sim *sim = *state;
    sim->skips_schema = true;
    sim_operator(sim);
    model_sink_start(sim)->status = 503;
    sim_create(sim, KIND_WORKFLOW, "w",
               "{'steps': [{'name': 'a', 'forEach': {'count': 650},"
               " 'workflow': {'steps': [{'name': 'b', 'sleep': '1s'}]}}]}");
    sim_expect(sim, KIND_WORKFLOW, "w", "status.phase", "Succeeded", 10 * MINUTE_MS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(items_that_end_in_reverse_feed_a_second_loop_in_order),
        SIM_TEST(items_show_why_they_failed_and_why_they_wait),
        SIM_TEST(dependents_wait_for_an_item_that_timed_out_to_stop),
        SIM_TEST(outputs_that_cannot_fit_in_a_run_fail_it_before_any_pod),
        SIM_TEST(a_service_says_when_it_is_not_ready_and_is_retried_for_its_dependents),
        SIM_TEST(a_fan_out_keeps_its_exposed_port_between_items),
        SIM_TEST(a_dead_sink_holds_up_no_fan_out_of_child_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
