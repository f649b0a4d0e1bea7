// Shared step templates: waiting for one, freezing, and what a resume and the cache make of an
// edit.
#define PATIENCE_MS (10 * MINUTE_MS)

#include "runs.h"

#define DEFAULTS "'defaults': {'image': 'i'}"
#define GIVE(n) "{'script': 'output v=" #n "', 'outputs': {'v': 'int'}}"
#define USES_GIVE \
    DEFAULTS ", 'steps': [{'name': 'a', 'uses': 'give'}], 'outputs': {'v': 'steps.a.outputs.v'}"

static void play(Sim *sim, const char *run, const char *spec, const char *output) {
    sim_create(sim, KIND_WORKFLOW, run, "%s", spec);
    expect(sim, run, "phase", "Succeeded");
    expect(sim, run, "outputs.v", output);
}

static void set_give(Sim *sim, int value) {
    sim_patch(sim, KIND_STEP_TEMPLATE, "give", "{'spec': {'step': {'script': 'output v=%d'}}}",
              value);
}

static Operator *start_with_give(Sim *sim) {
    sim_create(sim, KIND_STEP_TEMPLATE, "give", "{'step': " GIVE(1) "}");
    return sim_operator(sim);
}

static void a_missing_template_is_a_wait_that_writes_nothing(void **state) {
    Sim *sim = *state;
    Operator *process = sim_operator(sim);
    sim_create(sim, KIND_STEP_TEMPLATE, "give", "{'step': {'uses': 'cluster/bsae'}}");
    sim_create(sim, KIND_WORKFLOW, "w", "{" USES_GIVE "}");
    expect(sim, "w", "reason", "TemplateMissing");
    expect(sim, "w", "message",
           "spec.steps[0].uses: waiting for ClusterStepTemplate bsae to be created");
    sim_patch(sim, KIND_WORKFLOW, "w", "{'spec': {'suspend': true}}");
    sim_run_for(sim, 5 * SECOND_MS);
    int64_t writes = process->writes;
    int64_t rev = json_int(sim_field(sim, KIND_WORKFLOW, "w", "status.rev"), 0);
    sim_run_for(sim, 5 * MINUTE_MS);
    assert_int_equal(json_int(sim_field(sim, KIND_WORKFLOW, "w", "status.rev"), 0), rev);
    assert_int_equal(process->writes, writes);
    sim_patch(sim, KIND_WORKFLOW, "w", "{'spec': {'suspend': false}}");

    // The mistake was in the template that is there.
    sim_create(sim, KIND_CLUSTER_STEP_TEMPLATE, "base", "{'step': " GIVE(7) "}");
    sim_patch(sim, KIND_STEP_TEMPLATE, "give", "{'spec': {'step': {'uses': 'cluster/base'}}}");
    sim_expect(sim, KIND_WORKFLOW, "w", "status.outputs.v", "7", 20 * SECOND_MS);
    sim_expect_tidy(sim, MINUTE_MS);
}

static void a_run_that_was_cancelled_as_it_waited_can_be_resumed(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w", "{" USES_GIVE "}");
    expect(sim, "w", "reason", "TemplateMissing");
    sim_patch(sim, KIND_WORKFLOW, "w", "{'spec': {'cancel': true}}");
    expect(sim, "w", "phase", "Aborted");
    sim_create(sim, KIND_STEP_TEMPLATE, "give", "{'step': " GIVE(1) "}");
    play(sim, "again", "{'resumeFrom': 'w'}", "1");
}

static bool deny_templates(void *context, Arena *arena, const Call *call, Answer *answer) {
    if (!*(const bool *)context || !text_contains(call->target, "steptemplates"))
        return false;
    *answer = registry_refuse(arena, 403, "Forbidden", "steptemplates is forbidden");
    return true;
}

static void without_the_right_only_runs_that_use_one_wait(void **state) {
    Sim *sim = *state;
    static bool is_denied;
    is_denied = true;
    sim_add_model(sim, (Model){&is_denied, .on_request = deny_templates});
    start_with_give(sim);
    sim_create(sim, KIND_WORKFLOW, "shared", "{" USES_GIVE "}");
    play(sim, "own", "{" USES_GIVE ", 'templates': {'give': {'step': " GIVE(2) "}}}", "2");
    expect(sim, "shared", "reason", "TemplateDenied");
    expect(sim, "shared", "message",
           "the operator cannot read StepTemplate give: steptemplates is forbidden");
    is_denied = false;
    expect(sim, "shared", "outputs.v", "1");
}

static void an_edit_changes_no_running_work_whenever_the_operator_crashes(void **state) {
    Sim *sim = *state;
    Operator *process = start_with_give(sim);
    for (int write = 1; write < 12; write++) {
        const char *name = text_format(sim->arena, "w%d", write);
        set_give(sim, write);
        process->crash_at_write = process->writes + write;
        sim_create(sim, KIND_WORKFLOW, name,
                   "{" DEFAULTS ", 'steps': [{'name': 'go', 'gate': {}},"
                   " {'name': 'b', 'after': ['go'], 'uses': 'give'},"
                   " {'name': 'child', 'after': ['go'], 'workflow': {" USES_GIVE "}}],"
                   " 'outputs': {'v': '[steps.b.outputs.v, steps.child.outputs.v]'}}");
        expect(sim, name, "reason", "AwaitingSignal");
        set_give(sim, 99);
        sim_patch(sim, KIND_WORKFLOW, name, "{'spec': {'signals': {'go': {'approved': true}}}}");
        expect(sim, name, "outputs.v", text_format(sim->arena, "[%d,%d]", write, write));
    }
    sim_expect_tidy(sim, MINUTE_MS);
}

static void a_template_is_stored_once_and_the_spec_is_not_stored_again(void **state) {
    Sim *sim = *state;
    start_with_give(sim);
    Builder steps = {.arena = sim->arena};
    for (int i = 0; i < 1000; i++)
        builder_format(&steps, "%s{'name': 's%d', 'uses': 'give'}", i ? ", " : "", i);
    sim_create(sim, KIND_WORKFLOW, "w", "{" DEFAULTS ", 'suspend': true, 'steps': [%s]}",
               builder_text(&steps));
    expect(sim, "w", "progress", "0/1000");
    const char *frozen = json_string(sim_field(sim, KIND_WORKFLOW, "w", "status.definition"));
    assert_true(text_starts_with(frozen, "v2 "));
    assert_json(sim->arena, json_parse_or_null(sim->arena, span_of(frozen + strlen("v2 "))),
                "{'namespace/give': {'step': " GIVE(1) "}}");
}

static void a_resume_sees_an_edit_and_does_without_a_template_that_has_gone(void **state) {
    static const char *const WAYS[] = {
        "'uses': 'give'",
        "'workflow': {" USES_GIVE "}",
        "'workflow': {'pipeline': 'p'}",
        "'workflow': {'from': 'params.graph'}",
    };
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_PIPELINE, "p", "{'template': {" USES_GIVE "}}");
    for (size_t i = 0; i < COUNT_OF(WAYS); i++) {
        Arena *arena = sim->arena;
        const char *names[5];
        for (size_t at = 0; at < COUNT_OF(names); at++)
            names[at] = text_format(arena, "w%zu-%zu", i, at);
        int64_t before = kubelet_starts(sim, NULL, "a");
        sim_create(sim, KIND_STEP_TEMPLATE, "give", "{'step': " GIVE(1) "}");
        play(sim, names[0],
             text_format(arena,
                         "{" DEFAULTS ", 'params': {'graph': {" USES_GIVE "}},"
                         " 'steps': [{'name': 'a', %s}], 'outputs': {'v': 'steps.a.outputs.v'}}",
                         WAYS[i]),
             "1");
        play(sim, names[1], text_format(arena, "{'resumeFrom': '%s'}", names[0]), "1");
        assert_int_equal(kubelet_starts(sim, NULL, "a") - before, 1);
        set_give(sim, 2);
        play(sim, names[2], text_format(arena, "{'resumeFrom': '%s'}", names[1]), "2");
        sim_delete(sim, KIND_STEP_TEMPLATE, "give");
        play(sim, names[3], text_format(arena, "{'resumeFrom': '%s'}", names[2]), "2");
        play(sim, names[4], text_format(arena, "{'resumeFrom': '%s'}", names[3]), "2");
        assert_int_equal(kubelet_starts(sim, NULL, "a") - before, 2);
    }
}

static void the_cache_sees_an_edit(void **state) {
    static const char *const WAYS[] = {
        "'uses': 'give'",
        "'workflow': {" USES_GIVE "}",
        "'workflow': {'pipeline': 'p'}",
    };
    Sim *sim = *state;
    start_with_give(sim);
    sim_create(sim, KIND_PIPELINE, "p", "{'template': {" USES_GIVE "}}");
    for (size_t i = 0; i < COUNT_OF(WAYS); i++) {
        const char *spec = text_format(sim->arena,
                                       "{" DEFAULTS ", 'steps': [{'name': 'a', 'cache': {}, %s}],"
                                       " 'outputs': {'v': 'steps.a.outputs.v'}}",
                                       WAYS[i]);
        int64_t before = kubelet_starts(sim, NULL, "a");
        for (int run = 0; run < 4; run++) {
            set_give(sim, 1 + run / 2);
            play(sim, text_format(sim->arena, "w%zu-%d", i, run), spec, run < 2 ? "1" : "2");
        }
        assert_int_equal(kubelet_starts(sim, NULL, "a") - before, 2);
    }
}

// Its `until` is in no turn's inputs.
static void a_loop_is_not_reused_for_another_argument(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_STEP_TEMPLATE, "count",
               "{'requiredParams': ['to'], 'step': {'image': 'i', 'cache': {},"
               " 'repeat': {'until': 'outputs.v >= params.to'}, 'inputs': {'V': 'iteration'},"
               " 'script': 'output v=$V', 'outputs': {'v': 'int'}}}");
    for (int to = 1; to <= 3; to++)
        play(sim, text_format(sim->arena, "w%d", to),
             text_format(sim->arena,
                         "{%s 'steps': [{'name': 'a', 'uses': 'count', 'with': {'to': %d}}],"
                         " 'outputs': {'v': 'steps.a.outputs.v'}}",
                         to == 3 ? "'resumeFrom': 'w2'," : "", to),
             text_format(sim->arena, "%d", to));
}

static void a_generated_graph_sees_the_templates_of_its_file_but_its_own_first(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    play(sim, "w",
         "{'templates': {'give': {'step': " GIVE(
             3) "}},"
                " 'params': {'graphs': [{" USES_GIVE "},"
                "  {" USES_GIVE ", 'templates': {'give': {'step': " GIVE(
                    4) "}}}]},"
                       " 'steps': [{'name': 'outer', 'inputs': {'graphs': 'params.graphs'}, "
                       "'workflow': {"
                       "  'steps': [{'name': 'g', 'forEach': {'itemsFrom': 'params.graphs'},"
                       "             'workflow': {'from': 'item'}}], 'outputs': {'v': "
                       "'steps.g.outputs.v'}}}],"
                       " 'outputs': {'v': 'steps.outer.outputs.v'}}",
         "[3,4]");
}

static void a_cycle_of_shared_templates_fails_the_run_before_it_has_a_pod(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_STEP_TEMPLATE, "give", "{'step': {'uses': 'cluster/back'}}");
    sim_create(sim, KIND_CLUSTER_STEP_TEMPLATE, "back", "{'step': {'uses': 'give'}}");
    sim_create(sim, KIND_WORKFLOW, "w", "{" USES_GIVE "}");
    expect(sim, "w", "reason", "InvalidSpec");
    assert_contains(json_string(sim_field(sim, KIND_WORKFLOW, "w", "status.message")),
                    "spec.steps[0].uses: in ClusterStepTemplate back, spec.step.uses: a cycle of "
                    "templates: give -> cluster/back -> give");
}

static void a_run_that_has_lost_its_copies_is_held(void **state) {
    Sim *sim = *state;
    start_with_give(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               "{" DEFAULTS ", 'steps': [{'name': 'go', 'gate': {}},"
               " {'name': 'a', 'after': ['go'], 'uses': 'give'}]}");
    expect(sim, "w", "reason", "AwaitingSignal");
    const Stored *run = sim_get(sim, KIND_WORKFLOW, "w");
    Json *damaged = json_parse_or_null(sim->arena, run->text);
    json_remove(json_edit_object(damaged, "status"), "definition");
    etcd_put(sim, KIND_WORKFLOW, damaged, NULL, SIZE_MAX);
    expect(sim, "w", "reason", "StateUnreadable");
    assert_contains(json_string(sim_field(sim, KIND_WORKFLOW, "w", "status.message")),
                    "status.definition");
}

static void a_child_that_runs_out_of_time_says_which_template_it_lacked(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               "{'params': {'graph': {" USES_GIVE "}},"
               " 'steps': [{'name': 'a', 'timeout': '9s', 'workflow': {'from': 'params.graph'}}]}");
    expect(sim, "w", "phase", "Failed");
    assert_contains(json_string(sim_field(sim, KIND_WORKFLOW, "w", "status.message")),
                    "9s; it had not started: spec.steps[0].uses: waiting for StepTemplate give");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(a_missing_template_is_a_wait_that_writes_nothing),
        SIM_TEST(a_run_that_was_cancelled_as_it_waited_can_be_resumed),
        SIM_TEST(without_the_right_only_runs_that_use_one_wait),
        SIM_TEST(an_edit_changes_no_running_work_whenever_the_operator_crashes),
        SIM_TEST(a_template_is_stored_once_and_the_spec_is_not_stored_again),
        SIM_TEST(a_resume_sees_an_edit_and_does_without_a_template_that_has_gone),
        SIM_TEST(the_cache_sees_an_edit),
        SIM_TEST(a_loop_is_not_reused_for_another_argument),
        SIM_TEST(a_generated_graph_sees_the_templates_of_its_file_but_its_own_first),
        SIM_TEST(a_cycle_of_shared_templates_fails_the_run_before_it_has_a_pod),
        SIM_TEST(a_run_that_has_lost_its_copies_is_held),
        SIM_TEST(a_child_that_runs_out_of_time_says_which_template_it_lacked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
