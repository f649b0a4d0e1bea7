#include "sim.h"

#include "api/object.h"
#include "model/patch.h"

#include <inttypes.h>
#include <stdio.h>

enum { SHOWN_BYTES = 3000 };

Sim *sim_new(uint64_t seed) {
    Sim *sim = sim_new_unchecked(seed);
    safety_start(sim);
    return sim;
}

void sim_finish(Sim *sim) {
    char failure[SHOWN_BYTES] = "";
    if (sim->failure)
        (void)snprintf(failure, sizeof failure, "seed %" PRIu64 ": %s", sim->seed, sim->failure);
    sim_free(sim);
    if (*failure)
        fail_msg("%s", failure);
}

int sim_setup(void **state) {
    *state = sim_new(1);
    return 0;
}

int sim_teardown(void **state) {
    sim_finish(*state);
    return 0;
}

Operator *sim_operator(Sim *sim) {
    Operator *process = operator_new(sim);
    operator_start(process);
    return process;
}

static const char *namespace_of(Kind kind) {
    return kind_info(kind)->is_cluster_wide ? "" : SIM_NAMESPACE;
}

const Stored *sim_get(const Sim *sim, Kind kind, const char *name) {
    return etcd_get(sim, kind, namespace_of(kind), name);
}

static void require(Sim *sim, Answer answer) {
    if (answer.status >= 300)
        sim_fail(sim, "the user was refused: %s", answer.body.data);
}

const Stored *sim_create_json(Sim *sim, Kind kind, const char *name, const Json *spec) {
    Write write = {sim, arena_new(ARENA_UNLIMITED)};
    Json *manifest = object_new(write.arena, kind, SIM_NAMESPACE, name);
    json_put(manifest, "spec", spec);
    require(sim, registry_create(write, kind, namespace_of(kind), manifest));
    arena_free(write.arena);
    return sim_get(sim, kind, name);
}

const Stored *sim_create(Sim *sim, Kind kind, const char *name, const char *spec, ...) {
    va_list arguments;
    va_start(arguments, spec);
    const char *text = text_vformat(sim->arena, spec, arguments);
    va_end(arguments);
    return sim_create_json(sim, kind, name, json_literal(sim->arena, text));
}

void sim_patch(Sim *sim, Kind kind, const char *name, const char *merge_patch, ...) {
    Write write = {sim, sim->arena};
    va_list arguments;
    va_start(arguments, merge_patch);
    const Json *patch = json_literal(sim->arena, text_vformat(sim->arena, merge_patch, arguments));
    va_end(arguments);
    const Stored *stored = sim_get(sim, kind, name);
    require(sim, stored
                     ? registry_update(write, stored, patch_merge(sim->arena, stored->json, patch))
                     : registry_not_found(sim->arena, kind, name));
}

void sim_delete(Sim *sim, Kind kind, const char *name) {
    const Stored *stored = sim_get(sim, kind, name);
    if (stored)
        registry_remove(sim, stored, NULL, -1);
    else
        require(sim, registry_not_found(sim->arena, kind, name));
}

const Json *sim_field(const Sim *sim, Kind kind, const char *name, const char *path) {
    const Stored *stored = sim_get(sim, kind, name);
    return stored ? json_path(stored->json, path) : NULL;
}

ModelPod *sim_pod(const Sim *sim, const char *run, const char *step) {
    ModelPod *newest = NULL;
    for (ModelPod *pod = kubelet_first_pod(sim); pod; pod = pod->hh.next)
        if (!pod->is_removed && text_equal(pod->work->owner_name, run) &&
            text_equal(pod->work->step, step))
            newest = pod;
    return newest;
}

typedef struct {
    Sim *sim;
    Kind kind;
    const char *name, *path, *value;
    int64_t checked_version;
} Expectation;

// Whether the store has changed since this was last asked.
static bool has_news(Expectation *expectation) {
    int64_t checked_version = expectation->checked_version;
    expectation->checked_version = etcd_version(expectation->sim);
    return checked_version != expectation->checked_version;
}

static bool is_met(void *context) {
    Expectation *expected = context;
    if (!has_news(expected))
        return false;
    const Json *value = sim_field(expected->sim, expected->kind, expected->name, expected->path);
    if (json_string(value) || !value)
        return text_equal(value ? json_string(value) : "null", expected->value);
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    bool is_equal = text_equal(json_encode_sorted(scratch, value), expected->value);
    arena_free(scratch);
    return is_equal;
}

static void fail_on_broken_check(const Sim *sim) {
    if (sim->failure)
        fail_msg("seed %" PRIu64 ": %s", sim->seed, sim->failure);
}

bool sim_await(Sim *sim, Kind kind, const char *name, const char *path, const char *value,
               int64_t limit_ms) {
    if (sim_run_until(sim, is_met, &(Expectation){sim, kind, name, path, value}, limit_ms))
        return true;
    const Stored *stored = sim_get(sim, kind, name);
    sim_fail(sim, "%s of %s is not %s but %s, in %s", path, name, value,
             json_encode(sim->arena, sim_field(sim, kind, name, path)),
             text_head(sim->arena, json_encode(sim->arena, stored ? stored->status : NULL),
                       SHOWN_BYTES));
    return false;
}

void sim_expect(Sim *sim, Kind kind, const char *name, const char *path, const char *value,
                int64_t limit_ms) {
    if (!sim_await(sim, kind, name, path, value, limit_ms))
        fail_on_broken_check(sim);
}

void sim_expect_gone(Sim *sim, Kind kind, const char *name, int64_t limit_ms) {
    sim_expect(sim, kind, name, "metadata.uid", "null", limit_ms);
}

void sim_expect_tidy(Sim *sim, int64_t limit_ms) {
    safety_await_tidy(sim, limit_ms);
    fail_on_broken_check(sim);
}
