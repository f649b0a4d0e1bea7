// What stays after its work is done: finished pods (keepPods), and the run itself (ttl).
//
// A pod that is kept leaves the watch when it is let go, labelled with its outcome and how many
// went before it. So the oldest can later be deleted by label, with no list of them in status.
#pragma once

#include "workflow/run.h"

typedef struct {
    KeepPods policy;
    int64_t released; // pods that have finished and been let go
    int64_t foreseen; // items still to come, which will push out what is kept now
} Retention;

Retention retention_of(const Run *run);
bool retention_keeps(const Run *run, const Retention *retention, bool has_succeeded);

// For a pod that is let go. `phase` is NULL for one that is being deleted.
const Json *retention_labels(const Run *run, const Retention *retention, const char *phase);

// Deletes the oldest successes past the limit. True once that is done. `is_last`: all are released.
bool retention_prune(Run *run, const Retention *retention, bool is_last);

// The labels of a run that has ended and been cleaned up.
Json *retention_final_labels(const Run *run);
