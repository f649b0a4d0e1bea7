// A pod that exits 0 on SIGTERM and one that is deleted after it succeeded end up nearly alike:
// phase Succeeded, a grace period of 0, and a deletion time after the exit, because the kubelet's
// own last delete overwrites both. Times have whole seconds and come from two clocks. So evidence
// of order is weighed first, and times after.
#include "pod/interruption.h"

#include "api/names.h"

// From the kubelet's last report on a deleted pod to its own delete of it.
#define FINAL_DELETE_MS (3 * SECOND_MS)

bool pod_was_stopped_by_node(const PodDigest *pod) {
    if (text_equal(pod->disruption.reason, "TerminationByKubelet"))
        return true;
    return pod->phase == POD_FAILED &&
           (text_equal(pod->cause.reason, "Terminated") ||
            text_equal(pod->cause.reason, "Preempting") ||
            (text_equal(pod->cause.reason, "Evicted") &&
             (pod->disruption.reason || text_contains(pod->cause.message, "The node "))));
}

// The kubelet reports nothing while it kills a pod, so readiness and the sandbox then go together.
// Readiness that went earlier, or never came, shows an exit, unless a probe or another container
// may have been the cause.
bool pod_outlived(const PodDigest *pod, const Exit *ending) {
    bool is_alone = pod->container_count == 1 && !pod->restart_count && ending == pod->main_exit;
    return !pod->has_probe && time_is_set(pod->unready_at) &&
           pod->unready_at.unix_ms < pod->torn_down_at.unix_ms &&
           (is_alone || time_reached(pod->unready_at, ending->finished_at));
}

// Deletion raises a pod's generation, and the kubelet stops reporting on a pod that has finished.
static bool was_reported_before_deletion(const Object *pod) {
    const PodDigest *digest = pod->digest;
    if (digest->observed_generation)
        return digest->observed_generation < pod->generation;
    return digest->is_disruption_newest;
}

static bool was_killed_by_kubelet(const Object *pod) {
    const PodDigest *digest = pod->digest;
    if (digest->observed_generation)
        return true;
    return time_is_set(digest->torn_down_at) &&
           time_reached(digest->unready_at, digest->torn_down_at) &&
           pod->deletion_at.unix_ms - digest->torn_down_at.unix_ms <= FINAL_DELETE_MS;
}

bool pod_deletion_came_first(const Object *pod, const Exit *ending) {
    const PodDigest *digest = pod->digest;
    if (object_annotation(pod, ANNOTATION_MAIN_ENDED) || was_reported_before_deletion(pod) ||
        pod_outlived(digest, ending))
        return false;
    WallTime began_at = time_add(pod->deletion_at, -SECOND_MS * (int32_t)pod->deletion_grace_s);
    bool is_exact = pod->deletion_grace_s > 0;
    if (time_reached(began_at, digest->disruption_at)) {
        began_at = digest->disruption_at;
        is_exact = true;
    }
    if (is_exact)
        return ending->finished_at.unix_ms >= began_at.unix_ms;
    return ending->finished_at.unix_ms > began_at.unix_ms || was_killed_by_kubelet(pod);
}
