#include "workflow/pod_attempt.h"

#include "api/names.h"
#include "api/trace.h"
#include "pod/digest.h"
#include "pod/outputs.h"
#include "pod/warning.h"
#include "workflow/attempt.h"
#include "workflow/cache.h"
#include "workflow/scope.h"

#include <inttypes.h>

enum { LOG_TAIL_LINES = 20, LOG_TAIL_BYTES = 400, EVENT_READS_PER_ROUND = 4 };

#define OUTPUT_LOG_PATIENCE_MS (5 * MINUTE_MS)
#define DELETED_LOG_PATIENCE_MS (30 * SECOND_MS)

static void add_variable(Arena *arena, PodInputs *variables, const char *name, const Json *value) {
    if (value)
        VECTOR_PUSH(arena, variables, (PodInput){name, value, name});
}

const Json *pod_attempt_build(Run *run, StepRun *step, const Task *task, Cause *failure) {
    Arena *arena = run->arena;
    TaskValues values;
    if (!scope_task_values(run, step, task->index, &values, failure))
        return NULL;
    PodRecipe recipe = {
        .manifest = attempt_manifest(run, step, task),
        .fields = values.fields,
        .restart_policy = "Never",
        .variables = values.inputs,
        .files = values.files,
        .has_output_file = true,
        .has_large_outputs = step->step->has_large_outputs,
        .workspace_claim = step->step->mounts_workspace ? run->workspace.claim : NULL,
        .shares_node = step->step->mounts_workspace && run->workspace.shares_node,
        .avoid_node = task->avoid_node,
        .retry = &step->step->retry,
        .memory_growths = task->memory_growths,
    };
    PodInputs *variables = &recipe.variables;
    add_variable(arena, variables, "PAWL_WORKFLOW", json_new_string(arena, run->self->name));
    add_variable(arena, variables, "PAWL_STEP", json_new_string(arena, step->name));
    add_variable(arena, variables, "PAWL_ATTEMPT", json_new_int(arena, task->attempts));
    if (task->index != NO_INDEX)
        add_variable(arena, variables, "PAWL_INDEX", json_new_int(arena, task->index));
    add_variable(arena, variables, "TRACEPARENT",
                 json_new_string(arena, object_traceparent(run->self)));

    Error error;
    const Json *pod = pod_build(arena, &recipe, &failure->reason, &error);
    if (!pod)
        failure->message = text_printable(arena, span_of(error.message));
    return pod;
}

static const char *known_warning(const StepRun *step) {
    bool is_known = text_equal(step->cause.reason, REASON_NOT_STARTING) && !step->fan_out;
    return is_known ? step->cause.message : NULL;
}

static void observe_pending(Run *run, StepRun *step, Task *task, const Verdict *verdict) {
    task->note = (Cause){verdict->reason, verdict->message};
    // One item speaks for its step.
    bool may_read = task == step->tasks.items && run->event_reads < EVENT_READS_PER_ROUND;
    if (!verdict->wants_event || !may_read)
        return;
    run->event_reads++;
    const char *warning = pod_read_warning(run->plan, task->owned->object, known_warning(step));
    if (warning)
        task->note = (Cause){REASON_NOT_STARTING, warning};
}

// A mere conflict is tried again.
static bool refuses_patch(Run *run, const Object *pod, const char *tag, Json *patch) {
    Reply reply = plan_patch_any_version(run->plan, pod, tag, patch);
    return reply.state == REPLY_REFUSED && reply.error != ERROR_CONFLICT;
}

// A delete can make a success look like a disruption, so the pod first records that `main` ended.
static void delete_after_main(Run *run, const Object *pod) {
    Json *mark = json_new_object(run->arena);
    object_set_annotation(mark, ANNOTATION_MAIN_ENDED, "true");
    if (!pod_needs_deadline(pod) || object_annotation(pod, ANNOTATION_MAIN_ENDED) ||
        refuses_patch(run, pod, "ended", mark))
        plan_delete(run->plan, pod);
}

void pod_attempt_end_by_deadline(Run *run, const Object *pod) {
    Json *patch = json_new_object(run->arena);
    json_set_int(json_edit_object(patch, "spec"), "activeDeadlineSeconds", POD_STOP_DEADLINE_S);
    if (refuses_patch(run, pod, "deadline", patch))
        delete_after_main(run, pod);
}

static void observe_running(Run *run, StepRun *step, Task *task) {
    const Object *pod = task->owned->object;
    task->is_running = true;
    if (pod_needs_deadline(pod))
        pod_attempt_end_by_deadline(run, pod); // its native sidecars wait for the other containers
    if (!step_is_service(step) || !pod_is_ready(pod) || !pod_address(pod) ||
        object_is_deleting(pod))
        return;
    step->is_ready = true;
    run->is_urgent |= !text_equal(step->address, pod_address(pod));
    step->address = pod_address(pod);
}

// A deleted pod's log stays until the kubelet gets round to it, so a read that merely failed is
// still worth a few more tries.
static bool log_may_come(Run *run, const Object *pod, const Verdict *verdict, const Reply *log) {
    bool is_deleting = object_is_deleting(pod);
    if (log->state == REPLY_ABSENT || (is_deleting && log->state != REPLY_UNKNOWN))
        return false;
    WallTime since =
        plan_wait_start(run->plan, is_deleting ? pod->deletion_at : verdict->finished_at);
    return !plan_deadline(
        run->plan, time_add(since, is_deleting ? DELETED_LOG_PATIENCE_MS : OUTPUT_LOG_PATIENCE_MS));
}

static bool is_lost(const OutputsResult *outputs) {
    return text_equal(outputs->reason, "OutputLost");
}

// The node answers 200 also for a log that is still being written, that it stopped sending, or that
// it cannot get at. So an incomplete one is read again after each of these pauses.
static const int64_t REREAD_PAUSES_MS[] = {SECOND_MS, 4 * SECOND_MS, 15 * SECOND_MS};

// False while the log that carries large outputs is still to come.
static bool read_large_outputs(Run *run, const StepRun *step, Task *task, const Verdict *verdict,
                               OutputsResult *result) {
    static const Cause AWAITING = {
        "AwaitingOutputs", "trying again to read the pod's log, which carries its large outputs"};
    Request request = {VERB_LOG, KIND_POD, task->name, .container = OUTPUTS_CONTAINER};
    for (size_t rereads = 0;; rereads++) {
        request.tag = text_format(run->arena, "outputs-%zu", rereads);
        Reply log = plan_ask(run->plan, request);
        if (log.state == REPLY_NONE) {
            // A node that does not answer must not hold up a run that is being stopped.
            task->is_concluding = !run_is_cancelled(run);
            if (rereads)
                task->note = AWAITING;
            return false;
        }
        if (log.state != REPLY_PRESENT) {
            *result =
                (OutputsResult){NULL, "OutputLost",
                                "the pod's log, which carries its large outputs, cannot be read"};
            if (!log_may_come(run, task->owned->object, verdict, &log))
                return true;
            break;
        }
        *result = outputs_from_log(run->arena, &step->step->outputs, log.body);
        if (!is_lost(result) || rereads == COUNT_OF(REREAD_PAUSES_MS))
            return true;
        if (!plan_deadline(run->plan, time_add(log.sent_at, REREAD_PAUSES_MS[rereads])))
            break;
    }
    task->is_concluding = false;
    task->note = AWAITING;
    return false;
}

// False while they are still to come.
static bool read_outputs(Run *run, const StepRun *step, Task *task, const Verdict *verdict,
                         OutputsResult *result) {
    if (step->step->has_large_outputs)
        return read_large_outputs(run, step, task, verdict, result);
    if (step->step->outputs.count)
        *result =
            outputs_from_message(run->arena, &step->step->outputs, verdict->termination_message,
                                 verdict->termination_limit_bytes);
    return true;
}

static void observe_success(Run *run, StepRun *step, Task *task, Verdict *verdict) {
    OutputsResult outputs = {0};
    if (step_is_service(step))
        outputs =
            (OutputsResult){NULL, "ServiceEnded", "it exited 0 while its dependents needed it"};
    else if (!read_outputs(run, step, task, verdict, &outputs))
        return;
    if (outputs.reason) {
        verdict->kind = is_lost(&outputs) ? VERDICT_DISRUPTED : VERDICT_FAILED;
        verdict->reason = outputs.reason;
        verdict->message = outputs.message;
        attempt_fail(run, step, task, verdict);
    } else if (!step->step->is_cached || cache_store(run, step, task, outputs.values)) {
        attempt_end(run, step, task,
                    (Ending){STEP_SUCCEEDED, {0}, outputs.values, true, 0, verdict->finished_at});
    }
}

// False while the answer is still to come.
static bool check_for_eviction(Run *run, const Object *pod, Verdict *verdict) {
    Request list = {VERB_LIST, KIND_EVENT, pod->name, "evicted"};
    list.field_selector = text_format(run->arena, "involvedObject.uid=%s,reason=Evicted", pod->uid);
    Reply events = plan_ask(run->plan, list);
    const char *warning =
        events.state == REPLY_PRESENT ? pod_newest_warning(run->arena, events.body) : NULL;
    if (warning) {
        verdict->kind = VERDICT_FAILED;
        verdict->reason = "Evicted";
        verdict->message = warning;
    }
    return events.state != REPLY_NONE && events.state != REPLY_UNKNOWN;
}

// The kubelet reports the end of a failed container's log only if it wrote no outputs.
static bool add_log_tail(Run *run, const StepRun *step, const Task *task, Verdict *verdict) {
    if (!step->step->outputs.count || !text_equal(verdict->reason, "Error") || !verdict->container)
        return true;
    Reply log = plan_ask(run->plan,
                         (Request){VERB_LOG, KIND_POD, task->name, verdict->container,
                                   .container = verdict->container, .tail_lines = LOG_TAIL_LINES});
    const char *tail = log.state == REPLY_PRESENT ? text_printable(run->arena, log.body) : "";
    if (*tail && !object_is_deleting(task->owned->object) &&
        text_equal(verdict->container, MAIN_CONTAINER))
        verdict->message = text_format(run->arena, "exit %d: %s", verdict->exit_code,
                                       text_tail(run->arena, tail, LOG_TAIL_BYTES));
    return log.state != REPLY_NONE;
}

void pod_attempt_observe(Run *run, StepRun *step, Task *task) {
    Verdict verdict = pod_verdict(run->arena, task->owned->object, &step->step->timeouts, run->now);
    plan_wake_at(run->plan, verdict.deadline);
    if (verdict.kind == VERDICT_PENDING) {
        observe_pending(run, step, task, &verdict);
        return;
    }
    if (verdict.kind == VERDICT_RUNNING) {
        observe_running(run, step, task);
        return;
    }
    task->is_running = time_is_set(verdict.started_at);
    if (verdict.is_timed_out &&
        !attempt_confirms_deadline(run, task->owned->object, verdict.reason)) {
        task->note = step->cause;
        return;
    }
    if (verdict.wants_event && known_warning(step))
        verdict.message = text_format(run->arena, "%s: %s", verdict.message, step->cause.message);
    task->is_concluding = true;
    if (verdict.may_be_evicted && !check_for_eviction(run, task->owned->object, &verdict))
        return;
    if (verdict.kind == VERDICT_SUCCEEDED)
        observe_success(run, step, task, &verdict);
    else if (add_log_tail(run, step, task, &verdict))
        attempt_fail(run, step, task, &verdict);
}
