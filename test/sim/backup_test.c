// Objects from a backup, and finished runs whose spec changes.
#include "sim.h"

#include "api/backup.h"

#define ONE_STEP "{'steps': [{'name': 'a', 'image': 'i', 'script': 'true'}]}"

static const Json *back_up(Sim *sim, Kind kind, const char *name) {
    return json_parse_or_null(sim->arena, sim_get(sim, kind, name)->text);
}

// Under another name, so that the original may stay.
static void restore(Sim *sim, Kind kind, const Json *saved, const char *name) {
    Json *manifest = object_new(sim->arena, kind, SIM_NAMESPACE, name);
    static const char *const KEPT[] = {"labels", "annotations", "finalizers"};
    for (size_t i = 0; i < COUNT_OF(KEPT); i++)
        json_put(json_edit_object(manifest, "metadata"), KEPT[i],
                 json_get(json_get(saved, "metadata"), KEPT[i]));
    object_set_label(manifest, LABEL_RESTORED, "true");
    json_set(manifest, "spec", json_get(saved, "spec"));
    assert_int_equal(
        registry_create((Write){sim, sim->arena}, kind, SIM_NAMESPACE, manifest).status, 201);
}

static void restore_status(Sim *sim, Kind kind, const Json *saved, const char *name) {
    assert_null(sim_field(sim, kind, name, "status.phase"));
    registry_set_status(sim, sim_get(sim, kind, name), json_get(saved, "status"));
}

static const Json *finished_run(Sim *sim) {
    sim_create(sim, KIND_WORKFLOW, "w", ONE_STEP);
    sim_expect(sim, KIND_WORKFLOW, "w", "status.phase", "Succeeded", MINUTE_MS);
    sim_expect_tidy(sim, MINUTE_MS);
    return back_up(sim, KIND_WORKFLOW, "w");
}

static void a_finished_run_stays_finished_whenever_the_operator_crashes(void **state) {
    Sim *sim = *state;
    Operator *process = sim_operator(sim);
    const Json *saved = finished_run(sim);
    for (int64_t delay_ms = 0; delay_ms < 12 * SECOND_MS; delay_ms += 1500) {
        const char *name = text_format(sim->arena, "again-%d", (int)delay_ms);
        restore(sim, KIND_WORKFLOW, saved, name);
        sim_run_for(sim, delay_ms);
        operator_crash(process);
        sim_run_for(sim, 2 * MINUTE_MS);
        sim_expect(sim, KIND_WORKFLOW, name, "status.phase", "Succeeded", 0);
        assert_int_equal(kubelet_starts(sim, name, "a"), 0);
    }
    sim_create(sim, KIND_WORKFLOW, "resumed", "{'resumeFrom': 'again-0'}");
    sim_expect(sim, KIND_WORKFLOW, "resumed", "status.reason", "SourceMissing", MINUTE_MS);
}

static void a_status_that_comes_a_moment_later_is_left_its_place(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    const Json *saved = finished_run(sim);
    restore(sim, KIND_WORKFLOW, saved, "again");
    sim_run_for(sim, 3 * SECOND_MS);
    restore_status(sim, KIND_WORKFLOW, saved, "again");
    sim_run_for(sim, MINUTE_MS);
    assert_true(
        json_equal(sim_field(sim, KIND_WORKFLOW, "again", "status"), json_get(saved, "status")));
}

static void a_run_in_flight_waits_for_its_user(void **state) {
    Sim *sim = *state;
    Operator *process = sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               "{'steps': [{'name': 'a', 'image': 'i', 'script': 'sleep 1m'}]}");
    sim_expect(sim, KIND_WORKFLOW, "w", "status.steps.a.phase", "Running", MINUTE_MS);
    restore(sim, KIND_WORKFLOW, back_up(sim, KIND_WORKFLOW, "w"), "again");
    sim_expect(sim, KIND_WORKFLOW, "again", "status.reason", "Restored", MINUTE_MS);
    operator_crash(process);
    sim_run_for(sim, HOUR_MS);
    assert_int_equal(kubelet_starts(sim, "again", "a"), 0);
    sim_patch(sim, KIND_WORKFLOW, "again",
              "{'metadata': {'labels': {'" LABEL_RESTORED "': null}}}");
    sim_expect(sim, KIND_WORKFLOW, "again", "status.phase", "Succeeded", 5 * MINUTE_MS);
}

static void a_success_from_before_the_backup_fires_nothing_again(void **state) {
    Sim *sim = *state;
    static const char *const NAMES[] = {"down", "up"};
    sim_operator(sim);
    sim_create(sim, KIND_PIPELINE, "up", "{'template': " ONE_STEP "}");
    sim_create(sim, KIND_PIPELINE, "down",
               "{'template': " ONE_STEP ", 'triggers': [{'upstream': {'pipeline': 'up'}}]}");
    sim_run_for(sim, MINUTE_MS);
    sim_create(sim, KIND_WORKFLOW, "first", "{'pipeline': 'up'}");
    sim_expect(sim, KIND_PIPELINE, "down", "status.successes", "1", MINUTE_MS);
    const Json *saved[COUNT_OF(NAMES)];
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        saved[i] = back_up(sim, KIND_PIPELINE, NAMES[i]);
        sim_delete(sim, KIND_PIPELINE, NAMES[i]);
    }
    sim_run_for(sim, MINUTE_MS);
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        restore(sim, KIND_PIPELINE, saved[i], NAMES[i]);
        restore_status(sim, KIND_PIPELINE, saved[i], NAMES[i]);
    }
    sim_run_for(sim, HOUR_MS);
    sim_expect(sim, KIND_PIPELINE, "down", "status.fired", "1", 0);
    sim_create(sim, KIND_WORKFLOW, "second", "{'pipeline': 'up'}");
    sim_expect(sim, KIND_PIPELINE, "down", "status.successes", "2", MINUTE_MS);
}

static void a_backfill_is_not_done_again(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_PIPELINE, "p",
               "{'template': " ONE_STEP ", 'triggers': [{'cron': {'schedule': '0 12 * * *'}}],"
               " 'backfill': {'from': '2029-01-01', 'to': '2029-01-02'}}");
    sim_expect(sim, KIND_PIPELINE, "p", "status.backfill.phase", "Succeeded", HOUR_MS);
    restore(sim, KIND_PIPELINE, back_up(sim, KIND_PIPELINE, "p"), "again");
    sim_expect(sim, KIND_PIPELINE, "again", "status.backfill.phase", "Refused", MINUTE_MS);
    assert_null(sim_field(sim, KIND_PIPELINE, "again", "status.fired"));
}

static const char *admitted_run(const Sim *sim) {
    const Json *first = json_at(sim_field(sim, KIND_PIPELINE, "p", "status.notified"), 0);
    return text_copy(sim->arena, json_string(first));
}

static void a_backfill_in_flight_goes_on_within_its_limit(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_PIPELINE, "p",
               "{'template': {'steps': [{'name': 'a', 'sleep': '10m'}]},"
               " 'triggers': [{'cron': {'schedule': '0 12 * * *'}}], 'concurrency': {'limit': 1},"
               " 'backfill': {'from': '2029-01-01', 'to': '2029-01-03'}}");
    sim_run_for(sim, MINUTE_MS);
    const char *name = admitted_run(sim);
    const Json *pipeline = back_up(sim, KIND_PIPELINE, "p");
    const Json *run = back_up(sim, KIND_WORKFLOW, name);
    sim_delete(sim, KIND_PIPELINE, "p");
    sim_run_for(sim, MINUTE_MS);

    restore(sim, KIND_PIPELINE, pipeline, "p");
    restore_status(sim, KIND_PIPELINE, pipeline, "p");
    sim_run_for(sim, MINUTE_MS);
    restore(sim, KIND_WORKFLOW, run, name);
    const Json *created = back_up(sim, KIND_WORKFLOW, name);
    sim_run_for(sim, 3 * SECOND_MS);
    assert_true(json_equal(created, back_up(sim, KIND_WORKFLOW, name)));
    restore_status(sim, KIND_WORKFLOW, run, name);
    sim_run_for(sim, HOUR_MS);
    assert_int_equal(etcd_count(sim, KIND_WORKFLOW), 1);

    sim_patch(sim, KIND_WORKFLOW, name, "{'metadata': {'labels': {'" LABEL_RESTORED "': null}}}");
    sim_expect(sim, KIND_PIPELINE, "p", "status.backfill.phase", "Succeeded", HOUR_MS);
    sim_expect(sim, KIND_PIPELINE, "p", "status.backfill.succeeded", "3", 0);
}

static void a_pipeline_goes_on_without_a_run_that_never_comes_back(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_PIPELINE, "p", "{'template': {'steps': [{'name': 'a', 'sleep': '10m'}]}}");
    sim_create(sim, KIND_WORKFLOW, "lost", "{'pipeline': 'p'}");
    sim_run_for(sim, MINUTE_MS);
    const Json *saved = back_up(sim, KIND_PIPELINE, "p");
    sim_delete(sim, KIND_WORKFLOW, "lost");
    sim_run_for(sim, MINUTE_MS);
    restore(sim, KIND_PIPELINE, saved, "again");
    restore_status(sim, KIND_PIPELINE, saved, "again");
    sim_create(sim, KIND_WORKFLOW, "next", "{'pipeline': 'again'}");
    sim_run_for(sim, MINUTE_MS);
    assert_contains(json_string(sim_field(sim, KIND_PIPELINE, "again", "status.message")), "lost");
    sim_expect(sim, KIND_WORKFLOW, "next", "status.phase", "Running", 5 * MINUTE_MS);
    assert_null(sim_field(sim, KIND_PIPELINE, "again", "status.message"));
}

static void a_triggered_run_with_no_status_is_not_taken_for_a_stray(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_PIPELINE, "p",
               "{'template': {'steps': [{'name': 'a', 'sleep': '10m'}]},"
               " 'triggers': [{'cron': {'schedule': '0 12 * * *'}}],"
               " 'backfill': {'from': '2029-01-01', 'to': '2029-01-01'}}");
    sim_run_for(sim, MINUTE_MS);
    const char *name = admitted_run(sim);
    const Json *pipeline = back_up(sim, KIND_PIPELINE, "p");
    const Json *run = back_up(sim, KIND_WORKFLOW, name);
    sim_delete(sim, KIND_PIPELINE, "p");
    sim_run_for(sim, MINUTE_MS);
    restore(sim, KIND_PIPELINE, pipeline, "p");
    restore(sim, KIND_WORKFLOW, run, name);
    sim_run_for(sim, MINUTE_MS);
    sim_patch(sim, KIND_WORKFLOW, name, "{'metadata': {'labels': {'" LABEL_RESTORED "': null}}}");
    sim_expect(sim, KIND_WORKFLOW, name, "status.phase", "Succeeded", HOUR_MS);
}

static void a_cancel_from_the_backup_does_not_repeat_finally(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               "{'steps': [{'name': 'a', 'gate': {}}],"
               " 'finally': [{'name': 'undo', 'image': 'i', 'script': 'sleep 1m'}]}");
    sim_expect(sim, KIND_WORKFLOW, "w", "status.phase", "Running", MINUTE_MS);
    sim_patch(sim, KIND_WORKFLOW, "w", "{'spec': {'cancel': true}}");
    sim_expect(sim, KIND_WORKFLOW, "w", "status.steps.undo.phase", "Running", MINUTE_MS);
    const Json *saved = back_up(sim, KIND_WORKFLOW, "w");
    restore(sim, KIND_WORKFLOW, saved, "again");
    restore_status(sim, KIND_WORKFLOW, saved, "again");
    sim_run_for(sim, 2 * MINUTE_MS);
    assert_int_equal(kubelet_starts(sim, "again", "undo"), 0);
    sim_patch(sim, KIND_WORKFLOW, "again",
              "{'metadata': {'labels': {'" LABEL_RESTORED "': null}}}");
    sim_expect(sim, KIND_WORKFLOW, "again", "status.phase", "Aborted", 5 * MINUTE_MS);
    assert_int_equal(kubelet_starts(sim, "again", "undo"), 1);
}

static void a_store_keeps_the_files_of_restored_runs(void **state) {
    Sim *sim = *state;
    Operator *process = operator_new(sim);
    process->options.settings.helper_image = "helper:1";
    operator_start(process);
    sim_create(sim, KIND_STORE, "s", "{'s3': {'bucket': 'b'}, 'retention': '1h'}");
    sim_create(sim, KIND_WORKFLOW, "w", "{'steps': [{'name': 'a', 'gate': {}}]}");
    sim_run_for(sim, 5 * HOUR_MS);
    const Json *run = back_up(sim, KIND_WORKFLOW, "w");
    sim_delete(sim, KIND_WORKFLOW, "w");
    restore(sim, KIND_STORE, back_up(sim, KIND_STORE, "s"), "back");
    sim_run_for(sim, 10 * MINUTE_MS);
    assert_null(sim_field(sim, KIND_STORE, "back", "status.removedBefore"));
    assert_contains(json_string(sim_field(sim, KIND_STORE, "back", "status.message")), "not swept");

    restore(sim, KIND_WORKFLOW, run, "again");
    restore_status(sim, KIND_WORKFLOW, run, "again");
    sim_run_for(sim, MINUTE_MS);
    sim_patch(sim, KIND_STORE, "back", "{'metadata': {'labels': {'" LABEL_RESTORED "': null}}}");
    sim_expect(sim, KIND_STORE, "back", "status.heldBackBy", "again", MINUTE_MS);
    const Json *cutoff = sim_field(sim, KIND_STORE, "back", "status.removedBefore");
    assert_true(time_parse(json_string(cutoff)).unix_ms <=
                json_get_time(json_get(run, "status"), "startedAt").unix_ms - HOUR_MS);
}

static void a_change_made_while_the_operator_is_down_is_observed(void **state) {
    Sim *sim = *state;
    Operator *process = sim_operator(sim);
    finished_run(sim);
    operator_crash(process);
    sim_patch(sim, KIND_WORKFLOW, "w", "{'spec': {'cancel': true}}");
    sim_expect(sim, KIND_WORKFLOW, "w", "status.observedGeneration", "2", 2 * MINUTE_MS);
    sim_expect(sim, KIND_WORKFLOW, "w", "status.phase", "Succeeded", 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(a_finished_run_stays_finished_whenever_the_operator_crashes),
        SIM_TEST(a_status_that_comes_a_moment_later_is_left_its_place),
        SIM_TEST(a_run_in_flight_waits_for_its_user),
        SIM_TEST(a_success_from_before_the_backup_fires_nothing_again),
        SIM_TEST(a_backfill_is_not_done_again),
        SIM_TEST(a_backfill_in_flight_goes_on_within_its_limit),
        SIM_TEST(a_pipeline_goes_on_without_a_run_that_never_comes_back),
        SIM_TEST(a_triggered_run_with_no_status_is_not_taken_for_a_stray),
        SIM_TEST(a_cancel_from_the_backup_does_not_repeat_finally),
        SIM_TEST(a_store_keeps_the_files_of_restored_runs),
        SIM_TEST(a_change_made_while_the_operator_is_down_is_observed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
