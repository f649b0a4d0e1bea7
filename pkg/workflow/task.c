#include "workflow/task.h"

#include "api/names.h"
#include "plan/room.h"
#include "workflow/attempt.h"
#include "workflow/cache.h"
#include "workflow/creations.h"
#include "workflow/items.h"
#include "workflow/lineage.h"
#include "workflow/memory_wait.h"
#include "workflow/metadata.h"
#include "workflow/observe.h"
#include "workflow/paste.h"
#include "workflow/repeat.h"
#include "workflow/rerun.h"
#include "workflow/resume.h"
#include "workflow/scope.h"
#include "workflow/slots.h"
#include "workflow/warm_launch.h"
#include "workflow/warm_pool.h"

static void conclude_success(Run *run, StepRun *step, Task *task) {
    if (step->definition->repeat && !repeat_is_over(run, step, task))
        return;
    if (step->definition->is_cached)
        task->follow_up = cache_next_write(run, step, task, task->seen.outputs);
    if (task->follow_up) {
        task->seen.is_concluding = true;
        return;
    }
    if (step->definition->repeat && !step->state->items)
        step->state->turns = task->state.iteration + 1;
    attempt_end(run, step, task, attempt_ending(&task->seen));
}

void task_conclude(Run *run, StepRun *step, Task *task) {
    const Observation *seen = &task->seen;
    if (task->is_orphaned) {
        const char *message = text_format(run->arena, "%s was taken from this run", task->name);
        attempt_end(run, step, task, ending_failed("Orphaned", message));
        return;
    }
    if (task->warm.standing == WARM_TASK_RETURNED) {
        warm_take_back(run, step, task);
        return;
    }
    if (seen->verdict.kind > VERDICT_RUNNING)
        lineage_note_end(run, step, task);
    switch (seen->verdict.kind) {
    case VERDICT_PENDING:
    case VERDICT_RUNNING:
        task->note = (Cause){seen->verdict.reason, seen->verdict.message};
        if (seen->address) {
            step->is_ready = true;
            step->state->address = seen->address;
        }
        break;
    case VERDICT_SUCCEEDED:
        conclude_success(run, step, task);
        break;
    case VERDICT_FAILED:
    case VERDICT_DISRUPTED:
    case VERDICT_HOPELESS:
        attempt_fail(run, step, task);
        break;
    }
}

static bool may_build(Run *run) {
    return run->builds < BUILDS_PER_ROUND && run_may_work(run) && memory_allows_manifest(run);
}

void task_count_build(Run *run) {
    if (++run->builds == BUILDS_PER_ROUND)
        plan_wake_at(run->plan, run->now);
}

bool task_find_values(Run *run, StepRun *step, Task *task, TaskValues *values, Cause *failure) {
    if (!scope_attempt_values(run, step, &task->state, values, failure) ||
        !paste_inputs(run->arena, values, failure))
        return false;
    attempt_take_settings(task, values);
    return true;
}

typedef enum { BUILD_DONE, BUILD_AWAITED, BUILD_FAILED } BuildOutcome;

// Sets the manifest of the task's newest attempt.
static BuildOutcome build(Run *run, StepRun *step, Task *task, const char *objections,
                          Cause *failure) {
    const Executor *executor = step->executor;
    size_t used_bytes = arena_used_bytes(run->arena);
    TaskValues values;
    if (!task_find_values(run, step, task, &values, failure)) {
        task_count_build(run);
        return BUILD_FAILED;
    }
    Attempt attempt = attempt_of(run, step, task);
    attempt.objections = objections;
    attempt.creation = creation_for_attempt(run, step, task, &attempt, &values);
    attempt.wait = &task->note;
    attempt.source = lineage_source_of(run, step, task);
    Json *manifest = attempt_manifest(run, step, task);
    object_set_annotation(manifest, ANNOTATION_CELL, items_cell_name(run, step, task->state.index));
    if (executor->prepare && !executor->prepare(&attempt, &values, manifest, &task->state))
        return BUILD_AWAITED;
    task_count_build(run);
    task->manifest =
        metadata_pass_on(run, step, executor->build(&attempt, &values, manifest, failure));
    plan_count_manifest(run->plan, task->manifest, arena_used_bytes(run->arena) - used_bytes);
    return task->manifest ? BUILD_DONE : BUILD_FAILED;
}

static bool services_are_ready(const Run *run, const Step *step) {
    for (size_t i = 0; run->has_services && i < step->dependencies.count; i++) {
        const StepRun *dependency = &run->steps[step->dependencies.items[i]];
        if (step_is_active(dependency) && !dependency->is_ready)
            return false;
    }
    return true;
}

static bool may_launch(Run *run, const StepRun *step) {
    return !run_is_suspended(run) && services_are_ready(run, step->definition) && may_build(run);
}

bool task_has_room(Run *run, const StepRun *step) {
    int64_t limit = run->definition->parallelism;
    if (!step_takes_place(step) || warm_batch_has_room(step))
        return may_launch(run, step);
    return (!limit || run->busy < limit) && may_launch(run, step) && memory_allows_attempt(run);
}

static bool retry_is_due(Run *run, const StepRun *step, const Task *task) {
    if (creation_is_in_the_way(run, step, task))
        return false;
    if (!task->state.attempts)
        return true;
    if (time_is_set(task->state.at) && !plan_deadline(run->plan, task->state.at))
        return false;
    const Owned *last =
        map_get(&run->owned_by_name, attempt_name(run, step, task, task->state.attempts));
    return !last || last->has_stopped;
}

// Whether the task must run, as far as the cache can tell.
static bool misses_cache(Run *run, StepRun *step, Task *task, const char *tag) {
    if (!step->definition->is_cached || task->state.attempts || rerun_skips_cache(step))
        return true;
    Ending ending;
    Reuse reuse = cache_look_up(run, step, task, tag, &ending);
    if (reuse == REUSE_FOUND)
        task_end(run, task, ending);
    return reuse == REUSE_NONE;
}

static void launch(Run *run, StepRun *step, Task *task) {
    if (step_is_warm(step)) {
        warm_launch(run, step, task);
        return;
    }
    if (step_takes_place(step) && !warm_pool_make_room(run))
        return;
    Cause failure;
    task->name = attempt_name(run, step, task, ++task->state.attempts);
    BuildOutcome outcome = build(run, step, task, NULL, &failure);
    if (outcome == BUILD_AWAITED) {
        task->state.attempts--;
        return;
    }
    if (outcome == BUILD_FAILED) {
        task->name = NULL;
        task_end(run, task, (Ending){STEP_FAILED, failure});
        return;
    }
    task->state.stage = TASK_LAUNCHED;
    task->is_new = true;
    task->state.at = step->executor->keeps_launch_time ? run->now : (WallTime){0};
}

static void await_slot(Run *run, StepRun *step, Task *task) {
    const Json *scope =
        slots_has_asked(run, task->name) ? NULL : scope_of_item(run, step, task->state.index);
    SlotState slot = slots_ask(run, &step->definition->queue, scope, task->name, &task->note);
    if (slot == SLOT_IMPOSSIBLE) {
        task->name = NULL;
        task_end(run, task, (Ending){STEP_FAILED, task->note});
    }
    // The slot's last holder may have just made this very result.
    if (slot == SLOT_GRANTED && may_launch(run, step) && misses_cache(run, step, task, "granted"))
        launch(run, step, task);
}

static bool is_reused(Run *run, StepRun *step, Task *task) {
    Ending ending;
    Reuse reuse =
        task->state.attempts ? REUSE_NONE : resume_look_up(run, step, task->state.index, &ending);
    if (reuse == REUSE_FOUND)
        task_end(run, task, ending);
    return reuse != REUSE_NONE;
}

void task_advance(Run *run, StepRun *step, Task *task) {
    if (task->state.stage == TASK_READY) {
        bool has_place = creation_keeps_place(run, step, task);
        if (!retry_is_due(run, step, task) ||
            !(has_place ? may_launch(run, step) : task_has_room(run, step)) ||
            is_reused(run, step, task))
            return;
        repeat_take_over(run, step, task);
        // It takes its place before it looks in the cache or asks a Queue. Holding a slot while
        // waiting for a place could deadlock with a child run that has the place and needs the
        // slot.
        run->busy += step_takes_place(step) && !has_place;
        if (!misses_cache(run, step, task, "first"))
            return;
        // A creation has kept its slot through the disruption.
        if (!step->definition->queue.name || creation_of(run, step, task)) {
            launch(run, step, task);
            return;
        }
        task->state.stage = TASK_QUEUED;
        task->name = attempt_name(run, step, task, task->state.attempts + 1);
    }
    if (task->state.stage == TASK_QUEUED)
        await_slot(run, step, task);
}

void task_abort(Run *run, StepRun *step, Task *task) {
    task->is_stopping = true;
    if (task->state.stage != TASK_ENDED && !task->seen.is_concluding &&
        !task_may_yet_appear(run, step, task))
        attempt_end(run, step, task, (Ending){STEP_ABORTED});
}

void task_record_launch(Run *run, StepRun *step, const Task *task) {
    if (!task->is_new || task->state.stage != TASK_LAUNCHED)
        return;
    StepState *state = step->state;
    state->attempts++;
    lineage_note_launch(run, step, task);
    run->state.launched_pods += step->executor->kind.has_pod && !task->warm.pod;
    creation_note_launch(run, step, task);
    if (!time_is_set(state->started_at))
        state->started_at = run->now;
    if (state->items)
        return;
    state->attempt_name = task->name;
    state->log_url = attempt_log_link(run, step, task, NULL);
}

// Of the attempts that lack the same thing, only the first keeps asking.
static bool waits_in_line(Run *run, const Task *task) {
    if (!task->shortage)
        return false;
    bool is_behind = map_get(&run->shortages, task->shortage) != NULL;
    map_put(&run->shortages, task->shortage, task);
    return is_behind;
}

static void emit_create(Run *run, StepRun *step, Task *task) {
    Fitting create = task_create(run, step, task);
    bool awaits_source = run->awaits_source && step->executor->kind.runs_child;
    if (!task->manifest && create.reply.is_due && !awaits_source && may_build(run)) {
        // It was built once before, from values that cannot change, but its Store may have gone.
        CHECK(build(run, step, task, create.objections, &(Cause){0}) != BUILD_FAILED);
    }
    create.request.body = task->manifest;
    if (task->manifest)
        plan_ask(run->plan, create.request);
}

void task_emit(Run *run, StepRun *step, Task *task) {
    if (task->follow_up)
        plan_ask(run->plan, *task->follow_up);
    if (task->state.stage != TASK_LAUNCHED || task->is_stopping || task->seen.is_concluding ||
        task->state.warm.number)
        return;
    if (task->owned && !task->warm.pod && step->executor->emit) {
        Attempt attempt = attempt_of(run, step, task);
        step->executor->emit(&attempt);
    }
    if (!task->state.uid_tag && !run_is_suspended(run) && !waits_in_line(run, task))
        emit_create(run, step, task);
}
