#include "safety.h"

#include "api/names.h"
#include "api/phase.h"
#include "api/schema.h"
#include "model/kubelet.h"
#include "model/operator.h"

#include <inttypes.h>
#include <string.h>

// Checks that walk all pods at each start are left out past this many.
enum { FEW_PODS = 300 };

typedef struct {
    Sim *sim;
    Map children; // the names of the child runs made so far
    Map slots;    // by Queue: the most that it has ever had
} Safety;

static bool has_ended(const Stored *run) {
    return run_phase_is_terminal(run_phase_named(stored_phase(run)));
}

static bool is_by_operator(const Change *change) {
    return change->call && change->call->sender;
}

// The two documented exceptions, and a pod that the user took from its run.
static bool is_excused(const ModelPod *pod) {
    return pod->is_late || pod->is_cut_off || pod->is_orphaned;
}

static bool counts_as_running(const ModelPod *pod) {
    return pod->stage == STAGE_RUNNING && !is_excused(pod);
}

static const Stored *run_of(const ModelPod *pod) {
    const Stored *run = etcd_get(pod->sim, KIND_WORKFLOW, pod->namespace, pod->work->owner_name);
    return run && text_equal(run->uid, pod->work->owner_uid) ? run : NULL;
}

static const Json *step_definition(const Stored *run, const char *name) {
    const Json *step = json_find(json_get(run->spec, "steps"), "name", name);
    return step ? step : json_find(json_get(run->spec, "finally"), "name", name);
}

static const Json *step_status(const Stored *run, const char *name) {
    return json_get(json_get(run->status, "steps"), name);
}

static void check_once(const ModelPod *pod) {
    const Work *work = pod->work;
    for (size_t i = 0; i < work->attempts.count; i++)
        if (work->attempts.items[i] == pod->attempt)
            sim_fail(pod->sim, "once: attempt %" PRId64 " started twice, as %s", pod->attempt,
                     pod->name);
    if (work->has_sure_result)
        sim_fail(pod->sim, "nothing lost: %s started after its step had succeeded", pod->name);
    if (!work->running)
        return;
    for (const ModelPod *other = kubelet_first_pod(pod->sim); other; other = other->hh.next)
        if (other != pod && other->work == work && counts_as_running(other))
            sim_fail(pod->sim, "once: %s started while %s ran", pod->name, other->name);
}

static void check_parallelism(const ModelPod *pod, const Stored *run) {
    const Json *step = step_definition(run, pod->work->step);
    int64_t in_run = 0;
    int64_t in_step = 0;
    for (const ModelPod *other = kubelet_first_pod(pod->sim); other; other = other->hh.next) {
        if (!counts_as_running(other) || !text_equal(other->work->owner_uid, run->uid))
            continue;
        in_run += !json_get_bool(step_definition(run, other->work->step), "service");
        in_step += text_equal(other->work->step, pod->work->step);
    }
    if (in_run > json_get_int(run->spec, "parallelism", INT64_MAX) ||
        in_step > json_int(json_path(step, "forEach.parallelism"), INT64_MAX))
        sim_fail(pod->sim, "parallelism: %s is one pod too many", pod->name);
}

static bool is_orphaned_child(const Stored *run) {
    return run && stored_label(run, LABEL_STEP) && !stored_controller(run);
}

static void check_slot(const Safety *safety, const ModelPod *pod, const char *slot) {
    if (!slot)
        return;
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    TextList holders = {0};
    for (const ModelPod *other = kubelet_first_pod(pod->sim); other; other = other->hh.next) {
        if (!counts_as_running(other))
            continue;
        if (text_equal(script_variable(other->main, "SLOT"), slot))
            VECTOR_PUSH(scratch, &holders, other->uid);
        if (text_equal(script_variable(other->main, "RUN_SLOT"), slot) &&
            !is_orphaned_child(run_of(other)) && !text_list_has(&holders, other->work->owner_uid))
            VECTOR_PUSH(scratch, &holders, other->work->owner_uid);
    }
    const int64_t *slots =
        map_get(&safety->slots, text_from_span(scratch, (Span){slot, strcspn(slot, "/")}));
    if (!slots || (int64_t)holders.count > *slots)
        sim_fail(pod->sim, "queue: with %s, %s has %zu holders", pod->name, slot, holders.count);
    arena_free(scratch);
}

static void on_pod(void *context, const ModelPod *pod, PodEvent event) {
    bool is_attempt = pod->attempt >= 0 && !text_equal(pod->work->step, pod->name);
    if (event != POD_STARTED || !is_attempt || pod->is_late)
        return;
    check_once(pod);
    if (is_excused(pod))
        return;
    const Stored *run = run_of(pod);
    if (!run || has_ended(run))
        sim_fail(pod->sim, "terminal: %s started after its run had %s", pod->name,
                 run ? "ended" : "gone");
    else if (etcd_count(pod->sim, KIND_POD) < FEW_PODS)
        check_parallelism(pod, run);
    check_slot(context, pod, script_variable(pod->main, "SLOT"));
    check_slot(context, pod, script_variable(pod->main, "RUN_SLOT"));
}

static void check_all_stopped(Sim *sim, const Stored *run, const char *what) {
    for (const ModelPod *pod = kubelet_first_pod(sim); pod; pod = pod->hh.next)
        if (counts_as_running(pod) && text_equal(pod->work->owner_uid, run->uid))
            sim_fail(sim, "terminal: %s %s while %s ran", run->name, what, pod->name);
}

static void check_steps(Sim *sim, const Stored *before, const Stored *after) {
    for (JsonMember old = json_members(json_get(before->status, "steps")); json_next(&old);) {
        const char *phase = json_get_string(old.value, "phase");
        const Json *now = step_status(after, old.key);
        bool is_given_up = text_equal(json_get_string(after->status, "reason"), "TooLarge");
        if (step_phase_is_terminal(step_phase_named(phase)) && !is_given_up &&
            !text_equal(phase, json_get_string(now, "phase")))
            sim_fail(sim, "terminal: step %s of %s left the phase %s", old.key, after->name, phase);
    }
    if (!json_get_bool(after->spec, "suspend") || json_get_bool(after->spec, "cancel"))
        return;
    for (JsonMember step = json_members(json_get(after->status, "steps")); json_next(&step);)
        if (json_get_int(step.value, "attempts", 0) >
            json_get_int(step_status(before, step.key), "attempts", 0))
            sim_fail(sim, "suspend: %s launched %s while suspended", after->name, step.key);
}

static void check_run(Sim *sim, const Change *change) {
    const Stored *before = change->before;
    const Stored *run = change->after;
    if (change->is_removed) {
        check_all_stopped(sim, run, "went");
        if (is_by_operator(change) && text_equal(change->call->method, "DELETE") &&
            !stored_controller(run) && !has_ended(run))
            sim_fail(sim, "sweep: %s was deleted before it had ended", run->name);
        return;
    }
    if (has_ended(before) && !text_equal(stored_phase(before), stored_phase(run)))
        sim_fail(sim, "terminal: %s left the phase %s", run->name, stored_phase(before));
    if (has_ended(run) && !has_ended(before))
        check_all_stopped(sim, run, "ended");
    if (is_by_operator(change) && !has_ended(run) &&
        text_equal(stored_label(run, LABEL_COMPLETED), "true") &&
        !text_equal(stored_label(before, LABEL_COMPLETED), "true") && !stored_is_deleting(run))
        sim_fail(sim, "terminal: %s was labelled as completed before it had ended", run->name);
    if (run->status != before->status)
        check_steps(sim, before, run);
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
    if (!schema_check(scratch, type, after->status, "status", &problems))
        sim_fail(sim, "status: of %s: %s", after->name, problems_summary(scratch, &problems));
    arena_free(scratch);
}

// The run that a step's pod or child run works for, if it is still there.
static const Stored *parent_of(const Sim *sim, const Stored *stored) {
    const Stored *owner = etcd_owner(sim, stored, stored_controller(stored));
    return owner && owner->kind == KIND_WORKFLOW && stored_label(stored, LABEL_STEP) ? owner : NULL;
}

static void check_launch(Safety *safety, const Stored *made) {
    Sim *sim = safety->sim;
    const Stored *run = parent_of(sim, made);
    if (!run)
        return;
    const Json *step = step_status(run, stored_label(made, LABEL_STEP));
    int64_t attempt = 0;
    bool is_single = !stored_label(made, LABEL_INDEX) &&
                     span_to_int(span_of(stored_label(made, LABEL_ATTEMPT)), &attempt);
    if (!step || (is_single && json_get_int(step, "attempts", 0) < attempt))
        sim_fail(sim, "record, then act: %s was created before the status held it", made->name);
    if (made->kind != KIND_WORKFLOW)
        return;
    if (map_get(&safety->children, made->name))
        sim_fail(sim, "once: the child run %s was created twice", made->name);
    map_put(&safety->children, text_copy(sim->arena, made->name), safety);
}

static void check_release(Sim *sim, const Change *change) {
    const Stored *held = change->before;
    if (!stored_has_finalizer(held, FINALIZER_RESULT) ||
        (!change->is_removed && stored_has_finalizer(change->after, FINALIZER_RESULT)))
        return;
    const Stored *run = parent_of(sim, held);
    if (!run || stored_is_deleting(run) || has_ended(run) || stored_label(held, LABEL_INDEX) ||
        (held->kind == KIND_POD && kubelet_pod(sim, held)->is_late))
        return;
    const Json *step = step_status(run, stored_label(held, LABEL_STEP));
    const char *current = json_get_string(step, held->kind == KIND_POD ? "pod" : "workflow");
    StepPhase phase = step_phase_named(json_get_string(step, "phase"));
    if (text_equal(current, held->name) && (phase == STEP_PENDING || phase == STEP_RUNNING) &&
        !text_equal(stored_phase(run), "Failing"))
        sim_fail(sim, "nothing lost: %s was released before its result was stored", held->name);
}

static void note_slots(Safety *safety, const Stored *queue) {
    int64_t *most = map_get(&safety->slots, queue->name);
    if (!most) {
        most = ARENA_NEW(safety->sim->arena, int64_t);
        map_put(&safety->slots, text_copy(safety->sim->arena, queue->name), most);
    }
    *most = MAX(*most, json_get_int(queue->spec, "slots", 0));
}

static void on_change(void *context, const Change *change) {
    Safety *safety = context;
    const Stored *after = change->after;
    bool is_work = after->kind == KIND_POD || after->kind == KIND_WORKFLOW;
    if (after->kind == KIND_QUEUE)
        note_slots(safety, after);
    if (!change->before) {
        if (is_work && is_by_operator(change) && !change->call->is_late)
            check_launch(safety, after);
        return;
    }
    if (after->kind == KIND_WORKFLOW)
        check_run(safety->sim, change);
    if (is_work && is_by_operator(change))
        check_release(safety->sim, change);
    if (is_by_operator(change) && after->status != change->before->status)
        check_status(safety->sim, change->before, after);
}

static void on_send(void *context, const Call *call) {
    Sim *sim = ((Safety *)context)->sim;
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
    *safety = (Safety){sim, {.arena = sim->arena}, {.arena = sim->arena}};
    sim_add_model(sim,
                  (Model){safety, .on_change = on_change, .on_send = on_send, .on_pod = on_pod});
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
    if (stored->kind == KIND_WORKFLOW && !has_ended(stored))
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

const char *safety_find_leftover(const Sim *sim, Arena *arena) {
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
        const char *leftover = safety_find_leftover(sim, scratch);
        is_tidy = !leftover;
        if (leftover && sim->now_ms >= end_ms)
            sim_fail(sim, "convergence: %s", leftover);
        arena_free(scratch);
        if (!is_tidy)
            sim_run_for(sim, 2 * SECOND_MS);
    }
}
