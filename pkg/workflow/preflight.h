// Has the API server check the parts of pod steps that only it knows, before any pod exists.
#pragma once

#include "workflow/workspace.h"

// UNPREPARABLE if a field is misspelt or of the wrong type. Other refusals depend on values or on
// the moment, so they are left to the real create.
Preparation preflight_check(Run *run, Cause *why);
