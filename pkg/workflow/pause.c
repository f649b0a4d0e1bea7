#include "workflow/pause.h"

#include "api/cause.h"
#include "workflow/attempt.h"
#include "workflow/resume.h"
#include "workflow/scope.h"
#include "workflow/slots.h"

void pause_begin(Run *run, StepRun *step) {
    Task task = {NO_INDEX};
    if (resume_look_up(run, step, NO_INDEX, &task.ending) == REUSE_FOUND) {
        step_end(run, step, task.ending);
        return;
    }
    if (step->step->queue.name) {
        task.stage = TASK_QUEUED;
        task.name = attempt_name(run, step, &task, 1);
    }
    VECTOR_PUSH(run->arena, &step->tasks, task);
    pause_observe(run, step);
}

// Starts the step's clock, once it has the slot that it may need.
static bool start(Run *run, StepRun *step, Task *task) {
    if (task->stage == TASK_QUEUED) {
        SlotState slot =
            slots_ask(run, &step->step->queue, scope_of_step(run, step), task->name, &step->cause);
        if (slot == SLOT_IMPOSSIBLE)
            step_end(run, step, (Ending){STEP_FAILED, step->cause});
        if (slot != SLOT_GRANTED || run_is_suspended(run))
            return false;
    }
    task->at = step->started_at = run->now;
    run->is_urgent = true;
    return true;
}

static void observe_gate(Run *run, StepRun *step) {
    Arena *arena = run->arena;
    const Json *signal = json_get(json_get(run->spec, "signals"), step->name);
    const Json *value = json_get(signal, "value");
    if (!signal) {
        const char *question = text_printable(arena, span_of(step->step->gate_message));
        step->cause = (Cause){REASON_AWAITING_SIGNAL, text_or(question, "waiting for a signal")};
    } else if (!json_get_bool(signal, "approved")) {
        const char *why = value ? text_printable(arena, expr_value_text(arena, value)) : "";
        step_end(run, step,
                 ending_failed("Rejected",
                               text_format(arena, "not approved%s%s", *why ? ": " : "", why)));
    } else if (json_is_deeper_than(value, OUTPUT_MAX_DEPTH)) {
        step_end(run, step,
                 ending_failed("OutputInvalid",
                               text_format(arena, "the signal's value is nested more than %d deep",
                                           OUTPUT_MAX_DEPTH)));
    } else {
        Json *outputs = json_new_object(arena);
        json_put(outputs, "value", value);
        step_end(run, step, (Ending){STEP_SUCCEEDED, {0}, outputs});
    }
}

static void observe_sleep(Run *run, StepRun *step, WallTime since) {
    WallTime end = time_add(since, step->step->sleep_ms);
    int64_t timeout_ms = step->step->timeouts.run_ms;
    if ((!timeout_ms || step->step->sleep_ms <= timeout_ms) && plan_deadline(run->plan, end)) {
        step_end(run, step, (Ending){STEP_SUCCEEDED});
        return;
    }
    step->phase = STEP_RUNNING;
    step->cause =
        (Cause){NULL, text_format(run->arena, "sleeping until %s", time_format(run->arena, end))};
}

void pause_observe(Run *run, StepRun *step) {
    if (step->tasks.count && !time_is_set(step->tasks.items[0].at) &&
        !start(run, step, step->tasks.items))
        return;
    WallTime since = step->tasks.count ? step->tasks.items[0].at : step->started_at;
    bool is_gate = step->step->kind == STEP_GATE;
    if (is_gate)
        observe_gate(run, step);
    else
        observe_sleep(run, step, since);
    // A signal that the cache lacks makes the write of this verdict conflict.
    int64_t timeout_ms = step->step->timeouts.run_ms;
    if (step_is_active(step) && timeout_ms && plan_deadline(run->plan, time_add(since, timeout_ms)))
        step_end(run, step,
                 ending_failed("Timeout", text_format(run->arena, "%s within %s",
                                                      is_gate ? "no signal came" : "it did not end",
                                                      duration_format(run->arena, timeout_ms))));
}
