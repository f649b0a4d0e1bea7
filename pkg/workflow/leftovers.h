// What a run owns and no task claims: stopped if it runs, then deleted or kept, and let go.
#pragma once

#include "workflow/run.h"

// True once nothing is left to do.
bool leftovers_clear(Run *run);

// So many have stopped and still take memory that no more items may start until some are let go.
bool leftovers_pile_up(const Run *run);
