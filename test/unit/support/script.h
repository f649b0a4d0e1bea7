// An Io on virtual time, whose calls a test answers by hand.
#pragma once

#include "base/json.h"
#include "base/log.h"
#include "base/map.h"
#include "io/io.h"

struct IoCall {
    HttpRequest request;
    Program program;
    const char *line;    // "PUT /apis/...", or the program's arguments
    const char *headers; // or the program's environment; each ends in a newline
    const char *client_key;
    bool is_open;
};

typedef struct {
    Io io;
    Arena *arena;
    int64_t now_ms, wall_offset_ms;
    VECTOR(IoTimer *) timers;
    VECTOR(IoCall *) calls;
    int live_timers, reconnects;
    Map files, environment;
} Script;

extern const Logger SILENT_LOGGER;

Script *script_new(Arena *arena);
void script_pass(Script *script, int64_t duration_ms); // fires what falls due, also with 0

// The oldest open call whose line starts with `method` and holds `part`, or NULL.
IoCall *script_find(Script *script, const char *method, const char *part);
size_t script_count(Script *script, const char *method, const char *part);
IoCall *script_expect(Script *script, const char *method, const char *part);
Json *script_body(Script *script, const IoCall *call);

// Status 0 is a lost connection. Both then let the program run.
void script_answer(Script *script, IoCall *call, int status, const Json *body);
void script_stream(Script *script, IoCall *call, const Json *frame);
