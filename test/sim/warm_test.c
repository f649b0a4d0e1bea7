// Warm steps: the pool, batches, and what a crash, a lost pod or a command does to them.
// PAWL_SIM_ITEMS sets the size of the first test.
#include "storm.h"

#include "api/names.h"

#include <inttypes.h>
#include <stdlib.h>

#define RUN(fields) "{'defaults': {'image': 'i', 'warm': true}, " fields "}"
#define ITEMS(fields, each) "{'name': 'a', " fields ", 'forEach': {" each "}}"

typedef struct {
    int64_t pods, running_pods, most_running_pods, largest_status_bytes, cache_reads;
} Meter;

static void measure_change(void *context, const Change *change) {
    Meter *meter = context;
    meter->pods += !change->before && change->after->kind == KIND_POD;
    if (change->after->kind == KIND_WORKFLOW)
        meter->largest_status_bytes =
            MAX(meter->largest_status_bytes, (int64_t)change->after->status_text.length);
}

static void measure_pod(void *context, const ModelPod *pod, PodEvent event) {
    Meter *meter = context;
    if (!pod->host)
        meter->running_pods += event == POD_STARTED ? 1 : -1;
    meter->most_running_pods = MAX(meter->most_running_pods, meter->running_pods);
}

static void measure_call(void *context, const Call *call) {
    Meter *meter = context;
    meter->cache_reads += text_contains(call->target, "/cachedresults/");
}

static const Meter *start_meter(Sim *sim) {
    Meter *meter = ARENA_NEW(sim->arena, Meter);
    sim_add_model(sim, (Model){meter, .on_change = measure_change, .on_send = measure_call,
                               .on_pod = measure_pod});
    return meter;
}

static Operator *start(Sim *sim) {
    Operator *process = operator_new(sim);
    process->options.settings.helper_image = "helper:1";
    operator_start(process);
    return process;
}

static void expect(Sim *sim, const char *path, const char *value) {
    sim_expect(sim, KIND_WORKFLOW, "w", path, value, HOUR_MS);
}

static const Json *field(const Sim *sim, const char *path) {
    return sim_field(sim, KIND_WORKFLOW, "w", path);
}

static int64_t starts_of_item(const Sim *sim, int64_t index) {
    const Work *work = kubelet_work(sim, sim_get(sim, KIND_WORKFLOW, "w")->uid, "a", index);
    return work ? work->starts : 0;
}

typedef struct {
    const Sim *sim;
    int64_t index;
} Item;

static bool has_started(void *context) {
    const Item *item = context;
    return starts_of_item(item->sim, item->index) > 0;
}

// Returns the warm pod in which it runs.
static ModelPod *await_item(Sim *sim, int64_t index) {
    assert_true(sim_run_until(sim, has_started, &(Item){sim, index}, HOUR_MS));
    ModelPod *pod = kubelet_first_pod(sim);
    while (!pod->host || pod->work->index != index)
        pod = pod->hh.next;
    return pod->host;
}

static void one_write_records_many_items(void **state) {
    Sim *sim = *state;
    int64_t items = 0;
    if (!span_to_int(span_of(getenv("PAWL_SIM_ITEMS")), &items))
        items = 5000;
    sim->skips_schema = true;
    const Meter *meter = start_meter(sim);
    const Operator *process = start(sim);
    sim_create(
        sim, KIND_WORKFLOW, "w",
        RUN("'steps': [" ITEMS("'script': 'true'", "'count': %" PRId64 ", 'parallelism': 4") "]"),
        items);
    expect(sim, "status.phase", "Succeeded");
    sim_expect_tidy(sim, MINUTE_MS);
    assert_int_equal(kubelet_starts(sim, "w", "a"), items);
    assert_int_equal(json_int(field(sim, "status.steps.a.attempts"), 0), items);
    assert_int_equal(meter->pods, 4);
    assert_in_range(process->writes, 1, items / 20);
    assert_in_range(meter->largest_status_bytes, 1, 32 * 1024);
}

static void a_chain_takes_one_pod_and_one_write_and_call_for_each_step(void **state) {
    Sim *sim = *state;
    enum { STEPS = 30 };
    const Meter *meter = start_meter(sim);
    const Operator *process = start(sim);
    Builder steps = {.arena = sim->arena};
    builder_add(&steps, "{'name': 's0', 'inputs': {'N': '0'}}");
    for (int i = 1; i < STEPS; i++)
        builder_format(&steps, ", {'name': 's%d', 'inputs': {'N': 'steps.s%d.outputs.n + 1'}}", i,
                       i - 1);
    sim_create(sim, KIND_WORKFLOW, "w",
               "{'defaults': {'image': 'i', 'warm': true, 'script': 'output n=$N',"
               " 'outputs': {'n': 'int'}}, 'steps': [%s]}",
               steps.data);
    expect(sim, "status.phase", "Succeeded");
    assert_int_equal(json_int(field(sim, "status.steps.s29.outputs.n"), 0), STEPS - 1);
    assert_int_equal(meter->pods, 1);
    assert_in_range(process->writes, 1, 2 * STEPS + 10);
}

static void no_item_is_repeated_or_lost_in_a_storm(Sim *sim) {
    enum { COUNT = 300 };
    start(sim);
    sim->faults = STORM;
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [" ITEMS("'script': 'if $PAWL_INDEX %% 37 sleep 3s;"
                                      " if $PAWL_INDEX %% 50 flaky 1; output v=$PAWL_INDEX',"
                                      " 'outputs': {'v': 'int'}, 'retry': {'limit': 1}",
                                      "'count': %d, 'parallelism': 3") "]"),
               COUNT);
    expect(sim, "status.phase", "Succeeded");
    sim->faults = (Faults){0};
    for (int64_t i = 0; i < COUNT; i++) {
        assert_int_equal(starts_of_item(sim, i), i % 50 ? 1 : 2);
        assert_int_equal(json_int(json_at(field(sim, "status.steps.a.outputs.v"), (size_t)i), -1),
                         i);
    }
    sim_expect_tidy(sim, HOUR_MS);
}

static void storms_repeat_nothing(void **state) {
    (void)state;
    for_each_seed(no_item_is_repeated_or_lost_in_a_storm);
}

static void slow_items_do_not_wait_behind_each_other(void **state) {
    Sim *sim = *state;
    start(sim);
    // The last four fall into one batch.
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [" ITEMS("'script': 'if 1995 < $PAWL_INDEX sleep 10m'",
                                      "'count': 2000, 'parallelism': 4") "]"));
    sim_run_for(sim, 10 * SECOND_MS);
    for (int64_t i = 1996; i < 2000; i++)
        assert_int_equal(starts_of_item(sim, i), 1);
    assert_int_equal(json_int(field(sim, "status.steps.a.items.running"), 0), 4);
    expect(sim, "status.phase", "Succeeded");
    assert_int_equal(json_int(field(sim, "status.steps.a.attempts"), 0), 2000);
}

static void the_pool_grows_with_the_work(void **state) {
    (void)state;
    static const struct {
        const char *fields;
        int count, pods;
        int64_t limit_ms;
    } CASES[] = {
        {"'script': 'true'", 1000, 4, 5 * SECOND_MS},
        {"'script': 'sleep 300ms'", 5000, 100, 25 * SECOND_MS},
        {"'script': 'sleep 1h'", 100, 100, HOUR_MS + 15 * SECOND_MS},
        {"'script': 'sleep 1m', 'cache': {'version': 1}", 100, 100, 75 * SECOND_MS},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Sim *sim = sim_new(1);
        sim->skips_schema = true;
        const Meter *meter = start_meter(sim);
        start(sim);
        sim_create(sim, KIND_WORKFLOW, "w", RUN("'steps': [" ITEMS("%s", "'count': %d") "]"),
                   CASES[i].fields, CASES[i].count);
        sim_expect(sim, KIND_WORKFLOW, "w", "status.phase", "Succeeded", CASES[i].limit_ms);
        assert_int_equal(meter->pods, CASES[i].pods);
        assert_in_range(meter->cache_reads, 0, CASES[i].count);
        sim_finish(sim);
    }
}

// Their pods fall idle for a moment after each item, which must not cost those that are starting.
static void quick_items_that_wait_for_the_cache_or_a_queue_keep_their_pods(void **state) {
    (void)state;
    static const char *const CASES[] = {"'cache': {'version': 1}", "'queue': 'q'"};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        for (int quota = 0; quota <= 1; quota++) {
            Sim *sim = sim_new(1);
            sim->cluster.pod_quota = quota;
            const Meter *meter = start_meter(sim);
            start(sim);
            sim_create(sim, KIND_QUEUE, "q", "{'slots': 3}");
            sim_create(sim, KIND_WORKFLOW, "w",
                       RUN("'steps': [{'name': 'first', 'script': 'true'}, " ITEMS(
                           "'after': ['first'], 'script': 'true', %s",
                           "'count': 200, 'parallelism': 3") "]"),
                       CASES[i]);
            sim_expect(sim, KIND_WORKFLOW, "w", "status.phase", "Succeeded", MINUTE_MS);
            assert_in_range(meter->pods, 1, 3);
            sim_finish(sim);
        }
    }
}

static void a_long_attempt_costs_no_writes(void **state) {
    Sim *sim = *state;
    Operator *process = start(sim);
    sim_create(sim, KIND_WORKFLOW, "w", RUN("'steps': [{'name': 'a', 'script': 'sleep 50m'}]"));
    expect(sim, "status.steps.a.phase", "Running");
    sim_run_for(sim, MINUTE_MS);
    int64_t revision = json_int(field(sim, "status.rev"), 0);
    sim_run_for(sim, 40 * MINUTE_MS);
    assert_int_equal(json_int(field(sim, "status.rev"), 0), revision);

    // Its first call is refused, until the pod has learnt the new token.
    operator_crash(process);
    for (int second = 0; second < 30; second++) {
        sim_run_for(sim, SECOND_MS);
        assert_null(field(sim, "status.reason"));
    }
    expect(sim, "status.phase", "Succeeded");
}

static void a_kubelet_that_misses_an_annotation_delays_nothing_for_long(void **state) {
    Sim *sim = *state;
    Operator *process = start(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [" ITEMS("'script': 'sleep 1s'", "'count': 5, 'parallelism': 1") "]"));
    const ModelPod *pod = await_item(sim, 1);
    sim->faults.missed_signal = 1000;
    operator_crash(process);
    expect(sim, "status.reason", "WarmPodSilent");
    sim->faults.missed_signal = 0;
    assert_true(sim_run_until(sim, has_started, &(Item){sim, 4}, 30 * SECOND_MS));

    sim->faults.missed_signal = 1000;
    expect(sim, "status.steps.a.phase", "Succeeded");
    sim_run_for(sim, SECOND_MS);
    assert_int_equal(pod->stage, STAGE_RUNNING);
    sim->faults.missed_signal = 0;
    sim_expect(sim, KIND_WORKFLOW, "w", "status.phase", "Succeeded", 10 * SECOND_MS);
}

static void a_failure_stops_the_rest_of_its_batch(void **state) {
    Sim *sim = *state;
    start(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [" ITEMS("'script': 'if $PAWL_INDEX = 100 exit 3'",
                                      "'count': 1000, 'parallelism': 1") "]"));
    expect(sim, "status.phase", "Failed");
    assert_int_equal(kubelet_starts(sim, "w", "a"), 101);
    assert_string_equal(json_string(field(sim, "status.steps.a.message")),
                        "1 of 1000 items failed: [100]: exit 3");
    sim_expect_tidy(sim, MINUTE_MS);
    assert_string_equal(stored_label(etcd_first(sim, KIND_POD), LABEL_PHASE), "Failed");
}

static void keep_pods_failed_keeps_the_log_of_a_retried_or_aborted_attempt(void **state) {
    (void)state;
    static const char *const CASES[][3] = {
        {"true", "Succeeded", NULL},
        {"flaky 1", "Succeeded", "Failed"},
        {"serve", "Failed", "Aborted"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Sim *sim = sim_new(1);
        start(sim);
        sim_create(sim, KIND_WORKFLOW, "w",
                   RUN("'keepPods': 'Failed', 'timeout': '1m',"
                       " 'steps': [{'name': 'a', 'script': '%s', 'retry': {'limit': 1}}]"),
                   CASES[i][0]);
        expect(sim, "status.phase", CASES[i][1]);
        sim_expect_tidy(sim, MINUTE_MS);
        const Stored *pod = etcd_first(sim, KIND_POD);
        assert_true(CASES[i][2] ? pod && text_equal(stored_label(pod, LABEL_PHASE), CASES[i][2])
                                : !pod);
        sim_finish(sim);
    }
}

static void a_draining_step_lets_a_started_item_be_retried(void **state) {
    Sim *sim = *state;
    start(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [" ITEMS("'script': 'if $PAWL_INDEX = 0 exit 3; sleep 1m; flaky 1',"
                                      " 'retry': {'limit': 1}",
                                      "'count': 2, 'failurePolicy': 'Drain'") "]"));
    sim_expect(sim, KIND_WORKFLOW, "w", "status.phase", "Failed", 3 * MINUTE_MS);
    assert_int_equal(json_int(field(sim, "status.steps.a.items.succeeded"), 0), 1);
    assert_int_equal(kubelet_starts(sim, "w", "a"), 4);
}

static void a_drained_pod_costs_only_the_attempt_that_ran(void **state) {
    Sim *sim = *state;
    start(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [" ITEMS("'script': 'trap 1s 0; if $PAWL_INDEX = 100 sleep 1m'",
                                      "'count': 300, 'parallelism': 1") "]"));
    kubelet_evict(await_item(sim, 100), "EvictionByEvictionAPI");
    expect(sim, "status.phase", "Succeeded");
    assert_int_equal(json_int(field(sim, "status.steps.a.disruptions"), 0), 1);
    assert_int_equal(kubelet_starts(sim, "w", "a"), 301);
}

static void a_lost_pod_disrupts_what_it_had_not_reported(void **state) {
    Sim *sim = *state;
    start(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [" ITEMS("'script': 'true'", "'count': 300, 'parallelism': 1") "]"));
    kubelet_purge(await_item(sim, 100));
    expect(sim, "status.phase", "Succeeded");
    assert_int_equal(starts_of_item(sim, 0), 1);
    assert_int_equal(starts_of_item(sim, 99), 2);
    assert_int_equal(starts_of_item(sim, 101), 1);
}

static void without_a_budget_for_disruptions_a_lost_pod_fails_one_item(void **state) {
    Sim *sim = *state;
    start(sim);
    sim_create(
        sim, KIND_WORKFLOW, "w",
        RUN("'failurePolicy': 'Finish', 'steps': [" ITEMS(
            "'script': 'true', 'retry': {'disruptions': 0}", "'count': 50, 'parallelism': 1") "]"));
    kubelet_purge(await_item(sim, 20));
    expect(sim, "status.phase", "Failed");
    assert_int_equal(json_int(field(sim, "status.steps.a.items.failed"), 0), 1);
    assert_int_equal(kubelet_starts(sim, "w", "a"), 50);
}

static void an_oom_kill_fails_one_item(Sim *sim) {
    start(sim)->clock_offset_ms = 2 * MINUTE_MS; // ahead of the node's
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'failurePolicy': 'Finish', 'steps': [" ITEMS(
                   "'script': 'if $PAWL_INDEX = 20 oom'", "'count': 50, 'parallelism': 1") "]"));
    expect(sim, "status.phase", "Failed");
    assert_string_equal(json_string(field(sim, "status.steps.a.reason")), "OOMKilled");
    assert_int_equal(json_int(field(sim, "status.steps.a.items.failed"), 0), 1);
    assert_int_equal(kubelet_starts(sim, "w", "a"), 50);
    assert_null(field(sim, "status.steps.a.disruptions"));
}

static void an_oom_kill_fails_one_item_whether_or_not_the_container_dies(void **state) {
    (void)state;
    for_each_seed(an_oom_kill_fails_one_item);
}

static void suspend_takes_back_what_has_not_started(void **state) {
    Sim *sim = *state;
    start(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [" ITEMS("'script': 'if $PAWL_INDEX = 100 sleep 500ms'",
                                      "'count': 300, 'parallelism': 1") "]"));
    await_item(sim, 100);
    sim_patch(sim, KIND_WORKFLOW, "w", "{'spec': {'suspend': true}}");
    sim_run_for(sim, 5 * MINUTE_MS);
    assert_int_equal(kubelet_starts(sim, "w", "a"), 101);
    assert_int_equal(kubelet_first_pod(sim)->stage, STAGE_FINISHED);
    sim_patch(sim, KIND_WORKFLOW, "w", "{'spec': {'suspend': false}}");
    expect(sim, "status.phase", "Succeeded");
    assert_int_equal(kubelet_starts(sim, "w", "a"), 300);
}

static void a_command_stops_one_item_and_leaves_its_pod(void **state) {
    Sim *sim = *state;
    const Meter *meter = start_meter(sim);
    start(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [" ITEMS("'script': 'trap 5s 0; if $PAWL_INDEX = 100 serve'",
                                      "'count': 300, 'parallelism': 1") "]"));
    await_item(sim, 100);
    sim_patch(sim, KIND_WORKFLOW, "w",
              "{'spec': {'commands': {'c': {'do': 'Restart', 'step': 'a', 'index': 100}}}}");
    expect(sim, "status.commands.c.outcome", "Done");
    sim_run_for(sim, MINUTE_MS);
    sim_patch(sim, KIND_WORKFLOW, "w",
              "{'spec': {'commands': {'d': {'do': 'Skip', 'step': 'a', 'index': 100}}}}");
    expect(sim, "status.phase", "Succeeded");
    assert_int_equal(starts_of_item(sim, 100), 2);
    assert_int_equal(kubelet_starts(sim, "w", "a"), 301);
    assert_int_equal(meter->pods, 1);
}

static void an_idle_pod_gives_way_within_parallelism(void **state) {
    Sim *sim = *state;
    const Meter *meter = start_meter(sim);
    start(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'parallelism': 1, 'steps': [{'name': 'a', 'script': 'true'},"
                   " {'name': 'b', 'after': ['a'], 'script': 'true', 'warm': false},"
                   " {'name': 'c', 'after': ['b'], 'script': 'true'},"
                   " {'name': 'd', 'after': ['c'], 'script': 'true', 'image': 'other'},"
                   " {'name': 'e', 'after': ['d'], 'script': 'true'}]"));
    sim_expect(sim, KIND_WORKFLOW, "w", "status.phase", "Succeeded", 20 * SECOND_MS);
    assert_int_equal(meter->most_running_pods, 1);
}

static void a_pod_goes_when_no_step_can_use_it(void **state) {
    Sim *sim = *state;
    const Meter *meter = start_meter(sim);
    start(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [{'name': 'a', 'script': 'true'},"
                   " {'name': 'b', 'after': ['a'], 'script': 'serve', 'image': 'other'}]"));
    expect(sim, "status.steps.b.phase", "Running");
    sim_run_for(sim, 2 * SECOND_MS);
    assert_int_equal(meter->running_pods, 1);
}

static void work_moves_from_a_pod_that_cannot_start(void **state) {
    Sim *sim = *state;
    start(sim);
    sim->cluster.pod_quota = 1;
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [" ITEMS("'script': 'sleep 1s'", "'count': 20") "]"));
    sim_expect(sim, KIND_WORKFLOW, "w", "status.phase", "Succeeded", MINUTE_MS);
    assert_int_equal(json_int(field(sim, "status.steps.a.attempts"), 0), 20);
}

static void trouble_in_starting_shows_as_for_any_pod(void **state) {
    Sim *sim = *state;
    start(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [{'name': 'a', 'script': 'true', 'startTimeout': '1m',"
                   " 'pod': {'metadata': {'annotations': {'script': 'stall ErrImagePull'}}}}]"));
    expect(sim, "status.reason", "ErrImagePull");
    assert_string_equal(json_string(field(sim, "status.steps.a.phase")), "Pending");
    expect(sim, "status.phase", "Failed");
    assert_string_equal(json_string(field(sim, "status.reason")), "ErrImagePull");
    sim_expect_tidy(sim, MINUTE_MS);
}

static bool refuse_calls(void *context, Arena *arena, const Call *call, Answer *answer) {
    (void)context;
    *answer = registry_refuse(arena, 503, "ServiceUnavailable", "dial tcp: i/o timeout");
    return text_contains(call->target, "/proxy/");
}

static void a_pod_that_never_answers_is_reported_and_given_up(void **state) {
    Sim *sim = *state;
    start(sim);
    sim_add_model(sim, (Model){.on_request = refuse_calls});
    sim_create(sim, KIND_WORKFLOW, "w", RUN("'steps': [{'name': 'a', 'script': 'true'}]"));
    expect(sim, "status.reason", "WarmPodSilent");
    assert_true(text_contains(json_string(field(sim, "status.message")), "i/o timeout"));
    expect(sim, "status.phase", "Failed");
    assert_string_equal(json_string(field(sim, "status.reason")), "WarmPodSilent");
    sim_expect_tidy(sim, MINUTE_MS);
}

static void a_status_that_has_gone_back_takes_no_result_from_its_pod(void **state) {
    (void)state;
    Sim *sim = sim_new_unchecked(1); // the checks would object to the repeats
    Operator *process = start(sim);
    sim_create(sim, KIND_WORKFLOW, "w",
               RUN("'steps': [" ITEMS("'script': 'sleep 5s'", "'count': 3, 'parallelism': 1") "]"));
    await_item(sim, 0);
    Json *old = json_shallow_copy(sim->arena, field(sim, "status"));
    await_item(sim, 1);
    operator_kill(process);
    registry_set_status(sim, sim_get(sim, KIND_WORKFLOW, "w"), old);
    operator_start(process);
    expect(sim, "status.reason", "WarmPodSilent");
    assert_true(text_contains(json_string(field(sim, "status.message")), "restore of etcd"));
    expect(sim, "status.phase", "Succeeded");
    assert_int_equal(starts_of_item(sim, 0), 2);
    sim_finish(sim);
}

static void it_needs_the_helper(void **state) {
    Sim *sim = *state;
    sim_operator(sim);
    sim_create(sim, KIND_WORKFLOW, "w", RUN("'steps': [{'name': 'a', 'script': 'true'}]"));
    expect(sim, "status.phase", "Failed");
    assert_true(text_contains(json_string(field(sim, "status.message")), "--helper-image"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SIM_TEST(one_write_records_many_items),
        SIM_TEST(a_chain_takes_one_pod_and_one_write_and_call_for_each_step),
        cmocka_unit_test(storms_repeat_nothing),
        SIM_TEST(slow_items_do_not_wait_behind_each_other),
        cmocka_unit_test(the_pool_grows_with_the_work),
        cmocka_unit_test(quick_items_that_wait_for_the_cache_or_a_queue_keep_their_pods),
        SIM_TEST(a_long_attempt_costs_no_writes),
        SIM_TEST(a_kubelet_that_misses_an_annotation_delays_nothing_for_long),
        SIM_TEST(a_failure_stops_the_rest_of_its_batch),
        cmocka_unit_test(keep_pods_failed_keeps_the_log_of_a_retried_or_aborted_attempt),
        SIM_TEST(a_draining_step_lets_a_started_item_be_retried),
        SIM_TEST(a_drained_pod_costs_only_the_attempt_that_ran),
        SIM_TEST(a_lost_pod_disrupts_what_it_had_not_reported),
        SIM_TEST(without_a_budget_for_disruptions_a_lost_pod_fails_one_item),
        cmocka_unit_test(an_oom_kill_fails_one_item_whether_or_not_the_container_dies),
        SIM_TEST(suspend_takes_back_what_has_not_started),
        SIM_TEST(a_command_stops_one_item_and_leaves_its_pod),
        SIM_TEST(an_idle_pod_gives_way_within_parallelism),
        SIM_TEST(a_pod_goes_when_no_step_can_use_it),
        SIM_TEST(work_moves_from_a_pod_that_cannot_start),
        SIM_TEST(trouble_in_starting_shows_as_for_any_pod),
        SIM_TEST(a_pod_that_never_answers_is_reported_and_given_up),
        cmocka_unit_test(a_status_that_has_gone_back_takes_no_result_from_its_pod),
        SIM_TEST(it_needs_the_helper),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
