// Makes a Run of its stored status and what it owns in the cache, and puts its steps back.
#pragma once

#include "workflow/run.h"

// Each of these sets run->unreadable if the status cannot be read, or contradicts the definition.
Run *run_load(Plan *plan);
void run_load_steps(Run *run); // the definition's or, without a definition, those in the status

// A run that knows what it owns, and nothing of its status.
Run *run_load_without_state(Plan *plan);

// Puts the steps and their tasks into run->state.
void run_store_steps(Run *run);
