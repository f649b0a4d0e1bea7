#include "workflow/reopen.h"

#include "workflow/item_errors.h"

// Of an item whose origin is not listed. A child run's is listed from its second attempt on.
static int64_t usual_attempts(const StepRun *step) {
    return step->executor->kind.runs_child ? 1 : step->definition->retry.limit + 1;
}

void reopen_note_failure(Run *run, StepRun *step, const Task *task) {
    if (!step->definition || step->executor->kind.runs_child)
        return;
    int64_t attempts = MAX(task->state.attempts, 1);
    provenance_set_origin(run->arena, &step->state->provenance, step->state->items->total,
                          task->state.index,
                          (Origin){.attempt = attempts == usual_attempts(step) ? 0 : attempts});
}

bool reopen_is_possible(Run *run, StepRun *step, int64_t index) {
    ItemsState *items = step->state->items;
    return index_set_has(run->arena, &items->unsuccessful, items->total, index) &&
           !index_set_has(run->arena, &step->state->provenance.skipped, items->total, index);
}

Task *reopen_item(Run *run, StepRun *step, int64_t index) {
    ItemsState *items = step->state->items;
    index_set_remove(run->arena, &items->unsuccessful, items->total, index);
    items->failed--;
    item_errors_remove(run, step, index);
    if (step->definition->are_partial_outputs_read)
        gathered_remove_partial(run->arena, &items->gathered, index);

    Origin origin = provenance_origin(run->arena, &step->state->provenance, items->total, index);
    int64_t attempts = origin.attempt && !origin.run ? origin.attempt : usual_attempts(step);
    // Tasks are stored in the order of their items.
    VECTOR_PUSH(run->arena, &step->tasks, (Task){0});
    Task *task = &step->tasks.items[step->tasks.count - 1];
    for (; task > step->tasks.items && task[-1].state.index > index; task--)
        *task = task[-1];
    *task = (Task){{.index = index, .attempts = attempts, .restarts = attempts}};
    // Its turns were not kept, so it begins with the first.
    task->state.earlier_attempts = step->definition->repeat ? attempts : 0;
    return task;
}
