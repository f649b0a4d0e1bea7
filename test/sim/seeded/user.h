// A user who submits generated graphs, answers their gates, and meddles.
#pragma once

#include "seeded/graph.h"

void user_start(Sim *sim, const Features *features);
