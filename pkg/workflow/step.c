#include "workflow/step.h"

#include "workflow/creations.h"
#include "workflow/dependents.h"
#include "workflow/expose.h"
#include "workflow/fan_out.h"
#include "workflow/observe.h"
#include "workflow/resume.h"
#include "workflow/scope.h"
#include "workflow/steering.h"
#include "workflow/task.h"
#include "workflow/wait.h"
#include "workflow/warm_calls.h"
#include "workflow/warm_launch.h"

static void settle(Run *run, StepRun *step) {
    if (step->state->items)
        fan_out_settle(run, step);
    else if (step->tasks.count && step->tasks.items[0].state.stage == TASK_ENDED &&
             step->tasks.items[0].ending.phase != STEP_ABORTED)
        step_end(run, step, step->tasks.items[0].ending);
}

// Aborts the step's tasks, and once they have all gone ends it in the given way.
static void stop(Run *run, StepRun *step, Ending ending) {
    for (size_t i = 0; i < step->tasks.count; i++)
        task_abort(run, step, &step->tasks.items[i]);
    settle(run, step);
    bool has_drained = !step->tasks.count ||
                       (!step->state->items && step->tasks.items[0].state.stage == TASK_ENDED);
    if (step_is_active(step) && has_drained)
        step_end(run, step, ending);
}

void step_abort(Run *run, StepRun *step, Cause cause) {
    if (step_is_active(step) && !dependents_use(run, step))
        stop(run, step, (Ending){STEP_ABORTED, cause});
}

static bool is_retiring(const Run *run, const StepRun *step) {
    return step_stays_up(step) && step->definition && step_is_active(step) &&
           !dependents_need(run, step);
}

void step_retire(Run *run, StepRun *step) {
    if (is_retiring(run, step) && !dependents_use(run, step))
        stop(run, step, (Ending){STEP_SUCCEEDED});
}

void step_observe(Run *run, StepRun *step) {
    for (size_t i = 0; i < step->tasks.count; i++)
        task_observe(run, step, &step->tasks.items[i]);
}

// The key of its result, and whether it takes another turn, are worked out from its expressions.
static bool must_wait_to_conclude(const Run *run, const StepRun *step, const Task *task) {
    return step->definition && task->seen.verdict.kind == VERDICT_SUCCEEDED &&
           (step->definition->is_cached || step->definition->repeat) && !run_may_work(run);
}

void step_conclude(Run *run, StepRun *step) {
    if (!step_is_active(step))
        return;
    if (step->definition && !step->executor->objects) {
        wait_advance(run, step);
        return;
    }
    // A service that ends along with its last dependent has done its job.
    bool has_done_its_job = is_retiring(run, step);
    for (size_t i = 0; i < step->tasks.count; i++) {
        Task *task = &step->tasks.items[i];
        task->state.uid_tag = task->seen_uid_tag;
        const char **warning = &run->state.warnings[WARNING_OF_OUTPUTS];
        if (task->seen.outputs_warning && !*warning)
            *warning = text_format(run->arena, "%s: %s", step->name, task->seen.outputs_warning);
        if (has_done_its_job)
            task->seen = (Observation){.is_running = task->seen.is_running};
        else if (must_wait_to_conclude(run, step, task))
            task->seen.is_concluding = true;
        else
            task_conclude(run, step, task);
    }
    settle(run, step);
}

typedef enum { UPSTREAM_DONE, UPSTREAM_SKIPPED, UPSTREAM_BUSY, UPSTREAM_FAILED } Upstream;

static bool has_failures(const StepRun *step) {
    return step->state->phase == STEP_FAILED || (step->state->items && step->state->items->failed);
}

static Upstream state_of(const StepRun *dependency) {
    if (dependency->is_blocked || dependency->state->phase == STEP_ABORTED)
        return UPSTREAM_FAILED;
    if (dependency->state->phase == STEP_FAILED && !dependency->definition->allows_failure)
        return UPSTREAM_FAILED;
    // An attempt that a command has stopped may still be at work.
    if (dependency->lingering && dependency->is_commanded && !dependency->is_ready)
        return UPSTREAM_BUSY;
    if (dependency->state->phase == STEP_SKIPPED)
        return UPSTREAM_SKIPPED;
    // A pod that timed out may still be at work.
    bool has_ended = step_phase_is_terminal(dependency->state->phase) &&
                     !(dependency->lingering && has_failures(dependency));
    return has_ended || dependency->is_ready ? UPSTREAM_DONE : UPSTREAM_BUSY;
}

static Upstream upstream_of(const Run *run, const Step *step, const char **skipped) {
    Upstream worst = UPSTREAM_DONE;
    // The last dependencies tend to end last, so a dense graph is rarely read in full. Only a
    // failure somewhere makes it worth looking past one that is busy.
    for (size_t i = step->dependencies.count; i-- > 0;) {
        const StepRun *dependency = &run->steps[step->dependencies.items[i]];
        if (dependency->definition->is_finally != step->is_finally)
            continue; // `finally` runs however the others ended
        Upstream state = state_of(dependency);
        if (state == UPSTREAM_SKIPPED)
            *skipped = dependency->name;
        worst = MAX(worst, state);
        if (worst == UPSTREAM_FAILED || (worst == UPSTREAM_BUSY && !run->state.first_failure))
            break;
    }
    return worst;
}

// False if `when` has ended the step.
static bool passes_when(Run *run, StepRun *step) {
    const Expr *when = step->definition->when;
    const Json *value = NULL;
    Ending ending = {STEP_FAILED};
    if (!when)
        return true;
    if (scope_evaluate(run, scope_of_step(run, step), when, "when", &value, &ending.cause)) {
        const char *source = problem_quote(run->arena, expr_source(when));
        if (json_bool(value, false))
            return true;
        if (json_type_of(value) == JSON_BOOL)
            ending = (Ending){STEP_SKIPPED,
                              {"WhenFalse", text_format(run->arena, "when: %s is false", source)}};
        else
            ending.cause =
                (Cause){"ExpressionError",
                        text_format(run->arena,
                                    "when: %s is %s, not true or false; compare it with a value",
                                    source, json_type_name(value))};
    }
    step_end(run, step, ending);
    return false;
}

// A command that waits for the step comes first.
static bool reuses_given_lists(Run *run, StepRun *step) {
    Ending ending;
    if (step->commands.count || !resume_has_given_lists(run, step) ||
        !resume_given_lists_stand(run, step, &ending))
        return false;
    step->state->provenance.is_kept = step->executor->kind.runs_child;
    step_end(run, step, ending);
    return true;
}

static void begin(Run *run, StepRun *step) {
    const char *skipped = NULL;
    Upstream upstream = upstream_of(run, step->definition, &skipped);
    step->is_blocked = upstream == UPSTREAM_FAILED || run_is_draining(run);
    if (step->is_blocked || upstream == UPSTREAM_BUSY || run_is_suspended(run) ||
        run->awaits_source || !run_may_work(run))
        return;
    if (upstream == UPSTREAM_SKIPPED && !step->definition->runs_after_skip) {
        const char *message = text_format(run->arena, "%s was skipped", skipped);
        step_end(run, step, (Ending){STEP_SKIPPED, {"DependencySkipped", message}});
        return;
    }
    if (!passes_when(run, step))
        return;
    step->state->phase = STEP_WAITING;
    step->state->attempt_kind = step_object_kind(step);
    Cause failure;
    if (!step->executor->objects)
        wait_begin(run, step);
    else if (!step->definition->for_each)
        VECTOR_PUSH(run->arena, &step->tasks, (Task){{NO_INDEX}});
    else if (!reuses_given_lists(run, step) && !fan_out_begin(run, step, &failure))
        step_end(run, step, (Ending){STEP_FAILED, failure});
}

static void advance_tasks(Run *run, StepRun *step) {
    int64_t room = step->state->items ? fan_out_room(run, step) : 1;
    for (size_t i = 0; i < step->tasks.count; i++) {
        Task *task = &step->tasks.items[i];
        bool is_owed = task->state.stage == TASK_READY && !creation_keeps_place(run, step, task);
        if (task->is_stopping || (is_owed && room <= 0 && !warm_batch_has_room(step)))
            continue;
        task_advance(run, step, task);
        room -= is_owed && !task->warm.shares_place &&
                (task->state.stage == TASK_QUEUED || task->state.stage == TASK_LAUNCHED);
    }
}

void step_advance(Run *run, StepRun *step) {
    if (step->state->phase == STEP_UNREACHED)
        begin(run, step);
    steering_apply(run, step);
    if (step_is_active(step) && step->executor->objects && !step->awaits_command) {
        warm_restart_stopped(run, step);
        advance_tasks(run, step);
        if (step->state->items)
            fan_out_advance(run, step);
        settle(run, step);
    }
    Cause failure;
    if (step_is_active(step) && !expose_advance(run, step, &failure))
        stop(run, step, (Ending){STEP_FAILED, failure});
    resume_compare(run, step);
}

static Cause note_of(Run *run, const StepRun *step) {
    if (step->state->items)
        return fan_out_note(run->arena, step);
    if (!step->tasks.count)
        return (Cause){0};
    const Task *task = step->tasks.items;
    if (task->note.reason || task->note.message)
        return task->note;
    // Why the last attempt ended stays in view until the next one is under way.
    if (task->state.attempts > (task->state.stage == TASK_LAUNCHED) && !task->owned &&
        !task->state.warm.number)
        return step->state->cause;
    bool is_unready =
        step_stays_up(step) && task->seen.is_running && !step->is_ready && !is_retiring(run, step);
    return (Cause){NULL, is_unready ? "running, but not ready" : NULL};
}

void step_sum_up(Run *run, StepRun *step) {
    if (!step_is_active(step) || !step->executor->objects)
        return;
    const ItemsState *items = step->state->items;
    bool has_run = items && (items_ended(items) > 0 || step->state->phase == STEP_RUNNING);
    StepPhase phase = has_run ? STEP_RUNNING : STEP_WAITING;
    for (size_t i = 0; i < step->tasks.count; i++) {
        const Task *task = &step->tasks.items[i];
        task_record_launch(run, step, task);
        if (task->state.stage == TASK_LAUNCHED && !task->is_refused)
            phase = MAX(phase, task->seen.is_running ? STEP_RUNNING : STEP_PENDING);
    }
    step->state->phase = phase;
    step->state->cause = note_of(run, step);
}

void step_emit(Run *run, StepRun *step) {
    if (!step_is_active(step))
        return;
    for (size_t i = 0; i < step->tasks.count; i++)
        task_emit(run, step, &step->tasks.items[i]);
    warm_emit(run, step);
    expose_emit(run, step);
}
