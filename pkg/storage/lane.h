// A lane is a thread's share of a call: its connection, its error and its waiting. Code on a lane
// simply blocks, and lanes_run puts several to work.
#pragma once

#include "base/clock.h"
#include "storage/storage.h"

enum { LANES_MAX = 16 };

typedef struct Lanes Lanes;

typedef struct {
    Lanes *all;
    struct HttpClient *client; // made when first needed, and kept between calls
    char subject[512];         // the object at hand, which starts each message
    StorageError error;
    bool is_troubled;
    bool has_advanced; // a try that moved data sets this, so that its pause starts short again
} Lane;

Lanes *lanes_new(Arena *arena, StoragePatience patience);
Lane *lanes_begin(Lanes *lanes); // the calling thread's
Lane *lanes_at(Lanes *lanes, size_t index);

// Does jobs 0 to `count` - 1, at most `width` at once. The first that fails stops the others, and
// leaves its error and its index in `first`. A job must not call this.
typedef bool LaneJob(Lane *lane, Arena *arena, size_t index, void *context);
MUST_USE bool lanes_run(Lane *first, size_t count, size_t width, LaneJob *job, void *context);

void lane_name(Lane *lane, const char *format, ...) PRINTF_LIKE(2);
bool lane_fail(Lane *lane, StorageFault fault, const char *format, ...) PRINTF_LIKE(3); // false

// True once another lane has failed or the caller has given up. It has then set the error.
bool lane_must_stop(Lane *lane);

// A try that is not done has set the lane's error.
typedef enum {
    TRY_DONE,
    TRY_FAILED,
    TRY_LATER, // the fault may pass
    TRY_AGAIN, // its cause has been put right
} Try;

// Tries until it is done or has failed. What the last try allocated lasts as long as `arena`.
MUST_USE bool lane_persist(Lane *lane, Arena *arena,
                           Try (*attempt)(Lane *lane, Arena *arena, void *context), void *context);
