#include "workflow/run.h"

#include "api/names.h"

// Short enough that 2,500 failed steps leave most of the object's size to their outputs.
enum { STEP_MESSAGE_MAX_BYTES = 1024 };

void run_set_phase(Run *run, RunPhase phase) {
    CHECK(!run_phase_is_terminal(run->phase));
    if (phase == run->phase)
        return;
    run->phase = phase;
    run->has_moved = run->is_urgent = true;
    if (run_phase_is_terminal(phase))
        run->finished_at = run->now;
}

bool run_is_cancelled(const Run *run) {
    return json_get_bool(run->spec, "cancel");
}

// A cancelled run must get through `finally` to end, so cancel outranks suspend.
bool run_is_suspended(const Run *run) {
    return json_get_bool(run->spec, "suspend") && !run_is_cancelled(run);
}

void run_take_stock(Run *run) {
    run->busy = run->lingering = run->leftovers = 0;
    for (size_t i = 0; i < run->owned.count; i++)
        run->owned.items[i].is_claimed = false;
    for (StepRun *step = run->steps; step < run->steps + run->step_count; step++) {
        step->lingering = 0;
        for (size_t i = 0; i < step->tasks.count; i++) {
            const Task *task = &step->tasks.items[i];
            bool has_place = task->stage == TASK_QUEUED || task->stage == TASK_LAUNCHED;
            run->busy += has_place && step->attempt_kind != KIND_NONE && !step_is_service(step);
            if (task->stage == TASK_LAUNCHED && task->owned)
                task->owned->is_claimed = true;
        }
    }
    for (size_t i = 0; i < run->owned.count; i++) {
        const Owned *owned = &run->owned.items[i];
        run->leftovers +=
            !owned->is_claimed && object_has_finalizer(owned->object, FINALIZER_RESULT);
        if (owned->is_claimed || owned->has_stopped)
            continue;
        StepRun *step = map_get(&run->steps_by_name, object_label(owned->object, LABEL_STEP));
        if (step)
            step->lingering++;
        run->busy += !step || !step_is_service(step);
        run->lingering++;
    }
}

bool step_is_active(const StepRun *step) {
    return step->phase != STEP_UNREACHED && !step_phase_is_terminal(step->phase);
}

bool step_is_service(const StepRun *step) {
    return step->step && step->step->kind == STEP_SERVICE;
}

void step_end(Run *run, StepRun *step, Ending ending) {
    CHECK(!step_phase_is_terminal(step->phase) && step_phase_is_terminal(ending.phase));
    step->phase = ending.phase;
    step->cause.reason = ending.cause.reason;
    step->cause.message = text_head(run->arena, ending.cause.message, STEP_MESSAGE_MAX_BYTES);
    step->outputs = ending.outputs;
    step->has_exit_code = ending.has_exit_code;
    step->exit_code = ending.exit_code;
    // A node's clock may differ from this one.
    bool is_plausible =
        time_reached(ending.at, step->started_at) && time_reached(run->now, ending.at);
    step->finished_at = is_plausible ? ending.at : run->now;
    step->endpoints = NULL;
    step->tasks.count = 0;
    step->is_ready = false;
    run->has_moved = run->is_urgent = true;
    if (ending.phase == STEP_FAILED && step->step && !step->step->allows_failure &&
        !run->first_failure)
        run->first_failure = step->name;
}

Ending ending_failed(const char *reason, const char *message) {
    return (Ending){STEP_FAILED, {reason, message}};
}
