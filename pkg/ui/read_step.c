// One step: its details, and the map and the table of its items.
#include "api/names.h"
#include "ui/encode.h"
#include "ui/views.h"
#include "view/attempts.h"
#include "view/objects.h"
#include "view/step_values.h"
#include "yaml/yaml.h"

#include <inttypes.h>

enum {
    MOST_ATTEMPTS = 200,
    MOST_BUCKETS = 10000,
    ROWS_SHOWN = 100,
    MOST_ROWS = 1000,
    MOST_SORTED = 100000, // each item is worked out for it, at every change
};

static const char *const ITEM_STATES[ITEM_STATE_COUNT] = {
    [ITEM_PENDING] = "pending", [ITEM_RUNNING] = "running", [ITEM_SUCCEEDED] = "succeeded",
    [ITEM_FAILED] = "failed",   [ITEM_SKIPPED] = "skipped",
};

typedef struct {
    const RunTree *run;
    const Step *step;
    StepValues *values;
} Subject;

static bool find_subject(Reading *reading, Subject *subject) {
    Arena *arena = reading->arena;
    const char *name = field_name(&reading->query, "step");
    const Json *object = reading_object(reading, KIND_WORKFLOW, "run");
    if (!object)
        return false;
    const RunTree *run = run_tree_new(arena, object);
    const Step *step = run->definition ? definition_step(run->definition, name) : NULL;
    if (!step) {
        reading_fail(
            reading, "notFound",
            run->definition
                ? text_format(arena, "%s has no step named \"%s\"", name_of(object), name)
                : text_format(arena, "the definition of %s is not known", name_of(object)));
        return false;
    }
    *subject = (Subject){run, step, step_values_new(arena, run, step)};
    return true;
}

static AttemptViews attempts_of(Reading *reading, const Subject *subject, int64_t index) {
    Arena *arena = reading->arena;
    const StepKind *kind = subject->step->kind;
    AttemptViews attempts = {0};
    if (!kind->has_pod && !kind->runs_child)
        return attempts;
    Builder labels = {.arena = arena};
    builder_format(
        &labels, LABEL_WORKFLOW_UID "=%s," LABEL_STEP "=%s," LABEL_ATTEMPT ",!" LABEL_REMOVAL,
        text_or(string_at(subject->run->object, "metadata.uid"), ""), subject->step->name);
    if (index != NO_INDEX)
        builder_format(&labels, "," LABEL_INDEX "=%" PRId64, index);
    FeedKey key = {kind->has_pod ? KIND_POD : KIND_WORKFLOW, reading->namespace, labels.data};
    FOR_EACH_ENTRY(entry, reading_use(reading, key)) {
        if (!entry->digest) {
            AttemptView view = attempt_view(entry->arena, key.kind, entry->text);
            entry->digest = arena_copy(entry->arena, &view, sizeof view);
        }
        VECTOR_PUSH(arena, &attempts, *(const AttemptView *)entry->digest);
    }
    attempts_complete(arena, &attempts, subject->run, subject->step, index);
    return attempts;
}

static Json *encode_attempts(Arena *arena, AttemptViews attempts) {
    Json *list = json_new_list(arena);
    for (size_t i = 0; i < MIN(attempts.count, (size_t)MOST_ATTEMPTS); i++) {
        const AttemptView *attempt = &attempts.items[i];
        Json *json = json_append_object(list);
        json_set_int(json, "number", attempt->number);
        set_index(json, "index", attempt->index);
        set_index(json, "turn", attempt->turn);
        set_text(arena, json, "item", attempt->item);
        set_text(arena, json, "pod", attempt->kind == KIND_POD ? attempt->name : NULL);
        set_text(arena, json, "childRun", attempt->kind == KIND_WORKFLOW ? attempt->name : NULL);
        json_set(json, "phase", encode_phase(arena, attempt->phase));
        json_set(json, "interval", encode_interval(arena, attempt->interval));
        set_text(arena, json, "cause", attempt->cause);
        set_text(arena, json, "node", attempt->node);
        json_add_texts(arena, json, "containers", &attempt->containers);
    }
    return list;
}

static Json *encode_inputs(Arena *arena, InputViews inputs) {
    Json *list = json_new_list(arena);
    for (size_t i = 0; i < inputs.count; i++) {
        const InputView *input = &inputs.items[i];
        Json *json = json_append_object(list);
        set_text(arena, json, "name", input->name);
        set_text(arena, json, "expression", input->expression);
        json_set(json, "value",
                 input->is_known ? encode_value(arena, input->name, input->value) : NULL);
    }
    return list;
}

static Json *encode_item(Arena *arena, StepValues *values, int64_t index) {
    Json *json = json_new_object(arena);
    json_set_int(json, "index", index);
    json_put_string(json, "state", ITEM_STATES[step_values_item_state(values, index)]);
    return json;
}

const Json *read_step(Reading *reading) {
    Arena *arena = reading->arena;
    int64_t index = field_number(&reading->query, "index", NO_INDEX, INT32_MAX);
    Subject subject;
    if (!find_subject(reading, &subject))
        return NULL;
    const RunTree *run = subject.run;
    const Step *step = subject.step;
    if (index >= step_values_item_count(subject.values))
        return reading_fail(reading, "notFound",
                            text_format(arena, "%s has no item %" PRId64, step->name, index));
    GraphView graph = graph_view(arena, run->definition, run, reading->now);
    Json *json = json_new_object(arena);
    json_set(json, "step",
             encode_step(arena, run, &graph, (size_t)(step - run->definition->steps)));
    Json *item = index == NO_INDEX ? NULL : encode_item(arena, subject.values, index);
    if (item)
        set_text(arena, item, "name", step_values_item_name(subject.values, index));
    json_set(json, "item", item);
    json_set(json, "attempts", encode_attempts(arena, attempts_of(reading, &subject, index)));
    json_set(json, "inputs", encode_inputs(arena, step_values_inputs(subject.values, index)));
    bool are_partial = false;
    json_set(json, "outputs",
             encode_values(arena, step_values_outputs(subject.values, index, &are_partial)));
    json_set_bool(json, "outputsArePartial", are_partial);
    set_text(arena, json, "definition", yaml_write(arena, step->fields));
    set_link(arena, json, "logUrl", run_tree_step(run, step->name)->log_url);
    return json;
}

const Json *read_item_map(Reading *reading) {
    Arena *arena = reading->arena;
    int64_t from = field_number(&reading->query, "from", 0, INT32_MAX);
    int64_t to = field_number(&reading->query, "to", INT32_MAX, INT32_MAX);
    int64_t buckets = field_number(&reading->query, "buckets", MOST_BUCKETS, MOST_BUCKETS);
    Subject subject;
    if (!find_subject(reading, &subject))
        return NULL;
    int64_t total = step_values_item_count(subject.values);
    to = MIN(to, total);
    from = MIN(from, to);
    int64_t size = MAX((to - from - 1) / MAX(buckets, 1) + 1, 1);
    Json *json = json_new_object(arena), *lists[ITEM_STATE_COUNT];
    json_set_int(json, "total", total);
    json_set_int(json, "from", from);
    json_set_int(json, "to", to);
    json_set_int(json, "size", size);
    Json *counts = json_edit_object(json, "counts");
    for (ItemState state = 0; state < ITEM_STATE_COUNT; state++)
        lists[state] = json_edit_list(counts, ITEM_STATES[state]);
    for (int64_t first = from; first < to; first += size) {
        int64_t tally[ITEM_STATE_COUNT] = {0};
        for (int64_t index = first; index < MIN(first + size, to); index++)
            tally[step_values_item_state(subject.values, index)]++;
        for (ItemState state = 0; state < ITEM_STATE_COUNT; state++)
            json_append(lists[state], json_new_int(arena, tally[state]));
    }
    return json;
}

static Json *encode_row(Arena *arena, StepValues *values, const ItemColumns *columns,
                        int64_t index) {
    Json *row = encode_item(arena, values, index), *cells = json_edit_list(row, "cells");
    for (size_t i = 0; i < columns->count; i++) {
        const Json *cell = step_values_cell(values, columns->items[i], index);
        json_append(cells, cell ? encode_value(arena, columns->items[i].name, cell) : NULL);
    }
    return row;
}

const Json *read_item_table(Reading *reading) {
    Arena *arena = reading->arena;
    int64_t sort = field_number(&reading->query, "sort", -1, INT32_MAX);
    int64_t offset = field_number(&reading->query, "offset", 0, INT32_MAX);
    int64_t limit = field_number(&reading->query, "limit", ROWS_SHOWN, MOST_ROWS);
    bool is_descending = field_switch(&reading->query, "descending");
    Subject subject;
    if (!find_subject(reading, &subject))
        return NULL;
    int64_t total = step_values_item_count(subject.values);
    ItemColumns columns = step_values_columns(subject.values);
    Json *json = json_new_object(arena);
    json_set_int(json, "total", total);
    json_set_int(json, "offset", offset);
    json_set_bool(json, "canSort", total <= MOST_SORTED);
    Json *names = json_edit_list(json, "columns");
    for (size_t i = 0; i < columns.count; i++) {
        Json *column = json_append_object(names);
        set_text(arena, column, "name", columns.items[i].name);
        json_set_bool(column, "isOutput", columns.items[i].is_output);
    }
    const int64_t *order =
        sort >= 0 && (size_t)sort < columns.count && total <= MOST_SORTED
            ? step_values_sort(subject.values, columns.items[sort], is_descending)
            : NULL;
    Json *rows = json_edit_list(json, "rows");
    for (int64_t place = offset; place < MIN(offset + limit, total); place++) {
        int64_t unsorted = is_descending && sort < 0 ? total - 1 - place : place;
        json_append(rows,
                    encode_row(arena, subject.values, &columns, order ? order[place] : unsorted));
    }
    return json;
}
