#include "store/lookup.h"

#include "api/names.h"

#define REASON_STORE_NOT_READY "StoreNotReady"

enum { MOST_ANCESTORS = 64 }; // more than runs can nest, in case owners form a circle

static Cause obstacle_of(Arena *arena, const FileStore *store, const Json *status) {
    const char *claim = json_get_string(store->home.location, "claimName");
    const char *why = NULL;
    if (!store->home.location)
        why = "it needs exactly one of s3 and claimName";
    else if (claim && !text_equal(claim, json_get_string(status, "claimName")))
        why = text_or(json_get_string(status, "message"), "its claim has not been checked yet");
    if (!why)
        return (Cause){0};
    return (Cause){REASON_STORE_NOT_READY,
                   text_format(arena, "Store %s is not ready: %s", store->name, why)};
}

FileStore store_read(Arena *arena, const char *namespace, const char *name, const Json *spec,
                     const Json *status) {
    FileStore store = {STORE_PRESENT,
                       name,
                       .home = layout_of_store(arena, namespace, name, spec),
                       .keeps_logs = json_get_bool(spec, "logs"),
                       .is_single_node = json_get_bool(status, "singleNode"),
                       .removed_before = json_get_time(status, "removedBefore")};
    if (!duration_parse(json_get_string(spec, "retention"), &store.retention_ms))
        store.retention_ms = 0;
    store.obstacle = obstacle_of(arena, &store, status);
    return store;
}

FileStore store_look_up(Plan *plan, const char *name) {
    const Snapshot *snapshot = plan->snapshot;
    Arena *arena = plan->arena;
    name = text_or(name, DEFAULT_STORE);
    const Object *object = plan_peek(plan, KIND_STORE, name);
    if (object) {
        FileStore store =
            store_read(arena, object->namespace, name, json_parse_or_null(arena, object->spec),
                       json_parse_or_null(arena, object->status));
        if (store.obstacle.reason)
            plan_follow(plan, KIND_STORE, name);
        return store;
    }
    const Error *refusal =
        snapshot->refusal ? snapshot->refusal(snapshot->context, KIND_STORE) : NULL;
    if (refusal && refusal->kind == ERROR_DENIED)
        return (FileStore){
            STORE_UNSEEN,
            name,
            {REASON_STORE_NOT_READY,
             text_format(arena, "Store %s cannot be seen: %s", name, refusal->message)}};
    return (FileStore){STORE_ABSENT,
                       name,
                       {REASON_STORE_NOT_READY,
                        text_format(arena, "there is no Store named %s; create it", name)}};
}

bool store_keeps(const FileStore *store, WallTime stored_at, WallTime run_created_at) {
    return store->sight == STORE_PRESENT && stored_at.unix_ms >= store->removed_before.unix_ms &&
           (!store->retention_ms ||
            stored_at.unix_ms >= run_created_at.unix_ms - store->retention_ms);
}

static int64_t label_number(const Object *run, const char *label, int64_t fallback) {
    int64_t number = 0;
    return span_to_int(span_of(object_label(run, label)), &number) ? number : fallback;
}

// A run's ancestors outlast it in the cache, unless they were deleted by force.
static void add_lineage(Plan *plan, const Object *run, int room, LogKey *log) {
    const char *step = object_label(run, LABEL_STEP);
    const Object *parent = room && step && run->owner.kind == KIND_WORKFLOW
                               ? plan_peek(plan, KIND_WORKFLOW, run->owner.name)
                               : NULL;
    if (!parent || !object_is_owned_by(run, parent)) {
        *log = (LogKey){run->name, run->uid, run->created_at};
        return;
    }
    add_lineage(plan, parent, room - 1, log);
    VECTOR_PUSH(plan->arena, &log->steps,
                (LogStep){step, label_number(run, LABEL_INDEX, -1),
                          label_number(run, LABEL_ATTEMPT, 1),
                          object_annotation(run, ANNOTATION_CELL), label_number(run, LABEL_TURN, 0),
                          label_number(run, LABEL_TURN_ATTEMPT, 0)});
}

const char *store_log_key(Plan *plan, const FileStore *store, LogStep attempt) {
    LogKey log;
    add_lineage(plan, plan->snapshot->self, MOST_ANCESTORS, &log);
    VECTOR_PUSH(plan->arena, &log.steps, attempt);
    log.launched_at = plan->snapshot->now;
    return layout_log_key(plan->arena, store->home.root, &log);
}
