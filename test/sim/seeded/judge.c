#include "seeded/judge.h"

#include "checks/commands.h"
#include "checks/excuses.h"
#include "checks/stored_run.h"
#include "seeded/files.h"
#include "sim.h"

#include <inttypes.h>

static JudgedRun *judged_with_uid(const Judge *judge, const char *uid) {
    for (size_t i = 0; i < judge->runs.count; i++)
        if (text_equal(judge->runs.items[i]->uid, uid))
            return judge->runs.items[i];
    return NULL;
}

static int position_of(const Graph *graph, const char *name) {
    int at = 0;
    while (at < graph->count && !text_equal(graph->nodes[at].name, name))
        at++;
    CHECK(at < graph->count);
    return at;
}

// Whether the run must have the outcome of its graph, whatever the faults.
static bool is_bound_to_outcome(Sim *sim, const JudgedRun *judged) {
    return !sim_reach_if(sim, judged->is_meddled_with, EXCUSE_MEDDLED_WITH);
}

static void check_order(const JudgedRun *judged, const ModelPod *pod, const Node *node) {
    const Graph *graph = judged->graph;
    for (const ModelPod *other = kubelet_first_pod(pod->sim); other; other = other->hh.next) {
        if (other->stage != STAGE_RUNNING || !kubelet_is_attempt(other) ||
            !text_equal(other->work->owner_uid, judged->uid))
            continue;
        int earlier = position_of(graph, other->work->step);
        bool must_have_ended =
            (node_is_after(node, earlier) && graph->nodes[earlier].kind != NODE_SERVICE) ||
            (node->is_finally && !graph->nodes[earlier].is_finally);
        if (must_have_ended && !excuses_pod(pod) && !excuses_pod(other))
            sim_fail(pod->sim, "order: %s started while %s ran", pod->name, other->name);
    }
}

// The graphs allow so many disruptions that no outcome would show an attempt spent on an outage.
static void check_attempt_is_owed(const ModelPod *pod, const Node *node) {
    const Work *work = pod->work;
    const Stored *run = stored_run_of_pod(pod);
    if (!run && excuses_pod(pod))
        return; // its commands have gone with its run
    int64_t restarts = commands_done(run, "Restart", work->step, work->index);
    int64_t attempt = node->turns ? pod->turn_attempt : pod->attempt;
    if (node->fate <= FATE_OOM && attempt > 1 + restarts + work->failures + work->rejections &&
        !sim_reach_if(pod->sim, work->was_disturbed, EXCUSE_DISTURBED))
        sim_fail(pod->sim, "outages delay, never fail: %s is attempt %" PRId64 " for no cause",
                 pod->name, pod->attempt);
}

static void on_pod(void *context, const ModelPod *pod, PodEvent event) {
    const JudgedRun *judged = judged_with_uid(context, pod->work->owner_uid);
    if (event != POD_STARTED || !judged || !kubelet_is_attempt(pod))
        return;
    int at = position_of(judged->graph, pod->work->step);
    StepPhase phase = judged->outcome.steps[at].phase;
    if ((phase == STEP_UNREACHED || phase == STEP_SKIPPED) && is_bound_to_outcome(pod->sim, judged))
        sim_fail(pod->sim, "order: %s started, though its step is not to run", pod->name);
    if (((judged->reusable >> at) & 1) && is_bound_to_outcome(pod->sim, judged))
        sim_fail(pod->sim, "resume: %s started, though its step had succeeded", pod->name);
    if (pod->helper && !judged->is_meddled_with)
        files_check_inputs(pod, judged->graph, &judged->outcome);
    check_order(judged, pod, &judged->graph->nodes[at]);
    check_attempt_is_owed(pod, &judged->graph->nodes[at]);
}

static bool has_outputs(const Node *node, const Expected *expected, const Json *step) {
    const Json *value = json_path(step, node->kind == NODE_GATE ? "outputs.value" : "outputs.v");
    if (node->items < 0)
        return !node_has_value(node) || json_int(value, NO_VALUE) == expected->value;
    for (int i = 0; i < node->items; i++)
        if (json_int(json_at(value, (size_t)i), NO_VALUE) != expected->items[i])
            return false;
    return json_type_of(value) == JSON_LIST && json_count(value) == (size_t)node->items;
}

// The status of a step, or of its item `index`, must agree with what the kubelets saw.
static void check_record(Sim *sim, const Stored *run, const Node *node, int index, StepPhase phase,
                         bool may_be_reused) {
    const Work *work = kubelet_work(sim, run->uid, node->name, index);
    if (phase == STEP_SUCCEEDED && !(work && work->successes) && !may_be_reused &&
        !commands_done(run, "Succeed", node->name, index))
        sim_fail(sim, "result: %s of %s succeeded, but no container did", node->name, run->name);
    if (phase != STEP_FAILED || node->fate > FATE_OOM || node->is_endless ||
        (may_be_reused && !work))
        return;
    int64_t failures = work ? work->failures : 0;
    int64_t lives = 1 + commands_done(run, "Restart", node->name, index);
    if (failures <= node->retry_limit ||
        (work && failures > (node->retry_limit + 1) * lives &&
         !sim_reach_if(sim, work->was_disturbed, EXCUSE_DISTURBED)))
        sim_fail(sim,
                 "budget: %s of %s failed after %" PRId64 " failures, with a limit of %" PRId64,
                 node->name, run->name, failures, node->retry_limit);
}

static void check_records(Sim *sim, const JudgedRun *judged, const Stored *run, int at,
                          StepPhase phase) {
    const Node *node = &judged->graph->nodes[at];
    if (node->items < 0) {
        const char *reason = json_get_string(stored_run_step_status(run, node->name), "reason");
        check_record(sim, run, node, -1, phase,
                     text_equal(reason, "Cached") || text_equal(reason, "Resumed"));
    }
    // A step that has succeeded no longer says which of its items were reused.
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    bool may_be_reused =
        json_has(run->spec, "resumeFrom") ||
        json_has(step_in_definition(stored_run_definition(scratch, run), node->name), "cache");
    arena_free(scratch);
    for (int i = 0; phase == STEP_SUCCEEDED && i < node->items; i++)
        check_record(sim, run, node, i,
                     judged->outcome.steps[at].items[i] == NO_VALUE ? STEP_FAILED : STEP_SUCCEEDED,
                     may_be_reused);
}

static void check_step(Sim *sim, const JudgedRun *judged, const Stored *run, int at) {
    const Node *node = &judged->graph->nodes[at];
    const Expected *expected = &judged->outcome.steps[at];
    const Json *step = stored_run_step_status(run, node->name);
    StepPhase phase = step_phase_named(json_get_string(step, "phase"));
    bool has_result = phase == STEP_SUCCEEDED || phase == STEP_FAILED;
    bool may_be_cut = expected->phase == STEP_UNREACHED || json_get_bool(run->spec, "cancel") ||
                      (judged->outcome.is_cut_short && !node->is_finally) ||
                      (judged->outcome.has_failed && node->kind == NODE_SERVICE) ||
                      (node->is_finally && judged->outcome.is_cut_short &&
                       judged->graph->nodes[judged->graph->count - 2].is_finally);
    if (phase != STEP_UNREACHED && !step_phase_is_terminal(phase))
        sim_fail(sim, "result: %s ended with %s still under way", run->name, node->name);
    else if (phase != expected->phase &&
             !sim_reach_if(sim, !has_result && may_be_cut, EXCUSE_CUT_SHORT))
        sim_fail(sim, "result: %s of %s should be %s, but is %s", node->name, run->name,
                 text_or(step_phase_name(expected->phase), "held back"),
                 json_encode(sim->arena, step));
    else if (phase == STEP_SUCCEEDED && !has_outputs(node, expected, step))
        sim_fail(sim, "result: %s of %s has the wrong outputs: %s", node->name, run->name,
                 json_encode(sim->arena, step));
    else if (phase == STEP_SUCCEEDED && json_has(step, "turns") && !json_has(step, "reason") &&
             json_get_int(step, "turns", 0) != node->turns)
        sim_fail(sim, "result: %s of %s should have had %d turns", node->name, run->name,
                 node->turns);
    else if (node->kind == NODE_POD)
        check_records(sim, judged, run, at, phase);
}

static void check_result(Sim *sim, const JudgedRun *judged, const Stored *run) {
    RunPhase phase = run_phase_named(stored_phase(run));
    const char *reason = json_get_string(run->status, "reason");
    if (text_equal(reason, "InvalidSpec") || text_equal(reason, "SystemError"))
        sim_fail(sim, "result: %s: %s", run->name, json_get_string(run->status, "message"));
    for (int at = 0; at < judged->graph->count; at++)
        check_step(sim, judged, run, at);
    if (sim_reach_if(sim, phase == RUN_ABORTED && json_get_bool(run->spec, "cancel"),
                     EXCUSE_CANCELLED))
        return;
    if (phase != (judged->outcome.has_failed ? RUN_FAILED : RUN_SUCCEEDED))
        sim_fail(sim, "result: %s is %s: %s", run->name, stored_phase(run),
                 text_or(json_get_string(run->status, "message"), ""));
    if (phase == RUN_SUCCEEDED &&
        json_int(json_path(run->status, "outputs.v"), NO_VALUE) != judged->outcome.output)
        sim_fail(sim, "result: %s should output %" PRId64, run->name, judged->outcome.output);
}

static void on_change(void *context, const Change *change) {
    const Judge *judge = context;
    const Stored *run = change->after;
    JudgedRun *judged = run->kind == KIND_WORKFLOW ? judged_with_uid(judge, run->uid) : NULL;
    if (!judged || judged->has_ended)
        return;
    if (change->is_removed && !judged->was_deleted)
        sim_fail(judge->sim, "nothing lost: %s went before it had ended", run->name);
    judged->has_ended = stored_run_has_ended(run);
    bool is_cut_short =
        judged->was_deleted && stored_is_deleting(run) && text_equal(stored_phase(run), "Aborted");
    if (judged->has_ended && !sim_reach_if(judge->sim, is_cut_short, EXCUSE_DELETED) &&
        is_bound_to_outcome(judge->sim, judged))
        check_result(judge->sim, judged, run);
}

Judge *judge_start(Sim *sim) {
    Judge *judge = ARENA_NEW(sim->arena, Judge);
    judge->sim = sim;
    sim_add_model(sim, (Model){judge, .on_change = on_change, .on_pod = on_pod});
    return judge;
}

JudgedRun *judge_submit(Judge *judge, const char *name, const Graph *graph, const Json *spec,
                        int64_t param) {
    Arena *arena = judge->sim->arena;
    Json *own = json_shallow_copy(arena, spec);
    json_set_int(json_edit_object(own, "params"), "p", param);
    const Stored *run = sim_create_json(judge->sim, KIND_WORKFLOW, name, own);
    JudgedRun *judged = ARENA_NEW(arena, JudgedRun);
    *judged = (JudgedRun){name, text_copy(arena, run->uid), graph, own,
                          graph_outcome(graph, param, text_equal(name, FIRST_RUN))};
    VECTOR_PUSH(arena, &judge->runs, judged);
    return judged;
}

unsigned judge_reusable(const JudgedRun *judged, const Stored *run, int rerun) {
    unsigned reusable = 0;
    for (int at = 0; at < judged->graph->count; at++) {
        const Node *node = &judged->graph->nodes[at];
        const Json *step = stored_run_step_status(run, node->name);
        if (at != rerun && node->kind == NODE_POD && !node->is_finally &&
            !(node->after & ~reusable) && text_equal(json_get_string(step, "phase"), "Succeeded") &&
            !json_int(json_path(step, "items.failed"), 0))
            reusable |= 1U << at;
    }
    return reusable;
}
