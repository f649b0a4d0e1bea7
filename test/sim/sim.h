// The simulator, for scripted scenarios. Any test/sim/NAME_test.c becomes the test sim_NAME_test.
//
//   static void survives_a_crash(void **state) {
//       Sim *sim = *state;
//       Operator *process = sim_operator(sim);
//       process->crash_at_write = 3;
//       sim_create(sim, KIND_WORKFLOW, "w", "{'steps': [{'name': 'a', 'image': 'i', "
//                                           "'script': 'sleep 5s'}]}");
//       sim_expect(sim, KIND_WORKFLOW, "w", "status.phase", "Succeeded", MINUTE_MS);
//       assert_int_equal(kubelet_starts(sim, "w", "a"), 1);
//   }
//
// model/world.h has time, chance, faults and the hooks for further models; model/script.h, what a
// container can be told to do. The checks of safety.h are always on. PAWL_SIM_TRACE=1 prints all
// that happens.
#pragma once

#include "model/kubelet.h"
#include "model/operator.h"
#include "model/registry.h"
#include "safety.h"
#include "support/unit.h"

// A test whose `*state` is a Sim of its own, and which fails if a check broke.
#define SIM_TEST(function) cmocka_unit_test_setup_teardown(function, sim_setup, sim_teardown)
int sim_setup(void **state);
int sim_teardown(void **state);

Sim *sim_new(uint64_t seed);
void sim_finish(Sim *sim); // frees it, and fails the test if a check broke

Operator *sim_operator(Sim *sim); // a new one, started

// As a user, in SIM_NAMESPACE, at once and untouched by faults. Texts are formats that give a
// json_literal. A refusal breaks the run. Results are valid until time next passes.
const Stored *sim_get(const Sim *sim, Kind kind, const char *name);
const Stored *sim_create(Sim *sim, Kind kind, const char *name, const char *spec, ...)
    PRINTF_LIKE(4);
const Stored *sim_create_json(Sim *sim, Kind kind, const char *name, const Json *spec);
void sim_patch(Sim *sim, Kind kind, const char *name, const char *merge_patch, ...) PRINTF_LIKE(4);
void sim_delete(Sim *sim, Kind kind, const char *name); // in the background

// A field, such as "status.steps.a.phase"; NULL if it or the object is absent.
const Json *sim_field(const Sim *sim, Kind kind, const char *name, const char *path);
// A pod of that run and step that is in the API server; the newest if there are several.
ModelPod *sim_pod(const Sim *sim, const char *run, const char *step);

// These let time pass until something is so, and fail the test if it is not within the limit. A
// field that is not a string is compared as compact JSON, so one that is absent is "null".
void sim_expect(Sim *sim, Kind kind, const char *name, const char *path, const char *value,
                int64_t limit_ms);
void sim_expect_gone(Sim *sim, Kind kind, const char *name, int64_t limit_ms);
void sim_expect_tidy(Sim *sim, int64_t limit_ms); // see safety_await_tidy

// As sim_expect, for a seed, which runs outside any test: it only breaks the run.
bool sim_await(Sim *sim, Kind kind, const char *name, const char *path, const char *value,
               int64_t limit_ms);
