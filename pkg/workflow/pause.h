// The steps that only wait: a gate, and a sleep. Their one task holds the time they began.
#pragma once

#include "workflow/run.h"

void pause_begin(Run *run, StepRun *step);
void pause_observe(Run *run, StepRun *step);
