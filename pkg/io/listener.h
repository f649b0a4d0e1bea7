// A small HTTP server on the real Io's loop. It answers GET and HEAD, and POST if it is asked to,
// and never waits for a client. Its route is a vital callback.
#pragma once

#include "base/http_status.h"
#include "base/json.h"
#include "io/io.h"

typedef struct Listener Listener;

typedef struct {
    int status;
    const char *content_type; // NULL: plain text
    const char *body;
} ListenerResponse;

// The page may live in `arena`, which lasts for the call.
typedef ListenerResponse ListenerRoute(void *context, Arena *arena, const char *path);

// `address` is "HOST:PORT", "[IPv6]:PORT", or ":PORT" for all interfaces. Port 0 takes a free one.
Listener *listener_new(Io *io, const char *address, ListenerRoute *route, void *context,
                       Error *error);
void listener_free(Listener *listener);

const char *listener_address(const Listener *listener); // with the port that it got

// It lasts until it is answered, which must happen before the listener is freed.
typedef struct {
    const char *path;
    const Json *headers; // an object with lower-case names; those that are not UTF-8 are left out
    Span body;
} ListenerPost;

// From now on, each whole POST goes to `on_post`. One with a longer body is refused.
void listener_take_posts(Listener *listener, size_t max_body_bytes,
                         void (*on_post)(void *context, ListenerPost *post), void *context);
// Refuses a POST unless `admits` its first `start_bytes`, and then keeps no more of it.
void listener_screen_posts(Listener *listener, size_t start_bytes,
                           bool (*admits)(void *context, Span start));
void listener_answer(ListenerPost *post, ListenerResponse response); // at once, or later

Span listener_form_value(Arena *arena, Span encoded); // of application/x-www-form-urlencoded
