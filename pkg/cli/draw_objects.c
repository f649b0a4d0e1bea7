// Lists of runs, and the kinds that are not runs.
#include "cli/draw.h"

#include <inttypes.h>
#include <stdlib.h>

enum { RECENT_RUNS = 10, RECENT_HOOKS = 5, JOIN_KEYS_SHOWN = 10, HOLDERS_SHOWN = 50 };

#define ADD_CELLS(arena, cells, ...)                                \
    add_cells((arena), (cells), (const char *const[]){__VA_ARGS__}, \
              sizeof((const char *const[]){__VA_ARGS__}) / sizeof(const char *))

static size_t add_cells(Arena *arena, TextList *cells, const char *const *texts, size_t count) {
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(arena, cells, text_or(texts[i], ""));
    return count;
}

static const char *distance(const Drawing *drawing, WallTime time) {
    if (!time_is_set(time))
        return "";
    int64_t seconds = llabs(drawing->now.unix_ms - time.unix_ms) / SECOND_MS;
    return duration_format(drawing->canvas->arena, seconds * SECOND_MS);
}

static void draw_table(const Drawing *drawing, const TextList *cells, size_t columns) {
    if (cells->count == columns)
        return;
    if (drawing->canvas->lines)
        canvas_end_line(drawing->canvas);
    canvas_table(drawing->canvas, cells, columns);
}

void draw_runs(const Drawing *drawing, const RunSummaries *runs, size_t max_rows,
               bool shows_namespace) {
    Arena *arena = drawing->canvas->arena;
    TextList cells = {0};
    size_t columns = shows_namespace ? ADD_CELLS(arena, &cells, "NAMESPACE") : 0;
    columns += ADD_CELLS(arena, &cells, "RUN", "PHASE", "STEPS", "TIME", "AGE", "MESSAGE");
    for (size_t i = 0; i < MIN(runs->count, max_rows); i++) {
        const RunSummary *run = &runs->items[i];
        if (shows_namespace)
            ADD_CELLS(arena, &cells, run->namespace);
        ADD_CELLS(arena, &cells, run->heading.name, run->activity.phase.name,
                  progress_text(arena, run), elapsed_text(arena, run->activity.interval),
                  distance(drawing, run->created_at), run->message);
    }
    draw_table(drawing, &cells, columns);
}

void draw_failed_runs(const Drawing *drawing, const RunSummaries *runs) {
    Arena *arena = drawing->canvas->arena;
    RunSummaries failed = {0};
    for (size_t i = runs->count; i-- > 0;) {
        const char *phase = runs->items[i].activity.phase.name;
        if (text_equal(phase, "Failed") || text_equal(phase, "Aborted"))
            VECTOR_PUSH(arena, &failed, runs->items[i]);
    }
    if (!failed.count)
        return;
    canvas_end_line(drawing->canvas);
    for (size_t i = 0; i < MIN(failed.count, (size_t)RECENT_RUNS); i++) {
        const RunSummary *run = &failed.items[i];
        draw_fact(drawing, run->activity.phase.name, STYLE_PLAIN, run->heading.name);
        draw_fact(drawing, "", style_of(run->activity.phase.health), run->message);
    }
    if (failed.count > RECENT_RUNS)
        draw_fact(drawing, "", STYLE_DIM,
                  text_format(arena, "and %zu more", failed.count - RECENT_RUNS));
    Advice advice = {0};
    Explanation *explanation = advice_add(arena, &advice, NULL, HEALTH_BAD);
    VECTOR_PUSH(arena, &explanation->commands,
                text_format(arena, "pawl get %s", failed.items[0].heading.name));
    draw_advice(drawing, &advice);
}

static const char *listed(Arena *arena, const TextList *names) {
    Builder text = {.arena = arena};
    for (size_t i = 0; i < names->count; i++)
        builder_format(&text, "%s%s", i ? ", " : "", names->items[i]);
    return builder_text(&text);
}

static const char *event_text(Arena *arena, const TriggerView *trigger) {
    if (trigger->upstream)
        return text_format(arena, "each success of %s", trigger->upstream);
    if (trigger->joined.count)
        return text_format(arena, "successes of all of %s%s%s", listed(arena, &trigger->joined),
                           trigger->key ? " with the same " : "", text_or(trigger->key, ""));
    if (trigger->hook_path)
        return text_format(arena, "POST %s", trigger->hook_path);
    return text_format(arena, "%s (%s)", trigger->schedule, trigger->time_zone);
}

static const char *trigger_text(Arena *arena, const TriggerView *trigger) {
    const char *event = event_text(arena, trigger);
    return trigger->when ? text_format(arena, "%s, when %s", event, trigger->when) : event;
}

const char *backfill_text(Arena *arena, const BackfillView *backfill) {
    if (!backfill->phase)
        return NULL;
    Builder text = {.arena = arena};
    builder_format(&text, "%s to %s: %s", backfill->from, backfill->to, backfill->phase);
    if (backfill->ticks)
        builder_format(&text,
                       ", %" PRId64 "/%" PRId64 " ticks (%" PRId64 " succeeded, %" PRId64
                       " failed, %" PRId64 " skipped)",
                       backfill->succeeded + backfill->failed + backfill->skipped, backfill->ticks,
                       backfill->succeeded, backfill->failed, backfill->skipped);
    if (backfill->message)
        builder_format(&text, "; %s", backfill->message);
    const Json *suspended = backfill->suspended_downstream;
    for (size_t i = 0; i < json_count(suspended); i++)
        builder_format(&text, "%s%s", i ? ", " : "; suspended downstream, and not waited for: ",
                       text_or(json_string(json_at(suspended, i)), ""));
    return builder_text(&text);
}

static void draw_waiting_keys(const Drawing *drawing, const PipelineView *pipeline) {
    Arena *arena = drawing->canvas->arena;
    TextList cells = {0};
    size_t columns = ADD_CELLS(arena, &cells, "KEY", "AGE", "HAS", "WAITS FOR");
    size_t count = pipeline->waiting_keys.count;
    for (size_t i = 0; i < MIN(count, (size_t)JOIN_KEYS_SHOWN); i++) {
        const JoinKeyView *key = &pipeline->waiting_keys.items[i];
        ADD_CELLS(arena, &cells, text_or(key->key, "-"), distance(drawing, key->at),
                  listed(arena, &key->succeeded), listed(arena, &key->awaited));
    }
    draw_table(drawing, &cells, columns);
    if (count > JOIN_KEYS_SHOWN)
        canvas_wrap(
            drawing->canvas, STYLE_DIM,
            text_format(arena, "and %zu more, in status.joinKeys", count - JOIN_KEYS_SHOWN));
}

static const char *count_and_last(Arena *arena, int64_t count, const char *last) {
    return last ? text_format(arena, "%" PRId64 ", last: %s", count, last) : NULL;
}

static const char *concurrency_text(Arena *arena, const ConcurrencyView *concurrency) {
    if (!concurrency->is_set)
        return NULL;
    return text_format(arena, "%" PRId64 " run%s at once%s%s, policy %s", concurrency->limit,
                       concurrency->limit == 1 ? "" : "s", concurrency->key ? " for each " : "",
                       text_or(concurrency->key, ""), concurrency->policy);
}

void draw_pipeline(const Drawing *drawing, const PipelineView *pipeline) {
    Arena *arena = drawing->canvas->arena;
    draw_heading(drawing, pipeline->heading,
                 text_format(arena, "%" PRId64 " active", pipeline->active_runs));
    for (size_t i = 0; i < pipeline->triggers.count; i++)
        draw_fact(drawing, i ? "" : "Fires on", STYLE_PLAIN,
                  trigger_text(arena, &pipeline->triggers.items[i]));
    if (time_is_set(pipeline->next_tick))
        draw_fact(drawing, "Next", STYLE_PLAIN,
                  text_format(arena, "%s, in %s", time_format(arena, pipeline->next_tick),
                              distance(drawing, pipeline->next_tick)));
    draw_fact(drawing, "Limit", STYLE_PLAIN, concurrency_text(arena, &pipeline->concurrency));
    if (pipeline->has_workers)
        draw_fact(
            drawing, "Workers", STYLE_PLAIN,
            text_format(arena, "%s, %s ready", pipeline->workers_state, pipeline->workers_ready));
    draw_fact(drawing, "Backfill", STYLE_PLAIN, backfill_text(arena, &pipeline->backfill));
    draw_fact(drawing, "Dropped", STYLE_WARN,
              count_and_last(arena, pipeline->dropped_firings, pipeline->last_drop));
    draw_advice(drawing, &pipeline->advice);
    draw_waiting_keys(drawing, pipeline);
    draw_runs(drawing, &pipeline->runs, RECENT_RUNS, false);
}

static void draw_roles(const Drawing *drawing, const EnvironmentView *environment) {
    Arena *arena = drawing->canvas->arena;
    TextList cells = {0};
    size_t columns = ADD_CELLS(arena, &cells, "ROLE", "READY", "CRITICAL", "FAILURES");
    for (size_t i = 0; i < environment->roles.count; i++) {
        const RoleView *role = &environment->roles.items[i];
        ADD_CELLS(arena, &cells, role->name,
                  text_format(arena, "%" PRId64 "/%" PRId64, role->ready, role->replicas),
                  role->is_critical ? "yes" : "no",
                  count_and_last(arena, role->failures, role->last_failure));
    }
    draw_table(drawing, &cells, columns);
}

static void draw_hook_runs(const Drawing *drawing, const EnvironmentView *environment) {
    Arena *arena = drawing->canvas->arena;
    TextList cells = {0};
    size_t columns = ADD_CELLS(arena, &cells, "HOOK", "PHASE", "WORKFLOW");
    for (size_t i = 0; i < MIN(environment->hook_runs.count, (size_t)RECENT_HOOKS); i++) {
        const HookRunView *run = &environment->hook_runs.items[i];
        ADD_CELLS(arena, &cells, run->hook, run->phase.name, run->workflow);
    }
    draw_table(drawing, &cells, columns);
}

void draw_environment(const Drawing *drawing, const EnvironmentView *environment) {
    Arena *arena = drawing->canvas->arena;
    draw_heading(drawing, environment->heading,
                 text_format(arena, "desired: %s", environment->desired_state));
    draw_advice(drawing, &environment->advice);
    draw_roles(drawing, environment);
    draw_hook_runs(drawing, environment);

    TextList cells = {0};
    size_t columns = ADD_CELLS(arena, &cells, "RUN", "TIME", "AGE", "ENDED");
    for (size_t i = 0; i < MIN(environment->runs.count, (size_t)RECENT_RUNS); i++) {
        const EnvironmentRunView *run = &environment->runs.items[i];
        ADD_CELLS(arena, &cells, text_format(arena, "%" PRId64, run->number),
                  elapsed_text(arena, run->interval), distance(drawing, run->interval.start),
                  run->cause);
    }
    draw_table(drawing, &cells, columns);
}

void draw_queue(const Drawing *drawing, const QueueView *queue) {
    Arena *arena = drawing->canvas->arena;
    draw_heading(drawing, queue->heading,
                 text_format(arena, "slots: %" PRId64 ", used: %" PRId64 ", waiting: %" PRId64 "%s",
                             queue->slots, queue->used, queue->waiting,
                             queue->is_suspended ? ", suspended" : ""));
    draw_advice(drawing, &queue->advice);
    TextList cells = {0};
    size_t columns = ADD_CELLS(arena, &cells, "HOLDER", "SLOTS", "KEY");
    for (size_t i = 0; i < MIN(queue->holders.count, (size_t)HOLDERS_SHOWN); i++) {
        const HolderView *holder = &queue->holders.items[i];
        ADD_CELLS(arena, &cells, holder->workflow, text_format(arena, "%" PRId64, holder->slots),
                  holder->key);
    }
    draw_table(drawing, &cells, columns);
    if (queue->holders.count > HOLDERS_SHOWN)
        canvas_wrap(drawing->canvas, STYLE_DIM,
                    text_format(arena, "and %zu more", queue->holders.count - HOLDERS_SHOWN));
}
