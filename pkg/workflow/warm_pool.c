#include "workflow/warm_pool.h"

#include "executor/warm_attempt.h"
#include "workflow/attempt.h"
#include "workflow/observe.h"
#include "workflow/stock.h"

#include <inttypes.h>

// How long a pod waits for a step that is still to come, behind a gate or a long step of another
// kind. Meanwhile it holds resources that those may need.
#define IDLE_PATIENCE_MS (30 * SECOND_MS)

static WarmPod *add_pod(Run *run, WarmPodState state) {
    enum { RUN_PART_BYTES = 32 };
    Arena *arena = run->arena;
    WarmPod *pod = ARENA_NEW(arena, WarmPod);
    pod->state = state;
    pod->name = object_name_for(
        arena,
        text_format(arena, "%.*s-warm-%" PRId64, RUN_PART_BYTES, run->self->name, state.serial),
        text_format(arena, "%s/%" PRId64, run->self->uid, state.serial));
    VECTOR_PUSH(arena, &run->warm_pods, pod);
    return pod;
}

static void find_object(const Run *run, WarmPod *pod) {
    Owned *owned = map_get(&run->owned_by_name, pod->name);
    if (!owned || (pod->state.uid_tag && pod->state.uid_tag != object_uid_tag(owned->object)))
        return;
    pod->owned = owned;
    pod->is_ready = warm_pod_is_ready(run->arena, owned->object, run->now);
}

void warm_pool_load(Run *run) {
    const WarmPoolState *pool = &run->state.warm_pool;
    run->warm_pods.count = 0;
    for (size_t i = 0; i < pool->pods.count; i++)
        find_object(run, add_pod(run, pool->pods.items[i]));
    for (StepRun *step = run->steps; pool->made && step < run->steps + run->step_count; step++) {
        for (size_t i = 0; i < step->tasks.count; i++) {
            Task *task = &step->tasks.items[i];
            const WarmPodState *stored = warm_pool_find(pool, task->state.warm.pod);
            if (!stored)
                continue;
            task->warm.pod = run->warm_pods.items[stored - pool->pods.items];
            task->warm.pod->had_tasks = true;
            task->state.uid_tag = stored->uid_tag;
        }
    }
}

void warm_pool_store(Run *run) {
    WarmPoolState stored = {run->state.warm_pool.made};
    for (size_t i = 0; i < run->warm_pods.count; i++)
        VECTOR_PUSH(run->arena, &stored.pods, run->warm_pods.items[i]->state);
    run->state.warm_pool = stored;
}

static bool is_on_pod(const Task *task) {
    return task->warm.pod && task->state.stage == TASK_LAUNCHED;
}

static bool is_starting(const Task *task) {
    return is_on_pod(task) && !task->state.warm.number;
}

// A halted run stops its pods, with whatever they are running.
void warm_pool_take_stock(Run *run) {
    for (size_t i = 0; i < run->warm_pods.count; i++) {
        WarmPod *pod = run->warm_pods.items[i];
        pod->task_count = 0;
        if (pod->owned)
            pod->owned->is_claimed = !run->state.is_halted;
    }
    for (StepRun *step = run->steps;
         run->state.warm_pool.made && step < run->steps + run->step_count; step++) {
        step->warm.is_stalled = false;
        step->warm.batch_room = 0;
        for (size_t i = 0; i < step->tasks.count; i++) {
            Task *task = &step->tasks.items[i];
            task->warm.shares_place = is_on_pod(task) && task->warm.pod->task_count++ > 0;
            if (is_starting(task))
                task->warm.pod->is_held_up = task->seen.verdict.reason != NULL;
        }
    }
}

// The first, so that those which are not needed stay idle, and go.
WarmPod *warm_pool_find_idle(const Run *run, const char *key) {
    for (size_t i = 0; i < run->warm_pods.count; i++) {
        WarmPod *pod = run->warm_pods.items[i];
        if (!pod->task_count && pod->is_ready && text_equal(pod->state.key, key))
            return pod;
    }
    return NULL;
}

static void let_go(Run *run, size_t at) {
    const Owned *owned = run->warm_pods.items[at]->owned;
    bool lingers = owned && !owned->has_stopped;
    run->busy += lingers;
    run->lingering += lingers;
    memmove(run->warm_pods.items + at, run->warm_pods.items + at + 1,
            (--run->warm_pods.count - at) * sizeof(WarmPod *));
}

// Items whose settings differ would otherwise each leave a pod behind.
static void limit_group(Run *run, const StepRun *step) {
    int64_t count = 0;
    for (size_t i = run->warm_pods.count; step->state->items && i-- > 0;) {
        const WarmPod *pod = run->warm_pods.items[i];
        if (pod->state.group == step->definition->warm_group && ++count >= step->width &&
            !pod->task_count)
            let_go(run, i);
    }
}

WarmPod *warm_pool_add(Run *run, const StepRun *step, const char *key) {
    limit_group(run, step);
    run->state.launched_pods++;
    return add_pod(run,
                   (WarmPodState){++run->state.warm_pool.made, key, step->definition->warm_group});
}

void warm_pool_assign(Run *run, Task *task, WarmPod *pod) {
    task->warm.pod = pod;
    task->warm.shares_place = pod->task_count++ > 0;
    task->name = pod->name;
    task->state.warm = (WarmPlace){pod->state.serial};
    if (!pod->is_ready)
        return;
    pod->state.uid_tag = object_uid_tag(pod->owned->object);
    pod->state.since = run->now;
    pod->state.silent_since = (WallTime){0};
    pod->news = NULL;
    task->state.warm.number = ++pod->state.given;
    task->owned = NULL;
    task->seen = (Observation){.is_running = true};
    task->note = (Cause){0};
    task->is_refused = false;
    task->shortage = NULL;
}

bool warm_pool_make_room(Run *run) {
    int64_t limit = run->definition->parallelism, idle = 0;
    if (!limit || !run->state.warm_pool.made)
        return true;
    for (size_t i = 0; i < run->warm_pods.count; i++)
        idle += !run->warm_pods.items[i]->task_count;
    for (size_t i = run->warm_pods.count; i-- > 0 && run->busy - run->lingering + idle > limit;) {
        if (run->warm_pods.items[i]->task_count)
            continue;
        let_go(run, i);
        idle--;
    }
    return run->busy + idle <= limit;
}

static bool may_need_another_pod(const StepRun *step) {
    if (!step_is_warm(step) || step_is_settled(step))
        return false;
    const ItemsState *items = step->state->items;
    if (!step_is_active(step) ||
        (items && (items->cursor < items->total || selection_is_under_way(items->selection))))
        return true;
    for (size_t i = 0; i < step->tasks.count; i++) {
        const Task *task = &step->tasks.items[i];
        if (!task->state.warm.number || task->warm.shares_place)
            return true;
    }
    return false;
}

static bool may_be_used(const Run *run, const WarmPod *pod, const StepRun *first) {
    for (const StepRun *step = first; step < run->steps + run->step_count; step++) {
        int64_t group = step->definition ? step->definition->warm_group : 0;
        if ((!group || !pod->state.group || group == pod->state.group) &&
            may_need_another_pod(step))
            return true;
    }
    return false;
}

void warm_pool_trim(Run *run, const StepRun *first) {
    if (!run->warm_pods.count)
        return;
    run_take_stock(run);
    for (size_t i = run->warm_pods.count; i-- > 0;) {
        const WarmPod *pod = run->warm_pods.items[i];
        if (!pod->task_count && (!pod->is_ready || !may_be_used(run, pod, first)))
            let_go(run, i);
    }
}

static bool has_attempts_to_launch(const Run *run) {
    for (const StepRun *step = run->steps; step < run->steps + run->step_count; step++) {
        if (!step_is_warm(step) || !step_is_active(step))
            continue;
        const ItemsState *items = step->state->items;
        if (items && items->cursor < items->total)
            return true;
        for (size_t i = 0; i < step->tasks.count; i++)
            if (step->tasks.items[i].state.stage < TASK_LAUNCHED)
                return true;
    }
    return false;
}

// A pod is idle for a moment while the next attempt asks the cache or a Queue. If one that waits
// for its own pod moved there, that pod would be deleted, and the next attempt would start another.
static bool can_be_spared(const Run *run, const WarmPod *idle) {
    return !has_attempts_to_launch(run) ||
           plan_deadline(run->plan, time_add(idle->had_tasks ? run->now : idle->state.since,
                                             WARM_BATCH_PATIENCE_MS));
}

static void settle_start(Run *run, StepRun *step, Task *task) {
    WarmPod *own = task->warm.pod;
    own->state.uid_tag = task->seen_uid_tag;
    WarmPod *ready = own->is_ready ? own : warm_pool_find_idle(run, own->state.key);
    if (!ready || task->is_stopping || task->seen.is_concluding || task->follow_up ||
        (ready != own && !task->is_new && !can_be_spared(run, ready)) ||
        task_may_yet_appear(run, step, task))
        return;
    own->task_count--;
    warm_pool_assign(run, task, ready);
    if (ready == own || step->state->items)
        return;
    step->state->attempt_name = task->name;
    step->state->log_url = attempt_log_link(run, step, task, NULL);
}

// One that an idle pod could take is about to move there.
static bool lacks_room_in_cluster(const Run *run, const Task *task) {
    return task->state.stage == TASK_LAUNCHED &&
           (task->shortage || text_equal(task->seen.verdict.reason, "Unschedulable")) &&
           !(task->warm.pod && warm_pool_find_idle(run, task->warm.pod->state.key));
}

void warm_pool_settle(Run *run) {
    if (!run->warm_pods.count)
        return;
    run_take_stock(run);
    bool is_crowded = false;
    for (StepRun *step = run->steps; step < run->steps + run->step_count; step++) {
        for (size_t i = 0; i < step->tasks.count; i++) {
            Task *task = &step->tasks.items[i];
            if (is_starting(task))
                settle_start(run, step, task);
            is_crowded |= lacks_room_in_cluster(run, task);
        }
    }
    warm_pool_trim(run, run->steps);
    for (size_t i = run->warm_pods.count; i-- > 0;) {
        WarmPod *pod = run->warm_pods.items[i];
        if (pod->task_count)
            continue;
        if (pod->had_tasks || !time_is_set(pod->state.since))
            pod->state.since = run->now;
        if (is_crowded || plan_deadline(run->plan, time_add(pod->state.since, IDLE_PATIENCE_MS)))
            let_go(run, i);
    }
}

bool warm_pod_may_hold_failure(const Run *run, const Object *pod) {
    if (!object_label(pod, LABEL_WARM))
        return false;
    for (const StepRun *step = run->steps; step < run->steps + run->step_count; step++) {
        const StepState *state = step->state;
        const char *name = text_or(state->attempt_name, json_get_string(state->final_entry, "pod"));
        if (state->items ? state->items->failed > 0
                         : state->phase == STEP_FAILED && text_equal(name, pod->name))
            return true;
    }
    return false;
}
