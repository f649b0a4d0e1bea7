// The outputs of a forEach step's items, kept as one string until the step succeeds.
//
// The first line is "v1 " and the outputs' names as a JSON list. Then comes a line for each item,
// in order: its values as JSON with commas between, or nothing if it has not succeeded. What an
// item wrote before it failed follows a "!".
#pragma once

#include "api/unreadable.h"
#include "base/json.h"

typedef struct {
    int64_t index;
    const char *values;
    size_t order; // of an item's rows, the last stands
} GatheredRow;

typedef struct {
    const Json *names; // NULL while they are not known
    Span rows;
    VECTOR(GatheredRow) added;
    size_t added_bytes;
} Gathered;

// Reads the first line. The rows are only read by gathered_lists.
MUST_USE bool gathered_decode(Arena *arena, Span text, Gathered *gathered, UnreadableWhy *why);
const char *gathered_encode(Arena *arena, Gathered *gathered); // NULL if there are no outputs

// The names are those of the first object given here or added.
void gathered_name(Arena *arena, Gathered *gathered, const Json *object);
void gathered_add(Arena *arena, Gathered *gathered, int64_t index, const Json *outputs);

// What a failed item had written, if anything. It stands until it is removed.
void gathered_add_partial(Arena *arena, Gathered *gathered, int64_t index, const Json *outputs);
void gathered_remove_partial(Arena *arena, Gathered *gathered, int64_t index);

// About the size of the lists, once `failed` items are null in them.
size_t gathered_bytes(const Gathered *gathered, int64_t failed);

bool gathered_contains(const Gathered *gathered, const char *json_text);
int64_t gathered_row_count(const Gathered *gathered); // of the items that have succeeded

// Each output as a list of `total` values, or NULL if there are no outputs. False if a row is
// damaged.
MUST_USE bool gathered_lists(Arena *arena, Gathered *gathered, int64_t total, const Json **outputs);

// The same, with what the failed items had written.
MUST_USE bool gathered_partial_lists(Arena *arena, Gathered *gathered, int64_t total,
                                     const Json **outputs);
