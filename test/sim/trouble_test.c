// Objects that cannot be planned: each fails alone, and says why.
#include "sim.h"

#include "workflow/workflow.h"

#define ENDLESS                                                                              \
    "{'steps': [{'name': 'a', 'image': 'i', 'script': 'serve'}], 'finally': [{'name': 'f', " \
    "'image': 'i', 'script': 'true'}]}"
#define CYCLE                                                  \
    "{'steps': [{'name': 'a', 'after': ['b'], 'sleep': '1s'}," \
    " {'name': 'b', 'after': ['a'], 'sleep': '1s'}]}"
#define HEALTHY "{'steps': [{'name': 'a', 'image': 'i', 'script': 'true'}]}"

// The real planner, and then a bug if the run is labelled for one.
static void plan_with_bugs(Plan *plan) {
    WORKFLOW_CONTROLLER.plan(plan);
    const char *bug = object_label(plan->snapshot->self, "pawl.dev/bug");
    CHECK(!text_equal(bug, "check"));
    if (text_equal(bug, "memory"))
        arena_alloc(plan->arena, 1, (size_t)1 << 30);
}

static Operator *start_buggy_operator(Sim *sim) {
    Operator *process = operator_new(sim);
    Controller *buggy = arena_copy(sim->arena, &WORKFLOW_CONTROLLER, sizeof *buggy);
    buggy->plan = plan_with_bugs;
    ControllerTable *table = arena_copy(sim->arena, process->options.table, sizeof *table);
    table->controllers = arena_copy(sim->arena, &buggy, sizeof buggy);
    table->controller_count = 1;
    process->options.table = table;
    sim->expects_panics = true;
    operator_start(process);
    return process;
}

static void set_bug(Sim *sim, const char *bug) {
    sim_patch(sim, KIND_WORKFLOW, "w", "{'metadata': {'labels': {'pawl.dev/bug': '%s'}}}", bug);
}

static const char *message_of(const Sim *sim, const char *run) {
    return json_string(sim_field(sim, KIND_WORKFLOW, run, "status.message"));
}

static void expect_system_error(Sim *sim, const char *bug, const char *words) {
    Operator *process = start_buggy_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w", ENDLESS);
    sim_expect(sim, KIND_WORKFLOW, "w", "status.steps.a.phase", "Running", MINUTE_MS);
    set_bug(sim, bug);
    sim_expect(sim, KIND_WORKFLOW, "w", "status.failedAttempts", "4", MINUTE_MS);
    assert_contains(message_of(sim, "w"), words);
    assert_int_equal(sim_pod(sim, "w", "a")->stage, STAGE_RUNNING);

    sim_create(sim, KIND_WORKFLOW, "healthy", HEALTHY);
    sim_expect(sim, KIND_WORKFLOW, "healthy", "status.phase", "Succeeded", 2 * SECOND_MS);
    operator_crash(process); // the count is in the status, so it goes on from there
    sim_expect(sim, KIND_WORKFLOW, "w", "status.phase", "Failed", 5 * MINUTE_MS);
    sim_expect(sim, KIND_WORKFLOW, "w", "status.reason", "SystemError", 0);
    sim_expect(sim, KIND_WORKFLOW, "w", "status.failedAttempts", "11", 0);
    assert_contains(message_of(sim, "w"), words);
    sim_expect_tidy(sim, MINUTE_MS);
    assert_int_equal(kubelet_starts(sim, "w", "f"), 0);
}

static void a_failed_check_ends_its_run_alone(void **state) {
    expect_system_error(*state, "check", "check failed");
}

static void a_round_that_needs_too_much_memory_ends_its_run_alone(void **state) {
    expect_system_error(*state, "memory", "MiB of memory");
}

static void a_failed_round_acts_on_nothing_and_is_forgotten_once_one_works(void **state) {
    Sim *sim = *state;
    sim_create(sim, KIND_WORKFLOW, "w", HEALTHY);
    set_bug(sim, "check");
    start_buggy_operator(sim);
    sim_expect(sim, KIND_WORKFLOW, "w", "status.failedAttempts", "5", MINUTE_MS);
    assert_int_equal(etcd_count(sim, KIND_POD), 0);
    assert_null(sim_field(sim, KIND_WORKFLOW, "w", "status.steps"));
    set_bug(sim, "none");
    sim_expect(sim, KIND_WORKFLOW, "w", "status.phase", "Succeeded", MINUTE_MS);
    assert_null(sim_field(sim, KIND_WORKFLOW, "w", "status.failedAttempts"));
}

static void a_run_that_cannot_be_planned_can_be_deleted(void **state) {
    Sim *sim = *state;
    start_buggy_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w", ENDLESS);
    sim_expect(sim, KIND_WORKFLOW, "w", "status.steps.a.phase", "Running", MINUTE_MS);
    set_bug(sim, "check");
    sim_delete(sim, KIND_WORKFLOW, "w");
    sim_expect_gone(sim, KIND_WORKFLOW, "w", 5 * MINUTE_MS);
    sim_expect_tidy(sim, MINUTE_MS);
}

static const char *nested(Arena *arena, const char *open, const char *core, const char *close,
                          int depth) {
    Builder text = {.arena = arena};
    for (int i = 0; i < depth; i++)
        builder_add(&text, open);
    builder_add(&text, core);
    for (int i = 0; i < depth; i++)
        builder_add(&text, close);
    return text.data;
}

// The model validates no spec, so these also stand for what an older CRD would let through.
static void each_poisonous_spec_fails_alone(void **state) {
    Sim *sim = *state;
    Arena *arena = sim->arena;
    const char *specs[] = {
        "null",
        "{'steps': null}",
        "{'steps': [null, 7, {'name': null}]}",
        "{'steps': [{'name': 'a', 'after': ['a'], 'sleep': '1s'}]}",
        (CYCLE),
        "{'steps': [{'name': 'a', 'image': 'i', 'script': 'true', 'forEach': {'count': 1e18}}]}",
        "{'resumeFrom': 'w6'}",
        text_format(arena, "{'steps': [{'name': 'a', 'sleep': '1s', 'when': '%s'}]}",
                    nested(arena, "(", "true", ")", 50000)),
        nested(arena, "{'steps': [{'name': 'a', 'workflow': ", HEALTHY, "}]}", 100),
    };
    sim_operator(sim);
    for (size_t i = 0; i < COUNT_OF(specs); i++)
        sim_create(sim, KIND_WORKFLOW, text_format(arena, "w%zu", i), "%s", specs[i]);
    sim_create(sim, KIND_WORKFLOW, "healthy", HEALTHY);
    sim_expect(sim, KIND_WORKFLOW, "healthy", "status.phase", "Succeeded", 2 * SECOND_MS);
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        const char *name = text_format(arena, "w%zu", i);
        sim_expect(sim, KIND_WORKFLOW, name, "status.phase", "Failed", MINUTE_MS);
        assert_false(text_is_empty(message_of(sim, name)));
    }
    sim_expect_tidy(sim, MINUTE_MS);
    assert_int_equal(kubelet_starts(sim, NULL, NULL), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(a_failed_check_ends_its_run_alone),
        SIM_TEST(a_round_that_needs_too_much_memory_ends_its_run_alone),
        SIM_TEST(a_failed_round_acts_on_nothing_and_is_forgotten_once_one_works),
        SIM_TEST(a_run_that_cannot_be_planned_can_be_deleted),
        SIM_TEST(each_poisonous_spec_fails_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
