#include "workflow/run.h"

#include "api/names.h"
#include "pod/digest.h"
#include "workflow/run_status.h"
#include "workflow/step_status.h"

// Short enough that 2,500 failed steps leave most of the object's size to their outputs.
enum { STEP_MESSAGE_MAX_BYTES = 1024 };

static bool has_stopped(const Object *object, WallTime now) {
    if (object->kind == KIND_WORKFLOW)
        return run_phase_is_terminal(((const RunDigest *)object->digest)->phase);
    // Nothing more will be heard of a pod that was stuck and has been deleted by force.
    return object->kind != KIND_POD || pod_has_stopped(object) ||
           (!object->deletion_grace_s && time_reached(now, pod_stuck_at(object)));
}

static void index_owned(Run *run) {
    const Snapshot *snapshot = run->plan->snapshot;
    for (size_t i = 0; i < snapshot->related_count; i++) {
        const Object *object = snapshot->related[i];
        if (object_is_owned_by(object, run->self))
            VECTOR_PUSH(run->arena, &run->owned, (Owned){object, has_stopped(object, run->now)});
    }
    for (size_t i = 0; i < run->owned.count; i++)
        map_put(&run->owned_by_name, run->owned.items[i].object->name, &run->owned.items[i]);
}

Run *run_load(Plan *plan) {
    const Snapshot *snapshot = plan->snapshot;
    Map empty = {.arena = plan->arena};
    Run *run = ARENA_NEW(plan->arena, Run);
    *run = (Run){plan,
                 plan->arena,
                 snapshot->self,
                 snapshot->now,
                 snapshot->spec,
                 snapshot->status,
                 .steps = ARENA_ARRAY(plan->arena, StepRun, 0),
                 .steps_by_name = empty,
                 .owned_by_name = empty,
                 .known_tickets = empty,
                 .grants = empty,
                 .refusals = empty};
    run_status_decode(run);
    index_owned(run);
    const TicketList *tickets = &((const RunDigest *)run->self->digest)->tickets;
    for (size_t i = 0; i < tickets->count; i++)
        map_put(&run->known_tickets, tickets->items[i].id, &tickets->items[i]);
    return run;
}

static void load_step(Run *run, const char *name, const Step *definition, const Json *entry) {
    StepRun *step = &run->steps[run->step_count++];
    *step = (StepRun){name, definition};
    step_status_decode(run->arena, entry, false, step);
    map_put(&run->steps_by_name, name, step);
    run->has_services |= step_is_service(step);
}

void run_load_steps(Run *run) {
    const Json *entries = json_get(run->stored, "steps");
    const Definition *definition = run->definition;
    run->steps =
        ARENA_ARRAY(run->arena, StepRun, definition ? definition->step_count : json_count(entries));
    if (!definition)
        for (JsonMember entry = json_members(entries); json_next(&entry);)
            load_step(run, entry.key, NULL, entry.value);
    for (size_t i = 0; definition && i < definition->step_count; i++) {
        const Step *step = &definition->steps[i];
        load_step(run, step->name, step, json_get(entries, step->name));
    }
}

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
