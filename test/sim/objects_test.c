// What becomes of the object that a step creates, whatever becomes of the step.
#include "model/objects.h"
#include "sim.h"

#define STEP(script, fields)                                                                \
    "{'name': 'a', 'object': {'manifest': {'apiVersion': 'sim/v1', 'kind': 'Job', "         \
    "'metadata': {'generateName': 'j-'}, 'spec': {'script': '" script "'}}, "               \
    "'succeeded': 'object.status.exitCode == 0', 'failed': 'object.status.exitCode != 0', " \
    "'outputs': {'v': 'object.status.v'}}" fields "}"
#define RUN(script, fields) "{'steps': [" STEP(script, fields) "]}"
#define CANCEL "{'spec': {'cancel': true}}"

static ModelObjects *start(Sim *sim) {
    Operator *process = operator_new(sim);
    process->options.settings.helper_image = "helper:1";
    operator_start(process);
    return model_objects_start(sim);
}

static void expect(Sim *sim, const char *path, const char *value) {
    sim_expect(sim, KIND_WORKFLOW, "w", path, value, 30 * MINUTE_MS);
}

static ModelObjects *start_running(Sim *sim, const char *spec) {
    ModelObjects *objects = start(sim);
    sim_create(sim, KIND_WORKFLOW, "w", "%s", spec);
    expect(sim, "status.steps.a.phase", "Running");
    return objects;
}

static void each_attempt_after_a_disruption_finds_the_same_object(void **state) {
    Sim *sim = *state;
    ModelObjects *objects = start_running(sim, RUN("sleep 5m; output v=7", ""));
    assert_contains(json_string(sim_field(sim, KIND_WORKFLOW, "w", "status.message")),
                    "a: waiting for Job j-");
    kubelet_evict(sim_pod(sim, "w", "a"), "EvictionByEvictionAPI");
    sim_run_for(sim, MINUTE_MS);
    kubelet_purge(sim_pod(sim, "w", "a"));
    expect(sim, "status.phase", "Succeeded");
    expect(sim, "status.steps.a.attempts", "3");
    expect(sim, "status.steps.a.outputs.v", "7");
    assert_int_equal(objects->made.count, 1);
    assert_false(objects->made.items[0]->is_deleted);
}

static void an_object_that_goes_between_two_pods_is_not_created_again(void **state) {
    Sim *sim = *state;
    ModelObjects *objects = start_running(sim, RUN("serve", ""));
    kubelet_purge(sim_pod(sim, "w", "a"));
    objects->made.items[0]->is_deleted = true;
    expect(sim, "status.reason", "ObjectMissing");
    assert_int_equal(objects->made.count, 1);
}

static void every_stop_deletes_the_object_across_a_crash_at_any_write(void **state) {
    static const struct {
        const char *spec, *patch;
        const char *deletion;
        bool loses_pod;
    } STOPS[] = {
        {RUN("serve", ""), CANCEL},
        {RUN("serve", ""), CANCEL, .loses_pod = true},
        {RUN("serve", ""), .deletion = "Background"},
        {RUN("serve", ""), .deletion = "Foreground"},
        {RUN("serve", ""), .deletion = "Background", .loses_pod = true},
        {RUN("serve", ", 'timeout': '1m'")},
        {RUN("serve", ", 'retry': {'disruptions': 0}"), .loses_pod = true},
        {RUN("serve", ""), "{'spec': {'commands': {'c': {'do': 'Skip', 'step': 'a'}}}}"},
        {"{'timeout': '1m', 'steps': [" STEP("serve", "") "]}"},
        {"{'steps': [" STEP("serve", "") ", {'name': 'b', 'image': 'i', 'script': "
                                         "'sleep 1m; exit 1'}]}"},
    };
    enum { CRASHES = 8 };
    (void)state;
    for (size_t i = 0; i < CRASHES * COUNT_OF(STOPS); i++) {
        Sim *sim = sim_new(i);
        ModelObjects *objects = start_running(sim, STOPS[i / CRASHES].spec);
        Operator *process = sim->operators.items[0];
        if (i % CRASHES)
            process->crash_at_write = process->writes + (int64_t)(i % CRASHES);
        if (STOPS[i / CRASHES].loses_pod)
            kubelet_purge(sim_pod(sim, "w", "a"));
        if (STOPS[i / CRASHES].patch)
            sim_patch(sim, KIND_WORKFLOW, "w", "%s", STOPS[i / CRASHES].patch);
        if (STOPS[i / CRASHES].deletion)
            registry_remove(sim, sim_get(sim, KIND_WORKFLOW, "w"), STOPS[i / CRASHES].deletion, -1);
        sim_expect_tidy(sim, 5 * MINUTE_MS);
        assert_int_equal(objects->made.count, 1);
        assert_true(objects->made.items[0]->is_deleted);
        sim_finish(sim);
    }
}

static void a_retry_makes_a_new_object_and_a_failed_one_stays(void **state) {
    Sim *sim = *state;
    ModelObjects *objects =
        start_running(sim, RUN("sleep 9s; flaky 1; output v=1", ", 'retry': {'limit': 1}"));
    expect(sim, "status.steps.a.reason", "ObjectFailed");
    expect(sim, "status.phase", "Succeeded");
    assert_int_equal(objects->made.count, 2);
    assert_false(objects->made.items[0]->is_deleted || objects->made.items[1]->is_deleted);
}

static void restart_replaces_the_object_and_succeed_leaves_it(void **state) {
    Sim *sim = *state;
    ModelObjects *objects = start_running(sim, RUN("serve", ""));
    sim_patch(sim, KIND_WORKFLOW, "w",
              "{'spec': {'commands': {'c': {'do': 'Restart', 'step': 'a'}}}}");
    sim_run_for(sim, MINUTE_MS);
    sim_patch(sim, KIND_WORKFLOW, "w",
              "{'spec': {'commands': {'d': {'do': 'Succeed', 'step': 'a', 'outputs': {'v': 3}}}}}");
    expect(sim, "status.phase", "Succeeded");
    expect(sim, "status.steps.a.outputs.v", "3");
    assert_int_equal(objects->made.count, 2);
    assert_true(objects->made.items[0]->is_deleted);
    assert_false(objects->made.items[1]->is_deleted);
}

static void a_pod_that_never_ran_needs_no_removal(void **state) {
    static const char *const SPECS[][2] = {{RUN("unschedulable", ""), "Unschedulable"},
                                           {RUN("stall ErrImagePull", ""), "ErrImagePull"}};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(SPECS); i++) {
        Sim *sim = sim_new(i);
        start(sim);
        sim_create(sim, KIND_WORKFLOW, "w", "%s", SPECS[i][0]);
        expect(sim, "status.reason", SPECS[i][1]);
        sim_patch(sim, KIND_WORKFLOW, "w", CANCEL);
        expect(sim, "status.phase", "Aborted");
        assert_int_equal(kubelet_starts(sim, NULL, NULL), 0);
        sim_finish(sim);
    }
}

static void an_object_that_cannot_be_deleted_gives_a_warning(void **state) {
    Sim *sim = *state;
    start_running(sim, RUN("serve", ""))->refuses_deletes = true;
    sim_patch(sim, KIND_WORKFLOW, "w", CANCEL);
    expect(sim, "status.phase", "Aborted");
    const Json *warning =
        json_find(sim_field(sim, KIND_WORKFLOW, "w", "status.conditions"), "reason", "ObjectLeft");
    assert_contains(json_get_string(warning, "message"), "may be left; delete it yourself");
}

static bool has_at_most_one_at_work(void *context) {
    assert_true(model_objects_at_work(context) <= 1);
    return false;
}

static void a_slot_is_held_until_the_object_is_done_or_deleted(void **state) {
    Sim *sim = *state;
    sim_create(sim, KIND_QUEUE, "q", "{'slots': 1}");
    ModelObjects *objects = start_running(sim, RUN("serve", ", 'queue': 'q'"));
    sim_create(sim, KIND_WORKFLOW, "other",
               "{'priority': 9, 'steps': [" STEP("sleep 1m", ", 'queue': 'q'") "]}");
    sim_run_for(sim, 10 * SECOND_MS);
    kubelet_purge(sim_pod(sim, "w", "a"));
    sim_run_until(sim, has_at_most_one_at_work, objects, MINUTE_MS);
    expect(sim, "status.steps.a.attempts", "2");
    sim_patch(sim, KIND_WORKFLOW, "w", CANCEL);
    sim_run_until(sim, has_at_most_one_at_work, objects, 3 * MINUTE_MS);
    sim_expect(sim, KIND_WORKFLOW, "other", "status.phase", "Succeeded", 0);
    sim_expect_tidy(sim, MINUTE_MS);
}

#define QUEUED_POD "{'name': 'b', 'image': 'i', 'script': 'true', 'queue': 'q'}"

// A step that took its place would wait for ever for its slot.
static void an_object_keeps_its_place_through_a_disruption(void **state) {
    Sim *sim = *state;
    sim_create(sim, KIND_QUEUE, "q", "{'slots': 1}");
    start_running(sim, "{'parallelism': 1, 'steps': [" STEP("sleep 5m; output v=7",
                                                            ", 'queue': 'q'") ", " QUEUED_POD "]}");
    for (int disruptions = 0; disruptions < 2; disruptions++) { // only the second has a delay
        kubelet_evict(sim_pod(sim, "w", "a"), "EvictionByEvictionAPI");
        sim_run_for(sim, MINUTE_MS);
    }
    expect(sim, "status.phase", "Succeeded");
}

static void an_item_keeps_its_place_from_one_that_is_restarted(void **state) {
    Sim *sim = *state;
    sim_create(sim, KIND_QUEUE, "q", "{'slots': 1}");
    start(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("sleep 5m; exit 1", ", 'queue': 'q', 'forEach': {'count': 2, 'parallelism': 1, "
                                       "'failurePolicy': 'Finish'}"));
    expect(sim, "status.steps.a.items.failed", "1");
    sim_run_for(sim, MINUTE_MS);
    sim_patch(sim, KIND_WORKFLOW, "w",
              "{'spec': {'commands': {'c': {'do': 'Restart', 'step': 'a', 'index': 0}}}}");
    for (int disruptions = 0; disruptions < 2; disruptions++) {
        kubelet_evict(sim_pod(sim, "w", "a"), "EvictionByEvictionAPI");
        sim_run_for(sim, MINUTE_MS);
    }
    expect(sim, "status.phase", "Failed");
    expect(sim, "status.steps.a.items.failed", "2");
}

static void a_run_whose_record_of_objects_is_gone_is_held(void **state) {
    Sim *sim = *state;
    start_running(sim, RUN("serve", ""));
    const Stored *run = sim_get(sim, KIND_WORKFLOW, "w");
    Json *status = json_shallow_copy(sim->arena, run->status);
    json_remove(status, "objects");
    registry_set_status(sim, run, status);
    expect(sim, "status.reason", "StateUnreadable");
}

static void a_computed_name_that_is_none_fails_before_any_pod(void **state) {
    static const char *const CASES[][2] = {{"{'name': 'params.path'}", "must not hold a slash"},
                                           {"{'name': 'params.none ?? null'}", "is null"},
                                           {"'params.empty'", "must give a map with a name"}};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Sim *sim = sim_new(i);
        start(sim);
        sim_create(
            sim, KIND_WORKFLOW, "w",
            "{'params': {'path': 'a/log', 'empty': {}}, 'steps': [{'name': 'a', 'object': "
            "{'manifest': {'apiVersion': 'v1', 'kind': 'Pod'}, 'computed': {'metadata': %s}}}]}",
            CASES[i][0]);
        expect(sim, "status.phase", "Failed");
        expect(sim, "status.reason", "InputInvalid");
        assert_contains(json_string(sim_field(sim, KIND_WORKFLOW, "w", "status.message")),
                        CASES[i][1]);
        assert_int_equal(kubelet_starts(sim, NULL, NULL), 0);
        sim_finish(sim);
    }
}

static void without_the_helper_the_run_fails_at_once(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w", "%s", RUN("serve", ""));
    expect(sim, "status.reason", "HelperMissing");
    assert_contains(json_string(sim_field(sim, KIND_WORKFLOW, "w", "status.message")),
                    "--helper-image");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(each_attempt_after_a_disruption_finds_the_same_object),
        SIM_TEST(an_object_that_goes_between_two_pods_is_not_created_again),
        cmocka_unit_test(every_stop_deletes_the_object_across_a_crash_at_any_write),
        SIM_TEST(a_retry_makes_a_new_object_and_a_failed_one_stays),
        SIM_TEST(restart_replaces_the_object_and_succeed_leaves_it),
        cmocka_unit_test(a_pod_that_never_ran_needs_no_removal),
        SIM_TEST(an_object_that_cannot_be_deleted_gives_a_warning),
        SIM_TEST(a_slot_is_held_until_the_object_is_done_or_deleted),
        SIM_TEST(an_object_keeps_its_place_through_a_disruption),
        SIM_TEST(an_item_keeps_its_place_from_one_that_is_restarted),
        SIM_TEST(a_run_whose_record_of_objects_is_gone_is_held),
        cmocka_unit_test(a_computed_name_that_is_none_fails_before_any_pod),
        SIM_TEST(without_the_helper_the_run_fails_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
