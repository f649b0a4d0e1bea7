// Pipelines, with their recent runs.
#include "base/json_slice.h"
#include "file/reference.h"
#include "ui/encode.h"
#include "ui/run_rows.h"
#include "ui/views.h"
#include "view/object_views.h"
#include "view/objects.h"

enum { RECENT_RUNS = 10, GRID_RUNS = 30 };

static const char *key_of(Arena *arena, const char *namespace, const char *pipeline) {
    return text_format(arena, "%s/%s", text_or(namespace, ""), pipeline);
}

// The newest runs of each Pipeline, by key_of. A Pipeline is shown even if runs cannot be listed.
static Map newest_runs(Reading *reading) {
    Arena *arena = reading->arena;
    FeedKey key = {KIND_WORKFLOW, field_optional_name(&reading->query, "namespace")};
    const RunRows *all = run_rows(reading_use(reading, key));
    Map by_pipeline = {.arena = arena};
    for (size_t i = 0; i < all->count; i++) {
        const RunSummary *run = &all->items[i]->summary;
        if (!run->pipeline)
            continue;
        const char *name = key_of(arena, run->namespace, run->pipeline);
        RunRows *rows = map_get(&by_pipeline, name);
        if (!rows) {
            rows = ARENA_NEW(arena, RunRows);
            map_put(&by_pipeline, name, rows);
        }
        if (rows->count < GRID_RUNS)
            VECTOR_PUSH(arena, rows, all->items[i]);
    }
    return by_pipeline;
}

static RunRows runs_of(Arena *arena, const Map *by_pipeline, const Json *pipeline) {
    const RunRows *rows = map_get(
        by_pipeline, key_of(arena, string_at(pipeline, "metadata.namespace"), name_of(pipeline)));
    return rows ? *rows : (RunRows){0};
}

static Json *encode_trigger(Arena *arena, const TriggerView *trigger) {
    Json *json = json_new_object(arena);
    set_text(arena, json, "when", trigger->when);
    if (trigger->upstream) {
        json_put_string(json, "kind", "upstream");
        set_text(arena, json, "pipeline", trigger->upstream);
    } else if (trigger->joined.count) {
        json_put_string(json, "kind", "join");
        json_add_texts(arena, json, "pipelines", &trigger->joined);
        set_text(arena, json, "key", trigger->key);
    } else if (trigger->hook_path) {
        json_put_string(json, "kind", "webhook");
        set_text(arena, json, "path", trigger->hook_path);
    } else {
        json_put_string(json, "kind", "cron");
        set_text(arena, json, "schedule", trigger->schedule);
        set_text(arena, json, "timeZone", trigger->time_zone);
    }
    return json;
}

static Json *encode_pipeline(Arena *arena, const Json *object, const PipelineView *view,
                             RunRows runs) {
    Json *json = encode_object(arena, object, view->heading, &view->advice);
    json_set_bool(json, "suspended", is_suspended(object));
    json_set_int(json, "activeRuns", view->active_runs);
    set_time(json, "nextTick", view->next_tick);
    Json *triggers = json_edit_list(json, "triggers");
    for (size_t i = 0; i < view->triggers.count; i++)
        json_append(triggers, encode_trigger(arena, &view->triggers.items[i]));
    Json *recent = json_edit_list(json, "recent");
    for (size_t i = 0; i < MIN(runs.count, (size_t)RECENT_RUNS); i++) {
        Json *run = json_append_object(recent);
        set_text(arena, run, "name", runs.items[i]->summary.heading.name);
        json_set(run, "phase", encode_phase(arena, runs.items[i]->summary.heading.phase));
    }
    return json;
}

const Json *read_pipelines(Reading *reading) {
    Arena *arena = reading->arena;
    const Json *objects = reading_list(reading, KIND_PIPELINE);
    if (!objects)
        return NULL;
    Map runs = newest_runs(reading);
    Json *json = json_new_object(arena), *items = json_edit_list(json, "items");
    for (size_t i = 0; i < json_count(objects); i++) {
        const Json *object = json_at(objects, i);
        PipelineView view = pipeline_view(arena, object, NULL, reading->now);
        json_append(items, encode_pipeline(arena, object, &view, runs_of(arena, &runs, object)));
    }
    return json;
}

static const char *param_type(const Json *model) {
    static const char *const TYPES[] = {
        [JSON_NULL] = "any",      [JSON_BOOL] = "bool", [JSON_INT] = "number",
        [JSON_NUMBER] = "number", [JSON_LIST] = "list", [JSON_STRING] = "string",
        [JSON_OBJECT] = "object"};
    return is_file_reference(model) ? "file" : TYPES[json_type_of(model)];
}

static void add_param(Arena *arena, Json *params, const char *name, const Json *model,
                      bool is_required) {
    Json *param = json_append_object(params);
    set_text(arena, param, "name", name);
    json_put_string(param, "type", param_type(model));
    json_set_bool(param, "required", is_required);
    json_set(param, "default", model ? json_new_span(arena, json_as_text(arena, model)) : NULL);
}

static const Json *encode_params(Arena *arena, const Json *template) {
    if (!template)
        return NULL;
    const Json *defaults = json_get(template, "params"),
               *required = json_get(template, "requiredParams");
    Json *params = json_new_list(arena);
    for (size_t i = 0; i < json_count(required); i++) {
        const char *name = text_or(json_string(json_at(required, i)), "");
        add_param(arena, params, name, json_get(defaults, name), !json_get(defaults, name));
    }
    for (JsonMember param = json_members(defaults); json_next(&param);)
        if (!json_find(params, "name", param.key))
            add_param(arena, params, param.key, param.value, false);
    return params;
}

typedef struct {
    Arena *arena;
    TextList steps;
    Map known;
} GridRows;

static void add_grid_row(GridRows *rows, const char *step) {
    if (!step || map_get(&rows->known, step))
        return;
    map_put(&rows->known, step, step);
    VECTOR_PUSH(rows->arena, &rows->steps, step);
}

// A step's name to its phase's. Only those are read, as thirty large runs would be slow to parse.
static Map step_phases(GridRows *rows, Span run) {
    Arena *arena = rows->arena;
    Map phases = {.arena = arena};
    Span steps = json_slice_get(json_slice_get(run, "status"), "steps");
    for (JsonSlice step = json_slice_open(steps); json_slice_next(&step);) {
        const char *name = text_from_span(arena, step.key);
        add_grid_row(rows, name);
        map_put(&phases, name, json_parse_string_at(arena, step.value, "phase"));
    }
    return phases;
}

// The template's steps, and after them those that only earlier runs had.
static void add_grid(Arena *arena, Json *json, const Json *template, RunRows runs) {
    static const char *const LISTS[] = {"steps", "finally"};
    GridRows rows = {arena, .known.arena = arena};
    for (size_t list = 0; list < COUNT_OF(LISTS); list++) {
        const Json *steps = json_get(template, LISTS[list]);
        for (size_t i = 0; i < json_count(steps); i++)
            add_grid_row(&rows, json_get_string(json_at(steps, i), "name"));
    }
    Map *phases = ARENA_ARRAY(arena, Map, runs.count);
    for (size_t i = 0; i < runs.count; i++)
        phases[i] = step_phases(&rows, runs.items[i]->entry->text);
    json_add_texts(arena, json, "steps", &rows.steps);
    Json *columns = json_edit_list(json, "runs");
    for (size_t i = 0; i < runs.count; i++) {
        Json *run = encode_summary(arena, &runs.items[i]->summary);
        Json *cells = json_edit_list(run, "steps");
        for (size_t j = 0; j < rows.steps.count; j++)
            json_append(cells,
                        encode_phase(arena, phase_view(map_get(&phases[i], rows.steps.items[j]))));
        json_append(columns, run);
    }
}

static const Json *encode_backfill(Arena *arena, const BackfillView *backfill) {
    if (!backfill->phase)
        return NULL;
    Json *json = json_new_object(arena);
    json_set(json, "phase", encode_phase(arena, phase_view(backfill->phase)));
    set_text(arena, json, "from", backfill->from);
    set_text(arena, json, "to", backfill->to);
    set_text(arena, json, "message", backfill->message);
    json_set_int(json, "ticks", backfill->ticks);
    json_set_int(json, "succeeded", backfill->succeeded);
    json_set_int(json, "failed", backfill->failed);
    json_set_int(json, "skipped", backfill->skipped);
    return json;
}

static void add_firings(Arena *arena, Json *json, const PipelineView *view) {
    Json *joins = json_edit_list(json, "joins");
    for (size_t i = 0; i < view->waiting_keys.count; i++) {
        const JoinKeyView *key = &view->waiting_keys.items[i];
        Json *join = json_append_object(joins);
        set_text(arena, join, "key", text_or(key->key, ""));
        set_time(join, "at", key->at);
        json_add_texts(arena, join, "succeeded", &key->succeeded);
        json_add_texts(arena, join, "awaited", &key->awaited);
    }
    json_set(json, "backfill", encode_backfill(arena, &view->backfill));
    Json *dropped = view->last_drop ? json_new_object(arena) : NULL;
    if (dropped) {
        json_set_int(dropped, "count", view->dropped_firings);
        set_text(arena, dropped, "cause", view->last_drop);
    }
    json_set(json, "dropped", dropped);
}

const Json *read_pipeline(Reading *reading) {
    Arena *arena = reading->arena;
    const Json *object = reading_object(reading, KIND_PIPELINE, "name");
    if (!object)
        return NULL;
    Map all = newest_runs(reading);
    RunRows runs = runs_of(arena, &all, object);
    PipelineView view = pipeline_view(arena, object, NULL, reading->now);
    const Json *template = json_path(object, "spec.template");
    Json *json = encode_pipeline(arena, object, &view, runs);
    json_set(json, "advice", encode_advice(reading, &view.advice));
    json_set(json, "params", encode_params(arena, template));
    add_grid(arena, json, template, runs);
    add_firings(arena, json, &view);
    Json *workers = view.has_workers ? json_new_object(arena) : NULL;
    if (workers) {
        set_text(arena, workers, "state", view.workers_state);
        set_text(arena, workers, "ready", view.workers_ready);
    }
    json_set(json, "workers", workers);
    return json;
}
