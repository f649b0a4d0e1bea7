// An event sink. It checks that an id always means the same, and that no run is completed within
// an hour of its end unless the sink knows how it and each of its steps ended.
#pragma once

#include "base/map.h"
#include "model/world.h"

typedef struct {
    Sim *sim;
    int status;           // what it answers
    int failures;         // chances in a thousand of a 503, before or after it takes a batch
    size_t largest_batch; // if set, one with more events gets a 413
    int64_t batches, events, repeats; // accepted
    Builder *log;                     // if set, gets each phase event's `data` once, a line each
    Map phases_by_id;
    Map newest; // by UID, or UID/STEP
} ModelSink;

// For the operators that exist, which are started anew if they run.
ModelSink *model_sink_start(Sim *sim);

// The phase in the newest event about an object or, unless `step` is NULL, one of its steps.
const char *model_sink_phase(ModelSink *sink, const char *uid, const char *step);
