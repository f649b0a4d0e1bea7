#include "executor/object.h"

#include "api/names.h"
#include "base/hash.h"
#include "executor/helper_job.h"
#include "executor/pod_attempt.h"
#include "executor/pod_objects.h"
#include "pod/object_pod.h"

#include <inttypes.h>

#define LOG_PATIENCE_MS (5 * MINUTE_MS)

enum { GENERATED_DIGITS = 10 };

static const Json *manifest_of(Arena *arena, const TaskValues *values) {
    return json_overlay(arena, json_path(values->fields, "object.manifest"),
                        json_path(values->fields, "object.computed"));
}

static const char *account_of(const Json *fields) {
    static const char *const PATHS[] = {"object.serviceAccountName", "pod.spec.serviceAccountName",
                                        "pod.spec.serviceAccount"};
    for (size_t i = 0; i < COUNT_OF(PATHS); i++)
        if (!text_is_empty(json_string(json_path(fields, PATHS[i]))))
            return json_string(json_path(fields, PATHS[i]));
    return "default";
}

// The API server would choose another name for each try, so Pawl chooses it.
static const char *generated_name(Arena *arena, const Json *metadata, const char *mark) {
    return text_format(arena, "%.*s%s", NAME_MAX_LENGTH - GENERATED_DIGITS,
                       text_or(json_get_string(metadata, "generateName"), ""),
                       hash_hex(arena, span_of(mark), GENERATED_DIGITS));
}

Creation object_creation(const Attempt *attempt, const TaskValues *values) {
    Arena *arena = attempt->arena;
    const TaskState *task = attempt->task;
    const Json *manifest = manifest_of(arena, values), *metadata = json_get(manifest, "metadata");
    const char *series = mark_series(arena, attempt->run->uid, attempt->step->name, task->index);
    const char *mark = text_format(arena, "%s.%" PRId64, series, task->attempts);
    return (Creation){
        .step = attempt->step->name,
        .index = task->index,
        .api_version = json_get_string(manifest, "apiVersion"),
        .kind = json_get_string(manifest, "kind"),
        .namespace = json_get_string(metadata, "namespace"),
        .name = text_or(json_get_string(metadata, "name"), generated_name(arena, metadata, mark)),
        .account = account_of(values->fields),
        .mark = mark,
        .first_attempt = task->attempts,
    };
}

// The compiler has checked what is written out.
static bool check_identity(Arena *arena, const ObjectJob *job, Cause *failure) {
    const Json *manifest = job->manifest;
    for (size_t i = 0; i < COUNT_OF(OBJECT_IDENTITY_PATHS); i++) {
        const char *path = OBJECT_IDENTITY_PATHS[i];
        const Json *value = json_path(manifest, path);
        const char *fault = value ? object_identity_fault(path, value) : NULL;
        if (fault) {
            const char *message =
                text_format(arena, "object.computed.%s: %s, not %s", path, fault,
                            problem_quote(arena, json_as_text(arena, value).data));
            *failure = (Cause){"InputInvalid", text_printable(arena, span_of(message))};
            return false;
        }
    }
    if (job->selector || json_path(manifest, "metadata.name") ||
        (job->action == ACTION_CREATE && json_path(manifest, "metadata.generateName")))
        return true;
    *failure = (Cause){"InputInvalid", "object.computed.metadata: must give a map with a name"};
    return false;
}

// An attempt that follows a disruption is about the same object, even if its values read `attempt`.
static void add_creation(const Attempt *attempt, ObjectJob *job) {
    const Creation *creation = attempt->creation;
    Json *manifest = json_shallow_copy(attempt->arena, job->manifest);
    json_put_string(manifest, "apiVersion", creation->api_version);
    json_put_string(manifest, "kind", creation->kind);
    json_put_string(json_edit_object(manifest, "metadata"), "namespace", creation->namespace);
    json_put_string(json_edit_object(manifest, "metadata"), "name", creation->name);
    job->manifest = manifest;
    job->mark = creation->mark;
    job->may_be_made = attempt->task->attempts > creation->first_attempt;
    job->is_made = job->may_be_made && creation->is_made;
    const char *source_uid = attempt->run_state->source_uid;
    if (source_uid)
        job->resumed_series =
            mark_series(attempt->arena, source_uid, creation->step, creation->index);
}

// An attempt that is on record cannot fail to be built, so it waits for the flag to come back.
static bool prepare(const Attempt *attempt, const TaskValues *values, const Json *manifest,
                    TaskState *next) {
    (void)values, (void)manifest;
    if (attempt->plan->snapshot->settings->helper_image || next->stage != TASK_LAUNCHED)
        return true;
    *attempt->wait = (Cause){REASON_HELPER_MISSING, "object: " NEEDS_HELPER_IMAGE};
    return false;
}

static const Json *build(const Attempt *attempt, const TaskValues *values, Json *manifest,
                         Cause *failure) {
    Arena *arena = attempt->arena;
    const char *image = attempt->plan->snapshot->settings->helper_image;
    const Json *object = json_get(values->fields, "object");
    ObjectJob job = {object_action(values->fields), manifest_of(arena, values),
                     json_get(object, "succeeded"), json_get(object, "failed"),
                     json_get(object, "outputs"),   json_get(object, "scopes")};
    if (!image) {
        *failure = (Cause){REASON_HELPER_MISSING, "object: " NEEDS_HELPER_IMAGE};
        return NULL;
    }
    job.selector = json_get_string(object, "selector");
    if (!check_identity(arena, &job, failure))
        return NULL;
    if (attempt->creation)
        add_creation(attempt, &job);
    PodRecipe recipe = {.manifest = manifest,
                        .fields = values->fields,
                        .avoid_node = attempt->task->avoid_node,
                        .objections = attempt->objections,
                        .retry = &attempt->step->retry,
                        .memory_growths = attempt->task->memory_growths};
    Error error;
    const Json *pod = object_pod_build(arena, recipe, image, account_of(values->fields), &job,
                                       &failure->reason, &error);
    if (!pod)
        failure->message = text_printable(arena, span_of(error.message));
    return pod;
}

static void end_by(Verdict *verdict, VerdictKind kind, const char *reason, const char *message) {
    verdict->kind = kind;
    verdict->reason = reason;
    verdict->message = message;
    verdict->termination_message = span_of("");
}

static void take_report(const Attempt *attempt, const HelperReport *report, Observation *seen) {
    bool has_bad_outputs =
        text_equal(report->reason, "OutputInvalid") || text_equal(report->reason, "OutputTooLarge");
    const Json *outputs = report->outputs ? json_as_stored(attempt->arena, report->outputs) : NULL;
    if (report->reason) {
        end_by(&seen->verdict, has_bad_outputs ? VERDICT_HOPELESS : VERDICT_FAILED, report->reason,
               report->message);
        seen->partial_outputs = outputs;
    } else {
        end_by(&seen->verdict, VERDICT_SUCCEEDED, NULL, report->message);
        seen->verdict.has_exit_code = true;
        seen->outputs = outputs;
    }
    seen->leaves_object = !report->reason || has_bad_outputs ||
                          text_equal(report->reason, REASON_OBJECT_FAILED) ||
                          text_equal(report->reason, REASON_OBJECT_MISSING);
}

// A report that is too large for a termination message is in the log. If that is lost, another
// attempt reads the object again.
static void read_logged_report(const Attempt *attempt, Observation *seen) {
    Reply log = plan_ask(attempt->plan, (Request){VERB_LOG, KIND_POD, attempt->name, "report",
                                                  .container = MAIN_CONTAINER});
    HelperReport report =
        log.state == REPLY_PRESENT ? report_find(attempt->arena, log.body) : (HelperReport){0};
    WallTime since = plan_wait_start(attempt->plan, seen->verdict.finished_at);
    if (report.stage == REPORT_DONE) {
        take_report(attempt, &report, seen);
    } else if (log.state == REPLY_NONE ||
               (log.state == REPLY_UNKNOWN && !object_is_deleting(attempt->object) &&
                !plan_deadline(attempt->plan, time_add(since, LOG_PATIENCE_MS)))) {
        seen->is_concluding = log.state == REPLY_NONE && !attempt->is_cancelled;
        seen->verdict = (Verdict){VERDICT_PENDING};
    } else {
        end_by(&seen->verdict, VERDICT_DISRUPTED, "OutputLost",
               "the pod's log, which carries its large outputs, cannot be read");
    }
}

static const char *awaited_of(const Attempt *attempt) {
    if (attempt->creation)
        return creation_title(attempt->arena, attempt->creation);
    const char *kind = json_string(json_path(attempt->step->fields, "object.manifest.kind"));
    return text_printable(attempt->arena,
                          span_of(text_format(attempt->arena, "its %s", text_or(kind, "object"))));
}

static Observation observe(const Attempt *attempt) {
    Observation seen =
        pod_attempt_observe(attempt, &(HelperWatch){.timeouts = attempt->step->timeouts});
    Verdict *verdict = &seen.verdict;
    HelperReport report = report_find(attempt->arena, pod_message_of_main(attempt->object));
    seen.made_nothing = object_pod_made_nothing(attempt->arena, attempt->object);
    if (verdict->kind == VERDICT_RUNNING && !verdict->reason)
        verdict->message = text_format(attempt->arena, "waiting for %s", awaited_of(attempt));
    if (verdict->kind <= VERDICT_RUNNING)
        return seen;
    // What the helper has concluded stands, whatever became of its pod.
    if (report.stage == REPORT_DONE)
        take_report(attempt, &report, &seen);
    else if (verdict->kind == VERDICT_SUCCEEDED)
        read_logged_report(attempt, &seen);
    else if (text_equal(verdict->reason, "Error") && text_equal(verdict->container, MAIN_CONTAINER))
        end_by(verdict, VERDICT_DISRUPTED, REASON_HELPER_LOST,
               report.stage ? "the helper was stopped before it had an answer" : verdict->message);
    return seen;
}

const Executor OBJECT_EXECUTOR = {
    .kind = {"object", .has_pod = true, .needs_helper = true, .can_fan_out = true,
             .is_reusable = true, .declare = object_declare, .compile = object_compile},
    .objects = &POD_OBJECTS,
    .retries = true,
    .prepare = prepare,
    .build = build,
    .observe = observe,
    .emit = pod_attempt_emit,
};
