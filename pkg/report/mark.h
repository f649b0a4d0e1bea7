// status.reported: how much of an object's story the sink has, in constant room.
#pragma once

#include "report/changes.h"

// What the sink has accepted. A step that has ended never changes, so as long as exactly
// `step_count` steps ended before `steps_before`, they are the ones that were told.
typedef struct {
    int64_t phase_rev;
    WallTime steps_before;
    int64_t step_count;
} Receipt;

typedef struct {
    int64_t phase_rev; // the `rev` that set the current phase, which tells its event from others
    Receipt receipt;
} Mark;

// Without a mark, the phase counts as set by the current `rev`, and nothing as accepted.
Mark mark_read(const State *status);
const char *mark_format(Arena *arena, Mark mark);

Receipt receipt_for(Arena *arena, const State *status); // once all that it says is accepted

// Leaves in `changes` only what the receipt does not vouch for.
void receipt_subtract(Receipt receipt, Changes *changes);
