// Joins, keyed concurrency and backfills, case by case. The seeds play them under faults.
#include "witness.h"

static void a_join_with_no_key_needs_a_new_success_of_each(void **state) {
    static const char *const SUCCESSES[][2] = {
        {"orders", "a"}, {"orders", "b"}, {"users", "c"}, {"users", "d"}, {"orders", "e"}};
    Sim *sim = *state;
    Witness *witness = witness_start(sim);
    add_sources(sim);
    sim_create(sim, KIND_PIPELINE, "sales", "{" SALES "," JOINS("", "``") "}");
    for (size_t i = 0; i < COUNT_OF(SUCCESSES); i++) {
        sim_run_for(sim, MINUTE_MS);
        submit_day(sim, SUCCESSES[i][0], "x", SUCCESSES[i][1]);
    }
    calm_down(sim);
    require_runs(witness, "bc", 1);
    require_runs(witness, "ed", 1);
    await_pipeline(sim, "sales", "fired", "2", 0);
    await_pipeline(sim, "sales", "joinKeys", "null", 0);
}

static void a_new_key_waits_for_older_runs_and_sorts_those_that_wait(void **state) {
    Sim *sim = *state;
    Witness *witness = witness_start(sim);
    sim_create(sim, KIND_PIPELINE, "p", "{" TEMPLATE("params.v", "params.day", "sleep 1m") "}");
    for (size_t i = 0; i < 10 * COUNT_OF(LINES); i++)
        submit_day(sim, "p", LINES[i / 10], text_format(sim->arena, "%zu", i));
    sim_run_for(sim, 20 * SECOND_MS);
    // A mistake in the key is the Pipeline's, and fails none of the runs.
    sim_patch(sim, KIND_PIPELINE, "p", "{'spec':{'concurrency':{'key':'params.dai'}}}");
    await_pipeline(sim, "p", "reason", "InvalidSpec", 10 * SECOND_MS);
    sim_run_for(sim, 10 * SECOND_MS);
    sim_patch(sim, KIND_PIPELINE, "p", "{'spec':{'concurrency':{'key':'params.day'}}}");
    await_pipeline(sim, "p", "successes", "30", 13 * MINUTE_MS);
    calm_down(sim);
    require_lines_apart(witness);
}

static void a_run_says_which_policy_cancelled_it(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_PIPELINE, "p", "{" KEYED("sleep 1h", "Replace") "}");
    sim_create(sim, KIND_PIPELINE, "q", "{" KEYED("sleep 1h", "Skip") "}");
    static const char *const RUNS[] = {"p1", "p2", "q1", "q2"};
    for (size_t i = 0; i < COUNT_OF(RUNS); i++) {
        sim_create(sim, KIND_WORKFLOW, RUNS[i], "{'pipeline':'%c'}", RUNS[i][0]);
        sim_run_for(sim, MINUTE_MS);
    }
    assert_contains(json_string(sim_field(sim, KIND_WORKFLOW, "p1", "status.message")), "replaced");
    assert_contains(json_string(sim_field(sim, KIND_WORKFLOW, "q2", "status.message")), "skipped");
}

// Each Pipeline is slower than the one before, and would drop other firings.
static void a_long_backfill_drops_nothing_downstream(void **state) {
    Sim *sim = *state;
    Witness *witness = witness_start(sim);
    sim->skips_schema = true;
    sim_create(sim, KIND_PIPELINE, "first",
               "{" DAYS_OF("first", "sleep 1s") "," DAILY ",'concurrency':{'limit':8}}");
    sim_create(
        sim, KIND_PIPELINE, "second",
        "{" DAYS_OF("second", "sleep 5s") "," FOLLOWS("first") ",'concurrency':{'policy':'Skip'}}");
    sim_create(sim, KIND_PIPELINE, "third",
               "{" DAYS_OF("third", "sleep 15m") "," FOLLOWS(
                   "second") ",'concurrency':{'policy':'Replace'}}");
    sim_run_for(sim, MINUTE_MS);
    request_backfill(sim, "first", "2025-04-30", "");
    sim->faults = (Faults){.crash = 1, .lost_request = 5, .lost_reply = 5};
    sim_run_for(sim, 2 * HOUR_MS);
    const Json *status = sim_field(sim, KIND_PIPELINE, "first", "status");
    assert_contains(json_get_string(status, "message"), "of 120 ticks done");
    int64_t so_far = json_int(json_path(status, "backfill.succeeded"), 0);
    assert_in_range(so_far, 80, 119);
    assert_int_equal(json_count(json_path(status, "history.succeeded")), so_far);

    // The schedule's own tick comes meanwhile, and reaches the end of the chain too.
    await_pipeline(sim, "third", "successes", "121", 36 * HOUR_MS);
    calm_down(sim);
    await_pipeline(sim, "first", "backfill.phase", "Succeeded", 0);
    static const char *const PREFIXES[] = {"first ", "second ", "third "};
    for (size_t i = 0; i < COUNT_OF(PREFIXES); i++)
        require_days(witness, PREFIXES[i], 120, 1);
    require_runs(witness, "third 2026-01-02", 1);
    require_at_once(witness, "first", 2, 8);
    assert_int_equal(etcd_count(sim, KIND_WORKFLOW), 15);
}

static void a_repeat_runs_what_is_missing_or_failed(void **state) {
    Sim *sim = *state;
    Witness *witness = witness_start(sim);
    sim_create(sim, KIND_PIPELINE, "p",
               "{" DAYS_OF("p", "if $DAY = 2025-01-03 exit 1") "," DAILY
                                                               ",'history':{'succeeded':0}}");
    request_backfill(sim, "p", "2025-01-04", "");
    await_pipeline(sim, "p", "backfill.phase", "Failed", 10 * MINUTE_MS);
    await_pipeline(sim, "p", "backfill.failed", "1", 0);
    sim_patch(sim, KIND_PIPELINE, "p", "{'spec':{" DAYS_OF("p", "true") "}}");
    request_backfill(sim, "p", "2025-01-05", "");
    await_pipeline(sim, "p", "backfill.phase", "Succeeded", 10 * MINUTE_MS);
    require_days(witness, "p ", 2, 1);
    require_runs(witness, "p 2025-01-03", 2);
    require_runs(witness, "p 2025-01-05", 1);

    // A tick that fails when it is run again is owed again.
    sim_patch(sim, KIND_PIPELINE, "p", "{'spec':{" DAYS_OF("p", "exit 1") "}}");
    request_backfill(sim, "p", "2025-01-02", ",'all':true");
    await_pipeline(sim, "p", "backfill.failed", "2", 10 * MINUTE_MS);
    sim_patch(sim, KIND_PIPELINE, "p", "{'spec':{" DAYS_OF("p", "true") "}}");
    request_backfill(sim, "p", "2025-01-05", ",'all':null");
    await_pipeline(sim, "p", "backfill.phase", "Succeeded", 10 * MINUTE_MS);
    await_pipeline(sim, "p", "backfill.skipped", "3", 0);
    require_days(witness, "p ", 2, 3);

    // A tick that the schedule ran itself is left out, and so are the days to come.
    sim_run_for(sim, DAY_MS);
    sim_patch(sim, KIND_PIPELINE, "p",
              "{'spec':{'backfill':{'from':'2026-01-01','to':'2026-02-01'}}}");
    calm_down(sim);
    await_pipeline(sim, "p", "backfill.ticks", "2", 0);
    require_runs(witness, "p 2026-01-01", 1);
    require_runs(witness, "p 2026-01-02", 1);

    request_backfill(sim, "p", "2025-02-30", "");
    await_pipeline(sim, "p", "backfill.phase", "Refused", MINUTE_MS);
    await_pipeline(sim, "p", "phase", "Standby", 0);
}

static void a_resumed_run_counts_for_its_tick(void **state) {
    Sim *sim = *state;
    Witness *witness = witness_start(sim);
    sim_create(sim, KIND_PIPELINE, "p", "{" DAYS_OF("p", "exit 1") "," DAILY "}");
    request_backfill(sim, "p", "2025-01-03", "");
    await_pipeline(sim, "p", "backfill.phase", "Failed", 10 * MINUTE_MS);
    const Json *failed = sim_field(sim, KIND_PIPELINE, "p", "status.history.failed");
    const char *days[3];
    for (size_t i = 0; i < COUNT_OF(days); i++)
        days[i] = text_copy(sim->arena, json_get_string(json_at(failed, i), "name"));
    sim_create(sim, KIND_WORKFLOW, "unmended", "{'resumeFrom':'%s'}", days[0]);
    sim_expect(sim, KIND_WORKFLOW, "unmended", "status.phase", "Failed", MINUTE_MS);

    sim_patch(sim, KIND_PIPELINE, "p", "{'spec':{" DAYS_OF("p", "sleep 5m") "}}");
    sim_create(sim, KIND_WORKFLOW, "mended", "{'resumeFrom':'unmended','pipeline':'p'}");
    sim_create(sim, KIND_WORKFLOW, "other-day",
               "{'resumeFrom':'%s','pipeline':'p','params':{'day':'other'}}", days[1]);
    await_pipeline(sim, "p", "successes", "2", HOUR_MS);
    sim_create(sim, KIND_WORKFLOW, "under-way", "{'resumeFrom':'%s','pipeline':'p'}", days[2]);
    sim_run_for(sim, MINUTE_MS);

    request_backfill(sim, "p", "2025-01-03", ",'serial':2");
    await_pipeline(sim, "p", "backfill.phase", "Succeeded", HOUR_MS);
    await_pipeline(sim, "p", "backfill.skipped", "2", 0);
    require_runs(witness, "p 2025-01-01", 3);
    require_runs(witness, "p 2025-01-02", 2);
    require_runs(witness, "p 2025-01-03", 2);
}

static void a_backfill_names_who_was_suspended_downstream(void **state) {
    Sim *sim = *state;
    Witness *witness = witness_start(sim);
    sim_create(sim, KIND_PIPELINE, "p", "{" DAYS_OF("p", "sleep 5m") "," DAILY "}");
    sim_create(sim, KIND_PIPELINE, "awake", "{" DAYS_OF("awake", "true") "," FOLLOWS("p") "}");
    sim_create(sim, KIND_PIPELINE, "asleep",
               "{" DAYS_OF("asleep", "true") "," FOLLOWS("p") ",'suspend':true}");
    sim_run_for(sim, MINUTE_MS);
    request_backfill(sim, "p", "2025-01-02", "");
    await_pipeline(sim, "p", "backfill.succeeded", "1", HOUR_MS);
    sim_patch(sim, KIND_PIPELINE, "asleep", "{'spec':{'suspend':false}}");
    await_pipeline(sim, "p", "backfill.phase", "Succeeded", HOUR_MS);
    await_pipeline(sim, "p", "backfill.suspendedDownstream", "[\"asleep\"]", 0);
    require_runs(witness, "asleep 2025-01-01", 0);

    request_backfill(sim, "p", "2025-01-02", ",'all':true");
    await_pipeline(sim, "asleep", "successes", "3", HOUR_MS);
    await_pipeline(sim, "p", "backfill.suspendedDownstream", "null", 0);
    require_runs(witness, "asleep 2025-01-01", 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(a_join_with_no_key_needs_a_new_success_of_each),
        SIM_TEST(a_new_key_waits_for_older_runs_and_sorts_those_that_wait),
        SIM_TEST(a_run_says_which_policy_cancelled_it),
        SIM_TEST(a_long_backfill_drops_nothing_downstream),
        SIM_TEST(a_repeat_runs_what_is_missing_or_failed),
        SIM_TEST(a_resumed_run_counts_for_its_tick),
        SIM_TEST(a_backfill_names_who_was_suspended_downstream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
