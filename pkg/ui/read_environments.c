// Environments, with their replicas.
#include "api/names.h"
#include "ui/encode.h"
#include "ui/views.h"
#include "view/attempts.h"
#include "view/object_views.h"
#include "view/objects.h"

#include <stdlib.h>

typedef VECTOR(ReplicaView) Replicas;

static Json *encode_environment(Arena *arena, const Json *object, const EnvironmentView *view) {
    Json *json = encode_object(arena, object, view->heading, &view->advice);
    set_text(arena, json, "desiredState", view->desired_state);
    set_text(arena, json, "transition", string_at(object, "status.transition.name"));
    json_set_int(json, "runNumber", json_int(json_path(object, "status.runNumber"), 0));
    int64_t ready = 0, replicas = 0;
    for (size_t i = 0; i < view->roles.count; i++) {
        ready += view->roles.items[i].ready;
        replicas += view->roles.items[i].replicas;
    }
    json_set_int(json, "ready", ready);
    json_set_int(json, "replicas", replicas);
    return json;
}

const Json *read_environments(Reading *reading) {
    Arena *arena = reading->arena;
    const Json *objects = reading_list(reading, KIND_ENVIRONMENT);
    if (!objects)
        return NULL;
    Json *json = json_new_object(arena), *items = json_edit_list(json, "items");
    for (size_t i = 0; i < json_count(objects); i++) {
        EnvironmentView view = environment_view(arena, json_at(objects, i), reading->now);
        json_append(items, encode_environment(arena, json_at(objects, i), &view));
    }
    return json;
}

static int compare_replicas(const void *left, const void *right) {
    return strverscmp(((const ReplicaView *)left)->name, ((const ReplicaView *)right)->name);
}

static Replicas replicas_of(Reading *reading, const char *environment) {
    FeedKey key = {KIND_POD, reading->namespace,
                   text_format(reading->arena, LABEL_ENVIRONMENT "=%s," LABEL_ROLE, environment)};
    Replicas replicas = {0};
    FOR_EACH_ENTRY(entry, reading_use(reading, key)) {
        if (!entry->digest) {
            ReplicaView view = replica_view(entry->arena, entry->text);
            entry->digest = arena_copy(entry->arena, &view, sizeof view);
        }
        VECTOR_PUSH(reading->arena, &replicas, *(const ReplicaView *)entry->digest);
    }
    if (replicas.count > 1)
        qsort(replicas.items, replicas.count, sizeof *replicas.items, compare_replicas);
    return replicas;
}

static Json *encode_role(Arena *arena, const RoleView *role, const Replicas *replicas) {
    Json *json = json_new_object(arena);
    set_text(arena, json, "name", role->name);
    json_set_int(json, "ready", role->ready);
    json_set_int(json, "replicas", role->replicas);
    json_set_int(json, "failures", role->failures);
    json_set_bool(json, "isCritical", role->is_critical);
    set_text(arena, json, "lastFailure", role->last_failure);
    Json *pods = json_edit_list(json, "pods");
    for (size_t i = 0; i < replicas->count; i++) {
        const ReplicaView *replica = &replicas->items[i];
        if (!text_equal(replica->role, role->name))
            continue;
        Json *pod = json_append_object(pods);
        set_text(arena, pod, "name", replica->name);
        json_set(pod, "phase", encode_phase(arena, replica->phase));
        json_set_bool(pod, "isReady", replica->is_ready);
        set_text(arena, pod, "node", replica->node);
        set_text(arena, pod, "cause", replica->cause);
    }
    return json;
}

static void add_history(Arena *arena, Json *json, const EnvironmentView *view) {
    Json *hook_runs = json_edit_list(json, "hookRuns");
    for (size_t i = 0; i < view->hook_runs.count; i++) {
        const HookRunView *hook_run = &view->hook_runs.items[i];
        Json *entry = json_append_object(hook_runs);
        set_text(arena, entry, "hook", text_or(hook_run->hook, ""));
        set_text(arena, entry, "run", text_or(hook_run->workflow, ""));
        json_set(entry, "phase", encode_phase(arena, hook_run->phase));
    }
    Json *runs = json_edit_list(json, "runs");
    for (size_t i = 0; i < view->runs.count; i++) {
        Json *entry = json_append_object(runs);
        json_set_int(entry, "number", view->runs.items[i].number);
        json_set(entry, "interval", encode_interval(arena, view->runs.items[i].interval));
        set_text(arena, entry, "cause", view->runs.items[i].cause);
    }
}

const Json *read_environment(Reading *reading) {
    Arena *arena = reading->arena;
    const Json *object = reading_object(reading, KIND_ENVIRONMENT, "name");
    if (!object)
        return NULL;
    EnvironmentView view = environment_view(arena, object, reading->now);
    Replicas replicas = replicas_of(reading, name_of(object));
    Json *json = encode_environment(arena, object, &view);
    json_set(json, "advice", encode_advice(reading, &view.advice));
    json_set(json, "params", encode_values(arena, json_path(object, "spec.params")));
    Json *roles = json_edit_list(json, "roles");
    for (size_t i = 0; i < view.roles.count; i++)
        json_append(roles, encode_role(arena, &view.roles.items[i], &replicas));
    add_history(arena, json, &view);
    return json;
}
