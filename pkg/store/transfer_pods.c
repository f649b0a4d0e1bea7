#include "store/transfer_pods.h"

#include "api/names.h"
#include "pod/draft.h"
#include "pod/verdict.h"

#define LABEL_TRANSFER "pawl.dev/transfer"
#define LABEL_TRANSFER_PATH "/metadata/labels/pawl.dev~1transfer"
#define AWAITS_IMAGE "awaits-image"
#define HAS_IMAGE "true"
#define GATE "pawl.dev/helper-image"
#define NO_IMAGE "helper.invalid/pawl:unknown"

#define START_LIMIT_MS (5 * MINUTE_MS)

Json *transfer_pod_build(Arena *arena, const char *namespace, const char *name, StorePod pod) {
    bool awaits_image = !pod.image;
    pod.image = text_or(pod.image, NO_IMAGE);
    pod.subcommand = "await";
    Json *manifest = object_new(arena, KIND_POD, namespace, name);
    object_set_label(manifest, LABEL_COMPLETED, "false");
    object_set_label(manifest, LABEL_TRANSFER, awaits_image ? AWAITS_IMAGE : HAS_IMAGE);
    store_pod_build(arena, manifest, &pod);
    if (awaits_image)
        append_named(json_edit_list(json_edit_object(manifest, "spec"), "schedulingGates"), GATE);
    return manifest;
}

bool is_transfer_pod(const Object *object) {
    return object->kind == KIND_POD && object->owner.kind == KIND_NONE &&
           object_label(object, LABEL_TRANSFER);
}

static void name_image(Plan *plan, const char *image) {
    const Object *pod = plan->snapshot->self;
    const char *const operations[][3] = {
        {"test", "/metadata/uid", pod->uid},
        {"test", "/spec/containers/0/image", NO_IMAGE},
        {"replace", "/spec/containers/0/image", image},
        {"test", "/spec/schedulingGates/0/name", GATE},
        {"remove", "/spec/schedulingGates/0"},
        {"replace", LABEL_TRANSFER_PATH, HAS_IMAGE},
    };
    Json *patch = json_new_list(plan->arena);
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        patch_add_operation(patch, operations[i][0], operations[i][1],
                            json_new_string(plan->arena, operations[i][2]));
    plan_ask(plan, (Request){VERB_JSON_PATCH, KIND_POD, pod->name, pod->uid, patch});
}

void transfer_pod_plan(Plan *plan) {
    const Snapshot *snapshot = plan->snapshot;
    const Object *pod = snapshot->self;
    if (object_is_deleting(pod))
        return;
    Timeouts limits = {.start_ms = START_LIMIT_MS, .schedule_ms = START_LIMIT_MS};
    Verdict verdict = pod_verdict(plan->arena, pod, &limits, snapshot->now);
    plan_wake_at(plan, verdict.deadline);
    const char *image = snapshot->settings->helper_image;
    if (verdict.kind > VERDICT_RUNNING)
        plan_delete(plan, pod);
    else if (image && text_equal(object_label(pod, LABEL_TRANSFER), AWAITS_IMAGE))
        name_image(plan, image);
}
