#include "workflow/load.h"

#include "workflow/ancestors.h"
#include "workflow/creations.h"
#include "workflow/urgency.h"
#include "workflow/warm_pool.h"

static void index_owned(Run *run) {
    const Snapshot *snapshot = run->plan->snapshot;
    for (size_t i = 0; i < snapshot->related_count; i++) {
        const Object *object = snapshot->related[i];
        if (!object_is_owned_by(object, run->self))
            continue;
        const Executor *executor = executor_of_objects(object->kind);
        const AttemptObjects *objects = executor ? executor->objects : NULL;
        VECTOR_PUSH(run->arena, &run->owned,
                    (Owned){object, objects, !objects || objects->has_stopped(object, run->now)});
    }
    for (size_t i = 0; i < run->owned.count; i++)
        map_put(&run->owned_by_name, run->owned.items[i].object->name, &run->owned.items[i]);
}

Run *run_load_without_state(Plan *plan) {
    const Snapshot *snapshot = plan->snapshot;
    Map empty = {.arena = plan->arena};
    Run *run = ARENA_NEW(plan->arena, Run);
    *run = (Run){plan,
                 plan->arena,
                 snapshot->self,
                 snapshot->now,
                 snapshot->spec,
                 .steps = ARENA_ARRAY(plan->arena, StepRun, 0),
                 .steps_by_name = empty,
                 .owned_by_name = empty,
                 .known_tickets = empty,
                 .grants = empty,
                 .awaits_stop = ancestors_will_stop(snapshot),
                 .shortages = empty,
                 .work_bytes = ARENA_NEW(plan->arena, size_t)};
    index_owned(run);
    return run;
}

Run *run_load(Plan *plan) {
    Run *run = run_load_without_state(plan);
    if (!run_state_decode(run->arena, plan->snapshot->status, DECODE_BRIEF, &run->stored,
                          &run->unreadable))
        return run;
    run->state = run->stored;
    const TicketList *tickets = &run->stored.tickets;
    for (size_t i = 0; i < tickets->count; i++)
        map_put(&run->known_tickets, tickets->items[i].id, &tickets->items[i]);
    return run;
}

// The member of its entry that a step lacks, given its definition. NULL if it lacks none.
static const char *missing_member(const Step *definition, const StepState *state) {
    if (state->phase == STEP_SUCCEEDED && json_count(definition->output_names) && !state->outputs)
        return "outputs";
    if (!step_state_is_active(state))
        return NULL;
    if (definition->for_each && !state->items)
        return "items";
    if (definition->for_each && definition->for_each->where && !state->items->selection)
        return "selection";
    for (size_t i = 0; definition->reads_previous && i < state->tasks.count; i++)
        if (state->tasks.items[i].iteration &&
            !step_state_previous(state, state->tasks.items[i].index))
            return "previous";
    bool gathers = state->items && json_count(definition->output_names);
    return gathers && !state->items->gathered.names ? "gathered" : NULL;
}

// The member of its entry that contradicts its definition. NULL if none does.
static const char *damaged_member(const StepRun *step) {
    const StepState *state = step->state;
    if (!step_state_is_active(state))
        return NULL;
    if (state->attempt_kind != step_object_kind(step))
        return "state";
    for (size_t i = 0; i < state->tasks.count; i++) {
        const TaskState *task = &state->tasks.items[i];
        if (task->stage == TASK_LAUNCHED && step->definition->is_warm != (task->warm.pod > 0))
            return "state";
    }
    if (!step->definition->for_each)
        return state->items || state->tasks.count != 1 ? "state" : NULL;
    if (state->items->selection && !step->definition->for_each->where)
        return "selection";
    bool lacks_rows = json_count(step->definition->output_names) &&
                      gathered_row_count(&state->items->gathered) != state->items->succeeded;
    return lacks_rows ? "gathered" : NULL;
}

static void check_step(Run *run, const StepRun *step) {
    // A run to resume may have been slimmed. What lacks its outputs there is not reused.
    if (run_phase_is_terminal(run->state.phase))
        return;
    const char *missing = missing_member(step->definition, step->state);
    const char *member = missing ? missing : damaged_member(step);
    if (member)
        step_state_refuse(run->arena, step->state, member,
                          missing ? UNREADABLE_MISSING : UNREADABLE_DAMAGED, &run->unreadable);
}

static StepRun *add_step(Run *run, const Step *definition, const Executor *executor,
                         StepState *state) {
    StepRun *step = &run->steps[run->step_count++];
    *step = (StepRun){state->name, definition, executor, state,
                      .stored_milestones = milestones_of(state)};
    for (size_t i = 0; i < state->tasks.count; i++)
        VECTOR_PUSH(run->arena, &step->tasks, (Task){state->tasks.items[i]});
    map_put(&run->steps_by_name, step->name, step);
    run->has_services |= step_stays_up(step);
    return step;
}

static void load_defined_steps(Run *run) {
    const Definition *definition = run->definition;
    run->steps = ARENA_ARRAY(run->arena, StepRun, definition->step_count);
    size_t reached = 0;
    for (size_t i = 0; i < definition->step_count; i++) {
        const Step *step = &definition->steps[i];
        StepState *state = run_state_step(&run->state, step->name);
        reached += state != NULL;
        if (!state) {
            state = ARENA_NEW(run->arena, StepState);
            state->name = step->name;
        }
        check_step(run, add_step(run, step, executor_of(step), state));
    }
    if (reached != run->state.steps.count)
        unreadable_set(&run->unreadable, "status.steps", UNREADABLE_DAMAGED);
    if (definition->names_fact[FACT_RUN_LABELS] && time_is_set(run->state.started_at) &&
        !run->state.labels)
        unreadable_set(&run->unreadable, "status.labels", UNREADABLE_MISSING);
    if (definition->workspace && time_is_set(run->state.started_at) && !run->state.workspace.claim)
        unreadable_set(&run->unreadable, "status.workspace", UNREADABLE_MISSING);
}

static void load_stored_steps(Run *run) {
    run->steps = ARENA_ARRAY(run->arena, StepRun, run->state.steps.count);
    for (size_t i = 0; i < run->state.steps.count; i++) {
        StepState *state = run->state.steps.items[i];
        add_step(run, NULL, executor_of_objects(state->attempt_kind), state);
    }
}

void run_load_steps(Run *run) {
    if (run->definition)
        load_defined_steps(run);
    else
        load_stored_steps(run);
    warm_pool_load(run);
    creations_load(run);
}

void run_store_steps(Run *run) {
    RunState *state = &run->state;
    warm_pool_store(run);
    state->steps = (StepStates){0};
    for (StepRun *step = run->steps; step < run->steps + run->step_count; step++) {
        if (step->state->phase == STEP_UNREACHED)
            continue;
        step->state->tasks.count = 0;
        for (size_t i = 0; i < step->tasks.count; i++)
            VECTOR_PUSH(run->arena, &step->state->tasks, step->tasks.items[i].state);
        VECTOR_PUSH(run->arena, &state->steps, step->state);
    }
}
