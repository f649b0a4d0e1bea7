#include "model/kubelet.h"

#include "api/names.h"
#include "model/registry.h"
#include "pod/helper_container.h"
#include "pod/outputs.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MESSAGE_BYTES = 4096,
    ALL_MESSAGES_BYTES = 12 * 1024,
    KILLED_EXIT_CODE = 137,
    SHORTEST_GRACE_MS = 2000,
    CRASH_LOOP_MS = 10000,
    POD_COLLECTOR_MS = 20000, // how long a deleted pod that never had a node waits to be failed
    RESYNC_MS = 10000,        // how long a kubelet may take to speak again after an outage
    CLOCK_GRAIN_MS = 2000,    // within this, times in whole seconds cannot tell what came first
};

typedef struct {
    Sim *sim;
    int64_t cut_off_until_ms;
    Alarm eviction;
} Node;

typedef struct Kubelets {
    ModelPod *pods; // by UID
    int64_t pods_seen;
    Node nodes[NODE_COUNT];
    WorkList record;
    Map works;
} Kubelets;

ModelPod *kubelet_first_pod(const Sim *sim) {
    return sim->kubelets->pods;
}

ModelPod *kubelet_pod(const Sim *sim, const Stored *pod) {
    ModelPod *found = NULL;
    HASH_FIND_STR(sim->kubelets->pods, pod->uid, found);
    return found;
}

bool kubelet_is_attempt(const ModelPod *pod) {
    return pod->attempt >= 0 && !text_equal(pod->work->step, pod->name);
}

const WorkList *kubelet_record(const Sim *sim) {
    return &sim->kubelets->record;
}

typedef struct {
    char text[160];
} WorkKey;

static WorkKey work_key(const char *owner_uid, const char *step, int64_t index) {
    WorkKey key;
    (void)snprintf(key.text, sizeof key.text, "%s/%s/%" PRId64, owner_uid, step, index);
    return key;
}

const Work *kubelet_work(const Sim *sim, const char *owner_uid, const char *step, int64_t index) {
    WorkKey key = work_key(owner_uid, step, index);
    return map_get(&sim->kubelets->works, key.text);
}

int64_t kubelet_starts(const Sim *sim, const char *owner_name, const char *step) {
    int64_t starts = 0;
    for (size_t i = 0; i < sim->kubelets->record.count; i++) {
        const Work *work = sim->kubelets->record.items[i];
        if ((!owner_name || text_equal(work->owner_name, owner_name)) &&
            (!step || text_equal(work->step, step)))
            starts += work->starts;
    }
    return starts;
}

static int64_t label_number(const Stored *pod, const char *key) {
    int64_t value = 0;
    return span_to_int(span_of(stored_label(pod, key)), &value) ? value : -1;
}

static Work *ensure_work(Sim *sim, const char *owner_name, const char *owner_uid, const char *step,
                         int64_t index, int64_t turn) {
    WorkKey key = work_key(owner_uid, step, index);
    Work *later = NULL, *earlier = map_get(&sim->kubelets->works, key.text);
    for (; earlier && earlier->turn > turn; earlier = earlier->earlier)
        later = earlier;
    if (earlier && earlier->turn == turn)
        return earlier;
    Work *work = ARENA_NEW(sim->arena, Work);
    *work = (Work){text_copy(sim->arena, owner_name),
                   text_copy(sim->arena, owner_uid),
                   text_copy(sim->arena, step),
                   index,
                   .turn = turn,
                   .earlier = earlier};
    if (later)
        later->earlier = work;
    else
        map_put(&sim->kubelets->works, text_copy(sim->arena, key.text), work);
    VECTOR_PUSH(sim->arena, &sim->kubelets->record, work);
    return work;
}

static Work *work_of(Sim *sim, const Stored *pod) {
    const Json *owner = stored_controller(pod);
    return ensure_work(sim, json_get_string(owner, "name"),
                       text_or(json_get_string(owner, "uid"), ""),
                       text_or(stored_label(pod, LABEL_STEP), pod->name),
                       label_number(pod, LABEL_INDEX), label_number(pod, LABEL_TURN));
}

static const Stored *stored_of(const ModelPod *pod) {
    return pod->is_removed ? NULL : etcd_get(pod->sim, KIND_POD, pod->namespace, pod->name);
}

// How long until the pod's kubelet and the API server can next talk; 0 if they can now.
static int64_t silence_ms(const ModelPod *pod) {
    Sim *sim = pod->sim;
    int64_t until_ms = sim->down_until_ms;
    if (pod->stage != STAGE_UNSCHEDULED)
        until_ms = MAX(until_ms, sim->kubelets->nodes[pod->node].cut_off_until_ms);
    return until_ms > sim->now_ms ? until_ms - sim->now_ms + sim_between(sim, 0, RESYNC_MS) : 0;
}

static bool is_put_off(ModelPod *pod, Alarm *alarm) {
    int64_t wait_ms = silence_ms(pod);
    if (wait_ms)
        alarm_set(pod->sim, alarm, wait_ms);
    return wait_ms != 0;
}

static void soon(ModelPod *pod, Alarm *alarm) {
    int64_t delay_ms = sim_between(pod->sim, 1, 4 * pod->sim->cluster.latency_ms);
    if (!alarm_is_set(alarm) || alarm->at_ms > pod->sim->now_ms + delay_ms)
        alarm_set(pod->sim, alarm, delay_ms);
}

static void tell(const ModelPod *pod, PodEvent event) {
    sim_trace(pod->sim, "kubelet: %s %s", pod->name, event == POD_STARTED ? "started" : "ended");
    FOR_EACH_MODEL(pod->sim, on_pod)
    model->on_pod(model->context, pod, event);
}

static void forget(ModelPod *pod) {
    Alarm *alarms[] = {&pod->step, &pod->readiness, &pod->notice, &pod->post};
    for (size_t i = 0; i < COUNT_OF(alarms); i++)
        alarm_stop(pod->sim, alarms[i]);
    HASH_DELETE(hh, pod->sim->kubelets->pods, pod);
    arena_free(pod->arena);
}

static void finish(ModelPod *pod) {
    if (pod->helper)
        helper_stop(pod);
    if (pod->warm)
        warm_stop(pod);
    pod->stage = STAGE_FINISHED;
    alarm_stop(pod->sim, &pod->step);
    soon(pod, &pod->post);
}

static void post(void *context) {
    ModelPod *pod = context;
    if (pod->is_removed) {
        if (pod->stage == STAGE_FINISHED)
            forget(pod);
        return;
    }
    if (is_put_off(pod, &pod->post))
        return;
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    const Stored *stored = stored_of(pod);
    if (!stored_pod_is_finished(stored))
        registry_set_status(pod->sim, stored, pod_status_build(scratch, pod, stored));
    arena_free(scratch);
    if (pod->stage == STAGE_FINISHED && stored_is_deleting(stored_of(pod)))
        registry_remove(pod->sim, stored_of(pod), NULL, 0);
}

static void read_script(ModelPod *pod, const Stored *stored) {
    pod->script = script_read(pod->arena, pod->main, pod->work->failures);
    FOR_EACH_MODEL(pod->sim, on_script)
    model->on_script(model->context, stored, &pod->script);
    pod->script.message = text_copy(pod->arena, pod->script.message);
}

// The kubelet keeps the end of a message that is too long.
static const char *cut_message(const ModelPod *pod, const char *message) {
    size_t containers = json_count(json_get(pod->spec, "containers")) +
                        json_count(json_get(pod->spec, "initContainers"));
    size_t limit = MIN(MESSAGE_BYTES, ALL_MESSAGES_BYTES / MAX(containers, 1));
    size_t length = span_of(message).length;
    return length > limit ? message + length - limit : message;
}

static void end_container(ModelPod *pod, int exit_code) {
    Sim *sim = pod->sim;
    bool is_own_end = !pod->is_stopping;
    if (pod->warm)
        warm_see_main_end(pod);
    pod->stage = STAGE_EXITED;
    pod->is_ready = false;
    pod->finished_at = sim_wall_time(sim);
    pod->exit_code = exit_code;
    pod->exit_reason = is_own_end && pod->script.is_oom_killed ? "OOMKilled"
                       : exit_code                             ? "Error"
                                                               : "Completed";
    bool has_sidecar = json_find(json_get(pod->spec, "initContainers"), "name", OUTPUTS_CONTAINER);
    has_sidecar |= pod->helper && pod->helper->job.output_file;
    pod->message =
        is_own_end && (exit_code || !has_sidecar) ? cut_message(pod, pod->script.message) : NULL;
    pod->work->failures += is_own_end && exit_code;
    pod->work->running--;
    pod->work->successes += is_own_end && !exit_code;
    pod->work->was_disturbed |= pod->is_late;
    pod->work->has_sure_result |=
        is_own_end && !exit_code && !pod->is_disturbed && !pod->is_late && !pod->helper;
    alarm_stop(sim, &pod->readiness);
    alarm_stop(sim, &pod->step);
    tell(pod, POD_ENDED);
    soon(pod, &pod->post);
    const char *policy = text_or(json_get_string(pod->spec, "restartPolicy"), "Always");
    if (is_own_end &&
        (text_equal(policy, "Always") || (exit_code && !text_equal(policy, "Never")))) {
        pod->stage = STAGE_CREATING;
        pod->waiting_reason = "CrashLoopBackOff";
        pod->restarts++;
        alarm_set(sim, &pod->step, CRASH_LOOP_MS);
    } else if (!is_own_end) {
        finish(pod); // a kubelet says nothing while it kills a pod, and then says it all
    } else if (pod->helper) {
        helper_see_main_end(pod);
    } else if (json_count(json_get(pod->spec, "containers")) == 1) {
        alarm_set(sim, &pod->step, sim_between(sim, 0, sim->cluster.phase_lag_ms));
    }
}

void kubelet_see_helper_end(ModelPod *pod) {
    soon(pod, &pod->post);
    if (json_count(json_get(pod->spec, "containers")) == 2)
        alarm_set(pod->sim, &pod->step, sim_between(pod->sim, 0, pod->sim->cluster.phase_lag_ms));
}

void kubelet_exit(ModelPod *pod, int exit_code) {
    if (pod->stage == STAGE_RUNNING)
        end_container(pod, exit_code);
}

static void become_ready(void *context) {
    ModelPod *pod = context;
    pod->is_ready = true;
    soon(pod, &pod->post);
}

static void start_container(ModelPod *pod) {
    if (pod->restarts && stored_of(pod))
        read_script(pod, stored_of(pod));
    pod->stage = STAGE_RUNNING;
    pod->started_at = sim_wall_time(pod->sim);
    pod->is_ready = !pod->script.ready_ms;
    if (!pod->is_ready)
        alarm_set(pod->sim, &pod->readiness, pod->script.ready_ms);
    tell(pod, POD_STARTED);
    pod->work->starts++;
    pod->work->running++;
    if (!pod->is_late)
        VECTOR_PUSH(pod->sim->arena, &pod->work->attempts, pod->attempt);
    alarm_set(pod->sim, &pod->step, pod->script.run_ms + (pod->helper ? helper_start(pod) : 0));
    soon(pod, &pod->post);
}

ModelPod *kubelet_new_process(ModelPod *host, Arena *arena, LogStep attempt,
                              const Json *container) {
    Sim *sim = host->sim;
    ModelPod *process = ARENA_NEW(arena, ModelPod);
    *process = (ModelPod){
        .sim = sim,
        .arena = arena,
        .namespace = host->namespace,
        .name = text_format(arena, "%s[%" PRId64 "]#%" PRId64 " in %s", attempt.step, attempt.index,
                            attempt.attempt, host->name),
        .uid = text_format(arena, "process in %s", host->uid),
        .work = ensure_work(sim, host->work->owner_name, host->work->owner_uid, attempt.step,
                            attempt.index, attempt.turn_attempt ? attempt.turn : -1),
        .attempt = attempt.attempt,
        .turn_attempt = attempt.turn_attempt ? attempt.turn_attempt : -1,
        .main = container,
        .host = host,
        .node = -1, // faults strike its host
    };
    process->script = script_read(arena, container, process->work->failures);
    return process;
}

void kubelet_start_process(ModelPod *process) {
    HASH_ADD_KEYPTR(hh, process->sim->kubelets->pods, process->uid, strlen(process->uid), process);
    process->stage = STAGE_RUNNING;
    process->started_at = sim_wall_time(process->sim);
    tell(process, POD_STARTED);
    process->work->starts++;
    process->work->running++;
    VECTOR_PUSH(process->sim->arena, &process->work->attempts, process->attempt);
}

void kubelet_end_process(ModelPod *process) {
    process->stage = STAGE_FINISHED;
    process->work->running--;
    tell(process, POD_ENDED);
    forget(process);
}

static void bind(ModelPod *pod) {
    Sim *sim = pod->sim;
    pod->node = (int)sim_between(sim, 0, NODE_COUNT - 1);
    for (int i = 0;
         i < NODE_COUNT && sim->kubelets->nodes[pod->node].cut_off_until_ms > sim->now_ms; i++)
        pod->node = (pod->node + 1) % NODE_COUNT;
    Json *object = json_shallow_copy(pod->arena, stored_of(pod)->json);
    json_put_string(json_edit_object(object, "spec"), "nodeName",
                    text_format(pod->arena, "node-%d", pod->node));
    pod->stage = STAGE_CREATING;
    pod->admitted_at = sim_wall_time(sim);
    etcd_put(sim, KIND_POD, object, NULL, SIZE_MAX);
    if (sim_reach_by_chance(sim, sim->faults.rejection, FAULT_REJECTION)) {
        pod->work->rejections++;
        pod->failure_reason = "OutOfcpu";
        finish(pod);
        return;
    }
    // A deadline counts from here, and means nothing to a pod that has no node.
    int64_t deadline_s = json_get_int(stored_of(pod)->spec, "activeDeadlineSeconds", 0);
    if (deadline_s && !alarm_is_set(&pod->notice))
        alarm_set(sim, &pod->notice, deadline_s * SECOND_MS);
    pod->waiting_reason = pod->script.stall_reason;
    int64_t start_ms = sim_between(sim, 0, sim->cluster.start_ms) + pod->script.stall_ms;
    alarm_set(sim, &pod->step, start_ms);
    if (start_ms * 2 > sim->cluster.start_ms) // a quick start is first heard of as Running
        soon(pod, &pod->post);
}

static void step(void *context) {
    ModelPod *pod = context;
    switch (pod->stage) {
    case STAGE_UNSCHEDULED:
        if (is_put_off(pod, &pod->step))
            break;
        if (pod->is_removed || stored_is_deleting(stored_of(pod)))
            finish(pod);
        else
            bind(pod);
        break;
    case STAGE_CREATING:
        start_container(pod);
        break;
    case STAGE_RUNNING:
        end_container(pod, pod->is_stopping ? pod->script.term_exit_code : pod->script.exit_code);
        break;
    case STAGE_EXITED:
    case STAGE_FINISHED:
        finish(pod);
        break;
    }
}

// SIGTERM, and SIGKILL after the grace period.
static void stop(ModelPod *pod, int64_t grace_ms) {
    if (pod->warm && pod->stage == STAGE_RUNNING && !pod->is_stopping)
        warm_see_sigterm(pod);
    if (pod->stage == STAGE_UNSCHEDULED) {
        alarm_set(pod->sim, &pod->step, pod->is_removed ? 0 : POD_COLLECTOR_MS);
    } else if (pod->stage != STAGE_RUNNING) {
        finish(pod);
    } else if (!pod->is_stopping || pod->sim->now_ms + grace_ms < pod->step.at_ms) {
        if (pod->script.term_ms > grace_ms)
            pod->script.term_exit_code = KILLED_EXIT_CODE;
        alarm_set(pod->sim, &pod->step, MIN(pod->script.term_ms, grace_ms));
    }
    pod->is_stopping = true;
}

// The kubelet acts on what the API server now says of the pod.
static void notice(void *context) {
    ModelPod *pod = context;
    if (is_put_off(pod, &pod->notice))
        return;
    const Stored *stored = stored_of(pod);
    if (!stored || stored_is_deleting(stored)) {
        int64_t grace_s =
            stored ? json_get_int(stored->metadata, "deletionGracePeriodSeconds", 0) : 0;
        stop(pod, MAX(grace_s * SECOND_MS, SHORTEST_GRACE_MS));
        return;
    }
    if (pod->stage == STAGE_UNSCHEDULED || pod->stage == STAGE_FINISHED)
        return;
    int64_t left_ms = pod->admitted_at.unix_ms - sim_wall_time(pod->sim).unix_ms +
                      json_get_int(stored->spec, "activeDeadlineSeconds", 0) * SECOND_MS;
    if (left_ms > 0) {
        alarm_set(pod->sim, &pod->notice, left_ms);
        return;
    }
    pod->failure_reason = "DeadlineExceeded";
    stop(pod, json_get_int(stored->spec, "terminationGracePeriodSeconds", 30) * SECOND_MS);
}

static void admit(Sim *sim, const Change *change) {
    const Stored *stored = change->after;
    Arena *arena = arena_new(ARENA_UNLIMITED);
    ModelPod *pod = ARENA_NEW(arena, ModelPod);
    const Json *containers = json_get(stored->spec, "containers");
    const Json *named = json_find(containers, "name", "main");
    *pod = (ModelPod){
        .sim = sim,
        .arena = arena,
        .namespace = text_copy(arena, stored->namespace),
        .name = text_copy(arena, stored->name),
        .uid = text_copy(arena, stored->uid),
        .work = work_of(sim, stored),
        .attempt = label_number(stored, LABEL_ATTEMPT),
        .turn_attempt = label_number(stored, LABEL_TURN_ATTEMPT),
        .spec = json_keep(arena, stored->spec),
        .main = named ? named : json_at(containers, 0),
        .serial = ++sim->kubelets->pods_seen,
        .is_late = stored->was_created_late,
        .has_cut_log = sim_chance(sim, sim->faults.cut_log),
        .step = {step, pod},
        .readiness = {become_ready, pod},
        .notice = {notice, pod},
        .post = {post, pod},
    };
    HASH_ADD_KEYPTR(hh, sim->kubelets->pods, pod->uid, strlen(pod->uid), pod);
    read_script(pod, stored);
    pod->warm = warm_admit(pod, stored);
    pod->helper = pod->warm ? NULL : helper_admit(pod);
    alarm_set(sim, &pod->step,
              sim_between(sim, 1, 4 * sim->cluster.latency_ms) + pod->script.unschedulable_ms);
    if (pod->script.unschedulable_ms)
        soon(pod, &pod->post);
}

static void on_change(void *context, const Change *change) {
    Sim *sim = context;
    const Stored *stored = change->after;
    if (stored->kind != KIND_POD)
        return;
    if (!change->before) {
        admit(sim, change);
        return;
    }
    ModelPod *pod = kubelet_pod(sim, stored);
    pod->is_removed = change->is_removed;
    pod->is_orphaned = !stored_controller(stored);
    WallTime deletion_at = json_get_time(stored->metadata, "deletionTimestamp");
    if (!time_is_set(pod->due_to_go_at) || deletion_at.unix_ms < pod->due_to_go_at.unix_ms)
        pod->due_to_go_at = deletion_at;
    bool is_told_to_stop =
        !json_equal(json_get(stored->metadata, "deletionGracePeriodSeconds"),
                    json_get(change->before->metadata, "deletionGracePeriodSeconds")) ||
        (stored->spec != change->before->spec && json_has(stored->spec, "activeDeadlineSeconds"));
    if (pod->warm)
        warm_see_change(pod);
    if (pod->is_removed || is_told_to_stop)
        soon(pod, &pod->notice);
}

// They are in the sidecar's log, which may go as soon as the pod is deleted.
static bool has_unread_outputs(const ModelPod *pod) {
    return json_find(json_get(pod->spec, "initContainers"), "name", OUTPUTS_CONTAINER) &&
           !pod->is_removed && stored_has_finalizer(stored_of(pod), FINALIZER_RESULT);
}

static void disturb(ModelPod *pod, const char *how) {
    sim_trace(pod->sim, "fault: pod %s: %s", pod->name, how);
    if (pod->warm)
        warm_see_disturbance(pod);
    bool is_past_doubt =
        pod->stage == STAGE_FINISHED && !alarm_is_set(&pod->post) &&
        time_reached(sim_wall_time(pod->sim), time_add(pod->finished_at, CLOCK_GRAIN_MS));
    if (is_past_doubt && !has_unread_outputs(pod))
        return;
    pod->is_disturbed = pod->work->was_disturbed = true;
    if (pod->stage >= STAGE_EXITED && time_is_set(pod->started_at) && !pod->exit_code)
        pod->work->has_sure_result = false;
}

void kubelet_delete(ModelPod *pod, int64_t grace_s) {
    if (pod->is_removed)
        return;
    sim_reach(pod->sim, grace_s ? FAULT_POD_DELETED : FAULT_POD_FORCED);
    disturb(pod, "deleted");
    registry_remove(pod->sim, stored_of(pod), NULL, grace_s);
}

static void set_disruption_target(ModelPod *pod, const char *reason, const char *phase) {
    const Stored *stored = stored_of(pod);
    if (stored_pod_is_finished(stored))
        return;
    Json *status =
        pod_status_with_disruption(pod->arena, stored->status, reason, sim_wall_time(pod->sim));
    json_put_string(status, "phase", text_or(phase, stored_phase(stored)));
    registry_set_status(pod->sim, stored, status);
}

void kubelet_evict(ModelPod *pod, const char *reason) {
    if (pod->is_removed)
        return;
    disturb(pod, reason);
    set_disruption_target(pod, reason, NULL);
    registry_remove(pod->sim, stored_of(pod), NULL, -1);
}

void kubelet_evict_for_pressure(ModelPod *pod) {
    if (pod->stage != STAGE_RUNNING || pod->is_stopping)
        return;
    sim_reach(pod->sim, FAULT_NODE_PRESSURE);
    disturb(pod, "node pressure");
    pod->failure_reason = "Evicted";
    stop(pod, SHORTEST_GRACE_MS);
}

static bool is_on(const ModelPod *pod, int node) {
    return pod->stage != STAGE_UNSCHEDULED && pod->node == node;
}

static void evict_unreachable(void *context) {
    Node *node = context;
    Sim *sim = node->sim;
    if (sim->now_ms >= node->cut_off_until_ms || sim->now_ms < sim->down_until_ms)
        return;
    for (ModelPod *pod = sim->kubelets->pods; pod; pod = pod->hh.next)
        if (is_on(pod, (int)(node - sim->kubelets->nodes)))
            kubelet_evict(pod, "DeletionByTaintManager");
}

void kubelet_cut_off(Sim *sim, int node, int64_t duration_ms, int64_t patience_ms) {
    Node *lost = &sim->kubelets->nodes[node];
    sim_trace(sim, "fault: node-%d is cut off for %" PRId64 " ms", node, duration_ms);
    lost->cut_off_until_ms = MAX(lost->cut_off_until_ms, sim->now_ms + duration_ms);
    alarm_set(sim, &lost->eviction, patience_ms);
    for (ModelPod *pod = sim->kubelets->pods; pod; pod = pod->hh.next) {
        if (is_on(pod, node)) {
            sim_reach(sim, FAULT_NODE_CUT_OFF);
            pod->is_cut_off = true;
            disturb(pod, "cut off");
        }
    }
}

static void kill_at_once(ModelPod *pod, const char *how) {
    disturb(pod, how);
    pod->is_stopping = true;
    kubelet_exit(pod, KILLED_EXIT_CODE);
    finish(pod);
}

void kubelet_purge(ModelPod *pod) {
    sim_reach(pod->sim, FAULT_POD_PURGED);
    kill_at_once(pod, "purged");
    pod->work->was_disturbed = true;
    pod->work->has_sure_result = false;
    registry_drop_finalizer(pod->sim, stored_of(pod), FINALIZER_RESULT);
    if (!pod->is_removed)
        registry_remove(pod->sim, stored_of(pod), NULL, 0);
}

void kubelet_reboot(Sim *sim, int node) {
    for (ModelPod *pod = sim->kubelets->pods; pod; pod = pod->hh.next) {
        if (!is_on(pod, node) || pod->stage != STAGE_RUNNING ||
            !(kubelet_is_attempt(pod) || pod->warm))
            continue;
        sim_reach(sim, FAULT_NODE_REBOOT);
        kill_at_once(pod, "its node reboots");
        pod->exit_code = 255;
        pod->exit_reason = "Unknown";
    }
}

void kubelet_lose_node(Sim *sim, int node) {
    for (ModelPod *pod = sim->kubelets->pods; pod; pod = pod->hh.next) {
        if (!is_on(pod, node) || pod->is_removed)
            continue;
        sim_reach(sim, FAULT_NODE_LOST);
        kill_at_once(pod, "its node is lost");
        // The last status that the dead kubelet posted stays, under the phase Failed.
        set_disruption_target(pod, "DeletionByPodGC", "Failed");
        registry_remove(sim, stored_of(pod), NULL, 0);
    }
}

bool kubelet_is_cut_off(const ModelPod *pod) {
    return pod->sim->kubelets->nodes[pod->node].cut_off_until_ms > pod->sim->now_ms;
}

bool kubelet_can_reach(const Sim *sim, const Stored *pod) {
    const ModelPod *found = kubelet_pod(sim, pod);
    return (found->stage == STAGE_RUNNING || (found->warm && found->stage == STAGE_EXITED)) &&
           !kubelet_is_cut_off(found);
}

// A documented exception: large outputs are in a log on the node, and can be lost with it.
static void withhold_outputs(const ModelPod *pod) {
    pod->work->has_sure_result = false;
    pod->work->was_disturbed = true;
}

Answer kubelet_log(const Sim *sim, Arena *arena, const Stored *pod, const char *container) {
    const ModelPod *found = kubelet_pod(sim, pod);
    if (!time_is_set(found->started_at))
        return registry_refuse(arena, 400, "BadRequest",
                               "container \"%s\" in pod \"%s\" is waiting to start",
                               text_or(container, "main"), pod->name);
    if (sim->kubelets->nodes[found->node].cut_off_until_ms > sim->now_ms) {
        if (text_equal(container, OUTPUTS_CONTAINER) || text_equal(container, HELPER_CONTAINER))
            withhold_outputs(found);
        return registry_refuse(arena, 500, NULL, "dial tcp: i/o timeout");
    }
    if (found->helper && text_equal(container, HELPER_CONTAINER))
        return (Answer){200, span_of(helper_log(arena, found))};
    const char *log = found->script.message;
    if (text_equal(container, OUTPUTS_CONTAINER) &&
        sim_reach_if(found->sim, found->has_cut_log, FAULT_CUT_LOG)) {
        withhold_outputs(found);
        return (Answer){200, span_of(log)};
    }
    if (text_equal(container, OUTPUTS_CONTAINER) && found->stage == STAGE_FINISHED)
        log = text_format(arena, OUTPUTS_BEGIN_DELIMITER "\n%s\n" OUTPUTS_END_DELIMITER "\n", log);
    return (Answer){200, span_of(log)};
}

void kubelets_start(Sim *sim) {
    Kubelets *kubelets = sim->kubelets = ARENA_NEW(sim->arena, Kubelets);
    kubelets->works.arena = sim->stored_files.arena = sim->arena;
    for (Node *node = kubelets->nodes; node < kubelets->nodes + NODE_COUNT; node++)
        *node = (Node){sim, .eviction = {evict_unreachable, node}};
    sim_add_model(sim, (Model){sim, .on_change = on_change});
    warm_pods_start(sim);
}

void kubelets_free(Sim *sim) {
    ModelPod *pod = sim->kubelets->pods;
    HASH_CLEAR(hh, sim->kubelets->pods);
    for (ModelPod *next = NULL; pod; pod = next) {
        next = pod->hh.next;
        arena_free(pod->arena);
    }
}
