#include "workflow/task.h"

#include "api/names.h"
#include "workflow/attempt.h"
#include "workflow/cache.h"
#include "workflow/child_attempt.h"
#include "workflow/pod_attempt.h"
#include "workflow/resume.h"
#include "workflow/scope.h"
#include "workflow/slots.h"

#include <string.h>

enum { HTTP_SERVER_ERROR = 500 };

static Reply recall_create(Run *run, const StepRun *step, const Task *task) {
    return plan_recall(run->plan, (Request){VERB_CREATE, step->attempt_kind, task->name});
}

// A create of unknown outcome counts as a running attempt until a live read says otherwise. One
// that is there gets into the cache by that read, and is then a leftover.
static bool may_yet_appear(Run *run, const StepRun *step, const Task *task) {
    if (task->stage != TASK_LAUNCHED || task->is_new || task->owned)
        return false;
    if (!task->uid_mark && recall_create(run, step, task).is_in_flight)
        return true;
    ReplyState live = plan_get(run->plan, step->attempt_kind, task->name, "made").state;
    return live != REPLY_PRESENT && live != REPLY_ABSENT;
}

static void lose(Run *run, StepRun *step, Task *task) {
    task->owned = NULL;
    const char *message =
        text_format(run->arena, "%s vanished before its result was seen", task->name);
    attempt_fail(run, step, task,
                 &(Verdict){VERDICT_DISRUPTED,
                            step->attempt_kind == KIND_POD ? "PodLost" : "ChildLost", message});
}

// The attempt's object has been seen, but is not among those that the run owns in the cache.
static void observe_missing(Run *run, StepRun *step, Task *task) {
    task->is_running = step->phase == STEP_RUNNING;
    Request look = {VERB_GET, step->attempt_kind, task->name, "missing"};
    Reply live = plan_ask(run->plan, look);
    if (live.state != REPLY_PRESENT && live.state != REPLY_ABSENT)
        return;
    if (!live.object || object_mark(live.object) != task->uid_mark) {
        lose(run, step, task);
    } else if (!object_is_owned_by(live.object, run->self)) {
        // Someone took it from the run. Two attempts must not run together, so it goes.
        if (plan_delete(run->plan, live.object).state != REPLY_NONE)
            attempt_end(
                run, step, task,
                ending_failed("Orphaned",
                              text_format(run->arena, "%s was taken from this run", task->name)));
    } else {
        // It is out of the watch: its label was changed, or it went after that read.
        Json *patch = json_new_object(run->arena);
        object_set_label(patch, LABEL_COMPLETED, "false");
        Reply relabel = plan_patch_any_version(run->plan, live.object, "watch", patch);
        if (relabel.state == REPLY_PRESENT || relabel.state == REPLY_ABSENT ||
            relabel.error == ERROR_INVALID)
            lose(run, step, task);
    }
}

static void observe_uncreated(Run *run, StepRun *step, Task *task) {
    Reply create = recall_create(run, step, task);
    // A 5xx may last, as when an admission webhook is down, so its words are shown too.
    if (create.state != REPLY_REFUSED && create.http_status < HTTP_SERVER_ERROR)
        return;
    Verdict verdict = pod_refusal(run->arena, create.error, create.message);
    if (verdict.kind == VERDICT_PENDING) {
        task->note = (Cause){verdict.reason, verdict.message};
        task->is_refused = true;
        return;
    }
    // An earlier try of unknown outcome may have made it after all.
    task->is_concluding = true;
    if (!may_yet_appear(run, step, task))
        attempt_fail(run, step, task, &verdict);
}

void task_find(Run *run, const StepRun *step, Task *task) {
    if (task->stage == TASK_READY)
        return;
    task->name = attempt_name(run, step, task, task->attempts + (task->stage == TASK_QUEUED));
    if (task->stage == TASK_QUEUED)
        return;
    task->owned = map_get(&run->owned_by_name, task->name);
    if (task->uid_mark)
        return;
    // Until the mark is stored, the reply to the create is the only proof that it was made.
    Reply create = recall_create(run, step, task);
    if (create.object || task->owned)
        task->uid_mark = object_mark(create.object ? create.object : task->owned->object);
}

void task_observe(Run *run, StepRun *step, Task *task) {
    if (task->stage != TASK_LAUNCHED)
        return;
    if (!task->uid_mark)
        observe_uncreated(run, step, task);
    else if (!task->owned)
        observe_missing(run, step, task);
    else if (object_mark(task->owned->object) != task->uid_mark)
        lose(run, step, task);
    else if (step->attempt_kind == KIND_POD)
        pod_attempt_observe(run, step, task);
    else
        child_attempt_observe(run, step, task);
}

static bool may_build(const Run *run) {
    return run->builds < BUILDS_PER_ROUND;
}

static const Json *build(Run *run, StepRun *step, const Task *task, Cause *failure) {
    if (++run->builds == BUILDS_PER_ROUND)
        plan_wake_at(run->plan, run->now);
    return step->attempt_kind == KIND_POD ? pod_attempt_build(run, step, task, failure)
                                          : child_attempt_build(run, step, task, failure);
}

static bool services_are_ready(const Run *run, const Step *step) {
    for (size_t i = 0; run->has_services && i < step->dependencies.count; i++) {
        const StepRun *dependency = &run->steps[step->dependencies.items[i]];
        if (step_is_active(dependency) && !dependency->is_ready)
            return false;
    }
    return true;
}

static bool may_launch(Run *run, const StepRun *step) {
    return !run_is_suspended(run) && may_build(run) && services_are_ready(run, step->step);
}

bool task_has_room(Run *run, const StepRun *step) {
    int64_t limit = run->definition->parallelism;
    return (!limit || run->busy < limit || step_is_service(step)) && may_launch(run, step);
}

static bool retry_is_due(Run *run, const StepRun *step, const Task *task) {
    if (!task->attempts)
        return true;
    if (time_is_set(task->at) && !plan_deadline(run->plan, task->at))
        return false;
    const Owned *last = map_get(&run->owned_by_name, attempt_name(run, step, task, task->attempts));
    return !last || last->has_stopped;
}

// Whether the task must run, as far as the cache can tell.
static bool misses_cache(Run *run, StepRun *step, Task *task, const char *tag) {
    if (!step->step->is_cached || task->attempts)
        return true;
    Ending ending;
    Reuse reuse = cache_look_up(run, step, task, tag, &ending);
    if (reuse == REUSE_FOUND)
        task_end(run, task, ending);
    return reuse == REUSE_NONE;
}

static void launch(Run *run, StepRun *step, Task *task) {
    Cause failure;
    task->name = attempt_name(run, step, task, ++task->attempts);
    task->manifest = build(run, step, task, &failure);
    if (!task->manifest) {
        task->name = NULL;
        task_end(run, task, (Ending){STEP_FAILED, failure});
        return;
    }
    task->stage = TASK_LAUNCHED;
    task->is_new = run->is_urgent = true;
    task->at = step->attempt_kind == KIND_WORKFLOW ? run->now : (WallTime){0};
    // The cause of a retry stays in view until its attempt gets somewhere.
    if (text_equal(task->note.reason, "Queued") || text_equal(task->note.reason, "QueueMissing"))
        task->note = (Cause){0};
}

static void await_slot(Run *run, StepRun *step, Task *task) {
    const Json *scope =
        slots_has_asked(run, task->name) ? NULL : scope_of_item(run, step, task->index);
    SlotState slot = slots_ask(run, &step->step->queue, scope, task->name, &task->note);
    if (slot == SLOT_IMPOSSIBLE) {
        task->name = NULL;
        task_end(run, task, (Ending){STEP_FAILED, task->note});
    }
    // The slot's last holder may have just made this very result.
    if (slot == SLOT_GRANTED && may_launch(run, step) && misses_cache(run, step, task, "granted"))
        launch(run, step, task);
}

static bool is_reused(Run *run, StepRun *step, Task *task) {
    Ending ending;
    Reuse reuse = task->attempts ? REUSE_NONE : resume_look_up(run, step, task->index, &ending);
    if (reuse == REUSE_FOUND)
        task_end(run, task, ending);
    return reuse != REUSE_NONE;
}

void task_advance(Run *run, StepRun *step, Task *task) {
    if (task->stage == TASK_READY) {
        if (!retry_is_due(run, step, task) || is_reused(run, step, task) ||
            !task_has_room(run, step))
            return;
        // It takes its place before it looks in the cache or asks a Queue. Holding a slot while
        // waiting for a place could deadlock with a child run that has the place and needs the
        // slot.
        run->busy += !step_is_service(step);
        if (!misses_cache(run, step, task, "first"))
            return;
        if (!step->step->queue.name) {
            launch(run, step, task);
            return;
        }
        task->stage = TASK_QUEUED;
        task->name = attempt_name(run, step, task, task->attempts + 1);
    }
    if (task->stage == TASK_QUEUED)
        await_slot(run, step, task);
}

void task_abort(Run *run, StepRun *step, Task *task) {
    task->is_stopping = true;
    if (task->stage != TASK_ENDED && !task->is_concluding && !may_yet_appear(run, step, task))
        attempt_end(run, step, task, (Ending){STEP_ABORTED});
}

// Pods that are refused for the same want wait in line, and only the first keeps asking.
static bool waits_in_line(Run *run, const Task *task) {
    if (!task->is_refused || text_equal(task->note.reason, "ServerUnavailable"))
        return false;
    const char *want = task->note.message;
    const char *usage = strstr(want, ", used: "); // of a quota, at the time of that refusal
    const char *line =
        usage ? text_from_span(run->arena, (Span){want, (size_t)(usage - want)}) : want;
    bool is_behind = map_get(&run->refusals, line) != NULL;
    map_put(&run->refusals, line, task);
    return is_behind;
}

static void record_launch(Run *run, StepRun *step, const Task *task) {
    step->attempts++;
    run->launched_pods += step->attempt_kind == KIND_POD;
    if (!time_is_set(step->started_at))
        step->started_at = run->now;
    if (step->fan_out)
        return;
    step->newest = task->name;
    step->log_url = attempt_log_link(run, step, task, NULL);
}

void task_act(Run *run, StepRun *step, Task *task) {
    if (task->stage != TASK_LAUNCHED || task->is_stopping || task->is_concluding)
        return;
    if (task->is_new)
        record_launch(run, step, task);
    if (task->owned && step->attempt_kind == KIND_WORKFLOW)
        child_attempt_pass_suspend(run, task->owned->object);
    if (task->uid_mark || run_is_suspended(run) || waits_in_line(run, task))
        return;
    Cause failure;
    if (!task->manifest && recall_create(run, step, task).is_due && may_build(run)) {
        task->manifest = build(run, step, task, &failure);
        // It was built once before, from values that cannot change.
        CHECK(task->manifest);
    }
    if (task->manifest)
        plan_create(run->plan, step->attempt_kind, task->manifest);
}
