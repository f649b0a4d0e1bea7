#include "cleanup/sweep.h"

#include "api/names.h"
#include "api/phase.h"
#include "base/json_slice.h"
#include "cleanup/expiries.h"
#include "cleanup/finished_runs.h"
#include "runstate/run_digest.h"

#include <inttypes.h>

#define COMPLETED_SELECTOR LABEL_COMPLETED "=true"

enum {
    PERIOD_MS = 60 * 1000,
    RETRY_MS = 5000,    // also the longest sleep, so that a jump of the clock is noticed
    RUNS_PER_PAGE = 10, // they come whole, up to 1.5 MiB each, and a reply may have 16 MiB
    RESULTS_PER_PAGE = 500,
};

// A pass lists what has expired of one kind, page by page, and deletes it.
typedef struct {
    Expiries expiries;
    MonotonicTime period_ends_at;
    size_t pass_requests[KIND_COUNT]; // not yet answered
} Sweep;

static int64_t now_s(const SweepPlan *plan) {
    return plan->now.unix_ms / SECOND_MS;
}

static void ask(SweepPlan *plan, SweepRequest request) {
    Sweep *sweep = plan->memory;
    sweep->pass_requests[request.kind]++;
    VECTOR_PUSH(plan->arena, &plan->requests, request);
}

static void begin_pass(SweepPlan *plan, Kind kind) {
    bool is_run = kind == KIND_WORKFLOW;
    SweepRequest list = {
        VERB_LIST,
        kind,
        .label_selector = text_format(plan->arena, "%s" LABEL_EXPIRES "<%" PRId64,
                                      is_run ? COMPLETED_SELECTOR "," : "", now_s(plan)),
        .page_size = is_run ? RUNS_PER_PAGE : RESULTS_PER_PAGE,
        .is_metadata_only = !is_run,
    };
    for (size_t i = 0; i < plan->namespaces.count; i++) {
        list.namespace = plan->namespaces.items[i];
        ask(plan, list);
    }
}

static void delete_page(SweepPlan *plan, SweepRequest list, Span page) {
    Arena *arena = plan->arena;
    for (JsonSlice each = json_slice_open(json_slice_get(page, "items")); json_slice_next(&each);) {
        const Object *object = object_decode(arena, list.kind, each.value, NULL);
        if (!object || object_is_deleting(object) ||
            (list.kind == KIND_WORKFLOW && !run_phase_is_terminal(run_phase_in(arena, object))))
            continue;
        ask(plan, (SweepRequest){VERB_DELETE, list.kind, object->namespace, object->name,
                                 .uid = object->uid, .resource_version = object->resource_version});
    }
    list.continue_token =
        json_parse_string(arena, json_slice_get(json_slice_get(page, "metadata"), "continue"));
    if (!text_is_empty(list.continue_token))
        ask(plan, list);
}

static void plan_next_wake(SweepPlan *plan) {
    const Expiries *expiries = &((const Sweep *)plan->memory)->expiries;
    plan->wake_after_ms = RETRY_MS;
    if (!expiries->count)
        return;
    int64_t due_s = MIN(expiries->seconds[0], now_s(plan) + RETRY_MS / SECOND_MS) + 1;
    int64_t due_in_ms = due_s * SECOND_MS - plan->now.unix_ms;
    // What is overdue waits a moment, so that many share one list.
    plan->wake_after_ms = MIN(RETRY_MS, due_in_ms > 0 ? due_in_ms : SECOND_MS);
}

static void observe_completed_run(SweepPlan *plan, const Object *run) {
    Sweep *sweep = plan->memory;
    int64_t expires = 0;
    if (span_to_int(span_of(object_label(run, LABEL_EXPIRES)), &expires) && expires >= 0) {
        expiries_add(&sweep->expiries, expires);
        plan_next_wake(plan);
    }
    finished_run_observe(plan, run);
}

static void begin_due_passes(SweepPlan *plan) {
    Sweep *sweep = plan->memory;
    bool is_periodic = plan->uptime.ms >= sweep->period_ends_at.ms;
    if (is_periodic)
        sweep->period_ends_at.ms = plan->uptime.ms + PERIOD_MS;
    if (is_periodic && !sweep->pass_requests[KIND_CACHED_RESULT])
        begin_pass(plan, KIND_CACHED_RESULT);
    if (!sweep->pass_requests[KIND_WORKFLOW] &&
        expiries_take(&sweep->expiries, now_s(plan), is_periodic))
        begin_pass(plan, KIND_WORKFLOW);
    plan_next_wake(plan);
}

// CachedResults get a pass each period in any case.
static void retry(SweepPlan *plan, const SweepRequest *request, ErrorKind error) {
    Sweep *sweep = plan->memory;
    bool is_lasting = error == ERROR_DENIED || error == ERROR_INVALID;
    if (request->kind == KIND_WORKFLOW)
        expiries_retry(&sweep->expiries,
                       now_s(plan) + (is_lasting ? PERIOD_MS : RETRY_MS) / SECOND_MS);
}

static void take_answer(SweepPlan *plan, const SweepRequest *request, ErrorKind error, Span body) {
    Sweep *sweep = plan->memory;
    if (request->verb != VERB_LIST && request->verb != VERB_DELETE) {
        finished_run_take_answer(plan, request, error, body);
        return;
    }
    sweep->pass_requests[request->kind]--;
    if (error == ERROR_NOT_FOUND)
        return;
    if (error != ERROR_NONE)
        retry(plan, request, error);
    else if (request->verb == VERB_LIST)
        delete_page(plan, *request, body);
}

const Sweeper SWEEPER = {
    .kind = KIND_WORKFLOW,
    .label_selector = COMPLETED_SELECTOR,
    .memory_bytes = sizeof(Sweep),
    .begin = plan_next_wake,
    .observe = observe_completed_run,
    .wake = begin_due_passes,
    .answer = take_answer,
};
