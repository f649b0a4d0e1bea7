// Pipelines under faults. What ran is taken from the kubelets: each step's container has a variable
// KEY that names its firing.
#include "model/deployments.h"
#include "storm.h"

#define STEP(script)                                                            \
    "'template':{'params':{'key':''},'outputs':{'key':'params.key'},'steps':[{" \
    "'name':'a','image':'i','inputs':{'KEY':'params.key'},'script':'" script "'}]}"
#define FOLLOWS(upstream)                            \
    "'triggers':[{'upstream':{'pipeline':'" upstream \
    "'},'params':{'key':'`+` + trigger.outputs.key'}}]"
#define WORKERS(script) \
    "'workers':{'image':'i','replicas':3,'port':80,'standbyAfter':'1m','script':'" script "'}"

typedef struct {
    Sim *sim;
    Map runs; // a key, to the UID of the run that it started in
    int64_t keys, running, most_running;
    int64_t workers_started, workers_running;
} Tally;

static void on_pod(void *context, const ModelPod *pod, PodEvent event) {
    Tally *tally = context;
    const char *key = script_variable(pod->main, "KEY");
    int change = event == POD_STARTED ? 1 : -1;
    *(key ? &tally->running : &tally->workers_running) += change;
    tally->most_running = MAX(tally->most_running, tally->running);
    tally->workers_started += !key && event == POD_STARTED;
    if (!key || event != POD_STARTED)
        return;
    const char *run = map_get(&tally->runs, key);
    if (run && !text_equal(run, pod->work->owner_uid))
        sim_fail(tally->sim, "the firing %s started a second run", key);
    Arena *arena = tally->sim->arena;
    map_put(&tally->runs, text_copy(arena, key), text_copy(arena, pod->work->owner_uid));
    tally->keys += !run;
}

static Tally *start_tally(Sim *sim, const char *time) {
    sim->began_at = time_parse(time);
    Tally *tally = ARENA_NEW(sim->arena, Tally);
    *tally = (Tally){sim, {.arena = sim->arena}};
    sim_add_model(sim, (Model){tally, .on_pod = on_pod});
    deployments_start(sim);
    return tally;
}

static void assert_ran(const Tally *tally, const char *key) {
    if (!map_get(&tally->runs, key))
        fail_msg("seed %d: the firing %s started no run", (int)tally->sim->seed, key);
}

static void expect_phase(Sim *sim, const char *pipeline, const char *phase, int64_t limit_ms) {
    sim_expect(sim, KIND_PIPELINE, pipeline, "status.phase", phase, limit_ms);
}

static void run_until_time(Sim *sim, WallTime time) {
    sim_run_for(sim, MAX(time.unix_ms - sim_wall_time(sim).unix_ms, 0));
}

// Each of these times is skipped on one day of the year, repeated on one, or both.
static const struct {
    const char *name, *zone, *schedule;
} CLOCKS[] = {
    {"berlin", "Europe/Berlin", "30 2 * * *"},
    {"santiago", "America/Santiago", "@daily"},
    {"lord-howe", "Australia/Lord_Howe", "45 1 * * *"},
    {"nuuk", "America/Nuuk", "30 23 * * *"},
};

static WallTime next_tick(const Sim *sim) {
    WallTime first = {INT64_MAX};
    for (size_t i = 0; i < COUNT_OF(CLOCKS); i++) {
        const Json *tick = sim_field(sim, KIND_PIPELINE, CLOCKS[i].name, "status.nextTick");
        first.unix_ms = MIN(first.unix_ms, time_parse(json_string(tick)).unix_ms);
    }
    return first;
}

// To keep it quick, the operator is up only around the ticks. It sleeps through one in twenty.
static void a_year_of_ticks_in_four_zones_runs_once_a_day(void **state) {
    Sim *sim = *state;
    Tally *tally = start_tally(sim, "2025-12-31T12:00:00Z");
    sim->skips_schema = true;
    for (size_t i = 0; i < COUNT_OF(CLOCKS); i++)
        sim_create(sim, KIND_PIPELINE, CLOCKS[i].name,
                   "{" STEP("true") ",'history':{'succeeded':0},'triggers':[{'cron':{'schedule':"
                                    "'%s','timeZone':'%s','catchUp':10},"
                                    "'params':{'key':'`%s ` + trigger.date'}}]}",
                   CLOCKS[i].schedule, CLOCKS[i].zone, CLOCKS[i].name);
    Operator *process = sim_operator(sim);
    sim_run_for(sim, MINUTE_MS);
    sim->faults = (Faults){.crash = 20, .lost_request = 10, .lost_reply = 10};
    WallTime end = time_parse("2027-01-02T00:00:00Z");
    while (!sim->failure && !time_reached(sim_wall_time(sim), end)) {
        operator_kill(process);
        int64_t shift_ms = sim_chance(sim, 50) ? 2 * DAY_MS : sim_between(sim, -3000, 500);
        run_until_time(sim, time_add(next_tick(sim), shift_ms));
        operator_start(process);
        sim_run_for(sim, sim_between(sim, 3 * SECOND_MS, 10 * SECOND_MS));
    }
    sim->faults = (Faults){0};
    sim_run_for(sim, 10 * MINUTE_MS);
    sim_expect_tidy(sim, MINUTE_MS);

    for (size_t i = 0; i < COUNT_OF(CLOCKS); i++) {
        for (int day = 0; day < 365; day++) {
            WallTime date = {(date_to_days((Date){2026, 1, 1}) + day) * DAY_MS};
            assert_ran(tally, text_format(sim->arena, "%s %.10s", CLOCKS[i].name,
                                          time_format(sim->arena, date)));
        }
        assert_null(sim_field(sim, KIND_PIPELINE, CLOCKS[i].name, "status.dropped"));
    }
    assert_int_equal(etcd_count(sim, KIND_WORKFLOW), 0);
}

static void add_chain(Sim *sim, const char *schedule) {
    sim_create(sim, KIND_PIPELINE, "ingest",
               "{" STEP("sleep 2s") ",'history':{'succeeded':0},'concurrency':{'limit':2},"
                                    "'triggers':[{'cron':{'schedule':'%s','catchUp':100},"
                                    "'params':{'key':'trigger.time'}}]}",
               schedule);
    sim_create(sim, KIND_PIPELINE, "transform",
               "{" STEP("sleep 1s") "," FOLLOWS("ingest") ",'history':{'succeeded':1}}");
}

static void a_crash_at_any_write_loses_and_repeats_nothing(void **state) {
    (void)state;
    bool has_crashed = true;
    for (int point = 2; has_crashed; point++) {
        Sim *sim = sim_new(1);
        Tally *tally = start_tally(sim, "2026-01-01T00:59:50Z");
        Operator *process = sim_operator(sim);
        process->crash_at_write = point / 2;
        process->crashes_after_write = point % 2;
        add_chain(sim, "@hourly");
        sim_expect(sim, KIND_PIPELINE, "transform", "status.successes", "1", 5 * MINUTE_MS);
        sim_run_for(sim, MINUTE_MS);
        sim_expect_tidy(sim, MINUTE_MS);
        assert_ran(tally, "+2026-01-01T01:00:00Z");
        assert_int_equal(kubelet_starts(sim, NULL, "a"), 2);
        assert_int_equal(etcd_count(sim, KIND_WORKFLOW), 1);
        has_crashed = process->lives > 1;
        assert_true(has_crashed || point > 20);
        sim_finish(sim);
    }
}

static void chain_in_a_storm(Sim *sim) {
    Tally *tally = start_tally(sim, "2026-01-01T00:00:30Z");
    sim_operator(sim);
    add_chain(sim, "1-12 0 * * *");
    sim->faults = STORM;
    sim_run_for(sim, sim_between(sim, 1, 10 * MINUTE_MS));
    sim->down_until_ms = sim->now_ms + sim_between(sim, 1, 3 * MINUTE_MS);
    sim_run_for(sim, 10 * MINUTE_MS);
    sim->faults = (Faults){0};
    sim_expect(sim, KIND_PIPELINE, "transform", "status.successes", "12", 20 * MINUTE_MS);
    sim_run_for(sim, 5 * MINUTE_MS);
    sim_expect_tidy(sim, 5 * MINUTE_MS);
    for (int minute = 1; minute <= 12; minute++)
        assert_ran(tally, text_format(sim->arena, "+2026-01-01T00:%02d:00Z", minute));
    assert_int_equal(tally->keys, 24);
    assert_in_range(tally->most_running, 1, 3);
    assert_int_equal(etcd_count(sim, KIND_WORKFLOW), 1);
    expect_phase(sim, "ingest", "Standby", 0);
}

static void a_chain_misses_no_success_in_a_storm(void **state) {
    (void)state;
    for_each_seed(chain_in_a_storm);
}

static void replace_and_delete_in_a_storm(Sim *sim) {
    static const char *const POLICIES[] = {"Background", "Foreground", "Orphan"};
    Tally *tally = start_tally(sim, "2026-01-01T00:00:30Z");
    sim_operator(sim);
    sim_create(sim, KIND_PIPELINE, "p",
               "{" STEP("trap 20s 0; sleep 100s") ",'concurrency':{'policy':'Replace'},'triggers':"
                                                  "[{'cron':{'schedule':'* * * * "
                                                  "*'},'params':{'key':'trigger.time'}}]}");
    sim->faults = STORM;
    sim_run_for(sim, sim_between(sim, 8 * MINUTE_MS, 10 * MINUTE_MS));
    assert_true(tally->keys > 1);
    assert_int_equal(tally->most_running, 1);

    const char *policy = POLICIES[sim->seed % COUNT_OF(POLICIES)];
    registry_remove(sim, sim_get(sim, KIND_PIPELINE, "p"), policy, -1);
    sim_run_for(sim, 2 * MINUTE_MS);
    sim->faults = (Faults){0};
    sim_expect_gone(sim, KIND_PIPELINE, "p", 10 * MINUTE_MS);
    // An orphan that had not started waits for its Pipeline to come back.
    if (text_equal(policy, "Orphan"))
        sim_create(sim, KIND_PIPELINE, "p", "{" STEP("true") "}");
    sim_run_for(sim, 2 * MINUTE_MS);
    sim_expect_tidy(sim, 10 * MINUTE_MS);
    assert_int_equal(etcd_count(sim, KIND_WORKFLOW) > 0, text_equal(policy, "Orphan"));
}

static void replace_and_deletion_leave_nothing_stuck_in_a_storm(void **state) {
    (void)state;
    for_each_seed(replace_and_delete_in_a_storm);
}

static void require_workers(void *context, const ModelPod *pod, PodEvent event) {
    const Tally *tally = context;
    (void)event;
    if (script_variable(pod->main, "KEY") && tally->workers_running != 3)
        sim_fail(tally->sim, "%s runs beside %d workers", pod->name, (int)tally->workers_running);
}

static void workers_in_a_storm(Sim *sim) {
    Tally *tally = start_tally(sim, "2026-01-01T00:00:30Z");
    sim_add_model(sim, (Model){tally, .on_pod = require_workers});
    sim_operator(sim);
    sim_create(sim, KIND_PIPELINE, "p",
               "{" STEP("sleep 20s") "," WORKERS("ready 3s; serve") ",'concurrency':{'limit':2}}");
    sim->faults = STORM;
    for (int i = 0; i < 8; i++) {
        const char *name = text_format(sim->arena, "run-%d", i);
        sim_create(sim, KIND_WORKFLOW, name, "{'pipeline':'p','params':{'key':'%s'}}", name);
        sim_run_for(sim, sim_between(sim, 0, 30 * SECOND_MS));
        if (i % 3 == 2)
            sim_patch(sim, KIND_PIPELINE, "p", "{'spec':{'workers':{'image':'i%d'}}}", i);
        // About as long as it takes them to go to standby.
        sim_run_for(sim, sim_chance(sim, 500) ? sim_between(sim, 60, 90) * SECOND_MS : 0);
    }
    sim->faults = (Faults){0};
    sim_expect(sim, KIND_PIPELINE, "p", "status.successes", "8", 20 * MINUTE_MS);
    expect_phase(sim, "p", "Standby", 5 * MINUTE_MS);
    sim_run_for(sim, 2 * MINUTE_MS);
    assert_int_equal(tally->workers_running, 0);
    assert_in_range(tally->most_running, 1, 2);
}

static void runs_keep_their_workers_in_a_storm(void **state) {
    (void)state;
    for_each_seed(workers_in_a_storm);
}

static void crashing_never_sticks(void **state) {
    Sim *sim = *state;
    Tally *tally = start_tally(sim, "2026-01-01T00:00:30Z");
    sim_operator(sim);
    sim_create(sim, KIND_PIPELINE, "p", "{" STEP("true") "," WORKERS("stall ErrImagePull") "}");
    sim_create(sim, KIND_WORKFLOW, "first", "{'pipeline':'p'}");
    expect_phase(sim, "p", "Crashing", MINUTE_MS);
    assert_int_equal(etcd_count(sim, KIND_POD), 1);
    sim_patch(sim, KIND_WORKFLOW, "first", "{'spec':{'cancel':true}}");
    expect_phase(sim, "p", "Standby", 2 * MINUTE_MS);

    // A node arrives late, during an outage.
    sim_patch(sim, KIND_PIPELINE, "p", "{'spec':{'workers':{'script':'unschedulable 1m; serve'}}}");
    sim_create(sim, KIND_WORKFLOW, "second", "{'pipeline':'p','params':{'key':'k'}}");
    sim_expect(sim, KIND_PIPELINE, "p", "status.reason", "Unschedulable", MINUTE_MS);
    sim->down_until_ms = sim->now_ms + 90 * SECOND_MS;
    sim_expect(sim, KIND_WORKFLOW, "second", "status.phase", "Succeeded", 10 * MINUTE_MS);
    expect_phase(sim, "p", "Running", SECOND_MS);

    sim_delete(sim, KIND_DEPLOYMENT, "p-workers");
    expect_phase(sim, "p", "Restarting", SECOND_MS);
    sim_delete(sim, KIND_PIPELINE, "p");
    sim_run_for(sim, 2 * MINUTE_MS);
    assert_int_equal(tally->workers_running, 0);
    assert_int_equal(etcd_count(sim, KIND_SERVICE), 0);
}

static void idle_pipelines_write_nothing_even_after_a_restart(void **state) {
    Sim *sim = *state;
    Tally *tally = start_tally(sim, "2026-01-01T00:59:50Z");
    Operator *process = sim_operator(sim);
    add_chain(sim, "0 1 * * *");
    sim_create(sim, KIND_PIPELINE, "asleep", "{" STEP("true") "," WORKERS("serve") "}");
    sim_create(sim, KIND_PIPELINE, "server", "{" WORKERS("serve") "}");
    sim_create(sim, KIND_PIPELINE, "lonely", "{" STEP("true") "," FOLLOWS("absent") "}");
    sim_create(sim, KIND_PIPELINE, "broken", "{}");
    sim_run_for(sim, 5 * MINUTE_MS);
    assert_int_equal(tally->keys, 2);

    int64_t writes = process->writes;
    sim_run_for(sim, HOUR_MS);
    operator_crash(process);
    sim_run_for(sim, HOUR_MS);
    assert_int_equal(process->lives, 2);
    assert_int_equal(process->writes, writes);
    assert_int_equal(tally->workers_started, 3);
}

static void only_the_newest_of_200_missed_ticks_run(void **state) {
    Sim *sim = *state;
    Tally *tally = start_tally(sim, "2026-01-01T00:30:00Z");
    sim_create(sim, KIND_PIPELINE, "p",
               "{" STEP("true") ",'triggers':[{'cron':{'schedule':'@hourly','catchUp':2},"
                                "'params':{'key':'trigger.time'}}]}");
    sim_run_for(sim, 200 * HOUR_MS);
    sim_operator(sim);
    sim_run_for(sim, 10 * MINUTE_MS);
    assert_ran(tally, "2026-01-09T07:00:00Z");
    assert_ran(tally, "2026-01-09T08:00:00Z");
    assert_int_equal(tally->keys, 2);
    sim_expect(sim, KIND_PIPELINE, "p", "status.dropped.count", "198", 0);
}

#define SERVED_STEPS                                                                       \
    "'template':{'params':{'key':''},'outputs':{'key':'params.key'},'steps':["             \
    "{'name':'first','image':'i','inputs':{'AT':'workers.address'},'script':'true'},"      \
    "{'name':'gate','after':['first'],'gate':{}},{'name':'last','after':['gate'],'image':" \
    "'i','inputs':{'KEY':'params.key','AT':'workers.address'},'script':'sleep 2m'}]}"
#define RESUMES(source) "{'resumeFrom':'" source "','signals':{'gate':{'approved':true}}}"

static void a_resumed_run_takes_a_turn_wakes_the_workers_and_fires_downstream(void **state) {
    Sim *sim = *state;
    Tally *tally = start_tally(sim, "2026-01-01T00:00:30Z");
    sim_operator(sim);
    sim_create(sim, KIND_PIPELINE, "p", "{" SERVED_STEPS "," WORKERS("serve") "}");
    sim_create(sim, KIND_PIPELINE, "next", "{" STEP("true") "," FOLLOWS("p") "}");
    sim_create(sim, KIND_WORKFLOW, "one",
               "{'pipeline':'p','params':{'key':'k'},'signals':{'gate':{'approved':false}}}");
    sim_expect(sim, KIND_WORKFLOW, "one", "status.phase", "Failed", MINUTE_MS);
    sim_create(sim, KIND_WORKFLOW, "two", "{'resumeFrom':'one'}");
    sim_expect(sim, KIND_WORKFLOW, "two", "status.reason", "AwaitingSignal", MINUTE_MS);
    sim_create(sim, KIND_WORKFLOW, "in-line", RESUMES("one"));
    sim_expect(sim, KIND_WORKFLOW, "in-line", "status.reason", "WaitingForPipeline", MINUTE_MS);
    sim_delete(sim, KIND_WORKFLOW, "in-line");
    sim_patch(sim, KIND_WORKFLOW, "two", "{'spec':{'cancel':true}}");
    expect_phase(sim, "p", "Standby", 2 * MINUTE_MS);

    sim_create(sim, KIND_WORKFLOW, "three", RESUMES("two"));
    sim_expect(sim, KIND_WORKFLOW, "three", "status.steps.last.phase", "Running", 2 * MINUTE_MS);
    sim_run_for(sim, 90 * SECOND_MS);
    assert_int_equal(tally->workers_running, 3);
    sim_expect(sim, KIND_PIPELINE, "next", "status.successes", "1", 2 * MINUTE_MS);
    assert_ran(tally, "+k");
    assert_int_equal(kubelet_starts(sim, NULL, "first"), 1);

    sim_delete(sim, KIND_PIPELINE, "p");
    sim_create(sim, KIND_WORKFLOW, "four", RESUMES("three"));
    sim_expect(sim, KIND_WORKFLOW, "four", "status.reason", "PipelineMissing", MINUTE_MS);
}

static void a_run_without_workers_is_resumed_though_its_pipeline_has_gone(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_PIPELINE, "p", "{" STEP("true") "}");
    sim_create(sim, KIND_WORKFLOW, "one", "{'pipeline':'p'}");
    sim_expect(sim, KIND_PIPELINE, "p", "status.successes", "1", MINUTE_MS);
    sim_delete(sim, KIND_PIPELINE, "p");
    sim_create(sim, KIND_WORKFLOW, "two", "{'resumeFrom':'one'}");
    sim_expect(sim, KIND_WORKFLOW, "two", "status.phase", "Succeeded", MINUTE_MS);
}

static void a_pod_that_cannot_start_shows_wherever_it_is_in_the_run(void **state) {
    static const char *const STEPS[] = {
        "{'name':'a','image':'i','script':'stall ContainerCreating'},"
        "{'name':'b','image':'i','script':'stall ErrImagePull 1m'}",
        "{'name':'a','image':'i','script':'stall ErrImagePull 1m','forEach':{'count':2}}",
        "{'name':'a','workflow':{'steps':[{'name':'b','image':'i','script':'stall ErrImagePull "
        "1m'}]}}",
        "{'name':'a','image':'i','script':'unschedulable 1m'}",
    };
    Sim *sim = *state;
    sim_operator(sim);
    for (size_t i = 0; i < COUNT_OF(STEPS); i++) {
        const char *name = text_format(sim->arena, "p%zu", i);
        sim_create(sim, KIND_PIPELINE, name, "{'template':{'steps':[%s,{'name':'z','gate':{}}]}}",
                   STEPS[i]);
        sim_create(sim, KIND_WORKFLOW, name, "{'pipeline':'%s'}", name);
        sim_run_for(sim, 30 * SECOND_MS);
        expect_phase(sim, name, "Crashing", 0);
        expect_phase(sim, name, "Running", MINUTE_MS);
    }
}

// An argument such as "*storm*" picks tests by name.
int main(int argc, char **argv) {
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        SIM_TEST(only_the_newest_of_200_missed_ticks_run),
        SIM_TEST(crashing_never_sticks),
        SIM_TEST(a_pod_that_cannot_start_shows_wherever_it_is_in_the_run),
        SIM_TEST(a_resumed_run_takes_a_turn_wakes_the_workers_and_fires_downstream),
        SIM_TEST(a_run_without_workers_is_resumed_though_its_pipeline_has_gone),
        SIM_TEST(idle_pipelines_write_nothing_even_after_a_restart),
        cmocka_unit_test(a_crash_at_any_write_loses_and_repeats_nothing),
        cmocka_unit_test(a_chain_misses_no_success_in_a_storm),
        cmocka_unit_test(replace_and_deletion_leave_nothing_stuck_in_a_storm),
        cmocka_unit_test(runs_keep_their_workers_in_a_storm),
        SIM_TEST(a_year_of_ticks_in_four_zones_runs_once_a_day),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
