#include "view/run_view.h"

#include "api/names.h"
#include "view/objects.h"

#include <stdlib.h>

static const ItemsView *items_view(Arena *arena, const StepState *step, Interval interval,
                                   const SlowItem *slowest) {
    ItemsView *view = ARENA_NEW(arena, ItemsView);
    const ItemsState *items = step->items;
    *view = (ItemsView){
        items->total,      items->succeeded, MIN(items->failed, items->total - items->succeeded),
        items->skipped,    items->running,   .errors = error_groups_of(arena, step),
        .slowest = slowest};
    int64_t ended = MIN(items_ended(items), items->total);
    double seconds = (double)(interval.end.unix_ms - interval.start.unix_ms) / SECOND_MS;
    if (!time_is_set(interval.start) || seconds < 1 || ended == 0)
        return view;
    view->per_second = (double)ended / seconds;
    double left_s = (double)(view->total - ended) / view->per_second + 1;
    // The rate of the others says nothing of an item that has outlasted what it would leave.
    bool is_held_up = slowest && (double)(slowest->interval.end.unix_ms -
                                          slowest->interval.start.unix_ms) > left_s * SECOND_MS;
    if (ended < view->total && !interval.has_ended && !is_held_up)
        view->left_ms = (int64_t)MIN(left_s, (double)INT32_MAX) * SECOND_MS;
    return view;
}

static void add_state(Arena *arena, const StepState *state, const SlowItem *slowest, WallTime now,
                      StepView *view) {
    view->phase = state->phase;
    view->activity = (Activity){phase_view(step_phase_name(state->phase)),
                                interval_of(state->started_at, state->finished_at, now),
                                cause_text(arena, state->cause), state->outputs};
    view->is_cached = text_equal(state->cause.reason, REASON_CACHED) && !state->items;
    view->attempts = state->attempts;
    view->turn = -1;
    if ((view->has_repeat || state->turns) && state->attempts && !state->items) {
        view->turn = last_turn_of(state);
        view->attempts = state->tasks.count ? task_attempt_in_turn(state->tasks.items) : 0;
    }
    for (size_t i = 0; i < state->endpoints.count; i++) {
        const Endpoint *endpoint = &state->endpoints.items[i];
        VECTOR_PUSH(arena, &view->addresses, text_or(endpoint->url, endpoint->address));
    }
    view->warm_pods = step_state_warm_pods(arena, state);
    if (state->items)
        view->items = items_view(arena, state, view->activity.interval, slowest);
}

GraphView graph_view(Arena *arena, const Definition *definition, const RunTree *run, WallTime now) {
    GraphView graph = {ARENA_ARRAY(arena, StepView, definition->step_count), definition->step_count,
                       definition->main_count, .has_edges = true};
    for (size_t i = 0; i < graph.count; i++) {
        const Step *step = &definition->steps[i];
        graph.steps[i] = (StepView){.name = step->name,
                                    .kind = step->kind->name,
                                    .template = json_get_string(step->fields, "uses"),
                                    .has_for_each = step->for_each != NULL,
                                    .has_when = step->when != NULL,
                                    .has_repeat = step->repeat != NULL,
                                    .dependencies = step->dependencies,
                                    .awaits_signal = run && run_tree_awaits_signal(run, step),
                                    .question = run_tree_question(run, step)};
        add_state(arena, run ? run_tree_step(run, step->name) : &(StepState){0},
                  run ? slow_item_of(arena, run, step, now) : NULL, now, &graph.steps[i]);
    }
    return graph;
}

static GraphView reached_steps(Arena *arena, const RunState *state, WallTime now) {
    size_t count = state->steps.count;
    GraphView graph = {ARENA_ARRAY(arena, StepView, count), count, count};
    for (size_t i = 0; i < count; i++) {
        graph.steps[i].name = state->steps.items[i]->name;
        add_state(arena, state->steps.items[i], NULL, now, &graph.steps[i]);
    }
    return graph;
}

// Of `candidates`, or of all main steps if that is NULL, the one that was reached and ended last.
static StepView *last_to_end(const RunTree *run, const GraphView *graph,
                             const StepIndexes *candidates) {
    StepView *last = NULL;
    int64_t last_ms = 0;
    for (size_t i = 0; i < (candidates ? candidates->count : graph->main_count); i++) {
        size_t index = candidates ? candidates->items[i] : i;
        const Step *step = &run->definition->steps[index];
        StepView *view = &graph->steps[index];
        // A service ends after its dependents, but held them up only until it was ready. A step
        // that was stopped ends after the failure that decided the run.
        bool ends_late = step->kind->stays_up || view->phase == STEP_ABORTED;
        int64_t ms =
            (ends_late ? view->activity.interval.start : view->activity.interval.end).unix_ms;
        if (view->phase != STEP_UNREACHED && (!last || ms >= last_ms)) {
            last = view;
            last_ms = ms;
        }
    }
    return last;
}

// `is_critical` if the topmost run waited for this one.
static TextList trace_critical_path(Arena *arena, const RunTree *run, const GraphView *graph,
                                    bool is_critical) {
    TextList backwards = {0};
    for (StepView *step = last_to_end(run, graph, NULL); step;
         step = last_to_end(run, graph, &step->dependencies)) {
        if (!time_is_set(step->activity.interval.start))
            continue;
        step->is_critical = is_critical;
        VECTOR_PUSH(arena, &backwards, step->name);
    }
    TextList path = {0};
    for (size_t i = backwards.count; i-- > 0;)
        VECTOR_PUSH(arena, &path, backwards.items[i]);
    return path;
}

RunSummary run_summary(Arena *arena, const RunTree *run, WallTime now) {
    const RunState *state = &run->state;
    return (RunSummary){
        .heading = heading_of(run->object, run_tree_phase(run)),
        .activity = {phase_view(run_tree_phase(run)),
                     interval_of(state->started_at, state->finished_at, now),
                     cause_text(arena, state->summary), state->outputs},
        .created_at = created_at_of(run->object),
        .ended_steps = run_state_ended_steps(state),
        .total_steps = state->step_total,
        .namespace = string_at(run->object, "metadata.namespace"),
        .message = state->summary.message,
        .pipeline = run_tree_pipeline(run),
    };
}

static RunView *view_tree(Arena *arena, const RunTree *run, bool is_critical, WallTime now) {
    RunView *view = ARENA_NEW(arena, RunView);
    *view = (RunView){.summary = run_summary(arena, run, now),
                      .resumes = string_at(run->object, "spec.resumeFrom"),
                      .item = item_name_of(run->object),
                      .turn = label_of(run->object, LABEL_TURN)};
    if (!run->definition) {
        view->graph = reached_steps(arena, &run->state, now);
        return view;
    }
    GraphView graph = graph_view(arena, run->definition, run, now);
    view->graph = graph;
    view->critical_path = trace_critical_path(arena, run, &graph, is_critical);
    for (size_t i = 0; i < graph.count; i++) {
        StepView *step = &graph.steps[i];
        const Step *defined = &run->definition->steps[i];
        for (size_t j = 0; defined->kind->runs_child && j < run->children.count; j++) {
            const RunTree *child = run->children.items[j];
            if (run_tree_is_child_of(child, defined))
                VECTOR_PUSH(arena, &step->children,
                            view_tree(arena, child, step->is_critical && !step->has_for_each, now));
        }
    }
    return view;
}

const RunView *run_view(Arena *arena, const RunTree *run, const Finder *finder, WallTime now) {
    RunView *view = view_tree(arena, run, true, now);
    view->advice = advice_for_run(arena, run, finder, now);
    return view;
}

int run_summaries_compare(const RunSummary *a, const RunSummary *b) {
    if (a->created_at.unix_ms != b->created_at.unix_ms)
        return a->created_at.unix_ms > b->created_at.unix_ms ? -1 : 1;
    return strverscmp(b->heading.name, a->heading.name);
}

static int compare_newest_first(const void *left, const void *right) {
    return run_summaries_compare(left, right);
}

RunSummaries run_summaries(Arena *arena, const Json *runs, WallTime now) {
    RunSummaries summaries = {0};
    for (size_t i = 0; i < json_count(runs); i++) {
        // A summary borrows only from the object, and the steps of many runs would add up.
        Arena *scratch = arena_new(ARENA_UNLIMITED);
        RunTree run = run_tree_decode(scratch, json_at(runs, i));
        VECTOR_PUSH(arena, &summaries, run_summary(arena, &run, now));
        arena_free(scratch);
    }
    if (summaries.count > 1)
        qsort(summaries.items, summaries.count, sizeof *summaries.items, compare_newest_first);
    return summaries;
}

RunChanges run_changes(Arena *arena, const Json *before, const Json *after) {
    RunTree old = run_tree_decode(arena, before);
    RunTree new = run_tree_decode(arena, after);
    RunChanges changes = {0};
    for (size_t i = 0; i < new.state.steps.count; i++) {
        const StepState *step = new.state.steps.items[i];
        const StepState *was = run_tree_step(&old, step->name);
        if (step->phase != was->phase || !text_equal(step->cause.reason, was->cause.reason))
            VECTOR_PUSH(arena, &changes,
                        (RunChange){step->name, step_phase_name(step->phase),
                                    cause_text(arena, step->cause)});
    }
    if (!text_equal(run_tree_phase(&new), run_tree_phase(&old)) ||
        !text_equal(new.state.summary.reason, old.state.summary.reason))
        VECTOR_PUSH(arena, &changes,
                    (RunChange){NULL, run_tree_phase(&new), cause_text(arena, new.state.summary)});
    return changes;
}
