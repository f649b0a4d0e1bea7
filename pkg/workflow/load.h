// A run as a round finds it: its stored status, and what it owns in the cache.
#pragma once

#include "workflow/run.h"

Run *run_load(Plan *plan);

// Loads the definition's steps or, without a definition, those in the status.
void run_load_steps(Run *run);
