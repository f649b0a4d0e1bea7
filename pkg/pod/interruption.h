// Whether something from outside ended a pod's work. For this package alone.
#pragma once

#include "pod/facts.h"

// The kubelet evicted it for the node's sake, or shut down.
bool pod_was_stopped_by_node(const PodDigest *pod);

// The kubelet reported the container's end before it took the pod down for any other cause.
bool pod_outlived(const PodDigest *pod, const Exit *ending);

// Whether a pod's deletion began before its container ended, so that the exit code is only an
// answer to SIGTERM. In doubt it says yes: a step run again is better than half a step's result.
bool pod_deletion_came_first(const Object *pod, const Exit *ending);
