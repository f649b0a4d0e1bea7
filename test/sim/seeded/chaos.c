#include "seeded/chaos.h"

#include "api/names.h"
#include "model/kubelet.h"
#include "model/operator.h"
#include "model/registry.h"
#include "sim.h"

#include <inttypes.h>

enum { KIND_CHANCE = 250, MOST_STRIKES = 4, LONGEST_DELAY_MS = 45000 };

#define FOREIGN_FINALIZER "example.com/hold"

static Operator *any_operator(Sim *sim) {
    return sim->operators.items[sim_between(sim, 0, (int64_t)sim->operators.count - 1)];
}

// Mostly short, sometimes past the Lease, and now and then past every five-minute limit.
static int64_t any_duration_ms(Sim *sim) {
    return sim_between(sim, 100,
                       sim_chance(sim, 50)    ? 7 * MINUTE_MS
                       : sim_chance(sim, 500) ? 30000
                                              : 3000);
}

static bool is_api_down(const Sim *sim) {
    return sim->now_ms < sim->down_until_ms;
}

// One that has not finished, if there is any.
static ModelPod *any_pod(Sim *sim) {
    ModelPod *chosen = NULL;
    int64_t weights = 0;
    for (ModelPod *pod = kubelet_first_pod(sim); pod && !is_api_down(sim); pod = pod->hh.next) {
        int64_t weight = pod->is_removed || pod->host ? 0 : pod->stage == STAGE_FINISHED ? 1 : 10;
        weights += weight;
        if (weight && sim_between(sim, 1, weights) <= weight)
            chosen = pod;
    }
    return chosen;
}

static void crash(void *context) {
    sim_reach(context, FAULT_CRASH);
    Operator *process = any_operator(context);
    int64_t usual_ms = process->restart_ms;
    process->restart_ms += any_duration_ms(context);
    operator_crash(process);
    process->restart_ms = usual_ms;
}

static void terminate(void *context) {
    sim_reach(context, FAULT_SIGTERM);
    operator_terminate(any_operator(context));
}

static void freeze(void *context) {
    sim_reach(context, FAULT_FREEZE);
    operator_freeze(any_operator(context), any_duration_ms(context));
}

static void cut_off_operator(void *context) {
    sim_reach(context, FAULT_PARTITION);
    operator_cut_off(any_operator(context), any_duration_ms(context));
}

static void stop_api_server(void *context) {
    network_stop_api_server(context, any_duration_ms(context));
}

static void compact(void *context) {
    sim_reach(context, FAULT_COMPACTION);
    etcd_compact(context);
}

static void jump_clock(void *context) {
    sim_reach(context, FAULT_CLOCK_JUMP);
    Operator *process = any_operator(context);
    process->clock_offset_ms = sim_between(context, -2 * MINUTE_MS, 2 * MINUTE_MS);
    sim_trace(context, "fault: the clock of %s is off by %" PRId64 " ms", process->name,
              process->clock_offset_ms);
}

static void evict(void *context) {
    ModelPod *pod = any_pod(context);
    if (!pod)
        return;
    if (sim_chance(context, 300)) {
        kubelet_evict_for_pressure(pod);
        return;
    }
    bool is_drained = sim_chance(context, 500);
    sim_reach(context, is_drained ? FAULT_EVICTION : FAULT_PREEMPTION);
    kubelet_evict(pod, is_drained ? "EvictionByEvictionAPI" : "PreemptionByScheduler");
}

static void delete_pod(void *context) {
    ModelPod *pod = any_pod(context);
    if (pod)
        kubelet_delete(pod, sim_chance(context, 300) ? 0 : -1);
}

// Only once the run shows the pod as Running. Before that, nothing would tell that it ever was.
static void purge_pod(void *context) {
    Sim *sim = context;
    ModelPod *pod = any_pod(sim);
    const Stored *run =
        pod ? etcd_get(sim, KIND_WORKFLOW, pod->namespace, pod->work->owner_name) : NULL;
    const Json *step = run ? json_get(json_get(run->status, "steps"), pod->work->step) : NULL;
    bool has_had_work = pod && pod->warm && pod->warm->calls;
    if (has_had_work || (step && text_equal(json_get_string(step, "pod"), pod->name) &&
                         text_equal(json_get_string(step, "phase"), "Running")))
        kubelet_purge(pod);
}

static void drop_foreign_finalizers(void *context) {
    Sim *sim = context;
    StoredList pods = etcd_list(sim, sim->arena, KIND_POD);
    for (size_t i = 0; i < pods.count; i++)
        if (stored_has_finalizer(pods.items[i], FOREIGN_FINALIZER))
            registry_drop_finalizer(sim, pods.items[i], FOREIGN_FINALIZER);
}

// Puts it first, which moves Pawl's.
static void add_foreign_finalizer(void *context) {
    Sim *sim = context;
    const ModelPod *pod = any_pod(sim);
    const Stored *stored = pod ? etcd_get(sim, KIND_POD, pod->namespace, pod->name) : NULL;
    if (!stored)
        return;
    sim_reach(sim, FAULT_FOREIGN_FINALIZER);
    Json *finalizers = json_new_list(sim->arena);
    json_append(finalizers, json_new_string(sim->arena, FOREIGN_FINALIZER));
    if (stored_has_finalizer(stored, FINALIZER_RESULT))
        json_append(finalizers, json_new_string(sim->arena, FINALIZER_RESULT));
    Json *object = json_shallow_copy(sim->arena, stored->json);
    json_set(json_edit_object(object, "metadata"), "finalizers", finalizers);
    registry_update((Write){sim, sim->arena}, stored, object);
    sim_after(sim, sim_between(sim, 1, 10000), drop_foreign_finalizers, sim);
}

static void cut_off_node(void *context) {
    Sim *sim = context;
    int node = (int)sim_between(sim, 0, NODE_COUNT - 2); // one is left for new pods
    // Often for long enough that its pods are stuck.
    int64_t duration_ms = sim_chance(sim, 300) ? 7 * MINUTE_MS : any_duration_ms(sim);
    kubelet_cut_off(sim, node, duration_ms, sim_between(sim, 1000, 20000));
}

static void lose_node(void *context) {
    if (!is_api_down(context))
        kubelet_lose_node(context, (int)sim_between(context, 0, NODE_COUNT - 1));
}

static void reboot_node(void *context) {
    kubelet_reboot(context, (int)sim_between(context, 0, NODE_COUNT - 1));
}

static void stop_store(void *context) {
    Sim *sim = context;
    sim->store_down_until_ms = MAX(sim->store_down_until_ms, sim->now_ms + any_duration_ms(sim));
}

enum { OUTAGE_STRIKES = 6 }; // the first so many touch no pod

static const struct {
    void (*strike)(void *sim);
    bool upsets_timeouts; // it makes a container look as if it ran for longer than it did
} STRIKES[] = {
    {crash},     {terminate},        {freeze},    {cut_off_operator},   {stop_api_server},
    {compact},   {jump_clock, true}, {evict},     {delete_pod},         {add_foreign_finalizer},
    {lose_node}, {reboot_node},      {purge_pod}, {cut_off_node, true}, {stop_store},
};

static void choose_faults(Sim *sim) {
    Faults *faults = &sim->faults;
    int *chances[] = {&faults->crash,        &faults->lost_request, &faults->lost_reply,
                      &faults->refusal,      &faults->slow,         &faults->late,
                      &faults->watch_stall,  &faults->watch_cut,    &faults->watch_expiry,
                      &faults->rejection,    &faults->cut_log,      &faults->helper_crash,
                      &faults->missed_signal};
    for (size_t i = 0; i < COUNT_OF(chances); i++)
        *chances[i] = sim_chance(sim, KIND_CHANCE) ? (int)sim_between(sim, 20, 250) : 0;
}

static void choose_cluster(Sim *sim) {
    Cluster *cluster = &sim->cluster;
    cluster->latency_ms = sim_chance(sim, 300) ? 50 : 5;
    cluster->start_ms = sim_chance(sim, 400) ? 10 : 1000;
    cluster->phase_lag_ms = sim_chance(sim, 300) ? 0 : 1500;
    cluster->collector_ms = sim_chance(sim, 300) ? 5000 : 50;
    cluster->page_items = sim_chance(sim, 200) ? 2 : 0;
}

static void set_quota(void *context) {
    Sim *sim = context;
    sim->cluster.pod_quota = (size_t)sim_between(sim, 1, 2);
}

static void start(Sim *sim, const Features *features, size_t kinds_of_strike) {
    choose_cluster(sim);
    bool elects = sim_chance(sim, 250);
    bool is_namespaced = sim_chance(sim, 500);
    bool has_helper = kinds_of_strike > OUTAGE_STRIKES && sim_chance(sim, KIND_CHANCE);
    bool keeps_logs = has_helper && sim_chance(sim, 750); // so that every step has the helper
    if (keeps_logs || features->has[USE_FILES])
        sim_create(sim, KIND_STORE, "default", "{'s3': {'bucket': 'runs'}, 'logs': %s}",
                   keeps_logs ? "true" : "false");
    has_helper |= features->has[USE_OBJECTS] || features->has[USE_FILES];
    for (int i = 0; i <= elects; i++) {
        Operator *process = operator_new(sim);
        process->options.leader_elect = elects;
        process->options.settings.allow_ingress = true;
        process->options.settings.helper_image =
            has_helper || features->has[USE_WARM] ? "helper:1" : NULL;
        if (is_namespaced)
            VECTOR_PUSH(sim->arena, &process->options.namespaces, SIM_NAMESPACE);
        operator_start(process);
    }
    if (sim_chance(sim, 50))
        return;
    choose_faults(sim);
    if (kinds_of_strike > OUTAGE_STRIKES && sim_chance(sim, 100))
        sim_after(sim, 0, set_quota, sim);
    for (size_t i = 0; i < kinds_of_strike; i++) {
        if (!sim_chance(sim, KIND_CHANCE) ||
            (STRIKES[i].upsets_timeouts && features->has[USE_SPARE_TIMEOUTS]))
            continue;
        for (int64_t left = sim_between(sim, 1, MOST_STRIKES); left; left--)
            sim_after(sim, sim_between(sim, 0, sim_chance(sim, 700) ? CHAOS_MS / 3 : CHAOS_MS),
                      STRIKES[i].strike, sim);
    }
}

void chaos_start(Sim *sim, const Features *features) {
    start(sim, features, COUNT_OF(STRIKES));
}

void chaos_start_outages(Sim *sim) {
    start(sim, &(Features){0}, OUTAGE_STRIKES);
    sim->faults.rejection = 0;
}

void chaos_heal(Sim *sim) {
    int64_t until_ms = sim->faults.late || sim->faults.slow ? sim->now_ms + LONGEST_DELAY_MS : 0;
    sim_trace(sim, "the faults stop");
    sim->faults = (Faults){0};
    sim->cluster.pod_quota = 0;
    for (size_t i = 0; i < sim->operators.count; i++) {
        const Operator *process = sim->operators.items[i];
        until_ms = MAX(until_ms, process->frozen_until_ms + 100);
    }
    sim_run_for(sim, MAX(until_ms - sim->now_ms, 0));
}
