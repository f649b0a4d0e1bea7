#include "ui/encode.h"

#include "file/reference.h"
#include "ui/command_line.h"
#include "view/missing_logs.h"
#include "view/objects.h"
#include "view/store_view.h"

enum { LONGEST_VALUE_BYTES = 4000, MOST_FILES = 100 };

void set_text(Arena *arena, Json *object, const char *key, const char *text) {
    json_set(object, key, json_new_string(arena, text));
}

void set_index(Json *object, const char *key, int64_t index) {
    if (index < 0)
        json_set(object, key, NULL);
    else
        json_set_int(object, key, index);
}

void set_time(Json *object, const char *key, WallTime time) {
    set_index(object, key, time_is_set(time) ? time.unix_ms : -1);
}

void set_link(Arena *arena, Json *object, const char *key, const char *url) {
    bool is_web = url && (text_starts_with(url, "https://") || text_starts_with(url, "http://"));
    set_text(arena, object, key, is_web ? url : NULL);
}

static const char *health_name(Health health) {
    static const char *const NAMES[] = {
        [HEALTH_IDLE] = "idle", [HEALTH_STEADY] = "steady", [HEALTH_ACTIVE] = "active",
        [HEALTH_GOOD] = "good", [HEALTH_BAD] = "bad",       [HEALTH_NEEDS_ATTENTION] = "attention"};
    return NAMES[health];
}

Json *encode_phase(Arena *arena, PhaseView phase) {
    Json *json = json_new_object(arena);
    set_text(arena, json, "name", phase.name);
    json_put_string(json, "health", health_name(phase.health));
    return json;
}

Json *encode_interval(Arena *arena, Interval interval) {
    Json *json = json_new_object(arena);
    set_time(json, "start", interval.start);
    set_time(json, "end", interval.has_ended ? interval.end : (WallTime){0});
    return json;
}

static Json *encode_heading(Arena *arena, const char *namespace, Heading heading) {
    Json *json = json_new_object(arena);
    set_text(arena, json, "namespace", namespace);
    set_text(arena, json, "name", heading.name);
    json_set(json, "phase", encode_phase(arena, heading.phase));
    return json;
}

Json *encode_object(Arena *arena, const Json *object, Heading heading, const Advice *advice) {
    Json *json = encode_heading(arena, string_at(object, "metadata.namespace"), heading);
    json_set(json, "uid", json_path(object, "metadata.uid"));
    set_text(arena, json, "cause", text_or(advice->count ? advice->items[0].why : NULL, ""));
    return json;
}

Json *encode_summary(Arena *arena, const RunSummary *run) {
    Json *json = encode_heading(arena, run->namespace, run->heading);
    set_time(json, "createdAt", run->created_at);
    json_set(json, "interval", encode_interval(arena, run->activity.interval));
    json_set_int(json, "endedSteps", run->ended_steps);
    json_set_int(json, "totalSteps", run->total_steps);
    set_text(arena, json, "cause", run->activity.cause);
    set_text(arena, json, "pipeline", run->pipeline);
    return json;
}

static Json *encode_errors(Arena *arena, const ErrorGroups *errors) {
    Json *list = json_new_list(arena);
    for (size_t i = 0; i < errors->count; i++) {
        Json *group = json_append_object(list);
        set_text(arena, group, "indexes", errors->items[i].indexes);
        json_set_int(group, "count", errors->items[i].count);
        set_text(arena, group, "message", errors->items[i].message);
        set_text(arena, group, "cells", errors->items[i].cells);
    }
    return list;
}

Json *encode_advice(const Reading *reading, const Advice *advice) {
    Arena *arena = reading->arena;
    const char *scope = scope_flags_text(arena, reading->options, reading->namespace);
    Json *list = json_new_list(arena);
    for (size_t i = 0; i < advice->count; i++) {
        const Explanation *explanation = &advice->items[i];
        Json *json = json_append_object(list);
        set_text(arena, json, "why", explanation->why);
        json_put_string(json, "health", health_name(explanation->health));
        json_set(json, "errors", encode_errors(arena, &explanation->errors));
        json_add_texts(arena, json, "remedies", &explanation->remedies);
        set_link(arena, json, "logUrl", explanation->log_url);
        TextList commands = {0};
        for (size_t j = 0; j < explanation->commands.count; j++)
            VECTOR_PUSH(arena, &commands,
                        text_format(arena, "kubectl %s%s", explanation->commands.items[j], scope));
        json_add_texts(arena, json, "commands", &commands);
    }
    return list;
}

static void add_file(Arena *arena, Json *files, const char *name, const Json *value) {
    FileReference file;
    if (!file_reference_read(arena, value, &file, &(Error){0}))
        return;
    bool is_stored = file.kind != FILE_URL;
    Json *link = json_append_object(files);
    set_text(arena, link, "name", name);
    json_set_bool(link, "isDirectory",
                  is_stored ? file.kind == FILE_DIRECTORY : file_url_is_prefix(file.url));
    set_index(link, "size", is_stored ? file.size : -1);
    set_text(arena, link, "address", is_stored ? json_encode(arena, value) : NULL);
    set_text(arena, link, "url", is_stored ? NULL : file.url);
}

static void add_files(Arena *arena, Json *files, const char *name, const Json *value) {
    if (json_count(files) >= MOST_FILES || !holds_file_reference(value))
        return;
    if (is_file_reference(value)) {
        add_file(arena, files, name, value);
        return;
    }
    for (size_t i = 0; json_type_of(value) == JSON_LIST && i < json_count(value); i++)
        add_files(arena, files, text_format(arena, "%s[%zu]", name, i), json_at(value, i));
    for (JsonMember member = json_members(value); json_next(&member);)
        add_files(arena, files, text_format(arena, "%s.%s", name, member.key), member.value);
}

Json *encode_value(Arena *arena, const char *name, const Json *value) {
    Json *json = json_new_object(arena);
    set_text(arena, json, "name", name);
    set_text(arena, json, "text",
             text_head(arena, value_in_brief(arena, value), LONGEST_VALUE_BYTES));
    add_files(arena, json_edit_list(json, "files"), name, value);
    return json;
}

Json *encode_values(Arena *arena, const Json *members) {
    Json *list = json_new_list(arena);
    for (JsonMember member = json_members(members); json_next(&member);)
        json_append(list, encode_value(arena, member.key, member.value));
    return list;
}

static Json *encode_items(Arena *arena, const ItemsView *items) {
    Json *json = json_new_object(arena);
    json_set_int(json, "total", items->total);
    json_set_int(json, "succeeded", items->succeeded);
    json_set_int(json, "failed", items->failed);
    json_set_int(json, "skipped", items->skipped);
    json_set_int(json, "running", items->running);
    json_set(json, "perSecond", json_new_number(arena, items->per_second));
    json_set_int(json, "leftMs", items->left_ms);
    json_set(json, "errors", encode_errors(arena, &items->errors));
    return json;
}

static void add_child(Arena *arena, Json *step, const char *name, const char *item,
                      PhaseView phase) {
    Json *child = json_append_object(json_edit_list(step, "children"));
    set_text(arena, child, "name", name);
    set_text(arena, child, "item", item);
    json_set(child, "phase", encode_phase(arena, phase));
}

static void add_children(Arena *arena, Json *json, const StepView *step, const StepState *state) {
    for (size_t i = 0; i < step->children.count; i++) {
        const RunView *child = step->children.items[i];
        add_child(arena, json, child->summary.heading.name, child->item,
                  child->summary.heading.phase);
    }
    // One that has not been read can still be opened.
    if (!step->children.count && state->attempt_kind == KIND_WORKFLOW && state->attempt_name)
        add_child(arena, json, state->attempt_name, NULL, step->activity.phase);
}

Json *encode_step(Arena *arena, const RunTree *run, const GraphView *graph, size_t index) {
    const StepView *step = &graph->steps[index];
    const Step *defined = run->definition ? &run->definition->steps[index] : NULL;
    Json *json = json_new_object(arena);
    set_text(arena, json, "name", step->name);
    set_text(arena, json, "kind", step->kind);
    Json *after = json_edit_list(json, "after");
    for (size_t i = 0; i < step->dependencies.count; i++)
        json_append(after, json_new_int(arena, (int64_t)step->dependencies.items[i]));
    json_set(json, "phase", encode_phase(arena, step->activity.phase));
    json_set(json, "interval", encode_interval(arena, step->activity.interval));
    json_set_int(json, "attempts", step->attempts);
    json_put_string(json, "cause", step->activity.cause);
    json_put_string(json, "template", step->template);
    json_put_string(json, "question", step->question);
    json_put_flag(json, "isFinally", index >= graph->main_count);
    json_put_flag(json, "isCritical", step->is_critical);
    json_put_flag(json, "hasForEach", step->has_for_each);
    json_put_flag(json, "isMatrix", defined && defined->for_each && defined->for_each->is_matrix);
    json_put_flag(json, "hasWhen", step->has_when);
    json_put_flag(json, "hasRepeat", step->has_repeat);
    json_put_flag(json, "hasLogs", defined && step_has_logs(defined));
    json_put_flag(json, "awaitsSignal", step->awaits_signal);
    if (step->turn >= 0)
        json_set_int(json, "turn", step->turn);
    if (step->addresses.count)
        json_add_texts(arena, json, "addresses", &step->addresses);
    if (step->items)
        json_set(json, "items", encode_items(arena, step->items));
    add_children(arena, json, step, run_tree_step(run, step->name));
    return json;
}
