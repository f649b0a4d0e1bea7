// status.feed carries a Pipeline's successes, numbered, to the Pipelines downstream of it. Those
// link to it, so it sees their cursors, and keeps only what one of them has yet to read.
#include "api/backup.h"
#include "api/trace.h"
#include "base/json_slice.h"
#include "pipeline/digest.h"
#include "pipeline/round.h"
#include "runstate/brief.h"

#include <inttypes.h>

enum { MAX_KEPT_SUCCESSES = 100 };

// A reader is a round away. One that takes this long is stuck, and must not stop its upstream.
#define READER_PATIENCE_MS MINUTE_MS

// The number of the last success that all have read, or INT64_MAX if there is nobody.
typedef struct {
    int64_t by_all, by_working; // the second leaves out those that are Failed
} ReaderProgress;

static ReaderProgress readers_progress(const PipelineRound *round) {
    ReaderProgress progress = {INT64_MAX, INT64_MAX};
    const Snapshot *snapshot = round->plan->snapshot;
    for (size_t i = 0; i < snapshot->related_count; i++) {
        const Object *object = snapshot->related[i];
        const PipelineDigest *reader = object->digest;
        if (object->kind != KIND_PIPELINE || reader->is_suspended || object_is_deleting(object))
            continue;
        for (size_t j = 0; j < reader->subscriptions.count; j++) {
            const Subscription *subscription = &reader->subscriptions.items[j];
            if (!text_equal(subscription->pipeline, round->self->name))
                continue;
            int64_t seen = text_equal(subscription->uid, round->self->uid) ? subscription->seen : 0;
            progress.by_all = MIN(progress.by_all, seen);
            if (!reader->is_failed)
                progress.by_working = MIN(progress.by_working, seen);
        }
    }
    return progress;
}

TextList readers_suspended(const PipelineRound *round) {
    TextList names = {0};
    const Snapshot *snapshot = round->plan->snapshot;
    for (size_t i = 0; i < snapshot->related_count; i++) {
        const Object *object = snapshot->related[i];
        const PipelineDigest *reader = object->digest;
        if (object->kind != KIND_PIPELINE || !reader->is_suspended)
            continue;
        for (size_t j = 0; j < reader->subscriptions.count; j++)
            if (text_equal(reader->subscriptions.items[j].pipeline, round->self->name))
                VECTOR_PUSH(round->arena, &names, object->name);
    }
    text_list_sort(&names);
    return names;
}

static size_t bytes_of(const Json *entry) {
    return json_span(json_get(entry, "outputs")).length;
}

static int64_t serial_of(const Json *entry) {
    return json_get_int(entry, "serial", 0);
}

static const Json *new_entry(const PipelineRound *round, const PipelineRun *run, int64_t serial) {
    Span outputs = run_outputs_text(run->object);
    Json *entry = json_new_object(round->arena);
    json_set_int(entry, "serial", serial);
    json_put_string(entry, "run", run->object->name);
    json_put_time(entry, "finishedAt", run->digest->finished_at);
    json_put_string(entry, "traceparent", object_traceparent(run->object));
    json_put_string(entry, "backfill", run_backfill(run));
    if (outputs.length > MAX_CARRIED_BYTES)
        json_set_bool(entry, "tooLarge", true);
    else if (outputs.length)
        json_set(entry, "outputs", json_new_span(round->arena, outputs));
    return entry;
}

// Where the entries begin that are unread and fit beside a new one.
static size_t first_kept(const Json *feed, const Json *entry, int64_t read_by_all) {
    size_t first = json_count(feed);
    size_t bytes = bytes_of(entry);
    for (; first > 0 && json_count(feed) - first + 1 < MAX_KEPT_SUCCESSES; first--) {
        const Json *older = json_at(feed, first - 1);
        bytes += bytes_of(older);
        if (serial_of(older) <= read_by_all || bytes > MAX_CARRIED_BYTES)
            break;
    }
    return first;
}

static size_t count_unread_of_backfills(const Json *feed, size_t end, int64_t seen) {
    size_t count = 0;
    for (size_t i = 0; i < end; i++)
        count += serial_of(json_at(feed, i)) > seen && json_has(json_at(feed, i), "backfill");
    return count;
}

bool readers_are_behind(const PipelineRound *round) {
    const Json *feed = json_get(round->status, "feed");
    return json_count(feed) >= MAX_BACKFILL_LEAD &&
           count_unread_of_backfills(feed, json_count(feed), readers_progress(round).by_working) >=
               MAX_BACKFILL_LEAD;
}

static bool has_waited_enough(PipelineRound *round, const PipelineRun *run) {
    WallTime since = plan_wait_start(round->plan, run->digest->finished_at);
    return plan_deadline(round->plan, time_add(since, READER_PATIENCE_MS));
}

bool successes_publish(PipelineRound *round, const PipelineRun *run) {
    ReaderProgress read = readers_progress(round);
    int64_t serial = json_get_int(round->status, "successes", 0) + 1;
    Json *next = NULL;
    if (read.by_all != INT64_MAX) {
        const Json *feed = json_get(round->status, "feed");
        const Json *entry = new_entry(round, run, serial);
        size_t first = first_kept(feed, entry, read.by_all);
        bool would_lose = first > 0 && serial_of(json_at(feed, first - 1)) > read.by_working;
        // A reader takes a backfill's successes at the pace of its own runs, however slow.
        if (would_lose && (count_unread_of_backfills(feed, first, read.by_working) ||
                           !has_waited_enough(round, run)))
            return false;
        next = json_new_list(round->arena);
        for (size_t i = first; i < json_count(feed); i++)
            json_append(next, json_at(feed, i));
        json_append(next, entry);
    }
    json_put(round->status, "feed", next);
    json_set_int(round->status, "successes", serial);
    return true;
}

static void fire_entry(PipelineRound *round, const Trigger *trigger, const char *upstream,
                       const Json *entry) {
    const char *run = json_get_string(entry, "run");
    if (json_get_bool(entry, "tooLarge") &&
        (trigger->params.count || trigger->when || trigger->kind == TRIGGER_JOIN)) {
        firing_drop(round, &(Firing){.cause = run}, "TooLarge",
                    "its outputs pass 320 KiB; pass a path, not the data");
        return;
    }
    const Json *outputs = json_parse_or_null(round->arena, json_span(json_get(entry, "outputs")));
    if (!outputs)
        outputs = json_new_object(round->arena);
    Firing event = {.cause = run,
                    .at = round->now,
                    .traceparent = json_get_string(entry, "traceparent"),
                    .backfill = json_get_string(entry, "backfill")};
    if (trigger->kind == TRIGGER_JOIN) {
        join_add(round, trigger, upstream, event, outputs);
        return;
    }
    Json *facts = json_new_object(round->arena);
    json_set(facts, "outputs", outputs);
    firing_add(round, trigger, event, facts);
}

static int64_t last_before(const Json *feed, int64_t successes, WallTime start) {
    for (size_t i = 0; i < json_count(feed); i++)
        if (time_reached(json_get_time(json_at(feed, i), "finishedAt"), start))
            return serial_of(json_at(feed, i)) - 1;
    return successes;
}

// Returns how far it has read: up to a backfill's success for which there is no room yet.
static int64_t fire_unread(PipelineRound *round, const Trigger *trigger, const char *upstream,
                           const Json *feed, int64_t seen, int64_t successes) {
    int64_t fired = 0;
    for (size_t i = 0; i < json_count(feed); i++) {
        const Json *entry = json_at(feed, i);
        if (serial_of(entry) <= seen)
            continue;
        if (json_has(entry, "backfill") &&
            !firings_have_room_for_backfill(round, bytes_of(entry))) {
            successes = serial_of(entry) - 1;
            break;
        }
        fire_entry(round, trigger, upstream, entry);
        fired++;
    }
    int64_t lost = successes - seen - fired;
    if (lost > 0)
        firings_note_dropped(round, lost, "Missed",
                             text_format(round->arena,
                                         "no run for %" PRId64
                                         " of the successes of %s: they were not "
                                         "read in time",
                                         lost, upstream));
    return successes;
}

// Of another Pipeline's status, only `successes`, and `feed` if that is given.
static StoredFields upstream_status(Arena *arena, Span successes, Span feed,
                                    Unreadable *unreadable) {
    Json *status = json_new_object(arena);
    json_put(status, "successes", json_parse_or_null(arena, successes));
    json_put(status, "feed", json_parse_or_null(arena, feed));
    return stored_status(arena, status, unreadable);
}

void successes_read(PipelineRound *round, const Trigger *trigger, const char *name,
                    const Json *stored, WallTime start, Json *cursor) {
    Arena *arena = round->arena;
    const Object *upstream = plan_follow(round->plan, KIND_PIPELINE, name);
    json_put_string(cursor, "pipeline", name);
    if (!upstream) {
        round->wait =
            (Cause){"UpstreamMissing",
                    text_format(arena, "waiting for the upstream Pipeline %s to exist", name)};
        return;
    }
    Unreadable unreadable = {0};
    Span count = json_slice_get(upstream->status, "successes");
    StoredFields status = upstream_status(arena, count, (Span){0}, &unreadable);
    int64_t successes = stored_count(&status, "successes", STORED_OPTIONAL);
    bool is_new = !stored || json_has(stored, "after");
    // All the successes of an upstream that came after the trigger are new to it.
    bool is_same = text_equal(json_get_string(stored, "uid"), upstream->uid);
    int64_t seen = is_same ? json_get_int(stored, "seen", 0) : 0;
    Span text = json_slice_get(upstream->status, "feed");
    if (seen < successes && (is_new || !firings_are_making_room(round, text.length))) {
        status = upstream_status(arena, count, text, &unreadable);
        const Json *feed = json_get(status.json, "feed");
        if (is_new)
            seen = last_before(feed, successes, start);
        else if (object_is_restored(upstream)) // those from before the backup have had their turn
            seen = MAX(seen, last_before(feed, successes, upstream->created_at));
        successes_check(&status, seen);
        if (!unreadable.field)
            seen = fire_unread(round, trigger, name, feed, seen, successes);
    }
    if (unreadable.field)
        round->wait = (Cause){REASON_STATE_UNREADABLE,
                              text_format(arena,
                                          "waiting for the upstream Pipeline %s, whose %s "
                                          "cannot be read",
                                          upstream->name, unreadable.field)};
    if (unreadable.field && is_new) {
        json_put_time(cursor, "after", start); // it has no place among the successes yet
        return;
    }
    json_put_string(cursor, "uid", upstream->uid);
    json_put_count(cursor, "seen", seen);
}
