#include "workflow/warm_calls.h"

#include "base/hash.h"
#include "base/http_status.h"
#include "executor/helper_watch.h"
#include "executor/warm_attempt.h"
#include "pod/helper_state.h"
#include "workflow/attempt.h"
#include "workflow/fan_out.h"
#include "workflow/observe.h"
#include "workflow/warm_launch.h"
#include "workflow/warm_pool.h"

#include <inttypes.h>
#include <stdlib.h>

#define LONGEST_HOLD_MS (20 * SECOND_MS)
#define RELAY_MARGIN_MS (10 * SECOND_MS)
// Between calls that bring nothing new.
#define SHORTEST_PAUSE_MS (SECOND_MS / 4)
#define LONGEST_PAUSE_MS (5 * SECOND_MS)

// A pod that does not answer is first reported, and then deleted.
#define SILENCE_SHOWN_MS (3 * SECOND_MS)
#define SILENCE_PATIENCE_MS (5 * MINUTE_MS)
#define STOP_PATIENCE_MS (15 * SECOND_MS)
// For a pod's status to say why its container has ended.
#define STATUS_PATIENCE_MS MINUTE_MS

#define REASON_SILENT "WarmPodSilent"
#define ANNOTATION_SILENT "pawl.dev/silent" // why it was deleted, which no later call can show

// A call that waits holds a request slot, so only this many of a step's do.
enum { HELD_CALLS = 64, FAILURE_MAX_BYTES = 300 };

typedef struct WarmNews {
    Task sighting;   // what any task would see of the pod
    Verdict verdict; // by its status, or that it is lost
    bool is_over;    // nothing runs there, and nothing more will be heard of it

    Reply reply;
    WarmReply said;
    const char *failure; // of the last call
} WarmNews;

// A new batch gets a call of its own, whatever is still under way for the last.
static Request call_request(const Run *run, const WarmPod *pod, const char *purpose) {
    const char *tag = text_format(run->arena, "%s %" PRId64, purpose, pod->state.given);
    return (Request){VERB_PROXY, KIND_POD, pod->name, tag, .port = WARM_PORT, .path = WARM_PATH};
}

static void read_reply(Run *run, WarmPod *pod, WarmNews *news) {
    Reply reply = news->reply = plan_peek_reply(run->plan, call_request(run, pod, "poll"));
    Error error;
    if (reply.state == REPLY_NONE)
        return;
    if (reply.state != REPLY_PRESENT) {
        news->failure = text_or(reply.message, "the call failed");
    } else if (!warm_reply_decode(run->arena, reply.body, &news->said, &error)) {
        news->said = (WarmReply){0};
        news->failure = text_copy(run->arena, error.message);
    } else if (news->said.stamp != pod->state.since.unix_ms) {
        news->said = (WarmReply){0};
        news->failure = "it has had work that the status does not hold, as after a restore of etcd";
    }
    if (!news->failure)
        pod->state.silent_since = (WallTime){0};
    else if (!time_is_set(pod->state.silent_since))
        pod->state.silent_since = run->now;
    pod->is_ready &= !news->failure && !news->said.is_spent;
}

static bool has_been_silent(const Run *run, const WarmPod *pod, int64_t duration_ms) {
    WallTime since = pod->state.silent_since;
    return pod->news && pod->news->failure &&
           plan_deadline(run->plan, time_add(plan_wait_start(run->plan, since), duration_ms));
}

// The helper outlives `main`, to tell what that had done.
static bool is_over(Run *run, const WarmPod *pod, const Owned *owned, const HelperState *helper) {
    if (owned->has_stopped || (helper->has_main_ended && helper->phase != HELPER_RUNNING))
        return true;
    return helper->has_main_ended && has_been_silent(run, pod, STOP_PATIENCE_MS) &&
           deadline_is_confirmed(run->plan, owned->object, "over");
}

static void judge_pod(Run *run, const WarmPod *pod, WarmNews *news) {
    const Owned *owned = news->sighting.owned;
    HelperState helper = pod_helper_state(run->arena, owned->object, run->now);
    Verdict verdict = pod_verdict(run->arena, owned->object, &(Timeouts){0}, run->now);
    // The wrapper exits when it loses the helper.
    bool has_lost_helper = verdict.kind == VERDICT_FAILED && verdict.has_exit_code &&
                           !verdict.may_lack_memory && helper.phase == HELPER_ENDED;
    news->verdict = has_lost_helper ? (Verdict){VERDICT_DISRUPTED, helper.trouble.reason,
                                                helper.trouble.message}
                                    : verdict;
    if (object_is_deleting(owned->object) && object_annotation(owned->object, ANNOTATION_SILENT))
        news->verdict = (Verdict){VERDICT_DISRUPTED, REASON_SILENT,
                                  object_annotation(owned->object, ANNOTATION_SILENT)};
    news->is_over = is_over(run, pod, owned, &helper);
}

static const WarmNews *news_of(Run *run, const StepRun *step, const Task *task) {
    WarmPod *pod = task->warm.pod;
    if (pod->news)
        return pod->news;
    WarmNews *news = pod->news = ARENA_NEW(run->arena, WarmNews);
    read_reply(run, pod, news);
    news->sighting = (Task){task->state, .name = pod->name};
    if (task_find_object(run, step, &news->sighting)) {
        judge_pod(run, pod, news);
    } else {
        news->verdict = news->sighting.seen.verdict;
        news->is_over = news->verdict.kind > VERDICT_RUNNING;
    }
    return news;
}

static int compare_number(const void *number, const void *result) {
    int64_t wanted = *(const int64_t *)number, found = ((const WarmResult *)result)->number;
    return (wanted > found) - (wanted < found);
}

static const WarmResult *result_of(const WarmNews *news, const Task *task) {
    if (!news || !news->said.results.count)
        return NULL;
    return bsearch(&task->state.warm.number, news->said.results.items, news->said.results.count,
                   sizeof(WarmResult), compare_number);
}

// A pod's failure, such as a lack of memory, is charged only to the attempt that is known to have
// been running.
static void see_end_of_pod(const Run *run, const WarmNews *news, bool was_running, Task *task) {
    Verdict verdict = news->verdict;
    if (verdict.kind != VERDICT_DISRUPTED && !(verdict.kind == VERDICT_FAILED && was_running))
        verdict = (Verdict){VERDICT_DISRUPTED, "PodLost",
                            text_format(run->arena, "its warm pod ended before it reported%s%s",
                                        verdict.message ? ": " : "", text_or(verdict.message, ""))};
    task->seen = (Observation){verdict, .is_running = true};
}

// The wait is timed by this process's clock, since the node's may be minutes off.
static void see_interruption(Run *run, const WarmNews *news, const WarmResult *result, Task *task) {
    if (news->verdict.kind <= VERDICT_RUNNING && !news->is_over &&
        !plan_deadline(run->plan, time_add(news->reply.sent_at, STATUS_PATIENCE_MS))) {
        task->warm.standing = WARM_TASK_WITH_POD;
        return;
    }
    see_end_of_pod(run, news, true, task);
    if (task->seen.verdict.has_log)
        verdict_show_log(run->arena, &task->seen.verdict, span_of(result->log_tail));
}

static void note_unsuccessful(const WarmPod *pod, StepPhase outcome) {
    if (pod->owned)
        pod->owned->kept_as = step_phase_name(outcome);
}

static void see_result(Run *run, StepRun *step, const WarmResult *result, Task *task) {
    const WarmPod *pod = task->warm.pod;
    switch (result->outcome) {
    case WARM_RETURNED:
        task->warm.standing = WARM_TASK_RETURNED;
        return;
    case WARM_STOPPED:
        task->warm.standing = WARM_TASK_STOPPED;
        note_unsuccessful(pod, STEP_ABORTED);
        return;
    case WARM_INTERRUPTED:
    case WARM_MAIN_ENDED:
        see_interruption(run, pod->news, result, task);
        return;
    case WARM_EXITED:
    case WARM_OOM_KILLED:
    case WARM_TIMED_OUT:
        break;
    }
    Attempt attempt = attempt_of(run, step, task);
    attempt.object = pod->owned ? pod->owned->object : NULL;
    task->seen = warm_attempt_observe_result(&attempt, result);
    if (task->seen.verdict.kind != VERDICT_SUCCEEDED)
        note_unsuccessful(pod, STEP_FAILED);
    step->warm.timed++;
    step->warm.took_ms += MAX(result->finished_at.unix_ms - result->started_at.unix_ms, 1);
}

static const char *describe_silence(const Run *run, const WarmPod *pod) {
    const WarmNews *news = pod->news;
    const char *failure = text_head(run->arena, text_printable(run->arena, span_of(news->failure)),
                                    FAILURE_MAX_BYTES);
    if (news->reply.state != REPLY_UNKNOWN)
        return text_format(run->arena, "calls to pod %s fail: %s", pod->name, failure);
    return text_format(run->arena,
                       "pod %s does not answer on port %d, which a NetworkPolicy may block: %s",
                       pod->name, WARM_PORT, failure);
}

static void see_wait(const Run *run, const WarmNews *news, Task *task) {
    const WarmPod *pod = task->warm.pod;
    const WarmProgress *running = &news->said.running;
    task->warm.standing = WARM_TASK_WITH_POD;
    task->follow_up = news->sighting.follow_up;
    task->is_orphaned = news->sighting.is_orphaned;
    if (running->trouble && running->number == task->state.warm.number) {
        task->seen.verdict = (Verdict){VERDICT_RUNNING, REASON_STORE_UNAVAILABLE, running->trouble};
    } else if (has_been_silent(run, pod, SILENCE_SHOWN_MS)) {
        task->seen.verdict = (Verdict){VERDICT_RUNNING, REASON_SILENT, describe_silence(run, pod)};
    }
}

static bool is_alone(const StepRun *step, const Task *task) {
    for (size_t i = 0; i < step->tasks.count; i++)
        if (step->tasks.items[i].warm.pod == task->warm.pod && &step->tasks.items[i] != task)
            return false;
    return true;
}

void warm_observe(Run *run, StepRun *step, Task *task) {
    const WarmPod *pod = task->warm.pod;
    task->seen.is_running = true;
    if (!step->definition) {
        if (pod->owned && !pod->owned->has_stopped)
            task->warm.standing = WARM_TASK_WITH_POD;
        return;
    }
    const WarmNews *news = news_of(run, step, task);
    const WarmResult *result = result_of(news, task);
    if (result)
        see_result(run, step, result, task);
    else if (news->is_over)
        see_end_of_pod(run, news, is_alone(step, task), task);
    else
        see_wait(run, news, task);
}

// The tasks of one pod, and the call that tells it of them.
typedef struct {
    WarmPod *pod;
    VECTOR(Task *) tasks;
    WarmCall call;
    bool awaits_result, holds_result;
} Batch;

static void add_to_batch(Run *run, Batch *batch, Task *task) {
    int64_t number = task->state.warm.number;
    VECTOR_PUSH(run->arena, &batch->tasks, task);
    warm_numbers_add(run->arena, &batch->call.open, number);
    bool has_result = result_of(batch->pod->news, task) != NULL;
    batch->holds_result |= has_result;
    batch->awaits_result |= !has_result;
    if (task->is_stopping && !has_result)
        warm_numbers_add(run->arena, &batch->call.stop, number);
}

static Request request_with(const Run *run, Batch *batch, Request request) {
    batch->call.token = warm_pod_token(run->plan, batch->pod->name);
    batch->call.pod_uid = batch->pod->owned->object->uid;
    batch->call.next = batch->pod->state.given + 1;
    batch->call.stamp = batch->pod->state.since.unix_ms;
    request.body = warm_call_encode(run->arena, &batch->call);
    request.timeout_ms = batch->call.wait_ms + RELAY_MARGIN_MS;
    return request;
}

// It does not wait for the poll that is under way, and makes that return.
static void interrupt(Run *run, Batch *batch) {
    const WarmNumbers *stop = &batch->call.stop;
    Span numbers = {(const char *)stop->items, stop->count * sizeof *stop->items};
    Request request = call_request(run, batch->pod,
                                   text_format(run->arena, "stop %" PRIx64, hash_quick(numbers)));
    if (plan_peek_reply(run->plan, request).is_due)
        plan_ask(run->plan, request_with(run, batch, request));
}

// One that cannot be built is taken back, and its next launch says what it waits for.
static void add_work(Run *run, StepRun *step, Batch *batch) {
    const WarmNews *news = batch->pod->news;
    bool has_answered = news && news->reply.state == REPLY_PRESENT && !news->failure;
    size_t bytes = 0;
    for (size_t i = 0; i < batch->tasks.count && bytes < WARM_BATCH_BYTES; i++) {
        Task *task = batch->tasks.items[i];
        int64_t number = task->state.warm.number;
        if (task->is_stopping || warm_numbers_have(&batch->call.withdraw, number) ||
            (has_answered && !warm_numbers_have(&news->said.missing, number)))
            continue;
        if (!task->warm.work && i && !run_may_work(run))
            return;
        const WarmAttempt *work = warm_work_of(run, step, task);
        if (!work) {
            warm_numbers_add(run->arena, &batch->call.withdraw, number);
            continue;
        }
        VECTOR_PUSH(run->arena, &batch->call.attempts, *work);
        bytes += warm_attempt_bytes(work);
    }
}

static bool must_pause(const Run *run, const Batch *batch, int64_t pause_ms) {
    const WarmNews *news = batch->pod->news;
    if (!news || news->reply.state != REPLY_PRESENT ||
        (news->said.results.count && !batch->holds_result))
        return false;
    return !plan_deadline(run->plan, time_add(news->reply.sent_at, pause_ms));
}

static void poll(Run *run, StepRun *step, Batch *batch, bool may_hold) {
    int64_t age_ms = MAX(run->now.unix_ms - batch->pod->state.since.unix_ms, 0);
    bool is_young = age_ms < WARM_BATCH_PATIENCE_MS;
    int64_t pause_ms = may_hold ? 0 : MIN(age_ms / 4, LONGEST_PAUSE_MS);
    Request request = call_request(run, batch->pod, "poll");
    request.is_poll = true;
    if (!plan_peek_reply(run->plan, request).is_due ||
        must_pause(run, batch, MAX(pause_ms, SHORTEST_PAUSE_MS)))
        return;
    if (!is_young && batch->tasks.count > 1)
        batch->call.withdraw = batch->call.open;
    add_work(run, step, batch);
    batch->call.gather_ms = WARM_BATCH_PATIENCE_MS;
    // After a failure, a call that waited could not be told from one that hangs.
    bool has_failed = batch->pod->news && batch->pod->news->failure;
    if (!has_failed && (is_young || may_hold))
        batch->call.wait_ms =
            is_young ? WARM_BATCH_PATIENCE_MS - age_ms : MIN(age_ms, LONGEST_HOLD_MS);
    plan_ask(run->plan, request_with(run, batch, request));
}

// The token is this process's own, so a pod that an earlier one made must learn of it.
static void introduce(Run *run, const WarmPod *pod) {
    const Object *object = pod->owned->object;
    const char *known = object_annotation(object, ANNOTATION_WARM_TOKEN_HASH);
    const char *hash = warm_token_hash(run->arena, warm_pod_token(run->plan, pod->name));
    if (text_equal(known, hash)) {
        if (pod->news && pod->news->reply.http_status == HTTP_FORBIDDEN)
            helper_remind(run->plan, object, pod->state.silent_since);
        return;
    }
    Json *patch = json_new_object(run->arena);
    object_set_annotation(patch, ANNOTATION_WARM_TOKEN_HASH, hash);
    plan_patch_any_version(run->plan, object, text_or(known, "token"), patch);
}

static void give_up_if_silent(Run *run, const Batch *batch) {
    const WarmPod *pod = batch->pod;
    const Object *object = pod->owned->object;
    int64_t patience_ms = batch->call.stop.count ? STOP_PATIENCE_MS : SILENCE_PATIENCE_MS;
    if (!has_been_silent(run, pod, patience_ms) ||
        !deadline_is_confirmed(run->plan, object, "silent"))
        return;
    Json *patch = json_new_object(run->arena);
    object_set_annotation(patch, ANNOTATION_SILENT, describe_silence(run, pod));
    ReplyState noted = plan_patch_any_version(run->plan, object, "silent", patch).state;
    if (noted == REPLY_PRESENT || noted == REPLY_REFUSED)
        plan_delete(run->plan, object);
}

// Under Drain, an item that has started goes on with its retries and turns.
static void withdraw_first_attempts(Run *run, Batch *batch) {
    for (size_t i = 0; i < batch->tasks.count; i++) {
        const TaskState *task = &batch->tasks.items[i]->state;
        if (task->attempts == 1)
            warm_numbers_add(run->arena, &batch->call.withdraw, task->warm.number);
    }
}

static void emit_batch(Run *run, StepRun *step, Batch *batch, bool may_hold) {
    const WarmPod *pod = batch->pod;
    if (!batch->awaits_result || !pod->owned || pod->owned->has_stopped)
        return;
    introduce(run, pod);
    if (run_is_suspended(run))
        batch->call.withdraw = batch->call.open;
    else if (step->state->items && fan_out_is_doomed(step))
        withdraw_first_attempts(run, batch);
    if (batch->call.stop.count || (batch->call.withdraw.count && batch->tasks.count > 1))
        interrupt(run, batch);
    poll(run, step, batch, may_hold);
    // A pod that is stuck terminating has to be removed by force, as any other is.
    if (object_is_deleting(pod->owned->object))
        step->executor->objects->stop(&(Unclaimed){run->plan, run->self, pod->owned->object});
    else
        give_up_if_silent(run, batch);
}

void warm_emit(Run *run, StepRun *step) {
    if (!step_is_warm(step))
        return;
    Map by_pod = {.arena = run->arena};
    VECTOR(Batch *) batches = {0};
    for (size_t i = 0; i < step->tasks.count; i++) {
        Task *task = &step->tasks.items[i];
        if (task->state.stage != TASK_LAUNCHED || !task->state.warm.number)
            continue;
        Batch *batch = map_get(&by_pod, task->warm.pod->name);
        if (!batch) {
            batch = ARENA_NEW(run->arena, Batch);
            batch->pod = task->warm.pod;
            map_put(&by_pod, batch->pod->name, batch);
            VECTOR_PUSH(run->arena, &batches, batch);
        }
        add_to_batch(run, batch, task);
    }
    for (size_t i = 0; i < batches.count; i++)
        emit_batch(run, step, batches.items[i], i < HELD_CALLS);
}
