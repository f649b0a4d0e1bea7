// The reason that a run gives for what goes wrong on its way.
#define PATIENCE_MS MINUTE_MS

#include "runs.h"

static void a_renamed_key_fails_the_run_but_a_command_does_not(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'params': {'a': 1}, 'steps': [{'name': 'a', 'script': 'serve'}]"));
    sim_expect(sim, KIND_WORKFLOW, "w", "status.steps.a.phase", "Running", MINUTE_MS);
    sim_patch(sim, KIND_WORKFLOW, "w", "{'spec': {'suspend': true}}");
    sim_expect(sim, KIND_WORKFLOW, "w", "status.observedGeneration", "2", MINUTE_MS);
    sim_expect(sim, KIND_WORKFLOW, "w", "status.phase", "Running", 0);
    sim_patch(sim, KIND_WORKFLOW, "w", "{'spec': {'params': {'a': null, 'b': 1}}}");
    expect(sim, "w", "reason", "InvalidSpec");
    sim_expect_tidy(sim, MINUTE_MS);
}

static bool refuse_logs_and_services(void *context, Arena *arena, const Call *call,
                                     Answer *answer) {
    (void)context;
    if (text_equal(call->method, "POST") && text_contains(call->target, "/services"))
        *answer = registry_refuse(arena, 422, "Invalid", "spec.type: Unsupported value");
    else if (text_contains(call->target, "/log?"))
        *answer = registry_refuse(arena, 500, NULL, "dial tcp: i/o timeout");
    else
        return false;
    return true;
}

static void what_goes_wrong_midway_has_its_reason(void **state) {
    static const char *const CASES[][2] = {
        {"TooManyItems", "'forEach': {'count': '1000 * steps.a.outputs.v'}"},
        {"OutputTooLarge",
         "'forEach': {'count': '100 * steps.a.outputs.v'}, 'outputs': {'v': 'int'}"},
        {"InputInvalid", "'forEach': {'count': '0 - steps.a.outputs.v'}"},
        {"InputInvalid", "'forEach': {'itemsFrom': 'steps.a.outputs.v'}"},
        {"ExpressionError", "'when': 'steps.a.outputs.v'"},
        {"ExpressionError", "'inputs': {'X': 'steps.a.outputs.v / 0'}"},
        {"WhenFalse", "'when': 'steps.a.outputs.v < 0'"},
        {"ExposeFailed", "'expose': [{'port': 80}]"},
        {"OutputLost",
         "'largeOutputs': true, 'outputs': {'v': 'int'}, 'retry': {'disruptions': 0}"},
    };
    Sim *sim = *state;
    sim_add_model(sim, (Model){.on_request = refuse_logs_and_services});
    sim_operator(sim);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *name = text_format(sim->arena, "w%zu", i);
        sim_create(
            sim, KIND_WORKFLOW, name,
            RUN("'steps': [{'name': 'a', 'script': 'output v=2000', 'outputs': {'v': 'int'}},"
                " {'name': 'b', 'script': 'sleep 9s', %s}]"),
            CASES[i][1]);
        sim_expect_tidy(sim, 10 * MINUTE_MS);
        assert_string_equal(text_at(sim, name, "steps.b.reason"), CASES[i][0]);
    }
}

static void a_child_that_vanishes_fails_its_step_and_is_not_made_again(void **state) {
    Sim *sim = *state;
    Operator *process = sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               "{'steps': [{'name': 'a', 'workflow': {'steps': [{'name': 'b', 'gate': {}}]}},"
               " {'name': 'other', 'sleep': '1h'}]}");
    expect(sim, "w", "reason", "AwaitingSignal");
    const char *child = text_at(sim, "w", "steps.a.workflow");
    operator_kill(process);
    etcd_remove(sim, sim_get(sim, KIND_WORKFLOW, child), sim_get(sim, KIND_WORKFLOW, child)->json,
                NULL);
    operator_start(process);
    expect(sim, "w", "reason", "ChildLost");
    expect(sim, "w", "steps.other.reason", "RunFailed");
    assert_int_equal(etcd_count(sim, KIND_WORKFLOW), 1);
}

static void a_pod_that_stays_terminating_is_removed_by_force(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w", RUN("'steps': [{'name': 'a', 'script': 'serve'}]"));
    expect(sim, "w", "steps.a.phase", "Running");
    kubelet_cut_off(sim, sim_pod(sim, "w", "a")->node, DAY_MS, DAY_MS);
    sim_patch(sim, KIND_WORKFLOW, "w", "{'spec': {'cancel': true}}");
    sim_run_for(sim, MINUTE_MS); // until it is deleted, as it has not obeyed its deadline
    sim_run_for(sim, 5 * MINUTE_MS);
    assert_string_equal(text_at(sim, "w", "phase"), "Aborting");
    assert_int_equal(etcd_count(sim, KIND_POD), 1);
    expect(sim, "w", "phase", "Aborted");
    sim_run_for(sim, MINUTE_MS);
    assert_int_equal(etcd_count(sim, KIND_POD), 0);
}

static void a_signal_too_deep_for_a_status_fails_its_gate(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    const char *value = "1";
    for (int i = 0; i < 65; i++)
        value = text_format(sim->arena, "[%s]", value);
    sim_create(sim, KIND_WORKFLOW, "w",
               "{'steps': [{'name': 'a', 'gate': {}}],"
               " 'signals': {'a': {'approved': true, 'value': %s}}}",
               value);
    expect(sim, "w", "reason", "OutputInvalid");
}

static void a_cause_names_the_child_whatever_its_text(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               "{'steps': [{'name': 'a', 'workflow': {'steps': [{'name': 'b', 'workflow':"
               " {'steps': [{'name': 'c', 'gate': {'message': 'Deploy (in eu)'}}]}}]}}]}");
    expect(sim, "w", "reason", "AwaitingSignal");
    const char *inner = text_at(sim, text_at(sim, "w", "steps.a.workflow"), "steps.b.workflow");
    expect(sim, "w", "message", text_format(sim->arena, "a: b: c: Deploy (in eu) (in %s)", inner));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(a_renamed_key_fails_the_run_but_a_command_does_not),
        SIM_TEST(what_goes_wrong_midway_has_its_reason),
        SIM_TEST(a_child_that_vanishes_fails_its_step_and_is_not_made_again),
        SIM_TEST(a_pod_that_stays_terminating_is_removed_by_force),
        SIM_TEST(a_signal_too_deep_for_a_status_fails_its_gate),
        SIM_TEST(a_cause_names_the_child_whatever_its_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
