// One seed's story of an Environment: generated roles and hooks, edited under faults. Then calm, in
// which every replica must come to the same run, and a deletion that leaves nothing.
#pragma once

#include "model/world.h"

void environment_play(Sim *sim);
