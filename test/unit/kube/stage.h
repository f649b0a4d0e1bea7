// A client on a scripted Io, for tests that play the server.
#pragma once

#include "kube/client.h"
#include "support/script.h"
#include "support/unit.h"

typedef struct {
    Arena *arena;
    Script *script;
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

IoCall *stage_last(Stage *stage); // the newest call, once all that is due has happened
size_t stage_count(Stage *stage); // of all calls so far, likewise

// These write ' for ".
void stage_answer(Stage *stage, IoCall *call, int status, const char *body);
void stage_stream(Stage *stage, IoCall *call, const char *data);
void stage_exit(Stage *stage, IoCall *call, const char *failure, const char *output);

void stage_respond(IoCall *call, HttpResponse response);
void assert_story(Stage *stage, const char *expected); // and starts a new one
