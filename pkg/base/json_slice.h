// Finds where values lie in JSON text without building a tree, which costs json-c 15 to 50 times
// the text's size. Used to take big replies apart and to skip what nobody reads. It does not
// validate: on malformed text it stops early, within bounds.
#pragma once

#include "base/text.h"

// for (JsonSlice each = json_slice_open(container); json_slice_next(&each);)
typedef struct {
    Span key; // as written, without quotes; empty in a list
    Span value;
    Span rest;
    bool in_object;
} JsonSlice;

JsonSlice json_slice_open(Span container);
bool json_slice_next(JsonSlice *slice);

Span json_slice_get(Span object, const char *key); // empty if absent
Span json_slice_first(Span text);    // the value at its start; empty if that does not end
bool json_slice_is_whole(Span text); // one value whose brackets and quotes all close
