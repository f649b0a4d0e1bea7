// What a pod and a child run have in common as attempts: a name, and how they end.
#pragma once

#include "pod/verdict.h"
#include "workflow/run.h"

const char *attempt_name(const Run *run, const StepRun *step, const Task *task, int64_t attempt);

// The start of the manifest of the task's newest attempt.
Json *attempt_manifest(const Run *run, const StepRun *step, const Task *task);

// The operator's --log-link for the task's newest pod, or NULL. `ending` is NULL while it runs.
const char *attempt_log_link(const Run *run, const StepRun *step, const Task *task,
                             const Ending *ending);

// Ends the task along with the attempt that it has launched, if any.
void attempt_end(Run *run, StepRun *step, Task *task, Ending ending);

// Ends the task, or if a budget allows leaves it owed another attempt.
void attempt_fail(Run *run, StepRun *step, Task *task, const Verdict *verdict);

// Whether a live read, made after the attempt's deadline passed, has come back. Until then the
// cache may only be behind, and the attempt's own result beats a deadline.
bool attempt_confirms_deadline(Run *run, const Object *object, const char *deadline_name);

void task_end(Run *run, Task *task, Ending ending);
