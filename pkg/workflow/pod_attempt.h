// An attempt that is a pod.
#pragma once

#include "workflow/run.h"

const Json *pod_attempt_build(Run *run, StepRun *step, const Task *task, Cause *failure);

// Reads the task's pod, which is cached, and ends the attempt if the pod says so.
void pod_attempt_observe(Run *run, StepRun *step, Task *task);

// Stops a pod with activeDeadlineSeconds which, unlike a delete, keeps its logs.
void pod_attempt_end_by_deadline(Run *run, const Object *pod);
