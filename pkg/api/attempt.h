// How one attempt of a step or an item ended. Status keeps only sums and the latest, so a planner
// hands these to the runtime, which reports them once the status that records them is stored.
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    ATTEMPT_SUCCEEDED,
    ATTEMPT_FAILED,
    ATTEMPT_DISRUPTED,
    ATTEMPT_ABORTED,
} AttemptOutcome;

typedef struct {
    const char *step;
    int64_t index; // negative unless it is an item
    int64_t attempt;
    AttemptOutcome outcome;
    const char *reason;
    int exit_code; // 0 if there is none
    bool will_retry;
} AttemptEnd;

typedef VECTOR(AttemptEnd) AttemptEndList;
