// The inputs, outputs and items of a step. A run stores no inputs and no items, so they are worked
// out again, by the operator's own code.
#pragma once

#include "view/run_tree.h"

typedef enum {
    ITEM_PENDING,
    ITEM_RUNNING, // or waiting to be tried again
    ITEM_SUCCEEDED,
    ITEM_FAILED, // or stopped
    ITEM_SKIPPED,
    ITEM_STATE_COUNT,
} ItemState;

typedef struct StepValues StepValues;

StepValues *step_values_new(Arena *arena, const RunTree *run, const Step *step);

int64_t step_values_item_count(const StepValues *values); // 0 until it has fanned out
ItemState step_values_item_state(StepValues *values, int64_t index);
const char *step_values_item_name(StepValues *values, int64_t index); // as item_name_of gives it

// With NO_INDEX, a fan-out's are lists, with null for each item that has not succeeded. They are
// partial if the step, or the item, has failed.
const Json *step_values_outputs(StepValues *values, int64_t index, bool *are_partial);

typedef struct {
    const char *name, *expression;
    bool is_known;
    const Json *value;
} InputView;

typedef VECTOR(InputView) InputViews;

// Those of the step, or of one item, with its input files.
InputViews step_values_inputs(StepValues *values, int64_t index);

// A matrix's names, or else "item"; then the outputs.
typedef struct {
    const char *name;
    bool is_output;
} ItemColumn;

typedef VECTOR(ItemColumn) ItemColumns;

ItemColumns step_values_columns(StepValues *values);
const Json *step_values_cell(StepValues *values, ItemColumn column, int64_t index);

// The indexes of all items, in the order of a column. Nulls come last, and equals keep their order.
const int64_t *step_values_sort(StepValues *values, ItemColumn column, bool is_descending);
