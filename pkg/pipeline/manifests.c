#include "pipeline/manifests.h"

#include "api/names.h"
#include "pod/build.h"
#include "pod/digest.h"

#include <ctype.h>
#include <string.h>

enum { PROBE_PERIOD_S = 2 };

const char *workers_name(Arena *arena, const Object *pipeline) {
    const char *name = text_format(arena, "%s-workers", pipeline->name);
    bool fits =
        islower((unsigned char)*name) && !strchr(name, '.') && strlen(name) <= NAME_MAX_LENGTH;
    return fits ? name : object_name_for(arena, name, pipeline->name);
}

// Without a probe, a worker would be ready before it listens.
static const Json *with_probe(Arena *arena, const Json *written) {
    const Json *containers = json_path(written, "pod.spec.containers");
    if (!json_get(written, "port") || json_get(written, "readinessProbe") ||
        json_get(json_find(containers, "name", MAIN_CONTAINER), "readinessProbe"))
        return written;
    Json *fields = json_shallow_copy(arena, written);
    Json *probe = json_edit_object(fields, "readinessProbe");
    json_set(json_edit_object(probe, "tcpSocket"), "port", json_get(written, "port"));
    json_set_int(probe, "periodSeconds", PROBE_PERIOD_S);
    return fields;
}

static Json *new_object(Arena *arena, Kind kind, const Object *pipeline, const char *revision) {
    Json *manifest = object_new_owned(arena, kind, workers_name(arena, pipeline), pipeline);
    object_set_label(manifest, LABEL_PIPELINE, pipeline->name);
    object_set_label(manifest, LABEL_REVISION, revision);
    return manifest;
}

Json *workers_deployment(Arena *arena, const Object *pipeline, const Json *written,
                         const char *revision, int64_t replicas) {
    Json *base = json_new_object(arena);
    object_set_label(base, LABEL_COMPLETED, "false");
    object_set_label(base, LABEL_PIPELINE, pipeline->name);
    object_set_label(base, LABEL_WORKERS, pipeline->uid);
    object_set_label(base, LABEL_REVISION, revision);
    PodRecipe recipe = {
        .manifest = base, .fields = with_probe(arena, written), .restart_policy = "Always"};
    const char *reason = NULL;
    Error error;
    Json *template = pod_build(arena, &recipe, &reason, &error);
    CHECK(template);

    Json *manifest = new_object(arena, KIND_DEPLOYMENT, pipeline, revision);
    Json *spec = json_edit_object(manifest, "spec");
    json_set_int(spec, "replicas", replicas);
    json_set_int(spec, "revisionHistoryLimit", 0);
    // Old and new never serve together, nor compete for a scarce device.
    json_put_string(json_edit_object(spec, "strategy"), "type", "Recreate");
    json_put_string(json_edit_object(json_edit_object(spec, "selector"), "matchLabels"),
                    LABEL_WORKERS, pipeline->uid);
    json_set(spec, "template", template);
    return manifest;
}

const char *service_revision(Arena *arena, int64_t port) {
    return port ? text_format(arena, "port-%d", (int)port) : "headless";
}

Json *workers_service(Arena *arena, const Object *pipeline, int64_t port) {
    Json *manifest = new_object(arena, KIND_SERVICE, pipeline, service_revision(arena, port));
    Json *spec = json_edit_object(manifest, "spec");
    json_put_string(json_edit_object(spec, "selector"), LABEL_WORKERS, pipeline->uid);
    if (port)
        json_set_int(json_append_object(json_edit_list(spec, "ports")), "port", port);
    else
        json_put_string(spec, "clusterIP", "None");
    return manifest;
}
