// How a run stops: in which order, what it keeps, and what it says.
#define PATIENCE_MS (10 * MINUTE_MS)

#include "api/names.h"
#include "runs.h"

// `web` needs `db`, and `client` needs `web`. Each takes its time to stop.
#define TIERS(client)                                                                   \
    "{'name': 'db', 'service': true, 'script': 'trap 5s 0; serve'},"                    \
    "{'name': 'web', 'service': true, 'after': ['db'], 'script': 'trap 10s 0; serve'}," \
    "{'name': 'client', 'after': ['web'], 'script': 'trap 20s 0; serve'" client "}"

static bool is_up(const Sim *sim, const char *step) {
    const ModelPod *pod = sim_pod(sim, "w", step);
    return pod && pod->stage == STAGE_RUNNING && !pod->is_stopping;
}

static bool runs(const Sim *sim, const char *step) {
    const ModelPod *pod = sim_pod(sim, "w", step);
    return pod && pod->stage == STAGE_RUNNING;
}

static bool has_stopped_in_order(void *context) {
    const Sim *sim = context;
    assert_true(!runs(sim, "client") || is_up(sim, "web"));
    assert_true(!runs(sim, "web") || is_up(sim, "db"));
    return !runs(sim, "db");
}

static void a_service_outlives_its_dependents_on_every_stop(void **state) {
    static const struct {
        const char *spec, *patch;
        bool is_deleted;
    } STOPS[] = {
        {RUN("'steps': [" TIERS("") "]"), "{'spec': {'cancel': true}}"},
        {RUN("'steps': [" TIERS("") "], 'keepPods': 'None'"), "{'spec': {'cancel': true}}"},
        {RUN("'steps': [" TIERS("") "]"), .is_deleted = true},
        {RUN("'steps': [" TIERS("") "], 'timeout': '2m'")},
        {RUN("'steps': [" TIERS(", 'timeout': '1m'") "]")},
        {RUN("'steps': [" TIERS(", 'timeout': '1m', 'allowFailure': true") "]")},
        {RUN("'steps': [" TIERS("") ", {'name': 'bad', 'script': 'sleep 2m; exit 1'}]")},
    };
    (void)state;
    for (size_t i = 0; i < 2 * COUNT_OF(STOPS); i++) {
        Sim *sim = sim_new(i);
        Operator *process = sim_operator(sim);
        sim_create(sim, KIND_WORKFLOW, "w", "%s", STOPS[i / 2].spec);
        expect(sim, "w", "steps.client.phase", "Running");
        if (i % 2)
            process->crash_at_write = process->writes + 2;
        if (STOPS[i / 2].patch)
            sim_patch(sim, KIND_WORKFLOW, "w", "%s", STOPS[i / 2].patch);
        if (STOPS[i / 2].is_deleted)
            sim_delete(sim, KIND_WORKFLOW, "w");
        assert_true(sim_run_until(sim, has_stopped_in_order, sim, 10 * MINUTE_MS));
        sim_expect_tidy(sim, 5 * MINUTE_MS);
        sim_finish(sim);
    }
}

static const char *kept_pods(Sim *sim) {
    static const char *const STEPS[] = {"db", "other", "test"};
    StoredList pods = etcd_list(sim, sim->arena, KIND_POD);
    Builder kept = {.arena = sim->arena};
    for (size_t step = 0; step < COUNT_OF(STEPS); step++)
        for (size_t i = 0; i < pods.count; i++)
            if (text_equal(stored_label(pods.items[i], LABEL_STEP), STEPS[step]))
                builder_format(&kept, "%s=%s ", STEPS[step],
                               stored_label(pods.items[i], LABEL_PHASE));
    return builder_text(&kept);
}

static void keep_pods_covers_services_and_pods_that_were_stopped(void **state) {
    static const char *const POLICIES[][2] = {
        {"All", "db=Succeeded other=Aborted test=Failed "},
        {"Auto", "db=Succeeded other=Aborted test=Failed "},
        {"Failed", "other=Aborted test=Failed "},
        {"None", ""},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(POLICIES); i++) {
        Sim *sim = sim_new(i);
        sim_operator(sim);
        sim_create(
            sim, KIND_WORKFLOW, "w",
            RUN("'keepPods': '%s', 'steps': [{'name': 'db', 'service': true, 'script': 'serve'},"
                " {'name': 'other', 'script': 'serve'},"
                " {'name': 'test', 'script': 'sleep 1m; exit 1'}]"),
            POLICIES[i][0]);
        expect(sim, "w", "phase", "Failed");
        sim_expect_tidy(sim, MINUTE_MS);
        assert_string_equal(kept_pods(sim), POLICIES[i][1]);
        sim_finish(sim);
    }
}

static void a_timeout_ends_a_suspended_run_that_has_failed(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_QUEUE, "q", "{'slots': 1}");
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'timeout': '5m', 'steps': [{'name': 'a', 'script': 'sleep 1m; exit 3'}],"
                   " 'finally': [{'name': 'f', 'queue': 'q', 'script': 'true'}]"));
    expect(sim, "w", "steps.a.phase", "Running");
    sim_patch(sim, KIND_WORKFLOW, "w", "{'spec': {'suspend': true}}");
    sim_run_for(sim, 4 * MINUTE_MS);
    assert_string_equal(text_at(sim, "w", "message"),
                        "a: exit 3; spec.suspend is set, so nothing new is launched");
    sim_expect(sim, KIND_WORKFLOW, "w", "status.phase", "Failed", 2 * MINUTE_MS);
    assert_string_equal(text_at(sim, "w", "message"), "a: exit 3");
    assert_int_equal(kubelet_starts(sim, "w", "f"), 1);
}

static void a_mistaken_signal_is_news_only_until_it_is_made_good(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(
        sim, KIND_WORKFLOW, "w",
        RUN("'signals': {'aprove': {'approved': true}}, 'steps': [{'name': 'approve', 'gate': {}},"
            " {'name': 'a', 'after': ['approve'], 'script': 'sleep 1m'},"
            " {'name': 'ship', 'after': ['a'], 'gate': {'message': 'Ship?'}}]"));
    expect(sim, "w", "reason", "UnknownSignal");
    sim_patch(sim, KIND_WORKFLOW, "w", "{'spec': {'signals': {'approve': {'approved': true}}}}");
    expect(sim, "w", "steps.a.phase", "Running");
    assert_null(text_at(sim, "w", "message"));
    expect(sim, "w", "message", "ship: Ship?");
}

static void recursion_may_reach_the_limit_and_fails_briefly_past_it(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_PIPELINE, "loop",
               "{'template': {'params': {'left': 0}, 'steps': [{'name': 'again', 'when': "
               "'params.left > 0',"
               " 'inputs': {'left': 'params.left - 1'}, 'workflow': {'pipeline': 'loop'}}]}}");
    sim_create(sim, KIND_WORKFLOW, "fits", "{'pipeline': 'loop', 'params': {'left': 16}}");
    expect(sim, "fits", "phase", "Succeeded");
    sim_create(sim, KIND_WORKFLOW, "deep", "{'pipeline': 'loop', 'params': {'left': 17}}");
    expect(sim, "deep", "phase", "Failed");
    expect(sim, "deep", "reason", "TooDeep");
    assert_string_equal(text_at(sim, "deep", "message"),
                        "again: child runs nest at most 16 deep; end the "
                        "recursion sooner with when, or use forEach");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_service_outlives_its_dependents_on_every_stop),
        cmocka_unit_test(keep_pods_covers_services_and_pods_that_were_stopped),
        SIM_TEST(a_timeout_ends_a_suspended_run_that_has_failed),
        SIM_TEST(a_mistaken_signal_is_news_only_until_it_is_made_good),
        SIM_TEST(recursion_may_reach_the_limit_and_fails_briefly_past_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
