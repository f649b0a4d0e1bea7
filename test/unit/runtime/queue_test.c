#include "runtime/queue.h"

#include "support/script.h"
#include "support/unit.h"

typedef struct {
    Task task;
    char name;
    int repeats; // how often it marks itself again
    Builder *order;
} Job;

typedef struct {
    Script *script;
    WorkQueue queue;
    Job a, b, c;
    Builder order;
} Fixture;

static void run_job(void *context, int64_t waited_ms) {
    (void)waited_ms;
    Job *job = context;
    builder_add_char(job->order, job->name);
    if (job->repeats-- > 0)
        task_mark(&job->task);
}

static Fixture *new_fixture(Arena *arena) {
    Fixture *f = ARENA_NEW(arena, Fixture);
    f->script = script_new(arena);
    f->order.arena = arena;
    work_queue_init(&f->queue, &f->script->io, run_job);
    work_queue_pause(&f->queue, false);
    Job *jobs[] = {&f->a, &f->b, &f->c};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        *jobs[i] = (Job){.name = (char)('a' + i), .order = &f->order};
        task_init(&jobs[i]->task, &f->queue, jobs[i]);
    }
    return f;
}

static void assert_order_after(Fixture *f, int64_t duration_ms, const char *order) {
    script_pass(f->script, duration_ms);
    assert_string_equal(builder_text(&f->order), order);
}

static void marks_coalesce_and_tasks_take_turns(void **state) {
    Fixture *f = new_fixture(*state);
    f->a.repeats = 2;
    f->c.repeats = 1;
    Job *marked[] = {&f->a, &f->b, &f->a, &f->c, &f->b};
    for (size_t i = 0; i < COUNT_OF(marked); i++)
        task_mark(&marked[i]->task);
    assert_order_after(f, 0, "abcaca");
}

static void a_held_or_resting_task_keeps_its_mark(void **state) {
    Fixture *f = new_fixture(*state);
    task_mark(&f->a.task);
    task_hold(&f->a.task, true);
    task_rest(&f->b.task, 100);
    task_rest(&f->b.task, 10);
    task_mark(&f->b.task);
    task_rest(&f->c.task, 5000);
    task_mark(&f->c.task);
    assert_order_after(f, 99, "");
    assert_order_after(f, 1, "b");
    task_hold(&f->a.task, false);
    task_end_rest(&f->c.task);
    assert_order_after(f, 0, "bac");
    assert_order_after(f, HOUR_MS, "bac");
}

static void an_alarm_outlasts_holds_and_rests(void **state) {
    Fixture *f = new_fixture(*state);
    task_set_alarm(&f->a.task, 10);
    task_set_alarm(&f->a.task, 100);
    task_set_alarm(&f->b.task, 50);
    task_hold(&f->b.task, true);
    task_set_alarm(&f->c.task, 50);
    task_rest(&f->c.task, 200);
    assert_order_after(f, 99, "");
    assert_order_after(f, 1, "a");
    task_hold(&f->b.task, false);
    assert_order_after(f, 99, "ab");
    assert_order_after(f, 1, "abc");
}

static void a_pause_or_too_many_holds_stop_the_line(void **state) {
    Fixture *f = new_fixture(*state);
    work_queue_pause(&f->queue, true);
    task_mark(&f->a.task);
    task_mark(&f->b.task);
    assert_order_after(f, 10, "");
    Task *held = ARENA_ARRAY(*state, Task, WORK_QUEUE_MAX_HELD);
    for (size_t i = 0; i < WORK_QUEUE_MAX_HELD; i++) {
        task_init(&held[i], &f->queue, NULL);
        task_hold(&held[i], true);
    }
    work_queue_pause(&f->queue, false);
    assert_order_after(f, 10, "");
    task_fini(&f->a.task);
    task_fini(&held[0]);
    assert_order_after(f, 0, "b");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(marks_coalesce_and_tasks_take_turns),
        ARENA_TEST(a_held_or_resting_task_keeps_its_mark),
        ARENA_TEST(an_alarm_outlasts_holds_and_rests),
        ARENA_TEST(a_pause_or_too_many_holds_stop_the_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
