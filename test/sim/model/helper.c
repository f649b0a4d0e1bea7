#include "model/helper.h"

#include "base/hash.h"
#include "file/reference.h"
#include "model/kubelet.h"
#include "pod/helper_container.h"
#include "pod/helper_state.h"

enum { TERMINATION_MESSAGE_BYTES = 2000, UPLOAD_MS = 1500, KILLED_EXIT_CODE = 137 };

static void tick(void *context);

ModelHelper *helper_admit(ModelPod *pod) {
    const Json *container = json_find(json_get(pod->spec, "containers"), "name", HELPER_CONTAINER);
    if (!container || container == pod->main)
        return NULL;
    Builder text = {.arena = pod->arena};
    const Json *env = json_get(container, "env");
    for (size_t i = 0; i < json_count(env); i++)
        for (const char *at = json_get_string(json_at(env, i), "value"); *at;
             at += 1 + (*at == '$'))
            builder_add_char(&text, *at);
    ModelHelper *helper = ARENA_NEW(pod->arena, ModelHelper);
    helper->tick = (Alarm){tick, pod};
    Error error;
    if (!job_decode(pod->arena, span_of(builder_text(&text)), &helper->job, &error))
        sim_fail(pod->sim, "%s: %s", pod->name, error.message);
    return helper;
}

static int64_t outage_left_ms(Sim *sim) {
    int64_t left_ms = MAX(sim->store_down_until_ms - sim->now_ms, 0);
    sim_reach_if(sim, left_ms > 0, FAULT_STORE_DOWN);
    return left_ms;
}

bool store_has_file(const Sim *sim, const Json *value) {
    return map_get(&sim->stored_files, text_or(json_get_string(value, FILE_MARKER), "")) != NULL;
}

static bool is_in_store(void *sim, const Json *value) {
    return json_has(value, "url") || store_has_file(sim, value);
}

static void say(ModelHelper *helper, HelperStage stage, bool is_in_trouble) {
    helper->report.stage = stage;
    helper->report.reason = is_in_trouble ? REASON_STORE_UNAVAILABLE : NULL;
    helper->report.message = is_in_trouble ? "connection refused" : NULL;
}

void helper_check_inputs(ModelPod *pod) {
    const ModelHelper *helper = pod->helper;
    for (size_t i = 0; i < helper->job.inputs.count; i++)
        if (!file_references_visit(helper->job.inputs.items[i].value, is_in_store, pod->sim))
            sim_fail(pod->sim, "%s is given a file that is not in the store", pod->name);
}

int64_t helper_start(ModelPod *pod) {
    ModelHelper *helper = pod->helper;
    helper_check_inputs(pod);
    int64_t wait_ms = helper->job.inputs.count ? outage_left_ms(pod->sim) : 0;
    helper->report.waited_ms = wait_ms;
    helper->report.has_run = !wait_ms;
    say(helper, wait_ms ? REPORT_FETCHING : REPORT_RUNNING, wait_ms);
    if (wait_ms)
        alarm_set(pod->sim, &helper->tick, wait_ms);
    return wait_ms;
}

static bool pod_has(const ModelPod *pod, const char *annotation) {
    const Stored *stored = etcd_get(pod->sim, KIND_POD, pod->namespace, pod->name);
    return stored && json_has(json_get(stored->metadata, "annotations"), annotation);
}

static const Json *store_file(ModelPod *pod, Span content) {
    Sim *sim = pod->sim;
    FileReference file = {FILE_PLAIN, .place = pod->helper->job.home,
                          file_id_new(pod->arena, sim_wall_time(sim), sim_random(sim)),
                          hash_hex(pod->arena, content, 64), (int64_t)content.length};
    const Json *value = file_reference_value(sim->arena, &file);
    map_put(&sim->stored_files, json_get_string(value, FILE_MARKER), value);
    return value;
}

void helper_collect(ModelPod *pod) {
    const Job *job = &pod->helper->job;
    Json *outputs = json_new_object(pod->arena);
    Span rest = span_of(pod->script.message);
    for (Span line, name; span_split(&rest, '\n', &line) && span_split(&line, '=', &name);)
        for (size_t i = 0; i < job->outputs.count; i++)
            if (span_is(name, job->outputs.items[i].name))
                json_set(outputs, job->outputs.items[i].name,
                         job->outputs.items[i].is_file ? store_file(pod, line)
                                                       : json_new_span(pod->arena, line));
    pod->helper->report.outputs = outputs;
    if (job->output_file)
        pod->helper->report.output_file = json_new_string(pod->arena, pod->script.message);
}

static bool report_fits(const ModelPod *pod) {
    return strlen(report_encode(pod->arena, &pod->helper->report)) <= TERMINATION_MESSAGE_BYTES;
}

static void end(ModelPod *pod) {
    pod->helper->ended_at = sim_wall_time(pod->sim);
    alarm_stop(pod->sim, &pod->helper->tick);
    kubelet_see_helper_end(pod);
}

static void store(ModelPod *pod) {
    ModelHelper *helper = pod->helper;
    Sim *sim = pod->sim;
    bool needs_store = helper->job.home && (helper->job.outputs.count || helper->job.log_key);
    if (sim_reach_by_chance(sim, sim->faults.helper_crash, FAULT_HELPER_CRASH)) {
        helper->has_crashed = pod->work->was_disturbed = true;
    } else if (!needs_store || !outage_left_ms(sim)) {
        say(helper, REPORT_DONE, false);
        helper_collect(pod);
        pod->work->has_sure_result |= !pod->exit_code && !pod->is_disturbed && !pod->is_late;
    } else if (pod_has(pod, ANNOTATION_DISMISSED)) {
        say(helper, REPORT_DONE, true);
    } else {
        say(helper, REPORT_STORING, true);
    }
}

static void tick(void *context) {
    ModelPod *pod = context;
    ModelHelper *helper = pod->helper;
    if (helper->report.stage == REPORT_FETCHING) {
        helper->report.has_run = true;
        say(helper, REPORT_RUNNING, false);
        return;
    }
    if (helper->report.stage == REPORT_STORING)
        store(pod);
    bool is_done = helper->report.stage == REPORT_DONE;
    if (helper->has_crashed ||
        (is_done && (report_fits(pod) || pod_has(pod, ANNOTATION_DISMISSED))))
        end(pod);
    else
        alarm_set(pod->sim, &helper->tick, SECOND_MS);
}

void helper_see_main_end(ModelPod *pod) {
    say(pod->helper, REPORT_STORING, false);
    alarm_set(pod->sim, &pod->helper->tick, sim_between(pod->sim, 0, UPLOAD_MS));
}

void helper_stop(ModelPod *pod) {
    ModelHelper *helper = pod->helper;
    alarm_stop(pod->sim, &helper->tick);
    if (time_is_set(helper->ended_at))
        return;
    helper->ended_at = sim_wall_time(pod->sim);
    if (helper->report.stage == REPORT_DONE)
        return;
    say(helper, REPORT_DONE, false);
    helper->report.reason = REASON_HELPER_LOST;
    helper->report.message = "the pod was stopped before its outputs were kept";
}

const char *helper_log(Arena *arena, const ModelPod *pod) {
    return text_format(arena, "%s\n", report_encode(arena, &pod->helper->report));
}

void helper_set_exit(Arena *arena, Json *terminated, const ModelPod *pod) {
    const ModelHelper *helper = pod->helper;
    int exit_code = helper->has_crashed ? KILLED_EXIT_CODE : helper->report.reason != NULL;
    json_set_int(terminated, "exitCode", exit_code);
    json_put_string(terminated, "reason", exit_code ? "Error" : "Completed");
    json_put_time(terminated, "startedAt", pod->started_at);
    json_put_time(terminated, "finishedAt", helper->ended_at);
    if (!helper->has_crashed && report_fits(pod))
        json_put_string(terminated, "message", report_encode(arena, &helper->report));
}
