// The Deployment controller, with the strategy Recreate. A Deployment owns its pods directly.
#pragma once

#include "model/world.h"

void deployments_start(Sim *sim);
