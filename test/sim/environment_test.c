// Environments, as their roles see them. model/roles.h checks the turn of every command, and
// seeded/environment.h adds generated ones under faults.
#include "model/roles.h"
#include "sim.h"

#define ROLE(name, more) \
    "{'name':'" name "','image':'i','script':'serve','control':{'port':80}" more "}"
#define SINK_AND_SOURCES ROLE("sink", "") "," ROLE("source", ",'replicas':2,'after':['sink']")
#define HOOK(at, script)                                                               \
    "{'name':'hook','at':'" at "','inputs':{'run':'runNumber'},'workflow':{'steps':[{" \
    "'name':'keep','image':'i','inputs':{'RUN':'params.run'},'script':'" script "'}]}}"

static void expect(Sim *sim, const char *path, const char *value) {
    sim_expect(sim, KIND_ENVIRONMENT, "rig", path, value, 5 * MINUTE_MS);
}

static void expect_rest(Sim *sim, const char *phase) {
    expect(sim, "status.observedGeneration",
           json_encode(sim->arena, sim_field(sim, KIND_ENVIRONMENT, "rig", "metadata.generation")));
    expect(sim, "status.phase", phase);
    expect(sim, "status.transition", "null");
    expect(sim, "status.phase", phase);
}

static const char *text_at(const Sim *sim, const char *path) {
    return text_or(json_string(sim_field(sim, KIND_ENVIRONMENT, "rig", path)), "");
}

static void edit(Sim *sim, const char *members) {
    sim_patch(sim, KIND_ENVIRONMENT, "rig", "{'spec':{%s}}", members);
}

static Roles *start(Sim *sim, const char *members) {
    Roles *roles = roles_start(sim);
    sim_create(sim, KIND_ENVIRONMENT, "rig", "{'state':'Running',%s}", members);
    sim_operator(sim);
    return roles;
}

static ModelPod *pod_named(const Sim *sim, const char *name) {
    return kubelet_pod(sim, sim_get(sim, KIND_POD, name));
}

static void assert_history(const Roles *roles, const char *pod, const char *history) {
    assert_string_equal(roles_process(roles, pod)->history.data, history);
}

// Returns how many writes it took.
static int64_t live_a_life(int64_t crash_at_write, bool crashes_after_write) {
    Sim *sim = sim_new(1);
    Roles *roles =
        start(sim, "'roles':[" ROLE("sink", "") "," ROLE(
                       "source", ",'after':['sink']") "],"
                                                      "'hooks':[" HOOK("AfterConfigure", "") "]");
    Operator *process = sim->operators.items[0];
    sim->skips_schema = crash_at_write != 0;
    process->crash_at_write = crash_at_write;
    process->crashes_after_write = crashes_after_write;
    expect_rest(sim, "Running");
    edit(sim, "'restart':'2'");
    expect(sim, "status.runNumber", "2");
    expect_rest(sim, "Running");
    assert_int_equal(roles->pods_deleted, 0);
    sim_delete(sim, KIND_ENVIRONMENT, "rig");
    sim_expect_gone(sim, KIND_ENVIRONMENT, "rig", 5 * MINUTE_MS);

    const char *life = "configure start:1 stop:1 start:2 stop:2 reset ";
    assert_history(roles, "rig-sink-0", life);
    assert_history(roles, "rig-source-0", life);
    assert_int_equal(roles->pods_created, 2);
    assert_int_equal(roles->pods_deleted, 2);
    assert_int_equal(kubelet_starts(sim, NULL, "keep"), 1);
    sim_run_for(sim, process->restart_ms + 1);
    assert_int_equal(process->lives, crash_at_write ? 2 : 1);
    int64_t writes = process->writes;
    sim_finish(sim);
    return writes;
}

static void a_crash_at_any_write_resumes(void **state) {
    (void)state;
    int64_t writes = live_a_life(0, false);
    for (int64_t write = 1; write <= writes; write++) {
        live_a_life(write, false);
        live_a_life(write, true);
    }
}

static void a_restart_wakes_nothing(void **state) {
    Sim *sim = *state;
    start(sim, "'roles':[" SINK_AND_SOURCES ",{'name':'plain','image':'i','script':'serve'}]");
    Operator *process = sim->operators.items[0];
    expect_rest(sim, "Running");
    sim_run_for(sim, MINUTE_MS);
    int64_t writes = process->writes;
    operator_crash(process);
    sim_run_for(sim, HOUR_MS);
    assert_int_equal(process->lives, 2);
    assert_int_equal(process->writes, writes);
}

typedef enum { SERVER_DOWN, OPERATOR_CUT_OFF, OPERATOR_FROZEN, OUTAGE_COUNT } Outage;

static void outlast(Outage outage, const char *transition, int64_t delay_ms) {
    Sim *sim = sim_new(1);
    sim->skips_schema = true;
    Roles *roles = start(sim, "'transitionTimeout':'20s','roles':[" ROLE("a", "") "]");
    expect(sim, "status.transition.name", transition);
    sim_run_for(sim, delay_ms);
    if (outage == SERVER_DOWN)
        sim->down_until_ms = sim->now_ms + MINUTE_MS;
    else if (outage == OPERATOR_CUT_OFF)
        operator_cut_off(sim->operators.items[0], MINUTE_MS);
    else
        operator_freeze(sim->operators.items[0], MINUTE_MS);
    expect_rest(sim, "Running");
    assert_history(roles, "rig-a-0", "configure start:1 ");
    sim_finish(sim);
}

static void an_outage_past_the_timeout_fails_nothing(void **state) {
    (void)state;
    for (Outage outage = 0; outage < OUTAGE_COUNT; outage++)
        for (int64_t delay_ms = 0; delay_ms <= 16; delay_ms += 8) {
            outlast(outage, "deploy", delay_ms);
            outlast(outage, "start", delay_ms);
        }
}

static void hanging_replicas_delay_no_other_object(void **state) {
    Sim *sim = *state;
    Roles *roles = roles_start(sim);
    roles->hanging = "slow-";
    sim->skips_schema = true;
    sim_operator(sim);
    sim_create(
        sim, KIND_ENVIRONMENT, "slow",
        "{'state':'Running','transitionTimeout':'1h','roles':[" ROLE("a", ",'replicas':300") "]}");
    sim_expect(sim, KIND_ENVIRONMENT, "slow", "status.transition.name", "configure", MINUTE_MS);
    sim_run_for(sim, 5 * SECOND_MS);
    sim_create(sim, KIND_ENVIRONMENT, "rig", "{'state':'Running','roles':[" SINK_AND_SOURCES "]}");
    sim_create(sim, KIND_WORKFLOW, "run", "{'steps':[{'name':'a','image':'i','script':'true'}]}");
    sim_expect(sim, KIND_ENVIRONMENT, "rig", "status.phase", "Running", 6 * SECOND_MS);
    sim_expect(sim, KIND_WORKFLOW, "run", "status.phase", "Succeeded", SECOND_MS);
}

static void no_phase_shows_that_was_only_attempted(void **state) {
    Sim *sim = *state;
    Roles *roles = start(sim, "'roles':[" SINK_AND_SOURCES "]");
    roles->hanging = "rig-source-1";
    expect_rest(sim, "Error");
    assert_contains(text_at(sim, "status.message"), "source-1, in configure: no answer within");
    roles->hanging = NULL;
    edit(sim, "'restart':'1'");
    expect(sim, "status.transition.name", "reset");
    assert_string_equal(text_at(sim, "status.phase"), "Deployed");
    expect_rest(sim, "Running");
    assert_history(roles, "rig-source-0", "configure reset configure start:1 ");
    assert_history(roles, "rig-source-1", "configure start:1 ");
}

// The model checks that the sink is stopped last.
static void a_failure_stops_a_source_whose_start_is_unanswered_first(void **state) {
    Sim *sim = *state;
    Roles *roles = start(sim, "'roles':[" SINK_AND_SOURCES "]");
    edit(sim, "'state':'Configured'");
    expect_rest(sim, "Configured");
    roles->longest_delay_ms = MINUTE_MS;
    edit(sim, "'state':'Running'");
    while (!roles_process(roles, "rig-source-0")->run_number && !sim->failure)
        sim_run_for(sim, 100);
    kubelet_exit(pod_named(sim, "rig-source-1"), 3);
    expect_rest(sim, "Error");
    assert_history(roles, "rig-source-0", "configure start:1 stop:1 ");
    assert_history(roles, "rig-sink-0", "configure start:1 stop:1 ");
}

static void a_crash_while_the_pods_are_removed_is_no_failure(void **state) {
    Sim *sim = *state;
    start(sim, "'roles':[" ROLE("sink", "") ",{'name':'source','after':['sink'],'image':'i',"
                                            "'script':'trap 20s 0; serve'}]");
    expect_rest(sim, "Running");
    edit(sim, "'state':'Standby'");
    expect(sim, "status.transition.name", "destroy");
    kubelet_exit(pod_named(sim, "rig-sink-0"), 1);
    expect_rest(sim, "Standby");
}

static void a_failed_hook_after_destroy_keeps_no_roles(void **state) {
    Sim *sim = *state;
    start(sim, "'roles':[" ROLE("a", "") "],'hooks':[" HOOK("AfterDestroy", "exit 1") "]");
    expect_rest(sim, "Running");
    edit(sim, "'state':'Standby'");
    expect_rest(sim, "Error");
    assert_string_equal(text_at(sim, "status.reason"), "HookFailed");
    edit(sim, "'state':'Running'");
    expect_rest(sim, "Running");
}

static void mending_a_param_gets_past_a_hook_on_the_way_down(void **state) {
    Sim *sim = *state;
    start(sim,
          "'params':{'ok':false},'roles':[" ROLE(
              "a",
              "") "],'hooks':[{'name':'h','at':"
                  "'BeforeReset','inputs':{'ok':'params.ok'},'workflow':{'steps':[{'name':'a',"
                  "'image':'i','inputs':{'OK':'params.ok'},'script':'if $OK = false exit 1'}]}}]");
    expect_rest(sim, "Running");
    edit(sim, "'state':'Standby'");
    expect_rest(sim, "Error");
    edit(sim, "'params':{'ok':true}");
    expect_rest(sim, "Standby");
}

static void the_back_off_forgets_failures_of_long_ago(void **state) {
    Sim *sim = *state;
    Roles *roles = start(sim, "'roles':[" ROLE("a", "") "," ROLE("b", ",'critical':false") "]");
    for (int64_t failures = 1; failures <= 8; failures++) {
        sim_run_for(sim, 15 * MINUTE_MS);
        kubelet_exit(pod_named(sim, "rig-b-0"), 1);
        sim_run_for(sim, 10 * SECOND_MS);
        assert_int_equal(roles->pods_created, 2 + failures);
        assert_history(roles, "rig-b-0", "configure start:1 ");
    }
}

static void count_pod_patches(void *context, const Call *call) {
    *(int64_t *)context +=
        text_equal(call->method, "PATCH") && text_contains(call->target, "/pods/");
}

static void replacing_exited_workers_costs_a_few_patches_each(void **state) {
    enum { WORKERS = 40 };
    Sim *sim = *state;
    start(sim, "'roles':[{'name':'w','replicas':40,'image':'i','script':'sleep 1m'}]");
    expect(sim, "status.reason", "RoleFinished");
    int64_t *patches = ARENA_NEW(sim->arena, int64_t);
    sim_add_model(sim, (Model){patches, .on_send = count_pod_patches});
    edit(sim, "'restart':'2'");
    expect(sim, "status.runNumber", "2");
    expect_rest(sim, "Running");
    assert_in_range(*patches, WORKERS, 4 * WORKERS);
}

static void a_status_that_is_too_large_is_an_error_until_an_edit(void **state) {
    Sim *sim = *state;
    sim->cluster.object_bytes = 8000;
    Roles *roles = start(
        sim, text_format(sim->arena, "'roles':[{'name':'a','image':'i','script':'%05000d'}]", 0));
    expect_rest(sim, "Error");
    sim_run_for(sim, MINUTE_MS);
    assert_string_equal(text_at(sim, "status.reason"), "TooLarge");
    assert_int_equal(roles->pods_created, 0);
    edit(sim, "'roles':[" ROLE("a", "") "]");
    expect_rest(sim, "Running");
}

int main(int argc, char **argv) {
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crash_at_any_write_resumes),
        SIM_TEST(a_restart_wakes_nothing),
        cmocka_unit_test(an_outage_past_the_timeout_fails_nothing),
        SIM_TEST(hanging_replicas_delay_no_other_object),
        SIM_TEST(no_phase_shows_that_was_only_attempted),
        SIM_TEST(a_failure_stops_a_source_whose_start_is_unanswered_first),
        SIM_TEST(a_crash_while_the_pods_are_removed_is_no_failure),
        SIM_TEST(a_failed_hook_after_destroy_keeps_no_roles),
        SIM_TEST(mending_a_param_gets_past_a_hook_on_the_way_down),
        SIM_TEST(the_back_off_forgets_failures_of_long_ago),
        SIM_TEST(replacing_exited_workers_costs_a_few_patches_each),
        SIM_TEST(a_status_that_is_too_large_is_an_error_until_an_edit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
