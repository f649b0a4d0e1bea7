// What the client reads: watches, replies and kubeconfigs.
#include "base/hash.h"
#include "kube/frames.h"
#include "kube/kubeconfig.h"
#include "kube/token.h"
#include "kube/wire.h"
#include "targets.h"

#include <string.h>

static const char *events_in_pieces(Arena *arena, Span input, size_t piece_bytes) {
    Builder events = {.arena = arena};
    Frames frames = {0};
    FrameType type = FRAME_NONE;
    for (size_t at = 0; at < input.length && type != FRAME_MALFORMED; at += piece_bytes) {
        size_t length = MIN(piece_bytes, input.length - at);
        Span data = {arena_copy(arena, input.data + at, length), length};
        Span object = {0};
        while ((type = frames_next(&frames, &data, &object)) != FRAME_NONE &&
               type != FRAME_MALFORMED)
            builder_format(&events, "%d %llx,", type, (unsigned long long)hash_quick(object));
    }
    frames_reset(&frames);
    builder_add_int(&events, type);
    return builder_text(&events);
}

void fuzz_frames(Arena *arena, Span input) {
    const char *whole = events_in_pieces(arena, input, input.length);
    CHECK(text_equal(whole, events_in_pieces(arena, input, 1)));
    CHECK(text_equal(whole, events_in_pieces(arena, input, 2 + hash_quick(input) % 100)));
}

void fuzz_reply(Arena *arena, Span input) {
    static const int STATUSES[] = {200, 201, 301, 400, 403, 404, 409, 410, 422, 429, 500, 504};
    for (size_t i = 0; i < COUNT_OF(STATUSES); i++) {
        KubeResponse response =
            wire_read(arena, &(HttpResponse){.status = STATUSES[i], .body = input}, true);
        CHECK(response.reason && response.cause);
        CHECK(response.error.kind != ERROR_NONE || STATUSES[i] < 300);
        if (response.error.kind != ERROR_NONE)
            fuzz_check_message(response.error.message);
    }
}

// No real file is read: those whose name holds an x are missing, and the others hold a word.
static bool pretend_to_read(Io *io, Arena *arena, const char *path, Span *content, Error *error) {
    (void)io;
    (void)arena;
    *content = span_of("word\n");
    return !strchr(path, 'x') || error_set(error, ERROR_NOT_FOUND, "no such file");
}

void fuzz_kubeconfig(Arena *arena, Span input) {
    Io io = {.read_file = pretend_to_read};
    KubeconfigFile file = {"/home/config", input};
    KubeConfig config;
    Error error;
    if (!kubeconfig_resolve(&io, arena, &file, 1, (KubeConfigChoice){0}, &config, &error)) {
        fuzz_check_message(error.message);
        return;
    }
    CHECK(!text_is_empty(config.server) && !text_is_empty(config.namespace));
    CHECK(header_value_is_safe(span_of(config.token)));
    for (size_t i = 0; i < config.headers.count; i++)
        CHECK(header_value_is_safe(span_of(config.headers.items[i])));
}
