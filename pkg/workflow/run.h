// A run during one round: what it stores, and beside that what the round has found out.
//
// A step does its work through tasks: one, or with forEach one for each open item. A task makes
// attempts, and most attempts are an object, such as a pod. Whatever the run owns and no task
// claims is cleaned up. So to stop an attempt is just to store a status without it.
#pragma once

#include "executor/table.h"
#include "runstate/run_digest.h"
#include "workflow/warm_state.h"

// Each manifest takes some 20 KiB until the round ends.
enum { BUILDS_PER_ROUND = 200 };

// Where a result came from, if not from an attempt.
typedef enum { NOT_REUSED, REUSED_FROM_CACHE, REUSED_FROM_SOURCE } ReusedFrom;

// How a task or a step ended.
typedef struct {
    StepPhase phase;
    Cause cause;
    const Json *outputs;
    bool has_exit_code;
    int exit_code;
    WallTime at; // now, if not set
    ReusedFrom reused_from;
    const Json *partial_outputs;
} Ending;

// A cached object that the run owns.
typedef struct {
    const Object *object;
    const AttemptObjects *objects; // NULL unless it is an attempt's
    bool has_stopped, is_claimed;
    const char *kept_as; // of a warm pod where this round has seen an attempt fail, or be stopped
} Owned;

typedef struct {
    TaskState state;

    // From task_observe.
    const char *name; // of the newest attempt
    Owned *owned;
    uint32_t seen_uid_tag;
    Observation seen;
    bool is_refused;      // the API server turns its create away for now
    const char *shortage; // what a refused one lacks; those that lack the same wait in line
    bool is_orphaned;     // its object was taken from the run

    // What the round has decided.
    Cause note;               // what holds it up
    const Request *follow_up; // an effect whose reply its ending waits for
    const Json *manifest;     // to be created
    bool is_new;              // launched in this round, so nothing exists yet
    bool is_stopping;
    Ending ending;

    WarmTask warm;
} Task;

// What others wait to see of a step; see urgency.h.
typedef struct {
    bool has_ended, has_started, has_endpoints;
    int64_t attempts, turns, tested_items, ended_items;
    const char *reason, *address;
} StepMilestones;

// Why a resumed run may not reuse a step, whatever its source holds.
typedef enum { REDO_NOTHING, REDO_INSIDE, REDO_FOR_SERVICE, REDO_ASKED } Redo;

typedef struct OpenCommand OpenCommand;
typedef struct SourceRun SourceRun;
typedef struct PriorStep PriorStep;
typedef struct Candidates Candidates;

typedef struct {
    const char *name;
    const Step *definition; // NULL when the run is being halted
    const Executor *executor;
    StepState *state; // `tasks` below stand for its own until run_store_steps
    VECTOR(Task) tasks;
    WarmStep warm;

    VECTOR(OpenCommand *) commands; // those still open
    bool is_commanded;              // some command names it
    bool awaits_command;            // one is about to stop an attempt

    StepMilestones stored_milestones;
    const Json *scope;      // once evaluated
    Candidates *candidates; // the same
    int64_t width;          // the same: forEach.parallelism
    PriorStep *prior;
    Redo redo;
    bool is_inside_rerun;       // an ancestor's spec.rerun covers the whole run
    const char *why_not_reused; // from the last resume_look_up
    bool is_blocked;            // behind a failure, so never to be reached
    bool is_ready;              // a service that dependents may use
    bool is_unchanged;          // from the run that this one resumes, along with all its upstream
    bool has_creations;         // see creations.h
    int64_t lingering;          // unclaimed attempts that have not stopped
} StepRun;

typedef enum { CLAIM_NEEDS_NOTHING, CLAIM_NEEDS_CREATING, CLAIM_NEEDS_TAKING } ClaimNeed;

typedef struct {
    // Given.
    Plan *plan;
    Arena *arena;
    const Object *self;
    WallTime now;
    const Json *spec;
    const Definition *definition; // NULL until it is known, and when the run is being halted
    const Definition *graph;      // the same, but a halted run keeps it if it can be had
    bool is_preview;              // it does not exist, and so waits for no turn
    RunState stored;              // as the round found it, but for its steps

    // To be stored.
    RunState state;
    StepRun *steps;
    size_t step_count;
    Map steps_by_name;
    VECTOR(WarmPod *) warm_pods; // they too stand for the state's own until run_store_steps

    // Found in the cache, or read.
    VECTOR(Owned) owned;
    Map owned_by_name;
    Map known_tickets, grants;
    Map creations_by_task;
    const SourceRun *source;
    bool awaits_source;
    bool awaits_stop; // an ancestor is about to stop it
    bool has_services;
    Unreadable unreadable; // once set, the round is taken back

    // Counted by run_take_stock.
    int64_t busy;       // attempts that count against `parallelism`
    int64_t lingering;  // unclaimed attempts that have not stopped
    int64_t unreleased; // all unclaimed attempts that still have their finalizer

    // What the round has decided.
    Cause wait;             // what keeps it Pending
    Json *command_statuses; // state.commands, once the round has changed it
    bool needs_metadata;
    ClaimNeed claim_need;
    const Object *claim_to_take;
    Map shortages;                       // that some attempt is asking for again
    int64_t builds, reuses, event_reads; // work done, against the bounds of a round
    size_t *work_bytes;                  // of expressions, those of a source run too
    bool has_moved;                      // something ended, so another pass may get further
} Run;

void run_set_phase(Run *run, RunPhase phase);
WallTime run_deadline(const Run *run); // of its `timeout`; not set if there is none
bool run_is_suspended(const Run *run);
bool run_is_draining(const Run *run); // a step has failed, so no other may start
bool run_is_cancelled(const Run *run);
Cause run_cancel_cause(const Run *run);

// Whether the round may evaluate one more step or item. Past its budget, the next round follows at
// once. It is asked before each, so every round gets at least one further.
bool run_may_work(const Run *run);

StepRun *run_step_of(const Run *run, const Object *owned); // NULL if its label names none

bool step_is_active(const StepRun *step);
bool step_is_settled(const StepRun *step); // ended, or never to be reached
bool step_is_warm(const StepRun *step);
bool step_stays_up(const StepRun *step);
bool step_uses_service(const Run *run, const StepRun *step); // as a direct dependent
bool step_takes_place(const StepRun *step); // its attempts count against `parallelism`
Kind step_object_kind(const StepRun *step);
void step_end(Run *run, StepRun *step, Ending ending);
Ending ending_failed(const char *reason, const char *message);
