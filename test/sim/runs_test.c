// Runs under the faults that break other engines, one at a time.
#include "sim.h"

#include "seeded/seed.h"

#define CHAIN                                                                              \
    "{'defaults': {'image': 'i', 'outputs': {'v': 'int'}}, 'keepPods': 'None', 'steps': [" \
    "{'name': 'a', 'script': 'output v=7'},"                                               \
    "{'name': 'b', 'inputs': {'X': 'steps.a.outputs.v + index'}, 'script': 'output v=$X'," \
    " 'forEach': {'count': 2}}], 'outputs': {'v': 'steps.b.outputs.v'}}"

// False if the run took fewer writes than that.
static bool survives_crash_at(int64_t write, bool is_after) {
    Sim *sim = sim_new((uint64_t)write);
    Operator *process = sim_operator(sim);
    process->crash_at_write = write;
    process->crashes_after_write = is_after;
    sim_create(sim, KIND_WORKFLOW, "w", CHAIN);
    sim_expect(sim, KIND_WORKFLOW, "w", "status.outputs.v", "[7,8]", MINUTE_MS);
    sim_expect_tidy(sim, MINUTE_MS);
    assert_int_equal(kubelet_starts(sim, "w", NULL), 3);
    assert_int_equal(etcd_count(sim, KIND_POD), 0);
    bool has_crashed = process->lives > 1;
    sim_finish(sim);
    return has_crashed;
}

static void a_crash_before_or_after_any_write_changes_nothing(void **state) {
    (void)state;
    int64_t write = 1;
    while (survives_crash_at(write, false) | survives_crash_at(write, true))
        write++;
    assert_true(write > 10);
}

static void a_result_outlives_its_deleted_pod(void **state) {
    Sim *sim = *state;
    Operator *process = sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               "{'steps': [{'name': 'a', 'image': 'i', 'script': 'sleep 9s; output v=7',"
               " 'outputs': {'v': 'int'}}]}");
    sim_expect(sim, KIND_WORKFLOW, "w", "status.steps.a.phase", "Running", MINUTE_MS);
    operator_kill(process);
    sim_run_for(sim, MINUTE_MS);
    kubelet_delete(sim_pod(sim, "w", "a"), -1);
    operator_start(process);
    sim_expect(sim, KIND_WORKFLOW, "w", "status.steps.a.outputs.v", "7", MINUTE_MS);
    sim_expect_tidy(sim, MINUTE_MS);
    assert_int_equal(kubelet_starts(sim, "w", "a"), 1);
}

static void a_child_that_ends_and_expires_while_the_operator_is_down_runs_once(void **state) {
    Sim *sim = *state;
    Operator *process = sim_operator(sim);
    sim_create(
        sim, KIND_WORKFLOW, "w",
        "{'steps': [{'name': 'c', 'workflow': {'ttl': '1s', 'outputs': {'v': 'steps.a.outputs.v'},"
        " 'steps': [{'name': 'a', 'image': 'i', 'script': 'sleep 5s; output v=7',"
        " 'outputs': {'v': 'int'}}]}}], 'outputs': {'v': 'steps.c.outputs.v'}}");
    sim_expect(sim, KIND_WORKFLOW, "w", "status.steps.c.phase", "Running", MINUTE_MS);
    const char *child = text_copy(
        sim->arena, json_string(sim_field(sim, KIND_WORKFLOW, "w", "status.steps.c.workflow")));
    sim_expect(sim, KIND_WORKFLOW, child, "status.phase", "Succeeded", MINUTE_MS);
    operator_kill(process);
    assert_null(sim_field(sim, KIND_WORKFLOW, "w", "status.steps.c.outputs"));
    sim_run_for(sim, HOUR_MS);
    operator_start(process);
    sim_expect(sim, KIND_WORKFLOW, "w", "status.outputs.v", "7", MINUTE_MS);
    sim_expect_gone(sim, KIND_WORKFLOW, child, 5 * MINUTE_MS);
    sim_expect_tidy(sim, MINUTE_MS);
    assert_int_equal(kubelet_starts(sim, NULL, "a"), 1);
}

static void a_step_waits_for_the_retries_that_an_item_is_owed(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               "{'keepPods': 'None', 'steps': [{'name': 'a', 'image': 'i', 'outputs': {'v': 'int'},"
               " 'script': 'if $PAWL_INDEX = 1 flaky 300; output v=$PAWL_ATTEMPT',"
               " 'retry': {'limit': 300, 'delay': '1s', 'factor': 100, 'maxDelay': '2s'},"
               " 'forEach': {'count': 3, 'minSuccesses': 2}}]}");
    sim_expect(sim, KIND_WORKFLOW, "w", "status.steps.a.items.succeeded", "2", MINUTE_MS);
    sim_expect(sim, KIND_WORKFLOW, "w", "status.phase", "Succeeded", HOUR_MS);
    sim_expect(sim, KIND_WORKFLOW, "w", "status.steps.a.outputs.v", "[1,301,1]", 0);
    assert_int_equal(kubelet_starts(sim, "w", "a"), 303);
    assert_true(sim->now_ms > 299 * 2 * SECOND_MS);
}

static void an_attempt_that_is_slow_to_stop_holds_back_the_next(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               "{'steps': [{'name': 'a', 'image': 'i', 'script': 'trap 20s 0; sleep 1m'}]}");
    sim_expect(sim, KIND_WORKFLOW, "w", "status.steps.a.phase", "Running", MINUTE_MS);
    kubelet_evict(sim_pod(sim, "w", "a"), "PreemptionByScheduler");
    sim_run_for(sim, 19 * SECOND_MS);
    assert_int_equal(kubelet_starts(sim, "w", "a"), 1);
    sim_expect(sim, KIND_WORKFLOW, "w", "status.phase", "Succeeded", 5 * MINUTE_MS);
    sim_expect(sim, KIND_WORKFLOW, "w", "status.steps.a.disruptions", "1", 0);
    assert_int_equal(kubelet_starts(sim, "w", "a"), 2);
}

static void a_pod_on_a_node_that_never_answers_is_given_up(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               "{'steps': [{'name': 'a', 'image': 'i', 'script': 'if $PAWL_ATTEMPT = 1 serve'}]}");
    sim_expect(sim, KIND_WORKFLOW, "w", "status.steps.a.phase", "Running", MINUTE_MS);
    kubelet_cut_off(sim, sim_pod(sim, "w", "a")->node, DAY_MS, 5 * MINUTE_MS);
    sim_run_for(sim, 10 * MINUTE_MS);
    assert_int_equal(kubelet_starts(sim, "w", "a"), 1);
    sim_expect(sim, KIND_WORKFLOW, "w", "status.phase", "Succeeded", 2 * MINUTE_MS);
    sim_expect_tidy(sim, MINUTE_MS);
}

static void a_result_from_an_outage_beats_the_timeout(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    for (int round = 0; round < 20; round++) {
        const char *name = text_format(sim->arena, "w%d", round);
        sim_create(
            sim, KIND_WORKFLOW, name,
            "{'steps': [{'name': 'a', 'image': 'i', 'script': 'sleep 9s', 'timeout': '11s'}]}");
        sim_expect(sim, KIND_WORKFLOW, name, "status.steps.a.phase", "Running", MINUTE_MS);
        sim_run_for(sim, 8 * SECOND_MS - (sim_wall_time(sim).unix_ms -
                                          sim_pod(sim, name, "a")->started_at.unix_ms));
        network_stop_api_server(sim, sim_between(sim, 2000, 12000));
        sim_expect(sim, KIND_WORKFLOW, name, "status.phase", "Succeeded", 5 * MINUTE_MS);
        sim_run_for(sim, MINUTE_MS); // until every watch is back
    }
}

static void slots_come_back_however_their_holders_end(void **state) {
    enum { RUNS = 20 };
    Sim *sim = *state;
    Operator *process = sim_operator(sim);
    sim_create(sim, KIND_QUEUE, "q", "{'slots': 2}");
    for (int i = 0; i < RUNS; i++)
        sim_create(sim, KIND_WORKFLOW, text_format(sim->arena, "w%02d", i),
                   "{%s 'steps': [{%s 'name': 'a', 'image': 'i', 'inputs': {'SLOT': '`q`'},"
                   " 'script': 'trap 5s 0; sleep 20s; exit %d'}]}",
                   i % 2 ? "'queue': 'q'," : "", i % 2 ? "" : "'queue': 'q',", i % 3 == 0);
    for (int round = 0; round < 4; round++) {
        sim_run_for(sim, 12 * SECOND_MS);
        const ModelPod *pod = kubelet_first_pod(sim);
        while (pod->stage != STAGE_RUNNING || pod->is_stopping)
            pod = pod->hh.next;
        const char *victims[] = {pod->work->owner_name,
                                 text_format(sim->arena, "w%02d", RUNS - 1 - round)};
        for (int i = 0; i < 2; i++) {
            if ((round + i) % 2)
                sim_delete(sim, KIND_WORKFLOW, victims[i]);
            else
                sim_patch(sim, KIND_WORKFLOW, victims[i], "{'spec': {'cancel': true}}");
        }
        process->crash_at_write = process->writes + 1 + round;
    }
    sim_expect_tidy(sim, 10 * MINUTE_MS);
    assert_int_equal(kubelet_starts(sim, NULL, "a"), RUNS - 4);
}

static void a_leader_frozen_past_its_lease_leaves_the_work_to_the_standby(void **state) {
    Sim *sim = *state;
    Operator *first = operator_new(sim);
    Operator *second = operator_new(sim);
    first->options.leader_elect = second->options.leader_elect = true;
    first->restart_ms = -1;
    operator_start(first);
    sim_create(sim, KIND_WORKFLOW, "w", CHAIN);
    sim_expect(sim, KIND_WORKFLOW, "w", "status.steps.a.phase", "Succeeded", MINUTE_MS);
    operator_freeze(first, MINUTE_MS);
    operator_start(second);
    sim_expect(sim, KIND_WORKFLOW, "w", "status.outputs.v", "[7,8]", 25 * SECOND_MS);
    sim_run_for(sim, MINUTE_MS);
    assert_null(first->runtime);
    sim_expect_tidy(sim, MINUTE_MS);
    assert_int_equal(kubelet_starts(sim, "w", NULL), 3);
}

// Any difference in what happened would have drawn other random numbers.
static void a_seed_plays_the_same_each_time(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 20; seed++) {
        Sim *first = sim_new(seed);
        Sim *second = sim_new(seed);
        seed_play(first);
        seed_play(second);
        assert_int_equal(first->random_state, second->random_state);
        assert_int_equal(etcd_version(first), etcd_version(second));
        sim_finish(first);
        sim_finish(second);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crash_before_or_after_any_write_changes_nothing),
        SIM_TEST(a_result_outlives_its_deleted_pod),
        SIM_TEST(a_child_that_ends_and_expires_while_the_operator_is_down_runs_once),
        SIM_TEST(a_step_waits_for_the_retries_that_an_item_is_owed),
        SIM_TEST(an_attempt_that_is_slow_to_stop_holds_back_the_next),
        SIM_TEST(a_pod_on_a_node_that_never_answers_is_given_up),
        SIM_TEST(a_result_from_an_outage_beats_the_timeout),
        SIM_TEST(slots_come_back_however_their_holders_end),
        SIM_TEST(a_leader_frozen_past_its_lease_leaves_the_work_to_the_standby),
        cmocka_unit_test(a_seed_plays_the_same_each_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
