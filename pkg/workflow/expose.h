// A step's `expose`: a Service for each port, and an Ingress that its Service owns. When the step
// ends the Services are leftovers, and the Ingresses go with them.
#pragma once

#include "workflow/run.h"

// Sets the step's endpoints once all exist. False, with the cause, if one never can.
MUST_USE bool expose_observe(Run *run, StepRun *step, Cause *failure);

// Claims the Services, and creates what is missing.
void expose_act(Run *run, StepRun *step);
