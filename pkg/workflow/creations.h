// What `object` steps create. A task claims its creation across disruptions, and leaves it in
// place once the helper has a verdict on it. One that no task claims is abandoned: a pod under the
// same account deletes it (see removal.h), and until then it counts as an attempt that lingers.
#pragma once

#include "workflow/run.h"

// Once the steps are loaded.
void creations_load(Run *run);

// NULL if the task has none.
Creation *creation_of(const Run *run, const StepRun *step, const Task *task);

// That which the task claims, or else the one that its newest attempt would begin. NULL for a step
// that creates nothing.
const Creation *creation_for_attempt(Run *run, const StepRun *step, const Task *task,
                                     const Attempt *attempt, const TaskValues *values);

void creation_note_launch(Run *run, const StepRun *step, const Task *task);
void creation_note_end(Run *run, const StepRun *step, const Task *task); // of its attempt
void creation_leave(Run *run, const StepRun *step, const Task *task);

// The task's next attempt must wait until what the last one created has been deleted.
bool creation_is_in_the_way(const Run *run, const StepRun *step, const Task *task);

// Between two attempts, the object is still at work and holds its Queue slot. So the task keeps its
// place in `parallelism` too; another that took the place could wait for that slot for ever.
bool creation_keeps_place(const Run *run, const StepRun *step, const Task *task);

// The name of the attempt whose Queue slot is held for as long as the creation is on record.
const char *creation_slot_holder(const Run *run, const Creation *creation);

// For run_take_stock, once the tasks have claimed their attempts.
void creations_take_stock(Run *run);
