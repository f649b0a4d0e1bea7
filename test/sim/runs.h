// What scenarios of runs are written with. Before a file includes this, it defines PATIENCE_MS: how
// long `expect` lets time pass.
#pragma once

#include "sim.h"

#define RUN(fields) "{'defaults': {'image': 'i'}, " fields "}"

// Waits until `path`, within the run's status, has this value.
static inline void expect(Sim *sim, const char *run, const char *path, const char *value) {
    sim_expect(sim, KIND_WORKFLOW, run, text_format(sim->arena, "status.%s", path), value,
               PATIENCE_MS);
}

// A copy of the string at `path` within the run's status, or NULL.
static inline const char *text_at(const Sim *sim, const char *run, const char *path) {
    const char *field = text_format(sim->arena, "status.%s", path);
    return text_copy(sim->arena, json_string(sim_field(sim, KIND_WORKFLOW, run, field)));
}
