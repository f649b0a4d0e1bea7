// A step's life: reached, at work through its tasks, ended.
#pragma once

#include "workflow/run.h"

// Takes in what became of the step's attempts. Once a round, dependents first.
void step_observe(Run *run, StepRun *step);

// Begins the step if its dependencies allow, and moves it as far as it can go.
void step_advance(Run *run, StepRun *step);

// Ends a service that is no longer needed.
void step_retire_service(Run *run, StepRun *step);

// Ends an active step as Aborted, in this round or once its creates are accounted for.
void step_abort(Run *run, StepRun *step, Cause cause);

// Makes the step's requests, and sums up its tasks in its phase and cause. Once a round, last.
void step_act(Run *run, StepRun *step);

// Ended, or never to be reached.
bool step_is_settled(const StepRun *step);
