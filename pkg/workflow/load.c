#include "workflow/load.h"

#include "pod/digest.h"
#include "workflow/run_status.h"
#include "workflow/step_status.h"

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
