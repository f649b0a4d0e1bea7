// Files between steps, with a store that goes down and a helper that dies.
#define PATIENCE_MS (10 * MINUTE_MS)

#include "runs.h"

#define MAKE "{'name': 'make', 'script': 'output data=abc', 'outputs': {'data': 'file'}"
#define USE "{'name': 'use', 'script': 'sleep 5s', 'inputFiles': {'in': 'steps.make.outputs.data'}"

static Operator *start(Sim *sim, const char *store_fields) {
    Operator *process = operator_new(sim);
    process->options.settings.helper_image = "helper:1";
    operator_start(process);
    if (store_fields)
        sim_create(sim, KIND_STORE, "default", "{'s3': {'bucket': 'runs'}%s}", store_fields);
    return process;
}

static const Json *field(const Sim *sim, const char *run, const char *path) {
    return sim_field(sim, KIND_WORKFLOW, run, path);
}

static void an_outage_is_a_wait_that_costs_no_retry_and_no_time(void **state) {
    Sim *sim = *state;
    Operator *process = start(sim, "");
    sim->store_down_until_ms = HOUR_MS;
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [" MAKE ", 'timeout': '10s'}, {'name': 'go', 'gate': {}}, " USE
                   ", 'after': ['go'], 'timeout': '10s'}]"));
    expect(sim, "w", "steps.make.reason", "StoreUnavailable");
    sim_run_for(sim, HOUR_MS - sim->now_ms - SECOND_MS);
    assert_string_equal(json_string(field(sim, "w", "status.steps.make.phase")), "Running");
    expect(sim, "w", "steps.make.phase", "Succeeded");

    sim->store_down_until_ms = sim->now_ms + HOUR_MS;
    sim_patch(sim, KIND_WORKFLOW, "w", "{'spec': {'signals': {'go': {'approved': true}}}}");
    expect(sim, "w", "steps.use.reason", "StoreUnavailable");
    operator_crash(process);
    sim_run_for(sim, HOUR_MS - MINUTE_MS);
    expect(sim, "w", "phase", "Succeeded");
    assert_int_equal(kubelet_starts(sim, "w", NULL), 2);
}

static void the_timeout_counts_from_the_command(void **state) {
    Sim *sim = *state;
    start(sim, "");
    sim->store_down_until_ms = MINUTE_MS;
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [{'name': 'use', 'script': 'serve', 'timeout': '20s',"
                   " 'inputFiles': {'in': 'file(`s3://a/b`)'}}]"));
    expect(sim, "w", "steps.use.reason", "Timeout");
    assert_true(sim->now_ms >= MINUTE_MS + 20 * SECOND_MS);
}

static void a_service_is_not_ready_before_its_inputs_have_come(void **state) {
    Sim *sim = *state;
    start(sim, "");
    sim->store_down_until_ms = MINUTE_MS;
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [{'name': 'db', 'service': true, 'script': 'serve',"
                   " 'inputFiles': {'in': 'file(`s3://a/b`)'}},"
                   " {'name': 'user', 'after': ['db'], 'script': 'true'}]"));
    sim_run_for(sim, MINUTE_MS);
    assert_int_equal(kubelet_starts(sim, "w", "user"), 0);
    expect(sim, "w", "phase", "Succeeded");
}

static void a_crashed_helper_costs_an_attempt_only_if_it_had_outputs_to_keep(void **state) {
    Sim *sim = *state;
    start(sim, ", 'logs': true");
    sim->faults.helper_crash = 1000;
    sim_create(sim, KIND_WORKFLOW, "log", RUN("'steps': [{'name': 'a', 'script': 'true'}]"));
    sim_create(sim, KIND_WORKFLOW, "file", RUN("'steps': [" MAKE "}]"));
    expect(sim, "log", "phase", "Succeeded");
    expect(sim, "file", "steps.make.reason", "HelperLost");
    sim->faults.helper_crash = 0;
    expect(sim, "file", "phase", "Succeeded");
    assert_int_equal(kubelet_starts(sim, "log", NULL), 1);
    assert_true(store_has_file(sim, field(sim, "file", "status.steps.make.outputs.data")));
}

static void a_cancel_does_not_wait_for_the_store(void **state) {
    Sim *sim = *state;
    start(sim, "");
    sim->store_down_until_ms = DAY_MS;
    sim_create(sim, KIND_WORKFLOW, "w", RUN("'steps': [" MAKE "}]"));
    expect(sim, "w", "steps.make.reason", "StoreUnavailable");
    sim_patch(sim, KIND_WORKFLOW, "w", "{'spec': {'cancel': true}}");
    expect(sim, "w", "phase", "Aborted");
}

static void a_result_whose_file_has_expired_runs_again(void **state) {
    Sim *sim = *state;
    start(sim, ", 'retention': '1h'");
    static const char SPEC[] = RUN("'steps': [" MAKE ", 'cache': {}}, " USE ", 'cache': {}}]");
    sim_create(sim, KIND_WORKFLOW, "first", "%s", SPEC);
    expect(sim, "first", "phase", "Succeeded");
    sim_create(sim, KIND_WORKFLOW, "soon", "%s", SPEC);
    expect(sim, "soon", "phase", "Succeeded");
    assert_int_equal(kubelet_starts(sim, "soon", NULL), 0);

    sim_run_for(sim, 2 * HOUR_MS);
    sim_create(sim, KIND_WORKFLOW, "resumed", "{'resumeFrom': 'first'}");
    expect(sim, "resumed", "phase", "Succeeded");
    assert_int_equal(kubelet_starts(sim, "resumed", "make"), 1);
    assert_int_equal(kubelet_starts(sim, "resumed", "use"), 0); // the content is the same
    sim_create(sim, KIND_WORKFLOW, "late", "%s", SPEC);
    expect(sim, "late", "phase", "Succeeded");
    assert_int_equal(kubelet_starts(sim, "late", NULL), 0);
}

static void a_file_in_the_workspace_of_another_run_is_not_reused(void **state) {
    static const char *const RUNS[] = {"a", "b"};
    Sim *sim = *state;
    start(sim, NULL);
    for (size_t i = 0; i < COUNT_OF(RUNS); i++) {
        sim_create(sim, KIND_WORKFLOW, RUNS[i],
                   RUN("'workspace': {'size': '1Gi'}, 'steps': [" MAKE
                       ", 'workspace': false, 'cache': {}}]"));
        expect(sim, RUNS[i], "phase", "Succeeded");
        assert_int_equal(kubelet_starts(sim, RUNS[i], NULL), 1);
    }
}

static void five_thousand_files_fit_the_run_and_one_pod(void **state) {
    Sim *sim = *state;
    sim->skips_schema = true;
    sim->cluster.start_ms = 10;
    start(sim, "");
    sim_create(
        sim, KIND_WORKFLOW, "w",
        RUN("'steps': [" MAKE ", 'forEach': {'count': 5000, 'parallelism': 500}}, " USE "}]"));
    expect(sim, "w", "phase", "Succeeded");
    assert_int_equal(json_count(field(sim, "w", "status.steps.make.outputs.data")), 5000);
}

static void files_pass_through_child_runs_and_partial_outputs(void **state) {
    Sim *sim = *state;
    start(sim, NULL);
    sim_create(sim, KIND_STORE, "other", "{'s3': {'bucket': 'runs'}}");
    sim_create(
        sim, KIND_WORKFLOW, "w",
        RUN("'store': 'other', 'steps': ["
            " {'name': 'child', 'workflow': {'steps': [" MAKE "}],"
            "  'outputs': {'data': 'steps.make.outputs.data'}}},"
            " {'name': 'each', 'allowFailure': true, 'outputs': {'f': 'file'},"
            "  'forEach': {'count': 2, 'failurePolicy': 'Finish'},"
            "  'inputFiles': {'in': 'steps.child.outputs.data'},"
            "  'script': 'output f=ab; if $PAWL_INDEX = 0 exit 1'},"
            " {'name': 'one', 'allowFailure': true, 'outputs': {'n': 'int', 'm': 'int'},"
            "  'script': 'output n=3; exit 1'}],"
            " 'outputs': {'all': '[steps.child.outputs.data.size, steps.each.succeededOutputs.f[0],"
            " steps.each.partialOutputs.f[0].size,"
            " steps.each.partialOutputs.f[1].size, steps.each.outputs, "
            "steps.one.partialOutputs]'}"));
    expect(sim, "w", "phase", "Succeeded");
    assert_json(sim->arena, field(sim, "w", "status.outputs.all"),
                "[3, null, 2, 2, null, {'n': 3}]");
}

// Item 1 writes its output and fails, and a second attempt writes nothing. Item 2 is slow.
#define CELLS(for_each)                                                \
    "{'name': 'each', 'allowFailure': true, 'outputs': {'n': 'int'},"  \
    " 'forEach': {'count': 3, 'failurePolicy': 'Finish'" for_each "}," \
    " 'script': 'if $PAWL_ATTEMPT = 2 exit 1; output n=$PAWL_INDEX;"   \
    " if $PAWL_INDEX = 1 exit 1; if $PAWL_INDEX = 2 sleep 1m'}"
#define ALL_LISTS                                                               \
    "'outputs': {'all': '[steps.each.outputs.n, steps.each.succeededOutputs.n," \
    " steps.each.partialOutputs.n]'}"

static void expect_lists(Sim *sim, const char *run, const char *lists) {
    expect(sim, run, "phase", "Succeeded");
    assert_json(sim->arena, field(sim, run, "status.outputs.all"), lists);
}

static void what_a_failed_item_wrote_is_only_among_the_partial_outputs(void **state) {
    Sim *sim = *state;
    Operator *process = start(sim, NULL);
    sim_create(sim, KIND_WORKFLOW, "fails", RUN("'steps': [" CELLS("") "], " ALL_LISTS));
    sim_create(sim, KIND_WORKFLOW, "bears",
               RUN("'steps': [" CELLS(", 'minSuccesses': 2") "], " ALL_LISTS));
    expect(sim, "fails", "steps.each.items.failed", "1");
    operator_crash(process);
    expect_lists(sim, "fails", "[null, [0, null, 2], [0, 1, 2]]");
    expect_lists(sim, "bears", "[[0, null, 2], [0, null, 2], null]");
}

static void a_restarted_item_loses_what_it_wrote(void **state) {
    Sim *sim = *state;
    start(sim, NULL);
    sim_create(sim, KIND_WORKFLOW, "w", RUN("'steps': [" CELLS("") "], " ALL_LISTS));
    expect(sim, "w", "steps.each.items.failed", "1");
    sim_patch(sim, KIND_WORKFLOW, "w",
              "{'spec': {'commands': {'c': {'do': 'Restart', 'step': 'each', 'index': 1}}}}");
    expect_lists(sim, "w", "[null, [0, null, 2], [0, null, 2]]");
}

static void a_report_too_long_for_a_termination_message_is_read_from_the_log(void **state) {
    Sim *sim = *state;
    start(sim, NULL);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [{'name': 'a', 'largeOutputs': true, 'outputs': {'n': 'int'},"
                   " 'script': 'output n=1; fill 9000; output =1'}]"));
    expect(sim, "w", "steps.a.outputs.n", "1");
    sim_expect_tidy(sim, MINUTE_MS);
}

static void a_key_in_another_store_is_another_input_for_the_cache(void **state) {
    static const char *const RUNS[][2] = {{"a", "default"}, {"b", "default"}, {"c", "other"}};
    Sim *sim = *state;
    start(sim, "");
    sim_create(sim, KIND_STORE, "other", "{'s3': {'bucket': 'other'}}");
    for (size_t i = 0; i < COUNT_OF(RUNS); i++) {
        sim_create(sim, KIND_WORKFLOW, RUNS[i][0],
                   RUN("'store': '%s', 'steps': [{'name': 'use', 'script': 'true', 'cache': {},"
                       " 'inputFiles': {'in': 'file(`store://parts/`)'}}]"),
                   RUNS[i][1]);
        expect(sim, RUNS[i][0], "phase", "Succeeded");
        sim_run_for(sim, MINUTE_MS);
        assert_int_equal(kubelet_starts(sim, RUNS[i][0], NULL), i != 1);
    }
}

static void a_key_cannot_lead_out_of_its_store(void **state) {
    static const char *const KEYS[] = {"../outside", "a/../b/", "a//b", "./a", "a//"};
    Sim *sim = *state;
    start(sim, "");
    for (size_t i = 0; i < COUNT_OF(KEYS); i++) {
        const char *name = text_format(sim->arena, "w%zu", i);
        sim_create(sim, KIND_WORKFLOW, name,
                   RUN("'steps': [{'name': 'use', 'script': 'true',"
                       " 'inputFiles': {'in': 'file(`store://%s`)'}}]"),
                   KEYS[i]);
        expect(sim, name, "steps.use.reason", "InputInvalid");
        assert_contains(text_at(sim, name, "steps.use.message"), "inputFiles.in: must give a key");
        assert_int_equal(kubelet_starts(sim, name, NULL), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(an_outage_is_a_wait_that_costs_no_retry_and_no_time),
        SIM_TEST(the_timeout_counts_from_the_command),
        SIM_TEST(a_service_is_not_ready_before_its_inputs_have_come),
        SIM_TEST(a_crashed_helper_costs_an_attempt_only_if_it_had_outputs_to_keep),
        SIM_TEST(a_cancel_does_not_wait_for_the_store),
        SIM_TEST(a_result_whose_file_has_expired_runs_again),
        SIM_TEST(a_file_in_the_workspace_of_another_run_is_not_reused),
        SIM_TEST(a_key_in_another_store_is_another_input_for_the_cache),
        SIM_TEST(files_pass_through_child_runs_and_partial_outputs),
        SIM_TEST(what_a_failed_item_wrote_is_only_among_the_partial_outputs),
        SIM_TEST(a_restarted_item_loses_what_it_wrote),
        SIM_TEST(a_report_too_long_for_a_termination_message_is_read_from_the_log),
        SIM_TEST(five_thousand_files_fit_the_run_and_one_pod),
        SIM_TEST(a_key_cannot_lead_out_of_its_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
