#include "workflow/leftovers.h"

#include "api/names.h"
#include "pod/digest.h"
#include "workflow/attempt.h"
#include "workflow/pod_attempt.h"
#include "workflow/retention.h"
#include "workflow/step_status.h"

#include <stdlib.h>

enum {
    CLEARED_BESIDE_WORK = 100,
    MOST_LEFTOVERS = 500,       // pods that are to be deleted burden the cluster while they wait
    MOST_KEPT_LEFTOVERS = 2000, // those that stay anyway take only this process's memory
};

// `kubectl delete --cascade=orphan` has the garbage collector take what the run owns away from it.
// The cache may not show that yet, so each is read once the collector is done.
static bool may_be_orphaned(Run *run, const Object *object) {
    if (!object_is_deleting(run->self) || object_is_deleting(object))
        return false;
    return object_has_finalizer(run->self, FINALIZER_ORPHAN) ||
           plan_get(run->plan, object->kind, object->name, "owner").state != REPLY_PRESENT;
}

static Verdict verdict_of(const Run *run, const Object *pod) {
    const StepRun *step = map_get(&run->steps_by_name, object_label(pod, LABEL_STEP));
    return pod_verdict(run->arena, pod, step && step->step ? &step->step->timeouts : &(Timeouts){0},
                       run->now);
}

static void stop_pod(Run *run, const Object *pod) {
    Verdict verdict = verdict_of(run, pod);
    bool has_result = verdict.kind == VERDICT_SUCCEEDED || verdict.kind == VERDICT_FAILED;
    if (has_result && time_is_set(verdict.started_at) && !run->is_halted)
        pod_attempt_end_by_deadline(run, pod);
    else
        plan_delete(run->plan, pod);
}

static bool item_has_failed(Arena *arena, StepRun *step, int64_t index) {
    // A step that has ended is loaded without its items.
    if (!step->fan_out && json_has(step->stored, "errors")) {
        StepRun whole = {0};
        step_status_decode(arena, step->stored, true, &whole);
        step->fan_out = whole.fan_out;
    }
    FanOut *fan_out = step->fan_out;
    return fan_out && fan_out->failed &&
           index_set_has(arena, &fan_out->unsuccessful, fan_out->total, index);
}

// A pod that exited 0 with bad outputs failed its step or item, and is kept as a failure.
static bool is_success(const Run *run, const Object *pod) {
    StepRun *step = map_get(&run->steps_by_name, object_label(pod, LABEL_STEP));
    int64_t index = 0;
    bool is_item = span_to_int(span_of(object_label(pod, LABEL_INDEX)), &index);
    bool is_to_blame =
        step && (is_item ? item_has_failed(run->arena, step, index) : step->phase == STEP_FAILED);
    return !is_to_blame && verdict_of(run, pod).kind == VERDICT_SUCCEEDED;
}

static void clear_pod(Run *run, const Retention *retention, const Owned *owned) {
    const Object *pod = owned->object;
    if (object_is_deleting(pod)) {
        // A run that is deleted waits until its pods are gone, which is when their grace is over.
        bool is_going = !object_is_deleting(run->self) || !pod->deletion_grace_s;
        if (owned->has_stopped && is_going)
            plan_release(run->plan, pod, retention_labels(run, retention, NULL));
        else if (plan_deadline(run->plan, pod_stuck_at(pod)) &&
                 attempt_confirms_deadline(run, pod, "stuck"))
            plan_force_delete(run->plan, pod);
        return;
    }
    if (!owned->has_stopped) {
        stop_pod(run, pod);
        return;
    }
    bool has_succeeded = is_success(run, pod);
    if (retention_keeps(run, retention, has_succeeded) && !object_is_deleting(run->self))
        plan_release(
            run->plan, pod,
            retention_labels(run, retention,
                             step_phase_name(has_succeeded ? STEP_SUCCEEDED : STEP_FAILED)));
    else
        plan_delete(run->plan, pod);
}

// False if nothing is left to do for it.
static bool clear_child(Run *run, const Owned *owned) {
    const Object *child = owned->object;
    if (owned->has_stopped) {
        plan_release(run->plan, child, NULL);
        return object_has_finalizer(child, FINALIZER_RESULT);
    }
    // A halted run's children are deleted, so that their `finally` does not run either.
    if (run->is_halted && !object_is_deleting(child))
        plan_delete(run->plan, child);
    else if (!run->is_halted && !((const RunDigest *)child->digest)->is_cancelled)
        plan_cancel_run(run->plan, child);
    return true;
}

// False if nothing is left to do for it.
static bool clear(Run *run, const Retention *retention, const Owned *owned) {
    const Object *object = owned->object;
    if (owned->is_claimed || may_be_orphaned(run, object))
        return true;
    if (object->kind == KIND_WORKFLOW)
        return clear_child(run, owned);
    if (object->kind == KIND_POD)
        clear_pod(run, retention, owned);
    else if (!object_is_deleting(object))
        plan_delete(run->plan, object);
    return object->kind == KIND_POD || !object_is_deleting(object);
}

bool leftovers_pile_up(const Run *run) {
    bool all_stay = run->definition && run->definition->keep_pods == KEEP_ALL;
    return run->leftovers - run->lingering >= (all_stay ? MOST_KEPT_LEFTOVERS : MOST_LEFTOVERS);
}

// Not a failed pod: whether that is kept depends on how many have failed by the time it is let go.
static bool can_wait(const Run *run, const Owned *owned) {
    return !owned->is_claimed && owned->has_stopped && owned->object->kind == KIND_POD &&
           (!run->failed_pods || is_success(run, owned->object));
}

// How many of those this round sees to. The run's own progress comes first. The rest get their
// turn in the round that the replies bring, or that follows one full of launches.
static size_t allowance_of(const Run *run) {
    if (!run->busy || object_is_deleting(run->self) || leftovers_pile_up(run))
        return SIZE_MAX;
    return run->builds >= BUILDS_PER_ROUND ? 0 : CLEARED_BESIDE_WORK;
}

typedef struct {
    int64_t place;
    const Owned *owned;
} Waiter;

// In the order in which they ended, which retention counts on, but those half gone come first.
static Waiter waiter_of(const Owned *owned) {
    int64_t version = 0;
    bool has_place = !object_is_deleting(owned->object) &&
                     span_to_int(span_of(owned->object->resource_version), &version);
    return (Waiter){has_place ? version : 0, owned};
}

static int compare_waiters(const void *left, const void *right) {
    const Waiter *a = left, *b = right;
    if (a->place != b->place)
        return a->place < b->place ? -1 : 1;
    return (a->owned > b->owned) - (a->owned < b->owned);
}

bool leftovers_clear(Run *run) {
    Retention retention = retention_of(run);
    VECTOR(Waiter) line = {0};
    bool is_clear = true;
    for (size_t i = 0; i < run->owned.count; i++) {
        const Owned *owned = &run->owned.items[i];
        if (can_wait(run, owned))
            VECTOR_PUSH(run->arena, &line, waiter_of(owned));
        else
            is_clear &= !clear(run, &retention, owned);
    }
    size_t allowance = allowance_of(run), served = MIN(line.count, allowance);
    if (served)
        qsort(line.items, line.count, sizeof *line.items, compare_waiters);
    for (size_t i = 0; i < served; i++)
        clear(run, &retention, line.items[i].owned);
    is_clear &= !line.count;
    return retention_prune(run, &retention, is_clear) && is_clear;
}
