// What the runtime does around the planners: replicas, restarts and the sweep.
#include "sim.h"

#include <string.h>

#define GATED "{'steps': [{'name': 'hold', 'gate': {'message': 'Go on?'}}]}"
#define APPROVAL "{'spec': {'signals': {'hold': {'approved': true}}}}"

static Operator *start_replica(Sim *sim) {
    Operator *process = operator_new(sim);
    process->options.leader_elect = true;
    operator_start(process);
    sim_run_for(sim, 5 * SECOND_MS);
    assert_int_equal(runtime_state(process->runtime), RUNTIME_CONNECTED);
    return process;
}

static void a_long_outage_costs_no_restart_and_no_change_of_leader(void **state) {
    Sim *sim = *state;
    Operator *leader = start_replica(sim), *standby = start_replica(sim);
    for (int64_t outage_s = 11; outage_s < 600; outage_s = outage_s * 3 / 2) {
        const char *name = text_format(sim->arena, "w%d", (int)outage_s);
        sim_create(sim, KIND_WORKFLOW, name,
                   "{'steps': [{'name': 'a', 'image': 'i', 'script': 'sleep 5s'}]}");
        sim_expect(sim, KIND_WORKFLOW, name, "status.steps.a.phase", "Running", MINUTE_MS);
        sim->down_until_ms = sim->now_ms + outage_s * SECOND_MS;
        sim_run_for(sim, outage_s * SECOND_MS - 1);
        assert_int_equal(runtime_state(leader->runtime), RUNTIME_ERROR);
        sim_expect(sim, KIND_WORKFLOW, name, "status.phase", "Succeeded", MINUTE_MS);
    }
    assert_true(runtime_is_leader(leader->runtime));
    assert_int_equal(leader->lives + standby->lives, 2);
    assert_int_equal(standby->writes, 0);
}

static void idle_runs_are_written_by_no_restart_and_no_resync(void **state) {
    Sim *sim = *state;
    Operator *process = sim_operator(sim);
    sim->cluster.page_items = 7;
    for (int i = 0; i < 300; i++)
        sim_create(sim, KIND_WORKFLOW, text_format(sim->arena, "w%d", i), GATED);
    sim_run_for(sim, MINUTE_MS);
    assert_int_equal(process->writes, 2 * 300); // a finalizer and a status
    operator_crash(process);
    sim_run_for(sim, HOUR_MS);
    assert_int_equal(process->writes, 2 * 300);
    sim_patch(sim, KIND_WORKFLOW, "w299", APPROVAL);
    sim_expect(sim, KIND_WORKFLOW, "w299", "status.phase", "Succeeded", SECOND_MS);
}

static void a_live_run_labelled_as_completed_goes_on(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               "{'steps': [{'name': 'a', 'image': 'i', 'script': 'sleep 50s'}]}");
    sim_expect(sim, KIND_WORKFLOW, "w", "status.steps.a.phase", "Running", MINUTE_MS);
    sim_patch(sim, KIND_WORKFLOW, "w",
              "{'metadata': {'labels': {'pawl.dev/completed': 'true', 'pawl.dev/expires': '1'}}}");
    sim_expect(sim, KIND_WORKFLOW, "w", "status.phase", "Succeeded", 2 * MINUTE_MS);
    sim_expect_tidy(sim, MINUTE_MS);
    assert_int_equal(kubelet_starts(sim, "w", "a"), 1);
}

static void each_run_is_swept_at_its_time_whatever_the_faults(void **state) {
    Sim *sim = *state;
    Operator *process = sim_operator(sim);
    for (int i = 0; i < 100; i++)
        sim_create(sim, KIND_WORKFLOW, text_format(sim->arena, "w%d", i),
                   "{'steps': [{'name': 'a', 'sleep': '1ms'}], 'ttl': '%dh'}", 1 + i / 50);
    sim_run_for(sim, HOUR_MS - SECOND_MS);
    assert_int_equal(etcd_count(sim, KIND_WORKFLOW), 100);
    sim_run_for(sim, 10 * SECOND_MS);
    assert_int_equal(etcd_count(sim, KIND_WORKFLOW), 50);

    operator_crash(process);
    sim->faults =
        (Faults){.lost_request = 100, .lost_reply = 100, .refusal = 100, .watch_cut = 100};
    sim_run_for(sim, HOUR_MS - MINUTE_MS);
    assert_int_equal(etcd_count(sim, KIND_WORKFLOW), 50);
    sim_run_for(sim, 5 * MINUTE_MS);
    assert_int_equal(etcd_count(sim, KIND_WORKFLOW), 0);
}

static void a_run_with_no_room_for_a_status_is_not_held(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w", GATED);
    const Json *metadata = sim_field(sim, KIND_WORKFLOW, "w", "metadata");
    sim->cluster.object_bytes = strlen(json_encode(sim->arena, metadata)) + sizeof GATED + 180;
    sim_expect(sim, KIND_WORKFLOW, "w", "metadata.finalizers", "[\"pawl.dev/cleanup\"]", MINUTE_MS);
    sim_run_for(sim, MINUTE_MS);
    assert_null(sim_field(sim, KIND_WORKFLOW, "w", "status.phase"));
    assert_int_equal(json_count(sim_field(sim, KIND_WORKFLOW, "w", "metadata.finalizers")), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(a_long_outage_costs_no_restart_and_no_change_of_leader),
        SIM_TEST(idle_runs_are_written_by_no_restart_and_no_resync),
        SIM_TEST(a_live_run_labelled_as_completed_goes_on),
        SIM_TEST(a_run_with_no_room_for_a_status_is_not_held),
        SIM_TEST(each_run_is_swept_at_its_time_whatever_the_faults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
