#include "io/system.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "io/loop.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

enum { LARGEST_FILE_BYTES = 64 << 20, TRIM_INTERVAL_S = 10 };

struct IoTimer {
    ev_timer watcher;
    void (*on_fire)(void *context);
    void *context;
    bool is_vital;
};

typedef struct SignalHandler {
    ev_signal watcher;
    void (*handle)(void *context);
    void *context;
    struct SignalHandler *next;
} SignalHandler;

static int64_t clock_ms(clockid_t clock) {
    struct timespec now;
    CHECK(clock_gettime(clock, &now) == 0);
    return now.tv_sec * SECOND_MS + now.tv_nsec / 1000000;
}

static WallTime wall_time(Io *io) {
    (void)io;
    return (WallTime){clock_ms(CLOCK_REALTIME)};
}

static MonotonicTime monotonic_time(Io *io) {
    (void)io;
    return (MonotonicTime){clock_ms(CLOCK_BOOTTIME)};
}

static uint64_t random_bits(Io *io) {
    (void)io;
    uint64_t bits = 0;
    CHECK(TEMP_FAILURE_RETRY(getrandom(&bits, sizeof bits, 0)) == sizeof bits);
    return bits;
}

static void on_timer(struct ev_loop *loop, ev_timer *watcher, int events) {
    (void)loop, (void)events;
    IoTimer *timer = (IoTimer *)watcher;
    timer->on_fire(timer->context);
}

static IoTimer *timer_new(Io *io, void (*on_fire)(void *context), void *context) {
    (void)io;
    IoTimer *timer = memory_alloc(sizeof *timer);
    ev_init(&timer->watcher, on_timer);
    ev_set_priority(&timer->watcher, EV_MINPRI); // so that what has arrived is read first
    timer->on_fire = on_fire;
    timer->context = context;
    return timer;
}

static IoTimer *vital_timer_new(Io *io, void (*on_fire)(void *context), void *context) {
    IoTimer *timer = timer_new(io, on_fire, context);
    timer->is_vital = true;
    system_add_vital(system_of(io), (VitalWatcher){.timer = &timer->watcher});
    return timer;
}

static void timer_start(Io *io, IoTimer *timer, int64_t delay_ms) {
    struct ev_loop *loop = system_of(io)->loop;
    // Starting it anew would drop this turn's firing, and steady I/O could do so for ever.
    if (delay_ms <= 0 && ev_is_pending(&timer->watcher))
        return;
    ev_timer_stop(loop, &timer->watcher);
    if (delay_ms > 0)
        ev_now_update(loop); // libev counts from the start of this turn of the loop
    ev_timer_set(&timer->watcher, (double)MAX(delay_ms, 0) / SECOND_MS, 0);
    ev_timer_start(loop, &timer->watcher);
}

static void timer_free(Io *io, IoTimer *timer) {
    if (!timer)
        return;
    ev_timer_stop(system_of(io)->loop, &timer->watcher);
    if (timer->is_vital)
        system_remove_vital(system_of(io), &timer->watcher);
    free(timer);
}

static void cancel(Io *io, IoCall *call) {
    (void)io;
    if (call)
        call->free(call);
}

// 0, or an errno.
static int read_to_end(int descriptor, Buffer *content) {
    char chunk[16384];
    while (content->length <= LARGEST_FILE_BYTES) {
        ssize_t count = TEMP_FAILURE_RETRY(read(descriptor, chunk, sizeof chunk));
        if (count <= 0)
            return count ? errno : 0;
        buffer_add(content, (Span){chunk, (size_t)count});
    }
    return EFBIG;
}

static bool read_file(Io *io, Arena *arena, const char *path, Span *content, Error *error) {
    (void)io;
    Buffer bytes = {0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    int failure = descriptor < 0 ? errno : read_to_end(descriptor, &bytes);
    if (descriptor >= 0)
        close(descriptor);
    if (!failure)
        *content = (Span){text_from_span(arena, buffer_span(&bytes)), bytes.length};
    buffer_clear(&bytes);
    return !failure || error_set(error, failure == ENOENT ? ERROR_NOT_FOUND : ERROR_INVALID,
                                 "cannot read %s: %s", path, strerror(failure));
}

static const char *environment(Io *io, const char *name) {
    (void)io;
    return getenv(name);
}

// By itself the C library returns only the top of the heap, and a burst's memory would stay.
static void trim_heap(struct ev_loop *loop, ev_timer *timer, int events) {
    (void)loop, (void)timer, (void)events;
    malloc_trim(0);
}

Io *system_new(void) {
    (void)signal(SIGPIPE, SIG_IGN);
    System *system = memory_alloc(sizeof *system);
    system->io = (Io){
        .wall_time = wall_time,
        .monotonic_time = monotonic_time,
        .random = random_bits,
        .timer_new = timer_new,
        .timer_start = timer_start,
        .timer_free = timer_free,
        .http = http_start,
        .run = program_start,
        .cancel = cancel,
        .reconnect = http_reconnect,
        .read_file = read_file,
        .environment = environment,
        .compute = deputy_compute,
        .vital_timer_new = vital_timer_new,
    };
    system->loop = memory_require(ev_default_loop(EVFLAG_NOENV)); // only this one sees children end
    system->arena = arena_new(ARENA_UNLIMITED);
    system->lanes = http_lanes_new(system);
    ev_timer_init(&system->trimmer, trim_heap, TRIM_INTERVAL_S, TRIM_INTERVAL_S);
    ev_timer_start(system->loop, &system->trimmer);
    return &system->io;
}

void system_free(Io *io) {
    if (!io)
        return;
    System *system = system_of(io);
    deputy_free(system->deputy);
    while (system->calls)
        cancel(io, system->calls);
    http_lanes_free(system->lanes);
    for (SignalHandler *handler = system->signals; handler; handler = handler->next)
        ev_signal_stop(system->loop, &handler->watcher);
    ev_timer_stop(system->loop, &system->trimmer);
    ev_async_stop(system->loop, &system->waker);
    ev_loop_destroy(system->loop);
    arena_free(system->arena);
    free(system);
}

void system_run(Io *io) {
    System *system = system_of(io);
    while (!system->is_stopping)
        ev_run(system->loop, EVRUN_ONCE);
    system->is_stopping = false;
}

void system_stop(Io *io) {
    system_of(io)->is_stopping = true;
    ev_break(system_of(io)->loop, EVBREAK_ONE); // or this turn might still wait for an event
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events) {
    (void)loop, (void)events;
    SignalHandler *handler = (SignalHandler *)watcher;
    handler->handle(handler->context);
}

void system_on_signal(Io *io, int number, void (*handler)(void *context), void *context) {
    System *system = system_of(io);
    SignalHandler *added = ARENA_NEW(system->arena, SignalHandler);
    *added = (SignalHandler){.handle = handler, .context = context, .next = system->signals};
    system->signals = added;
    ev_signal_init(&added->watcher, on_signal, number);
    ev_signal_start(system->loop, &added->watcher);
}

static void on_wake(struct ev_loop *loop, ev_async *watcher, int events) {
    (void)events;
    const System *system = ev_userdata(loop);
    system->on_wake(watcher->data);
}

void system_on_wake(Io *io, void (*handler)(void *context), void *context) {
    System *system = system_of(io);
    system->on_wake = handler;
    ev_set_userdata(system->loop, system);
    ev_async_init(&system->waker, on_wake);
    system->waker.data = context;
    ev_async_start(system->loop, &system->waker);
}

void system_wake(Io *io) {
    ev_async_send(system_of(io)->loop, &system_of(io)->waker);
}

static WallTime log_time(void *context) {
    return wall_time(context);
}

static void log_to_standard_error(void *context, Span line) {
    (void)context;
    while (line.length) {
        ssize_t count = TEMP_FAILURE_RETRY(write(STDERR_FILENO, line.data, line.length));
        if (count <= 0)
            return;
        line = (Span){line.data + count, line.length - (size_t)count};
    }
}

Logger system_logger(Io *io, LogLevel level, LogFormat format) {
    return (Logger){level, format, io, log_time, log_to_standard_error};
}
