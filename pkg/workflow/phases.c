#include "workflow/phases.h"

#include "workflow/scope.h"
#include "workflow/step.h"
#include "workflow/stock.h"
#include "workflow/summary.h"
#include "workflow/warm_pool.h"

typedef struct {
    StepRun *first, *end;
} Section;

static Section main_steps(const Run *run) {
    return (Section){run->steps, run->steps + run->definition->main_count};
}

static Section finally_steps(const Run *run) {
    return (Section){run->steps + run->definition->main_count, run->steps + run->step_count};
}

static bool is_settled(Section section) {
    for (const StepRun *step = section.first; step < section.end; step++)
        if (!step_is_settled(step))
            return false;
    return true;
}

static bool fails_now(const Run *run) {
    return run->state.phase == RUN_RUNNING && run->state.first_failure &&
           run->definition->failure_policy == POLICY_FAIL_FAST;
}

// What a step that is stopped along with its run says of that.
static Cause abort_cause(const Run *run) {
    if (run->state.phase == RUN_ABORTING || !run->state.first_failure)
        return run->state.cause;
    return (Cause){"RunFailed",
                   text_format(run->arena, "stopped because %s failed", run->state.first_failure)};
}

static void advance_steps(Run *run, Section section) {
    run_take_stock(run);
    for (StepRun *step = section.first; step < section.end && !fails_now(run); step++) {
        if (run_is_draining(run) && !time_is_set(step->state->started_at))
            step_abort(run, step, abort_cause(run));
        step_advance(run, step);
    }
    for (StepRun *step = section.end; step > section.first; step--)
        step_retire(run, step - 1);
}

// Whether the section's steps have all ended, and their pods and child runs have stopped.
static bool stop_steps(Run *run, Section section, Cause cause) {
    run_take_stock(run);
    for (StepRun *step = section.first; step < section.end; step++)
        step_abort(run, step, cause);
    // Again, dependents first, for those that were in use until now.
    bool has_ended = true;
    for (StepRun *past = section.end; past > section.first; past--) {
        step_abort(run, past - 1, cause);
        has_ended &= !step_is_active(past - 1);
    }
    warm_pool_trim(run, section.end);
    run_take_stock(run);
    return has_ended && !run->lingering;
}

bool phases_stop_all(Run *run) {
    return stop_steps(run, (Section){run->steps, run->steps + run->step_count},
                      (Cause){run->state.cause.reason});
}

static Cause first_failure(const Run *run) {
    const StepRun *step = map_get(&run->steps_by_name, run->state.first_failure);
    return step ? summary_of_step(run, step) : (Cause){0};
}

// Outputs are worked out as early as they can be, so that `finally` sees it if they fail.
static bool outputs_await_finally(const Run *run) {
    const StepIndexes *reads = &run->definition->output_reads;
    for (size_t i = 0; i < reads->count; i++)
        if (reads->items[i] >= run->definition->main_count)
            return true;
    return false;
}

// Gives the run its outputs, or else a cause.
static void evaluate_outputs(Run *run) {
    PodInputs outputs = {0};
    if (scope_evaluate_all(run, scope_of_run(run, &run->definition->output_reads),
                           &run->definition->outputs, "spec.outputs", &outputs, &run->state.cause))
        run->state.outputs = inputs_to_object(run->arena, &outputs);
}

static void conclude_steps(Run *run) {
    run->state.cause = first_failure(run);
    if (!run->state.cause.reason && !outputs_await_finally(run))
        evaluate_outputs(run);
    run_set_phase(run, run->state.cause.reason ? RUN_FAILING : RUN_SUCCEEDING);
}

static Cause timeout_of(const Run *run, const char *field, int64_t timeout_ms) {
    return (Cause){"Timeout", text_format(run->arena, "spec.%s of %s has passed", field,
                                          duration_format(run->arena, timeout_ms))};
}

static void advance_running(Run *run) {
    int64_t timeout_ms = run->definition->timeout_ms;
    if (fails_now(run) || is_settled(main_steps(run))) {
        conclude_steps(run);
    } else if (run_is_cancelled(run)) {
        run->state.cause = run_cancel_cause(run);
        run_set_phase(run, RUN_ABORTING);
    } else if (plan_deadline(run->plan, run_deadline(run))) {
        run->state.cause =
            run->state.first_failure ? first_failure(run) : timeout_of(run, "timeout", timeout_ms);
        run_set_phase(run, RUN_FAILING);
    } else {
        advance_steps(run, main_steps(run));
        run->has_moved |= is_settled(main_steps(run));
    }
}

static void finish(Run *run) {
    if (!run->state.cause.reason && outputs_await_finally(run))
        evaluate_outputs(run);
    if (run->state.phase == RUN_ABORTING)
        run_set_phase(run, RUN_ABORTED);
    else
        run_set_phase(run, run->state.cause.reason ? RUN_FAILED : RUN_SUCCEEDED);
}

static void begin_finally(Run *run) {
    if (!stop_steps(run, main_steps(run), abort_cause(run)))
        return;
    if (run->definition->main_count == run->step_count) {
        finish(run);
    } else if (!run_is_suspended(run)) {
        run->state.finally_at = run->now;
        run->has_moved = true;
        if (run->state.phase == RUN_FAILING)
            run_set_phase(run, RUN_HANDLING_FAILURE);
    }
}

// Each step of `finally` gets its chance, whatever the failure policy.
static void advance_finally(Run *run) {
    Section section = finally_steps(run);
    int64_t timeout_ms = run->definition->finally_timeout_ms;
    Cause timeout = timeout_of(run, "finallyTimeout", timeout_ms);
    bool is_late = !is_settled(section) && timeout_ms &&
                   plan_deadline(run->plan, time_add(run->state.finally_at, timeout_ms));
    if (!is_late)
        advance_steps(run, section);
    if (!run->state.cause.reason)
        run->state.cause = first_failure(run);
    if (!run->state.cause.reason && is_late)
        run->state.cause = timeout;
    if ((is_late || is_settled(section)) && stop_steps(run, section, timeout))
        finish(run);
}

void phases_advance(Run *run) {
    CHECK(run->state.phase != RUN_PENDING && !run_phase_is_terminal(run->state.phase));
    if (run_is_suspended(run))
        plan_wake_at(run->plan, run_deadline(run));
    if (run->state.phase == RUN_RUNNING)
        advance_running(run);
    else if (!time_is_set(run->state.finally_at))
        begin_finally(run);
    else
        advance_finally(run);
}
