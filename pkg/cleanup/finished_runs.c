#include "cleanup/finished_runs.h"

#include "api/backup.h"
#include "api/names.h"
#include "base/json_slice.h"
#include "runstate/run_digest.h"
#include "runstate/run_state.h"

#include <inttypes.h>

static void ask(SweepPlan *plan, SweepRequest request) {
    VECTOR_PUSH(plan->arena, &plan->requests, request);
}

static void read_run(SweepPlan *plan, const char *namespace, const char *name, bool is_later) {
    ask(plan, (SweepRequest){VERB_GET, KIND_WORKFLOW, namespace, name, .waits_for_wake = is_later});
}

static void patch_object(SweepPlan *plan, Kind kind, const char *namespace, const char *name,
                         const char *version, Json *patch) {
    json_put_string(json_edit_object(patch, "metadata"), "resourceVersion", version);
    ask(plan, (SweepRequest){VERB_MERGE_PATCH, kind, namespace, name, .patch = patch});
}

static void replace_status(SweepPlan *plan, const Object *run, const char *status) {
    ask(plan, (SweepRequest){VERB_MERGE_PATCH, KIND_WORKFLOW, run->namespace, run->name,
                             .status = status, .resource_version = run->resource_version});
}

static bool has_new_generation(const Object *run) {
    int64_t known = 0;
    const char *text = text_or(object_annotation(run, ANNOTATION_COMPLETED_GENERATION), "1");
    return !object_is_deleting(run) &&
           (!span_to_int(span_of(text), &known) || known != run->generation);
}

// Someone else put the label there, on a copy or on a run that Pawl has not finished with.
static bool is_suspect(const Object *run) {
    return !object_is_completed_by_pawl(run) || object_has_finalizer(run, FINALIZER_CLEANUP);
}

void finished_run_observe(SweepPlan *plan, const Object *run) {
    if (object_is_completed(run) && (is_suspect(run) || has_new_generation(run)))
        read_run(plan, run->namespace, run->name, false);
}

static void unlabel(SweepPlan *plan, const Object *run) {
    Json *patch = json_new_object(plan->arena);
    Json *metadata = json_edit_object(patch, "metadata");
    json_put_string(metadata, "resourceVersion", run->resource_version);
    json_set(json_edit_object(metadata, "annotations"), ANNOTATION_COMPLETED_UID, NULL);
    Json *labels = json_edit_object(metadata, "labels");
    json_set(labels, LABEL_COMPLETED, NULL);
    json_set(labels, LABEL_PHASE, NULL);
    json_set(labels, LABEL_EXPIRES, NULL);
    ask(plan,
        (SweepRequest){VERB_MERGE_PATCH, KIND_WORKFLOW, run->namespace, run->name, .patch = patch,
                       .note = "removing the completed labels from an unfinished run"});
}

static int64_t next_rev(const Object *run) {
    int64_t rev = 0;
    bool has_one = span_to_int(json_slice_get(run->status, "rev"), &rev) && rev < INT64_MAX;
    return has_one ? rev + 1 : 1;
}

static void write_end_from_label(SweepPlan *plan, const Object *run, RunPhase phase) {
    Cause cause = {REASON_RESTORED,
                   "restored from a backup with no status, so only its phase is known"};
    RunState state = {phase, phase == RUN_SUCCEEDED ? (Cause){0} : cause, cause};
    Json *status = run_state_encode(plan->arena, &state, NULL, plan->now);
    json_set_int(status, "observedGeneration", run->generation);
    json_set_int(status, "rev", next_rev(run));
    replace_status(plan, run, json_encode(plan->arena, status));
}

// `kubectl wait` passes over a status that is behind its spec. The rest stays as it is written.
static void observe_generation(SweepPlan *plan, const Object *run) {
    Builder status = {.arena = plan->arena};
    builder_format(&status, "{\"observedGeneration\":%" PRId64 ",\"rev\":%" PRId64, run->generation,
                   next_rev(run));
    for (JsonSlice each = json_slice_open(run->status); json_slice_next(&each);)
        if (!span_is(each.key, "observedGeneration") && !span_is(each.key, "rev"))
            builder_format(&status, ",\"%.*s\":%.*s", (int)each.key.length, each.key.data,
                           (int)each.value.length, each.value.data);
    builder_add_char(&status, '}');
    replace_status(plan, run, status.data);
}

static void note_generation(SweepPlan *plan, const Object *run) {
    Json *patch = json_new_object(plan->arena);
    object_set_annotation(patch, ANNOTATION_COMPLETED_GENERATION,
                          text_format(plan->arena, "%" PRId64, run->generation));
    patch_object(plan, KIND_WORKFLOW, run->namespace, run->name, run->resource_version, patch);
}

// From here on it is a finished run like any other. `owner` may be NULL.
static void accept_restored(SweepPlan *plan, const SweepSubject *run, const char *namespace,
                            const Object *owner) {
    Json *patch = json_new_object(plan->arena);
    object_set_annotation(patch, ANNOTATION_COMPLETED_UID, run->uid);
    if (owner && object_is_restored(owner)) {
        object_set_owner(patch, owner);
        // A parent with no status starts again, and these must not pass for its new children.
        if (owner->kind == KIND_WORKFLOW && json_slice_get(owner->status, "startedAt").length)
            patch_join_family(patch, owner);
    }
    patch_object(plan, KIND_WORKFLOW, namespace, run->name, run->resource_version, patch);
}

static Reference former_owner(const Object *run) {
    if (object_label(run, LABEL_HOOK))
        return (Reference){KIND_ENVIRONMENT, object_label(run, LABEL_ENVIRONMENT)};
    if (object_label(run, LABEL_WORKFLOW_UID))
        return (Reference){KIND_WORKFLOW, object_label(run, LABEL_WORKFLOW)};
    if (object_annotation(run, ANNOTATION_FIRING))
        return (Reference){KIND_PIPELINE, object_label(run, LABEL_PIPELINE)};
    return (Reference){0};
}

// What belonged together is deleted together again.
static void read_relatives(SweepPlan *plan, const Object *run) {
    SweepSubject subject = {run->name, run->uid, run->resource_version};
    Span workspace = json_slice_get(run->status, "workspace");
    const char *claim = json_parse_string_at(plan->arena, workspace, "claimName");
    if (claim && span_is(json_slice_get(workspace, "owned"), "true"))
        ask(plan, (SweepRequest){VERB_GET, KIND_CLAIM, run->namespace, claim, .subject = subject});
    Reference owner = former_owner(run);
    if (text_is_empty(owner.name) || run->owner.kind != KIND_NONE)
        accept_restored(plan, &subject, run->namespace, NULL);
    else
        ask(plan,
            (SweepRequest){VERB_GET, owner.kind, run->namespace, owner.name, .subject = subject});
}

static void adopt_claim(SweepPlan *plan, const SweepSubject *run, const Object *claim) {
    // A run that resumed this one may have taken it over.
    if (!claim || !object_is_restored_orphan(claim) ||
        !text_equal(object_label(claim, LABEL_WORKFLOW), run->name))
        return;
    Json *patch = json_new_object(plan->arena);
    object_set_owner(patch, &(Object){KIND_WORKFLOW, claim->namespace, run->name, run->uid});
    patch_object(plan, KIND_CLAIM, claim->namespace, claim->name, claim->resource_version, patch);
}

static void mend(SweepPlan *plan, const Object *run) {
    RunPhase labelled = run_phase_named(object_label(run, LABEL_PHASE));
    bool has_ended = run_phase_is_terminal(run_phase_in(plan->arena, run));
    bool is_restored = object_is_restored(run) && !object_is_completed_by_pawl(run);
    int64_t observed = 0;
    if (is_restored && !time_reached(plan->now, object_settles_at(run)))
        read_run(plan, run->namespace, run->name, true);
    else if (is_restored && !has_ended && run_phase_is_terminal(labelled))
        write_end_from_label(plan, run, labelled);
    else if (is_suspect(run) && (!has_ended || object_has_finalizer(run, FINALIZER_CLEANUP)))
        unlabel(plan, run);
    else if (!has_ended || object_is_deleting(run))
        return;
    else if (span_to_int(json_slice_get(run->status, "observedGeneration"), &observed) &&
             observed != run->generation)
        observe_generation(plan, run);
    else if (has_new_generation(run))
        note_generation(plan, run);
    else if (is_restored)
        read_relatives(plan, run);
}

void finished_run_take_answer(SweepPlan *plan, const SweepRequest *request, ErrorKind error,
                              Span body) {
    const SweepSubject *subject = &request->subject;
    if (error != ERROR_NONE && error != ERROR_NOT_FOUND) {
        if (request->kind != KIND_CLAIM)
            read_run(plan, request->namespace, text_or(subject->name, request->name), true);
        return;
    }
    if (request->verb != VERB_GET)
        return;
    const Object *object =
        error == ERROR_NONE ? object_decode(plan->arena, request->kind, body, NULL) : NULL;
    if (request->kind == KIND_CLAIM)
        adopt_claim(plan, subject, object);
    else if (subject->name)
        accept_restored(plan, subject, request->namespace, object);
    else if (object && object_is_completed(object))
        mend(plan, object);
}
