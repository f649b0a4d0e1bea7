// Results kept across runs, each a CachedResult named by a hash of all that made it.
#pragma once

#include "workflow/run.h"

typedef enum { REUSE_AWAITED, REUSE_NONE, REUSE_FOUND } Reuse;

// A look-up that fails finds nothing. A new `tag` looks again.
Reuse cache_look_up(Run *run, StepRun *step, const Task *task, const char *tag, Ending *ending);

// False until the store has been tried. Whether it worked changes nothing.
bool cache_store(Run *run, StepRun *step, const Task *task, const Json *outputs);
