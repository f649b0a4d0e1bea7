// Where a step writes its outputs, and the sidecar that prints large ones to its log.
#include "api/merge.h"
#include "pod/draft.h"
#include "pod/outputs.h"

#define TERMINATION_FILE "/dev/termination-log" // the kubelet makes it writable for every user
#define LARGE_OUTPUTS_FILE OUTPUTS_DIRECTORY "/output"
#define TRAP_IS_SET_FILE OUTPUTS_DIRECTORY "/.trap-is-set"
#define STOP_SIGNALS "TERM INT QUIT HUP USR1 USR2 WINCH"

// Prints the outputs when it is told to stop, by whichever signal the image names. It waits on a
// stopped child, as the image need not have `sleep`. `head` spares the log an oversized file.
//
// Some versions of containerd drop what is still in the pipes to the log when a container exits.
// With pages of 4 KiB those hold 160 KiB at most, so once that many blanks are written, the end
// delimiter has left them. Larger pages make larger pipes, which this does not fill.
static const char OUTPUTS_SCRIPT[] =
    "exec 2>/dev/null\n"
    "show() {\n"
    "  trap '' " STOP_SIGNALS "\n"
    "  echo " OUTPUTS_BEGIN_DELIMITER "\n"
    "  head -c 300000 " LARGE_OUTPUTS_FILE " || cat " LARGE_OUTPUTS_FILE "\n"
    "  echo; echo " OUTPUTS_END_DELIMITER "\n"
    "  blanks='     '; while [ ${#blanks} -lt 163840 ]; do blanks=$blanks$blanks; done\n"
    "  echo \"$blanks\"; exit 0\n"
    "}\n"
    "trap show " STOP_SIGNALS "\n"
    "true >" TRAP_IS_SET_FILE "\n"
    "sh -c 'kill -s STOP $$' & wait\n";

// `main` may end before the sidecar has set its trap, and a signal sent then would be lost. In an
// image without `sleep` the loop spins for that moment, and would print "not found" at each turn.
static const char OUTPUTS_PRE_STOP[] =
    "until [ -e " TRAP_IS_SET_FILE " ]; do sleep 1; done 2>/dev/null";

const char *draft_output_file(const PodDraft *draft) {
    const Json *own = main_container_of(json_get(draft->template, "spec"));
    const char *path = json_get_string(own, "terminationMessagePath");
    // A warm pod's wrapper empties only the usual file between attempts.
    if (draft->recipe->has_large_outputs || (draft->is_warm && path))
        return draft->recipe->helper ? HELPER_OUTPUT_FILE : LARGE_OUTPUTS_FILE;
    return text_or(path, TERMINATION_FILE);
}

void draft_add_outputs_volume(PodDraft *draft) {
    draft_add_volume(draft, OUTPUTS_CONTAINER, "emptyDir", OUTPUTS_DIRECTORY);
}

void draft_add_outputs_sidecar(PodDraft *draft) {
    static const char *const INHERITED[] = {"image", "imagePullPolicy", "securityContext"};
    Arena *arena = draft->arena;
    Json *base = json_new_object(arena);
    Json *sidecar = append_named(json_edit_list(base, "initContainers"), OUTPUTS_CONTAINER);
    for (size_t i = 0; i < COUNT_OF(INHERITED); i++)
        json_put(sidecar, INHERITED[i], json_get(draft->main, INHERITED[i]));
    json_put_string(sidecar, "restartPolicy", "Always");
    Json *command = string_list(arena, (const char *[]){"sh", "-c"}, 2);
    json_append(command, without_expansion(arena, span_of(OUTPUTS_SCRIPT)));
    json_set(sidecar, "command", command);
    Json *hook = json_edit_object(json_edit_object(sidecar, "lifecycle"), "preStop");
    json_set(json_edit_object(hook, "exec"), "command",
             string_list(arena, (const char *[]){"sh", "-c", OUTPUTS_PRE_STOP}, 3));
    add_mount(sidecar, OUTPUTS_CONTAINER, OUTPUTS_DIRECTORY);
    draft_size_added_container(draft, sidecar, (Needs){"50m", "32Mi", "8Mi"});
    json_set(draft->spec, "initContainers",
             json_get(merge_pod_specs(arena, base, draft->spec), "initContainers"));
}
