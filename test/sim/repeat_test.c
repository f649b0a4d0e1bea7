// `repeat`.
#define PATIENCE_MS HOUR_MS

#include "runs.h"

#define ECHOES "'script': 'output v=$V', 'outputs': {'v': 'int'}"

// Doubles its input, from 1, until that reaches `params.goal`.
#define DOUBLES "'inputs': {'V': '2 * (previous.v ?? 1)'}, "
#define UNTIL_GOAL "'repeat': {'until': 'outputs.v >= params.goal'}"

static void a_long_loop_keeps_one_turn_and_survives_a_crash(void **state) {
    Sim *sim = *state;
    sim_operator(sim)->crash_at_write = 40;
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'keepPods': 'None', 'steps': [{'name': 'a', " ECHOES ","
                   " 'inputs': {'V': '(previous.v ?? 0) + iteration'},"
                   " 'repeat': {'until': 'iteration == 199', 'limit': 200}}]"));
    expect(sim, "w", "steps.a.turns", "150");
    const Json *step = sim_field(sim, KIND_WORKFLOW, "w", "status.steps.a");
    assert_in_range(strlen(json_encode(sim->arena, step)), 1, 300);
    expect(sim, "w", "phase", "Succeeded");
    expect(sim, "w", "steps.a.outputs.v", "19900");
    expect(sim, "w", "steps.a.turns", "200");
    expect(sim, "w", "steps.a.previous", "null");
    assert_int_equal(kubelet_starts(sim, "w", "a"), 200);
}

static void each_turn_has_its_own_retries_and_waits_for_the_delay(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [{'name': 'a', 'outputs': {'v': 'int'}, 'inputs': {'V': 'attempt'},"
                   " 'script': 'if $PAWL_ATTEMPT = 1 exit 1; output v=$V',"
                   " 'retry': {'limit': 1, 'delay': '0s'},"
                   " 'repeat': {'until': 'iteration == 2', 'delay': '10m'}}]"));
    expect(sim, "w", "steps.a.turns", "1");
    assert_contains(text_at(sim, "w", "message"), "the next turn is at");
    expect(sim, "w", "reason", "null");
    expect(sim, "w", "steps.a.outputs.v", "2");
    assert_int_equal(kubelet_starts(sim, "w", "a"), 6);
    assert_in_range(sim->now_ms, 20 * MINUTE_MS, 22 * MINUTE_MS);
}

static void each_item_loops_by_itself(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [{'name': 'a', " ECHOES ", 'forEach': {'items': [1, 3, 50]},"
                   " 'inputs': {'V': '2 * (previous.v ?? item)'},"
                   " 'repeat': {'until': 'outputs.v > 20'}}]"));
    expect(sim, "w", "steps.a.outputs.v", "[32,24,100]");
    assert_int_equal(kubelet_starts(sim, "w", "a"), 5 + 3 + 1);
}

static void a_loop_that_fails_says_why(void **state) {
    static const char *const CASES[][3] = {
        {"'until': 'outputs.v > 99', 'limit': 3", "RepeatLimit",
         "is still false at the limit of 3 turns; the last gave {\"v\":8}"},
        {"'until': 'outputs.v'", "ExpressionError", "in turn 0: \"outputs.v\" is a number"},
        {"'until': '1 / (iteration - 1) > 0'", "ExpressionError", "repeat.until, in turn 1: "},
    };
    Sim *sim = *state;
    sim_operator(sim);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *name = text_format(sim->arena, "w%zu", i);
        sim_create(sim, KIND_WORKFLOW, name,
                   RUN("'steps': [{'name': 'a', " DOUBLES ECHOES
                       ", 'retry': {'limit': 5}, 'repeat': {%s}}]"),
                   CASES[i][0]);
        expect(sim, name, "phase", "Failed");
        expect(sim, name, "reason", CASES[i][1]);
        assert_contains(text_at(sim, name, "message"), CASES[i][2]);
    }
    expect(sim, "w0", "steps.a.partialOutputs.v", "8");
    assert_int_equal(kubelet_starts(sim, "w0", "a"), 3);
}

static void a_resume_goes_on_at_the_turn_that_failed(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'params': {'goal': 32}, 'steps': [{'name': 'a', " DOUBLES UNTIL_GOAL ","
                   " 'script': 'if $PAWL_WORKFLOW = w if $V = 16 exit 3; output v=$V',"
                   " 'outputs': {'v': 'int'}}]"));
    expect(sim, "w", "phase", "Failed");
    sim_create(sim, KIND_WORKFLOW, "again", "{'resumeFrom': 'w'}");
    expect(sim, "again", "steps.a.outputs.v", "32");
    assert_int_equal(kubelet_starts(sim, "again", "a"), 2);
    expect(sim, "again", "phase", "Succeeded");

    // An earlier turn might have met another `until`.
    static const char *const SOURCES[] = {"w", "again"};
    for (size_t i = 0; i < COUNT_OF(SOURCES); i++) {
        const char *name = text_format(sim->arena, "lower-%s", SOURCES[i]);
        sim_create(sim, KIND_WORKFLOW, name, "{'resumeFrom': '%s', 'params': {'goal': 4}}",
                   SOURCES[i]);
        expect(sim, name, "steps.a.outputs.v", "4");
    }
}

static void a_resume_after_the_limit_starts_over_unless_that_is_raised(void **state) {
    static const struct {
        const char *name, *source, *phase;
        int limit, starts;
    } RUNS[] = {
        {"w", "", "Failed", 3, 3},
        {"same", "'resumeFrom': 'w',", "Failed", 3, 3},
        {"raised", "'resumeFrom': 'w',", "Succeeded", 9, 2},
    };
    Sim *sim = *state;
    sim_operator(sim);
    for (size_t i = 0; i < COUNT_OF(RUNS); i++) {
        sim_create(sim, KIND_WORKFLOW, RUNS[i].name,
                   RUN("%s 'steps': [{'name': 'a', " DOUBLES ECHOES ","
                       " 'repeat': {'until': 'outputs.v == 32', 'limit': %d}}]"),
                   RUNS[i].source, RUNS[i].limit);
        expect(sim, RUNS[i].name, "phase", RUNS[i].phase);
        assert_int_equal(kubelet_starts(sim, RUNS[i].name, "a"), RUNS[i].starts);
    }
}

static void the_cache_keeps_a_whole_loop_under_all_that_it_reads(void **state) {
    static const struct {
        int goal, late, starts;
        const char *result;
    } RUNS[] = {{8, 0, 3, "8"}, {8, 0, 0, "8"}, {16, 0, 4, "16"}, {8, 1, 3, "11"}};
    Sim *sim = *state;
    sim_operator(sim);
    for (size_t i = 0; i < COUNT_OF(RUNS); i++) {
        const char *name = text_format(sim->arena, "w%zu", i);
        sim_create(sim, KIND_WORKFLOW, name,
                   RUN("'params': {'goal': %d, 'late': %d}, 'steps': [{'name': 'a', " ECHOES ","
                       " 'inputs': {'V': '2 * previous.v + params.late if iteration > 0 else 2'},"
                       " 'cache': {}, " UNTIL_GOAL "}]"),
                   RUNS[i].goal, RUNS[i].late);
        expect(sim, name, "steps.a.outputs.v", RUNS[i].result);
        assert_int_equal(kubelet_starts(sim, name, "a"), RUNS[i].starts);
    }
}

// `poll` has no inputs, so it would be reused if one turn's child run resumed another's.
#define CHILD_LOOP(delay, work)                                                   \
    RUN("'params': {'goal': 8}, 'steps': [{'name': 'a', " DOUBLES                 \
        " 'repeat': {'until': 'outputs.v >= params.goal', 'delay': '" delay "'}," \
        " 'workflow': {'steps': [{'name': 'poll', 'script': 's'},"                \
        "   {'name': 'work', 'after': ['poll'], 'inputs': {'V': 'params.V'},"     \
        "    'script': '" work "output v=$V', 'outputs': {'v': 'int'}}],"         \
        "  'outputs': {'v': 'steps.work.outputs.v'}}}]")

static void a_child_run_is_resumed_only_within_its_turn(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w", CHILD_LOOP("10m", ""));
    expect(sim, "w", "steps.a.turns", "1");
    sim_patch(sim, KIND_WORKFLOW, "w", "{'spec': {'cancel': true}}");
    expect(sim, "w", "phase", "Aborted");
    sim_create(sim, KIND_WORKFLOW, "again", "{'resumeFrom': 'w'}");
    expect(sim, "again", "steps.a.outputs.v", "8");
    assert_int_equal(kubelet_starts(sim, NULL, "poll"), 3);

    sim_create(sim, KIND_WORKFLOW, "fails", CHILD_LOOP("0s", "if $V = 4 exit 3; "));
    expect(sim, "fails", "phase", "Failed");
    sim_create(sim, KIND_WORKFLOW, "fails-again", "{'resumeFrom': 'fails'}");
    expect(sim, "fails-again", "phase", "Failed");
    assert_int_equal(kubelet_starts(sim, NULL, "poll"), 3 + 2);
    assert_int_equal(kubelet_starts(sim, NULL, "work"), 3 + 3);
}

static void a_restart_repeats_the_turn(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'params': {'goal': 8}, 'steps': [{'name': 'a', " DOUBLES UNTIL_GOAL ","
                   " 'script': 'if $V = 4 if $PAWL_ATTEMPT = 1 serve; output v=$V',"
                   " 'outputs': {'v': 'int'}}]"));
    expect(sim, "w", "steps.a.turns", "1");
    expect(sim, "w", "steps.a.phase", "Running");
    sim_patch(sim, KIND_WORKFLOW, "w",
              "{'spec': {'commands': {'c': {'do': 'Restart', 'step': 'a'}}}}");
    expect(sim, "w", "steps.a.outputs.v", "8");
    assert_int_equal(kubelet_starts(sim, "w", "a"), 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(a_long_loop_keeps_one_turn_and_survives_a_crash),
        SIM_TEST(each_turn_has_its_own_retries_and_waits_for_the_delay),
        SIM_TEST(each_item_loops_by_itself),
        SIM_TEST(a_loop_that_fails_says_why),
        SIM_TEST(a_resume_goes_on_at_the_turn_that_failed),
        SIM_TEST(a_resume_after_the_limit_starts_over_unless_that_is_raised),
        SIM_TEST(the_cache_keeps_a_whole_loop_under_all_that_it_reads),
        SIM_TEST(a_child_run_is_resumed_only_within_its_turn),
        SIM_TEST(a_restart_repeats_the_turn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
