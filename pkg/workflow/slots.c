#include "workflow/slots.h"

#include "graph/concurrency_key.h"
#include "workflow/attempt.h"
#include "workflow/creations.h"
#include "workflow/scope.h"

#include <string.h>

// A ticket's id is the end of the hash in its attempt's name.
enum { TICKET_ID_LENGTH = 12 };

#define RUN_TICKET_ID "run"

static const char *ticket_id(const char *attempt_name) {
    if (!attempt_name)
        return RUN_TICKET_ID;
    size_t length = strlen(attempt_name);
    return attempt_name + length - MIN(length, TICKET_ID_LENGTH);
}

bool slots_has_asked(const Run *run, const char *attempt_name) {
    return map_get(&run->known_tickets, ticket_id(attempt_name)) != NULL;
}

static bool evaluate_key(Run *run, const QueueUse *use, const Json *scope, const char **key,
                         Cause *failure) {
    const Json *value = NULL;
    *key = "";
    if (!use->key)
        return true;
    if (!scope_evaluate(run, scope, use->key, "queueKey", &value, failure))
        return false;
    _Static_assert((int)CONCURRENCY_KEY_MAX_BYTES <= (int)TICKET_MAX_KEY_BYTES, "a key must fit");
    Error error;
    if (key_text(run->arena, use->key, value, NULL, key, &error))
        return true;
    *failure = (Cause){"InputInvalid", text_format(run->arena, "queueKey: %s", error.message)};
    return false;
}

static bool is_granted(Run *run, const Object *queue, const char *id) {
    Map *granted = map_get(&run->grants, queue->name);
    if (!granted) {
        granted = ARENA_NEW(run->arena, Map);
        *granted = tickets_granted(run->arena, queue, run->self->uid);
        map_put(&run->grants, queue->name, granted);
    }
    return map_get(granted, id) != NULL;
}

SlotState slots_ask(Run *run, const QueueUse *use, const Json *scope, const char *attempt_name,
                    Cause *why) {
    const char *id = ticket_id(attempt_name);
    const Ticket *ticket = map_get(&run->known_tickets, id);
    if (!ticket) {
        Ticket *asked = ARENA_NEW(run->arena, Ticket);
        *asked = (Ticket){use->name, NULL, id};
        if (!evaluate_key(run, use, scope, &asked->key, why))
            return SLOT_IMPOSSIBLE;
        map_put(&run->known_tickets, id, asked);
        ticket = asked;
    }
    const Object *queue = plan_peek(run->plan, KIND_QUEUE, ticket->queue);
    if (queue && !object_is_deleting(queue) && is_granted(run, queue, id))
        return SLOT_GRANTED;
    *why = queue
               ? (Cause){"Queued",
                         text_format(run->arena, "waiting for a slot of Queue %s", use->name)}
               : (Cause){"QueueMissing",
                         text_format(run->arena, "waiting for Queue %s to be created", use->name)};
    return SLOT_AWAITED;
}

static void list(Run *run, const char *attempt_name, bool is_held) {
    const Ticket *known = map_get(&run->known_tickets, ticket_id(attempt_name));
    if (known)
        VECTOR_PUSH(run->arena, &run->state.tickets,
                    (Ticket){known->queue, known->key, known->id, is_held});
}

// What an `object` step has created is at work also while no attempt is.
static void list_creations(Run *run) {
    Map listed = {.arena = run->arena};
    for (size_t i = 0; run->state.creations.count && i < run->state.tickets.count; i++)
        map_put(&listed, run->state.tickets.items[i].id, run);
    for (size_t i = 0; i < run->state.creations.count; i++) {
        const Creation *creation = run->state.creations.items[i];
        const char *holder = creation_slot_holder(run, creation);
        if (!creation->is_over && !map_get(&listed, ticket_id(holder)))
            list(run, holder, true);
    }
}

void slots_list(Run *run) {
    run->state.tickets = (TicketList){0};
    if (!run->known_tickets.count || run_phase_is_terminal(run->state.phase))
        return;
    list(run, NULL, time_is_set(run->state.started_at));
    for (const StepRun *step = run->steps; step < run->steps + run->step_count; step++) {
        for (size_t i = 0; i < step->tasks.count; i++) {
            const Task *task = &step->tasks.items[i];
            bool is_waiting_with_slot = !step->executor->objects && time_is_set(task->state.at);
            const char *name =
                task->warm.pod ? attempt_name(run, step, task, task->state.attempts) : task->name;
            if (task->state.stage == TASK_QUEUED || task->state.stage == TASK_LAUNCHED)
                list(run, name, task->state.stage == TASK_LAUNCHED || is_waiting_with_slot);
        }
    }
    for (size_t i = 0; i < run->owned.count; i++) {
        const Owned *owned = &run->owned.items[i];
        const Ticket *ticket = map_get(&run->known_tickets, ticket_id(owned->object->name));
        if (ticket && ticket->is_held && !owned->is_claimed && !owned->has_stopped)
            list(run, owned->object->name, true);
    }
    list_creations(run);
}
