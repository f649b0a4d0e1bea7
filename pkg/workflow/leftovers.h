// What a run owns and no task claims: stopped if it runs, then deleted or kept, and let go.
#pragma once

#include "workflow/run.h"

// True once nothing is left to do.
bool leftovers_clear(Run *run);
