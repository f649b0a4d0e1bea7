#include "view/missing_logs.h"

#include "api/names.h"
#include "pod/draft.h"
#include "view/objects.h"
#include "view/step_path.h"

#include <inttypes.h>

enum { MAX_CAUSES = 5, AUTO_KEPT_PODS = 1000 };

// A step that has no forEach counts as having no items.
static const ItemsState *items_of(const StepState *state) {
    static const ItemsState NO_ITEMS = {0};
    return state->items ? state->items : &NO_ITEMS;
}

static const char *why_deleted(const RunTree *run, const StepState *state, bool has_succeeded) {
    KeepPods policy = run->definition->keep_pods;
    if (policy == KEEP_NONE)
        return "keepPods is None, so its pod was deleted with its log";
    if (policy == KEEP_FAILED && has_succeeded)
        return "keepPods is Failed and it succeeded, so its pod was deleted with its log";
    if (policy == KEEP_AUTO &&
        MAX(run->state.launched_pods, items_of(state)->total) >= AUTO_KEPT_PODS)
        return "keepPods is Auto, which keeps at most 1,000 pods of a run, and deleted this one";
    if (state->phase == STEP_ABORTED && !state->items && !state->has_exit_code)
        return "it was stopped, and its pod was deleted or had not been created";
    return "its pod has been deleted, though not by keepPods";
}

// NULL if the step has had a pod or a child run.
static const char *why_unlaunched(Arena *arena, const RunTree *run, const StepState *state) {
    const char *reason = state->cause.reason;
    const char *message = text_or(state->cause.message, text_or(reason, ""));
    if (state->phase == STEP_UNREACHED)
        return run_tree_has_ended(run) ? "the run ended before it began" : "it has not begun";
    if (state->phase == STEP_SKIPPED)
        return text_format(arena, "it was skipped: %s", message);
    if (text_equal(reason, "Cached"))
        return "it did not run, as its result was in the cache";
    if (text_equal(reason, "Resumed"))
        return text_format(arena, "it did not run, as its result was reused from %s",
                           text_or(string_at(run->object, "spec.resumeFrom"), "another run"));
    if (state->items && state->items->total == 0)
        return "it has no items";
    // The API server refuses a pod after its attempt has been counted.
    if ((state->attempts > 0 && !text_equal(reason, "Rejected")) || items_of(state)->succeeded > 0)
        return NULL;
    return text_format(arena, "it %s no pod%s%s", step_state_is_active(state) ? "has" : "had",
                       *message ? ": " : "", message);
}

// NULL if the step may have an attempt that `filter` takes.
static const char *why_filtered(Arena *arena, const StepState *state, LogFilter filter) {
    int64_t total = items_of(state)->total;
    if (filter.index >= 0 && !state->items)
        return "it has no forEach, and so no item for --index";
    if (filter.index >= total)
        return text_format(arena, "its last item is %" PRId64, total - 1);
    if (state->items && filter.attempt > 1 && state->attempts <= total)
        return "no item has had a second attempt";
    if (!state->items && filter.attempt > state->attempts)
        return text_format(arena, "its last attempt is %" PRId64, state->attempts);
    bool has_failure = state->phase == STEP_FAILED || items_of(state)->errors.count > 0 ||
                       state->attempts > MAX(total, last_turn_of(state) + 1) ||
                       (state->exit_code != 0 && step_state_is_active(state));
    return filter.only_failed && !has_failure ? "no attempt has failed" : NULL;
}

static const char *why_podless(Arena *arena, const RunTree *run, const Step *step,
                               const StepState *state, LogFilter filter) {
    const char *cause = why_filtered(arena, state, filter);
    if (cause)
        return cause;
    if (step->is_warm)
        return "it has printed nothing, or the log of its warm pod was rotated or deleted";
    if (filter.only_failed && filter.index >= 0)
        return "that item has not failed, or its pod is gone";
    // A finished step does not say which items were reused, but they took no attempt.
    const ItemsState *items = items_of(state);
    if (!filter.only_failed &&
        (items->cached || items->resumed || state->attempts < items->succeeded))
        return "an item that was reused has no pod in this run, and the pod of any other has gone";
    bool has_successes = state->phase == STEP_SUCCEEDED || items->succeeded > 0;
    if (step_state_is_active(state) && !filter.only_failed && !has_successes)
        return text_format(arena, "it has no pod yet%s%s", state->cause.message ? ": " : "",
                           text_or(state->cause.message, ""));
    return why_deleted(run, state, has_successes && !filter.only_failed);
}

static void add_causes(Arena *arena, const RunTree *run, const char *run_path, LogFilter filter,
                       TextList *causes);

// NULL if a child run has said why.
static const char *why_childless(Arena *arena, const RunTree *run, const Step *step,
                                 const char *path, LogFilter filter, TextList *causes) {
    for (size_t i = 0; i < run->children.count; i++) {
        const RunTree *child = run->children.items[i];
        int64_t index = label_number(child->object, LABEL_INDEX);
        if (!run_tree_is_child_of(child, step) ||
            (index >= 0 && filter.index >= 0 && index != filter.index))
            continue;
        filter.index = index >= 0 ? -1 : filter.index;
        filter.turn = step->repeat ? -1 : filter.turn;
        add_causes(arena, child, path_of_child(arena, path, child), filter, causes);
        return NULL;
    }
    if (!step->for_each)
        return "its child run has been deleted, or cannot be read";
    return run->definition->keep_pods == KEEP_NONE || run->definition->keep_pods == KEEP_FAILED
               ? "its child runs have no such pod that keepPods has kept"
               : "its child runs have no such pod";
}

static void add_causes(Arena *arena, const RunTree *run, const char *run_path, LogFilter filter,
                       TextList *causes) {
    Span rest = span_of(filter.step);
    PathPart part;
    step_path_take(&rest, &part);
    Span chosen = part.name;
    filter.index = part.index == NO_INDEX ? filter.index : part.index;
    filter.step = text_from_span(arena, rest);
    size_t before = causes->count;
    for (size_t i = 0; run->definition && i < run->definition->step_count; i++) {
        const Step *step = &run->definition->steps[i];
        if (!step_has_logs(step) || causes->count >= MAX_CAUSES ||
            (chosen.length && !span_is(chosen, step->name)))
            continue;
        const char *path = path_of_step(arena, run_path, step);
        const StepState *state = run_tree_step(run, step->name);
        const char *cause = why_unlaunched(arena, run, state);
        if (!step->kind->runs_child && rest.length)
            cause = "it is no child run, and so has no steps of its own";
        else if (part.index != NO_INDEX && !step->for_each)
            cause = "it has no forEach, and so no items";
        else if (!cause && filter.turn >= 0 && !step->repeat && !step->kind->runs_child)
            cause = "it has no repeat, and so no turn for --turn";
        else if (!cause && step->repeat && !state->items && filter.turn > last_turn_of(state))
            cause = text_format(arena, "its last turn is %" PRId64, last_turn_of(state));
        else if (!cause && step->kind->runs_child)
            cause = why_childless(arena, run, step, path, filter, causes);
        else if (!cause)
            cause = why_podless(arena, run, step, state, filter);
        if (cause)
            VECTOR_PUSH(arena, causes, text_format(arena, "%s: %s", path, cause));
    }
    if (causes->count > before)
        return;
    const char *cause = "has no step with a pod";
    if (!run->definition)
        cause = run_tree_has_ended(run) ? "ended before any step began" : "has not begun";
    else if (chosen.length)
        cause = text_format(arena, "%s named \"%.*s\"", cause, (int)chosen.length, chosen.data);
    VECTOR_PUSH(arena, causes, text_format(arena, "%s %s", name_of(run->object), cause));
}

bool step_has_logs(const Step *step) {
    return step->kind->has_pod || step->kind->runs_child;
}

bool step_can_store_log(const Step *step) {
    const Json *own = main_container_of(json_path(step->fields, "pod.spec"));
    return json_get(step->fields, "script") || json_get(step->fields, "command") ||
           json_get(own, "command");
}

TextList missing_log_causes(Arena *arena, const RunTree *run, LogFilter filter) {
    TextList causes = {0};
    add_causes(arena, run, NULL, filter, &causes);
    return causes;
}
