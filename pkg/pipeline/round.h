// What the parts of one round share. Private to this package.
//
// A firing lives in status.firings from the write that moves its trigger's cursor until the write
// that admits its run. As no run starts before that, each firing runs once, whatever is created.
#pragma once

#include "api/cause.h"
#include "api/names.h"
#include "pipeline/spec.h"
#include "pipeline/stored.h"
#include "plan/plan.h"
#include "runstate/run_digest.h"

enum {
    MAX_WAITING_FIRINGS = 100,
    // How far a backfill gets ahead: in firings that wait, and again in successes that are unread.
    // It leaves most of the room to others.
    MAX_BACKFILL_LEAD = 20,
    // For firings' params, and again for outputs kept for downstream triggers. It fits a step's
    // largest output, and twice that leaves room for the spec in etcd's 1.5 MiB.
    MAX_CARRIED_BYTES = 320 * 1024,
    MAX_MESSAGE_BYTES = 1024,
};

typedef struct PipelineRun PipelineRun;
typedef struct WorkerPool WorkerPool;

typedef struct {
    int64_t serial;
    const char *name;       // of its run
    const char *name_start; // from `runName`
    const char *schedule;   // for a tick, its trigger's id
    const char *backfill;   // the id of the one that it comes from, here or upstream
    Turn turn;
    const char *cause; // the tick's time, or the upstream run's name
    WallTime at;
    const char *traceparent; // the upstream run's
    const char *params;      // JSON text, until the run exists
    bool has_slot;           // its run is to be created
    const char *uid;         // its run's, once seen
    PipelineRun *run;
    bool is_gone; // leaves status with this round
} Firing;

// A cached run of this Pipeline.
struct PipelineRun {
    const Object *object;
    const RunDigest *digest;
    Firing *firing;
    WallTime at;       // when it came, as exactly as is known
    bool is_triggered; // a firing made it
    bool is_delivered; // the webhook receiver made it
    bool is_child, is_admitted;
    bool is_dropped; // the policy gives it no turn, so it is to be cancelled
    bool is_next;    // it has a slot, and waits at most for the workers
    bool must_delete, must_release, must_cancel;
};

typedef VECTOR(PipelineRun *) PipelineRuns;

// As Firing.backfill.
static inline const char *run_backfill(const PipelineRun *run) {
    return run->is_triggered ? object_label(run->object, LABEL_BACKFILL) : NULL;
}

typedef struct {
    bool exist;
    WorkersState state;
    int64_t ready, wanted;
    bool can_serve;   // all are ready, behind their Service
    bool is_draining; // they are to be replaced or removed once running work has ended
    Cause obstacle;
} WorkerFacts;

typedef struct {
    Plan *plan;
    Arena *arena;
    const Object *self;
    WallTime now;
    const Json *stored; // the status that the round began with
    StoredSummary summary;
    Json *status; // the next one

    const PipelineSpec *spec; // NULL on deletion, and once the runtime has given up
    Cause failure;            // why the Pipeline is Failed
    Cause wait;               // why a trigger or a firing cannot go on

    PipelineRuns observed_runs; // oldest first
    PipelineRuns runs;          // those of them that have not been recorded as ended
    VECTOR(Request) history_deletes;
    VECTOR(Firing *) firings;
    size_t firing_bytes;     // of their params
    size_t expression_bytes; // the work of all its firings' params
    bool backfill_has_ticks; // that are still to fire
    WorkerFacts workers;
} PipelineRound;

// Only the `_emit` functions ask for writes.

// firings.c
void firings_read(PipelineRound *round);
void firings_write(PipelineRound *round);
// `event` has the firing's cause, time and trace; `facts` is what its params see as `trigger`.
// False if the trigger's `when` does not want it.
bool firing_add(PipelineRound *round, const Trigger *trigger, Firing event, Json *facts);
void firing_drop(PipelineRound *round, Firing *firing, const char *reason, const char *why);
// Whether params of this size fit only after the runs that are being created have taken theirs.
bool firings_are_making_room(const PipelineRound *round, size_t bytes);
bool firings_have_room_for_backfill(const PipelineRound *round, size_t bytes);
bool firing_waits(const Firing *firing);
int64_t firings_count_waiting(const PipelineRound *round);
void firing_found_run(PipelineRound *round, Firing *firing, PipelineRun *run);
void firings_note_dropped(PipelineRound *round, int64_t count, const char *reason,
                          const char *message);
const char *firing_run_name(const PipelineRound *round, const char *start, int64_t serial);
void firings_settle_creates(PipelineRound *round); // ends those whose create cannot bring a run
void firings_emit(PipelineRound *round);

// triggers.c
void triggers_fire(PipelineRound *round);
// As firing_add. `backfill` is NULL for a tick that has just come.
bool trigger_fire_tick(PipelineRound *round, const Trigger *trigger, Tick tick,
                       const char *backfill);

// joins.c: takes in one upstream's success, and fires if the others have had theirs.
void join_add(PipelineRound *round, const Trigger *trigger, const char *upstream, Firing event,
              const Json *outputs);

// backfill.c
void backfill_note_success(PipelineRound *round, const PipelineRun *run);
void backfill_fire(PipelineRound *round);
void backfill_sum_up(PipelineRound *round);
bool backfill_owns(const PipelineRound *round, const char *id); // it is the one under way
Cause backfill_cause(const PipelineRound *round);

// cycle.c: `is_known_clear` is the caller's memory of an earlier search of this spec.
Cause cycle_find(PipelineRound *round, bool is_known_clear);

// successes.c: the successes that downstream Pipelines have yet to read.
// False if the run must wait for room.
bool successes_publish(PipelineRound *round, const PipelineRun *run);
// Fires for what is new since `stored`, or without that cursor for what has ended since `start`.
void successes_read(PipelineRound *round, const Trigger *trigger, const char *name,
                    const Json *stored, WallTime start, Json *cursor);
bool readers_are_behind(const PipelineRound *round);    // a backfill has to wait for them
TextList readers_suspended(const PipelineRound *round); // their names, sorted

// runs.c
void runs_observe(PipelineRound *round);
void runs_record_ends(PipelineRound *round);
void runs_emit(PipelineRound *round);
bool run_is_waiting(const PipelineRun *run);

// history.c
void history_add(PipelineRound *round, const PipelineRun *run, bool has_succeeded);
void history_trim(PipelineRound *round);
void history_emit(PipelineRound *round);

// slots.c
void slots_assign(PipelineRound *round);
bool run_holds_slot(const PipelineRun *run);
bool turn_is_current(const PipelineRound *round, Turn turn); // always, with no key

// admission.c
void admission_admit(PipelineRound *round);
void admission_emit(PipelineRound *round);
void admission_write(PipelineRound *round);

// workers.c
WorkerPool *workers_observe(PipelineRound *round);
void workers_decide(WorkerPool *pool);
// A refusal becomes the failure or the obstacle that is shown.
void workers_emit(const WorkerPool *pool);

// phase.c
void phase_write(PipelineRound *round);
