// Files between the steps of a Graph. Each holds its step's value, so a stale or swapped one shows.
#pragma once

#include "seeded/graph.h"

// `steps` has the written step of each node.
void files_add_to_steps(Sim *sim, const Graph *graph, Json *const *steps);

// As an attempt with a helper starts.
void files_check_inputs(const ModelPod *pod, const Graph *graph, const Outcome *outcome);
