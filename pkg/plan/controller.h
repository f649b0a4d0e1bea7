// A controller, as the runtime knows it: a table entry.
#pragma once

#include "plan/plan.h"

// Why the runtime has given up on planning an object in the usual way.
typedef enum {
    TROUBLE_SYSTEM_ERROR, // failedAttempts is past its limit
    TROUBLE_TOO_LARGE,    // the API server or etcd refused the status for its size
    TROUBLE_UNREADABLE,   // the spec that it was created with cannot be parsed
} Trouble;

typedef struct {
    Kind kind;
    bool needs_finalizer; // FINALIZER_CLEANUP is stored before the first round

    // Pure. A panic fails the round, which then changes nothing but `failedAttempts` and `message`.
    void (*plan)(Plan *plan);

    // Called in place of `plan` for as long as the trouble lasts, and must not read the spec.
    // TOO_LARGE lasts until a write is accepted, the others until the generation changes.
    void (*give_up)(Plan *plan, Trouble trouble, const char *detail);
} Controller;

// A kind that the operator keeps in its cache.
typedef struct {
    Kind kind;
    const char *label_selector;
    DigestFunction *digest;
} Watched;

typedef struct {
    const Controller *const *controllers;
    size_t controller_count;
    const Watched *watched;
    size_t watched_count;
} ControllerTable;
