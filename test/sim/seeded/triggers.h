// One seed's story of Pipelines under faults: a join, keyed concurrency, deliveries or backfills.
#pragma once

#include "model/world.h"

void triggers_play(Sim *sim);
