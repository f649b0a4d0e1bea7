// A backfill is one more cursor, in status.backfill. It moves in the write that records its
// firings, and only as fast as those get their turn.
#include "api/backup.h"
#include "base/hash.h"
#include "pipeline/backfill_range.h"
#include "pipeline/round.h"
#include "pipeline/ticks.h"

#include <inttypes.h>

enum { ID_DIGITS = 12, MAX_SUSPENDED_NAMED = 10 };

static const Json *progress_of(const PipelineRound *round) {
    return json_get(round->status, "backfill");
}

static int64_t count_of(const PipelineRound *round, const char *counter) {
    return json_get_int(progress_of(round), counter, 0);
}

static void count_one(PipelineRound *round, const char *counter) {
    int64_t count = count_of(round, counter) + 1;
    json_set_int(json_edit_object(round->status, "backfill"), counter, count);
}

// Its id, or NULL.
static const char *backfill_under_way(const PipelineRound *round) {
    const char *phase = json_get_string(progress_of(round), "phase");
    return text_equal(phase, backfill_phase_name(BACKFILL_RUNNING))
               ? json_get_string(progress_of(round), "id")
               : NULL;
}

bool backfill_owns(const PipelineRound *round, const char *id) {
    return id && text_equal(id, backfill_under_way(round));
}

static TimeZones *zones_of(const PipelineRound *round) {
    return round->plan->snapshot->settings->zones;
}

static void mark(PipelineRound *round, const char *id, WallTime tick, bool has_succeeded) {
    const Trigger *trigger = round->spec ? spec_trigger(round->spec, id) : NULL;
    WallTime next = time_add(tick, SECOND_MS);
    if (trigger && trigger->kind == TRIGGER_CRON)
        next = cron_next(&trigger->schedule, zones_of(round), tick).at;
    ticks_mark(round->arena, round->status, id, (Stretch){tick.unix_ms, next.unix_ms},
               has_succeeded);
}

static RunTick tick_of(const PipelineRound *round, const PipelineRun *run) {
    return run->is_triggered ? run_tick_of_annotations(round->arena, run->object)
                             : run->digest->inherited_tick;
}

void backfill_note_success(PipelineRound *round, const PipelineRun *run) {
    RunTick tick = tick_of(round, run);
    if (tick.schedule)
        mark(round, tick.schedule, tick.at, true);
    if (backfill_owns(round, run_backfill(run)))
        count_one(round, "succeeded");
}

static void begin(PipelineRound *round, const char *revision) {
    Arena *arena = round->arena;
    Problems problems = {0};
    int64_t ticks = backfill_check(arena, round->spec, zones_of(round), round->now, &problems);
    if (object_is_restored(round->self) && round->self->generation == 1)
        problems_add(arena, &problems, "spec.backfill",
                     "came from a backup with no status, and may have been done; to run it, remove "
                     "it and set it again");
    const char *identity =
        text_format(arena, "%s %" PRId64, round->self->uid, round->self->generation);
    Json *progress = json_edit_object(round->status, "backfill");
    json_put_string(progress, "id", hash_hex(arena, span_of(identity), ID_DIGITS));
    json_put_string(progress, "revision", revision);
    json_put_string(progress, "phase",
                    backfill_phase_name(problems.count ? BACKFILL_REFUSED : BACKFILL_RUNNING));
    json_put_time(progress, "startedAt", round->now);
    if (problems.count)
        json_put_string(progress, "message", problems_summary(arena, &problems));
    else
        json_set_int(progress, "ticks", ticks);
}

// Ends the backfill that the spec no longer asks for, and begins the one that it does.
static void follow_spec(PipelineRound *round) {
    Arena *arena = round->arena;
    const Json *request = round->spec->backfill;
    const char *revision = hash_hex(arena, span_of(json_encode_sorted(arena, request)), ID_DIGITS);
    if (text_equal(revision, json_get_string(progress_of(round), "revision")))
        return;
    for (size_t i = 0; i < round->firings.count; i++) {
        Firing *firing = round->firings.items[i];
        firing->is_gone |= firing_waits(firing) && backfill_owns(round, firing->backfill);
    }
    json_remove(round->status, "backfill");
    if (request && !round->failure.reason)
        begin(round, revision);
}

static bool has_run_under_way(const PipelineRound *round, const Trigger *trigger, WallTime tick) {
    const char *time = time_format(round->arena, tick);
    for (size_t i = 0; i < round->firings.count; i++) {
        const Firing *firing = round->firings.items[i];
        if (!firing->is_gone && text_equal(firing->cause, time) &&
            text_equal(firing->schedule, trigger->id))
            return true;
    }
    for (size_t i = 0; i < round->runs.count; i++) {
        const PipelineRun *run = round->runs.items[i];
        bool is_of_tick =
            run->is_triggered
                ? text_equal(object_annotation(run->object, ANNOTATION_CAUSE), time) &&
                      text_equal(object_annotation(run->object, ANNOTATION_SCHEDULE), trigger->id)
                : run->digest->inherited_tick.at.unix_ms == tick.unix_ms &&
                      text_equal(run->digest->inherited_tick.schedule, trigger->id);
        if (is_of_tick)
            return true;
    }
    return false;
}

static void take_tick(PipelineRound *round, const TickWalk *walk, const Stretches *succeeded) {
    const Trigger *trigger = walk->trigger;
    bool has_succeeded = ticks_have(succeeded, walk->next.at);
    bool is_owed = (!has_succeeded || json_get_bool(round->spec->backfill, "all")) &&
                   !has_run_under_way(round, trigger, walk->next.at);
    bool has_fired =
        is_owed && trigger_fire_tick(round, trigger, walk->next,
                                     text_copy(round->arena, backfill_under_way(round)));
    if (has_fired && has_succeeded)
        mark(round, trigger->id, walk->next.at, false); // it is owed again until this run succeeds
    count_one(round, has_fired ? "started" : "skipped");
}

static WallTime earliest_tick(const TickWalks *walks) {
    WallTime earliest = {0};
    for (size_t i = 0; i < walks->count; i++)
        if (walk_has_tick(&walks->items[i]) && !time_reached(walks->items[i].next.at, earliest))
            earliest = walks->items[i].next.at;
    return earliest;
}

// Returns whether any tick is left. An edit may have changed the schedules, or removed them.
static bool fire_ticks(PipelineRound *round) {
    Arena *arena = round->arena;
    TickWalks walks = {0};
    if (!backfill_walks(arena, round->spec, zones_of(round),
                        json_get_time(progress_of(round), "after"),
                        json_get_time(progress_of(round), "startedAt"), &walks, &(Problems){0}))
        return false;
    Stretches *succeeded = ARENA_ARRAY(arena, Stretches, walks.count);
    for (size_t i = 0; i < walks.count; i++)
        succeeded[i] = ticks_read(arena, round->status, walks.items[i].trigger->id);
    for (WallTime next = earliest_tick(&walks); time_is_set(next); next = earliest_tick(&walks)) {
        if (count_of(round, "started") + count_of(round, "skipped") >= BACKFILL_MAX_TICKS) {
            json_put_string(json_edit_object(round->status, "backfill"), "message",
                            "the schedule changed, and now has too many ticks; backfill in parts");
            return false;
        }
        if (round->spec->is_suspended || !firings_have_room_for_backfill(round, 0))
            return true;
        for (size_t i = 0; i < walks.count; i++) {
            if (!walk_has_tick(&walks.items[i]) || walks.items[i].next.at.unix_ms != next.unix_ms)
                continue;
            take_tick(round, &walks.items[i], &succeeded[i]);
            walk_step(&walks.items[i], zones_of(round));
        }
        json_put_time(json_edit_object(round->status, "backfill"), "after", next);
    }
    return false;
}

void backfill_fire(PipelineRound *round) {
    follow_spec(round);
    round->backfill_has_ticks =
        backfill_under_way(round) && (round->failure.reason || fire_ticks(round));
}

// To wait for one would stop every backfill for as long as a retired Pipeline is kept.
static void note_suspended_readers(PipelineRound *round, Json *progress) {
    const Json *noted = json_get(progress, "suspendedDownstream");
    TextList names = {0}, suspended = readers_suspended(round);
    for (size_t i = 0; i < json_count(noted); i++)
        VECTOR_PUSH(round->arena, &names, text_or(json_string(json_at(noted, i)), ""));
    for (size_t i = 0; i < suspended.count && names.count < MAX_SUSPENDED_NAMED; i++)
        if (!text_list_has(&names, suspended.items[i]))
            VECTOR_PUSH(round->arena, &names, suspended.items[i]);
    Json *list = json_new_list(round->arena);
    for (size_t i = 0; i < names.count; i++)
        json_append(list, json_new_string(round->arena, names.items[i]));
    json_put(progress, "suspendedDownstream", names.count ? list : NULL);
}

void backfill_sum_up(PipelineRound *round) {
    if (!backfill_under_way(round))
        return;
    int64_t active = 0;
    for (size_t i = 0; i < round->firings.count; i++) {
        const Firing *firing = round->firings.items[i];
        active += !firing->is_gone && !firing->run && backfill_owns(round, firing->backfill);
    }
    for (size_t i = 0; i < round->runs.count; i++)
        active += backfill_owns(round, run_backfill(round->runs.items[i]));
    // So a tick whose run was lost, or never made, counts as failed too.
    int64_t failed = MAX(count_of(round, "started") - count_of(round, "succeeded") - active, 0);
    int64_t taken = count_of(round, "started") + count_of(round, "skipped");
    int64_t ticks = round->backfill_has_ticks ? MAX(count_of(round, "ticks"), taken + 1) : taken;
    Json *progress = json_edit_object(round->status, "backfill");
    json_put_count(progress, "failed", failed);
    json_set_int(progress, "ticks", ticks);
    if (count_of(round, "started"))
        note_suspended_readers(round, progress);
    if (active || round->backfill_has_ticks)
        return;
    bool is_whole = !failed && !json_has(progress, "message");
    json_put_string(progress, "phase",
                    backfill_phase_name(is_whole ? BACKFILL_SUCCEEDED : BACKFILL_FAILED));
    json_put_time(progress, "finishedAt", round->now);
}

Cause backfill_cause(const PipelineRound *round) {
    if (!backfill_under_way(round))
        return (Cause){0};
    int64_t failed = count_of(round, "failed");
    int64_t done = count_of(round, "succeeded") + count_of(round, "skipped") + failed;
    return (Cause){"Backfilling",
                   text_format(round->arena,
                               "backfill: %" PRId64 " of %" PRId64 " ticks done, %" PRId64
                               " failed%s",
                               done, count_of(round, "ticks"), failed,
                               readers_are_behind(round) ? "; waiting for downstream" : "")};
}
