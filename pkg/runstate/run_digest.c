#include "runstate/run_digest.h"

#include "api/backup.h"
#include "api/names.h"
#include "api/unreadable.h"
#include "base/json_slice.h"
#include "runstate/run_state.h"

static void digest_tickets(Arena *arena, const Json *entries, Object *object, RunDigest *digest) {
    digest->tickets = tickets_decode(arena, entries);
    for (size_t i = 0; i < json_count(entries); i++)
        object_link(arena, object,
                    (Reference){KIND_QUEUE, json_get_string(json_at(entries, i), "queue")});
}

static void digest_phase(const char *name, RunDigest *digest) {
    digest->phase = run_phase_named(name);
    digest->has_phase = name != NULL;
    digest->is_held = name && !text_equal(name, run_phase_name(digest->phase));
}

void run_digest(Arena *arena, Arena *scratch, Object *object) {
    RunDigest *digest = ARENA_NEW(arena, RunDigest);
    for (JsonSlice each = json_slice_open(object->spec); json_slice_next(&each);) {
        if (span_is(each.key, "pipeline"))
            digest->pipeline = json_parse_string(arena, each.value);
        else if (span_is(each.key, "priority") && !span_to_int(each.value, &digest->priority))
            digest->priority = 0;
        else if (span_is(each.key, "suspend"))
            digest->is_suspended = span_is(each.value, "true");
        else if (span_is(each.key, "cancel"))
            digest->is_cancelled = span_is(each.value, "true");
    }
    for (JsonSlice each = json_slice_open(object->status); json_slice_next(&each);) {
        if (span_is(each.key, "phase"))
            digest_phase(json_parse_string(scratch, each.value), digest);
        else if (span_is(each.key, "reason"))
            digest->reason = json_parse_string(arena, each.value);
        else if (span_is(each.key, "message"))
            digest->message = json_parse_string(arena, each.value);
        else if (span_is(each.key, "startedAt"))
            digest->started_at = time_parse(json_parse_string(scratch, each.value));
        else if (span_is(each.key, "finishedAt"))
            digest->finished_at = time_parse(json_parse_string(scratch, each.value));
        else if (span_is(each.key, "priority") && !span_to_int(each.value, &digest->priority))
            digest->priority = 0;
        else if (span_is(each.key, "pipeline"))
            digest->pipeline = json_parse_string(arena, each.value);
        else if (span_is(each.key, "state"))
            digest->has_begun_finally =
                run_packed_has_begun_finally(scratch, json_parse_string(scratch, each.value));
        else if (span_is(each.key, "tick"))
            digest->inherited_tick =
                run_tick_decode(arena, json_parse_or_null(scratch, each.value));
        else if (span_is(each.key, "turn"))
            digest->turn = turn_decode(arena, json_parse_or_null(scratch, each.value));
        else if (span_is(each.key, "tickets"))
            digest_tickets(arena, json_parse_or_null(scratch, each.value), object, digest);
    }
    digest->is_held |= text_equal(digest->reason, REASON_STATE_UNREADABLE) ||
                       text_equal(digest->reason, REASON_STATUS_ALTERED);
    object_link(arena, object, (Reference){KIND_PIPELINE, digest->pipeline});
    if (object->owner.kind == KIND_WORKFLOW && !run_phase_is_terminal(digest->phase))
        object->tally = object_label(object, LABEL_ROOT_UID);
    object->digest = digest;
    digest->is_suspended |= object_is_restored(object);
    if (run_awaits_adoption(object))
        object_link(arena, object,
                    (Reference){KIND_WORKFLOW, object_label(object, LABEL_WORKFLOW)});
}

// Its reason counts too, lest it run by itself when someone removes the label from all runs.
bool run_awaits_adoption(const Object *run) {
    const RunDigest *digest = run->digest;
    if (run->owner.kind != KIND_NONE || !object_label(run, LABEL_WORKFLOW_UID))
        return false;
    return text_equal(digest->reason, REASON_RESTORED) ? !run_phase_is_terminal(digest->phase)
                                                       : object_is_restored(run);
}

void patch_join_family(Json *merge_patch, const Object *parent) {
    object_set_label(merge_patch, LABEL_WORKFLOW_UID, parent->uid);
    object_set_label(merge_patch, LABEL_ROOT_UID, run_root_uid(parent));
}

bool run_stops_its_steps(const Object *run) {
    const RunDigest *digest = run->digest;
    if (object_is_deleting(run))
        return true;
    return !digest->is_held && !digest->has_begun_finally &&
           (digest->is_cancelled || digest->phase == RUN_FAILING);
}

bool run_has_stopped(const Object *run) {
    return run_is_over(run->digest) ||
           (object_is_deleting(run) && !object_has_finalizer(run, FINALIZER_CLEANUP));
}

RunPhase run_phase_in(Arena *scratch, const Object *run) {
    return run_phase_named(json_parse_string_at(scratch, run->status, "phase"));
}

const char *run_root_uid(const Object *run) {
    return text_or(object_label(run, LABEL_ROOT_UID), run->uid);
}

bool run_is_held(const Object *run) {
    return ((const RunDigest *)run->digest)->is_held;
}

bool run_is_over(const RunDigest *digest) {
    return run_phase_is_terminal(digest->phase) && !digest->is_held;
}

int run_depth(const Object *run) {
    int64_t depth = 0;
    if (!span_to_int(span_of(object_annotation(run, ANNOTATION_DEPTH)), &depth))
        return 0;
    return (int)MAX(0, MIN(depth, INT16_MAX));
}

bool run_is_child(const Object *run) {
    return run->owner.kind == KIND_WORKFLOW || run->owner.kind == KIND_ENVIRONMENT;
}

const Json *run_outputs(Arena *arena, const Object *run) {
    return json_parse_or_null(arena, json_slice_get(run->status, "outputs"));
}

bool run_step_has_child(const Object *run, const char *step) {
    Span entry = json_slice_get(json_slice_get(run->status, "steps"), step);
    return json_slice_get(entry, "workflow").length > 0;
}
