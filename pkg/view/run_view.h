// A run, with its steps and child runs.
#pragma once

#include "view/advice.h"
#include "view/slow_item.h"

// How far a run or a step has come.
typedef struct {
    PhaseView phase;
    Interval interval;
    const char *cause; // "" for none
    const Json *outputs;
} Activity;

// The items of a forEach step.
typedef struct {
    int64_t total, succeeded, failed, skipped;
    int64_t running;
    double per_second; // on average since the step started; 0 while that is not known
    int64_t left_ms;   // at that rate; 0 if it is not known, or none are left
    ErrorGroups errors;
    const SlowItem *slowest; // or NULL
} ItemsView;

typedef struct RunView RunView;

typedef struct {
    const char *name;
    const char *kind;     // "pod", "gate" and so on; NULL if the definition is not known
    const char *template; // what its `uses` says, if anything
    bool has_for_each, has_when, has_repeat;
    StepIndexes dependencies; // into GraphView.steps

    StepPhase phase;
    Activity activity;
    bool is_critical; // it is on the critical path of the topmost run
    bool awaits_signal;
    bool is_cached;         // as a whole, not item by item
    const char *question;   // a gate's message
    int64_t attempts;       // with `repeat`, those of the turn, while that is known
    int64_t turn;           // -1 unless it has begun one, and has no items
    int64_t warm_pods;      // that hold its attempts now
    TextList addresses;     // of the ports that it exposes
    const ItemsView *items; // NULL until it has fanned out
    VECTOR(const RunView *) children;
} StepView;

// Each step stands after its dependencies, and those of `finally` from `main_count` on.
typedef struct {
    StepView *steps;
    size_t count, main_count;
    bool has_edges; // false if the definition is not known, and these are only the steps reached
} GraphView;

// What a list shows of a run.
typedef struct {
    Heading heading;
    Activity activity;
    WallTime created_at;
    int64_t ended_steps, total_steps; // the total is 0 until it is known
    const char *namespace, *message, *pipeline;
} RunSummary;

typedef VECTOR(RunSummary) RunSummaries;

struct RunView {
    RunSummary summary;
    const char *resumes; // the name of its source
    const char *item;    // in its parent's forEach: see item_name_of
    const char *turn;    // of its parent's `repeat`, or NULL
    GraphView graph;
    TextList critical_path; // the chain of steps that decided how long it took
    Advice advice;          // only of the topmost run, which speaks for its children too
};

const RunView *run_view(Arena *arena, const RunTree *run, const Finder *finder, WallTime now);

// Without child runs. `run` is NULL for a definition that is not running.
GraphView graph_view(Arena *arena, const Definition *definition, const RunTree *run, WallTime now);

// Borrows only from the run's object.
RunSummary run_summary(Arena *arena, const RunTree *run, WallTime now);
int run_summaries_compare(const RunSummary *a, const RunSummary *b); // the newest comes first

// `runs` is a JSON list of Workflows. The newest comes first.
RunSummaries run_summaries(Arena *arena, const Json *runs, WallTime now);

// A step, or the run itself, has a new phase or a new reason.
typedef struct {
    const char *step; // NULL for the run
    const char *phase, *cause;
} RunChange;

typedef VECTOR(RunChange) RunChanges;

// Between two versions of a Workflow. `before` may be NULL.
RunChanges run_changes(Arena *arena, const Json *before, const Json *after);
