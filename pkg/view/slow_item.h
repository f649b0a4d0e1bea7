// The warm item that holds a fan-out up. Other items have a pod or a child run to be found by.
#pragma once

#include "view/run_tree.h"

typedef struct {
    int64_t index;
    const char *value; // in brief; NULL if it is not known, or is the index
    Interval interval;
} SlowItem;

// The one that has been running longest. NULL until that is some seconds.
const SlowItem *slow_item_of(Arena *arena, const RunTree *run, const Step *step, WallTime now);
