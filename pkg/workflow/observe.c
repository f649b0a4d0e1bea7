#include "workflow/observe.h"

#include "api/names.h"
#include "base/http_status.h"
#include "executor/warm_attempt.h"
#include "pod/refusal.h"
#include "workflow/attempt.h"
#include "workflow/restored.h"
#include "workflow/warm_calls.h"
#include "workflow/warm_pool.h"

enum { EVENT_READS_PER_ROUND = 4 };

Fitting task_create(const Run *run, const StepRun *step, const Task *task) {
    return pod_fitting(run->plan, (Request){VERB_CREATE, step_object_kind(step), task->name});
}

bool task_may_yet_appear(const Run *run, const StepRun *step, const Task *task) {
    if (task->state.stage != TASK_LAUNCHED || task->is_new || task->owned)
        return false;
    if (task->state.warm.number)
        return task->warm.standing == WARM_TASK_WITH_POD;
    if (!task->seen_uid_tag && task_create(run, step, task).reply.is_in_flight)
        return true;
    ReplyState live = plan_get(run->plan, step_object_kind(step), task->name, "made").state;
    return live != REPLY_PRESENT && live != REPLY_ABSENT;
}

static void see_lost(const Run *run, const StepRun *step, Task *task) {
    task->owned = NULL;
    task->seen.verdict =
        (Verdict){VERDICT_DISRUPTED, step->executor->objects->lost_reason,
                  text_format(run->arena, "%s vanished before its result was seen", task->name)};
}

// Someone took the object from the run. Two attempts must not run together, so it goes, unless a
// live read shows that the run itself is being deleted with --cascade=orphan.
static void observe_orphan(const Run *run, Task *task, const Object *object) {
    const Object *self = plan_get(run->plan, run->self->kind, run->self->name, object->uid).object;
    if (!self || object_is_deleting(self) || !text_equal(self->uid, run->self->uid))
        return;
    Request delete = request_to_delete(object);
    task->is_orphaned = plan_peek_reply(run->plan, delete).state != REPLY_NONE;
    task->follow_up = arena_copy(run->arena, &delete, sizeof delete);
}

// The object is out of the watch: its label was changed, or it went after it was read.
static void observe_unwatched(const Run *run, const StepRun *step, Task *task,
                              const Object *object) {
    Json *patch = json_new_object(run->arena);
    object_set_label(patch, LABEL_COMPLETED, "false");
    Request relabel = request_to_patch_any_version(object, "watch", patch);
    Reply reply = plan_peek_reply(run->plan, relabel);
    if (reply.state == REPLY_PRESENT || reply.state == REPLY_ABSENT || reply.error == ERROR_INVALID)
        see_lost(run, step, task);
    else
        task->follow_up = arena_copy(run->arena, &relabel, sizeof relabel);
}

// The attempt's object has been seen, but is not among those that the run owns in the cache.
static void observe_missing(const Run *run, const StepRun *step, Task *task) {
    task->seen.is_running = step->state->phase == STEP_RUNNING;
    Reply live = plan_get(run->plan, step_object_kind(step), task->name, "missing");
    if (live.state != REPLY_PRESENT && live.state != REPLY_ABSENT)
        return;
    if (!live.object || object_uid_tag(live.object) != task->seen_uid_tag)
        see_lost(run, step, task);
    else if (!object_is_owned_by(live.object, run->self))
        observe_orphan(run, task, live.object);
    else
        observe_unwatched(run, step, task, live.object);
}

// An earlier try of unknown outcome may have made the object after all.
static void see_hopeless(const Run *run, const StepRun *step, Task *task, Verdict verdict) {
    task->seen.is_concluding = task_may_yet_appear(run, step, task);
    if (!task->seen.is_concluding)
        task->seen.verdict = verdict;
}

static void observe_uncreated(const Run *run, const StepRun *step, Task *task) {
    Reply create = task_create(run, step, task).reply;
    // Such a create is withdrawn when its turn comes.
    const Cause *limit = objects_limit_reached(step->executor->objects, run->plan->snapshot);
    if (limit) {
        see_hopeless(run, step, task, (Verdict){VERDICT_HOPELESS, limit->reason, limit->message});
        return;
    }
    // A 5xx may last, as when an admission webhook is down, so its words are shown too.
    if (create.state != REPLY_REFUSED && create.http_status < HTTP_SERVER_ERROR)
        return;
    Verdict verdict = pod_refusal(run->arena, create.error, create.message);
    if (verdict.kind != VERDICT_PENDING) {
        see_hopeless(run, step, task, verdict);
        return;
    }
    task->seen.verdict = verdict;
    task->is_refused = true;
    task->shortage = pod_refusal_shortage(run->arena, create.error, create.message);
}

static void observe_object(Run *run, const StepRun *step, Task *task) {
    Attempt attempt = attempt_of(run, step, task);
    // One item speaks for its step.
    attempt.may_read_events = task == step->tasks.items && run->event_reads < EVENT_READS_PER_ROUND;
    task->seen =
        task->warm.pod ? warm_attempt_observe_start(&attempt) : step->executor->observe(&attempt);
    run->event_reads += task->seen.has_read_events;
}

static void find_object(const Run *run, const StepRun *step, Task *task) {
    task->owned = map_get(&run->owned_by_name, task->name);
    task->seen_uid_tag = task->state.uid_tag;
    if (task->seen_uid_tag)
        return;
    // Until the tag is stored, the reply to the create is the only proof that it was made.
    Reply create = task_create(run, step, task).reply;
    if (create.object || task->owned)
        task->seen_uid_tag = object_uid_tag(create.object ? create.object : task->owned->object);
}

bool task_find_object(const Run *run, const StepRun *step, Task *task) {
    find_object(run, step, task);
    if (task->state.uid_tag && !task->owned && restored_child_is_awaited(run, step, task))
        return false;
    if (!step->definition)
        task->seen.is_running = step->state->phase == STEP_RUNNING;
    else if (!task->seen_uid_tag)
        observe_uncreated(run, step, task);
    else if (!task->owned)
        observe_missing(run, step, task);
    else if (object_uid_tag(task->owned->object) != task->seen_uid_tag)
        see_lost(run, step, task);
    else
        return true;
    return false;
}

void task_observe(Run *run, StepRun *step, Task *task) {
    const TaskState *state = &task->state;
    if (state->stage == TASK_READY)
        return;
    task->name = task->warm.pod ? task->warm.pod->name
                                : attempt_name(run, step, task,
                                               state->attempts + (state->stage == TASK_QUEUED));
    if (state->warm.number)
        warm_observe(run, step, task);
    else if (state->stage == TASK_LAUNCHED && task_find_object(run, step, task))
        observe_object(run, step, task);
}
