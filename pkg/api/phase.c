#include "api/phase.h"

#include "base/text.h"

static const char *const RUN_PHASES[] = {
    [RUN_PENDING] = "Pending",
    [RUN_RUNNING] = "Running",
    [RUN_SUCCEEDING] = "Succeeding",
    [RUN_FAILING] = "Failing",
    [RUN_HANDLING_FAILURE] = "HandlingFailure",
    [RUN_ABORTING] = "Aborting",
    [RUN_SUCCEEDED] = "Succeeded",
    [RUN_FAILED] = "Failed",
    [RUN_ABORTED] = "Aborted",
};

static const char *const STEP_PHASES[] = {
    [STEP_WAITING] = "Waiting",     [STEP_PENDING] = "Pending", [STEP_RUNNING] = "Running",
    [STEP_SUCCEEDED] = "Succeeded", [STEP_FAILED] = "Failed",   [STEP_SKIPPED] = "Skipped",
    [STEP_ABORTED] = "Aborted",
};

const char *run_phase_name(RunPhase phase) {
    return RUN_PHASES[phase];
}

RunPhase run_phase_named(const char *name) {
    int index = text_index(name, RUN_PHASES, COUNT_OF(RUN_PHASES));
    return index < 0 ? RUN_PENDING : (RunPhase)index;
}

bool run_phase_is_terminal(RunPhase phase) {
    return phase >= RUN_SUCCEEDED;
}

const char *step_phase_name(StepPhase phase) {
    return STEP_PHASES[phase];
}

StepPhase step_phase_named(const char *name) {
    int index = text_index(name, STEP_PHASES, COUNT_OF(STEP_PHASES));
    return index < 0 ? STEP_UNREACHED : (StepPhase)index;
}

bool step_phase_is_terminal(StepPhase phase) {
    return phase >= STEP_SUCCEEDED;
}
