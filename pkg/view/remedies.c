#include "view/remedies.h"

#include "base/text.h"

#define HELPER_IMAGE_IS_OPERATORS "Set the operator's --helper-image to the operator's own image."

typedef struct {
    const char *reasons; // with spaces between
    const char *text;
    bool recurs;
    const char *mention; // if set, it is only for a message that holds this
} Remedy;

// The first that fits is taken.
static const Remedy REMEDIES[] = {
    {"OOMKilled", "Raise resources.limits.memory, or set retry.growMemory."},
    {"Evicted", "Raise the pod's memory or ephemeral-storage request and limit."},
    {"StartError ErrImagePull ImagePullBackOff ErrImageNeverPull InvalidImageName",
     "Check the operator's --helper-image, and that this namespace's pods may pull it.",
     .mention = "container pawl-"},
    {"CreateContainerConfigError", HELPER_IMAGE_IS_OPERATORS,
     .mention = "container pawl-helper: container has runAsNonRoot"},
    {"StartError", "Check that the image has the command, or the script's interpreter."},
    {"Timeout", "Raise timeout, or find what took so long."},
    {"ErrImagePull ImagePullBackOff ErrImageNeverPull",
     "Check the image's name and tag, and pod.spec.imagePullSecrets."},
    {"InvalidImageName", "Mend the image's name.", .recurs = true},
    {"CreateContainerConfigError", "Create the Secret or ConfigMap, or mend its name or key."},
    {"CreateContainerError", "Check command, workingDir and the volume mounts."},
    {"Unschedulable", "Lower the requests, loosen the node selector, or add a node."},
    {"SchedulingGated", "Ask whatever owns the scheduling gate, such as Kueue, why it waits."},
    {"StuckStarting StuckTerminating", "Look at the pod's node and its volumes."},
    {"OutputMissing", "Write each declared output to $PAWL_OUTPUT as name=value, in its type.",
     .mention = "$PAWL_OUTPUT"},
    {"OutputMissing", "Write the output in every case, mend its path, or set optional: true."},
    {"OutputTooLarge", "Set largeOutputs: true, or use an output of the type file.",
     .mention = "largeOutputs"},
    {"OutputTooLarge", NULL, .mention = "object.outputs"}, // its message has the remedy
    {"OutputTooLarge", "Use an output of the type file."},
    {"InputInvalid", "Give the input a fallback with ??.", .mention = "is null"},
    {"InputInvalid", "Mend the field that the message names.", .recurs = true},
    {"FileMissing FileCorrupt",
     "Check the URL, if it has one. If a step made the file, retry with --from that step, and "
     "change its cache.version if it has one. If it came from an upstream Pipeline, run that "
     "again."},
    {"DiskFull", "Give the node more disk, or raise the volume's sizeLimit."},
    {"StoreDenied", "Mend the Store's Secret, the key's rights or the claim's permissions."},
    {"StoreInvalid", "Mend the URL or the Store, whichever the message names."},
    {"StoreFull", "Make room in the Store, or shorten its retention."},
    {"StoreUnavailable",
     "Check the server and the way to it. A step that waits goes on by itself."},
    {"StoreNotReady", "Create the Store, or mend what it says is wrong."},
    {"HelperMissing", HELPER_IMAGE_IS_OPERATORS},
    {"HelperLost", "If pawl-helper ran out of memory, raise its limit in pod.spec.containers."},
    {"WarmPodSilent", "Let the API server reach the pod's port 7295, or set warm: false."},
    {"InvalidSpec", "Mend the field that the message names, and start a new run.", .recurs = true},
    {"ExpressionError", "Mend the expression; ?? gives a fallback for a value that is null.",
     .recurs = true},
    {"ObjectRefused", "Give the step's ServiceAccount that right, with a Role and a RoleBinding.",
     .mention = "system:serviceaccount:"},
    {"ObjectFailed", "The object is still there; look at it with kubectl describe."},
    {"RepeatLimit", "Raise repeat.limit, or find why until stays false."},
    {"TooManyItems", "Give each item a batch, or spread the items over child runs.",
     .recurs = true},
    {"QuotaExceeded", "Wait for other pods to end, or raise the quota."},
    {"ServiceAccountMissing", "Create the ServiceAccount, or mend serviceAccountName."},
    {"QueueMissing PipelineMissing WorkspaceMissing", "Create it, or mend its name."},
    {"TemplateMissing", "Apply the template, or mend its name. The run then goes on by itself."},
    {"TemplateDenied",
     "Let the operator get steptemplates, or by a ClusterRole clustersteptemplates. The run then "
     "goes on by itself."},
    {"ServiceEnded", "Keep the service's program in the foreground until it is stopped."},
    {"TooDeep", NULL, .recurs = true}, // its message has the remedy
    {"TooLarge", "Use forEach or child runs, and pass large values as files.", .recurs = true},
    {"StateUnreadable",
     "Run the version of the operator that stored this run, with its CRDs. The run then goes on."},
    {"SystemError", "Read the operator's log, where Pawl is installed. " OPERATOR_PODS},
};

static Remedy find_remedy(Cause cause) {
    for (size_t i = 0; i < COUNT_OF(REMEDIES); i++) {
        if (REMEDIES[i].mention && !text_contains(cause.message, REMEDIES[i].mention))
            continue;
        Span word;
        for (Span rest = span_of(REMEDIES[i].reasons); span_split(&rest, ' ', &word);) {
            if (span_is(word, cause.reason))
                return REMEDIES[i];
        }
    }
    return (Remedy){0};
}

const char *remedy_for(Cause cause) {
    return find_remedy(cause).text;
}

bool reason_recurs(const char *reason) {
    return find_remedy((Cause){reason}).recurs;
}
