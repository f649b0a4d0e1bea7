// Counts a run's attempts.
#pragma once

#include "workflow/run.h"

// Works out which attempts are claimed, and how many are busy or linger.
void run_take_stock(Run *run);
