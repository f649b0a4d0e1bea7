#include "workflow/retention.h"

#include "api/names.h"
#include "runstate/frozen.h"

#include <inttypes.h>

// Read from the text, since a run whose spec is invalid, or cannot even be parsed, also ends.
static const char *setting(const Run *run, const char *field) {
    if (frozen_is_whole(run->state.frozen))
        return json_get_string(frozen_or_spec(run->arena, run->state.frozen, NULL), field);
    return json_parse_string_at(run->arena, run->self->spec, field);
}

static KeepPods keep_policy(const Run *run) {
    if (run->definition)
        return run->definition->keep_pods;
    int policy = text_index(setting(run, "keepPods"), KEEP_PODS_NAMES, COUNT_OF(KEEP_PODS_NAMES));
    return policy < 0 ? KEEP_AUTO : (KeepPods)policy;
}

KeptPods retention_of_pods(const Run *run) {
    KeptPods kept = {keep_policy(run), run->state.launched_pods, run->state.failed_pods,
                     .released = run->state.launched_pods - (int64_t)run->warm_pods.count};
    for (const StepRun *step = run->steps; step < run->steps + run->step_count; step++) {
        if (!step->executor->kind.has_pod || step_is_warm(step) || !step_is_active(step))
            continue;
        for (size_t i = 0; i < step->tasks.count; i++)
            kept.released -= step->tasks.items[i].state.stage == TASK_LAUNCHED;
        const ItemsState *items = step->state->items;
        if (items)
            kept.to_come += items->total - items_ended(items);
    }
    for (size_t i = 0; i < run->owned.count; i++)
        kept.released -=
            run->owned.items[i].object->kind == KIND_POD && !run->owned.items[i].is_claimed;
    return kept;
}

static int64_t ttl_ms(const Run *run) {
    int64_t ttl = 0;
    if (duration_parse(setting(run, "ttl"), &ttl))
        return ttl;
    // GitOps would make a run with a fixed name again, and run it again.
    bool is_disposable = run->self->has_generated_name || run->self->owner.kind == KIND_PIPELINE;
    int64_t fallback = run->plan->snapshot->settings->default_ttl_ms;
    return is_disposable && fallback ? fallback : -1;
}

Json *retention_final_labels(const Run *run) {
    Json *labels = json_new_object(run->arena);
    json_put_string(labels, LABEL_COMPLETED, "true");
    json_put_string(labels, LABEL_PHASE, run_phase_name(run->state.phase));
    json_put_string(labels, LABEL_PIPELINE, ((const RunDigest *)run->self->digest)->pipeline);
    int64_t ttl = ttl_ms(run);
    if (ttl >= 0) {
        int64_t expiry_s = (run->state.finished_at.unix_ms + ttl + SECOND_MS - 1) / SECOND_MS;
        json_put_string(labels, LABEL_EXPIRES, text_format(run->arena, "%" PRId64, expiry_s));
    }
    return labels;
}
