#include "view/slow_item.h"

#include "view/step_values.h"
#include "view/store_view.h"

// Far longer than a batch may wait, so the time of its pod is nearly all the item's.
enum { SLOW_MS = 5 * SECOND_MS };

static const char *value_of(Arena *arena, const RunTree *run, const Step *step, int64_t index) {
    StepValues *values = step_values_new(arena, run, step);
    if (step->for_each->is_matrix)
        return step_values_item_name(values, index);
    const Json *item = step_values_cell(values, step_values_columns(values).items[0], index);
    return item && !json_equal(item, json_new_int(arena, index)) ? value_in_brief(arena, item)
                                                                 : NULL;
}

const SlowItem *slow_item_of(Arena *arena, const RunTree *run, const Step *step, WallTime now) {
    const StepState *state = run_tree_step(run, step->name);
    const TaskState *slowest = NULL;
    const WarmPodState *its_pod = NULL;
    for (size_t i = 0; step->for_each && i < state->tasks.count; i++) {
        const TaskState *task = &state->tasks.items[i];
        const WarmPodState *pod = warm_pool_find(&run->state.warm_pool, task->warm.pod);
        if (!pod || !task->warm.number || !time_reached(now, time_add(pod->since, SLOW_MS)))
            continue;
        // A pod runs its attempts in the order of their numbers.
        if (!slowest || (pod == its_pod ? task->warm.number < slowest->warm.number
                                        : pod->since.unix_ms < its_pod->since.unix_ms)) {
            slowest = task;
            its_pod = pod;
        }
    }
    if (!slowest)
        return NULL;
    SlowItem *item = ARENA_NEW(arena, SlowItem);
    *item = (SlowItem){slowest->index, value_of(arena, run, step, slowest->index),
                       interval_of(its_pod->since, (WallTime){0}, now)};
    return item;
}
