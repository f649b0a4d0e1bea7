#include "workflow/fan_out.h"

#include "file/reference.h"
#include "workflow/cleanup.h"
#include "workflow/creations.h"
#include "workflow/item_errors.h"
#include "workflow/items.h"
#include "workflow/reopen.h"
#include "workflow/repeat.h"
#include "workflow/scope.h"
#include "workflow/steering.h"
#include "workflow/task.h"
#include "workflow/warm_launch.h"

#include <inttypes.h>
#include <math.h>

// Items that end without an attempt, as when a large run is resumed.
enum { REUSES_PER_ROUND = 10000 };

#define GATHER_ADVICE "give each item a batch, or pass large results as files"

static bool check_count(const Run *run, int64_t count, Cause *failure) {
    int64_t max_items = MIN(run->plan->snapshot->settings->max_items, FOR_EACH_MAX_ITEMS);
    if (count > max_items)
        *failure =
            (Cause){"TooManyItems",
                    text_format(run->arena,
                                "forEach: %" PRId64 " items are more than the limit of %" PRId64
                                "; give each item a batch, or spread them over child runs",
                                count, max_items)};
    return count <= max_items;
}

static bool check_limits(const Run *run, const StepRun *step, Cause *failure) {
    Arena *arena = run->arena;
    int64_t total = step->state->items->total;
    const Repeat *repeat = step->definition->repeat;
    int64_t pods = total * (repeat ? repeat->limit : 1) + run->state.launched_pods;
    for (const StepRun *other = run->steps; other < run->steps + run->step_count; other++)
        if (other != step && other->state->items && other->executor->kind.has_pod &&
            !step_is_warm(other) && step_is_active(other))
            pods += other->state->items->total - other->state->items->cursor;
    // No value is shorter than a digit and a comma.
    int64_t output_bytes = total * (int64_t)json_count(step->state->items->gathered.names) * 2;
    int64_t room = RUN_MAX_BYTES - (int64_t)(run->self->spec.length + run->self->status.length);
    if (run->definition->keep_pods == KEEP_ALL && step->executor->kind.has_pod &&
        !step_is_warm(step) && pods > KEEP_ALL_MAX_PODS)
        *failure =
            (Cause){"TooManyItems",
                    text_format(arena,
                                "keepPods: All keeps at most %d pods, and this run would make "
                                "%" PRId64 "; use Auto, Failed or None",
                                KEEP_ALL_MAX_PODS, pods)};
    else if (output_bytes > MAX(0, MIN(room, GATHERED_MAX_BYTES)))
        *failure = (Cause){
            "OutputTooLarge",
            text_format(
                arena,
                "the outputs of %" PRId64
                " items cannot fit in the limit of %d KiB a step and %d KiB a run; " GATHER_ADVICE,
                total, GATHERED_MAX_BYTES / 1024, RUN_MAX_BYTES / 1024)};
    else
        return true;
    return false;
}

static bool take_candidates(Run *run, StepRun *step, Cause *failure) {
    ItemsState *items = step->state->items;
    int64_t count = 0;
    if (!items_count_candidates(run, step, &count, failure) || !check_count(run, count, failure))
        return false;
    if (step->definition->for_each->where) {
        items->selection = ARENA_NEW(run->arena, Selection);
        items->selection->candidates = count;
        return true;
    }
    items->total = count;
    return check_limits(run, step, failure);
}

static bool find_width(const Run *run, StepRun *step, Cause *failure) {
    if (step->width)
        return true;
    int64_t width = step->definition->for_each->parallelism;
    if (step->definition->computes[SETTING_ITEM_PARALLELISM] &&
        !scope_item_parallelism(run, step, &width, failure))
        return false;
    step->width = width;
    return true;
}

// The step began only once this was known, from values that cannot change.
static int64_t width_of(const Run *run, StepRun *step) {
    return find_width(run, step, &(Cause){0}) ? step->width : 1;
}

bool fan_out_begin(Run *run, StepRun *step, Cause *failure) {
    step->state->items = ARENA_NEW(run->arena, ItemsState);
    const Step *definition = step->definition;
    gathered_name(run->arena, &step->state->items->gathered,
                  definition->has_unknown_outputs
                      ? step->executor->output_names(run->plan, definition)
                      : definition->output_names);
    if (find_width(run, step, failure) && take_candidates(run, step, failure))
        return true;
    step->state->items = NULL;
    return false;
}

bool fan_out_select(Run *run, StepRun *step, Arena *arena, Cause *failure) {
    ItemsState *items = step->state->items;
    if (selection_is_under_way(items->selection) && !items_select(run, step, arena, failure))
        return false;
    if (selection_is_under_way(items->selection))
        return true;
    items->total = items->selection->passed;
    return check_limits(run, step, failure);
}

// Generated graphs may differ in their outputs, which could then not be gathered into lists.
static void check_output_names(Run *run, const ItemsState *items, Ending *ending) {
    const Json *names = items->gathered.names;
    bool are_same = json_count(names) == json_count(ending->outputs);
    for (size_t i = 0; i < json_count(names); i++)
        are_same &= json_has(ending->outputs, json_string(json_at(names, i)));
    if (!are_same && items->succeeded)
        *ending = ending_failed(
            "OutputInvalid",
            text_format(run->arena, "each item's graph must have the same outputs, which are %s",
                        names ? json_encode(run->arena, names) : "none"));
}

static void count_ending(Run *run, StepRun *step, Task *task) {
    ItemsState *items = step->state->items;
    Ending *ending = &task->ending;
    step_state_drop_previous(step->state, task->state.index);
    if (ending->phase == STEP_SUCCEEDED && step->definition && step->definition->child_source)
        check_output_names(run, items, ending);
    items->resumed += ending->reused_from == REUSED_FROM_SOURCE;
    items->cached += ending->reused_from == REUSED_FROM_CACHE;
    if (ending->phase == STEP_SUCCEEDED) {
        items->succeeded++;
        gathered_add(run->arena, &items->gathered, task->state.index, ending->outputs);
        return;
    }
    index_set_add(run->arena, &items->unsuccessful, items->total, task->state.index);
    if (ending->phase == STEP_FAILED) {
        items->failed++;
        // They take room from the other items' outputs, so they are kept only for a reader.
        if (step->definition && step->definition->are_partial_outputs_read)
            gathered_add_partial(run->arena, &items->gathered, task->state.index,
                                 ending->partial_outputs);
        item_errors_add(run, step, task);
        reopen_note_failure(run, step, task);
    } else if (ending->phase == STEP_SKIPPED) {
        items->skipped++;
        step->state->provenance.is_kept = true;
        index_set_add(run->arena, &step->state->provenance.skipped, items->total,
                      task->state.index);
    }
}

void fan_out_collect(Run *run, StepRun *step) {
    size_t kept = 0;
    for (size_t i = 0; i < step->tasks.count; i++) {
        if (step->tasks.items[i].state.stage == TASK_ENDED)
            count_ending(run, step, &step->tasks.items[i]);
        else if (kept++ != i)
            step->tasks.items[kept - 1] = step->tasks.items[i];
    }
    step->tasks.count = kept;
}

static int64_t min_successes(const StepRun *step) {
    const ForEach *for_each = step->definition->for_each;
    // Zero items succeed. The small term keeps 7% of 100 from rounding up to 8.
    if (for_each->min_successes >= 0 && step->state->items->total)
        return for_each->min_successes;
    return (int64_t)ceil((double)step->state->items->total * for_each->min_percent / 100 - 1e-9);
}

static bool is_out_of_reach(const StepRun *step) {
    return step->state->items->total - step->state->items->failed < min_successes(step);
}

static size_t gathered_max_bytes(const ItemsState *items) {
    return gathered_contains(&items->gathered, "\"" FILE_MARKER "\":") ? GATHERED_FILES_MAX_BYTES
                                                                       : GATHERED_MAX_BYTES;
}

static bool has_overflowed(const ItemsState *items) {
    size_t bytes = gathered_bytes(&items->gathered, items->failed + items->skipped);
    return bytes > GATHERED_MAX_BYTES && bytes > gathered_max_bytes(items);
}

static bool stops_items(const StepRun *step) {
    bool is_hopeless = step->state->items->total < min_successes(step);
    return is_hopeless || has_overflowed(step->state->items) ||
           (step->definition->for_each->failure_policy == POLICY_FAIL_FAST &&
            is_out_of_reach(step));
}

bool fan_out_is_doomed(const StepRun *step) {
    return stops_items(step) ||
           (step->definition->for_each->failure_policy == POLICY_DRAIN && is_out_of_reach(step));
}

bool fan_out_cannot_spare_item(const StepRun *step) {
    const ItemsState *items = step->state->items;
    return step->definition->for_each->failure_policy != POLICY_FINISH &&
           items->total - items->failed <= min_successes(step);
}

int64_t fan_out_room(const Run *run, StepRun *step) {
    int64_t room = width_of(run, step) - step->lingering;
    for (size_t i = 0; i < step->tasks.count; i++)
        room -= step->tasks.items[i].state.stage == TASK_QUEUED ||
                creation_keeps_place(run, step, &step->tasks.items[i]) ||
                (step->tasks.items[i].state.stage == TASK_LAUNCHED &&
                 !step->tasks.items[i].warm.shares_place);
    return room;
}

void fan_out_advance(Run *run, StepRun *step) {
    ItemsState *items = step->state->items;
    int64_t width = width_of(run, step);
    Cause failure;
    if (selection_is_under_way(items->selection) && run_may_work(run) &&
        !fan_out_select(run, step, run->arena, &failure)) {
        step->state->items = NULL;
        step_end(run, step, (Ending){STEP_FAILED, failure});
        return;
    }
    if (cleanup_is_behind(run))
        return;
    int64_t used = warm_window_use(run, step) + step->lingering;
    while (items->cursor < items->total && used < width + warm_batch_has_room(step) &&
           !step->warm.is_stalled && !fan_out_is_doomed(step) && task_has_room(run, step)) {
        if (run->reuses >= REUSES_PER_ROUND) {
            plan_wake_at(run->plan, run->now);
            return;
        }
        Task task = {{.index = items->cursor++}};
        if (!steering_takes_item(run, step, &task))
            task_advance(run, step, &task);
        if (task.state.stage == TASK_ENDED) {
            run->reuses++;
            count_ending(run, step, &task);
        } else {
            used += !task.warm.shares_place;
            VECTOR_PUSH(run->arena, &step->tasks, task);
        }
    }
}

static Ending failure_of(Run *run, const StepRun *step) {
    const ItemsState *items = step->state->items;
    if (items->total < min_successes(step))
        return ending_failed("InputInvalid", text_format(run->arena,
                                                         "forEach.minSuccesses is %" PRId64
                                                         ", but there are only %" PRId64 " items",
                                                         min_successes(step), items->total));
    if (!is_out_of_reach(step))
        return ending_failed(
            "OutputTooLarge",
            text_format(run->arena, "the items' outputs pass the limit of %zu KiB; " GATHER_ADVICE,
                        gathered_max_bytes(items) / 1024));
    return (Ending){STEP_FAILED, item_errors_summary(run->arena, items)};
}

static const char *progress_of(Arena *arena, const ItemsState *items) {
    Builder out = {.arena = arena};
    builder_format(&out, "%" PRId64 "/%" PRId64 " items", items_ended(items), items->total);
    if (items->cached)
        builder_format(&out, ", %" PRId64 " cached", items->cached);
    if (items->resumed)
        builder_format(&out, ", %" PRId64 " resumed", items->resumed);
    if (items->skipped)
        builder_format(&out, ", %" PRId64 " skipped", items->skipped);
    if (items->failed)
        builder_format(&out, ", %" PRId64 " failed", items->failed);
    return out.data;
}

static Ending success_of(Run *run, const StepRun *step) {
    ItemsState *items = step->state->items;
    Ending ending = {STEP_SUCCEEDED};
    if (!gathered_lists(run->arena, &items->gathered, items->total, &ending.outputs))
        step_state_refuse(run->arena, step->state, "gathered", UNREADABLE_DAMAGED,
                          &run->unreadable);
    if (items->failed)
        ending.cause.message = item_errors_summary(run->arena, items).message;
    else if (items->resumed || items->cached || items->skipped)
        ending.cause.message = progress_of(run->arena, items);
    if (items->total && items->resumed + items->cached == items->total)
        ending.cause.reason = items->cached ? REASON_CACHED : REASON_RESUMED;
    return ending;
}

void fan_out_settle(Run *run, StepRun *step) {
    ItemsState *items = step->state->items;
    fan_out_collect(run, step);
    if (!step->definition || selection_is_under_way(items->selection))
        return;
    if (fan_out_is_doomed(step)) {
        bool stops_all = stops_items(step);
        for (size_t i = 0; i < step->tasks.count; i++) {
            Task *task = &step->tasks.items[i];
            bool has_started = task->state.attempts > task->is_new;
            if (stops_all || !has_started)
                task_abort(run, step, task);
        }
        fan_out_collect(run, step);
        if (!step->tasks.count)
            step_end(run, step, failure_of(run, step));
    } else if (items_ended(items) == items->total) {
        step_end(run, step, is_out_of_reach(step) ? failure_of(run, step) : success_of(run, step));
    }
}

static Cause note_of_item(Arena *arena, const Task *task) {
    if (task->note.reason || task->state.stage != TASK_READY || !task->state.retry_reason)
        return task->note;
    return (Cause){task->state.retry_reason,
                   text_format(arena,
                               "item %" PRId64 " will be retried after attempt %" PRId64 ": %s",
                               task->state.index, task_attempt_in_turn(&task->state),
                               item_errors_kind(arena, task->state.retry_reason,
                                                task->state.retry_exit_code))};
}

Cause fan_out_note(Arena *arena, const StepRun *step) {
    const Selection *selection = step->state->items->selection;
    if (selection_is_under_way(selection))
        return (Cause){NULL, text_format(arena, "where has tested %" PRId64 " of %" PRId64 " items",
                                         selection->tested, selection->candidates)};
    Cause note = {0};
    for (size_t i = 0; i < step->tasks.count && !note.reason; i++)
        note = note_of_item(arena, &step->tasks.items[i]);
    Builder out = {.arena = arena};
    builder_add(&out, progress_of(arena, step->state->items));
    const char *turns = repeat_note_of_items(arena, step);
    if (turns)
        builder_format(&out, " (%s)", turns);
    item_errors_list(&out, step->state->items, false);
    if (note.reason)
        builder_format(&out, "; %s", text_or(note.message, note.reason));
    return (Cause){note.reason, out.data};
}
