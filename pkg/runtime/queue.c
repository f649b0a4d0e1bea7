#include "runtime/queue.h"

#include <utlist.h>

// After either of these, the loop gets to read replies and events.
enum { TURN_MAX_TASKS = 64, TURN_MAX_MS = 5 };

static int64_t now_ms(const WorkQueue *queue) {
    return queue->io->monotonic_time(queue->io).ms;
}

static bool can_run(const WorkQueue *queue) {
    return queue->ready && !queue->is_paused && queue->held_count < WORK_QUEUE_MAX_HELD;
}

static void schedule(WorkQueue *queue) {
    if (queue->is_scheduled || !can_run(queue))
        return;
    queue->is_scheduled = true;
    queue->io->timer_start(queue->io, queue->timer, 0);
}

static void leave_line(Task *task) {
    if (!task->prev)
        return;
    DL_DELETE(task->queue->ready, task);
    task->prev = NULL;
    task->queue->ready_count--;
}

// Puts the task in the line, or sets its timer, as its fields now demand.
static void settle(Task *task) {
    WorkQueue *queue = task->queue;
    int64_t now = now_ms(queue);
    if (task->alarm_at.ms && task->alarm_at.ms <= now) {
        task->alarm_at.ms = 0;
        task->is_marked = true;
    }
    if (!task->is_marked || task->is_held || task->rest_until.ms > now) {
        leave_line(task);
        int64_t next_ms = task->is_marked ? task->rest_until.ms : task->alarm_at.ms;
        if (next_ms && !task->is_held)
            queue->io->timer_start(queue->io, task->timer, next_ms - now);
    } else if (!task->prev) {
        task->ready_since.ms = now;
        DL_APPEND(queue->ready, task);
        queue->ready_count++;
    }
    schedule(queue);
}

static void on_task_timer(void *context) {
    settle(context);
}

static void run_turn(void *context) {
    WorkQueue *queue = context;
    int64_t began_ms = now_ms(queue), now = began_ms;
    // A task that is marked again in this turn waits for the next.
    size_t turns = MIN(queue->ready_count, TURN_MAX_TASKS);
    for (; turns && can_run(queue) && now - began_ms < TURN_MAX_MS; turns--) {
        Task *task = queue->ready;
        leave_line(task);
        task->is_marked = false;
        queue->run(task->context, now - task->ready_since.ms);
        now = now_ms(queue);
    }
    queue->is_scheduled = false;
    schedule(queue);
}

void work_queue_init(WorkQueue *queue, Io *io, void (*run)(void *context, int64_t waited_ms)) {
    *queue = (WorkQueue){io, io->timer_new(io, run_turn, queue), run, .is_paused = true};
}

void work_queue_fini(WorkQueue *queue) {
    queue->io->timer_free(queue->io, queue->timer);
}

void work_queue_pause(WorkQueue *queue, bool is_paused) {
    queue->is_paused = is_paused;
    schedule(queue);
}

void task_init(Task *task, WorkQueue *queue, void *context) {
    *task = (Task){queue, context, queue->io->timer_new(queue->io, on_task_timer, task)};
}

void task_fini(Task *task) {
    WorkQueue *queue = task->queue;
    leave_line(task);
    queue->held_count -= task->is_held;
    queue->io->timer_free(queue->io, task->timer);
    schedule(queue);
}

void task_mark(Task *task) {
    if (task->is_marked)
        return;
    task->is_marked = true;
    settle(task);
}

void task_set_alarm(Task *task, int64_t delay_ms) {
    task->alarm_at.ms = now_ms(task->queue) + MAX(delay_ms, 1);
    settle(task);
}

void task_hold(Task *task, bool is_held) {
    task->queue->held_count -= task->is_held;
    task->queue->held_count += is_held;
    task->is_held = is_held;
    settle(task);
}

void task_rest(Task *task, int64_t at_least_ms) {
    if (at_least_ms <= 0)
        return;
    int64_t until_ms = now_ms(task->queue) + at_least_ms;
    task->rest_until.ms = MAX(task->rest_until.ms, until_ms);
    settle(task);
}

void task_end_rest(Task *task) {
    task->rest_until.ms = 0;
    settle(task);
}
