// Outputs that may not be what their step meant to give.
#define PATIENCE_MS MINUTE_MS

#include "runs.h"

static void a_line_that_may_belong_to_a_string_gives_a_warning(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "cut",
               RUN("'steps': [{'name': 'a', 'forEach': {'count': 2}, 'outputs': {'s': 'string'},"
                   " 'script': 'output s=FOO=1; output BAR=2'}]"));
    sim_create(sim, KIND_WORKFLOW, "extra",
               RUN("'steps': [{'name': 'a', 'outputs': {'n': 'int'}, 'script': 'output n=1; output "
                   "m=2'}]"));
    expect(sim, "cut", "phase", "Succeeded");
    assert_contains(json_string(sim_field(sim, KIND_WORKFLOW, "cut", "status.message")),
                    "warning: a: line 2 of $PAWL_OUTPUT, \"BAR=2\", names no declared output");
    expect(sim, "extra", "phase", "Succeeded");
    assert_null(sim_field(sim, KIND_WORKFLOW, "extra", "status.message"));
}

static void a_result_that_an_older_version_may_have_spoilt_is_not_reused(void **state) {
    static const char *const SPOILT[] = {"{'v': [12345678901234567000]}", "{'v': ['ready\\r']}"};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(SPOILT); i++) {
        Sim *sim = sim_new_unchecked(1);
        sim_operator(sim);
        sim_create(sim, KIND_WORKFLOW, "old",
                   RUN("'steps': [{'name': 'a', 'cache': {}, 'outputs': {'v': 'list'}, 'script': "
                       "'output v=[1]'}]"));
        expect(sim, "old", "phase", "Succeeded");
        sim_run_for(sim, MINUTE_MS);
        const char *entry = etcd_list(sim, sim->arena, KIND_CACHED_RESULT).items[0]->name;
        sim_patch(sim, KIND_CACHED_RESULT, text_copy(sim->arena, entry),
                  "{'spec': {'outputs': %s}}", SPOILT[i]);
        const Stored *old = sim_get(sim, KIND_WORKFLOW, "old");
        Json *status = json_deep_copy(sim->arena, old->status);
        json_set(json_edit_object(json_edit_object(status, "steps"), "a"), "outputs",
                 json_literal(sim->arena, SPOILT[i]));
        registry_set_status(sim, old, status);

        sim_create(sim, KIND_WORKFLOW, "new", "{'resumeFrom': 'old'}");
        expect(sim, "new", "steps.a.outputs.v", "[1]");
        assert_int_equal(kubelet_starts(sim, "new", "a"), 1);
        sim_finish(sim);
    }
}

static void a_large_measurement_reaches_a_child_run(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [{'name': 'a', 'outputs': {'g': 'number'}, 'script': 'output "
                   "g=1.2345678901234567e19'},"
                   " {'name': 'b', 'inputs': {'g': 'steps.a.outputs.g'}, 'workflow': {'steps': "
                   "[{'name': 'c', 'sleep': '1s'}]}}]"));
    expect(sim, "w", "phase", "Succeeded");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(a_line_that_may_belong_to_a_string_gives_a_warning),
        cmocka_unit_test(a_result_that_an_older_version_may_have_spoilt_is_not_reused),
        SIM_TEST(a_large_measurement_reaches_a_child_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
