// How a user names a step inside child runs, or one item of it: sample[3]/align.
#pragma once

#include "runstate/task_state.h"

#define STEP_PATH_ITEM_HINT "an item is named by its index, from 0, as in STEP[3]"

typedef struct {
    Span name;     // empty once the path has run out
    int64_t index; // NO_INDEX if it has none
} PathPart;

// Takes the next NAME or NAME[INDEX]. False if its brackets do not hold an index.
bool step_path_take(Span *rest, PathPart *part);

Span step_path_top(const char *path); // the first name; empty for NULL
