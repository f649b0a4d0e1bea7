#include "stage.h"

#include <string.h>

#define SERVER "https://api"

struct IoTimer {
    void (*on_fire)(void *context);
    void *context;
    int64_t due_ms;
    bool is_set, is_freed;
};

static WallTime wall_time(Io *io) {
    return (WallTime){((Stage *)io)->now_ms};
}

static MonotonicTime monotonic_time(Io *io) {
    return (MonotonicTime){((Stage *)io)->now_ms};
}

static uint64_t no_chance(Io *io) {
    (void)io;
    return 0;
}

static IoTimer *timer_new(Io *io, void (*on_fire)(void *context), void *context) {
    Stage *stage = (Stage *)io;
    IoTimer *timer = arena_copy(stage->arena, &(IoTimer){on_fire, context}, sizeof *timer);
    VECTOR_PUSH(stage->arena, &stage->timers, timer);
    return timer;
}

static void timer_start(Io *io, IoTimer *timer, int64_t delay_ms) {
    assert_false(timer->is_freed);
    timer->is_set = true;
    timer->due_ms = ((Stage *)io)->now_ms + delay_ms;
}

static void timer_stop(Io *io, IoTimer *timer) {
    (void)io;
    timer->is_set = false;
}

static void timer_free(Io *io, IoTimer *timer) {
    timer_stop(io, timer);
    timer->is_freed = true;
}

static const char *joined(Arena *arena, const char *const *words, const char *ending) {
    Builder text = {.arena = arena};
    for (; *words; words++)
        builder_format(&text, "%s%s", *words, ending);
    return builder_text(&text);
}

static IoCall *keep(Stage *stage, IoCall call) {
    call.is_open = true;
    IoCall *kept = arena_copy(stage->arena, &call, sizeof call);
    VECTOR_PUSH(stage->arena, &stage->calls, kept);
    return kept;
}

static IoCall *http(Io *io, const HttpRequest *request) {
    Arena *arena = ((Stage *)io)->arena;
    return keep((Stage *)io, (IoCall){
                                 .request = *request,
                                 .line = text_format(arena, "%s %s", request->method,
                                                     request->url + strlen(SERVER)),
                                 .headers = joined(arena, request->headers, "\n"),
                                 .body = text_from_span(arena, request->body),
                                 .client_key = text_copy(arena, request->transport->client_key_pem),
                             });
}

static IoCall *run(Io *io, const Program *program) {
    Arena *arena = ((Stage *)io)->arena;
    return keep((Stage *)io, (IoCall){.program = *program,
                                      .line = joined(arena, program->arguments, " "),
                                      .headers = joined(arena, program->environment, "\n")});
}

static void close_call(Io *io, IoCall *call) {
    (void)io;
    assert_true(call->is_open);
    call->is_open = false;
}

static void reconnect(Io *io, HttpLane lane) {
    (void)lane;
    ((Stage *)io)->reconnects++;
}

static bool read_file(Io *io, Arena *arena, const char *path, Span *content, Error *error) {
    const char *text = map_get(&((Stage *)io)->files, path);
    *content = span_of(text_copy(arena, text_or(text, "")));
    return text || error_set(error, ERROR_NOT_FOUND, "cannot read %s", path);
}

static const char *environment(Io *io, const char *name) {
    return map_get(&((Stage *)io)->environment, name);
}

static WallTime log_time(void *context) {
    return wall_time(context);
}

static void log_write(void *context, Span line) {
    builder_add_span(&((Stage *)context)->log, line);
}

int stage_setup(void **state) {
    Arena *arena = arena_new(ARENA_UNLIMITED);
    Stage *stage = *state = ARENA_NEW(arena, Stage);
    *stage = (Stage){
        .io = {wall_time, monotonic_time, no_chance, timer_new, timer_start, timer_stop, timer_free,
               http, run, close_call, reconnect, read_file, environment},
        .arena = arena,
        .files = {arena},
        .environment = {arena},
        .logger = {LOG_DEBUG, LOG_TEXT, stage, log_time, log_write},
        .log = {arena},
        .story = {arena},
        .config = {.server = SERVER},
    };
    return 0;
}

int stage_teardown(void **state) {
    Stage *stage = *state;
    kube_client_free(stage->client);
    int leftovers = 0;
    for (size_t i = 0; i < stage->timers.count; i++)
        leftovers += !stage->timers.items[i]->is_freed;
    for (size_t i = 0; i < stage->calls.count; i++)
        leftovers += stage->calls.items[i]->is_open;
    arena_free(stage->arena);
    return leftovers;
}

void stage_connect(Stage *stage, KubeClientOptions options) {
    options.context = stage;
    stage->client = kube_client_new(&stage->io, &stage->logger, &stage->config, options);
}

static IoTimer *first_due(const Stage *stage, int64_t until_ms) {
    IoTimer *first = NULL;
    for (size_t i = 0; i < stage->timers.count; i++) {
        IoTimer *timer = stage->timers.items[i];
        if (timer->is_set && timer->due_ms <= until_ms && (!first || timer->due_ms < first->due_ms))
            first = timer;
    }
    return first;
}

void stage_pass(Stage *stage, int64_t duration_ms) {
    int64_t until_ms = stage->now_ms + duration_ms;
    for (IoTimer *timer; (timer = first_due(stage, until_ms));) {
        stage->now_ms = timer->due_ms;
        timer->is_set = false;
        timer->on_fire(timer->context);
    }
    stage->now_ms = until_ms;
}

size_t stage_count(Stage *stage) {
    stage_pass(stage, 0);
    return stage->calls.count;
}

IoCall *stage_last(Stage *stage) {
    CHECK(stage_count(stage) > 0);
    return stage->calls.items[stage->calls.count - 1];
}

static Span requoted(Stage *stage, const char *text) {
    char *copy = text_copy(stage->arena, text);
    for (char *at = copy; (at = strchr(at, '\''));)
        *at = '"';
    return span_of(copy);
}

void stage_respond(IoCall *call, HttpResponse response) {
    close_call(NULL, call);
    call->request.on_done(call->request.context, &response);
}

void stage_answer(Stage *stage, IoCall *call, int status, const char *body) {
    stage_respond(call, (HttpResponse){status, status ? NULL : "reset", requoted(stage, body)});
}

void stage_stream(Stage *stage, IoCall *call, const char *data) {
    assert_true(call->is_open);
    call->request.on_data(call->request.context, requoted(stage, data));
}

void stage_exit(Stage *stage, IoCall *call, const char *failure, const char *output) {
    close_call(NULL, call);
    call->program.on_done(call->program.context, failure, requoted(stage, output));
}

void assert_story(Stage *stage, const char *expected) {
    stage_pass(stage, 0);
    assert_string_equal(builder_text(&stage->story), expected);
    stage->story = (Builder){.arena = stage->arena};
}
