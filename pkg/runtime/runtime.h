// Runs a table of controllers against a cluster: wins the Lease, fills the cache, and gives each
// object its rounds. Several runtimes can live in one process.
#pragma once

#include "kube/client.h"
#include "plan/controller.h"
#include "report/report.h"

typedef struct Runtime Runtime;

typedef enum {
    RUNTIME_INITIAL,   // reading the Lease, or filling the cache
    RUNTIME_CONNECTED, // working, or standing by
    RUNTIME_ERROR,     // the API server is out of reach; no round starts until it is back
    RUNTIME_FINAL,     // stopping
} RuntimeState;

typedef enum {
    RUNTIME_EXIT_STOPPED,    // as runtime_stop asked
    RUNTIME_EXIT_LEASE_LOST, // another operator has taken over
    RUNTIME_EXIT_REFUSED,    // at the start, CRDs or rights were missing, or the config cannot work
} RuntimeExit;

enum { RUNTIME_DEFAULT_MAX_FAILED_ATTEMPTS = 10 };

// All that these point to must outlive the runtime.
typedef struct {
    Io *io;
    const Logger *logger;
    const KubeConfig *config;
    const ControllerTable *table;
    Settings settings;

    TextList namespaces; // each once; none means all
    double qps;          // 0: the client's default, as for `burst`
    int64_t burst;
    int64_t max_failed_attempts; // 0: the default

    SinkOptions sink;

    bool leader_elect;
    const char *lease_namespace; // NULL: the config's
    const char *host_name;       // begins the Lease holder's identity; may be NULL

    // The object that was being planned when the last process died. Its first round counts as
    // failed.
    const char *crashed_uid;

    // Called once, from a timer, when the cause has been logged and all work has ended. It may free
    // the runtime.
    void *context;
    void (*on_exit)(void *context, RuntimeExit cause);
} RuntimeOptions;

Runtime *runtime_new(const RuntimeOptions *options);

// Starts no more work, waits a moment for writes under way, releases the Lease, and exits.
void runtime_stop(Runtime *runtime);

// At any moment outside its own calls to Io and the Logger. Calls in flight are cancelled and
// nothing more is sent, just as in a crash.
void runtime_free(Runtime *runtime);

RuntimeState runtime_state(const Runtime *runtime);
const char *runtime_state_name(RuntimeState state);
const char *runtime_metrics_page(Runtime *runtime, Arena *arena);

// The object whose round is running, or NULL. Safe in a signal handler.
const char *runtime_planning_uid(const Runtime *runtime);
