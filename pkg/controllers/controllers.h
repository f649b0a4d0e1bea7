// Every controller, and all that they watch. The operator and the simulator both run this table.
#pragma once

#include "plan/controller.h"

extern const ControllerTable CONTROLLERS;
