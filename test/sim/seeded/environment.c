#include "seeded/environment.h"

#include "model/roles.h"
#include "seeded/chaos.h"
#include "sim.h"

#include <inttypes.h>

#define NAME "rig"
#define CONVERGENCE_MS (30 * MINUTE_MS)

enum { MOST_ROLES = 4, MOST_EDITS = 8, MOST_RESTARTS = 5 };

typedef struct {
    Sim *sim;
    Roles *roles;
    bool is_harsh; // replicas and hooks fail; else only the operator and the API server do
    int64_t serial;
    Map hook_runs;
} Story;

static const Json *field(const Story *story, const char *path) {
    return sim_field(story->sim, KIND_ENVIRONMENT, NAME, path);
}

static void add_role(Sim *sim, Json *roles) {
    Json *role = json_literal(sim->arena, "{'image': 'i', 'inputs': {'BUILD': 'params.build'}}");
    json_put_string(role, "name", text_format(sim->arena, "r%zu", json_count(roles)));
    json_put_string(role, "script", sim_chance(sim, 300) ? "ready 2s; trap 1s 0; serve" : "serve");
    json_set_int(role, "replicas", sim_chance(sim, 50) ? 0 : sim_between(sim, 1, 3));
    json_set_bool(role, "critical", sim_chance(sim, 700));
    if (sim_chance(sim, 750))
        json_set_int(json_edit_object(role, "control"), "port", 80);
    for (size_t i = 0; i < json_count(roles); i++)
        if (sim_chance(sim, 500))
            json_append(json_edit_list(role, "after"), json_get(json_at(roles, i), "name"));
    json_append(roles, role);
}

static void add_hook(const Story *story, Json *hooks) {
    Sim *sim = story->sim;
    Transition transition = (Transition)sim_between(sim, TRANSITION_DEPLOY, TRANSITION_DESTROY);
    const TransitionInfo *info = transition_info(transition);
    // It fails until the user next edits the params.
    bool fails = story->is_harsh && sim_chance(sim, 300);
    const char *hook = text_format(
        sim->arena,
        "{'name': 'h%zu', 'at': '%s', 'critical': %s, 'timeout': '20m', 'inputs': {'rate': "
        "'params.rate'}, 'workflow': {'steps': [{'name': 'a', 'image': 'i', 'retry': "
        "{'disruptions': 50}, 'inputs': {'RATE': 'params.rate'}, 'script': '%s'}]}}",
        json_count(hooks), sim_chance(sim, 500) ? info->before : info->after,
        sim_chance(sim, 700) ? "true" : "false", fails ? "if $RATE = 0 exit 1" : "sleep 300ms");
    json_append(hooks, json_literal(sim->arena, hook));
}

static void create(Story *story) {
    Sim *sim = story->sim;
    Json *spec = json_literal(sim->arena, "{'state': 'Running', 'transitionTimeout': '60s', "
                                          "'params': {'rate': 0, 'build': 0}}");
    for (int64_t left = sim_between(sim, 1, MOST_ROLES); left; left--)
        add_role(sim, json_edit_list(spec, "roles"));
    for (int64_t left = sim_between(sim, -2, 3); left > 0; left--)
        add_hook(story, json_edit_list(spec, "hooks"));
    if (sim_chance(sim, 200))
        json_put_string(spec, "runFor", "2s");
    sim_create_json(sim, KIND_ENVIRONMENT, NAME, spec);
}

static bool is_live(const Story *story) {
    return field(story, "spec") && !field(story, "metadata.deletionTimestamp");
}

static void set(Story *story, const char *members) {
    sim_patch(story->sim, KIND_ENVIRONMENT, NAME, "{'spec': {%s}}", members);
}

static void delete_environment(Story *story) {
    Sim *sim = story->sim;
    // In the foreground the collector takes the pods, which is harm enough.
    const char *policy = story->is_harsh && sim_chance(sim, 400) ? "Foreground" : NULL;
    registry_remove(sim, sim_get(sim, KIND_ENVIRONMENT, NAME), policy, -1);
}

static void edit(void *context) {
    Story *story = context;
    Sim *sim = story->sim;
    if (!is_live(story) || sim->now_ms < sim->down_until_ms)
        return;
    int64_t serial = ++story->serial;
    int64_t choice = sim_between(sim, 0, 19);
    LifecycleState state = (LifecycleState)MIN(choice, STATE_RUNNING);
    if (choice < 7)
        set(story, text_format(sim->arena, "'state': '%s'", state_name(state)));
    else if (choice < 12)
        set(story, text_format(sim->arena, "'restart': '%" PRId64 "'", serial));
    else if (choice < 18) // the roles read `build`, so that changes them
        set(story, text_format(sim->arena, "'params': {'%s': %" PRId64 "}",
                               choice < 16 ? "rate" : "build", serial));
    else if (choice == 18) // which makes the spec invalid
        set(story, "'params': {'build': null}");
    else
        delete_environment(story);
}

static void end_a_replica(void *context) {
    Sim *sim = context;
    for (ModelPod *pod = kubelet_first_pod(sim); pod; pod = pod->hh.next)
        if (script_variable(pod->main, "PAWL_ROLE") &&
            sim_reach_by_chance(sim, 250, FAULT_REPLICA_EXIT))
            kubelet_exit(pod, (int)sim_between(sim, 0, 1));
}

static void outlast_the_timeout(void *context) {
    Sim *sim = context;
    sim->down_until_ms = MAX(sim->down_until_ms, sim->now_ms + 70 * SECOND_MS);
}

static void on_change(void *context, const Change *change) {
    Story *story = context;
    Sim *sim = story->sim;
    const Stored *after = change->after;
    if (after->kind == KIND_WORKFLOW && !change->before && !change->call->is_late) {
        if (map_get(&story->hook_runs, after->name))
            sim_fail(sim, "once: the hook's run %s was created twice", after->name);
        map_put(&story->hook_runs, text_copy(sim->arena, after->name), story);
    }
    if (after->kind != KIND_ENVIRONMENT || story->is_harsh)
        return;
    const char *failure = json_string(json_path(after->status, "error.message"));
    const Json *roles = json_get(after->status, "roles");
    for (size_t i = 0; i < json_count(roles); i++)
        failure = text_or(failure, json_get_string(json_at(roles, i), "lastFailure"));
    if (failure)
        sim_fail(sim, "outages delay, never fail: %s", failure);
}

// By the pods' own account.
static bool is_running(const Story *story, const Json *role, int64_t index) {
    Arena *arena = story->sim->arena;
    const char *name =
        text_format(arena, NAME "-%s-%" PRId64, json_get_string(role, "name"), index);
    const Stored *pod = sim_get(story->sim, KIND_POD, name);
    if (!pod || kubelet_pod(story->sim, pod)->stage != STAGE_RUNNING)
        return false;
    const Json *files = json_get(pod->metadata, "annotations");
    const char *params = json_encode_sorted(arena, field(story, "spec.params"));
    const Json *run_number = field(story, "status.runNumber");
    const Process *process = roles_process(story->roles, name);
    return text_equal(json_get_string(files, "pawl.dev/state"), "Running") &&
           text_equal(json_get_string(files, "pawl.dev/run-number"),
                      json_encode(arena, run_number)) &&
           text_equal(json_get_string(files, "environment.pawl.dev/params"), params) &&
           !text_contains(json_get_string(files, "environment.pawl.dev/peers"), "null") &&
           (!json_has(role, "control") ||
            (process->state == STATE_RUNNING && process->run_number == json_int(run_number, 0) &&
             text_equal(process->params, params)));
}

static bool all_run(const Story *story) {
    const Json *roles = field(story, "spec.roles");
    bool all = text_equal(json_string(field(story, "status.phase")), "Running");
    for (size_t i = 0; i < json_count(roles); i++)
        for (int64_t index = 0; index < json_get_int(json_at(roles, i), "replicas", 1); index++)
            all = all && is_running(story, json_at(roles, i), index);
    return all;
}

// What the faults broke may show only later, and then takes one more edit.
static void converge(Story *story) {
    Sim *sim = story->sim;
    set(story, "'state': 'Running', 'runFor': null, 'restart': 'calm', "
               "'params': {'rate': -1, 'build': 0}");
    int64_t end_ms = sim->now_ms + CONVERGENCE_MS;
    int restarts = story->is_harsh ? MOST_RESTARTS : 0;
    for (int64_t pause_ms = SECOND_MS; !sim->failure; pause_ms += pause_ms / 2) {
        sim_run_for(sim, pause_ms);
        const Json *status = field(story, "status");
        bool is_at_rest =
            !json_has(status, "transition") &&
            json_equal(json_get(status, "observedGeneration"), field(story, "metadata.generation"));
        if (is_at_rest && all_run(story))
            return;
        if (is_at_rest && restarts && pause_ms > 10 * SECOND_MS)
            set(story, text_format(sim->arena, "'restart': 'again %d'", restarts--));
        else if (sim->now_ms > end_ms)
            sim_fail(sim, "convergence: %s", json_encode(sim->arena, status));
    }
}

static bool is_empty(void *context) {
    return !etcd_count(context, KIND_ENVIRONMENT) && !etcd_count(context, KIND_POD) &&
           !etcd_count(context, KIND_SERVICE) && !etcd_count(context, KIND_WORKFLOW);
}

void environment_play(Sim *sim) {
    Story *story = ARENA_NEW(sim->arena, Story);
    *story =
        (Story){sim, roles_start(sim), sim_chance(sim, 500), .hook_runs = {.arena = sim->arena}};
    story->roles->longest_delay_ms = sim_chance(sim, 500) ? 20 : 1500;
    sim_add_model(sim, (Model){story, .on_change = on_change});
    create(story);
    for (int64_t left = sim_between(sim, 0, MOST_EDITS); left; left--)
        sim_after(sim, sim_between(sim, 0, CHAOS_MS - 1), edit, story);
    if (story->is_harsh) {
        story->roles->refusals = sim_chance(sim, 300) ? 80 : 0;
        story->roles->hangs = sim_chance(sim, 300) ? 80 : 0;
        for (int64_t left = sim_between(sim, -2, 2); left > 0; left--)
            sim_after(sim, sim_between(sim, 0, CHAOS_MS - 1), end_a_replica, sim);
        // No clock jumps, which would time a sound replica out.
        chaos_start(sim, &(Features){.has[USE_SPARE_TIMEOUTS] = true});
    } else {
        chaos_start_outages(sim);
        if (sim_chance(sim, 300))
            sim_after(sim, sim_between(sim, 0, CHAOS_MS / 3), outlast_the_timeout, sim);
    }
    sim_run_for(sim, CHAOS_MS);
    story->roles->refusals = story->roles->hangs = 0;
    chaos_heal(sim);
    if (is_live(story) && sim_chance(sim, 800))
        converge(story);
    if (is_live(story))
        delete_environment(story);
    if (!sim_run_until(sim, is_empty, sim, CONVERGENCE_MS))
        sim_fail(sim, "convergence: something is left after the deletion: %s",
                 json_encode(sim->arena, field(story, "status")));
}
