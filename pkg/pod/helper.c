// Adds the helper to a step's pod.
//
// It is a plain container, as an init container or a native sidecar would cost a second or two. It
// stands first, and the kubelet starts `main` only when its postStart hook has installed the
// wrapper. A `main` whose command is unknown cannot be made to wait, so an init container fetches
// its inputs.
#include "api/merge.h"
#include "pod/draft.h"
#include "pod/helper_claim.h"
#include "pod/helper_container.h"
#include "pod/helper_state.h"
#include "pod/outputs.h"

#define SIGNALS_VOLUME "pawl-signals"
#define TEMPORARY_VOLUME "pawl-tmp"

enum {
    JOB_PIECE_BYTES = 60 * 1024, // under a variable's limit even if every byte is a doubled $
    JOB_MAX_BYTES = 1024 * 1024,
};

static const Needs HELPER_NEEDS = {"200m", "96Mi", "8Mi"};

bool draft_is_wrapped(const PodDraft *draft) {
    return draft->recipe->helper && draft->recipe->helper->job.is_wrapped;
}

static bool has_outputs(const PodDraft *draft) {
    return draft->recipe->helper->job.outputs.count || draft->recipe->has_large_outputs;
}

void draft_add_helper_volumes(PodDraft *draft) {
    if (has_outputs(draft) || draft->is_warm)
        draft_add_volume(draft, OUTPUTS_CONTAINER, "emptyDir", OUTPUTS_DIRECTORY);
}

static bool is_helpers(const Json *container) {
    return text_equal(json_get_string(container, "name"), HELPER_CONTAINER);
}

// The user's settings for the helper, which are no container of their own.
static const Json *take_overrides(PodDraft *draft) {
    const Json *containers = json_get(draft->spec, "containers");
    const Json *overrides = json_find(containers, "name", HELPER_CONTAINER);
    Json *others = json_new_list(draft->arena);
    for (size_t i = 0; i < json_count(containers); i++)
        if (!is_helpers(json_at(containers, i)))
            json_append(others, json_at(containers, i));
    json_set(draft->spec, "containers", others);
    return overrides;
}

static void put_first(PodDraft *draft, const char *list, const Json *container) {
    Json *containers = json_new_list(draft->arena);
    json_append(containers, container);
    for (size_t i = 0; i < json_count(json_get(draft->spec, list)); i++)
        json_append(containers, json_at(json_get(draft->spec, list), i));
    json_set(draft->spec, list, containers);
}

static void add_signals(PodDraft *draft, Json *container) {
    const Label signals[] = {draft->is_warm ? (Label){SIGNAL_TOKEN_HASH, ANNOTATION_WARM_TOKEN_HASH}
                                            : (Label){SIGNAL_MAIN_EXIT, ANNOTATION_MAIN_EXIT},
                             {SIGNAL_DISMISSED, ANNOTATION_DISMISSED}};
    Json *items =
        json_edit_list(draft_add_unmounted_volume(draft, SIGNALS_VOLUME, "downwardAPI"), "items");
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        Json *item = json_append_object(items);
        json_put_string(item, "path", signals[i].key);
        json_put_string(json_edit_object(item, "fieldRef"), "fieldPath",
                        text_format(draft->arena, "metadata.annotations['%s']", signals[i].value));
    }
    add_mount(container, SIGNALS_VOLUME, SIGNALS_DIRECTORY);
}

static bool is_on_main_volume(const PodDraft *draft, const char *path) {
    const Json *mounts = json_get(draft->main, "volumeMounts");
    for (size_t i = 0; i < json_count(mounts); i++)
        if (path_is_within(path, json_get_string(json_at(mounts, i), "mountPath")))
            return true;
    return false;
}

static bool mount_matters(const Job *job, const char *at) {
    for (size_t i = 0; i < job->outputs.count; i++)
        if (path_is_within(job->outputs.items[i].path, at) ||
            path_is_within(at, job->outputs.items[i].path))
            return true;
    return job->output_file && path_is_within(job->output_file, at);
}

// So that the helper can read the outputs of a `main` that it does not run in.
static void share_main_volumes(PodDraft *draft, const Job *job, Json *container) {
    for (size_t i = 0; i < job->outputs.count; i++)
        if (!is_on_main_volume(draft, job->outputs.items[i].path) &&
            !is_on_main_volume(draft, "/tmp"))
            draft_add_volume(draft, TEMPORARY_VOLUME, "emptyDir", "/tmp");
    const Json *mounts = json_get(draft->main, "volumeMounts");
    for (size_t i = 0; i < json_count(mounts); i++) {
        const char *at = text_or(json_get_string(json_at(mounts, i), "mountPath"), "");
        if (!mount_matters(job, at))
            continue;
        Json *mount = json_shallow_copy(draft->arena, json_at(mounts, i));
        json_put_string(mount, "mountPath",
                        text_format(draft->arena, MAIN_VOLUMES_DIRECTORY "%s", at));
        json_remove(mount, "mountPropagation");
        json_append(json_edit_list(container, "volumeMounts"), mount);
    }
}

static void wrap_main(PodDraft *draft, Json *container) {
    Arena *arena = draft->arena;
    const char *words[] = {WRAPPER_PROGRAM, draft->is_warm ? WRAPPER_WARM_FLAG : WRAPPER_SOCKET};
    Json *command = string_list(arena, words, COUNT_OF(words));
    const Json *own = json_get(draft->main, "command");
    for (size_t i = 0; i < json_count(own); i++)
        json_append(command, json_at(own, i));
    json_set(draft->main, "command", command);
    Json *mount = append_named(json_edit_list(draft->main, "volumeMounts"), HELPER_CONTAINER);
    json_put_string(mount, "mountPath", HELPER_DIRECTORY);
    json_set_bool(mount, "readOnly", true);
    Json *hook = json_edit_object(json_edit_object(container, "lifecycle"), "postStart");
    json_set(json_edit_object(hook, "exec"), "command",
             string_list(arena, (const char *[]){HELPER_PROGRAM, "install"}, 2));
}

// Without a wrapper, it can read what `main` keeps to itself only as the same user.
static void take_user_of_main(const PodDraft *draft, Json *container) {
    const Json *user = json_path(draft->main, "securityContext.runAsUser");
    Json *security = json_edit_object(container, "securityContext");
    if (!user)
        return;
    json_set(security, "runAsUser", user);
    json_set_bool(security, "runAsNonRoot", json_int(user, 0) != 0);
}

const char *draft_encode_job(PodDraft *draft, const Job *job) {
    const char *text = job_encode(draft->arena, job);
    if (strlen(text) <= JOB_MAX_BYTES)
        return text;
    error_set(draft->error, ERROR_INVALID,
              "inputFiles: their values take more than 1 MiB, as some 7,000 files do; gather them "
              "in stages");
    return NULL;
}

static bool add_job(PodDraft *draft, Json *container, Job *job) {
    Arena *arena = draft->arena;
    job->places.items = arena_copy(arena, job->places.items, job->places.count * sizeof(JobPlace));
    for (JobPlace *place = job->places.items; place < job->places.items + job->places.count;
         place++)
        place->mount = helper_mount_location(arena, draft->spec, container, place->home.location);
    const char *text = draft_encode_job(draft, job);
    if (!text)
        return false;
    Span rest = span_of(text);
    for (int number = 0; rest.length; number++) {
        char *piece = text_from_span(arena, (Span){rest.data, MIN(rest.length, JOB_PIECE_BYTES)});
        text_drop_cut_character(piece);
        helper_set_variable(arena, container, text_format(arena, JOB_VARIABLE_PREFIX "%d", number),
                            piece);
        rest = (Span){rest.data + strlen(piece), rest.length - strlen(piece)};
    }
    return true;
}

// NULL if its job is too large.
static Json *new_container(PodDraft *draft, const char *subcommand, Job job) {
    Json *container =
        helper_container(draft->arena, draft->recipe->helper->image, subcommand, draft->spec);
    draft_size_added_container(draft, container, HELPER_NEEDS);
    add_mount(container, HELPER_CONTAINER, HELPER_DIRECTORY);
    if (job.inputs.count || draft->is_warm)
        add_mount(container, INPUTS_VOLUME, JOB_INPUTS_DIRECTORY);
    if (!job.is_wrapped)
        take_user_of_main(draft, container);
    return add_job(draft, container, &job) ? container : NULL;
}

// It comes before the user's init containers, so those can mount the inputs too.
static bool add_fetcher(PodDraft *draft, Job job, const Json *overrides) {
    job.outputs.count = 0;
    job.output_file = NULL;
    Json *container = new_container(draft, "fetch", job);
    if (!container)
        return false;
    container =
        json_shallow_copy(draft->arena, merge_containers(draft->arena, container, overrides));
    json_put_string(container, "name", FETCH_CONTAINER);
    put_first(draft, "initContainers", container);
    return true;
}

static bool add_attendant(PodDraft *draft, Job job, const Json *overrides) {
    if (!job.is_wrapped)
        job.inputs.count = 0;
    // Each attempt names its own, so a step that only reads files can share a pod with one that
    // writes.
    if (draft->is_warm)
        job.home = NULL;
    Json *container = new_container(draft, draft->is_warm ? "warm" : "attend", job);
    if (!container)
        return false;
    if (draft->is_warm)
        draft_let_helper_take_calls(draft, container);
    add_signals(draft, container);
    if (job.is_wrapped)
        wrap_main(draft, container);
    else
        share_main_volumes(draft, &job, container);
    put_first(draft, "containers", merge_containers(draft->arena, container, overrides));
    object_set_annotation(draft->recipe->manifest, "kubectl.kubernetes.io/default-container",
                          MAIN_CONTAINER);
    return true;
}

bool draft_add_helper(PodDraft *draft) {
    const PodHelper *helper = draft->recipe->helper;
    const Json *overrides = take_overrides(draft);
    if (!helper)
        return true;
    Job job = helper->job;
    job.output_file = draft->recipe->has_large_outputs ? HELPER_OUTPUT_FILE : NULL;
    draft_add_unmounted_volume(draft, HELPER_CONTAINER, "emptyDir");
    const JobPlace *home = job_place(&job, job.home);
    if (home && json_has(home->home.location, "claimName"))
        draft_open_claim_to_helper(draft, json_get_string(home->home.location, "claimName"));
    if (helper->single_node_store)
        helper_share_node(draft->recipe->manifest, draft->spec, LABEL_STORE_NODE,
                          helper->single_node_store);
    if (!job.is_wrapped && job.inputs.count && !add_fetcher(draft, job, overrides))
        return false;
    return (!job.is_wrapped && !has_outputs(draft)) || add_attendant(draft, job, overrides);
}
