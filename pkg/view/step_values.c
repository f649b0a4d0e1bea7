#include "view/step_values.h"

#include "workflow/inspect.h"
#include "workflow/items.h"
#include "workflow/scope.h"

#include <inttypes.h>
#include <stdlib.h>

struct StepValues {
    Arena *arena;
    Run *run;
    StepRun *step;
    IndexSet open_items;
    const Json *outputs; // of the whole step
};

StepValues *step_values_new(Arena *arena, const RunTree *run, const Step *step) {
    StepValues *values = ARENA_NEW(arena, StepValues);
    values->arena = arena;
    values->run = run_for_inspection(arena, run->object, &run->state, run->definition);
    values->step = map_get(&values->run->steps_by_name, step->name);
    StepState *state = values->step->state;
    ItemsState *items = state->items;
    values->outputs = state->outputs ? state->outputs : state->partial_outputs;
    if (items && !values->outputs &&
        !gathered_lists(arena, &items->gathered, items->total, &values->outputs))
        values->outputs = NULL;
    for (size_t i = 0; items && i < state->tasks.count; i++) {
        int64_t index = state->tasks.items[i].index;
        if (index >= 0 && index < items->total)
            index_set_add(arena, &values->open_items, items->total, index);
    }
    return values;
}

int64_t step_values_item_count(const StepValues *values) {
    const ItemsState *items = values->step->state->items;
    return items ? items->total : 0;
}

ItemState step_values_item_state(StepValues *values, int64_t index) {
    StepState *state = values->step->state;
    ItemsState *items = state->items;
    if (!items || index >= items->cursor)
        return ITEM_PENDING;
    if (index_set_has(values->arena, &items->unsuccessful, items->total, index))
        return index_set_has(values->arena, &state->provenance.skipped, items->total, index)
                   ? ITEM_SKIPPED
                   : ITEM_FAILED;
    return index_set_has(values->arena, &values->open_items, items->total, index) ? ITEM_RUNNING
                                                                                  : ITEM_SUCCEEDED;
}

// False if the item is not known.
static bool step_values_item(StepValues *values, int64_t index, const Json **item) {
    *item = NULL;
    return values->step->definition->for_each && index >= 0 &&
           index < step_values_item_count(values) &&
           items_get(values->run, values->step, index, item, &(Cause){0});
}

const char *step_values_item_name(StepValues *values, int64_t index) {
    return text_or(items_cell_name(values->run, values->step, index),
                   text_format(values->arena, "%" PRId64, index));
}

static const Json *written_by_failed_item(StepValues *values, int64_t index) {
    ItemsState *items = values->step->state->items;
    const Json *lists = NULL;
    if (!gathered_partial_lists(values->arena, &items->gathered, items->total, &lists))
        return NULL;
    Json *outputs = json_new_object(values->arena);
    for (JsonMember list = json_members(lists); json_next(&list);)
        json_put(outputs, list.key, json_at(list.value, (size_t)index));
    return json_count(outputs) ? outputs : NULL;
}

const Json *step_values_outputs(StepValues *values, int64_t index, bool *are_partial) {
    *are_partial =
        index == NO_INDEX && values->outputs && values->step->state->phase == STEP_FAILED;
    if (index == NO_INDEX)
        return values->outputs;
    if (step_values_item_state(values, index) == ITEM_FAILED) {
        const Json *written = written_by_failed_item(values, index);
        *are_partial = written != NULL;
        return written;
    }
    if (step_values_item_state(values, index) != ITEM_SUCCEEDED)
        return NULL;
    Json *outputs = json_new_object(values->arena);
    for (JsonMember list = json_members(values->outputs); json_next(&list);)
        json_set(outputs, list.key, json_at(list.value, (size_t)index));
    return outputs;
}

// The names of an attempt are in scope only while it is open, as nothing of them is kept.
static const Json *scope_for(StepValues *values, int64_t index) {
    const StepState *state = values->step->state;
    if (state->phase == STEP_UNREACHED || state->phase == STEP_SKIPPED)
        return NULL;
    for (size_t i = 0; i < state->tasks.count; i++)
        if (state->tasks.items[i].index == index)
            return scope_of_attempt(values->run, values->step, &state->tasks.items[i], &(Cause){0});
    return scope_of_item(values->run, values->step, index);
}

static bool has_all_names(const Json *scope, const Expr *expr) {
    for (size_t i = 0; i < expr_path_count(expr); i++)
        if (!json_has(scope, expr_path(expr, i)->parts[0]))
            return false;
    return true;
}

InputViews step_values_inputs(StepValues *values, int64_t index) {
    const Step *step = values->step->definition;
    const Json *scope = scope_for(values, index);
    const Bindings *kinds[] = {&step->inputs, &step->input_files};
    InputViews inputs = {0};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        for (size_t i = 0; i < kinds[kind]->count; i++) {
            const Binding *binding = &kinds[kind]->items[i];
            InputView input = {binding->name, expr_source(binding->expr)};
            input.is_known = scope && has_all_names(scope, binding->expr) &&
                             scope_evaluate(values->run, scope, binding->expr, binding->name,
                                            &input.value, &(Cause){0});
            VECTOR_PUSH(values->arena, &inputs, input);
        }
    }
    return inputs;
}

ItemColumns step_values_columns(StepValues *values) {
    const Step *step = values->step->definition;
    bool is_matrix = step->for_each && step->for_each->is_matrix;
    ItemColumns columns = {0};
    for (size_t i = 0; is_matrix && i < step->for_each->axes.count; i++)
        VECTOR_PUSH(values->arena, &columns, (ItemColumn){step->for_each->axes.items[i].name});
    if (!is_matrix)
        VECTOR_PUSH(values->arena, &columns, (ItemColumn){"item"});
    const Json *names = step->has_unknown_outputs ? values->outputs : step->output_names;
    for (JsonMember output = json_members(names); json_next(&output);)
        VECTOR_PUSH(values->arena, &columns, (ItemColumn){output.key, .is_output = true});
    return columns;
}

const Json *step_values_cell(StepValues *values, ItemColumn column, int64_t index) {
    if (column.is_output)
        return json_at(json_get(values->outputs, column.name), (size_t)index);
    const Json *item = NULL;
    if (!step_values_item(values, index, &item))
        return NULL;
    return values->step->definition->for_each->is_matrix ? json_get(item, column.name) : item;
}

typedef struct {
    const Json *value;
    const char *text; // of one that is no number
} SortKey;

typedef struct {
    const SortKey *keys;
    int direction;
} Order;

static int compare_keys(const SortKey *a, const SortKey *b) {
    if (a->text && b->text)
        return strverscmp(a->text, b->text);
    if (a->text || b->text)
        return a->text ? 1 : -1;
    return json_compare_numbers(a->value, b->value);
}

static int compare_items(const void *left, const void *right, void *context) {
    const Order *order = context;
    int64_t first = *(const int64_t *)left, second = *(const int64_t *)right;
    const SortKey *a = &order->keys[first], *b = &order->keys[second];
    int result =
        a->value && b->value ? order->direction * compare_keys(a, b) : !a->value - !b->value;
    return result ? result : (first > second) - (first < second);
}

const int64_t *step_values_sort(StepValues *values, ItemColumn column, bool is_descending) {
    Arena *arena = values->arena;
    size_t count = (size_t)step_values_item_count(values);
    int64_t *indexes = ARENA_ARRAY(arena, int64_t, count);
    SortKey *keys = ARENA_ARRAY(arena, SortKey, count);
    for (size_t i = 0; i < count; i++) {
        indexes[i] = (int64_t)i;
        keys[i].value = step_values_cell(values, column, indexes[i]);
        if (keys[i].value && !json_is_numeric(keys[i].value))
            keys[i].text = text_from_span(arena, json_as_text(arena, keys[i].value));
    }
    if (count > 1)
        qsort_r(indexes, count, sizeof *indexes, compare_items,
                &(Order){keys, is_descending ? -1 : 1});
    return indexes;
}
