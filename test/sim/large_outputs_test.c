// Outputs that are read from a pod's log, when that read fails.
#define PATIENCE_MS MINUTE_MS

#include "pod/outputs.h"
#include "runs.h"

static bool refuse_logs(void *context, Arena *arena, const Call *call, Answer *answer) {
    (void)context;
    if (!text_contains(call->target, "/log?"))
        return false;
    *answer = registry_refuse(arena, 500, NULL, "dial tcp: i/o timeout");
    return true;
}

static void a_log_that_cannot_be_read_is_shown_and_delays_no_cancel(void **state) {
    Sim *sim = *state;
    sim_add_model(sim, (Model){.on_request = refuse_logs});
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [{'name': 'a', 'script': 'output v=1', 'outputs': {'v': 'int'},"
                   " 'largeOutputs': true}]"));
    expect(sim, "w", "reason", "AwaitingOutputs");
    sim_patch(sim, KIND_WORKFLOW, "w", "{'spec': {'cancel': true}}");
    sim_expect(sim, KIND_WORKFLOW, "w", "status.phase", "Aborted", 5 * SECOND_MS);
}

static bool refuse_logs_while(void *context, Arena *arena, const Call *call, Answer *answer) {
    return *(const bool *)context && refuse_logs(NULL, arena, call, answer);
}

static void a_failed_read_of_large_outputs_is_repeated_though_the_pod_is_deleted(void **state) {
    Sim *sim = *state;
    bool *is_refusing = ARENA_NEW(sim->arena, bool);
    *is_refusing = true;
    sim_add_model(sim, (Model){is_refusing, .on_request = refuse_logs_while});
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [{'name': 'a', 'script': 'output v=1', 'outputs': {'v': 'int'},"
                   " 'largeOutputs': true}]"));
    expect(sim, "w", "reason", "AwaitingOutputs");
    sim_run_for(sim, 5 * SECOND_MS);
    kubelet_delete(sim_pod(sim, "w", "a"), -1);
    sim_run_for(sim, SECOND_MS);
    *is_refusing = false;
    expect(sim, "w", "phase", "Succeeded");
    assert_int_equal(kubelet_starts(sim, "w", "a"), 1);
}

// Cuts as many logs short as the context says.
static bool cut_logs(void *context, Arena *arena, const Call *call, Answer *answer) {
    (void)arena;
    int *cuts_left = context;
    if (!text_contains(call->target, "/log?") || !*cuts_left)
        return false;
    --*cuts_left;
    *answer = (Answer){200, span_of(OUTPUTS_BEGIN_DELIMITER "\nv=1")};
    return true;
}

static void an_incomplete_log_is_read_again_and_its_step_runs_once(void **state) {
    Sim *sim = *state;
    int *cuts_left = ARENA_NEW(sim->arena, int);
    sim_add_model(sim, (Model){cuts_left, .on_request = cut_logs});
    sim_operator(sim);
    for (int cuts = 1; cuts <= 3; cuts++) {
        const char *name = text_format(sim->arena, "w%d", cuts);
        *cuts_left = cuts;
        // The second step causes rounds during the pauses.
        sim_create(sim, KIND_WORKFLOW, name,
                   RUN("'steps': [{'name': 'a', 'script': 'output v=12', 'outputs': {'v': 'int'},"
                       " 'largeOutputs': true}, {'name': 'b', 'script': 'sleep 1s',"
                       " 'forEach': {'count': 10, 'parallelism': 1}}]"));
        expect(sim, name, "steps.a.reason", "AwaitingOutputs");
        expect(sim, name, "steps.a.outputs.v", "12");
        sim_expect_tidy(sim, MINUTE_MS);
        assert_int_equal(kubelet_starts(sim, name, "a"), 1);
    }
}

static void a_log_that_stays_incomplete_is_lost_after_twenty_seconds(void **state) {
    Sim *sim = *state;
    int *cuts_left = ARENA_NEW(sim->arena, int);
    *cuts_left = 100;
    sim_add_model(sim, (Model){cuts_left, .on_request = cut_logs});
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [{'name': 'a', 'script': 'output v=12', 'outputs': {'v': 'int'},"
                   " 'largeOutputs': true, 'retry': {'disruptions': 0}}]"));
    expect(sim, "w", "reason", "AwaitingOutputs");
    sim_run_for(sim, 15 * SECOND_MS);
    assert_string_equal(text_at(sim, "w", "steps.a.reason"), "AwaitingOutputs");
    sim_expect(sim, KIND_WORKFLOW, "w", "status.steps.a.reason", "OutputLost", 10 * SECOND_MS);
    assert_int_equal(*cuts_left, 100 - 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(a_log_that_cannot_be_read_is_shown_and_delays_no_cancel),
        SIM_TEST(a_failed_read_of_large_outputs_is_repeated_though_the_pod_is_deleted),
        SIM_TEST(an_incomplete_log_is_read_again_and_its_step_runs_once),
        SIM_TEST(a_log_that_stays_incomplete_is_lost_after_twenty_seconds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
