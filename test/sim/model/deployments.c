#include "model/deployments.h"

#include "api/object.h"
#include "base/hash.h"
#include "model/registry.h"

#include <inttypes.h>

#define LABEL_TEMPLATE "pod-template-hash"

enum { LONGEST_LAG_MS = 50, HASH_DIGITS = 10 };

typedef struct {
    Sim *sim;
    Alarm alarm;
    int64_t pods_made;
} Deployments;

static void create_pod(Deployments *model, Arena *arena, const Stored *deployment,
                       const char *hash) {
    const Json *template = json_get(deployment->spec, "template");
    const char *name = text_format(arena, "%s-%" PRId64, deployment->name, ++model->pods_made);
    Json *pod = object_new(arena, KIND_POD, deployment->namespace, name);
    json_put(json_edit_object(pod, "metadata"), "labels", json_path(template, "metadata.labels"));
    object_set_label(pod, LABEL_TEMPLATE, hash);
    object_set_owner(pod, &(Object){KIND_DEPLOYMENT, .name = deployment->name, deployment->uid});
    json_set(pod, "spec", json_get(template, "spec"));
    registry_create((Write){model->sim, arena}, KIND_POD, deployment->namespace, pod);
}

static bool is_ready(const Stored *pod) {
    const Json *ready = json_find(json_get(pod->status, "conditions"), "type", "Ready");
    return text_equal(json_get_string(ready, "status"), "True");
}

static void reconcile(Deployments *model, Arena *arena, const Stored *deployment) {
    Sim *sim = model->sim;
    const char *template = json_encode_sorted(arena, json_get(deployment->spec, "template"));
    const char *hash = hash_hex(arena, span_of(template), HASH_DIGITS);
    int64_t missing = json_get_int(deployment->spec, "replicas", 1);
    int64_t ready = 0;
    bool has_old_pods = false;
    StoredList pods = etcd_list(sim, arena, KIND_POD);
    for (size_t i = 0; i < pods.count; i++) {
        const Stored *pod = pods.items[i];
        if (!text_equal(json_get_string(stored_controller(pod), "uid"), deployment->uid))
            continue;
        bool is_current = text_equal(stored_label(pod, LABEL_TEMPLATE), hash);
        has_old_pods |= !is_current;
        if (stored_is_deleting(pod))
            continue;
        if (is_current && missing > 0 && !stored_pod_is_finished(pod)) {
            missing--;
            ready += is_ready(pod);
        } else {
            registry_remove(sim, pod, NULL, -1);
        }
    }
    for (; missing > 0 && !has_old_pods; missing--)
        create_pod(model, arena, deployment, hash);
    if (ready != json_get_int(deployment->status, "readyReplicas", 0)) {
        Json *status = json_new_object(arena);
        json_put_count(status, "readyReplicas", ready);
        registry_set_status(sim, deployment, status);
    }
}

static void sweep(void *context) {
    Deployments *model = context;
    Sim *sim = model->sim;
    if (sim->now_ms < sim->down_until_ms) {
        alarm_set(sim, &model->alarm, sim->down_until_ms - sim->now_ms);
        return;
    }
    Arena *arena = arena_new(ARENA_UNLIMITED);
    StoredList all = etcd_list(sim, arena, KIND_DEPLOYMENT);
    for (size_t i = 0; i < all.count; i++)
        if (!stored_is_deleting(all.items[i]))
            reconcile(model, arena, all.items[i]);
    arena_free(arena);
}

static void on_change(void *context, const Change *change) {
    Deployments *model = context;
    const Stored *stored = change->after;
    bool matters = stored->kind == KIND_DEPLOYMENT || stored_label(stored, LABEL_TEMPLATE);
    if (matters && !alarm_is_set(&model->alarm))
        alarm_set(model->sim, &model->alarm, sim_between(model->sim, 1, LONGEST_LAG_MS));
}

void deployments_start(Sim *sim) {
    Deployments *model = ARENA_NEW(sim->arena, Deployments);
    *model = (Deployments){sim, {sweep, model}};
    sim_add_model(sim, (Model){model, .on_change = on_change});
}
