// Pipelines, Environments and Queues.
#pragma once

#include "view/run_view.h"

typedef struct {
    const char *upstream;  // the Pipeline whose successes fire it, or else NULL
    TextList joined;       // or those that must all succeed
    const char *hook_path; // or where deliveries are posted
    const char *schedule, *time_zone;
    const char *key, *when; // expressions, or NULL
} TriggerView;

// A key of a join, with which some upstreams have succeeded.
typedef struct {
    const char *key;
    WallTime at;
    TextList succeeded, awaited;
} JoinKeyView;

typedef struct {
    const char *phase; // NULL if there is no backfill
    const char *from, *to, *message;
    int64_t ticks, succeeded, failed, skipped;
    const Json *suspended_downstream; // a list of names
} BackfillView;

BackfillView backfill_view(const Json *pipeline);

typedef struct {
    bool is_set; // otherwise the others are the defaults
    int64_t limit;
    const char *policy;
    const char *key; // an expression; NULL if there is none
} ConcurrencyView;

typedef struct {
    Heading heading;
    int64_t active_runs;
    ConcurrencyView concurrency;
    VECTOR(TriggerView) triggers;
    VECTOR(JoinKeyView) waiting_keys; // oldest first
    BackfillView backfill;
    WallTime next_tick;
    bool has_workers;
    const char *workers_state, *workers_ready;
    int64_t dropped_firings;
    const char *last_drop; // its cause; NULL if there has been none
    Advice advice;
    RunSummaries runs;
} PipelineView;

// `runs` is a JSON list of its Workflows.
PipelineView pipeline_view(Arena *arena, const Json *pipeline, const Json *runs, WallTime now);

typedef struct {
    const char *name;
    int64_t ready, replicas, failures;
    bool is_critical;
    const char *last_failure;
} RoleView;

typedef struct {
    const char *hook, *workflow;
    PhaseView phase;
} HookRunView;

// One stretch in the state Running.
typedef struct {
    int64_t number;
    Interval interval;
    const char *cause; // of its end
} EnvironmentRunView;

typedef struct {
    Heading heading;
    const char *desired_state;
    Advice advice;
    VECTOR(RoleView) roles;
    VECTOR(HookRunView) hook_runs;   // newest first
    VECTOR(EnvironmentRunView) runs; // likewise
} EnvironmentView;

EnvironmentView environment_view(Arena *arena, const Json *environment, WallTime now);

typedef struct {
    const char *workflow, *key;
    int64_t slots;
} HolderView;

typedef struct {
    Heading heading;
    int64_t slots, used, waiting;
    bool is_suspended;
    Advice advice;
    VECTOR(HolderView) holders;
} QueueView;

QueueView queue_view(Arena *arena, const Json *queue);
