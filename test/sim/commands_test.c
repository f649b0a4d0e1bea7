// spec.commands: Restart, Skip and Succeed. checks/commands.c watches each of these too.
#include "sim.h"

static void start(Sim *sim, const char *steps) {
    sim_create(sim, KIND_WORKFLOW, "w",
               "{'defaults': {'image': 'i', 'script': 'sleep 1s'}, 'failurePolicy': 'Finish',"
               " 'steps': [%s]}",
               steps);
}

static void expect(Sim *sim, const char *field, const char *value) {
    sim_expect(sim, KIND_WORKFLOW, "w", text_format(sim->arena, "status.%s", field), value,
               5 * MINUTE_MS);
}

static void give(Sim *sim, const char *key, const char *command) {
    sim_patch(sim, KIND_WORKFLOW, "w", "{'spec': {'commands': {'%s': {%s}}}}", key, command);
}

// `outcome` is Done, Waiting or the reason of a refusal.
static void command(Sim *sim, const char *text, const char *outcome) {
    const char *key = text_format(sim->arena, "c%zu",
                                  json_count(sim_field(sim, KIND_WORKFLOW, "w", "spec.commands")));
    give(sim, key, text);
    bool is_reason = !text_equal(outcome, "Done") && !text_equal(outcome, "Waiting");
    expect(sim, text_format(sim->arena, "commands.%s.%s", key, is_reason ? "reason" : "outcome"),
           outcome);
}

static void a_restart_acts_once_whichever_write_the_operator_crashes_at(void **state) {
    (void)state;
    for (int crash = 0; crash < 16; crash++) {
        Sim *sim = sim_new((uint64_t)crash);
        Operator *process = sim_operator(sim);
        start(sim, "{'name': 'a', 'retry': {'limit': 1}, 'script':"
                   " 'trap 5s 0; if $PAWL_ATTEMPT = 1 serve; if $PAWL_ATTEMPT = 2 exit 1'}");
        expect(sim, "steps.a.phase", "Running");
        ModelPod *first = sim_pod(sim, "w", "a");
        const char *name = text_copy(sim->arena, first->name);
        process->crash_at_write = process->writes + 1 + crash / 2;
        process->crashes_after_write = crash % 2;
        command(sim, "'do': 'Restart', 'step': 'a'", "Done");
        // The one retry is still there to pay for the second attempt.
        expect(sim, "phase", "Succeeded");
        sim_expect_tidy(sim, MINUTE_MS);
        assert_int_equal(kubelet_starts(sim, "w", "a"), 3);
        assert_non_null(sim_get(sim, KIND_POD, name));
        sim_finish(sim);
    }
}

static void a_restart_ends_the_wait_for_a_retry_a_sleep_and_a_service(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    start(sim,
          "{'name': 'a', 'retry': {'limit': 1, 'delay': '1h', 'maxDelay': '1h'}, 'script': 'flaky "
          "1'},"
          "{'name': 'nap', 'sleep': '60s'}, {'name': 'db', 'service': true, 'script': 'serve'},"
          "{'name': 'b', 'after': ['nap', 'db']}");
    expect(sim, "steps.a.reason", "Error");
    sim_run_for(sim, 40 * SECOND_MS);
    command(sim, "'do': 'Restart', 'step': 'a'", "Done");
    command(sim, "'do': 'Restart', 'step': 'nap'", "Done");
    command(sim, "'do': 'Skip', 'step': 'db'", "NotApplicable");
    command(sim, "'do': 'Restart', 'step': 'db'", "Done");
    sim_run_for(sim, 40 * SECOND_MS);
    expect(sim, "steps.a.phase", "Succeeded");
    assert_int_equal(kubelet_starts(sim, "w", "b"), 0);
    expect(sim, "phase", "Succeeded");
    assert_int_equal(kubelet_starts(sim, "w", "db"), 2);
}

static void dependents_wait_for_the_stopped_attempt_and_get_the_given_outputs(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    start(sim, "{'name': 'a', 'script': 'trap 20s 0; serve', 'outputs': {'v': 'int'}, 'cache': "
               "{'version': 1}},"
               "{'name': 'b', 'inputs': {'V': 'steps.a.outputs.v'}, 'outputs': {'v': 'int'},"
               " 'script': 'output v=$V'},"
               "{'name': 'c', 'script': 'serve'}, {'name': 'd', 'after': ['c']},"
               "{'name': 'ask', 'gate': {}}");
    expect(sim, "steps.a.phase", "Running");
    command(sim, "'do': 'Succeed', 'step': 'a', 'outputs': {'v': 7}", "Done");
    command(sim, "'do': 'Skip', 'step': 'c'", "Done");
    command(sim, "'do': 'Succeed', 'step': 'ask', 'outputs': {'value': 'go'}", "Done");
    sim_run_for(sim, 10 * SECOND_MS);
    assert_int_equal(kubelet_starts(sim, "w", "b"), 0);
    expect(sim, "phase", "Succeeded");
    expect(sim, "steps.b.outputs.v", "7");
    expect(sim, "steps.d.reason", "DependencySkipped");
    expect(sim, "steps.ask.outputs.value", "go");
    assert_int_equal(etcd_count(sim, KIND_CACHED_RESULT), 0);
}

static void a_command_for_what_is_still_to_come_waits_for_its_turn(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    start(
        sim,
        "{'name': 'a', 'script': 'sleep 60s'}, {'name': 'b', 'after': ['a']},"
        "{'name': 'c', 'after': ['b'], 'forEach': {'count': 3, 'parallelism': 1},"
        " 'outputs': {'v': 'int'}, 'script': 'output v=$PAWL_INDEX'},"
        "{'name': 'bad', 'after': ['a'], 'script': 'exit 1'}, {'name': 'never', 'after': ['bad']}");
    command(sim, "'do': 'Succeed', 'step': 'b'", "Waiting");
    command(sim, "'do': 'Skip', 'step': 'c', 'index': 1", "Waiting");
    command(sim, "'do': 'Succeed', 'step': 'c', 'index': 2, 'outputs': {'v': 9}", "Waiting");
    command(sim, "'do': 'Skip', 'step': 'c', 'index': 3", "Waiting");
    command(sim, "'do': 'Skip', 'step': 'never'", "Waiting");
    assert_null(sim_field(sim, KIND_WORKFLOW, "w", "status.steps.b"));
    expect(sim, "phase", "Failed");
    expect(sim, "steps.c.outputs.v", "[0,null,9]");
    expect(sim, "commands.c3.reason", "UnknownItem");
    expect(sim, "commands.c4.reason", "TooLate");
    assert_int_equal(kubelet_starts(sim, "w", "b"), 0);
    assert_int_equal(kubelet_starts(sim, "w", "c"), 1);
}

static void failed_items_are_restarted_skipped_or_made_to_succeed(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    start(sim,
          "{'name': 'a', 'forEach': {'count': 5, 'parallelism': 1}, 'outputs': {'v': 'int'},"
          " 'retry': {'limit': 1, 'delay': '1s', 'rules': [{'exitCodes': [2], 'action': 'Fail'}]},"
          " 'script': 'if $PAWL_INDEX = 4 sleep 100s; if $PAWL_INDEX = 0 flaky 2;"
          " if $PAWL_INDEX = 1 if $PAWL_ATTEMPT = 1 exit 2; if $PAWL_INDEX = 2 exit 3;"
          " if $PAWL_INDEX = 3 exit 3; output v=$PAWL_ATTEMPT'}, {'name': 'b', 'after': ['a']}");
    expect(sim, "steps.a.items.failed", "4");
    command(sim, "'do': 'Skip', 'step': 'a', 'index': 2", "Done");
    expect(sim, "steps.a.message",
           "4/5 items, 1 skipped, 3 failed: [0]: exit 1; [1]: exit 2; [3]: exit 3");
    command(sim, "'do': 'Restart', 'step': 'a', 'index': 2", "TooLate");
    command(sim, "'do': 'Succeed', 'step': 'a', 'index': 3, 'outputs': {'v': 30}", "Done");
    // They wait for item 4 to make room, and the step waits for them.
    command(sim, "'do': 'Restart', 'step': 'a', 'index': 1", "Done");
    command(sim, "'do': 'Restart', 'step': 'a', 'index': 0", "Done");
    expect(sim, "phase", "Succeeded");
    expect(sim, "steps.a.outputs.v", "[3,2,null,30,1]");
    expect(sim, "steps.a.errors", "null");

    sim_create(sim, KIND_WORKFLOW, "again", "{'resumeFrom': 'w'}");
    sim_expect(sim, KIND_WORKFLOW, "again", "status.phase", "Succeeded", MINUTE_MS);
    sim_expect(sim, KIND_WORKFLOW, "again", "status.steps.a.outputs.v", "[3,2,null,30,1]", 0);
    assert_int_equal(kubelet_starts(sim, "again", NULL), 0);
}

static void a_whole_loop_is_restarted_skipped_or_made_to_succeed(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    start(sim,
          "{'name': 'a', 'forEach': {'count': 3}, 'script': 'if $PAWL_ATTEMPT = 1"
          " if $PAWL_INDEX = 0 exit 1; if $PAWL_ATTEMPT = 1 if $PAWL_INDEX = 1 serve'},"
          "{'name': 'b', 'forEach': {'count': 9, 'parallelism': 2}, 'script': 'serve'},"
          "{'name': 'c', 'forEach': {'count': 2}, 'script': 'serve', 'outputs': {'v': 'int'}}");
    expect(sim, "steps.a.message", "2/3 items, 1 failed: [0]: exit 1");
    sim_run_for(sim, MINUTE_MS); // until the pods of b have started
    command(sim, "'do': 'Restart', 'step': 'a'", "Done");
    command(sim, "'do': 'Skip', 'step': 'b'", "Done");
    command(sim, "'do': 'Succeed', 'step': 'c', 'outputs': {'v': 1}", "OutputInvalid");
    command(sim, "'do': 'Succeed', 'step': 'c', 'outputs': {'v': [1, 'x']}", "OutputInvalid");
    command(sim, "'do': 'Succeed', 'step': 'c', 'outputs': {'v': [1, null]}", "Done");
    expect(sim, "phase", "Succeeded");
    expect(sim, "steps.c.outputs.v", "[1,null]");
    assert_int_equal(kubelet_starts(sim, "w", "a"), 5);
    assert_int_equal(kubelet_starts(sim, "w", "b"), 2);
}

static void the_lists_given_to_a_loop_are_reused_while_the_params_stay(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               "{'defaults': {'image': 'i'}, 'params': {'size': 2}, 'steps': ["
               "{'name': 'a', 'forEach': {'count': 'params.size'}, 'outputs': {'v': 'int'},"
               " 'script': 'sleep 100s; output v=0'},"
               "{'name': 'b', 'after': ['a'], 'script': 'true'}]}");
    expect(sim, "steps.a.phase", "Running");
    command(sim, "'do': 'Succeed', 'step': 'a', 'outputs': {'v': [7, 8]}", "Done");
    expect(sim, "phase", "Succeeded");
    static const char *const CHAIN[] = {"w", "second", "third"};
    for (size_t i = 1; i < COUNT_OF(CHAIN); i++) {
        sim_create(sim, KIND_WORKFLOW, CHAIN[i], "{'resumeFrom': '%s'}", CHAIN[i - 1]);
        sim_expect(sim, KIND_WORKFLOW, CHAIN[i], "status.phase", "Succeeded", 5 * MINUTE_MS);
        sim_expect(sim, KIND_WORKFLOW, CHAIN[i], "status.steps.a.outputs.v", "[7,8]", 0);
        assert_int_equal(kubelet_starts(sim, CHAIN[i], NULL), 0);
    }
    sim_create(sim, KIND_WORKFLOW, "other", "{'resumeFrom': 'w', 'params': {'size': 1}}");
    sim_expect(sim, KIND_WORKFLOW, "other", "status.phase", "Succeeded", 5 * MINUTE_MS);
    sim_expect(sim, KIND_WORKFLOW, "other", "status.steps.a.outputs.v", "[0]", 0);
    assert_int_equal(kubelet_starts(sim, "other", NULL), 2);
}

static void commands_come_while_where_still_picks_the_items(void **state) {
    Sim *sim = *state;
    Operator *process = sim_operator(sim);
    start(sim, "{'name': 'a', 'forEach': {'count': 200000, 'where': 'item > 199997'},"
               " 'outputs': {'v': 'int'}, 'script': 'output v=1'},"
               "{'name': 'b', 'forEach': {'count': 200000, 'where': 'item > 199997'}}");
    expect(sim, "steps.a.phase", "Waiting");
    operator_kill(process);
    assert_true(text_starts_with(
        json_string(sim_field(sim, KIND_WORKFLOW, "w", "status.steps.a.message")), "where has"));
    give(sim, "x", "'do': 'Restart', 'step': 'a', 'index': 0");
    give(sim, "y", "'do': 'Skip', 'step': 'a', 'index': 1");
    give(sim, "z", "'do': 'Skip', 'step': 'b'");
    operator_start(process);
    expect(sim, "phase", "Succeeded");
    expect(sim, "commands.x.reason", "NotStarted");
    expect(sim, "steps.a.outputs.v", "[1,null]");
    sim_create(sim, KIND_WORKFLOW, "again", "{'resumeFrom': 'w'}");
    sim_expect(sim, KIND_WORKFLOW, "again", "status.phase", "Succeeded", 5 * MINUTE_MS);
    assert_int_equal(kubelet_starts(sim, NULL, "a"), 1);
    assert_int_equal(kubelet_starts(sim, NULL, "b"), 2);
}

static void a_restarted_child_run_goes_on_from_the_last(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    start(sim,
          "{'name': 'sub', 'forEach': {'count': 2}, 'inputs': {'i': 'item'}, 'workflow': {"
          " 'steps': [{'name': 'a'}, {'name': 'b', 'after': ['a'], 'inputs': {'I': 'params.i'},"
          "  'script': 'if $I = 1 serve; exit 1'}], 'outputs': {'v': 'params.i'}}}");
    for (int round = 0; round < 2; round++) {
        expect(sim, "steps.sub.items.failed", "1");
        command(sim, "'do': 'Restart', 'step': 'sub', 'index': 0", "Done");
    }
    expect(sim, "steps.sub.items.failed", "1");
    command(sim, "'do': 'Succeed', 'step': 'sub', 'index': 1", "OutputInvalid");
    command(sim, "'do': 'Succeed', 'step': 'sub', 'index': 1, 'outputs': {'v': 5}", "Done");
    expect(sim, "phase", "Failed");
    sim_create(sim, KIND_WORKFLOW, "again", "{'resumeFrom': 'w'}");
    sim_expect(sim, KIND_WORKFLOW, "again", "status.phase", "Failed", MINUTE_MS);
    assert_int_equal(kubelet_starts(sim, NULL, "a"), 2);
    assert_int_equal(kubelet_starts(sim, NULL, "b"), 5);
}

static void a_mistaken_command_says_why_and_harms_nothing(void **state) {
    static const char *const MISTAKES[][3] = {
        {"'do': 'Skip', 'step': 'trian'", "UnknownStep",
         "no step is named \"trian\"; did you mean \"train\"?"},
        {"'do': 'Skip', 'step': 'train', 'index': 0", "UnknownItem",
         "train has no forEach; leave out index"},
        {"'do': 'Skip', 'step': 'early'", "TooLate", "early has ended as Succeeded"},
        {"'do': 'Restart', 'step': 'late'", "NotStarted", "late has not started"},
        {"'do': 'Skip', 'step': 'train', 'outputs': {'rows': 1}", "NotApplicable",
         "only Succeed takes outputs"},
        {"'do': 'Succeed', 'step': 'train'", "OutputInvalid",
         "output rows is missing; give each that the step declares"},
        {"'do': 'Succeed', 'step': 'train', 'outputs': {'rows': 1.5}", "OutputInvalid",
         "output rows must be an int, but is \"1.5\""},
        {"'do': 'Succeed', 'step': 'train', 'outputs': {'row': 1}", "OutputInvalid",
         "train has no output named \"row\"; did you mean \"rows\"?"},
    };
    Sim *sim = *state;
    sim_operator(sim);
    start(sim,
          "{'name': 'early'}, {'name': 'late', 'after': ['train']},"
          "{'name': 'train', 'outputs': {'rows': 'int'}, 'script': 'sleep 100s; output rows=3'}");
    expect(sim, "steps.early.phase", "Succeeded");
    for (size_t i = 0; i < COUNT_OF(MISTAKES); i++) {
        command(sim, MISTAKES[i][0], MISTAKES[i][1]);
        expect(sim, text_format(sim->arena, "commands.c%zu.message", i), MISTAKES[i][2]);
    }
    expect(sim, "phase", "Succeeded");
    assert_int_equal(kubelet_starts(sim, "w", NULL), 3);
}

static void an_index_on_a_child_run_points_to_the_item_inside(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    start(sim, "{'name': 'sub', 'workflow': {'steps': ["
               " {'name': 'a', 'forEach': {'count': 2}, 'script': 'sleep 100s'}]}}");
    expect(sim, "steps.sub.phase", "Running");
    command(sim, "'do': 'Restart', 'step': 'sub', 'index': 1", "UnknownItem");
    expect(sim, "commands.c0.message",
           "sub has no forEach; for an item inside its child run, give the command to that run, "
           "with the inner step's name and the index");
    expect(sim, "phase", "Succeeded");
    assert_int_equal(kubelet_starts(sim, NULL, "a"), 2);
}

static void a_result_or_a_cancel_beats_a_command_that_is_seen_with_it(void **state) {
    Sim *sim = *state;
    Operator *process = sim_operator(sim);
    start(sim, "{'name': 'a', 'script': 'sleep 10s'}, {'name': 'b', 'script': 'serve'}");
    expect(sim, "steps.a.phase", "Running");
    operator_kill(process);
    sim_run_for(sim, 20 * SECOND_MS);
    give(sim, "x", "'do': 'Restart', 'step': 'a'");
    give(sim, "y", "'do': 'Succeed', 'step': 'b'");
    sim_patch(sim, KIND_WORKFLOW, "w", "{'spec': {'cancel': true}}");
    operator_start(process);
    expect(sim, "phase", "Aborted");
    expect(sim, "commands.x.reason", "TooLate");
    expect(sim, "commands.y.reason", "TooLate");
    assert_int_equal(kubelet_starts(sim, "w", "a"), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_restart_acts_once_whichever_write_the_operator_crashes_at),
        SIM_TEST(a_restart_ends_the_wait_for_a_retry_a_sleep_and_a_service),
        SIM_TEST(dependents_wait_for_the_stopped_attempt_and_get_the_given_outputs),
        SIM_TEST(a_command_for_what_is_still_to_come_waits_for_its_turn),
        SIM_TEST(failed_items_are_restarted_skipped_or_made_to_succeed),
        SIM_TEST(a_whole_loop_is_restarted_skipped_or_made_to_succeed),
        SIM_TEST(the_lists_given_to_a_loop_are_reused_while_the_params_stay),
        SIM_TEST(commands_come_while_where_still_picks_the_items),
        SIM_TEST(a_restarted_child_run_goes_on_from_the_last),
        SIM_TEST(a_mistaken_command_says_why_and_harms_nothing),
        SIM_TEST(an_index_on_a_child_run_points_to_the_item_inside),
        SIM_TEST(a_result_or_a_cancel_beats_a_command_that_is_seen_with_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
