// An attempt that is a child run.
#pragma once

#include "workflow/run.h"

// Set on a child along with the `suspend` that its parent passed down, so that resuming the parent
// leaves alone a child that a user suspended.
#define ANNOTATION_SUSPENDED_BY_PARENT "pawl.dev/suspended-by-parent"

const Json *child_attempt_build(Run *run, StepRun *step, const Task *task, Cause *failure);

// Reads the task's child run, which is cached, and ends the attempt if that has ended.
void child_attempt_observe(Run *run, StepRun *step, Task *task);

void child_attempt_pass_suspend(Run *run, const Object *child);

// An object whose keys are the child's outputs, as far as they are known before it runs.
const Json *child_attempt_outputs(Run *run, const Step *step);
