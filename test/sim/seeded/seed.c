#include "seeded/seed.h"

#include "model/objects.h"
#include "model/sink.h"
#include "seeded/chaos.h"
#include "seeded/environment.h"
#include "seeded/paths.h"
#include "seeded/triggers.h"
#include "seeded/user.h"
#include "sim.h"

enum { FEATURE_CHANCE = 230, SINK_FAILURE_CHANCE = 300 };

#define CONVERGENCE_MS (30 * MINUTE_MS)
#define SWEEP_MS (15 * MINUTE_MS)

static bool has_none_expiring(void *context) {
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    StoredList runs = etcd_list(context, scratch, KIND_WORKFLOW);
    bool has_none = true;
    for (size_t i = 0; i < runs.count; i++)
        has_none &= !json_has(runs.items[i]->spec, "ttl");
    arena_free(scratch);
    return has_none;
}

static void play_runs(Sim *sim) {
    Features *features = ARENA_NEW(sim->arena, Features);
    for (Feature feature = 0; feature < USE_COUNT; feature++)
        features->has[feature] = sim_chance(sim, FEATURE_CHANCE);
    sim->skips_schema = sim->seed % 8 != 0; // it would take a good part of the time
    if (features->has[USE_OBJECTS])
        model_objects_start(sim);
    user_start(sim, features);
    chaos_start(sim, features);
    if (sim->seed % 4 == 1)
        model_sink_start(sim)->failures = SINK_FAILURE_CHANCE;
    sim_run_for(sim, CHAOS_MS);
    chaos_heal(sim);
    // What ends one wait may begin another: a run is resumed, a late create lands.
    for (int64_t version = 0; version != etcd_work_version(sim) && !sim->failure;) {
        safety_await_tidy(sim, CONVERGENCE_MS);
        if (!sim_run_until(sim, has_none_expiring, sim, SWEEP_MS))
            sim_fail(sim, "convergence: a run outlives its ttl");
        version = etcd_work_version(sim);
        sim_run_for(sim, 2 * SECOND_MS);
        if (sim->now_ms > 4 * CONVERGENCE_MS)
            sim_fail(sim, "convergence: the writes never end");
    }
    safety_await_tidy(sim, CONVERGENCE_MS);
}

void seed_play(Sim *sim) {
    paths_start(sim);
    if (sim->seed % 10 == 9)
        environment_play(sim);
    else if (sim->seed % 50 == 28)
        triggers_play(sim);
    else
        play_runs(sim);
}
