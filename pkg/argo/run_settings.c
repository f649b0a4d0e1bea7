#include "argo/call.h"
#include "argo/container.h"
#include "argo/run.h"
#include "base/quantity.h"

#include <inttypes.h>

// A child run works out what it inherits from its own params, which are not the workflow's.
static bool has_other_params(const Site *site) {
    return site->manifest->has_child_runs && site->reach == REACH_RUN;
}

static const Json *pod_metadata(const Site *site, Marks *marks) {
    const Json *given = json_get(site->manifest->spec, "podMetadata");
    Json *metadata = json_new_object(site->arena);
    for (JsonMember sort = json_members(given); json_next(&sort);) {
        for (JsonMember each = json_members(sort.value); json_next(&each);) {
            const Site *at = site_at(site, "podMetadata.%s.%s", sort.key, each.key);
            const char *text = marks_put(marks, at, scalar_text(site->arena, each.value));
            if (is_marked(text) && has_other_params(site))
                site_warn(at,
                          "is left out, as child runs cannot read the workflow's params; put it "
                          "in the computed.pod of the steps that need it");
            else
                json_set(json_edit_object(metadata, sort.key), each.key,
                         json_new_string(site->arena, text));
        }
    }
    return metadata;
}

void run_add_defaults(const Site *site, Json *definition) {
    Arena *arena = site->arena;
    const Manifest *manifest = site->manifest;
    Marks marks = {site, .is_pod = true};
    Json *settings = json_shallow_copy(arena, manifest->spec);
    for (size_t i = 0; i < manifest->pushed_fields.count; i++)
        json_remove(settings, manifest->pushed_fields.items[i]);
    for (size_t i = 0; i < manifest->merged_fields.count; i++)
        site_warn(site_at(site, "%s", manifest->merged_fields.items[i]),
                  "a template's own replaces this in Argo, and is merged with it in Pawl; move it "
                  "from defaults to the steps that should have it");
    Json *own = pod_of_settings(site, settings, &marks);
    for (size_t i = 0; i < manifest->lent_volumes.count; i++)
        json_append(json_edit_list(json_edit_object(own, "spec"), "volumes"),
                    marks_put_all(&marks, site_at(site, "volumes"),
                                  json_find(json_get(settings, "volumes"), "name",
                                            manifest->lent_volumes.items[i])));
    Json *pod = json_shallow_copy(arena, pod_with_patch(site, settings, &marks, own));
    if (has_other_params(site) && is_marked(json_encode(arena, pod)))
        site_refuse(site, "its pod settings have tags, which the steps of its child runs could not "
                          "read; move those settings into the templates");
    put_filled(pod, "metadata", pod_metadata(site, &marks));
    Json *defaults = json_new_object(arena);
    pod_put(&marks, pod, defaults);
    if (json_count(json_get(settings, "volumeClaimTemplates")) &&
        manifest->has_pod_without_workspace)
        json_set_bool(defaults, "workspace", false);
    put_filled(definition, "defaults", defaults);
}

static void add_workspace(const Site *outer, Json *definition) {
    Arena *arena = outer->arena;
    const Site *site = site_at(outer, "volumeClaimTemplates");
    const Json *claims = json_get(site->manifest->spec, "volumeClaimTemplates");
    const Json *first = json_get(json_at(claims, 0), "spec");
    if (!json_count(claims))
        return;
    double bytes = 0;
    for (size_t i = 0; i < json_count(claims); i++) {
        const Json *spec = json_get(json_at(claims, i), "spec");
        double size = 0;
        if (!quantity_read(json_path(spec, "resources.requests.storage"), &size) || size > 1e18)
            site_refuse(site_at(site, "[%zu]", i),
                        "needs a fixed resources.requests.storage; write one such as 1Gi");
        if (json_get(spec, "dataSource") || json_get(spec, "dataSourceRef") ||
            json_get(spec, "selector") || json_get(spec, "volumeName"))
            site_refuse(site_at(site, "[%zu]", i),
                        "a workspace starts empty, on any volume; create this "
                        "claim yourself, and name it in volumes");
        bytes += MIN(size, 1e18);
    }
    Json *workspace = json_edit_object(definition, "workspace");
    json_put(workspace, "size", json_path(first, "resources.requests.storage"));
    if (json_count(claims) > 1) {
        json_put_string(workspace, "size",
                        text_format(arena, "%.0fMi", bytes / (1024 * 1024) + 0.49));
        site_warn(site,
                  "a run has one workspace, so these become its directories, with the class and "
                  "access modes of the first; create a claim yourself for one that must differ");
    }
    if (json_get(first, "storageClassName"))
        json_set(workspace, "storageClassName",
                 json_new_string(arena, tags_fixed(site, json_get(first, "storageClassName"))));
    if (!text_equal(json_encode(arena, json_get(first, "accessModes")), "[\"ReadWriteOnce\"]"))
        json_put(workspace, "accessModes", json_get(first, "accessModes"));
}

static void add_ttl(const Site *outer, Json *definition) {
    const Site *site = site_at(outer, "ttlStrategy");
    const Json *strategy = json_get(site->manifest->spec, "ttlStrategy");
    int64_t any_s = json_get_int(strategy, "secondsAfterCompletion", -1);
    int64_t success_s = json_get_int(strategy, "secondsAfterSuccess", any_s);
    int64_t failure_s = json_get_int(strategy, "secondsAfterFailure", any_s);
    bool has_both = success_s >= 0 && failure_s >= 0;
    if (has_both)
        json_set(
            definition, "ttl",
            duration_read(site, text_format(site->arena, "%" PRId64, MAX(success_s, failure_s))));
    if (success_s != failure_s)
        site_warn(site, "one ttl serves every outcome, so %s",
                  has_both ? "the longer time holds for both"
                           : "runs now stay; set ttl to delete them all");
}

static void add_pod_retention(const Site *outer, Json *definition) {
    const Site *site = site_at(outer, "podGC");
    const Json *rule = json_get(site->manifest->spec, "podGC");
    const char *strategy = json_get_string(rule, "strategy");
    if (json_get(rule, "labelSelector") || json_get(rule, "deleteDelayDuration"))
        site_warn(site, "keepPods has no selector and no delay, so pods stay with their run; set "
                        "keepPods or ttl to delete them");
    else if (text_equal(strategy, "OnPodCompletion") || text_equal(strategy, "OnPodSuccess"))
        json_put_string(definition, "keepPods",
                        text_contains(strategy, "Success") ? "Failed" : "None");
    else if (!text_is_empty(strategy))
        site_warn(site, "pods now stay until their run is deleted; set ttl, or keepPods to delete "
                        "each as it ends");
}

void run_add_metadata(const Site *outer, Json *definition) {
    const Manifest *manifest = outer->manifest;
    const Site *site = site_at(outer, "workflowMetadata");
    const Json *own = json_get(manifest->spec, "workflowMetadata");
    const Json *given = json_overlay(
        site->arena,
        manifest->kind == ARGO_CRON ? json_path(manifest->object, "spec.workflowMetadata") : NULL,
        own);
    for (JsonMember sort = json_members(given); json_next(&sort);) {
        if (!text_equal(sort.key, "labels") && !text_equal(sort.key, "annotations")) {
            site_warn(site_at(site, "%s", sort.key),
                      "is left out, as a run takes only fixed labels and "
                      "annotations; select runs by those");
            continue;
        }
        for (JsonMember each = json_members(sort.value); json_next(&each);) {
            const char *text = text_or(scalar_text(site->arena, each.value), "");
            if (has_tags(text))
                site_warn(site_at(site, "%s.%s", sort.key, each.key),
                          "is left out, as it is not fixed; write its value out");
            else
                json_set(json_edit_object(json_edit_object(definition, "metadata"), sort.key),
                         each.key, json_new_string(site->arena, text));
        }
    }
}

static void add_parallelism(const Site *site, Json *definition) {
    const Json *limit = json_get(site->manifest->spec, "parallelism");
    if (!limit)
        return;
    if (json_int(limit, 0) < json_get_int(definition, "parallelism", INT64_MAX))
        json_set(definition, "parallelism", limit);
    if (site->manifest->has_child_runs)
        site_warn(site_at(site, "parallelism"),
                  "a child run counts as one, however many pods it has; "
                  "to limit all pods together, give their steps a Queue");
}

void run_add_settings(const Site *site, Json *definition) {
    const Json *spec = site->manifest->spec;
    const Json *deadline = json_get(spec, "activeDeadlineSeconds");
    if (deadline)
        json_set(definition, "timeout",
                 duration_read(site_at(site, "activeDeadlineSeconds"),
                               scalar_text(site->arena, deadline)));
    json_put(definition, "priority", json_get(spec, "priority"));
    if (json_get_bool(spec, "suspend") && site->manifest->kind == ARGO_WORKFLOW)
        json_set_bool(definition, "suspend", true);
    else if (json_get_bool(spec, "suspend"))
        site_refuse(site_at(site, "suspend"),
                    "a Pipeline's runs cannot start suspended; begin with a suspend template");
    lock_add(site_at(site, "synchronization"), json_get(spec, "synchronization"), definition);
    add_parallelism(site, definition);
    add_workspace(site, definition);
    add_ttl(site, definition);
    if (json_get(definition, "workspace") && !json_get(definition, "ttl") &&
        !json_get(spec, "volumeClaimGC"))
        site_warn(site_at(site, "volumeClaimTemplates"),
                  "Argo deletes the claim when a run succeeds, and Pawl when the run is deleted; "
                  "set ttl");
    add_pod_retention(site, definition);
    run_add_metadata(site, definition);
}
