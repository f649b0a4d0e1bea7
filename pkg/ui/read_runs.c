// The list of runs.
#include "ui/encode.h"
#include "ui/run_rows.h"
#include "ui/views.h"

#include <stdlib.h>

enum { ROWS_SHOWN = 100, MOST_ROWS = 1000 };

typedef struct {
    const char *namespace, *labels, *pipeline;
    TextList phases, words;
    bool has_children;
    int64_t offset, limit;
} RunFilter;

static RunFilter filter_of(Arena *arena, Fields *query) {
    RunFilter filter = {.namespace = field_optional_name(query, "namespace"),
                        .labels = field_text(query, "labels"),
                        .pipeline = field_text(query, "pipeline"),
                        .has_children = field_switch(query, "children"),
                        .offset = field_number(query, "offset", 0, INT32_MAX),
                        .limit = field_number(query, "limit", ROWS_SHOWN, MOST_ROWS)};
    const Json *phases = field_container(query, "phases", JSON_LIST);
    for (size_t i = 0; i < json_count(phases); i++)
        VECTOR_PUSH(arena, &filter.phases, text_or(json_string(json_at(phases, i)), ""));
    Span word;
    for (Span rest = span_of(field_text(query, "text")); span_split(&rest, ' ', &word);)
        VECTOR_PUSH(arena, &filter.words, text_from_span(arena, word));
    return filter;
}

static bool has_words(const RunSummary *run, const TextList *words) {
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        if (!strcasestr(run->heading.name, word) && !strcasestr(run->activity.cause, word) &&
            !strcasestr(text_or(run->pipeline, ""), word))
            return false;
    }
    return true;
}

static int compare_texts(const void *left, const void *right) {
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

static void add_totals(Arena *arena, Json *view, const RunRows *all, bool has_children) {
    Map seen = {.arena = arena};
    TextList pipelines = {0};
    int64_t total = 0;
    for (size_t i = 0; i < all->count; i++) {
        const RunRow *row = all->items[i];
        if (row->parent_step && !has_children)
            continue;
        total++;
        const char *pipeline = row->summary.pipeline;
        if (!pipeline || map_get(&seen, pipeline))
            continue;
        map_put(&seen, pipeline, row);
        VECTOR_PUSH(arena, &pipelines, pipeline);
    }
    if (pipelines.count > 1)
        qsort(pipelines.items, pipelines.count, sizeof *pipelines.items, compare_texts);
    json_set_int(view, "total", total);
    json_add_texts(arena, view, "pipelines", &pipelines);
}

static void add_rows(Arena *arena, Json *view, const RunRows *rows, const RunFilter *filter) {
    Json *items = json_edit_list(view, "items"), *phases = json_edit_object(view, "phases");
    int64_t matching = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const RunSummary *run = &rows->items[i]->summary;
        if ((rows->items[i]->parent_step && !filter->has_children) ||
            (!text_is_empty(filter->pipeline) && !text_equal(filter->pipeline, run->pipeline)) ||
            !has_words(run, &filter->words))
            continue;
        const char *phase = text_or(run->heading.phase.name, run_phase_name(RUN_PENDING));
        json_set_int(phases, phase, json_get_int(phases, phase, 0) + 1);
        if (filter->phases.count && !text_list_has(&filter->phases, phase))
            continue;
        if (matching >= filter->offset && matching - filter->offset < filter->limit)
            json_append(items, encode_summary(arena, run));
        matching++;
    }
    json_set_int(view, "matching", matching);
}

const Json *read_runs(Reading *reading) {
    Arena *arena = reading->arena;
    RunFilter filter = filter_of(arena, &reading->query);
    if (reading->query.error.kind)
        return NULL;
    Feed *all = reading_use(reading, (FeedKey){KIND_WORKFLOW, filter.namespace});
    // The API server knows best what a selector means.
    Feed *chosen = reading_use(reading, (FeedKey){KIND_WORKFLOW, filter.namespace, filter.labels});
    if (reading_is_refused(reading, chosen) || (!chosen->is_listed && !chosen->entries))
        return NULL;
    Json *view = json_new_object(arena);
    add_rows(arena, view, run_rows(chosen), &filter);
    add_totals(arena, view, run_rows(all), filter.has_children);
    json_set_bool(view, "complete", all->is_listed && chosen->is_listed);
    return view;
}
