// The guarantees of docs/guarantees.md, checked at every write and at every container's start.
//
// Queues are checked from the containers' side. One whose variable SLOT is "QUEUE" or "QUEUE/KEY"
// counts as a holder; with RUN_SLOT, its run does. A check that needs an excuse counts it as one of
// the rare cases of model/cases.h.
#pragma once

#include "model/world.h"

void safety_start(Sim *sim);

// Lets time pass until nothing is left to do in a cluster whose runs should all have ended: no run
// that is not completed, no result finalizer, no unfinished pod of a step, no slot in use, and the
// like. It breaks the run if that takes too long.
void safety_await_tidy(Sim *sim, int64_t limit_ms);
