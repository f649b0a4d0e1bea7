#include "safety.h"

#include "api/names.h"
#include "api/phase.h"
#include "api/schema.h"
#include "checks/commands.h"
#include "checks/excuses.h"
#include "checks/failure_policy.h"
#include "checks/limits.h"
#include "checks/services.h"
#include "checks/stored_run.h"
#include "checks/turns.h"
#include "model/kubelet.h"

#include <inttypes.h>

// How long past its grace period a pod that does not answer is waited for.
#define STUCK_MS (5 * MINUTE_MS)

typedef struct {
    Sim *sim;
    Map children;          // the names of the child runs made so far
    int64_t clock_lead_ms; // the most that an operator's clock has been ahead
} Safety;

static bool is_by_operator(const Change *change) {
    return change->call && change->call->sender;
}

static WallTime latest_operator_time(const Safety *safety) {
    return time_add(sim_wall_time(safety->sim), safety->clock_lead_ms);
}

// A run that has gone has taken its commands with it.
static bool may_be_restarted(const ModelPod *pod) {
    const Stored *run = stored_run_of_pod(pod);
    return !run || commands_done(run, "Restart", pod->work->step, pod->work->index) > 0;
}

static void check_once(const ModelPod *pod) {
    const Work *work = pod->work;
    bool is_repeat = false;
    for (size_t i = 0; i < work->attempts.count; i++)
        is_repeat |= work->attempts.items[i] == pod->attempt;
    if (sim_reach_if(pod->sim,
                     pod->is_late && (is_repeat || work->has_sure_result || work->running),
                     EXCUSE_LATE_CREATE))
        return;
    if (is_repeat)
        sim_fail(pod->sim, "once: attempt %" PRId64 " started twice, as %s", pod->attempt,
                 pod->name);
    if (work->has_sure_result && !sim_reach_if(pod->sim, may_be_restarted(pod), EXCUSE_RESTARTED))
        sim_fail(pod->sim, "nothing lost: %s started after its step had succeeded", pod->name);
    if (!work->running)
        return;
    for (const ModelPod *other = kubelet_first_pod(pod->sim); other; other = other->hh.next)
        if (other != pod && other->work == work && other->stage == STAGE_RUNNING &&
            !excuses_pod(other))
            sim_fail(pod->sim, "once: %s started while %s ran", pod->name, other->name);
}

static void on_pod(void *context, const ModelPod *pod, PodEvent event) {
    (void)context;
    if (event != POD_STARTED || !kubelet_is_attempt(pod))
        return;
    check_once(pod);
    const Stored *run = stored_run_of_pod(pod);
    if ((!run || stored_run_has_ended(run)) && !excuses_pod(pod))
        sim_fail(pod->sim, "terminal: %s started after its run had %s", pod->name,
                 run ? "ended" : "gone");
    if (run && pod->host && !excuses_pod(pod) &&
        stored_run_record(run, pod->work->step, pod->work->index, pod->attempt) != RECORD_LAUNCHED)
        sim_fail(pod->sim, "record, then act: %s started while the status did not hold it",
                 pod->name);
}

static void check_all_stopped(Sim *sim, const Stored *run, const char *what) {
    for (const ModelPod *pod = kubelet_first_pod(sim); pod; pod = pod->hh.next)
        if (pod->stage == STAGE_RUNNING && text_equal(pod->work->owner_uid, run->uid) &&
            !excuses_pod(pod))
            sim_fail(sim, "terminal: %s %s while %s ran", run->name, what, pod->name);
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    StoredList runs = etcd_list(sim, scratch, KIND_WORKFLOW);
    for (size_t i = 0; i < runs.count; i++)
        if (stored_run_is_active_child(runs.items[i], run->uid) &&
            !excuses_child(sim, runs.items[i]))
            sim_fail(sim, "terminal: %s %s before %s", run->name, what, runs.items[i]->name);
    arena_free(scratch);
}

static bool may_have_timed_out(const Safety *safety, const Stored *run, const Json *definition) {
    int64_t timeout_ms = json_int(json_path(definition, "computed.timeout"), 0) * SECOND_MS;
    return (timeout_ms ||
            duration_parse(text_or(json_get_string(definition, "timeout"), ""), &timeout_ms)) &&
           time_reached(latest_operator_time(safety),
                        time_add(json_get_time(run->status, "startedAt"), timeout_ms));
}

// A run that is being stopped launches only `finally`, and does so even if it is suspended.
static void check_may_launch(const Safety *safety, const Stored *run, const char *step) {
    bool is_cancelled = json_get_bool(run->spec, "cancel");
    if (!is_cancelled && !json_get_bool(run->spec, "suspend"))
        return;
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    const Json *definition = stored_run_definition(scratch, run);
    if (!json_find(json_get(definition, "finally"), "name", step) ||
        !(is_cancelled || may_have_timed_out(safety, run, definition)))
        sim_fail(safety->sim, "limits: %s launched %s while %s", run->name, step,
                 is_cancelled ? "cancelled" : "suspended");
    arena_free(scratch);
}

static void check_steps(const Safety *safety, const Stored *before, const Stored *after) {
    for (JsonMember old = json_members(json_get(before->status, "steps")); json_next(&old);) {
        const char *phase = json_get_string(old.value, "phase");
        if (step_phase_is_terminal(step_phase_named(phase)) &&
            !text_equal(phase, json_get_string(stored_run_step_status(after, old.key), "phase")))
            sim_fail(safety->sim, "terminal: step %s of %s left the phase %s", old.key, after->name,
                     phase);
    }
    for (JsonMember step = json_members(json_get(after->status, "steps")); json_next(&step);)
        if (json_get_int(step.value, "attempts", 0) >
            json_get_int(stored_run_step_status(before, step.key), "attempts", 0))
            check_may_launch(safety, after, step.key);
}

static void check_run(const Safety *safety, const Change *change) {
    Sim *sim = safety->sim;
    const Stored *before = change->before;
    const Stored *run = change->after;
    if (change->is_removed) {
        check_all_stopped(sim, run, "went");
        if (is_by_operator(change) && text_equal(change->call->method, "DELETE") &&
            !stored_controller(run) && !stored_run_has_ended(run))
            sim_fail(sim, "sweep: %s was deleted before it had ended", run->name);
        return;
    }
    if (stored_run_has_ended(before) && !text_equal(stored_phase(before), stored_phase(run)))
        sim_fail(sim, "terminal: %s left the phase %s", run->name, stored_phase(before));
    if (stored_run_has_ended(run) && !stored_run_has_ended(before))
        check_all_stopped(sim, run, "ended");
    if (is_by_operator(change) && !stored_run_has_ended(run) &&
        text_equal(stored_label(run, LABEL_COMPLETED), "true") &&
        !text_equal(stored_label(before, LABEL_COMPLETED), "true") && !stored_is_deleting(run))
        sim_fail(sim, "terminal: %s was labelled as completed before it had ended", run->name);
    if (run->status != before->status && is_by_operator(change))
        check_steps(safety, before, run);
}

static void check_status(Sim *sim, const Stored *before, const Stored *after) {
    if (json_get_int(after->status, "rev", 0) <= json_get_int(before->status, "rev", 0))
        sim_fail(sim, "status: a write to %s did not raise rev", after->name);
    if (json_get_int(after->status, "failedAttempts", 0) && !sim->expects_panics)
        sim_fail(sim, "panic: in %s: %s", after->name, json_get_string(after->status, "message"));
    if (sim->skips_schema)
        return;
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    Problems problems = {0};
    const SchemaType *type = schema_field(schema_of_kind(after->kind), "status")->type;
    if (!schema_check_any_number(scratch, type, after->status, "status", &problems))
        sim_fail(sim, "status: of %s: %s", after->name, problems_summary(scratch, &problems));
    arena_free(scratch);
}

static void check_launch(Safety *safety, const Stored *made) {
    Sim *sim = safety->sim;
    const Stored *run = stored_run_of_attempt(sim, made);
    if (!run)
        return;
    AttemptRecord record = stored_run_attempt_record(run, made);
    if (record == RECORD_NONE)
        sim_fail(sim, "record, then act: %s was created before the status held it", made->name);
    if (!stored_has_finalizer(made, FINALIZER_RESULT))
        sim_fail(sim, "nothing lost: %s was created without its finalizer", made->name);
    if (made->kind != KIND_WORKFLOW)
        return;
    if (map_get(&safety->children, made->name) && !excuses_child(sim, made))
        sim_fail(sim, "once: the child run %s was created twice", made->name);
    if (!made->was_created_late)
        map_put(&safety->children, text_copy(sim->arena, made->name), safety);
}

// Only a pod that is stuck may be given up while its container runs.
static void check_has_stopped(const Safety *safety, const Stored *stored) {
    const ModelPod *pod = kubelet_pod(safety->sim, stored);
    WallTime stuck_at = time_add(pod->due_to_go_at, STUCK_MS);
    bool is_stuck =
        stored_is_deleting(stored) && time_reached(latest_operator_time(safety), stuck_at);
    if (pod->stage == STAGE_RUNNING && !is_stuck &&
        !sim_reach_if(safety->sim, pod->is_late, EXCUSE_LATE_CREATE))
        sim_fail(safety->sim, "once: %s was given up while it ran", pod->name);
}

static void check_release(const Safety *safety, const Change *change) {
    Sim *sim = safety->sim;
    const Stored *held = change->before;
    if (!stored_has_finalizer(held, FINALIZER_RESULT) ||
        (!change->is_removed && stored_has_finalizer(change->after, FINALIZER_RESULT)))
        return;
    const Stored *run = stored_run_of_attempt(sim, held);
    if (!run)
        return;
    if (stored_run_attempt_record(run, held) != RECORD_OVER &&
        !sim_reach_if(sim, held->was_created_late, EXCUSE_LATE_CREATE) &&
        !sim_reach_if(sim, stored_is_deleting(run), EXCUSE_DELETED))
        sim_fail(sim, "nothing lost: %s was released before its result was stored", held->name);
    if (held->kind == KIND_POD)
        check_has_stopped(safety, held);
}

static void on_change(void *context, const Change *change) {
    Safety *safety = context;
    const Stored *after = change->after;
    bool is_work = after->kind == KIND_POD || after->kind == KIND_WORKFLOW;
    if (!change->before) {
        if (is_work && is_by_operator(change))
            check_launch(safety, after);
        return;
    }
    if (after->kind == KIND_WORKFLOW)
        check_run(safety, change);
    if (is_work && is_by_operator(change))
        check_release(safety, change);
    if (is_by_operator(change) && after->status != change->before->status)
        check_status(safety->sim, change->before, after);
}

static void on_send(void *context, const Call *call) {
    Safety *safety = context;
    Sim *sim = safety->sim;
    safety->clock_lead_ms = MAX(safety->clock_lead_ms, call->sender->clock_offset_ms);
    if (!etcd_count(sim, KIND_LEASE) || text_equal(call->method, "GET") || *call->target != '/' ||
        text_contains(call->target, "/leases"))
        return;
    const Stored *lease = etcd_first(sim, KIND_LEASE);
    const char *holder = json_get_string(lease->spec, "holderIdentity");
    if (!text_starts_with(holder, call->sender->identity))
        sim_fail(sim, "lease: %s sent %s %s while \"%s\" held it", call->sender->identity,
                 call->method, call->target, text_or(holder, ""));
}

void safety_start(Sim *sim) {
    Safety *safety = ARENA_NEW(sim->arena, Safety);
    *safety = (Safety){sim, {.arena = sim->arena}};
    sim_add_model(sim,
                  (Model){safety, .on_change = on_change, .on_send = on_send, .on_pod = on_pod});
    commands_start(sim);
    failure_policy_start(sim);
    limits_start(sim);
    turns_start(sim);
    services_start(sim);
}

static const char *leftover_in(const Sim *sim, const Stored *stored) {
    const Json *owner = stored_controller(stored);
    bool is_of_run = text_equal(json_get_string(owner, "kind"), "Workflow");
    if (stored_is_deleting(stored))
        return "is still being deleted";
    if (stored_has_finalizer(stored, FINALIZER_RESULT))
        return "keeps its result finalizer";
    if (is_of_run && !etcd_owner(sim, stored, owner))
        return "outlives its owner";
    if (stored->kind == KIND_QUEUE &&
        (json_get_int(stored->status, "used", 0) || json_get_int(stored->status, "waiting", 0)))
        return "is still in use";
    if (stored->kind == KIND_WORKFLOW && !stored_run_has_ended(stored))
        return "has not ended";
    if (stored->kind == KIND_WORKFLOW && stored_has_finalizer(stored, FINALIZER_CLEANUP))
        return "keeps its clean-up finalizer";
    if (stored->kind == KIND_POD && is_of_run && !stored_pod_is_finished(stored))
        return "is a stray";
    if ((stored->kind == KIND_SERVICE || stored->kind == KIND_INGRESS) && is_of_run)
        return "outlives its step";
    if ((stored->kind == KIND_WORKFLOW || (stored->kind == KIND_POD && is_of_run)) &&
        !text_equal(stored_label(stored, LABEL_COMPLETED), "true"))
        return "is not labelled as completed";
    return NULL;
}

// What is still to be done, or NULL.
static const char *find_untidy(const Sim *sim, Arena *arena) {
    for (Kind kind = KIND_NONE + 1; kind < KIND_COUNT; kind++) {
        StoredList list = etcd_list(sim, arena, kind);
        for (size_t i = 0; i < list.count; i++) {
            const char *fault = leftover_in(sim, list.items[i]);
            if (fault)
                return text_format(arena, "%s %s %s", kind_info(kind)->name, list.items[i]->name,
                                   fault);
        }
    }
    return NULL;
}

void safety_await_tidy(Sim *sim, int64_t limit_ms) {
    int64_t end_ms = sim->now_ms + limit_ms;
    for (bool is_tidy = false; !is_tidy && !sim->failure;) {
        Arena *scratch = arena_new(ARENA_UNLIMITED);
        const char *leftover = find_untidy(sim, scratch);
        is_tidy = !leftover;
        if (leftover && sim->now_ms >= end_ms)
            sim_fail(sim, "convergence: %s", leftover);
        arena_free(scratch);
        if (!is_tidy)
            sim_run_for(sim, 2 * SECOND_MS);
    }
}
