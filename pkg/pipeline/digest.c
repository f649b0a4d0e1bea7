#include "pipeline/digest.h"

#include "base/json_slice.h"
#include "pipeline/pipeline.h"
#include "pipeline/spec.h"

static const Json *parse_member(Arena *arena, Span object, const char *key) {
    return json_parse_or_null(arena, json_slice_get(object, key));
}

static const Json *slowest_cursor(const Json *cursors, const char *upstream) {
    const Json *slowest = NULL;
    for (size_t i = 0; i < json_count(cursors); i++) {
        const Json *cursor = json_at(cursors, i);
        if (text_equal(json_get_string(cursor, "pipeline"), upstream) &&
            (!slowest || json_get_int(cursor, "seen", 0) < json_get_int(slowest, "seen", 0)))
            slowest = cursor;
    }
    return slowest;
}

void pipeline_digest(Arena *arena, Arena *scratch, Object *object) {
    PipelineDigest *digest = ARENA_NEW(arena, PipelineDigest);
    digest->is_suspended = span_is(json_slice_get(object->spec, "suspend"), "true");
    digest->is_failed = span_is(json_slice_get(object->status, "phase"), "\"Failed\"");
    digest->is_in_cycle =
        span_is(json_slice_get(object->status, "reason"), "\"" REASON_TRIGGER_CYCLE "\"");

    const Json *triggers = parse_member(scratch, object->spec, "triggers");
    const Json *cursors = parse_member(scratch, object->status, "cursors");
    for (size_t i = 0; i < json_count(triggers); i++) {
        TextList names = trigger_upstreams(scratch, json_at(triggers, i));
        for (size_t j = 0; j < names.count; j++) {
            if (text_equal(names.items[j], object->name))
                continue;
            const Json *cursor = slowest_cursor(cursors, names.items[j]);
            VECTOR_PUSH(arena, &digest->subscriptions,
                        (Subscription){text_copy(arena, names.items[j]),
                                       text_copy(arena, json_get_string(cursor, "uid")),
                                       json_get_int(cursor, "seen", 0)});
            object_link(arena, object, (Reference){KIND_PIPELINE, names.items[j]});
        }
    }

    Span runs = json_slice_get(object->status, "notified");
    for (JsonSlice each = json_slice_open(runs); json_slice_next(&each);) {
        const char *name = json_parse_string(arena, each.value);
        // The names differ, so object_link's search for each among the others is spared.
        if (name)
            VECTOR_PUSH(arena, &object->links, (Reference){KIND_WORKFLOW, name});
    }
    object->digest = digest;
}

void deployment_digest(Arena *arena, Arena *scratch, Object *object) {
    const Json *status = json_parse_or_null(scratch, object->status);
    const Json *failure = json_find(json_get(status, "conditions"), "type", "ReplicaFailure");
    DeploymentDigest *digest = ARENA_NEW(arena, DeploymentDigest);
    digest->replicas = json_int(parse_member(scratch, object->spec, "replicas"), 1);
    digest->ready = json_get_int(status, "readyReplicas", 0);
    if (text_equal(json_get_string(failure, "status"), "True"))
        digest->failure = text_copy(arena, json_get_string(failure, "message"));
    object->digest = digest;
    object->spec = object->status = (Span){0};
}
