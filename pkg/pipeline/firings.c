// A firing's way from its trigger to its run.
#include "api/trace.h"
#include "pipeline/launch.h"
#include "pipeline/round.h"

#include <inttypes.h>

void firings_read(PipelineRound *round) {
    const Json *stored = json_get(round->stored, "firings");
    for (size_t i = 0; i < json_count(stored); i++) {
        const Json *entry = json_at(stored, i);
        Firing *firing = ARENA_NEW(round->arena, Firing);
        *firing = (Firing){.serial = json_get_int(entry, "serial", 0),
                           .name = json_get_string(entry, "run"),
                           .name_start = json_get_string(entry, "runName"),
                           .schedule = json_get_string(entry, "schedule"),
                           .backfill = json_get_string(entry, "backfill"),
                           .turn = turn_decode(round->arena, json_get(entry, "turn")),
                           .cause = json_get_string(entry, "cause"),
                           .at = json_get_time(entry, "at"),
                           .traceparent = json_get_string(entry, "traceparent"),
                           .params = json_get_string(entry, "params"),
                           .has_slot = json_get_bool(entry, "hasSlot"),
                           .uid = json_get_string(entry, "uid")};
        VECTOR_PUSH(round->arena, &round->firings, firing);
        round->firing_bytes += span_of(firing->params).length;
    }
}

void firings_write(PipelineRound *round) {
    json_remove(round->status, "firings");
    for (size_t i = 0; i < round->firings.count; i++) {
        const Firing *firing = round->firings.items[i];
        if (firing->is_gone)
            continue;
        Json *entry = json_append_object(json_edit_list(round->status, "firings"));
        json_set_int(entry, "serial", firing->serial);
        json_put_string(entry, "run", firing->name);
        json_put_string(entry, "runName", firing->name_start);
        json_put_string(entry, "schedule", firing->schedule);
        json_put_string(entry, "backfill", firing->backfill);
        json_put(entry, "turn", turn_encode(round->arena, firing->turn));
        json_put_string(entry, "cause", firing->cause);
        json_put_time(entry, "at", firing->at);
        json_put_string(entry, "traceparent", firing->traceparent);
        json_put_string(entry, "params", firing->params);
        json_put_string(entry, "uid", firing->uid);
        if (firing->has_slot)
            json_set_bool(entry, "hasSlot", true);
    }
}

bool firing_waits(const Firing *firing) {
    return !firing->has_slot && !firing->is_gone;
}

int64_t firings_count_waiting(const PipelineRound *round) {
    int64_t count = 0;
    for (size_t i = 0; i < round->firings.count; i++)
        count += firing_waits(round->firings.items[i]);
    return count;
}

bool firings_are_making_room(const PipelineRound *round, size_t bytes) {
    if (round->firing_bytes + bytes <= MAX_CARRIED_BYTES)
        return false;
    for (size_t i = 0; i < round->firings.count; i++)
        if (round->firings.items[i]->has_slot && round->firings.items[i]->params)
            return true;
    return false;
}

bool firings_have_room_for_backfill(const PipelineRound *round, size_t bytes) {
    if (round->expression_bytes > ROUND_WORK_BYTES) {
        plan_wake_at(round->plan, round->now);
        return false;
    }
    // Params may repeat the outputs that they come from, so there is a margin.
    bool params_fit =
        !round->firing_bytes || round->firing_bytes + 2 * bytes <= MAX_CARRIED_BYTES / 2;
    return params_fit && firings_count_waiting(round) < MAX_BACKFILL_LEAD;
}

void firing_found_run(PipelineRound *round, Firing *firing, PipelineRun *run) {
    round->firing_bytes -= span_of(firing->params).length;
    firing->params = NULL;
    firing->uid = run->object->uid;
    firing->run = run;
    run->firing = firing;
}

void firings_note_dropped(PipelineRound *round, int64_t count, const char *reason,
                          const char *message) {
    Json *dropped = json_edit_object(round->status, "dropped");
    json_set_int(dropped, "count", json_get_int(dropped, "count", 0) + count);
    json_put_time(dropped, "at", round->now);
    json_put_string(dropped, "reason", reason);
    json_put_string(dropped, "message", text_head(round->arena, message, MAX_MESSAGE_BYTES));
}

void firing_drop(PipelineRound *round, Firing *firing, const char *reason, const char *why) {
    firing->is_gone = true;
    why = text_printable(round->arena, span_of(why));
    firings_note_dropped(round, 1, reason,
                         text_format(round->arena, "no run for %s: %s", firing->cause, why));
}

const char *firing_run_name(const PipelineRound *round, const char *start, int64_t serial) {
    const Object *self = round->self;
    return object_name_for(
        round->arena, text_or(start, text_format(round->arena, "%s-%" PRId64, self->name, serial)),
        text_format(round->arena, "%s firing %" PRId64, self->uid, serial));
}

static void take(PipelineRound *round, Firing *firing, const Launch *launch) {
    firing->params = launch->params ? json_encode(round->arena, launch->params) : NULL;
    firing->name_start = launch->name;
    size_t bytes = span_of(firing->params).length;
    if (round->firing_bytes + bytes > MAX_CARRIED_BYTES) {
        firing_drop(round, firing, "TooLarge",
                    "the params of waiting firings would pass 320 KiB; pass a path, not the data");
        return;
    }
    round->firing_bytes += bytes;
    firing->serial = json_get_int(round->status, "fired", 0) + 1;
    firing->name = firing_run_name(round, firing->name_start, firing->serial);
    json_set_int(round->status, "fired", firing->serial);
    json_put_time(round->status, "lastFiredAt", round->now);
    VECTOR_PUSH(round->arena, &round->firings, firing);
}

bool firing_add(PipelineRound *round, const Trigger *trigger, Firing event, Json *facts) {
    Launch launch;
    Error error;
    if (!launch_evaluate(round->arena, round->spec, trigger, facts, &round->expression_bytes,
                         &launch, &error)) {
        firing_drop(round, &event, "InputInvalid", error.message);
        return true;
    }
    if (launch.is_wanted)
        take(round, arena_copy(round->arena, &event, sizeof event), &launch);
    return launch.is_wanted;
}

static const Json *run_manifest(const PipelineRound *round, const Firing *firing) {
    Arena *arena = round->arena;
    Json *manifest = launch_manifest(arena, round->self, firing->name,
                                     json_parse_or_null(arena, span_of(firing->params)));
    object_set_label(manifest, LABEL_BACKFILL, firing->backfill);
    object_set_annotation(manifest, ANNOTATION_RUN_NAME, firing->name_start);
    if (!text_equal(firing->name, firing_run_name(round, firing->name_start, firing->serial)))
        object_set_annotation(manifest, ANNOTATION_RESTORED_AS, firing->name);
    object_set_annotation(manifest, ANNOTATION_SCHEDULE, firing->schedule);
    object_set_annotation(manifest, ANNOTATION_FIRING,
                          text_format(arena, "%" PRId64, firing->serial));
    object_set_annotation(manifest, ANNOTATION_CAUSE, firing->cause);
    object_set_annotation(manifest, ANNOTATION_TRACEPARENT,
                          text_or(firing->traceparent, object_traceparent(round->self)));
    return manifest;
}

static bool needs_run(const Firing *firing) {
    return firing->has_slot && !firing->uid && !firing->is_gone;
}

static Request create_request(const Firing *firing) {
    return (Request){VERB_CREATE, KIND_WORKFLOW, firing->name};
}

static void settle_create(PipelineRound *round, Firing *firing) {
    Reply reply = plan_peek_reply(round->plan, create_request(firing));
    bool is_refused = reply.state == REPLY_REFUSED;
    bool is_hopeless = reply.error == ERROR_INVALID || reply.error == ERROR_TOO_LARGE ||
                       reply.error == ERROR_EXISTS;
    if (reply.state == REPLY_PRESENT)
        firing->is_gone = true; // it was made, and it has since been deleted or relabelled
    else if (is_refused && is_hopeless && !reply.is_in_flight)
        firing_drop(round, firing, "Rejected", reply.message);
    else if (is_refused)
        round->wait = (Cause){"CreateRefused", text_format(round->arena, "cannot create %s: %s",
                                                           firing->name, reply.message)};
}

void firings_settle_creates(PipelineRound *round) {
    for (size_t i = 0; i < round->firings.count; i++)
        if (needs_run(round->firings.items[i]))
            settle_create(round, round->firings.items[i]);
}

void firings_emit(PipelineRound *round) {
    for (size_t i = 0; i < round->firings.count; i++) {
        const Firing *firing = round->firings.items[i];
        Request create = create_request(firing);
        if (!needs_run(firing) || !plan_peek_reply(round->plan, create).is_due)
            continue;
        create.body = run_manifest(round, firing);
        plan_ask(round->plan, create);
    }
}
