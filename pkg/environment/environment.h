// The Environment controller: long-running roles, moved in lockstep.
#pragma once

#include "plan/controller.h"

extern const Controller ENVIRONMENT_CONTROLLER;
