#include "workflow/stock.h"

#include "api/names.h"
#include "workflow/creations.h"
#include "workflow/warm_pool.h"

void run_take_stock(Run *run) {
    run->busy = run->lingering = run->unreleased = 0;
    for (size_t i = 0; i < run->owned.count; i++)
        run->owned.items[i].is_claimed = false;
    warm_pool_take_stock(run);
    for (StepRun *step = run->steps; step < run->steps + run->step_count; step++) {
        step->lingering = 0;
        for (size_t i = 0; i < step->tasks.count; i++) {
            const Task *task = &step->tasks.items[i];
            TaskStage stage = task->state.stage;
            run->busy += (stage == TASK_QUEUED || stage == TASK_LAUNCHED) &&
                         step_takes_place(step) && !task->warm.shares_place;
            if (stage == TASK_LAUNCHED && task->owned)
                task->owned->is_claimed = true;
        }
    }
    creations_take_stock(run);
    for (size_t i = 0; i < run->owned.count; i++) {
        const Owned *owned = &run->owned.items[i];
        run->unreleased +=
            !owned->is_claimed && object_has_finalizer(owned->object, FINALIZER_RESULT);
        if (owned->is_claimed || owned->has_stopped)
            continue;
        StepRun *step = run_step_of(run, owned->object);
        if (step)
            step->lingering++;
        run->busy += !step || !step_stays_up(step);
        run->lingering++;
    }
}
