// Where things lie in a Store, or in a workspace that stands in for one.
//
//   NAMESPACE/STORE/files/ID
//   NAMESPACE/STORE/logs/RUN/CREATED-UID/STEP.INDEX.ATTEMPT/.../STEP.INDEX.ATTEMPT.TIME[.failed].log
//   NAMESPACE/STORE/checks/POD
//   .pawl/files/ID                          in a workspace
//
// RUN is the topmost run, and each directory below it a child run. Times are Unix seconds, and
// INDEX is a dash for a step without items; in a matrix, ~CELL follows it. With `repeat`,
// ~TURN~ATTEMPT_IN_TURN follows ATTEMPT. A log is what the
// kubelet gives with timestamps=true.
#pragma once

#include "base/json.h"

typedef struct {
    const Json *location; // for storage_open, and for helper_mount_location
    const char *root;     // what Pawl's own keys there start with
} FileHome;

// The location is NULL unless `spec` has exactly one of `s3` and `claimName`.
FileHome layout_of_store(Arena *arena, const char *namespace, const char *name, const Json *spec);
FileHome layout_of_workspace(Arena *arena, const char *claim);

const char *layout_file_key(Arena *arena, const char *root, const char *id);
const char *layout_check_key(Arena *arena, const char *root, const char *pod);

const char *layout_root_of(Arena *arena, const char *key); // in a Store; "" if it has none

// Whether a key has the form of Pawl's own, in any Store. A step may not write those with `to`.
bool layout_key_is_reserved(Arena *arena, const char *key);

// When what lies under one of Pawl's own keys began to age: a file by its ID, the rest when it was
// last written. Not set for any other key.
WallTime layout_stored_at(Arena *arena, const char *root, const char *key, WallTime modified_at);

// An attempt within its run. `index` is negative for a step without items.
typedef struct {
    const char *step;
    int64_t index, attempt;
    const char *cell;           // what an item of a matrix is shown as, or NULL
    int64_t turn, turn_attempt; // the second counts from 1, and is 0 without `repeat`
} LogStep;

typedef struct {
    const char *run, *uid; // of the topmost run
    WallTime run_created_at;
    VECTOR(LogStep) steps; // from that run down to the attempt
    WallTime launched_at;
    bool has_failed;
} LogKey;

// Keys have at most 1,024 bytes, so a long cell is left out. Far down, so is the turn, and names
// are cut short.
const char *layout_log_key(Arena *arena, const char *root, const LogKey *log);
MUST_USE bool layout_log_key_read(Arena *arena, const char *root, const char *key, LogKey *log);

// Where the same log goes if its attempt has failed. If both keys exist, this one counts.
const char *layout_log_key_of_failure(Arena *arena, const char *key);

// What the logs of all runs whose names begin with `start` start with.
const char *layout_logs_of_names(Arena *arena, const char *root, const char *start);
// What the logs of all runs of that name start with.
const char *layout_logs_of_name(Arena *arena, const char *root, const char *run);
// The same for one run, or for the child run that `log->steps` leads to.
const char *layout_logs_of_run(Arena *arena, const char *root, const LogKey *log);
