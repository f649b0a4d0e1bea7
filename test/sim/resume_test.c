// What a resumed run keeps and what it does again: params, Pipelines, child runs, services, rerun.
#define PATIENCE_MS (10 * MINUTE_MS)

#include "runs.h"

#define DEFAULTS "'defaults': {'image': 'i', 'script': 'sleep 1s'}"

static void play(Sim *sim, const char *run, const char *spec, const char *phase) {
    sim_create(sim, KIND_WORKFLOW, run, "%s", spec);
    expect(sim, run, "phase", phase);
}

static int64_t seen[26]; // starts of the steps named a to z

static int setup(void **state) {
    memset(seen, 0, sizeof seen);
    return sim_setup(state);
}

#define RESUME_TEST(function) cmocka_unit_test_setup_teardown(function, setup, sim_teardown)

// The pods that have started since the last call, in any run, as "a:1 b:2" by the steps' letters.
static const char *new_starts(Sim *sim) {
    Builder out = {.arena = sim->arena};
    for (size_t i = 0; i < COUNT_OF(seen); i++) {
        char step[] = {(char)('a' + i), '\0'};
        int64_t starts = kubelet_starts(sim, NULL, step);
        if (starts > seen[i])
            builder_format(&out, "%s%s:%d", out.length ? " " : "", step, (int)(starts - seen[i]));
        seen[i] = starts;
    }
    return builder_text(&out);
}

static void params_are_kept_with_any_definition(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_PIPELINE, "p",
               "{'template': {" DEFAULTS ", 'params': {'day': 1, 'old': 1, 'size': 1},"
               " 'steps': [{'name': 'a', 'script': 'exit 1'}]}}");
    play(sim, "w0", "{'pipeline': 'p', 'params': {'day': 5, 'old': 5, 'size': 5}}", "Failed");
    sim_patch(sim, KIND_PIPELINE, "p",
              "{'spec': {'template': {'params': {'old': null, 'new': 7}, 'steps': [{'name': 'a'}],"
              " 'outputs': {'all': '[params.day, params.size, params.new]'}}}}");
    play(sim, "w1", "{'pipeline': 'p', 'resumeFrom': 'w0', 'params': {'size': 9}}", "Succeeded");
    expect(sim, "w1", "outputs.all", "[5,9,7]");
    play(sim, "w2",
         "{'resumeFrom': 'w1', " DEFAULTS ", 'steps': [{'name': 'a'}], 'params': {'new': 8},"
         " 'requiredParams': ['day'], 'outputs': {'all': '[params.day, params.new]'}}",
         "Succeeded");
    expect(sim, "w2", "outputs.all", "[5,8]");
    expect(sim, "w2", "steps.a.reason", "Resumed");
}

static void set_version(Sim *sim, int version) {
    sim_patch(sim, KIND_PIPELINE, "inner", "{'spec': {'template': {'params': {'v': %d}}}}",
              version);
}

static void a_changed_pipeline_is_seen_at_any_depth_and_through_a_chain(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_PIPELINE, "inner",
               "{'template': {" DEFAULTS ", 'params': {'v': 1}, 'steps': [{'name': 'a'},"
               " {'name': 'b', 'after': ['a'], 'inputs': {'V': 'params.v'},"
               "  'outputs': {'v': 'int'}, 'script': 'output v=$V'}],"
               " 'outputs': {'v': 'steps.b.outputs.v'}}}");
    sim_create(sim, KIND_PIPELINE, "outer",
               "{'template': {'steps': [{'name': 'sub', 'workflow': {'pipeline': 'inner'}}],"
               " 'outputs': {'v': 'steps.sub.outputs.v'}}}");
    play(sim, "w0",
         "{" DEFAULTS ", 'steps': [{'name': 'lib', 'forEach': {'count': 2}, 'workflow': {"
         "  'steps': [{'name': 'sub', 'workflow': {'pipeline': 'outer'}}],"
         "  'outputs': {'v': 'steps.sub.outputs.v'}}},"
         " {'name': 'c', 'after': ['lib']}], 'outputs': {'v': 'steps.lib.outputs.v'}}",
         "Succeeded");
    assert_string_equal(new_starts(sim), "a:2 b:2 c:1");
    play(sim, "w1", "{'resumeFrom': 'w0'}", "Succeeded");
    expect(sim, "w1", "steps.lib.reason", "Resumed");
    assert_string_equal(new_starts(sim), "");

    set_version(sim, 2);
    play(sim, "w2", "{'resumeFrom': 'w1'}", "Succeeded");
    expect(sim, "w2", "outputs.v", "[2,2]");
    assert_string_equal(new_starts(sim), "b:2 c:1");

    sim_delete(sim, KIND_PIPELINE, "inner");
    sim_run_for(sim, 5 * SECOND_MS);
    play(sim, "w3", "{'resumeFrom': 'w2'}", "Succeeded");
    assert_string_equal(new_starts(sim), "");
}

// Three samples, each a child run of a and b. `more` goes at the end of the spec.
static const char *samples(Sim *sim, const char *script_of_b, const char *more) {
    return text_format(sim->arena,
                       "{" DEFAULTS ", 'failurePolicy': 'Finish', 'steps': [{'name': 'sample',"
                       " 'forEach': {'count': 3}, 'inputs': {'id': 'item'}, 'workflow': {'steps': ["
                       "  {'name': 'a'}, {'name': 'b', 'after': ['a'],"
                       "   'inputs': {'ID': 'params.id'}, 'script': '%s'}]}},"
                       " {'name': 'c', 'after': ['sample']}]%s}",
                       script_of_b, more);
}

static void steps_inside_each_item_are_reused_across_crashes(void **state) {
    Sim *sim = *state;
    Operator *process = sim_operator(sim);
    play(sim, "w0", samples(sim, "if $ID = 1 exit 1", ""), "Failed");
    assert_string_equal(new_starts(sim), "a:3 b:3");
    const char *source = "w0";
    for (int write = 1; write < 12; write++) {
        const char *name = text_format(sim->arena, "again%d", write);
        process->crash_at_write = process->writes + write;
        play(sim, name, text_format(sim->arena, "{'resumeFrom': '%s'}", source), "Failed");
        assert_string_equal(new_starts(sim), "b:1");
        source = name;
    }
    // Two of the items were last run by w0.
    play(sim, "w1", samples(sim, "sleep 1s", ", 'resumeFrom': 'again11'"), "Succeeded");
    assert_string_equal(new_starts(sim), "b:3 c:1");
    sim_expect_tidy(sim, MINUTE_MS);
}

static void a_child_starts_afresh_after_a_change_before_it_or_with_no_earlier_child(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    play(sim, "w0",
         "{" DEFAULTS ", 'params': {'v': 1}, 'steps': [{'name': 'a', 'inputs': {'V': 'params.v'}},"
         " {'name': 'sub', 'after': ['a'], 'workflow': {'workspace': {'size': '1Gi'}, 'steps': ["
         "  {'name': 'b'}, {'name': 'c', 'after': ['b'], 'script': 'exit 1'}]}}]}",
         "Failed");
    assert_string_equal(new_starts(sim), "a:1 b:1 c:1");
    play(sim, "changed", "{'resumeFrom': 'w0', 'params': {'v': 2}}", "Failed");
    assert_string_equal(new_starts(sim), "a:1 b:1 c:1");
    play(sim, "taker", "{'resumeFrom': 'w0'}", "Failed");
    assert_string_equal(new_starts(sim), "c:1");
    // The child's workspace has passed on, and the files of b with it.
    play(sim, "second", "{'resumeFrom': 'w0'}", "Failed");
    assert_string_equal(new_starts(sim), "b:1 c:1");
    sim_delete(sim, KIND_WORKFLOW,
               json_string(sim_field(sim, KIND_WORKFLOW, "taker", "status.steps.sub.workflow")));
    sim_run_for(sim, 5 * SECOND_MS);
    play(sim, "bereft", "{'resumeFrom': 'taker'}", "Failed");
    assert_string_equal(new_starts(sim), "b:1 c:1");
}

static void rerun_takes_a_step_and_what_follows_past_the_cache(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    play(
        sim, "w0",
        "{'defaults': {'image': 'i', 'cache': {'version': 1}}, 'steps': ["
        " {'name': 'a', 'script': 'sleep 1s'}, {'name': 'b', 'after': ['a'], 'script': 'sleep 2s'},"
        " {'name': 'sub', 'after': ['b'], 'workflow': {'steps': [{'name': 'c', 'script': 'sleep "
        "3s'},"
        "  {'name': 'd', 'after': ['c'], 'script': 'sleep 4s'}]}},"
        " {'name': 'e', 'after': ['sub'], 'script': 'sleep 5s'},"
        " {'name': 'f', 'after': ['a'], 'script': 'sleep 6s'}]}",
        "Succeeded");
    assert_string_equal(new_starts(sim), "a:1 b:1 c:1 d:1 e:1 f:1");
    play(sim, "w1", "{'resumeFrom': 'w0', 'rerun': ['b']}", "Succeeded");
    assert_string_equal(new_starts(sim), "b:1 c:1 d:1 e:1");
    int64_t renewed = 0;
    StoredList entries = etcd_list(sim, sim->arena, KIND_CACHED_RESULT);
    for (size_t i = 0; i < entries.count; i++)
        renewed += text_starts_with(json_get_string(entries.items[i]->spec, "workflow"), "w1");
    assert_int_equal(renewed, 4);
    play(sim, "w2", "{'resumeFrom': 'w1', 'rerun': ['sub/d']}", "Succeeded");
    assert_string_equal(new_starts(sim), "d:1 e:1");
    play(sim, "w3", "{'resumeFrom': 'w2'}", "Succeeded");
    assert_string_equal(new_starts(sim), "");

    static const char *const MISTAKES[][2] = {
        {"'resumeFrom': 'w0', 'rerun': ['a', 'subb']",
         "spec.rerun[1]: no step is named \"subb\"; did you mean \"sub\"?"},
        {"'resumeFrom': 'w0', 'rerun': ['sub/missing']",
         "spec.rerun[0]: no step is named \"missing\"; remove it"},
        {"'resumeFrom': 'w0', 'rerun': ['a/b']",
         "spec.rerun[0]: \"a\" is not a child run, so it holds no steps"},
        {"'steps': [{'name': 'a', 'sleep': '1s'}], 'rerun': ['a']",
         "spec.rerun: needs resumeFrom beside it; a new run runs every step anyway"},
    };
    for (size_t i = 0; i < COUNT_OF(MISTAKES); i++) {
        const char *name = text_format(sim->arena, "bad%zu", i);
        play(sim, name, text_format(sim->arena, "{%s}", MISTAKES[i][0]), "Failed");
        expect(sim, name, "message", MISTAKES[i][1]);
    }
}

// What starts when a run of `steps` is resumed, whose step z fails only the first time.
static const char *after_failure(Sim *sim, const char *name, const char *steps) {
    play(sim, name,
         text_format(sim->arena,
                     "{" DEFAULTS ", 'failurePolicy': 'Finish', 'steps': [%s,"
                     " 'script': 'if $PAWL_WORKFLOW = %s exit 1'}]}",
                     steps, name),
         "Failed");
    new_starts(sim);
    play(sim, text_format(sim->arena, "%s-again", name),
         text_format(sim->arena, "{'resumeFrom': '%s'}", name), "Succeeded");
    return new_starts(sim);
}

#define SERVICE "'service': true, 'script': 'serve'"

static void a_new_service_is_filled_again_for_those_who_will_use_it(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    assert_string_equal(
        after_failure(sim, "direct",
                      "{'name': 's', " SERVICE "}, {'name': 'a'},"
                      "{'name': 'b', 'after': ['s', 'a']},"
                      "{'name': 'c', 'after': ['b']}, {'name': 'd', 'after': ['s']},"
                      "{'name': 'z', 'after': ['s', 'c']"),
        "b:1 c:1 s:1 z:1");
    assert_string_equal(after_failure(sim, "unused",
                                      "{'name': 's', " SERVICE "}, {'name': 'a', 'after': ['s']},"
                                      "{'name': 'z', 'after': ['a']"),
                        "s:1 z:1");
    assert_string_equal(after_failure(sim, "behind",
                                      "{'name': 's', " SERVICE "}, {'name': 'a', 'after': ['s']},"
                                      "{'name': 't', 'after': ['s', 'a'], " SERVICE "},"
                                      "{'name': 'z', 'after': ['t']"),
                        "a:1 s:1 t:1 z:1");
    // b fills t for z, so c, which follows b, runs again and needs s as a left it.
    assert_string_equal(after_failure(sim, "spreading",
                                      "{'name': 's', " SERVICE "}, {'name': 't', " SERVICE "},"
                                      "{'name': 'a', 'after': ['s'], 'forEach': {'count': 2}},"
                                      "{'name': 'b', 'after': ['t']},"
                                      "{'name': 'c', 'after': ['s', 'a', 'b']},"
                                      "{'name': 'z', 'after': ['t', 'b']"),
                        "a:2 b:1 c:1 s:1 t:1 z:1");
    assert_string_equal(after_failure(sim, "child",
                                      "{'name': 's', " SERVICE "}, {'name': 'sub', 'after': ['s'],"
                                      " 'workflow': {'steps': [{'name': 'a'}]}},"
                                      "{'name': 'z', 'after': ['s', 'sub']"),
                        "a:1 s:1 z:1");
    play(sim, "settled", "{'resumeFrom': 'direct-again'}", "Succeeded");
    assert_string_equal(new_starts(sim), "s:1");
}

// The steps that start when a finished run of `steps` is resumed with one param changed.
static const char *started_after_change(Sim *sim, const char *param, const char *steps) {
    const char *again = text_format(sim->arena, "%s-again", param);
    sim_create(sim, KIND_WORKFLOW, param,
               "{'defaults': {'image': 'i', 'script': 'sleep 1s'}, 'steps': [%s],"
               " 'params': {'version': 2, 'size': 2, 'word': 2, 'unused': 2}}",
               steps);
    sim_expect(sim, KIND_WORKFLOW, param, "status.phase", "Succeeded", MINUTE_MS);
    sim_create(sim, KIND_WORKFLOW, again, "{'resumeFrom': '%s', 'params': {'%s': 1}}", param,
               param);
    sim_expect(sim, KIND_WORKFLOW, again, "status.phase", "Succeeded", MINUTE_MS);
    Builder started = {.arena = sim->arena};
    const Json *entries = sim_field(sim, KIND_WORKFLOW, again, "status.steps");
    for (JsonMember step = json_members(entries); json_next(&step);)
        builder_add(&started, kubelet_starts(sim, again, step.key) ? step.key : "");
    return builder_text(&started);
}

static void a_change_reaches_through_services_skips_and_shorter_lists(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    static const char SERVED[] =
        "{'name': 'a', 'service': true, 'script': 'serve', 'inputs': {'V': 'params.version'}},"
        "{'name': 'b', 'inputs': {'DB': 'steps.a.address'}}";
    assert_string_equal(started_after_change(sim, "unused", SERVED), "a");
    assert_string_equal(started_after_change(sim, "version", SERVED), "ab");
    assert_string_equal(started_after_change(sim, "size",
                                             "{'name': 'a', 'forEach': {'count': 'params.size'}},"
                                             "{'name': 'b', 'after': ['a']}"),
                        "b");
    assert_string_equal(started_after_change(sim, "word",
                                             "{'name': 'a', 'inputs': {'W': 'params.word'}},"
                                             "{'name': 'b', 'after': ['a'], 'when': false},"
                                             "{'name': 'c', 'after': ['b'], 'afterSkip': 'Run'}"),
                        "ac");
}

static void a_cancelled_fan_out_of_children_is_resumed_twice(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_QUEUE, "q", "{'slots': 1}");
    sim_create(sim, KIND_WORKFLOW, "w0",
               RUN("'steps': [{'name': 'a', 'forEach': {'count': 3}, 'queue': 'q',"
                   " 'inputs': {'x': 'item'}, 'workflow': {'outputs': {'v': 'steps.b.outputs.v'},"
                   "  'steps': [{'name': 'b', 'inputs': {'X': 'params.x'}, 'outputs': {'v': 'int'},"
                   "             'script': 'sleep 20s; output v=$X'}]}}]"));
    for (int i = 0; i < 2; i++) {
        const char *name = text_format(sim->arena, "w%d", i);
        sim_expect(sim, KIND_WORKFLOW, name, "status.steps.a.items.succeeded",
                   text_format(sim->arena, "%d", i + 1), MINUTE_MS);
        sim_run_for(sim, 10 * SECOND_MS);
        sim_patch(sim, KIND_WORKFLOW, name, "{'spec': {'cancel': true}}");
        sim_expect(sim, KIND_WORKFLOW, name, "status.phase", "Aborted", MINUTE_MS);
        sim_create(sim, KIND_WORKFLOW, text_format(sim->arena, "w%d", i + 1),
                   "{'resumeFrom': '%s'}", name);
    }
    sim_expect(sim, KIND_WORKFLOW, "w2", "status.steps.a.outputs.v", "[0,1,2]", MINUTE_MS);
    sim_expect(sim, KIND_WORKFLOW, "w2", "status.steps.a.message", "3/3 items, 2 resumed",
               MINUTE_MS);
    sim_expect_tidy(sim, MINUTE_MS);
    assert_int_equal(kubelet_starts(sim, NULL, "b"), 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RESUME_TEST(params_are_kept_with_any_definition),
        RESUME_TEST(a_changed_pipeline_is_seen_at_any_depth_and_through_a_chain),
        RESUME_TEST(steps_inside_each_item_are_reused_across_crashes),
        RESUME_TEST(a_child_starts_afresh_after_a_change_before_it_or_with_no_earlier_child),
        RESUME_TEST(rerun_takes_a_step_and_what_follows_past_the_cache),
        RESUME_TEST(a_new_service_is_filled_again_for_those_who_will_use_it),
        SIM_TEST(a_change_reaches_through_services_skips_and_shorter_lists),
        SIM_TEST(a_cancelled_fan_out_of_children_is_resumed_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
