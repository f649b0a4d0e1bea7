// Lists of runs, and the kinds that are not runs.
#include "cli/objects.h"
#include "cli/view.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { RECENT_RUNS = 10, RECENT_HOOKS = 5, HOLDERS_SHOWN = 50 };

#define ADD_CELLS(arena, cells, ...)                                \
    add_cells((arena), (cells), (const char *const[]){__VA_ARGS__}, \
              sizeof((const char *const[]){__VA_ARGS__}) / sizeof(const char *))

static size_t add_cells(Arena *arena, TextList *cells, const char *const *texts, size_t count) {
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(arena, cells, text_or(texts[i], ""));
    return count;
}

static const char *number_at(Arena *arena, const Json *value, const char *path, int64_t fallback) {
    return text_format(arena, "%" PRId64, json_int(json_path(value, path), fallback));
}

static const char *distance(const View *view, const char *time) {
    WallTime then = time_parse(time);
    if (!time_is_set(then))
        return "";
    int64_t seconds = llabs(view->now.unix_ms - then.unix_ms) / SECOND_MS;
    return duration_format(view->page->arena, seconds * SECOND_MS);
}

static void draw_table(const View *view, const TextList *cells, size_t columns) {
    if (cells->count == columns)
        return;
    if (view->page->lines)
        page_end_line(view->page);
    page_table(view->page, cells, columns);
}

static int compare_newest_first(const void *left, const void *right) {
    const Json *a = *(const Json *const *)left;
    const Json *b = *(const Json *const *)right;
    int order = strcmp(text_or(string_at(b, "metadata.creationTimestamp"), ""),
                       text_or(string_at(a, "metadata.creationTimestamp"), ""));
    return order ? order : strverscmp(name_of(b), name_of(a));
}

void view_runs(const View *view, const Json *runs, size_t max_rows) {
    Arena *arena = view->page->arena;
    size_t count = json_count(runs);
    const Json **sorted = ARENA_ARRAY(arena, const Json *, count + 1);
    for (size_t i = 0; i < count; i++)
        sorted[i] = json_at(runs, i);
    qsort(sorted, count, sizeof *sorted, compare_newest_first);

    TextList cells = {0};
    size_t columns = ADD_CELLS(arena, &cells, "RUN", "PHASE", "STEPS", "TIME", "AGE", "MESSAGE");
    for (size_t i = 0; i < MIN(count, max_rows); i++) {
        const Json *status = json_get(sorted[i], "status");
        ADD_CELLS(arena, &cells, name_of(sorted[i]), json_get_string(status, "phase"),
                  json_get_string(status, "progress"), view_elapsed(view, status),
                  distance(view, string_at(sorted[i], "metadata.creationTimestamp")),
                  json_get_string(status, "message"));
    }
    draw_table(view, &cells, columns);
}

static void draw_cause(const View *view, const Json *object) {
    const Json *status = json_get(object, "status");
    view_fact(view, "Why", phase_style(json_get_string(status, "phase")), view_cause(view, status));
    if (json_get_int(status, "observedGeneration", -1) < 0)
        view_fact(view, "Why", STYLE_WARN, "No operator has seen it yet.");
    if (json_bool(json_path(object, "spec.suspend"), false))
        view_command(view, "pawl resume %s/%s", kind_word(view->page->arena, kind_of(object)),
                     name_of(object));
}

static const char *trigger_text(Arena *arena, const Json *trigger) {
    const char *upstream = string_at(trigger, "upstream.pipeline");
    if (upstream)
        return text_format(arena, "each success of %s", upstream);
    return text_format(arena, "%s (%s)", text_or(string_at(trigger, "cron.schedule"), ""),
                       text_or(string_at(trigger, "cron.timeZone"), "UTC"));
}

void view_pipeline(const View *view, const Json *pipeline, const Json *runs) {
    Arena *arena = view->page->arena;
    const Json *status = json_get(pipeline, "status");
    view_title(view, pipeline,
               text_format(arena, "%s active", number_at(arena, status, "active", 0)));
    const Json *triggers = json_path(pipeline, "spec.triggers");
    for (size_t i = 0; i < json_count(triggers); i++)
        view_fact(view, i ? "" : "Fires on", STYLE_PLAIN,
                  trigger_text(arena, json_at(triggers, i)));
    const char *tick = json_get_string(status, "nextTick");
    if (tick)
        view_fact(view, "Next", STYLE_PLAIN,
                  text_format(arena, "%s, in %s", tick, distance(view, tick)));
    if (json_get(status, "workers"))
        view_fact(view, "Workers", STYLE_PLAIN,
                  text_format(arena, "%s, %s ready",
                              text_or(string_at(status, "workers.state"), ""),
                              text_or(string_at(status, "workers.ready"), "0")));
    if (json_get(status, "dropped"))
        view_fact(view, "Dropped", STYLE_WARN,
                  text_format(arena, "%s, last: %s", number_at(arena, status, "dropped.count", 0),
                              view_cause(view, json_get(status, "dropped"))));
    draw_cause(view, pipeline);
    view_runs(view, runs, RECENT_RUNS);
}

static void draw_roles(const View *view, const Json *environment) {
    Arena *arena = view->page->arena;
    const Json *roles = json_path(environment, "spec.roles");
    TextList cells = {0};
    size_t columns = ADD_CELLS(arena, &cells, "ROLE", "READY", "CRITICAL", "FAILURES");
    for (size_t i = 0; i < json_count(roles); i++) {
        const Json *role = json_at(roles, i);
        const char *name = text_or(json_get_string(role, "name"), "");
        const Json *status = json_find(json_path(environment, "status.roles"), "name", name);
        const char *failure = json_get_string(status, "lastFailure");
        if (failure)
            failure = text_format(arena, "%s, last: %s", number_at(arena, status, "failures", 1),
                                  failure);
        ADD_CELLS(arena, &cells, name,
                  text_format(arena, "%s/%s", number_at(arena, status, "ready", 0),
                              number_at(arena, role, "replicas", 1)),
                  json_bool(json_get(role, "critical"), true) ? "yes" : "no", failure);
    }
    draw_table(view, &cells, columns);
}

static void draw_hooks(const View *view, const Json *runs) {
    Arena *arena = view->page->arena;
    TextList cells = {0};
    size_t columns = ADD_CELLS(arena, &cells, "HOOK", "PHASE", "WORKFLOW");
    for (size_t i = json_count(runs); i-- > 0 && json_count(runs) - i <= RECENT_HOOKS;) {
        const Json *run = json_at(runs, i);
        ADD_CELLS(arena, &cells, json_get_string(run, "hook"),
                  text_or(json_get_string(run, "phase"), "Running"),
                  json_get_string(run, "workflow"));
    }
    draw_table(view, &cells, columns);
}

void view_environment(const View *view, const Json *environment) {
    Arena *arena = view->page->arena;
    const Json *status = json_get(environment, "status");
    view_title(
        view, environment,
        text_format(arena, "desired: %s", text_or(string_at(environment, "spec.state"), "")));
    draw_cause(view, environment);
    if (text_equal(json_get_string(status, "phase"), "Error"))
        view_fact(view, "Try", STYLE_PLAIN, "Mend the cause, then change spec.restart.");
    draw_roles(view, environment);
    draw_hooks(view, json_get(status, "hookRuns"));

    const Json *runs = json_get(status, "runs");
    TextList cells = {0};
    size_t columns = ADD_CELLS(arena, &cells, "RUN", "TIME", "AGE", "ENDED");
    for (size_t i = json_count(runs); i-- > 0 && json_count(runs) - i <= RECENT_RUNS;) {
        const Json *run = json_at(runs, i);
        ADD_CELLS(arena, &cells, number_at(arena, run, "number", 0), view_elapsed(view, run),
                  distance(view, json_get_string(run, "startedAt")), view_cause(view, run));
    }
    draw_table(view, &cells, columns);
}

static size_t count_words(const char *text) {
    size_t count = 0;
    Span word;
    for (Span rest = span_of(text); span_split(&rest, ' ', &word);)
        count++;
    return count;
}

void view_queue(const View *view, const Json *queue) {
    Arena *arena = view->page->arena;
    view_title(
        view, queue,
        text_format(
            arena, "slots: %s, used: %s, waiting: %s%s", number_at(arena, queue, "spec.slots", 1),
            number_at(arena, queue, "status.used", 0), number_at(arena, queue, "status.waiting", 0),
            json_bool(json_path(queue, "spec.suspend"), false) ? ", suspended" : ""));
    draw_cause(view, queue);
    const Json *holders = json_path(queue, "status.holders");
    TextList cells = {0};
    size_t columns = ADD_CELLS(arena, &cells, "HOLDER", "SLOTS", "KEY");
    for (size_t i = 0; i < MIN(json_count(holders), (size_t)HOLDERS_SHOWN); i++) {
        const Json *holder = json_at(holders, i);
        ADD_CELLS(arena, &cells, json_get_string(holder, "workflow"),
                  text_format(arena, "%zu", count_words(json_get_string(holder, "tickets"))),
                  json_get_string(holder, "key"));
    }
    draw_table(view, &cells, columns);
    if (json_count(holders) > HOLDERS_SHOWN)
        page_wrap(view->page, STYLE_DIM,
                  text_format(arena, "and %zu more", json_count(holders) - HOLDERS_SHOWN));
}
