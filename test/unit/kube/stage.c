#include "stage.h"

#include <string.h>

static WallTime log_time(void *context) {
    return (WallTime){((Stage *)context)->script->now_ms};
}

static void log_write(void *context, Span line) {
    builder_add_span(&((Stage *)context)->log, line);
}

int stage_setup(void **state) {
    Arena *arena = arena_new(ARENA_UNLIMITED);
    Stage *stage = *state = ARENA_NEW(arena, Stage);
    *stage = (Stage){
        .arena = arena,
        .script = script_new(arena),
        .logger = {LOG_DEBUG, LOG_TEXT, stage, log_time, log_write},
        .log = {arena},
        .story = {arena},
        .config = {.server = ""},
    };
    stage->script->wall_offset_ms = 0;
    return 0;
}

int stage_teardown(void **state) {
    Stage *stage = *state;
    kube_client_free(stage->client);
    int leftovers = stage->script->live_timers + (int)script_count(stage->script, "", "");
    arena_free(stage->arena);
    return leftovers;
}

void stage_connect(Stage *stage, KubeClientOptions options) {
    options.context = stage;
    stage->client = kube_client_new(&stage->script->io, &stage->logger, &stage->config, options);
}

size_t stage_count(Stage *stage) {
    script_pass(stage->script, 0);
    return stage->script->calls.count;
}

IoCall *stage_last(Stage *stage) {
    CHECK(stage_count(stage) > 0);
    return stage->script->calls.items[stage->script->calls.count - 1];
}

static Span requoted(Stage *stage, const char *text) {
    char *copy = text_copy(stage->arena, text);
    for (char *at = copy; (at = strchr(at, '\''));)
        *at = '"';
    return span_of(copy);
}

void stage_respond(IoCall *call, HttpResponse response) {
    assert_true(call->is_open);
    call->is_open = false;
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
    assert_true(call->is_open);
    call->is_open = false;
    call->program.on_done(call->program.context, failure, requoted(stage, output));
}

void assert_story(Stage *stage, const char *expected) {
    script_pass(stage->script, 0);
    assert_string_equal(builder_text(&stage->story), expected);
    stage->story = (Builder){.arena = stage->arena};
}
