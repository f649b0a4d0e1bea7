// Sorts a Pipeline's runs by where they came from, and records the results of those that ended.
#include "pipeline/deliveries.h"
#include "pipeline/restored.h"
#include "pipeline/round.h"
#include "plan/restore.h"

#include <stdlib.h>
#include <string.h>

static int64_t firing_serial(const Object *run) {
    int64_t serial = 0;
    return span_to_int(span_of(object_annotation(run, ANNOTATION_FIRING)), &serial) ? serial : 0;
}

// Creation times are whole seconds. A turn tells where in that second the run came.
static WallTime arrival_of(const PipelineRun *run) {
    WallTime received = time_parse(object_annotation(run->object, ANNOTATION_RECEIVED));
    if (run->is_delivered && time_is_set(received))
        return received;
    int64_t created_ms = run->object->created_at.unix_ms;
    return (WallTime){
        MAX(created_ms, MIN(run->digest->turn.since.unix_ms, created_ms + SECOND_MS - 1))};
}

static int compare_age(const void *left, const void *right) {
    const PipelineRun *first = *(PipelineRun *const *)left, *second = *(PipelineRun *const *)right;
    const Object *a = first->object, *b = second->object;
    int64_t order = first->at.unix_ms - second->at.unix_ms;
    if (!order)
        order = first->digest->turn.since.unix_ms - second->digest->turn.since.unix_ms;
    if (!order)
        order = firing_serial(a) - firing_serial(b);
    return order ? (order > 0) - (order < 0) : strcmp(a->name, b->name);
}

// A user's copy of a triggered run has its owner and annotations, but another name.
static bool is_triggered(const PipelineRound *round, const Object *run) {
    if (restored_run_is_triggered(round, run))
        return true;
    return object_is_owned_by(run, round->self) &&
           text_equal(run->name, firing_run_name(round, object_annotation(run, ANNOTATION_RUN_NAME),
                                                 firing_serial(run)));
}

bool run_is_waiting(const PipelineRun *run) {
    return !run->is_admitted && !run->is_dropped && run->digest->phase == RUN_PENDING &&
           !run->digest->is_cancelled && !run->digest->is_held &&
           !object_is_deleting(run->object) && (run->firing || !run->digest->is_suspended);
}

static Map stored_uids(const PipelineRound *round, const char *field) {
    Map set = {.arena = round->arena};
    const Json *uids = json_get(round->stored, field);
    for (size_t i = 0; i < json_count(uids); i++)
        map_put(&set, text_or(json_string(json_at(uids, i)), ""), uids);
    return set;
}

void runs_observe(PipelineRound *round) {
    Arena *arena = round->arena;
    Map admitted = stored_uids(round, "admitted"), dropping = stored_uids(round, "dropping");
    Map firings = {.arena = arena};
    for (size_t i = 0; i < round->firings.count; i++)
        if (round->firings.items[i]->has_slot)
            map_put(&firings, round->firings.items[i]->name, round->firings.items[i]);

    PipelineRuns runs = {0};
    const Snapshot *snapshot = round->plan->snapshot;
    for (size_t i = 0; i < snapshot->related_count; i++) {
        const Object *object = snapshot->related[i];
        const RunDigest *digest = object->digest;
        if (object->kind != KIND_WORKFLOW || !text_equal(digest->pipeline, round->self->name))
            continue;
        PipelineRun *run = ARENA_NEW(arena, PipelineRun);
        *run = (PipelineRun){.object = object,
                             .digest = digest,
                             .is_child = run_is_child(object),
                             .is_triggered = is_triggered(round, object),
                             .is_delivered = run_is_delivered(arena, round->self, object),
                             .is_dropped = map_get(&dropping, object->uid) != NULL,
                             .is_admitted = map_get(&admitted, object->uid) != NULL};
        run->at = arrival_of(run);
        Firing *firing = run->is_triggered ? map_get(&firings, object->name) : NULL;
        if (firing)
            firing_found_run(round, firing, run);
        VECTOR_PUSH(arena, &runs, run);
    }
    if (runs.count)
        qsort(runs.items, runs.count, sizeof *runs.items, compare_age);
    round->observed_runs = runs;
}

static void set_last_run(PipelineRound *round, const PipelineRun *run, RunPhase phase) {
    WallTime finished_at = run->digest->finished_at;
    if (!time_is_set(finished_at))
        finished_at = round->now;
    WallTime last_at = json_get_time(json_get(round->status, "lastRun"), "finishedAt");
    if (finished_at.unix_ms < last_at.unix_ms)
        return;
    Json *last = json_edit_object(round->status, "lastRun");
    json_put_string(last, "name", run->object->name);
    json_put_string(last, "phase", run_phase_name(phase));
    json_put_time(last, "finishedAt", finished_at);
}

static bool is_unrecorded(const PipelineRound *round, const PipelineRun *run) {
    if (run->is_admitted || run->firing)
        return !run->is_child;
    return run->is_delivered && object_has_finalizer(run->object, FINALIZER_RESULT) &&
           !deliveries_has(round->status, run->object->name);
}

static bool is_own(const PipelineRun *run) {
    return run->is_triggered || run->is_delivered;
}

// False if it has to wait.
static bool record_result(PipelineRound *round, const PipelineRun *run) {
    if (!is_unrecorded(round, run))
        return true;
    RunPhase phase = run_is_over(run->digest) ? run->digest->phase : RUN_ABORTED;
    if (phase == RUN_SUCCEEDED && !successes_publish(round, run))
        return false;
    set_last_run(round, run, phase);
    if (phase == RUN_SUCCEEDED)
        backfill_note_success(round, run);
    if (run->is_delivered)
        deliveries_add(round->arena, round->status, run->object->name);
    if (is_own(run) && !object_is_deleting(run->object))
        history_add(round, run, phase == RUN_SUCCEEDED);
    if (run->firing)
        run->firing->is_gone = true;
    return true;
}

// A create that landed after its firing was over, or that repeats a delivery. It was never
// admitted, so it never ran. `delivered` has the deliveries of the older runs.
static bool is_stray(const PipelineRound *round, const PipelineRun *run, Map *delivered) {
    if (!run->is_delivered)
        return run->is_triggered && !run->firing && run_is_waiting(run) &&
               !restored_run_is_triggered(round, run->object);
    const char *tag = delivery_tag(run->object->name);
    bool has_twin = map_get(delivered, tag);
    map_put(delivered, tag, run);
    return run_is_waiting(run) && (has_twin || deliveries_has(round->status, run->object->name));
}

void runs_record_ends(PipelineRound *round) {
    bool is_leaving = object_is_deleting(round->self);
    Map delivered = {.arena = round->arena};
    for (size_t i = 0; i < round->observed_runs.count; i++) {
        PipelineRun *run = round->observed_runs.items[i];
        bool is_unwanted = is_stray(round, run, &delivered);
        bool stays = !is_unwanted && !(run_has_stopped(run->object) && record_result(round, run));
        if (stays)
            VECTOR_PUSH(round->arena, &round->runs, run);
        bool awaits_result = stays && is_own(run) && !is_leaving;
        run->must_delete = is_unwanted && !is_leaving;
        run->must_release = !awaits_result && !run->is_child;
    }
    for (size_t i = 0; i < round->firings.count; i++) {
        Firing *firing = round->firings.items[i];
        firing->is_gone |= firing->uid && !firing->run;
    }
}

void runs_emit(PipelineRound *round) {
    for (size_t i = 0; i < round->observed_runs.count; i++) {
        const PipelineRun *run = round->observed_runs.items[i];
        if (run->must_delete)
            plan_delete(round->plan, run->object);
        if (run->must_release && object_has_finalizer(run->object, FINALIZER_RESULT) &&
            restored_object_has_settled(round->plan, run->object))
            plan_release(round->plan, run->object, NULL);
    }
}
