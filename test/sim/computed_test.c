// `computed`, `paste` and `failurePolicy: Drain`.
#define PATIENCE_MS HOUR_MS

#include "runs.h"

static void each_attempt_has_its_own_timeout_and_each_item_its_retries(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(
        sim, KIND_WORKFLOW, "w",
        RUN("'failurePolicy': 'Finish', 'steps': ["
            " {'name': 'slow', 'script': 'sleep 50s', 'timeout': '1h', 'retry': {'limit': 5},"
            "  'computed': {'timeout': '20 * attempt'}},"
            " {'name': 'items', 'script': 'exit 1', 'forEach': {'items': [0, '2']},"
            "  'computed': {'retryLimit': 'item'}}]"));
    expect(sim, "w", "phase", "Failed");
    expect(sim, "w", "steps.slow.phase", "Succeeded");
    assert_int_equal(kubelet_starts(sim, "w", "slow"), 3);
    assert_int_equal(kubelet_starts(sim, "w", "items"), 1 + 3);
}

static void a_sleep_and_a_gate_read_an_output(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(
        sim, KIND_WORKFLOW, "w",
        RUN("'steps': [{'name': 'a', 'script': 'output t=10m', 'outputs': {'t': 'string'}},"
            " {'name': 'nap', 'computed': {'sleep': 'steps.a.outputs.t'}},"
            " {'name': 'ask', 'after': ['nap'], 'gate': {}, 'computed': {"
            "  'gateMessage': '`slept ` + steps.a.outputs.t', 'timeout': 'steps.a.outputs.t'}}]"));
    expect(sim, "w", "steps.ask.message", "slept 10m");
    assert_in_range(sim->now_ms, 10 * MINUTE_MS, 11 * MINUTE_MS);
    expect(sim, "w", "steps.ask.reason", "Timeout");
    assert_in_range(sim->now_ms, 20 * MINUTE_MS, 21 * MINUTE_MS);
}

static void a_computed_pod_merges_and_gives_way_to_a_steps_own(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               "{'params': {'n': 7}, 'defaults': {'image': 'i', 'computed': {'timeout': 1, 'pod': {"
               "  'metadata': {'labels': {'n': 'params.n', 'pawl.dev/step': '`other`'}},"
               "  'spec': {'hostname': '`inherited`', 'priority': 'params.n', 'containers': ["
               "   {'name': '`main`', 'env': [{'name': '`N`', 'value': 'params.n'}]}]}}}},"
               " 'steps': [{'name': 'a', 'script': 'serve', 'timeout': '1h', 'pod': {'spec': {"
               "  'hostname': 'own', 'containers': [{'name': 'main', 'workingDir': '/w'}]}}}]}");
    expect(sim, "w", "steps.a.phase", "Running");
    sim_run_for(sim, MINUTE_MS);
    const ModelPod *pod = sim_pod(sim, "w", "a");
    assert_int_equal(pod->stage, STAGE_RUNNING);
    assert_string_equal(json_get_string(pod->spec, "hostname"), "own");
    assert_int_equal(json_get_int(pod->spec, "priority", 0), 7);
    assert_string_equal(json_get_string(pod->main, "workingDir"), "/w");
    assert_string_equal(script_variable(pod->main, "N"), "7");
    assert_string_equal(stored_label(sim_get(sim, KIND_POD, pod->name), "n"), "7");
}

static void a_value_that_does_not_suit_fails_before_any_pod(void **state) {
    static const char *const CASES[][2] = {
        {"'computed': {'timeout': 'run.name'}",
         "computed.timeout: \"run.name\" is \"w0\", but must be a time"},
        {"'computed': {'retryLimit': '0 - size(run.name)'}",
         "is -2, but must be a whole number from 0"},
        {"'forEach': {'count': 2}, 'computed': {'parallelism': 'size(run.name) - 2'}",
         "computed.parallelism: \"size(run.name) - 2\" is 0, but must be a whole number from 1 to "
         "10000"},
        {"'computed': {'pod': {'spec': 'run.name'}}", "computed.pod.spec: must be"},
        {"'computed': {'pod': {'spec': {'hostname': 'run.labels.no'}}}",
         "computed.pod.spec.hostname: "},
        {"'inputs': {'N': 'join([run.name for i in range(40000)], ``)'}, 'paste': ['N']",
         "paste: the values take the script past 128 KiB"},
    };
    Sim *sim = *state;
    sim_operator(sim);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *name = text_format(sim->arena, "w%zu", i);
        sim_create(sim, KIND_WORKFLOW, name,
                   RUN("'steps': [{'name': 'a', 'script': '{{N}} {{N}}', %s}]"), CASES[i][0]);
        expect(sim, name, "phase", "Failed");
        assert_contains(text_at(sim, name, "message"), CASES[i][1]);
        expect(sim, name, "reason", "InputInvalid");
    }
    assert_int_equal(etcd_count(sim, KIND_POD), 0);
}

static void paste_replaces_only_its_names_and_only_once(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [{'name': 'a', 'outputs': {'v': 'string'}, 'paste': ['A', 'B'],"
                   " 'inputs': {'A': '`{{B}}`', 'B': '[1]', 'C': 3},"
                   " 'script': 'output v={{A}},{{{B}}},{{C}},{{ A }},{{A'}]"));
    expect(sim, "w", "steps.a.outputs.v", "{{B}},{[1]},{{C}},{{ A }},{{A");
}

static void a_runs_settings_follow_its_params_and_give_way_to_its_own(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_PIPELINE, "p",
               "{'template': " RUN("'params': {'t': '1m'}, 'computed': {'timeout': 'params.t'},"
                                   " 'steps': [{'name': 'a', 'script': 'serve'}]") "}");
    sim_create(sim, KIND_WORKFLOW, "param", "{'pipeline': 'p', 'params': {'t': '2m'}}");
    sim_create(sim, KIND_WORKFLOW, "own", "{'pipeline': 'p', 'timeout': '3m'}");
    sim_create(sim, KIND_WORKFLOW, "bad", "{'pipeline': 'p', 'params': {'t': 'soon'}}");
    expect(sim, "param", "message", "spec.timeout of 2m has passed");
    expect(sim, "own", "message", "spec.timeout of 3m has passed");
    expect(sim, "bad", "reason", "InvalidSpec");
    assert_contains(text_at(sim, "bad", "message"),
                    "spec.computed.timeout: \"params.t\" is \"soon\"");
}

static void drain_lets_started_steps_end_and_starts_no_other(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'failurePolicy': 'Drain', 'parallelism': 2, 'steps': ["
                   " {'name': 'fails', 'script': 'sleep 10s; exit 3'},"
                   " {'name': 'flaky', 'script': 'sleep 1m; flaky 1', 'retry': {'limit': 1}},"
                   " {'name': 'waits', 'script': 's'}, {'name': 'later', 'script': 's', 'after': "
                   "['flaky']}],"
                   " 'finally': [{'name': 'last', 'script': 's'}]"));
    expect(sim, "w", "phase", "Failed");
    expect(sim, "w", "steps.flaky.phase", "Succeeded");
    expect(sim, "w", "steps.waits.phase", "Aborted");
    expect(sim, "w", "steps.later", "null");
    expect(sim, "w", "steps.last.phase", "Succeeded");
    assert_int_equal(kubelet_starts(sim, "w", NULL), 4);

    sim_create(sim, KIND_WORKFLOW, "items",
               RUN("'failurePolicy': 'Drain', 'steps': [{'name': 'a',"
                   " 'forEach': {'count': 9, 'parallelism': 3},"
                   " 'script': 'if $PAWL_INDEX = 1 exit 3; sleep 1m'}]"));
    expect(sim, "items", "phase", "Failed");
    expect(sim, "items", "steps.a.items.succeeded", "2");
    assert_int_equal(kubelet_starts(sim, "items", "a"), 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(each_attempt_has_its_own_timeout_and_each_item_its_retries),
        SIM_TEST(a_sleep_and_a_gate_read_an_output),
        SIM_TEST(a_computed_pod_merges_and_gives_way_to_a_steps_own),
        SIM_TEST(a_value_that_does_not_suit_fails_before_any_pod),
        SIM_TEST(paste_replaces_only_its_names_and_only_once),
        SIM_TEST(a_runs_settings_follow_its_params_and_give_way_to_its_own),
        SIM_TEST(drain_lets_started_steps_end_and_starts_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
