// A scripted Io on virtual time: it keeps each request, and the test plays the server.
#pragma once

#include "base/map.h"
#include "kube/client.h"
#include "support/unit.h"

// A request, or a program that was run.
struct IoCall {
    HttpRequest request;
    Program program;
    const char *line;    // "GET /api/v1/pods", or the program's arguments
    const char *headers; // each ends in a newline; a program's environment likewise
    const char *body, *client_key;
    bool is_open;
};

typedef struct {
    Io io;
    Arena *arena;
    int64_t now_ms;
    Map files, environment;
    VECTOR(IoTimer *) timers;
    VECTOR(IoCall *) calls;
    int reconnects;

    Logger logger;
    Builder log;
    Builder story; // for a test's callbacks to write
    KubeConfig config;
    KubeClient *client; // freed with the stage
} Stage;

// A test whose `*state` is a Stage. It fails if a timer or a call outlives the client.
#define STAGE_TEST(function) cmocka_unit_test_setup_teardown(function, stage_setup, stage_teardown)
int stage_setup(void **state);
int stage_teardown(void **state);

void stage_connect(Stage *stage, KubeClientOptions options);
void stage_pass(Stage *stage, int64_t duration_ms);

IoCall *stage_last(Stage *stage); // the newest call, once all that is due has happened
size_t stage_count(Stage *stage); // of all calls so far, likewise

// These write ' for ".
void stage_answer(Stage *stage, IoCall *call, int status, const char *body);
void stage_stream(Stage *stage, IoCall *call, const char *data);
void stage_exit(Stage *stage, IoCall *call, const char *failure, const char *output);

void stage_respond(IoCall *call, HttpResponse response);
void assert_story(Stage *stage, const char *expected); // and starts a new one
