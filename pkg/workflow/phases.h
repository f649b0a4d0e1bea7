// A started run's way through its phases.
//
//   Running -> Succeeding ------------------> Succeeded
//      |-----> Failing -> HandlingFailure --> Failed
//      '-----> Aborting --------------------> Aborted
//
// `finally` runs in Succeeding, HandlingFailure and Aborting, once the other steps' pods have
// stopped.
#pragma once

#include "workflow/run.h"

// One pass over the run. Sets run->has_moved if another pass may get further.
void phases_advance(Run *run);

// Aborts every step; needs no definition. True once all pods and child runs have stopped.
bool phases_stop_all(Run *run);
