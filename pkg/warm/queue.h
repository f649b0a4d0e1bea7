// The attempts that a warm pod has been given, from their call until their result is recorded. This
// is all of the pod's side that needs no process or socket, so the simulator's pods use it too.
#pragma once

#include "warm/protocol.h"

typedef struct WarmQueue WarmQueue;

WarmQueue *warm_queue_new(void);
void warm_queue_free(WarmQueue *queue);

// The caller has checked the token and the pod's UID. The queue copies what it keeps.
void warm_queue_take_call(WarmQueue *queue, const WarmCall *call, MonotonicTime now);

// When the latest call is to be answered, unless the queue changes first.
MonotonicTime warm_queue_reply_due(const WarmQueue *queue);
const char *warm_queue_reply(WarmQueue *queue, Arena *arena);

// The attempt that is to run now, which lasts until it is finished. NULL if there is none, if one
// is running, or while too many results wait to be recorded.
const WarmAttempt *warm_queue_start(WarmQueue *queue, WallTime now);
bool warm_queue_wants_stop(const WarmQueue *queue);                  // of the running attempt
void warm_queue_note_trouble(WarmQueue *queue, const char *trouble); // NULL once it has passed
void warm_queue_finish(WarmQueue *queue, const WarmResult *result, MonotonicTime now);

// From now on it starts nothing, and returns what it has or is given.
void warm_queue_spend(WarmQueue *queue, MonotonicTime now);
bool warm_queue_has_untold_results(const WarmQueue *queue); // that no reply has held yet
