#include "workflow/run.h"

#include "api/names.h"
#include "runstate/cancellation.h"

// Short enough that 2,500 failed steps leave most of the object's size to their outputs.
enum { STEP_MESSAGE_MAX_BYTES = 1024 };

// No event tells a run that an ancestor will not stop it after all, as when that is orphaned.
#define STOP_PATIENCE_MS (30 * SECOND_MS)

void run_set_phase(Run *run, RunPhase phase) {
    CHECK(!run_phase_is_terminal(run->state.phase));
    if (phase == run->state.phase)
        return;
    run->state.phase = phase;
    run->has_moved = true;
    if (run_phase_is_terminal(phase))
        run->state.finished_at = run->now;
}

bool run_is_cancelled(const Run *run) {
    return json_get_bool(run->spec, "cancel");
}

bool run_is_draining(const Run *run) {
    return run->state.phase == RUN_RUNNING && run->state.first_failure &&
           run->definition->failure_policy == POLICY_DRAIN;
}

Cause run_cancel_cause(const Run *run) {
    const char *policy = object_annotation(run->self, ANNOTATION_CANCELLED_BY);
    if (text_equal(policy, "Replace"))
        return (Cause){"Cancelled",
                       "a newer run replaced it, by its Pipeline's concurrency.policy"};
    if (text_equal(policy, "Skip"))
        return (Cause){"Cancelled", "it was skipped, as its Pipeline was at its concurrency.limit"};
    return (Cause){"Cancelled", "spec.cancel was set"};
}

WallTime run_deadline(const Run *run) {
    int64_t timeout_ms = run->definition ? run->definition->timeout_ms : 0;
    bool has_deadline = timeout_ms && time_is_set(run->state.started_at);
    return has_deadline ? time_add(run->state.started_at, timeout_ms) : (WallTime){0};
}

// A run that is cancelled or out of time must get through `finally` to end, so both outrank
// suspend.
bool run_is_suspended(const Run *run) {
    return json_get_bool(run->spec, "suspend") && !run_is_cancelled(run) &&
           !time_reached(run->now, run_deadline(run));
}

bool run_may_work(const Run *run) {
    if (run->awaits_stop) {
        plan_wake_at(run->plan, time_add(run->now, STOP_PATIENCE_MS));
        return false;
    }
    if (*run->work_bytes < ROUND_WORK_BYTES)
        return true;
    plan_wake_at(run->plan, run->now);
    return false;
}

StepRun *run_step_of(const Run *run, const Object *owned) {
    return map_get(&run->steps_by_name, object_label(owned, LABEL_STEP));
}

bool step_is_active(const StepRun *step) {
    return step_state_is_active(step->state);
}

bool step_is_settled(const StepRun *step) {
    return step->is_blocked || step_phase_is_terminal(step->state->phase);
}

bool step_is_warm(const StepRun *step) {
    return step->definition && step->definition->is_warm;
}

bool step_stays_up(const StepRun *step) {
    return step->executor->kind.stays_up;
}

bool step_uses_service(const Run *run, const StepRun *step) {
    const StepIndexes *dependencies = &step->definition->dependencies;
    for (size_t i = 0; run->has_services && i < dependencies->count; i++)
        if (step_stays_up(&run->steps[dependencies->items[i]]))
            return true;
    return false;
}

bool step_takes_place(const StepRun *step) {
    return step->executor->objects && !step_stays_up(step);
}

Kind step_object_kind(const StepRun *step) {
    return executor_object_kind(step->executor);
}

void step_end(Run *run, StepRun *step, Ending ending) {
    CHECK(!step_phase_is_terminal(step->state->phase) && step_phase_is_terminal(ending.phase));
    step->state->phase = ending.phase;
    step->state->cause.reason = ending.cause.reason;
    step->state->cause.message =
        text_head(run->arena, ending.cause.message, STEP_MESSAGE_MAX_BYTES);
    step->state->outputs = ending.outputs;
    step->state->partial_outputs = ending.partial_outputs;
    step->state->has_exit_code = ending.has_exit_code;
    step->state->exit_code = ending.exit_code;
    // A node's clock may differ from this one.
    bool is_plausible =
        time_reached(ending.at, step->state->started_at) && time_reached(run->now, ending.at);
    step->state->finished_at = is_plausible ? ending.at : run->now;
    step->state->endpoints.count = 0;
    // A resumed run goes on from these.
    if (step->state->items || ending.phase == STEP_SUCCEEDED || ending.phase == STEP_SKIPPED)
        step->state->previous = NULL;
    // The attempts of failed pods were kept only in case of a restart.
    Provenance *provenance = &step->state->provenance;
    if (!step->executor->kind.runs_child)
        *provenance =
            (Provenance){step->state->items && step->state->items->skipped, provenance->skipped};
    step->tasks.count = 0;
    step->is_ready = false;
    run->has_moved = true;
    if (ending.phase == STEP_FAILED && step->definition && !step->definition->allows_failure &&
        !run->state.first_failure)
        run->state.first_failure = step->name;
}

Ending ending_failed(const char *reason, const char *message) {
    return (Ending){STEP_FAILED, {reason, message}};
}
