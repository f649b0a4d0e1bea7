// Runs under the faults that break other engines, one at a time.
#include "sim.h"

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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crash_before_or_after_any_write_changes_nothing),
        SIM_TEST(a_result_outlives_its_deleted_pod),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
