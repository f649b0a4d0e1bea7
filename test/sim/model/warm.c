#include "model/warm.h"

#include "model/kubelet.h"
#include "pod/helper_state.h"
#include "pod/warm.h"
#include "warm/log_line.h"

enum {
    SIGNAL_MS = 200,     // from an annotation to its file
    SYNC_MS = 90 * 1000, // if the kubelet has missed it
    SPAWN_MS = 2,
    LAST_WORDS_MS = 300,
    GRACE_MS = 30000,
    KILLED_EXIT_CODE = 137,
    GROUP_KILL_CHANCE = 500, // under cgroup v2, an OOM kill ends the whole container
};

static MonotonicTime now_of(const ModelPod *pod) {
    return (MonotonicTime){pod->sim->now_ms + 1};
}

static const char *annotation_of(const ModelPod *pod, const char *key) {
    const Stored *stored = etcd_get(pod->sim, KIND_POD, pod->namespace, pod->name);
    return stored ? json_get_string(json_get(stored->metadata, "annotations"), key) : NULL;
}

static void reply(void *context) {
    ModelPod *pod = context;
    ModelWarmPod *warm = pod->warm;
    alarm_stop(pod->sim, &warm->reply);
    if (!warm->held.call)
        return;
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    Answer answer = {200, span_of(warm_queue_reply(warm->queue, scratch))};
    network_release(&warm->held, kubelet_is_cut_off(pod) ? NULL : &answer);
    arena_free(scratch);
}

static void plan_reply(ModelPod *pod) {
    int64_t wait_ms = warm_queue_reply_due(pod->warm->queue).ms - now_of(pod).ms;
    alarm_set(pod->sim, &pod->warm->reply, MAX(wait_ms, 0));
}

static const Json *container_of(Arena *arena, const WarmAttempt *attempt) {
    Json *container = json_new_object(arena);
    for (size_t i = 0; i < attempt->command.count; i++)
        json_append(json_edit_list(container, "command"),
                    json_new_string(arena, attempt->command.items[i]));
    for (size_t i = 0; i < attempt->variables.count; i++) {
        Span value = span_of(attempt->variables.items[i]), name;
        span_split(&value, '=', &name);
        Json *variable = json_append_object(json_edit_list(container, "env"));
        json_set(variable, "name", json_new_span(arena, name));
        json_set(variable, "value", json_new_span(arena, value));
    }
    return container;
}

static ModelPod *new_process(ModelPod *pod, const WarmAttempt *attempt) {
    Arena *arena = arena_new(ARENA_UNLIMITED);
    WarmLogLine line;
    CHECK(warm_log_line_read(
        arena, span_of(text_format(arena, "%s" WARM_LOG_OUTPUT_MARK, attempt->label)), &line));
    ModelPod *process = kubelet_new_process(pod, arena, line.attempt, container_of(arena, attempt));
    process->helper = ARENA_NEW(arena, ModelHelper);
    Error error;
    if (attempt->job &&
        !job_decode(arena, span_of(text_copy(arena, attempt->job)), &process->helper->job, &error))
        sim_fail(pod->sim, "%s: %s", pod->name, error.message);
    helper_check_inputs(process);
    return process;
}

static void start_next(ModelPod *pod) {
    ModelWarmPod *warm = pod->warm;
    const WarmAttempt *attempt = warm_queue_start(warm->queue, sim_wall_time(pod->sim));
    if (!attempt)
        return;
    ModelPod *process = warm->process = new_process(pod, attempt);
    warm->number = attempt->number;
    warm->cut_short = WARM_EXITED;
    VECTOR_PUSH(pod->arena, &warm->unrecorded, (WarmStart){attempt->number, process->work});
    process->work->was_disturbed |=
        map_get(&pod->sim->disturbed_warm_runs, pod->work->owner_uid) != NULL;
    kubelet_start_process(process);
    alarm_set(pod->sim, &warm->work, SPAWN_MS + process->script.run_ms);
    if (attempt->timeout_ms)
        alarm_set(pod->sim, &warm->timeout, attempt->timeout_ms);
}

static void finish(ModelPod *pod, WarmOutcome outcome, int exit_code) {
    ModelWarmPod *warm = pod->warm;
    ModelPod *process = warm->process;
    Work *work = process->work;
    bool is_own_end = outcome == WARM_EXITED || outcome == WARM_OOM_KILLED;
    if (is_own_end)
        helper_collect(process);
    process->helper->report.stage = REPORT_DONE;
    process->helper->report.has_run = true;
    WarmResult result = {warm->number,
                         outcome,
                         exit_code,
                         process->started_at,
                         sim_wall_time(pod->sim),
                         .report = process->helper->report};
    warm_queue_finish(warm->queue, &result, now_of(pod));
    work->failures += is_own_end && exit_code;
    work->successes += is_own_end && !exit_code;
    work->has_sure_result |= is_own_end && !exit_code && !pod->is_disturbed;
    alarm_stop(pod->sim, &warm->work);
    alarm_stop(pod->sim, &warm->timeout);
    warm->process = NULL;
    warm->is_storing = false;
    kubelet_end_process(process);
}

static bool waits_for_store(ModelPod *pod) {
    ModelWarmPod *warm = pod->warm;
    const Job *job = &warm->process->helper->job;
    int64_t left_ms = pod->sim->store_down_until_ms - pod->sim->now_ms;
    if (!sim_reach_if(pod->sim, job->home && left_ms > 0, FAULT_STORE_DOWN))
        return false;
    warm->is_storing = true;
    warm_queue_note_trouble(warm->queue, "connection refused");
    alarm_stop(pod->sim, &warm->timeout);
    alarm_set(pod->sim, &warm->work, left_ms);
    return true;
}

static void end_helper(ModelPod *pod, int exit_code) {
    ModelWarmPod *warm = pod->warm;
    if (time_is_set(warm->helper_ended_at))
        return;
    warm->helper_ended_at = sim_wall_time(pod->sim);
    warm->helper_exit_code = exit_code;
    alarm_stop(pod->sim, &warm->reply);
    Answer closed = {503, span_of("error trying to reach service: EOF")};
    network_release(&warm->held, kubelet_is_cut_off(pod) ? NULL : &closed);
}

static void crash_helper(ModelPod *pod) {
    pod->is_disturbed = true;
    warm_see_disturbance(pod);
    end_helper(pod, KILLED_EXIT_CODE);
    kubelet_exit(pod, 1);
    kubelet_see_helper_end(pod);
}

static void end_process(ModelPod *pod) {
    ModelWarmPod *warm = pod->warm;
    const Script *script = &warm->process->script;
    if (warm->cut_short != WARM_EXITED) {
        finish(pod, warm->cut_short, script->term_exit_code);
    } else if (script->is_oom_killed && sim_chance(pod->sim, GROUP_KILL_CHANCE)) {
        warm->process->work->failures++;
        pod->script.is_oom_killed = true;
        kubelet_exit(pod, KILLED_EXIT_CODE);
    } else if (sim_reach_by_chance(pod->sim, pod->sim->faults.helper_crash / 4,
                                   FAULT_HELPER_CRASH)) {
        crash_helper(pod);
    } else if (!waits_for_store(pod)) {
        finish(pod, script->is_oom_killed ? WARM_OOM_KILLED : WARM_EXITED, script->exit_code);
    }
}

static void work(void *context) {
    ModelPod *pod = context;
    if (pod->warm->process)
        end_process(pod);
    start_next(pod);
    plan_reply(pod);
}

static void cut_short(ModelPod *pod, WarmOutcome outcome) {
    ModelWarmPod *warm = pod->warm;
    if (!warm->process || warm->cut_short != WARM_EXITED)
        return;
    warm->cut_short = outcome;
    alarm_set(pod->sim, &warm->work,
              warm->is_storing ? 0 : MIN(warm->process->script.term_ms, GRACE_MS));
}

static void time_out(void *context) {
    cut_short(context, WARM_TIMED_OUT);
}

static void read_signals(void *context) {
    ModelPod *pod = context;
    ModelWarmPod *warm = pod->warm;
    if (pod->stage == STAGE_FINISHED || time_is_set(warm->helper_ended_at))
        return;
    if (kubelet_is_cut_off(pod) || pod->sim->now_ms < pod->sim->down_until_ms) {
        alarm_set(pod->sim, &warm->signals, SECOND_MS);
        return;
    }
    warm->token_hash = text_copy(pod->arena, annotation_of(pod, ANNOTATION_WARM_TOKEN_HASH));
    if (!annotation_of(pod, ANNOTATION_DISMISSED) || pod->stage < STAGE_RUNNING || pod->is_stopping)
        return;
    if (warm->process && !pod->is_orphaned)
        sim_fail(pod->sim, "once: %s was dismissed while an attempt ran", pod->name);
    end_helper(pod, 0);
    kubelet_exit(pod, 0);
    kubelet_see_helper_end(pod);
}

static void forget_recorded(ModelWarmPod *warm, const WarmCall *call) {
    size_t kept = 0;
    for (size_t i = 0; i < warm->unrecorded.count; i++) {
        WarmStart start = warm->unrecorded.items[i];
        if (start.number >= call->next || warm_numbers_have(&call->open, start.number))
            warm->unrecorded.items[kept++] = start;
    }
    warm->unrecorded.count = kept;
}

static Answer take_call(ModelPod *pod, Arena *arena, Span body) {
    ModelWarmPod *warm = pod->warm;
    WarmCall call;
    Error error;
    if (!warm_call_has_token(arena, body, text_or(warm->token_hash, "")))
        return (Answer){403, span_of("the token is not this pod's")};
    if (!warm_call_decode(arena, body, &call, &error)) {
        sim_fail(pod->sim, "%s: %s", pod->name, error.message);
        return (Answer){400, span_of("")};
    }
    if (!text_equal(call.pod_uid, pod->uid))
        return (Answer){409, span_of("the call is for another pod")};
    reply(pod);
    warm->calls++;
    forget_recorded(warm, &call);
    warm_queue_take_call(warm->queue, &call, now_of(pod));
    if (warm_queue_wants_stop(warm->queue))
        cut_short(pod, WARM_STOPPED);
    start_next(pod);
    plan_reply(pod);
    return (Answer){.held = &warm->held};
}

static bool on_proxy(void *sim, Arena *arena, const Stored *stored, const Call *call,
                     Answer *answer) {
    ModelPod *pod = kubelet_pod(sim, stored);
    if (!pod->warm || time_is_set(pod->warm->helper_ended_at))
        return false;
    *answer = take_call(pod, arena, call->body);
    return true;
}

void warm_pods_start(Sim *sim) {
    sim->disturbed_warm_runs.arena = sim->arena;
    sim_add_model(sim, (Model){sim, .on_proxy = on_proxy});
}

static void free_queue(void *queue) {
    warm_queue_free(queue);
}

ModelWarmPod *warm_admit(ModelPod *pod, const Stored *stored) {
    if (!stored_label(stored, LABEL_WARM))
        return NULL;
    const Json *annotations = json_get(stored->metadata, "annotations");
    ModelWarmPod *warm = ARENA_NEW(pod->arena, ModelWarmPod);
    *warm = (ModelWarmPod){
        warm_queue_new(),
        text_copy(pod->arena, json_get_string(annotations, ANNOTATION_WARM_TOKEN_HASH)),
        .work = {work, pod},
        .timeout = {time_out, pod},
        .reply = {reply, pod},
        .signals = {read_signals, pod},
    };
    arena_adopt(pod->arena, free_queue, warm->queue, 0);
    Json *main = json_new_object(pod->arena);
    const char *script = text_or(json_get_string(annotations, "script"), "");
    json_append(json_edit_list(main, "command"),
                json_new_string(pod->arena, text_format(pod->arena, "%s; serve", script)));
    pod->script = script_read(pod->arena, main, 0);
    return warm;
}

void warm_see_change(ModelPod *pod) {
    Sim *sim = pod->sim;
    Alarm *signals = &pod->warm->signals;
    if (pod->stage == STAGE_FINISHED ||
        (alarm_is_set(signals) && signals->at_ms <= sim->now_ms + SIGNAL_MS))
        return;
    bool is_missed = sim_reach_by_chance(sim, sim->faults.missed_signal, FAULT_MISSED_SIGNAL);
    alarm_set(sim, signals, is_missed ? SYNC_MS : sim_between(sim, 1, SIGNAL_MS));
}

void warm_see_sigterm(ModelPod *pod) {
    ModelWarmPod *warm = pod->warm;
    if (warm->process)
        warm_see_disturbance(pod);
    warm_queue_spend(warm->queue, now_of(pod));
    cut_short(pod, WARM_INTERRUPTED);
    pod->script.term_ms = (warm->process ? warm->work.at_ms - pod->sim->now_ms : 0) + LAST_WORDS_MS;
    pod->script.term_exit_code = 0;
    plan_reply(pod);
}

void warm_see_main_end(ModelPod *pod) {
    warm_queue_spend(pod->warm->queue, now_of(pod));
    if (pod->warm->process)
        finish(pod, WARM_MAIN_ENDED, -1);
    plan_reply(pod);
}

// Whatever the status holds for the pod may be run again, though the pod has never heard of it.
void warm_see_disturbance(ModelPod *pod) {
    map_put(&pod->sim->disturbed_warm_runs, pod->work->owner_uid, pod->work);
    pod->is_disturbed = true;
    for (size_t i = 0; i < pod->warm->unrecorded.count; i++) {
        Work *work = pod->warm->unrecorded.items[i].work;
        work->was_disturbed = true;
        work->has_sure_result = false;
    }
}

void warm_stop(ModelPod *pod) {
    ModelWarmPod *warm = pod->warm;
    if (pod->failure_reason)
        warm_see_disturbance(pod);
    end_helper(pod, 0);
    Alarm *alarms[] = {&warm->work, &warm->timeout, &warm->reply, &warm->signals};
    for (size_t i = 0; i < COUNT_OF(alarms); i++)
        alarm_stop(pod->sim, alarms[i]);
}
