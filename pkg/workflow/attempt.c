#include "workflow/attempt.h"

#include "api/names.h"
#include "api/trace.h"
#include "pod/digest.h"
#include "pod/log_link.h"
#include "pod/retry.h"

#include <inttypes.h>
#include <string.h>

// Past this, in all of a run's steps, only failures get a link, lest links make the run TooLarge.
enum { LOG_LINKS_MAX_BYTES = 128 << 10 };

// After an outage the API server itself is behind, until each kubelet has tried its reports again.
// That takes up to ten seconds.
#define KUBELET_RESYNC_MS (12 * SECOND_MS)

const char *attempt_name(const Run *run, const StepRun *step, const Task *task, int64_t attempt) {
    // The run's name gives way, so that the step and the item can still be read.
    enum { RUN_PART_BYTES = 20, READABLE_BYTES = 45 };
    Builder suffix = {.arena = run->arena};
    builder_add_char(&suffix, '-');
    builder_add(&suffix, step->name);
    if (task->index != NO_INDEX) {
        builder_add_char(&suffix, '-');
        builder_add_int(&suffix, task->index);
    }
    Span name = span_of(run->self->name);
    size_t room = MAX(READABLE_BYTES - MIN(suffix.length, READABLE_BYTES), RUN_PART_BYTES);
    Builder readable = {.arena = run->arena};
    builder_add_span(&readable, (Span){name.data, MIN(name.length, room)});
    builder_add(&readable, suffix.data);

    Builder identity = {.arena = run->arena};
    builder_add(&identity, run->self->uid);
    builder_add_char(&identity, '/');
    builder_add(&identity, step->name);
    builder_add_char(&identity, '/');
    builder_add_int(&identity, task->index);
    builder_add_char(&identity, '/');
    builder_add_int(&identity, attempt);
    return object_name_for(run->arena, readable.data, identity.data);
}

Json *attempt_manifest(const Run *run, const StepRun *step, const Task *task) {
    Arena *arena = run->arena;
    Json *manifest = object_new_owned(arena, step->attempt_kind, task->name, run->self);
    object_add_finalizer(manifest, FINALIZER_RESULT);
    object_set_label(manifest, LABEL_WORKFLOW, run->self->name);
    object_set_label(manifest, LABEL_WORKFLOW_UID, run->self->uid);
    const char *root_uid = object_label(run->self, LABEL_ROOT_UID);
    if (root_uid || step->attempt_kind == KIND_WORKFLOW)
        object_set_label(manifest, LABEL_ROOT_UID, text_or(root_uid, run->self->uid));
    object_set_label(manifest, LABEL_STEP, step->name);
    object_set_label(manifest, LABEL_ATTEMPT, text_format(arena, "%" PRId64, task->attempts));
    if (task->index != NO_INDEX)
        object_set_label(manifest, LABEL_INDEX, text_format(arena, "%" PRId64, task->index));
    object_set_annotation(manifest, ANNOTATION_TRACEPARENT, object_traceparent(run->self));
    return manifest;
}

void task_end(Run *run, Task *task, Ending ending) {
    task->stage = TASK_ENDED;
    task->ending = ending;
    run->has_moved = run->is_urgent = true;
}

const char *attempt_log_link(const Run *run, const StepRun *step, const Task *task,
                             const Ending *ending) {
    LogLinkFacts facts = {
        .namespace = run->self->namespace,
        .workflow = run->self->name,
        .step = step->name,
        .pod = step->attempt_kind == KIND_POD ? task->name : NULL,
        .attempt = task->attempts,
        .index = task->index,
        .started_at = task->owned ? task->owned->object->created_at : step->started_at,
    };
    if (ending)
        facts.finished_at = time_is_set(ending->at) ? ending->at : run->now;
    const char *link = log_link_format(run->arena, run->plan->snapshot->settings->log_link, &facts);
    bool is_failure = ending && ending->phase == STEP_FAILED;
    return is_failure || strlen(text_or(link, "")) * run->step_count <= LOG_LINKS_MAX_BYTES ? link
                                                                                            : NULL;
}

static void note_end(Run *run, StepRun *step, const Task *task, const Ending *ending,
                     AttemptOutcome outcome, bool will_retry) {
    VECTOR_PUSH(run->arena, &run->plan->ended_attempts,
                (AttemptEnd){step->name, task->index, task->attempts, outcome, ending->cause.reason,
                             ending->has_exit_code ? ending->exit_code : 0, will_retry});
    if (!step->fan_out)
        step->log_url = attempt_log_link(run, step, task, ending);
}

void attempt_end(Run *run, StepRun *step, Task *task, Ending ending) {
    AttemptOutcome outcome = ending.phase == STEP_SUCCEEDED ? ATTEMPT_SUCCEEDED
                             : ending.phase == STEP_FAILED  ? ATTEMPT_FAILED
                                                            : ATTEMPT_ABORTED;
    if (task->stage == TASK_LAUNCHED && !task->is_new)
        note_end(run, step, task, &ending, outcome, false);
    task_end(run, task, ending);
}

// Charges the attempt to a budget. The wait before the next one, or -1 if there is to be none.
static int64_t charge(StepRun *step, Task *task, const Verdict *verdict) {
    const Retry *retry = &step->step->retry;
    VerdictKind kind =
        step->attempt_kind == KIND_POD ? retry_charge(retry, verdict) : VERDICT_HOPELESS;
    if (kind == VERDICT_DISRUPTED) {
        step->disruptions++;
        task->disruptions++;
        // A first disruption is not the step's doing. More of them suggest a cause that needs time.
        int64_t delay_ms = task->disruptions > 1 ? retry_delay_ms(retry, task->disruptions - 1) : 0;
        return task->disruptions <= retry->disruptions ? delay_ms : -1;
    }
    int64_t failures = task->attempts - task->disruptions;
    return kind == VERDICT_FAILED && failures <= retry->limit ? retry_delay_ms(retry, failures)
                                                              : -1;
}

void attempt_fail(Run *run, StepRun *step, Task *task, const Verdict *verdict) {
    run->failed_pods += step->attempt_kind == KIND_POD;
    int64_t disruptions_before = task->disruptions;
    int64_t delay_ms = charge(step, task, verdict);
    Ending ending = {STEP_FAILED,
                     {verdict->reason, verdict->message},
                     NULL,
                     verdict->has_exit_code,
                     verdict->exit_code,
                     verdict->finished_at};
    bool is_disruption = task->disruptions > disruptions_before;
    note_end(run, step, task, &ending, is_disruption ? ATTEMPT_DISRUPTED : ATTEMPT_FAILED,
             delay_ms >= 0);
    if (delay_ms < 0) {
        task_end(run, task, ending);
        return;
    }
    bool blames_node = is_disruption && task->owned;
    *task = (Task){
        .index = task->index,
        .attempts = task->attempts,
        .disruptions = task->disruptions,
        .memory_growths = task->memory_growths + verdict->may_lack_memory,
        .at = delay_ms ? time_add(run->now, delay_ms) : (WallTime){0},
        .avoid_node = blames_node ? pod_node(task->owned->object) : NULL,
    };
    run->is_urgent = true;
    if (step->fan_out) {
        // It goes into a packed string, and may be a kubelet's own word.
        bool is_word = verdict->reason && !strpbrk(verdict->reason, " ,;");
        task->retry_reason = is_word ? verdict->reason : "Error";
        task->retry_exit_code = verdict->has_exit_code ? verdict->exit_code : 0;
        return;
    }
    task->note = (Cause){verdict->reason,
                         text_format(run->arena, "attempt %" PRId64 " will be retried%s%s: %s",
                                     task->attempts, delay_ms ? " in " : "",
                                     delay_ms ? duration_format(run->arena, delay_ms) : "",
                                     text_or(verdict->message, verdict->reason))};
    step->has_exit_code = verdict->has_exit_code;
    step->exit_code = verdict->exit_code;
}

bool attempt_confirms_deadline(Run *run, const Object *object, const char *deadline_name) {
    WallTime connected_since = run->plan->snapshot->connected_since;
    bool may_be_behind = time_reached(connected_since, time_add(object->created_at, SECOND_MS));
    if (may_be_behind && !plan_deadline(run->plan, time_add(connected_since, KUBELET_RESYNC_MS)))
        return false;
    Reply live = plan_get(run->plan, object->kind, object->name, deadline_name);
    return live.state == REPLY_PRESENT || live.state == REPLY_ABSENT;
}
