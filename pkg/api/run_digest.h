// What other controllers need to know of a run, without parsing it each round.
#pragma once

#include "api/object.h"
#include "api/phase.h"

// One request for a slot of a Queue. A run lists it in status.tickets from when it asks until the
// pod or child run that used it has stopped. An id is never used again within a run.
typedef struct {
    const char *queue;
    const char *key; // "" without queueKey
    const char *id;
    bool is_held; // the run has seen the grant and may be using the slot
} Ticket;

typedef VECTOR(Ticket) TicketList;

typedef struct {
    RunPhase phase;
    const char *reason, *message;
    WallTime started_at, finished_at;
    const char *pipeline; // spec.pipeline
    int64_t priority;
    bool is_suspended, is_cancelled;
    TicketList tickets;
} RunDigest;

// The DigestFunction for Workflows. It keeps their text, and links a run to its Pipeline and to
// each Queue for which it has a ticket.
void run_digest(Arena *arena, Arena *scratch, Object *object);

const Json *tickets_encode(Arena *arena, const TicketList *tickets); // NULL if there are none

// Whether a Queue's stored status grants the ticket to that run. Its `status.holders` has one entry
// for each run and key: {workflow, uid, key, tickets}, where `tickets` is ids with spaces between.
bool ticket_is_granted(const Json *queue_status, const char *run_uid, const Ticket *ticket);
