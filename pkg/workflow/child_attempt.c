#include "workflow/child_attempt.h"

#include "api/names.h"
#include "base/json_slice.h"
#include "base/packed.h"
#include "workflow/attempt.h"
#include "workflow/origin.h"
#include "workflow/scope.h"

#include <inttypes.h>

static void add_held_queue(Builder *names, const char *queue) {
    if (text_is_empty(queue))
        return;
    builder_add(names, names->length ? "," : "");
    builder_add(names, queue);
}

// The Queues in which a child would wait for ever behind a slot that is held on its behalf.
static const char *held_queues(const Run *run, const Step *step) {
    Builder names = {.arena = run->arena};
    add_held_queue(&names, object_annotation(run->self, ANNOTATION_HELD_QUEUES));
    add_held_queue(&names, run->definition->queue.name);
    add_held_queue(&names, step->queue.name);
    for (size_t i = 0; i < step->service_queues.count; i++)
        add_held_queue(&names, step->service_queues.items[i]);
    return builder_text(&names);
}

// An inline child is a part of its parent, so it keeps pods and stands in line as that does.
static void inherit_settings(const Run *run, Json *spec) {
    if (!json_has(spec, "keepPods") && run->definition->keep_pods != KEEP_AUTO)
        json_put_string(spec, "keepPods", KEEP_PODS_NAMES[run->definition->keep_pods]);
    int64_t priority = ((const RunDigest *)run->self->digest)->priority;
    if (!json_has(spec, "priority") && priority)
        json_set_int(spec, "priority", priority);
}

const Json *child_attempt_build(Run *run, StepRun *step, const Task *task, Cause *failure) {
    Arena *arena = run->arena;
    TaskValues values;
    if (!scope_task_values(run, step, task->index, &values, failure))
        return NULL;
    Json *spec = json_shallow_copy(arena, step->step->child_spec);
    for (size_t i = 0; i < values.inputs.count; i++) {
        const PodInput *input = &values.inputs.items[i];
        json_set(json_edit_object(spec, "params"), input->name, input->value);
    }
    if (!json_has(spec, "pipeline"))
        inherit_settings(run, spec);
    if (step->step->mounts_workspace) {
        json_remove(spec, "workspace");
        json_put_string(json_edit_object(spec, "workspace"), "claimName", run->workspace.claim);
    }
    Json *manifest = attempt_manifest(run, step, task);
    json_set(manifest, "spec", spec);
    object_set_annotation(manifest, ANNOTATION_DEPTH,
                          text_format(arena, "%d", origin_depth(run->self) + 1));
    object_set_annotation(manifest, ANNOTATION_HELD_QUEUES, held_queues(run, step->step));
    return manifest;
}

// Whether the child's message, "STEP: ...", is about a child run of its own, and so names that.
static bool relays_cause(Arena *arena, const Object *child) {
    Span message = span_of(((const RunDigest *)child->digest)->message);
    const char *step = packed_take_text(arena, &message, ':');
    Span entry = json_slice_get(json_slice_get(child->status, "steps"), text_or(step, ""));
    return json_slice_get(entry, "workflow").length > 0;
}

static Cause cause_of(const Run *run, const Object *child) {
    const RunDigest *digest = child->digest;
    if (!digest->reason)
        return (Cause){0};
    if (relays_cause(run->arena, child))
        return (Cause){digest->reason, digest->message};
    return (Cause){digest->reason,
                   text_format(run->arena, "%s (in %s)", text_or(digest->message, digest->reason),
                               child->name)};
}

void child_attempt_observe(Run *run, StepRun *step, Task *task) {
    const Object *child = task->owned->object;
    const RunDigest *digest = child->digest;
    Cause cause = cause_of(run, child);
    int64_t timeout_ms = step->step->timeouts.run_ms;
    if (digest->phase == RUN_SUCCEEDED) {
        const Json *outputs =
            json_parse_or_null(run->arena, json_slice_get(child->status, "outputs"));
        attempt_end(run, step, task,
                    (Ending){STEP_SUCCEEDED, {0}, outputs, .at = digest->finished_at});
    } else if (run_phase_is_terminal(digest->phase)) {
        attempt_end(run, step, task, (Ending){STEP_FAILED, cause, .at = digest->finished_at});
    } else if (timeout_ms && plan_deadline(run->plan, time_add(task->at, timeout_ms)) &&
               attempt_confirms_deadline(run, task->owned->object, "Timeout")) {
        attempt_end(run, step, task,
                    ending_failed("Timeout",
                                  text_format(run->arena, "%s did not end within %s", child->name,
                                              duration_format(run->arena, timeout_ms))));
    } else {
        task->is_running = digest->phase != RUN_PENDING;
        task->note = cause;
    }
}

void child_attempt_pass_suspend(Run *run, const Object *child) {
    bool suspends = run_is_suspended(run);
    bool is_owed = suspends ? !((const RunDigest *)child->digest)->is_suspended
                            : object_annotation(child, ANNOTATION_SUSPENDED_BY_PARENT) != NULL;
    if (!is_owed)
        return;
    Json *patch = json_new_object(run->arena);
    json_set_bool(json_edit_object(patch, "spec"), "suspend", suspends);
    Json *metadata = json_edit_object(patch, "metadata");
    json_set(json_edit_object(metadata, "annotations"), ANNOTATION_SUSPENDED_BY_PARENT,
             json_new_string(run->arena, suspends ? "true" : NULL));
    const char *tag = text_format(run->arena, "suspend=%d %" PRId64, suspends, child->generation);
    plan_patch_any_version(run->plan, child, tag, patch);
}

const Json *child_attempt_outputs(Run *run, const Step *step) {
    const char *name = json_get_string(step->child_spec, "pipeline");
    if (!name)
        return json_get(step->child_spec, "outputs");
    const Object *pipeline = plan_peek(run->plan, KIND_PIPELINE, name);
    Span template = json_slice_get(pipeline ? pipeline->spec : span_of(""), "template");
    return json_parse_or_null(run->arena, json_slice_get(template, "outputs"));
}
