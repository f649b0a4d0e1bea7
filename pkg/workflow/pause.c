#include "workflow/pause.h"

#include "workflow/resume.h"

void pause_begin(Run *run, StepRun *step) {
    Ending ending;
    if (resume_look_up(run, step, NO_INDEX, &ending) == REUSE_FOUND) {
        step_end(run, step, ending);
        return;
    }
    step->started_at = run->now;
    run->is_urgent = true;
    VECTOR_PUSH(run->arena, &step->tasks, (Task){NO_INDEX, .at = run->now});
    pause_observe(run, step);
}

static void observe_gate(Run *run, StepRun *step, WallTime since) {
    Arena *arena = run->arena;
    const Json *signal = json_get(json_get(run->spec, "signals"), step->name);
    const Json *value = json_get(signal, "value");
    int64_t timeout_ms = step->step->timeouts.run_ms;
    if (json_get_bool(signal, "approved")) {
        Json *outputs = json_new_object(arena);
        json_put(outputs, "value", value);
        step_end(run, step, (Ending){STEP_SUCCEEDED, {0}, outputs});
    } else if (signal) {
        const char *why = value ? text_printable(arena, expr_value_text(arena, value)) : "";
        step_end(run, step,
                 ending_failed("Rejected",
                               text_format(arena, "not approved%s%s", *why ? ": " : "", why)));
    } else if (timeout_ms && plan_deadline(run->plan, time_add(since, timeout_ms))) {
        // A signal that the cache lacks makes the write of this verdict conflict.
        step_end(run, step,
                 ending_failed("Timeout", text_format(arena, "no signal came within %s",
                                                      duration_format(arena, timeout_ms))));
    } else {
        const char *question = text_printable(arena, span_of(step->step->gate_message));
        step->cause = (Cause){"AwaitingSignal", text_or(question, "waiting for a signal")};
    }
}

static void observe_sleep(Run *run, StepRun *step, WallTime since) {
    WallTime end = time_add(since, step->step->sleep_ms);
    if (plan_deadline(run->plan, end)) {
        step_end(run, step, (Ending){STEP_SUCCEEDED});
        return;
    }
    step->phase = STEP_RUNNING;
    step->cause.message =
        text_format(run->arena, "sleeping until %s", time_format(run->arena, end));
}

void pause_observe(Run *run, StepRun *step) {
    WallTime since = step->tasks.count ? step->tasks.items[0].at : step->started_at;
    if (step->step->kind == STEP_GATE)
        observe_gate(run, step, since);
    else
        observe_sleep(run, step, since);
}
