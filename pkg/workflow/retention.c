#include "workflow/retention.h"

#include "api/names.h"
#include "base/json_slice.h"
#include "workflow/origin.h"

#include <inttypes.h>

enum { KEPT_PODS = 1000, PRUNE_BATCH = 100 };

// Read from the text, since a run whose spec is invalid, or cannot even be parsed, also ends.
static const char *setting(const Run *run, const char *field) {
    if (run->frozen)
        return json_get_string(origin_spec(run->arena, NULL, run->frozen), field);
    return json_slice_string(run->arena, json_slice_get(run->self->spec, field));
}

Retention retention_of(const Run *run) {
    Retention retention = {.released = run->launched_pods};
    if (run->definition) {
        retention.policy = run->definition->keep_pods;
    } else {
        int policy =
            text_index(setting(run, "keepPods"), KEEP_PODS_NAMES, COUNT_OF(KEEP_PODS_NAMES));
        retention.policy = policy < 0 ? KEEP_AUTO : (KeepPods)policy;
    }
    for (const StepRun *step = run->steps; step < run->steps + run->step_count; step++) {
        if (step->attempt_kind != KIND_POD)
            continue;
        for (size_t i = 0; i < step->tasks.count; i++)
            retention.released -= step->tasks.items[i].stage == TASK_LAUNCHED;
        if (step->fan_out && step_is_active(step))
            retention.foreseen +=
                step->fan_out->total - step->fan_out->succeeded - step->fan_out->failed;
    }
    for (size_t i = 0; i < run->owned.count; i++)
        retention.released -=
            run->owned.items[i].object->kind == KIND_POD && !run->owned.items[i].is_claimed;
    return retention;
}

static int64_t room_for_successes(const Run *run) {
    return KEPT_PODS - MIN(run->failed_pods, KEPT_PODS);
}

bool retention_keeps(const Run *run, const Retention *retention, bool has_succeeded) {
    switch (retention->policy) {
    case KEEP_ALL:
        return true;
    case KEEP_NONE:
        return false;
    case KEEP_FAILED:
        return !has_succeeded && run->failed_pods <= KEEP_ALL_MAX_PODS;
    case KEEP_AUTO:
        break;
    }
    return has_succeeded ? retention->foreseen < room_for_successes(run)
                         : run->failed_pods <= KEPT_PODS;
}

const Json *retention_labels(const Run *run, const Retention *retention, const char *phase) {
    Json *labels = json_new_object(run->arena);
    json_put_string(labels, LABEL_COMPLETED, "true");
    json_put_string(labels, LABEL_PHASE, phase);
    if (phase)
        json_put_string(labels, LABEL_SERIAL,
                        text_format(run->arena, "%" PRId64, MAX(retention->released, 0)));
    return labels;
}

bool retention_prune(Run *run, const Retention *retention, bool is_last) {
    if (retention->policy != KEEP_AUTO || run->launched_pods <= KEPT_PODS ||
        object_is_deleting(run->self))
        return true;
    Builder selector = {.arena = run->arena};
    builder_format(&selector, LABEL_WORKFLOW_UID "=%s," LABEL_PHASE "=Succeeded", run->self->uid);
    if (retention_keeps(run, retention, true)) {
        int64_t surplus = retention->released - room_for_successes(run);
        if (surplus <= 0)
            return true;
        int64_t batch = is_last ? 1 : PRUNE_BATCH;
        builder_format(&selector, "," LABEL_SERIAL "<%" PRId64,
                       (surplus + batch - 1) / batch * batch);
    }
    const char *tag = text_format(run->arena, "%s %d", selector.data, is_last);
    Reply reply = plan_ask(
        run->plan, (Request){VERB_DELETE_ALL, KIND_POD, "", tag, .label_selector = selector.data});
    return reply.state != REPLY_NONE && reply.state != REPLY_UNKNOWN;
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
    json_put_string(labels, LABEL_PHASE, run_phase_name(run->phase));
    json_put_string(labels, LABEL_PIPELINE, ((const RunDigest *)run->self->digest)->pipeline);
    int64_t ttl = ttl_ms(run);
    if (ttl >= 0) {
        int64_t expiry_s = (run->finished_at.unix_ms + ttl + SECOND_MS - 1) / SECOND_MS;
        json_put_string(labels, LABEL_EXPIRES, text_format(run->arena, "%" PRId64, expiry_s));
    }
    return labels;
}
