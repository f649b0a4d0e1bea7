// Steps that take turns at a Queue's slots.
#define PATIENCE_MS MINUTE_MS

#include "runs.h"

static void gates_and_sleeps_hold_slots_and_time_out(void **state) {
    Sim *sim = *state;
    Operator *process = sim_operator(sim);
    sim_create(sim, KIND_QUEUE, "q", "{'slots': 1}");
    sim_create(sim, KIND_WORKFLOW, "ask", "{'steps': [{'name': 'a', 'gate': {}, 'queue': 'q'}]}");
    expect(sim, "ask", "reason", "AwaitingSignal");
    sim_create(sim, KIND_WORKFLOW, "nap",
               "{'steps': [{'name': 'a', 'sleep': '1h', 'timeout': '50s', 'queue': 'q'}]}");
    operator_crash(process);
    sim_run_for(sim, 10 * MINUTE_MS);
    assert_string_equal(text_at(sim, "nap", "reason"), "Queued");
    sim_patch(sim, KIND_WORKFLOW, "ask", "{'spec': {'signals': {'a': {'approved': true}}}}");
    sim_run_for(sim, 40 * SECOND_MS);
    assert_string_equal(text_at(sim, "nap", "steps.a.phase"), "Running");
    expect(sim, "nap", "reason", "Timeout");
    sim_expect_tidy(sim, MINUTE_MS);
}

static bool refuse_cache(void *context, Arena *arena, const Call *call, Answer *answer) {
    (void)context;
    if (!text_contains(call->target, "/namespaces/" SIM_NAMESPACE "/cachedresults"))
        return false;
    *answer = registry_refuse(arena, 403, "Forbidden", "cachedresults is forbidden");
    return true;
}

static void a_mutex_makes_equal_work_happen_once_and_a_broken_cache_fails_nothing(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_QUEUE, "q", "{'slots': 1}");
    for (int i = 0; i < 3; i++) {
        if (i == 2) {
            sim_expect_tidy(sim, MINUTE_MS);
            assert_int_equal(kubelet_starts(sim, NULL, "a"), 3);
            sim_add_model(sim, (Model){.on_request = refuse_cache});
        }
        sim_create(
            sim, KIND_WORKFLOW, text_format(sim->arena, "w%d", i),
            RUN("'steps': [{'name': 'a', 'forEach': {'count': 3}, 'cache': {'version': 1},"
                " 'queue': 'q', 'script': 'output v=$PAWL_INDEX', 'outputs': {'v': 'int'}}]"));
    }
    for (int i = 0; i < 3; i++)
        expect(sim, text_format(sim->arena, "w%d", i), "steps.a.outputs.v", "[0,1,2]");
    assert_int_equal(kubelet_starts(sim, "w2", "a"), 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(gates_and_sleeps_hold_slots_and_time_out),
        SIM_TEST(a_mutex_makes_equal_work_happen_once_and_a_broken_cache_fails_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
