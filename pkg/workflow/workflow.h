// The Workflow controller: one run of a graph of steps.
#pragma once

#include "plan/controller.h"

extern const Controller WORKFLOW_CONTROLLER;
