// status.conditions, as `kubectl wait` and kstatus read them.
#pragma once

#include "base/json.h"

typedef enum { CONDITION_FALSE, CONDITION_TRUE, CONDITION_UNKNOWN } ConditionStatus;

typedef struct {
    const char *type;
    ConditionStatus status;
    const char *reason, *message;
} Condition;

// Sets status.conditions to exactly these. One whose status is the same in `previous_status` keeps
// its lastTransitionTime.
void conditions_write(Json *status, const Json *previous_status, WallTime now,
                      const Condition *conditions, size_t count);
