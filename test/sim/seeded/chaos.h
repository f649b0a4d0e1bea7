// What the cluster does to the operators and the pods in one seed.
#pragma once

#include "seeded/graph.h"

enum { CHAOS_MS = 25000 }; // every fault begins within this

// Sets the cluster up, starts one operator or two, and schedules faults of a few kinds. Those that
// would rightly change the result of a graph with these features are left out.
void chaos_start(Sim *sim, const Features *features);
// The same with only the faults of operators, the network and the API server.
void chaos_start_outages(Sim *sim);

// Turns the faults off, and lets time pass until the last of them is over.
void chaos_heal(Sim *sim);
