// Why a pod that is on a node does not start, which only its Events tell.
#pragma once

#include "plan/plan.h"

#define REASON_NOT_STARTING "NotStarting"

// For a verdict that `wants_event`: the pod's newest warning, or NULL if it has none. It is read
// again at ages that double, and then each minute; while that is under way, `known` stands in.
const char *pod_read_warning(Plan *plan, const Object *pod, const char *known);
