// What the parts of the real Io share. Nothing outside this package includes it.
#pragma once

#include "io/io.h"

#include <ev.h>
#include <spawn.h>
#include <utlist.h>

typedef struct Lanes Lanes;
typedef struct Deputy Deputy;

// One of these two. It is served during Io's `compute` too.
typedef struct {
    ev_timer *timer;
    ev_io *io;
} VitalWatcher;

// The first member of a request or a program under way.
struct IoCall {
    void (*free)(IoCall *call);
    IoCall *prev, *next;
};

typedef struct {
    Io io; // first, so that an Io is its System
    struct ev_loop *loop;
    Arena *arena;
    Lanes *lanes;
    IoCall *calls;
    struct SignalHandler *signals;
    VECTOR(VitalWatcher) vital;
    Deputy *deputy; // or NULL
    ev_timer trimmer;
    ev_async waker;
    void (*on_wake)(void *context);
    bool is_stopping;
} System;

static inline System *system_of(Io *io) {
    return (System *)io;
}

// Keep the list that system_free cancels.
static inline void system_add_call(System *system, IoCall *call) {
    DL_APPEND(system->calls, call);
}

static inline void system_remove_call(System *system, IoCall *call) {
    DL_DELETE(system->calls, call);
}

void system_add_vital(System *system, VitalWatcher watcher);
void system_remove_vital(System *system, const void *watcher); // nothing if it is not vital
void deputy_compute(Io *io, void (*work)(void *context), void *context);
void deputy_free(Deputy *deputy); // takes NULL

Lanes *http_lanes_new(System *system);
void http_lanes_free(Lanes *lanes);
IoCall *http_start(Io *io, const HttpRequest *request);
void http_reconnect(Io *io, HttpLane lane);

IoCall *program_start(Io *io, const Program *program);

// Starts a program with no signal blocked or ignored, and no descriptor of ours but those that
// `files` gives it. Returns 0, or an errno.
int program_spawn(pid_t *pid, const char *const *arguments, char *const *environment,
                  posix_spawn_file_actions_t *files);

// A listening socket for "HOST:PORT", or -1. `bound_address` has the port that it got.
int socket_listen(Arena *arena, const char *address, const char **bound_address, Error *error);
