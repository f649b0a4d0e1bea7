// The outputs of a forEach step's items, kept as one string until the step succeeds.
//
// The first line is "v1 " and the outputs' names as a JSON list. Then comes a line for each item,
// in order: its values as JSON with commas between, or nothing if it has not succeeded.
#pragma once

#include "base/json.h"

typedef struct {
    int64_t index;
    const char *values;
} GatheredRow;

typedef struct {
    const Json *names; // NULL while they are not known
    Span rows;
    VECTOR(GatheredRow) added;
    size_t added_bytes;
} Gathered;

Gathered gathered_decode(Arena *arena, Span text);
const char *gathered_encode(Arena *arena, Gathered *gathered); // NULL if there are no outputs

// The names are those of the first object given here or added.
void gathered_name(Arena *arena, Gathered *gathered, const Json *object);
void gathered_add(Arena *arena, Gathered *gathered, int64_t index, const Json *outputs);

// About the size of the lists, once `failed` items are null in them.
size_t gathered_bytes(const Gathered *gathered, int64_t failed);

// Each output as a list of `total` values. NULL if there are no outputs.
const Json *gathered_lists(Arena *arena, Gathered *gathered, int64_t total);
