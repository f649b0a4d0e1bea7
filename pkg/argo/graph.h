// A template with `steps` or a `dag`, as a list of Pawl's steps.
#pragma once

#include "argo/site.h"

// How a task can end in Argo. Pawl has one phase, Skipped, for the last two.
enum {
    STATE_SUCCEEDED = 1,
    STATE_FAILED = 2,
    STATE_SKIPPED = 4, // its `when` was false
    STATE_OMITTED = 8, // its `depends` was false
    STATES_NOT_RUN = STATE_SKIPPED | STATE_OMITTED,
    STATES_ALL = 15,
};

// What a task asks of those before it.
typedef struct Need {
    enum { NEED_ALL, NEED_ANY, NEED_STATE } kind;
    VECTOR(struct Need *) parts;
    Task *task;      // of NEED_STATE, which holds if this ends ...
    unsigned states; // ... in one of these
} Need;

typedef VECTOR(Task *) Tasks;

struct Task {
    const Call *call;
    const char *name; // of its step
    size_t position;

    Need *need;
    Tasks before, after; // its direct dependencies and dependents
    unsigned states;     // in which it can end while the run goes on
    bool may_fail;       // and the run goes on
    bool continues;      // it has continueOn.failed
    bool has_condition;  // of its own
    bool is_loop, is_service;
    bool needs_one_success; // its dependents ask only whether any item succeeded
    bool is_judged_whole;   // some ask more than that
    bool skips_when_empty;  // a dependent tells a loop with no items from one that succeeded
    Term is_due;            // its `depends`, once that is worked out

    Term item;
    const Json *items; // if they are known
    bool reads_item;
    Tasks reads; // the tasks that its expressions name
};

struct Graph {
    Task *tasks; // as written
    size_t count;
    Tasks order; // each after its dependencies
    bool is_dag;
};

Graph *graph_of_one(const Site *site, const Call *call, TextList *step_names);

// Adds the steps of `outer->template` to the list `key` of a definition. For "steps", it also adds
// their policy and outputs.
const Graph *graph_write(const Site *outer, TextList *step_names, Json *definition,
                         const char *key);

// task.c
Task *graph_task(const Graph *graph, const char *argo_name);
Term task_fact(Arena *arena, const Task *task, const char *fact); // steps.NAME.FACT
void task_note_read(Arena *arena, Task *reader, const Task *task);

// depends.c: fills in `need`, `before`, `after` and the order.
void graph_read_needs(const Site *site, Graph *graph);

// states.c
void graph_work_out_states(const Site *site, Graph *graph);
Term task_is_due(const Site *site, const Task *task);

// Sets `afterSkip` if it must, and gives what is then left of the task's `depends` for `when`.
Term task_add_skip_rule(const Site *site, const Task *task, Json *step);

// Whether the task has failed in a way that fails its DAG, though some dependent could have run.
Term task_is_left_failed(const Site *site, const Graph *graph, const Task *task);

// loop.c
bool call_is_loop(const Call *call);
Term task_add_loop(const Site *site, Task *task, Json *step); // gives whether it has items

// hooks.c: a step with hooks becomes a child run, whose `finally` they are.
void task_add_with_hooks(const Site *site, const Task *task, Json *step);

// `site` sees what the hooks do. `status` names the variable for the phase of what they watch.
void hooks_add(const Site *site, const Call *watched, const char *status, TextList *step_names,
               Json *definition);
