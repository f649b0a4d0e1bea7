// One round of a run, in three parts. It observes what became of its attempts, decides until
// nothing moves, and emits the new status and the effects that follow from it. Reads may be asked
// for at any time, but effects only in the last part.
#include "workflow/workflow.h"

#include "api/names.h"
#include "runstate/size.h"
#include "workflow/admission.h"
#include "workflow/ancestors.h"
#include "workflow/cleanup.h"
#include "workflow/commands.h"
#include "workflow/definition_source.h"
#include "workflow/forecast.h"
#include "workflow/load.h"
#include "workflow/metadata.h"
#include "workflow/phases.h"
#include "workflow/removal.h"
#include "workflow/rerun.h"
#include "workflow/restored.h"
#include "workflow/resume.h"
#include "workflow/retention.h"
#include "workflow/slots.h"
#include "workflow/step.h"
#include "workflow/stock.h"
#include "workflow/summary.h"
#include "workflow/urgency.h"
#include "workflow/warm_pool.h"

enum {
    LONGEST_STREAK = 16,
    // A run with this many attempts at once rests between rounds, a millisecond for each, so that
    // one write records many.
    WIDE_RUN_ATTEMPTS = 20,
    LONGEST_REST_MS = 100,
};

#define SIZE_ADVICE "pass large values through the workspace, or move steps into child runs"

static void observe(Run *run) {
    for (size_t i = run->step_count; i-- > 0;)
        step_observe(run, &run->steps[i]);
}

// Dependents come first, so that a service that ends along with them has done its job.
static void conclude_attempts(Run *run) {
    removals_advance(run);
    run_take_stock(run);
    for (size_t i = run->step_count; i-- > 0;)
        step_conclude(run, &run->steps[i]);
}

static void decide(Run *run) {
    rerun_mark(run);
    commands_load(run);
    conclude_attempts(run);
    forecast_mark_service_users(run);
    do {
        run->has_moved = false;
        phases_advance(run);
    } while (++run->plan->streak < LONGEST_STREAK && run->has_moved &&
             !run_phase_is_terminal(run->state.phase));
    warm_pool_settle(run);
    if (run->has_moved)
        plan_wake_at(run->plan, run->now);
}

static void rest_if_wide(Run *run) {
    int64_t width = MAX(run->busy, (int64_t)run->owned.count);
    run->plan->rest_ms = width >= WIDE_RUN_ATTEMPTS ? MIN(width, LONGEST_REST_MS) : 0;
}

static void emit_status(Run *run) {
    RunState *state = &run->state;
    if (run->definition && run->definition->warnings.count)
        state->warnings[WARNING_OF_CACHE] = run->definition->warnings.items[0].message;
    state->summary = summary_of(run);
    state->stray_signal = summary_stray_signal(run);
    if (run->definition)
        state->step_total = (int64_t)run->definition->step_count;
    run_store_steps(run);
    run->plan->status = run_state_encode(run->arena, state, run->plan->snapshot->status, run->now);
    run->plan->is_deferrable = !run_is_urgent(run);
}

static void emit(Run *run) {
    run_take_stock(run);
    for (size_t i = 0; i < run->step_count; i++)
        step_sum_up(run, &run->steps[i]);
    commands_sum_up(run);
    slots_list(run);
    emit_status(run);

    CHECK(!plan_has_effects(run->plan));
    metadata_emit(run);
    workspace_emit(run);
    for (size_t i = 0; i < run->step_count; i++)
        step_emit(run, &run->steps[i]);
    removals_emit(run);
    cleanup_emit(run);
    rest_if_wide(run);
    if (run_phase_is_terminal(run->state.phase))
        plan_wake_at(run->plan, run->now); // to complete it
}

// A run that has ended stays in the watch until it has released its pods, and until its owner and
// its Pipeline have recorded how it ended.
static void complete(Run *run) {
    run_load_steps(run);
    Cause summary = summary_of(run);
    commands_sum_up(run);
    if (run->command_statuses || !text_equal(run->state.summary.reason, summary.reason) ||
        (summary.message && !run->state.summary.message)) {
        run->state.summary = summary; // it may have been held
        run->plan->status =
            run_state_encode(run->arena, &run->state, run->plan->snapshot->status, run->now);
    }
    rest_if_wide(run);
    if (!cleanup_emit(run) || object_has_finalizer(run->self, FINALIZER_RESULT) ||
        pipeline_awaits_end(run))
        return;
    run->plan->is_done = true;
    run->plan->final_labels = retention_final_labels(run);
}

// Stops the run from its status alone, with no `finally`.
static void halt(Run *run, bool is_abort, Cause cause) {
    run->definition = NULL;
    run->state.cause = cause;
    run->state.is_halted = true;
    run_load_steps(run);
    observe(run);
    conclude_attempts(run);
    if (phases_stop_all(run))
        run_set_phase(run, is_abort ? RUN_ABORTED : RUN_FAILED);
    else
        run_set_phase(run, is_abort ? RUN_ABORTING : RUN_FAILING);
    emit(run);
}

// Deleting a run takes no state: all that it owns goes, and the status stays as it is.
static void hold(Plan *plan, const Unreadable *unreadable) {
    if (!object_is_deleting(plan->snapshot->self)) {
        plan_hold(plan, unreadable);
        return;
    }
    Run *run = run_load_without_state(plan);
    run->state.is_halted = true;
    plan->is_done = cleanup_emit(run);
}

// Handles the runs that need no definition. False for any other.
static bool wind_down(Run *run) {
    const RunState *state = &run->state;
    if (run->unreadable.field)
        hold(run->plan, &run->unreadable);
    else if (run_phase_is_terminal(state->phase))
        complete(run);
    else if (state->is_halted)
        halt(run, state->phase == RUN_ABORTING, state->cause);
    else if (object_is_deleting(run->self))
        halt(run, true, CAUSE_DELETED);
    else if (state->phase == RUN_PENDING && run_is_cancelled(run))
        halt(run, true, run_cancel_cause(run));
    else if (restored_run_is_superseded(run))
        halt(run, true, *restored_run_is_superseded(run));
    else
        return false;
    return true;
}

static Preparation prepare(Run *run, Cause *why) {
    if (!run_check_spec_hash(run, why))
        return UNPREPARABLE;
    if (run->state.phase != RUN_PENDING) {
        resume_load(run, &(Cause){0});
        return run_load_definition(run, why) ? PREPARED : UNPREPARABLE;
    }
    Preparation preparation = admission_check(run, why);
    if (preparation == PREPARED) {
        run->state.started_at = run->now;
        run_set_phase(run, RUN_RUNNING);
    }
    return preparation;
}

static void go_on(Run *run) {
    Cause why = {0};
    Preparation preparation = prepare(run, &why);
    if (preparation == PREPARED)
        run_load_steps(run);
    if (run->unreadable.field)
        return;
    switch (preparation) {
    case UNPREPARABLE:
        halt(run, false, why);
        return;
    case PREPARING:
        run->wait = why;
        break;
    case PREPARED:
        observe(run);
        decide(run);
        break;
    }
    emit(run);
}

static void plan_run(Plan *plan) {
    Run *run = run_load(plan);
    bool is_halting = run->state.is_halted || object_is_deleting(run->self);
    if (is_halting && !run->unreadable.field && !run_phase_is_terminal(run->state.phase))
        run_load_graph(run);
    if (wind_down(run) || restored_run_waits(run))
        return;
    go_on(run);
    if (run->unreadable.field) {
        plan_hold(plan, &run->unreadable);
    } else if (!run->state.is_halted &&
               !run_status_fits(run->arena, run->self, plan->snapshot->status, plan->status)) {
        // Start again from the stored status, so that nothing of this round is acted on.
        plan_discard(plan);
        Run *again = run_load(plan);
        again->graph = run->graph;
        halt(
            again, false,
            (Cause){REASON_TOO_LARGE,
                    text_format(plan->arena, "the run would pass its limit of %d KiB; " SIZE_ADVICE,
                                RUN_MAX_BYTES / 1024)});
    }
}

static void give_up(Plan *plan, Trouble trouble, const char *detail) {
    Run *run = run_load(plan);
    detail = text_printable(plan->arena, span_of(detail));
    Cause cause = {"SystemError",
                   text_format(plan->arena, "the operator cannot plan this run: %s", detail)};
    if (trouble == TROUBLE_UNREADABLE)
        cause = (Cause){"InvalidSpec", text_format(plan->arena, "%s; nest values at most %d deep",
                                                   detail, OUTPUT_MAX_DEPTH)};
    if (trouble == TROUBLE_TOO_LARGE)
        cause =
            (Cause){REASON_TOO_LARGE,
                    text_format(plan->arena, "the cluster cannot store this run (%s); " SIZE_ADVICE,
                                text_head(plan->arena, detail, 200))};
    if (!wind_down(run))
        halt(run, false, cause);
    if (trouble == TROUBLE_TOO_LARGE && !run->unreadable.field)
        plan->status =
            run_status_slim(plan->arena, plan->status ? plan->status : plan->snapshot->status);
}

// A create may wait long for its turn, and its attempt be doomed by then.
static bool withdraws_create(const Snapshot *snapshot, Kind kind) {
    const Executor *executor = executor_of_objects(kind);
    return executor && (run_stops_its_steps(snapshot->self) || ancestors_will_stop(snapshot) ||
                        objects_limit_reached(executor->objects, snapshot));
}

const Controller WORKFLOW_CONTROLLER = {KIND_WORKFLOW, true, plan_run, give_up,
                                        .withdraws_create = withdraws_create};
