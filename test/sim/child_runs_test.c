// A child run's `retry` and `cache`, and one whose graph an expression gives.
#define PATIENCE_MS HOUR_MS

#include "runs.h"

#define ECHOES "'script': 'output v=$V', 'outputs': {'v': 'int'}"

#define GRAPH(value)                                                       \
    "{'steps': [{'name': 'x', 'inputs': {'V': '" value "'}, " ECHOES "}]," \
    " 'outputs': {'v': 'steps.x.outputs.v'}}"

static void a_retry_resumes_the_child(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(
        sim, KIND_WORKFLOW, "w",
        RUN("'steps': [{'name': 'a', 'retry': {'limit': 2}, 'timeout': '1m',"
            " 'inputs': {'n': 'attempt'}, 'workflow': {'steps': [{'name': 'first', 'script': 's'},"
            "  {'name': 'second', 'after': ['first'], 'inputs': {'N': 'params.n'},"
            "   'script': 'if $N = 1 exit 3; if $N = 2 serve'}]}}]"));
    expect(sim, "w", "phase", "Succeeded");
    assert_int_equal(kubelet_starts(sim, NULL, "first"), 1);
    assert_int_equal(kubelet_starts(sim, NULL, "second"), 3);
}

static void a_child_that_a_person_cancels_is_not_retried(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [{'name': 'a', 'retry': {'limit': 2},"
                   " 'workflow': {'steps': [{'name': 'x', 'script': 'serve'}]}}]"));
    expect(sim, "w", "steps.a.phase", "Running");
    const Json *child = sim_field(sim, KIND_WORKFLOW, "w", "status.steps.a.workflow");
    sim_patch(sim, KIND_WORKFLOW, text_copy(sim->arena, json_string(child)),
              "{'spec': {'cancel': true}}");
    expect(sim, "w", "phase", "Failed");
    expect(sim, "w", "steps.a.attempts", "1");
}

static void the_cache_sees_a_change_of_a_pipeline_far_below(void **state) {
    static const struct {
        const char *template, *result, *reason;
    } RUNS[] = {{NULL, "1", "null"},
                {NULL, "1", "Cached"},
                {GRAPH("2"), "2", "null"},
                {NULL, "2", "Cached"}};
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_PIPELINE, "p", "{'template': " GRAPH("1") "}");
    sim_patch(sim, KIND_PIPELINE, "p", "{'spec': {'template': {'defaults': {'image': 'i'}}}}");
    for (size_t i = 0; i < COUNT_OF(RUNS); i++) {
        const char *name = text_format(sim->arena, "w%zu", i);
        if (RUNS[i].template)
            sim_patch(sim, KIND_PIPELINE, "p", "{'spec': {'template': %s}}", RUNS[i].template);
        sim_run_for(sim, SECOND_MS);
        sim_create(sim, KIND_WORKFLOW, name,
                   "{'steps': [{'name': 'a', 'cache': {}, 'workflow': {"
                   " 'steps': [{'name': 'b', 'workflow': {'pipeline': 'p'}}],"
                   " 'outputs': {'v': 'steps.b.outputs.v'}}}]}");
        expect(sim, name, "phase", "Succeeded");
        expect(sim, name, "steps.a.outputs.v", RUNS[i].result);
        expect(sim, name, "steps.a.reason", RUNS[i].reason);
    }
    // So does a run that resumes one which had it from the cache.
    sim_create(sim, KIND_WORKFLOW, "again", "{'resumeFrom': 'w1'}");
    expect(sim, "again", "steps.a.outputs.v", "2");
}

static void cache_false_keeps_an_inherited_cache_out_of_the_child(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    for (int i = 0; i < 2; i++) {
        const char *name = i ? "second" : "first";
        sim_create(
            sim, KIND_WORKFLOW, name,
            "{'defaults': {'image': 'i', 'cache': {}}, 'params': {'g': " GRAPH(
                "2") "}, 'steps': ["
                     " {'name': 'a', 'cache': false, 'workflow': " GRAPH(
                         "1") "},"
                              " {'name': 'b', 'cache': false, 'workflow': {'from': 'params.g'}},"
                              " {'name': 'c', 'workflow': " GRAPH("3") "}]}");
        expect(sim, name, "phase", "Succeeded");
    }
    assert_int_equal(kubelet_starts(sim, NULL, "x"), 3 + 2);
}

#define GENERATED(graph, fields)                                                          \
    RUN("'params': {'g': " graph "}, 'steps': [{'name': 'a', 'inputs': {'n': 5}, " fields \
        " 'workflow': {'from': 'params.g'}}]")

static void a_resume_and_the_cache_see_that_the_graph_has_changed(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w", GENERATED(GRAPH("params.n + 1"), "'cache': {},"));
    expect(sim, "w", "steps.a.outputs.v", "6");
    expect(sim, "w", "phase", "Succeeded");
    sim_create(sim, KIND_WORKFLOW, "same", "{'resumeFrom': 'w'}");
    expect(sim, "same", "steps.a.reason", "Resumed");
    sim_create(sim, KIND_WORKFLOW, "other",
               "{'resumeFrom': 'w', 'params': {'g': " GRAPH("params.n + 2") "}}");
    expect(sim, "other", "steps.a.outputs.v", "7");
}

static void the_faults_of_a_graph_name_the_step_that_made_it(void **state) {
    static const char *const CASES[][2] = {
        {"[1]", "it is a list, but must be an object with steps"},
        {"{'steps': []}", "needs at least one step"},
        {"{'resumeFrom': 'w', 'steps': [{'name': 'x', 'script': 's'}]}", "spec.resumeFrom: "},
        {"{'steps': [{'name': 'x', 'scrpit': 's'}]}", "spec.steps[0].scrpit: "},
        {"{'steps': [{'name': 'x', 'script': 's', 'after': ['y']}]}",
         "spec.steps[0].after[0]: no step"},
        {"{'kind': 'Workflow', 'spec': {}}", "give only its spec"},
    };
    Sim *sim = *state;
    sim_operator(sim);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *name = text_format(sim->arena, "w%zu", i);
        sim_create(sim, KIND_WORKFLOW, name,
                   RUN("'signals': {'plan': {'approved': true, 'value': %s}}, 'steps': [{'name': "
                       "'plan', 'gate': {}},"
                       " {'name': 'a', 'retry': {'limit': 3}, 'workflow': {'from': "
                       "'steps.plan.outputs.value'}}]"),
                   CASES[i][0]);
        expect(sim, name, "phase", "Failed");
        expect(sim, name, "reason", "InvalidSpec");
        assert_contains(text_at(sim, name, "message"), "a: the graph that step plan made: ");
        assert_contains(text_at(sim, name, "message"), CASES[i][1]);
    }
    assert_int_equal(etcd_count(sim, KIND_WORKFLOW), COUNT_OF(CASES) + 1);
}

static void fields_beside_from_win_and_items_must_agree_on_outputs(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "late",
               RUN("'params': {'g': {'computed': {'timeout': 9000}, 'steps': [{'name': 'x', "
                   "'script': 'serve'}]}},"
                   " 'steps': [{'name': 'a', 'workflow': {'from': 'params.g', 'timeout': '5s'}}]"));
    expect(sim, "late", "reason", "Timeout");

    sim_create(
        sim, KIND_WORKFLOW, "w",
        RUN("'steps': [{'name': 'a', 'workflow': {'from': 'item'}, 'forEach': {'parallelism': 1, "
            "'items': [" GRAPH(
                "1") ", {'steps': [{'name': 'x', 'script': 's'}], 'outputs': {'other': 1}}]}}]"));
    expect(sim, "w", "phase", "Failed");
    assert_contains(text_at(sim, "w", "message"), "must have the same outputs, which are [\"v\"]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(a_retry_resumes_the_child),
        SIM_TEST(a_child_that_a_person_cancels_is_not_retried),
        SIM_TEST(the_cache_sees_a_change_of_a_pipeline_far_below),
        SIM_TEST(cache_false_keeps_an_inherited_cache_out_of_the_child),
        SIM_TEST(a_resume_and_the_cache_see_that_the_graph_has_changed),
        SIM_TEST(the_faults_of_a_graph_name_the_step_that_made_it),
        SIM_TEST(fields_beside_from_win_and_items_must_agree_on_outputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
