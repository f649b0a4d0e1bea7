// What other controllers need to know of a run, without parsing it each round.
#pragma once

#include "api/object.h"
#include "api/phase.h"
#include "base/map.h"

enum { TICKET_MAX_KEY_BYTES = 253 };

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
    const char *pipeline; // spec.pipeline, or status.pipeline where resumeFrom gave it
    int64_t priority;     // status.priority, where a template gave it, or else spec.priority
    bool is_suspended, is_cancelled;
    TicketList tickets;
} RunDigest;

// The DigestFunction for Workflows. It keeps their text, and links a run to its Pipeline and to
// each Queue for which it has a ticket.
void run_digest(Arena *arena, Arena *scratch, Object *object);

bool run_is_child(const Object *run); // of a step, or of an Environment's hook

const Json *tickets_encode(Arena *arena, const TicketList *tickets); // NULL if there are none

// The ids, as keys, of the run's tickets that a Queue has granted. Its `status.holders` has an
// entry for each run and key: {workflow, uid, key, tickets}, where `tickets` is ids with spaces
// between.
Map tickets_granted(Arena *arena, const Object *queue, const char *run_uid);
