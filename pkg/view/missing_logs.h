// Why a run has no log to show.
#pragma once

#include "view/run_tree.h"

// The attempts that a user asked for.
typedef struct {
    const char *step;       // such as "sub[3]/inner"; NULL for all
    int64_t index, attempt; // -1 for all
    bool only_failed;
    int64_t turn; // -1 for all
} LogFilter;

// It has a pod, or a child run that may have pods.
bool step_has_logs(const Step *step);

// Its entry point is known, so that the helper can wrap it and keep its log.
bool step_can_store_log(const Step *step);

// A sentence for each step that `filter` covers, given that no pod was found for it.
TextList missing_log_causes(Arena *arena, const RunTree *run, LogFilter filter);
