// Random graphs of steps, their spec, and the result that they must give.
//
// Each step adds a weight of its own to what it reads upstream and outputs the sum as `v`, so a
// result that is lost, swapped or stale shows in all that follow.
#pragma once

#include "api/phase.h"
#include "model/world.h"

enum { GRAPH_MAX_NODES = 8, GRAPH_MAX_ITEMS = 4, GATE_VALUE = 5 };

// A seed uses a few of these, heavily, rather than a little of each.
typedef enum {
    USE_WHEN,
    USE_FAILURES,
    USE_ALLOW_FAILURE,
    USE_RETRY,
    USE_FINALLY,
    USE_TIMEOUTS,       // ones that must fire
    USE_SPARE_TIMEOUTS, // ones that must not
    USE_PARALLELISM,
    USE_KEEP_PODS,
    USE_TTL,
    USE_FOR_EACH,
    USE_STEP_QUEUE,
    USE_RUN_QUEUE,
    USE_CACHE,
    USE_SERVICES,
    USE_GATES,
    USE_SLEEPS,
    USE_CHILDREN,
    USE_RESUME,
    USE_TEMPLATES,
    USE_TRAPS,    // containers that are slow to stop, and then exit 0
    USE_SIDECARS, // endless ones, and largeOutputs
    USE_EXPOSE,
    USE_WORKSPACE,
    USE_OBJECTS,
    USE_MATRIX,   // and `where`
    USE_METADATA, // and the facts of a run
    USE_REPEAT,
    USE_GENERATED, // child runs from an expression
    USE_COMPUTED,  // and `paste`
    USE_DRAIN,
    USE_WARM,
    USE_FILES,
    USE_COUNT,
} Feature;

typedef struct {
    bool has[USE_COUNT];
} Features;

typedef enum { NODE_POD, NODE_SERVICE, NODE_GATE, NODE_SLEEP, NODE_CHILD } NodeKind;

typedef enum {
    FATE_SUCCEEDS,
    FATE_FLAKY,       // fails as often as `retry.limit` allows
    FATE_EXITS,       // a gate is rejected; of items, the even ones fail
    FATE_EXITS_FIRST, // only in FIRST_RUN
    FATE_OOM,
    FATE_TIMES_OUT,
    FATE_NEVER_STARTS,
    FATE_HANGS, // until the run's timeout
} Fate;

#define FIRST_RUN "run-0"
#define STEP_QUEUE "steps"
#define RUN_QUEUE "runs"

typedef struct Graph Graph;

typedef struct {
    const char *name;
    NodeKind kind;
    Fate fate;
    bool is_finally;
    unsigned after, reads; // bits of earlier nodes; `reads` is among `after`
    int64_t weight;
    bool has_condition; // it runs only if its sum is even
    bool runs_after_skip, allows_failure;
    int64_t retry_limit;
    int items; // -1 without forEach
    int min_successes;
    const Graph *child;
    int turns;       // 0 without `repeat`. Each adds its number to the last one's output.
    bool is_endless; // its `until` never holds
} Node;

struct Graph {
    Node nodes[GRAPH_MAX_NODES];
    int count;
    bool fails_fast, drains, has_timeout;
};

const Graph *graph_generate(Sim *sim, const Features *features);
Json *graph_spec(Sim *sim, const Features *features, const Graph *graph);

#define NO_VALUE INT64_C(-1)

typedef struct {
    StepPhase phase; // STEP_UNREACHED if a failure upstream holds it back
    int64_t value;   // its output, or its first item's
    int64_t items[GRAPH_MAX_ITEMS];
} Expected;

typedef struct {
    Expected steps[GRAPH_MAX_NODES];
    bool has_failed;
    bool is_cut_short; // which of its other steps get to end is a matter of timing
    int64_t output;
} Outcome;

// What a run with no faults gives, worked out with none of the operator's code.
Outcome graph_outcome(const Graph *graph, int64_t param, bool is_first_run);

bool node_is_after(const Node *node, int earlier);
bool node_has_value(const Node *node);
