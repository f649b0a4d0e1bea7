// Whose round is next. Marks coalesce, tasks take turns, and a turn of the loop runs only a few.
#pragma once

#include "io/io.h"

typedef struct Task Task;

typedef struct {
    Io *io;
    IoTimer *timer;
    void (*run)(void *context, int64_t waited_ms);
    Task *ready;
    size_t ready_count;
    size_t held_count;
    bool is_paused, is_scheduled;
} WorkQueue;

struct Task {
    WorkQueue *queue;
    void *context;
    IoTimer *timer;
    bool is_marked, is_held;
    MonotonicTime rest_until, alarm_at, ready_since;
    Task *prev, *next;
};

// With this many tasks held the others wait: their rounds would only lengthen the line of writes,
// and will see more when they do run.
enum { WORK_QUEUE_MAX_HELD = 256 };

// It starts paused. `run` gets a task's context, and may do anything to any task.
void work_queue_init(WorkQueue *queue, Io *io, void (*run)(void *context, int64_t waited_ms));
void work_queue_fini(WorkQueue *queue); // after its tasks
void work_queue_pause(WorkQueue *queue, bool is_paused);

void task_init(Task *task, WorkQueue *queue, void *context);
void task_fini(Task *task);

// It runs once more, however often it is marked before that.
void task_mark(Task *task);
// Marks it after the delay, in place of any earlier alarm.
void task_set_alarm(Task *task, int64_t delay_ms);

// A task that is held or resting keeps its mark, and does not run.
void task_hold(Task *task, bool is_held);
void task_rest(Task *task, int64_t at_least_ms);
void task_end_rest(Task *task);
