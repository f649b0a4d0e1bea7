#include "environment/manifests.h"

#include "api/names.h"
#include "pod/build.h"
#include "pod/digest.h"

#include <inttypes.h>

#define FILES_VOLUME "pawl-environment"

const char *replica_host(Arena *arena, const char *role, int64_t index) {
    return text_format(arena, "%s-%" PRId64, role, index);
}

static void add_files(Arena *arena, Json *spec) {
    static const Label FILES[] = {{"state", ANNOTATION_STATE},
                                  {"runNumber", ANNOTATION_RUN_NUMBER},
                                  {"params.json", ANNOTATION_PARAMS},
                                  {"peers.json", ANNOTATION_PEERS}};
    Json *volume = json_append_object(json_edit_list(spec, "volumes"));
    json_put_string(volume, "name", FILES_VOLUME);
    Json *items = json_edit_list(json_edit_object(volume, "downwardAPI"), "items");
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        Json *item = json_append_object(items);
        json_put_string(item, "path", FILES[i].key);
        json_put_string(json_edit_object(item, "fieldRef"), "fieldPath",
                        text_format(arena, "metadata.annotations['%s']", FILES[i].value));
    }
    Json *main = json_append_object(json_edit_list(spec, "containers"));
    json_put_string(main, "name", MAIN_CONTAINER);
    Json *mount = json_append_object(json_edit_list(main, "volumeMounts"));
    json_put_string(mount, "name", FILES_VOLUME);
    json_put_string(mount, "mountPath", "/pawl/environment");
}

Json *role_pod(Arena *arena, const Json *role, int64_t index, Json *manifest, Error *error) {
    const char *name = text_or(json_get_string(role, "name"), "");
    const char *environment =
        json_get_string(json_path(manifest, "metadata.labels"), LABEL_ENVIRONMENT);
    object_set_label(manifest, LABEL_ROLE, name);
    object_set_label(manifest, LABEL_INDEX, text_format(arena, "%" PRId64, index));
    Json *spec = json_edit_object(manifest, "spec");
    json_put_string(spec, "hostname", replica_host(arena, name, index));
    json_put_string(spec, "subdomain", environment);
    add_files(arena, spec);

    PodRecipe recipe = {manifest, role, ROLE_RESTART_POLICY};
    for (JsonMember input = json_members(json_get(role, "inputs")); json_next(&input);)
        VECTOR_PUSH(arena, &recipe.variables, (PodInput){input.key, input.value, "its value"});
    VECTOR_PUSH(arena, &recipe.variables, (PodInput){"PAWL_ROLE", json_new_string(arena, name)});
    VECTOR_PUSH(arena, &recipe.variables, (PodInput){"PAWL_INDEX", json_new_int(arena, index)});
    const Json *trace =
        json_get(json_path(manifest, "metadata.annotations"), ANNOTATION_TRACEPARENT);
    if (trace)
        VECTOR_PUSH(arena, &recipe.variables, (PodInput){"TRACEPARENT", trace});
    const char *reason = NULL;
    return pod_build(arena, &recipe, &reason, error);
}

const Json *environment_service(Arena *arena, const Object *environment) {
    Json *service = object_new_owned(arena, KIND_SERVICE, environment->name, environment);
    object_set_label(service, LABEL_ENVIRONMENT, environment->name);
    Json *spec = json_edit_object(service, "spec");
    json_put_string(spec, "clusterIP", "None");
    json_set_bool(spec, "publishNotReadyAddresses", true);
    json_put_string(json_edit_object(spec, "selector"), LABEL_ENVIRONMENT, environment->name);
    return service;
}
