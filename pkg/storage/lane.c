#include "storage/lane.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { ASK_INTERVAL_MS = 50, FIRST_PAUSE_MS = 100, LONGEST_PAUSE_MS = 5000 };

struct Lanes {
    Lane each[LANES_MAX];
    StoragePatience patience;
    atomic_bool has_failure; // in the present lanes_run

    pthread_mutex_t lock; // of what follows, and held while `patience` is called
    int64_t asked_at_ms;
    bool has_given_up;
    bool has_told_trouble;
    size_t troubled_lanes;
    StorageError trouble; // the latest
};

Lanes *lanes_new(Arena *arena, StoragePatience patience) {
    Lanes *lanes = ARENA_NEW(arena, Lanes);
    lanes->patience = patience;
    pthread_mutex_init(&lanes->lock, NULL);
    for (size_t i = 0; i < LANES_MAX; i++)
        lanes->each[i].all = lanes;
    return lanes;
}

Lane *lanes_at(Lanes *lanes, size_t index) {
    return &lanes->each[index];
}

Lane *lanes_begin(Lanes *lanes) {
    lanes->has_given_up = false;
    lanes->each[0].error.item = 0;
    return &lanes->each[0];
}

void lane_name(Lane *lane, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(lane->subject, sizeof lane->subject, format, arguments);
    va_end(arguments);
}

bool lane_fail(Lane *lane, StorageFault fault, const char *format, ...) {
    Arena *arena = arena_new(ARENA_UNLIMITED);
    va_list arguments;
    va_start(arguments, format);
    const char *line =
        text_format(arena, "%s: %s", lane->subject, text_vformat(arena, format, arguments));
    va_end(arguments);
    line = text_head(arena, text_printable(arena, span_of(line)), sizeof lane->error.message - 4);
    (void)snprintf(lane->error.message, sizeof lane->error.message, "%s", line);
    lane->error.fault = fault;
    arena_free(arena);
    return false;
}

bool lane_must_stop(Lane *lane) {
    Lanes *all = lane->all;
    if (all->has_failure)
        return !lane_fail(lane, STORAGE_FAILED, "another transfer failed");
    if (!all->patience.should_give_up)
        return false;
    pthread_mutex_lock(&all->lock);
    int64_t now_ms = monotonic_ms();
    if (!all->has_given_up && now_ms - all->asked_at_ms >= ASK_INTERVAL_MS) {
        all->asked_at_ms = now_ms;
        all->has_given_up = all->patience.should_give_up(all->patience.context);
    }
    bool must_stop = all->has_given_up;
    if (must_stop && all->troubled_lanes)
        lane->error = all->trouble;
    else if (must_stop)
        lane_fail(lane, STORAGE_UNAVAILABLE, "the transfer did not end in time");
    pthread_mutex_unlock(&all->lock);
    return must_stop;
}

static void tell(Lanes *all, const char *message) {
    all->has_told_trouble = message != NULL;
    if (all->patience.on_trouble)
        all->patience.on_trouble(all->patience.context, message);
}

static void enter_trouble(Lane *lane) {
    Lanes *all = lane->all;
    pthread_mutex_lock(&all->lock);
    all->troubled_lanes += !lane->is_troubled;
    lane->is_troubled = true;
    all->trouble = lane->error;
    all->trouble.fault = STORAGE_UNAVAILABLE;
    tell(all, all->trouble.message);
    pthread_mutex_unlock(&all->lock);
}

static void leave_trouble(Lane *lane, bool has_succeeded) {
    Lanes *all = lane->all;
    pthread_mutex_lock(&all->lock);
    all->troubled_lanes -= lane->is_troubled;
    lane->is_troubled = false;
    if (has_succeeded && all->has_told_trouble && !all->troubled_lanes)
        tell(all, NULL);
    pthread_mutex_unlock(&all->lock);
}

// By chance, so that the pods which an outage met together do not come back together.
static bool pause_for_about(Lane *lane, int64_t pause_ms) {
    int64_t until_ms = monotonic_ms() + pause_ms / 2 + arc4random_uniform(pause_ms / 2);
    while (!lane_must_stop(lane)) {
        int64_t left_ms = until_ms - monotonic_ms();
        if (left_ms <= 0)
            return true;
        poll(NULL, 0, (int)MIN(left_ms, ASK_INTERVAL_MS));
    }
    return false;
}

static void release_arena(void *arena) {
    arena_free(arena);
}

bool lane_persist(Lane *lane, Arena *arena, Try (*attempt)(Lane *, Arena *, void *),
                  void *context) {
    int64_t pause_ms = FIRST_PAUSE_MS;
    for (;;) {
        Arena *scratch = arena_new(ARENA_UNLIMITED);
        lane->has_advanced = false;
        Try outcome = attempt(lane, scratch, context);
        if (outcome == TRY_LATER) {
            enter_trouble(lane);
            pause_ms = lane->has_advanced ? FIRST_PAUSE_MS : pause_ms;
            outcome = pause_for_about(lane, pause_ms) ? TRY_AGAIN : TRY_FAILED;
            pause_ms = MIN(2 * pause_ms, LONGEST_PAUSE_MS);
        }
        if (outcome != TRY_AGAIN) {
            arena_adopt(arena, release_arena, scratch, 0);
            leave_trouble(lane, outcome == TRY_DONE);
            return outcome == TRY_DONE;
        }
        arena_free(scratch);
    }
}

typedef struct {
    LaneJob *job;
    void *context;
    size_t count;
    atomic_size_t next;
    StorageError error;
} Run;

typedef struct {
    Run *run;
    Lane *lane;
    pthread_t thread;
} Worker;

static void *work(void *context) {
    const Worker *worker = context;
    Run *run = worker->run;
    Lane *lane = worker->lane;
    for (size_t index = 0; !lane->all->has_failure && (index = run->next++) < run->count;) {
        Arena *arena = arena_new(ARENA_UNLIMITED);
        if (!run->job(lane, arena, index, run->context) &&
            !atomic_exchange(&lane->all->has_failure, true)) {
            run->error = lane->error;
            run->error.item = index;
        }
        arena_free(arena);
    }
    return NULL;
}

bool lanes_run(Lane *first, size_t count, size_t width, LaneJob *job, void *context) {
    Run run = {job, context, count};
    Worker workers[LANES_MAX] = {{&run, first}};
    CHECK(first == first->all->each && width <= LANES_MAX);

    sigset_t all_signals, before; // they stay with the caller's thread
    sigfillset(&all_signals);
    pthread_sigmask(SIG_BLOCK, &all_signals, &before);
    size_t started = 1;
    for (; started < MIN(count, width); started++) {
        Worker *worker = &workers[started];
        *worker = (Worker){&run, lanes_at(first->all, started)};
        lane_name(worker->lane, "%s", first->subject);
        if (pthread_create(&worker->thread, NULL, work, worker) != 0)
            break;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    work(&workers[0]);
    for (size_t i = 1; i < started; i++)
        pthread_join(workers[i].thread, NULL);
    if (!atomic_exchange(&first->all->has_failure, false))
        return true;
    first->error = run.error;
    return false;
}
