#include "workflow/creations.h"

#include "executor/object.h"
#include "workflow/attempt.h"
#include "workflow/removal.h"

#include <inttypes.h>

static const char *key_of(const Run *run, const char *step, int64_t index) {
    return text_format(run->arena, "%s/%" PRId64, step, index);
}

static void remember(Run *run, Creation *creation) {
    run->creations_by_task.arena = run->arena;
    map_put(&run->creations_by_task, key_of(run, creation->step, creation->index), creation);
    ((StepRun *)map_get(&run->steps_by_name, creation->step))->has_creations = true;
}

static Creation *find(const Run *run, const StepRun *step, const Task *task) {
    if (!step->has_creations)
        return NULL;
    Creation *found = map_get(&run->creations_by_task, key_of(run, step->name, task->state.index));
    return found && !found->is_over ? found : NULL;
}

Creation *creation_of(const Run *run, const StepRun *step, const Task *task) {
    Creation *found = find(run, step, task);
    return found && found->last_attempt ? found : NULL;
}

static bool is_abandoned(const Creation *creation) {
    return time_is_set(creation->abandoned_at);
}

void creations_load(Run *run) {
    for (size_t i = 0; i < run->state.creations.count; i++) {
        Creation *creation = run->state.creations.items[i];
        if (map_get(&run->steps_by_name, creation->step))
            remember(run, creation);
        else
            creation->is_over =
                !unreadable_set(&run->unreadable, CREATIONS_FIELD, UNREADABLE_DAMAGED);
    }
    // Without its entry, the attempt after a disruption would create the object again.
    for (const StepRun *step = run->steps; step < run->steps + run->step_count; step++) {
        for (size_t i = 0;
             step->definition && step->definition->creates_object && i < step->tasks.count; i++) {
            const Task *task = &step->tasks.items[i];
            if (task->state.stage == TASK_LAUNCHED && !creation_of(run, step, task))
                unreadable_set(&run->unreadable, CREATIONS_FIELD, UNREADABLE_MISSING);
        }
    }
}

const Creation *creation_for_attempt(Run *run, const StepRun *step, const Task *task,
                                     const Attempt *attempt, const TaskValues *values) {
    Creation *creation = creation_of(run, step, task);
    if (creation || !step->definition->creates_object)
        return creation;
    creation = ARENA_NEW(run->arena, Creation);
    *creation = object_creation(attempt, values);
    remember(run, creation);
    return creation;
}

void creation_note_launch(Run *run, const StepRun *step, const Task *task) {
    Creation *creation = find(run, step, task);
    if (!creation)
        return;
    if (!creation->last_attempt)
        VECTOR_PUSH(run->arena, &run->state.creations, creation);
    creation->last_attempt = task->state.attempts;
}

static void abandon(Run *run, Creation *creation) {
    if (is_abandoned(creation))
        return;
    creation->abandoned_at = run->now;
    plan_wake_at(run->plan, run->now);
}

static void note_running(Creation *creation, const Task *task) {
    creation->is_made |= task->owned && task->seen.is_running;
}

void creation_note_end(Run *run, const StepRun *step, const Task *task) {
    Creation *creation = creation_of(run, step, task);
    if (!creation || is_abandoned(creation))
        return;
    note_running(creation, task);
    bool is_only_attempt =
        task->state.stage == TASK_LAUNCHED && task->state.attempts == creation->first_attempt;
    if (task->seen.leaves_object ||
        (is_only_attempt && (task->seen.made_nothing || !task->seen_uid_tag)))
        creation->is_over = true;
    else if (task->seen.verdict.kind != VERDICT_DISRUPTED)
        abandon(run, creation);
}

void creation_leave(Run *run, const StepRun *step, const Task *task) {
    Creation *creation = creation_of(run, step, task);
    if (creation && !is_abandoned(creation))
        creation->is_over = true;
}

bool creation_is_in_the_way(const Run *run, const StepRun *step, const Task *task) {
    const Creation *creation = creation_of(run, step, task);
    return creation && is_abandoned(creation);
}

bool creation_keeps_place(const Run *run, const StepRun *step, const Task *task) {
    const Creation *creation = creation_of(run, step, task);
    return creation && !is_abandoned(creation) && task->state.stage == TASK_READY;
}

const char *creation_slot_holder(const Run *run, const Creation *creation) {
    return attempt_name(run, map_get(&run->steps_by_name, creation->step),
                        &(Task){{creation->index}}, creation->first_attempt);
}

void creations_take_stock(Run *run) {
    const Creations *creations = &run->state.creations;
    for (size_t i = 0; i < creations->count; i++)
        creations->items[i]->is_claimed = false;
    for (StepRun *step = run->steps; creations->count && step < run->steps + run->step_count;
         step++) {
        for (size_t i = 0; step->has_creations && i < step->tasks.count; i++) {
            const Task *task = &step->tasks.items[i];
            Creation *creation = creation_of(run, step, task);
            if (creation && task->state.stage != TASK_ENDED && !is_abandoned(creation)) {
                creation->is_claimed = true;
                run->busy += creation_keeps_place(run, step, task);
                note_running(creation, task);
            }
        }
    }
    for (size_t i = 0; i < creations->count; i++) {
        Creation *creation = creations->items[i];
        if (creation->is_claimed || creation->is_over)
            continue;
        abandon(run, creation);
        Owned *pod = removal_pod_of(run, creation);
        if (pod)
            pod->is_claimed = true;
        ((StepRun *)map_get(&run->steps_by_name, creation->step))->lingering++;
        run->busy++;
        run->lingering++;
    }
}
