// One seed's whole story: generated runs under faults, then calm, in which all must come right.
// A seed that ends in 9 plays an Environment instead.
#pragma once

#include "model/world.h"

// Plays it in a new world. `sim->failure` then says which check broke, if any.
void seed_play(Sim *sim);
