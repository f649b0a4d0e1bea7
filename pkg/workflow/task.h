// A task's life: from being owed an attempt, through the attempt, to its end.
#pragma once

#include "workflow/run.h"

// Matches a launched attempt with its object, and reads what became of it. Once a round, first.
void task_find(Run *run, const StepRun *step, Task *task);
void task_observe(Run *run, StepRun *step, Task *task);

// Whether one more attempt may be launched in this round.
bool task_has_room(Run *run, const StepRun *step);

// Moves a task that is owed an attempt as far as it can go: reused, queued or launched.
void task_advance(Run *run, StepRun *step, Task *task);

// Ends the task as Aborted, as soon as no create of its attempt can still be under way.
void task_abort(Run *run, StepRun *step, Task *task);

// Asks for what the task's attempt needs. Once a round, after all is decided.
void task_act(Run *run, StepRun *step, Task *task);
