// A forEach's `matrix` and `where`.
#define PATIENCE_MS HOUR_MS

#include "runs.h"

#define ECHOES "'script': 'output v=$V', 'outputs': {'v': 'int'}"

// Some 600 KB of work, so that a few items take several stretches and rounds.
#define COSTLY "size(range(6000)) > 0 and "

static void cells_come_in_the_order_of_their_names_and_are_numbered_as_they_pass(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'params': {'ones': [1, 2, 3]}, 'steps': [{'name': 'a', " ECHOES ","
                   " 'forEach': {'matrix': {'b': 'params.ones', 'a': [10, 20]},"
                   "             'where': 'item.b != 2'},"
                   " 'inputs': {'V': '100 * index + item.a + item.b'}},"
                   " {'name': 'b', " ECHOES ", 'inputs': {'V': 'item'},"
                   "  'forEach': {'itemsFrom': 'steps.a.outputs.v', 'where': 'item > 200'}},"
                   " {'name': 'none', " ECHOES ", 'forEach': {'count': 9, 'where': 'item > 9'}},"
                   " {'name': 'empty', " ECHOES ", 'forEach': {'matrix': {'a': [1], 'b': []}}}]"));
    expect(sim, "w", "phase", "Succeeded");
    expect(sim, "w", "steps.a.outputs.v", "[11,113,221,323]");
    expect(sim, "w", "steps.b.outputs.v", "[221,323]");
    expect(sim, "w", "steps.none.outputs.v", "[]");
    expect(sim, "w", "steps.empty.outputs.v", "[]");
}

static void a_million_cells_take_little_status_and_survive_crashes(void **state) {
    Sim *sim = *state;
    Operator *process = sim_operator(sim);
    process->crash_at_write = 9;
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [{'name': 'a', " ECHOES ","
                   " 'forEach': {'matrix': {'a': 'range(1000)', 'b': 'range(1000)'},"
                   "             'where': 'item.a == 333 * item.b'},"
                   " 'inputs': {'V': 'item.a + item.b'}}]"));
    expect(sim, "w", "steps.a.outputs.v", "[0,334,668,1002]");
    assert_int_equal(kubelet_starts(sim, "w", "a"), 4);
    const Json *status = sim_field(sim, KIND_WORKFLOW, "w", "status");
    assert_in_range(strlen(json_encode(sim->arena, status)), 1, 4096);

    sim_create(sim, KIND_WORKFLOW, "all",
               RUN("'steps': [{'name': 'a', 'script': 'serve', 'forEach': {'parallelism': 2,"
                   " 'matrix': {'a': 'range(1000)', 'b': 'range(1000)'}}}]"));
    expect(sim, "all", "steps.a.items.total", "1000000");
    expect(sim, "all", "steps.a.phase", "Running");
    status = sim_field(sim, KIND_WORKFLOW, "all", "status");
    assert_in_range(strlen(json_encode(sim->arena, status)), 1, 4096);
}

static void a_fault_in_a_late_cell_fails_the_step_before_any_pod(void **state) {
    static const char *const CASES[][2] = {
        {"'matrix': {'a': 'range(30)'}, 'where': '" COSTLY "1 / (item.a - 29) < 0'",
         "forEach.where, for [a=29]: column 29: division by zero"},
        {"'count': 3, 'where': 'item'",
         "forEach.where, for [0]: it is a number, not true or false"},
        {"'matrix': {'a': 'run.name'}", "forEach.matrix.a: \"run.name\" is a string, but must be"},
        {"'matrix': {'a': 'range(1001)', 'b': 'range(998 + size(run.name))'}, 'where': false",
         "1001000 items are more than the limit"},
        {"'count': 9, 'where': 'item < 2', 'minSuccesses': 3", "there are only 2 items"},
    };
    Sim *sim = *state;
    sim_operator(sim);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *name = text_format(sim->arena, "w%zu", i);
        sim_create(sim, KIND_WORKFLOW, name,
                   RUN("'steps': [{'name': 'a', 'script': 's', 'forEach': {%s}}]"), CASES[i][0]);
        expect(sim, name, "phase", "Failed");
        assert_contains(json_string(sim_field(sim, KIND_WORKFLOW, name, "status.message")),
                        CASES[i][1]);
    }
    assert_int_equal(etcd_count(sim, KIND_POD), 0);
}

static void failed_cells_are_named_and_a_resume_runs_only_those(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [{'name': 'a', 'outputs': {'v': 'int'},"
                   " 'forEach': {'matrix': {'a': 'range(5)', 'b': ['x', 'y', 'z']},"
                   "             'where': '" COSTLY "item.b != `y`',"
                   "             'parallelism': 1, 'failurePolicy': 'Finish'},"
                   " 'inputs': {'V': 'item.a', 'B': 'item.b'},"
                   " 'script': 'if $PAWL_WORKFLOW = w if $B = z exit 3; output v=$V'}]"));
    expect(sim, "w", "phase", "Failed");
    assert_contains(json_string(sim_field(sim, KIND_WORKFLOW, "w", "status.message")),
                    "5 of 10 items failed: [1,3,5,7,9] (a=0,b=z; a=1,b=z; a=2,b=z; ...): ");
    sim_create(sim, KIND_WORKFLOW, "again", "{'resumeFrom': 'w'}");
    expect(sim, "again", "steps.a.outputs.v", "[0,0,1,1,2,2,3,3,4,4]");
    assert_int_equal(kubelet_starts(sim, "again", "a"), 5);
}

static void a_matrix_that_grows_finds_its_old_cells_in_the_cache(void **state) {
    static const char *const LISTS[] = {"[1, 2]", "[0, 1, 2]"};
    Sim *sim = *state;
    sim_operator(sim);
    for (size_t i = 0; i < COUNT_OF(LISTS); i++) {
        const char *name = i ? "grown" : "first";
        sim_create(sim, KIND_WORKFLOW, name,
                   RUN("'steps': [{'name': 'a', " ECHOES ", 'cache': {'version': 1},"
                       " 'forEach': {'matrix': {'a': [10, 20], 'b': %s}},"
                       " 'inputs': {'V': 'item.a + item.b'}}]"),
                   LISTS[i]);
        expect(sim, name, "phase", "Succeeded");
    }
    expect(sim, "grown", "steps.a.outputs.v", "[10,11,12,20,21,22]");
    assert_int_equal(kubelet_starts(sim, "grown", "a"), 2);
}

static void cells_that_differ_in_no_input_are_cached_apart(void **state) {
    static const struct {
        const char *name, *trials, *cache;
        int starts;
    } RUNS[] = {
        {"first", "[1, 2]", "{}", 2},
        {"more", "[0, 1, 2]", "{}", 1},
        {"shared", "[1, 2]", "{'ignore': ['index']}", 1},
    };
    Sim *sim = *state;
    sim_operator(sim);
    for (size_t i = 0; i < COUNT_OF(RUNS); i++) {
        sim_create(sim, KIND_WORKFLOW, RUNS[i].name,
                   RUN("'steps': [{'name': 'a', " ECHOES ", 'cache': %s, 'inputs': {'V': 'item.a'},"
                       " 'forEach': {'matrix': {'a': [7], 'trial': %s}, 'parallelism': 1}}]"),
                   RUNS[i].cache, RUNS[i].trials);
        expect(sim, RUNS[i].name, "phase", "Succeeded");
        assert_int_equal(kubelet_starts(sim, RUNS[i].name, "a"), RUNS[i].starts);
    }
}

static void commands_and_a_cancel_meet_a_step_that_is_still_choosing(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(
        sim, KIND_WORKFLOW, "w",
        RUN("'commands': {'c': {'do': 'Succeed', 'step': 'a', 'index': 1, 'outputs': {'v': 7}}},"
            "'steps': [{'name': 'a', " ECHOES ", 'inputs': {'V': 'item'},"
            " 'forEach': {'count': 60, 'where': '" COSTLY "item %% 29 == 1'}}]"));
    expect(sim, "w", "steps.a.outputs.v", "[1,7,59]");

    sim_create(sim, KIND_WORKFLOW, "long",
               RUN("'steps': [{'name': 'a', 'script': 's',"
                   " 'forEach': {'count': 5000, 'where': '" COSTLY "true'}}]"));
    expect(sim, "long", "steps.a.phase", "Waiting");
    assert_contains(json_string(sim_field(sim, KIND_WORKFLOW, "long", "status.steps.a.message")),
                    "of 5000 items");
    sim_patch(sim, KIND_WORKFLOW, "long", "{'spec': {'cancel': true}}");
    expect(sim, "long", "phase", "Aborted");
    expect(sim, "long", "steps.a.phase", "Aborted");
    assert_int_equal(kubelet_starts(sim, "long", "a"), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(cells_come_in_the_order_of_their_names_and_are_numbered_as_they_pass),
        SIM_TEST(a_million_cells_take_little_status_and_survive_crashes),
        SIM_TEST(a_fault_in_a_late_cell_fails_the_step_before_any_pod),
        SIM_TEST(failed_cells_are_named_and_a_resume_runs_only_those),
        SIM_TEST(commands_and_a_cancel_meet_a_step_that_is_still_choosing),
        SIM_TEST(a_matrix_that_grows_finds_its_old_cells_in_the_cache),
        SIM_TEST(cells_that_differ_in_no_input_are_cached_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
