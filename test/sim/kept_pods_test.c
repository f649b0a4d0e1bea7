// Which finished pods a run keeps.
#define PATIENCE_MS MINUTE_MS

#include "api/names.h"
#include "runs.h"

static int count_pods(Sim *sim, const char *phase) {
    StoredList pods = etcd_list(sim, sim->arena, KIND_POD);
    int count = 0;
    for (size_t i = 0; i < pods.count; i++)
        count += text_equal(stored_label(pods.items[i], LABEL_PHASE), phase);
    return count;
}

static void items_with_bad_outputs_keep_their_pods(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'keepPods': 'Failed', 'failurePolicy': 'Finish', 'steps': [{'name': 'a',"
                   " 'forEach': {'count': 60, 'parallelism': 7}, 'outputs': {'v': 'int'},"
                   " 'script': 'if $PAWL_INDEX %% 2 output v=1'}]"));
    expect(sim, "w", "reason", "OutputMissing");
    sim_expect_tidy(sim, MINUTE_MS);
    assert_int_equal(etcd_count(sim, KIND_POD), 30);
    assert_int_equal(count_pods(sim, "Failed"), 30);
}

static void auto_keeps_a_thousand_pods_and_failures_first(void **state) {
    Sim *sim = *state;
    sim->skips_schema = true;
    sim_operator(sim);
    static const char *const SCRIPTS[] = {"sleep 1s", "if $PAWL_INDEX % 10 exit 1"};
    for (int failures = 0; failures <= 130; failures += 130) {
        sim_create(sim, KIND_WORKFLOW, "w",
                   RUN("'steps': [{'name': 'a', 'script': '%s',"
                       " 'forEach': {'count': 1300, 'minSuccesses': 1}}]"),
                   SCRIPTS[failures > 0]);
        sim_expect_tidy(sim, HOUR_MS);
        assert_int_equal(count_pods(sim, "Failed"), failures);
        assert_in_range(count_pods(sim, "Succeeded") + failures, 800, 1000);
        sim_delete(sim, KIND_WORKFLOW, "w");
        sim_run_for(sim, 10 * MINUTE_MS);
    }
}

static void auto_keeps_the_newest_successes_of_a_run_that_is_behind(void **state) {
    Sim *sim = *state;
    sim->skips_schema = true;
    Operator *process = operator_new(sim);
    process->options.qps = 100;
    operator_start(process);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [{'name': 'a', 'script': 'exit 0',"
                   " 'forEach': {'count': 1600, 'parallelism': 500}}]"));
    sim_expect_tidy(sim, HOUR_MS);
    StoredList pods = etcd_list(sim, sim->arena, KIND_POD);
    int64_t kept = (int64_t)pods.count, oldest = INT64_MAX;
    for (size_t i = 0; i < pods.count; i++) {
        int64_t index = 0;
        assert_true(span_to_int(span_of(stored_label(pods.items[i], LABEL_INDEX)), &index));
        oldest = MIN(oldest, index);
    }
    assert_in_range(kept, 500, 1000);
    assert_in_range(oldest, 1600 - kept - 100, 1600 - kept); // a few end out of turn
}

static void inline_children_share_their_parents_priority_and_keep_pods(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_QUEUE, "q", "{'slots': 0}");
    sim_create(sim, KIND_WORKFLOW, "early", "{'steps': [{'name': 'a', 'gate': {}, 'queue': 'q'}]}");
    sim_run_for(sim, 5 * SECOND_MS);
    sim_create(
        sim, KIND_WORKFLOW, "w",
        RUN("'priority': 5, 'keepPods': 'None', 'steps': [{'name': 'a',"
            " 'forEach': {'count': 2},"
            " 'workflow': {'steps': [{'name': 'b', 'queue': 'q', 'script': 'sleep 1s'}]}}]"));
    sim_expect(sim, KIND_QUEUE, "q", "status.waiting", "3", MINUTE_MS);
    sim_patch(sim, KIND_QUEUE, "q", "{'spec': {'slots': 1}}");
    expect(sim, "w", "phase", "Succeeded");
    sim_run_for(sim, MINUTE_MS);
    assert_int_equal(etcd_count(sim, KIND_POD), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(items_with_bad_outputs_keep_their_pods),
        SIM_TEST(auto_keeps_a_thousand_pods_and_failures_first),
        SIM_TEST(auto_keeps_the_newest_successes_of_a_run_that_is_behind),
        SIM_TEST(inline_children_share_their_parents_priority_and_keep_pods),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
