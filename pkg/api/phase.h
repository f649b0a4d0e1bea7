// The phases of a run and of its steps.
#pragma once

#include <stdbool.h>

typedef enum {
    RUN_PENDING,
    RUN_RUNNING,
    RUN_SUCCEEDING,
    RUN_FAILING,
    RUN_HANDLING_FAILURE,
    RUN_ABORTING,
    RUN_SUCCEEDED,
    RUN_FAILED,
    RUN_ABORTED,
} RunPhase;

typedef enum {
    STEP_UNREACHED, // not in status yet
    STEP_WAITING,
    STEP_PENDING,
    STEP_RUNNING,
    STEP_SUCCEEDED,
    STEP_FAILED,
    STEP_SKIPPED,
    STEP_ABORTED,
} StepPhase;

const char *run_phase_name(RunPhase phase);
RunPhase run_phase_named(const char *name); // RUN_PENDING if it is none
bool run_phase_is_terminal(RunPhase phase);

const char *step_phase_name(StepPhase phase); // NULL for STEP_UNREACHED
StepPhase step_phase_named(const char *name);
bool step_phase_is_terminal(StepPhase phase);
