// The pods are those that test/e2e/capture_pods.py recorded from a real kubelet. A row may lay a
// patch over one, for a state that takes several nodes or another version to come about.
#include "pod/verdict.h"

#include "api/names.h"
#include "base/json_slice.h"
#include "pod/digest.h"
#include "support/unit.h"

#include <stdio.h>

#define TARGET(reason, status)                                                                 \
    "{'type': 'DisruptionTarget', 'status': '" status "', 'reason': '" reason "', 'message': " \
    "'why'}"
#define MAIN_IS(state) "'containerStatuses': [{'name': 'main', 'state': " state "}]"
#define WAITING(reason) "{'waiting': {'reason': '" reason "', 'message': 'why'}}"
#define ENDED(code, reason) "{'terminated': {'exitCode': " #code ", 'reason': '" reason "'}}"
#define SETUP_HAS(policy)                                                                       \
    "{'spec': {'initContainers': [{'name': 'setup', 'restartPolicy': " policy "}]}, 'status': " \
    "{'phase': 'Pending'}}"
#define RULE(action, operator, code)                                                      \
    "'Never', 'restartPolicyRules': [{'action': '" action "', 'exitCodes': {'operator': " \
    "'"                                                                                   \
    operator"', 'values': [" #code "]}}]"
#define BEFORE_1_34 "{'status': {'observedGeneration': null}}"

static const Json *captured(Arena *arena, const char *moment) {
    FILE *file = fopen("test/unit/pod/captured.jsonl", "r");
    assert_non_null(file);
    char line[8192];
    const Json *pod = NULL;
    while (!pod && fgets(line, sizeof line, file))
        if (text_equal(json_parse_string(arena, json_slice_get(span_of(line), "moment")), moment))
            pod = json_parse_or_null(arena, span_of(line));
    (void)fclose(file);
    if (!pod)
        fail_msg("no captured pod is called %s", moment);
    return pod;
}

static const Object *decode(Arena *arena, const Json *pod) {
    return object_decode(arena, KIND_POD, span_of(json_encode(arena, pod)), pod_digest);
}

static const Object *pod_at(Arena *arena, const char *moment, const char *patch) {
    const Json *change = patch ? json_literal(arena, patch) : NULL;
    return decode(arena, json_overlay(arena, captured(arena, moment), change));
}

static void assert_verdict(const char *row, Verdict verdict, VerdictKind kind, const char *reason,
                           const char *words) {
    if (verdict.kind != kind || !text_equal(verdict.reason, reason) ||
        (words && !text_contains(verdict.message, words)))
        fail_msg("%s: kind %d, %s: %s", row, verdict.kind, text_or(verdict.reason, "no reason"),
                 text_or(verdict.message, ""));
}

enum { LIVE, STOPPED };

static const struct {
    const char *moment, *patch;
    int has_stopped;
    VerdictKind kind;
    const char *reason, *words;
} STATES[] = {
    {"deleted/running", NULL, LIVE, VERDICT_RUNNING},
    {"deleted/running", "{'status': {'phase': 'Unknown'}}", LIVE, VERDICT_RUNNING},
    {"just-exited/seen", NULL, STOPPED, VERDICT_SUCCEEDED},
    {"just-exited-brief/seen", NULL, STOPPED, VERDICT_SUCCEEDED},
    {"just-ended/seen", NULL, STOPPED, VERDICT_SUCCEEDED},
    {"just-ended/seen", "{'status': {'containerStatuses': null}}", STOPPED, VERDICT_SUCCEEDED},

    // Deleted or evicted after `main` ended.
    {"just-exited/stopping", NULL, STOPPED, VERDICT_SUCCEEDED},
    {"just-exited/gone", NULL, STOPPED, VERDICT_SUCCEEDED},
    {"just-exited-brief/stopping", NULL, STOPPED, VERDICT_SUCCEEDED},
    {"just-exited-brief/gone", NULL, STOPPED, VERDICT_SUCCEEDED},
    {"just-ended/gone", NULL, STOPPED, VERDICT_SUCCEEDED},
    {"just-ended-brief/gone", NULL, STOPPED, VERDICT_SUCCEEDED},
    {"just-ended-brief/gone", BEFORE_1_34, STOPPED, VERDICT_SUCCEEDED},
    {"finished-deleted/gone", NULL, STOPPED, VERDICT_SUCCEEDED},
    {"finished-deleted/gone", BEFORE_1_34, STOPPED, VERDICT_SUCCEEDED},
    {"finished-evicted/gone", NULL, STOPPED, VERDICT_SUCCEEDED},
    {"finished-evicted/gone", BEFORE_1_34, STOPPED, VERDICT_SUCCEEDED},
    {"sidecar-evicted/later", NULL, STOPPED, VERDICT_SUCCEEDED},
    {"deleted/gone", "{'metadata': {'annotations': {'pawl.dev/main-ended': 'true'}}}", STOPPED,
     VERDICT_SUCCEEDED},

    // Deleted or evicted first, and then exits 0.
    {"deleted/stopping", NULL, LIVE, VERDICT_DISRUPTED, "PodDeleted"},
    {"deleted/exited", NULL, STOPPED, VERDICT_DISRUPTED, "PodDeleted"},
    {"deleted/gone", NULL, STOPPED, VERDICT_DISRUPTED, "PodDeleted"},
    {"deleted/gone", BEFORE_1_34, STOPPED, VERDICT_DISRUPTED, "PodDeleted"},
    {"evicted/stopping", NULL, LIVE, VERDICT_DISRUPTED, "EvictionByEvictionAPI"},
    {"evicted/exited", NULL, STOPPED, VERDICT_DISRUPTED, "EvictionByEvictionAPI"},
    {"evicted/gone", NULL, STOPPED, VERDICT_DISRUPTED, "EvictionByEvictionAPI"},
    {"evicted/gone", BEFORE_1_34, STOPPED, VERDICT_DISRUPTED, "EvictionByEvictionAPI"},
    {"forced/stopping", NULL, LIVE, VERDICT_DISRUPTED, "PodDeleted"},
    {"forced/gone", NULL, STOPPED, VERDICT_DISRUPTED, "PodDeleted"},
    {"killed/exited", NULL, STOPPED, VERDICT_DISRUPTED, "PodDeleted"},
    {"killed/gone", NULL, STOPPED, VERDICT_DISRUPTED, "PodDeleted"},
    {"no-node/stopping", NULL, STOPPED, VERDICT_DISRUPTED, "PodDeleted"},
    {"no-node/gone", NULL, STOPPED, VERDICT_DISRUPTED, "PodDeleted"},

    // A DisruptionTarget alone harms nothing, unless the kubelet set it or the pod is over.
    {"deleted/running", "{'status': {'conditions': [" TARGET("PreemptionByScheduler", "True") "]}}",
     LIVE, VERDICT_RUNNING},
    {"just-ended/seen", "{'status': {'conditions': [" TARGET("PreemptionByScheduler", "True") "]}}",
     STOPPED, VERDICT_SUCCEEDED},
    {"deleted/stopping",
     "{'status': {'conditions': [" TARGET("PreemptionByScheduler", "False") "]}}", LIVE,
     VERDICT_DISRUPTED, "PodDeleted"},
    {"just-ended/seen", "{'status': {'conditions': [" TARGET("TerminationByKubelet", "True") "]}}",
     STOPPED, VERDICT_DISRUPTED, "TerminationByKubelet", "why"},
    {"deleted/running",
     "{'status': {'phase': 'Failed', 'conditions': [" TARGET("DeletionByPodGC", "True") "]}}",
     STOPPED, VERDICT_DISRUPTED, "DeletionByPodGC"},
    {"own-limit/later", "{'status': {'message': 'The node was low on resource: memory.'}}", STOPPED,
     VERDICT_DISRUPTED, "Evicted", "low on resource"},
    {"own-limit/later", "{'status': {'reason': null, 'message': null}}", STOPPED, VERDICT_DISRUPTED,
     "PodLost", "lost track"},
    {"rejected/ended", NULL, STOPPED, VERDICT_DISRUPTED, "OutOfcpu", "enough resource"},
    {"rejected/ended", "{'metadata': {'deletionTimestamp': '2100-01-01T00:00:00Z'}}", STOPPED,
     VERDICT_DISRUPTED, "OutOfcpu"},
    {"rejected/ended", "{'status': {'reason': null}}", STOPPED, VERDICT_DISRUPTED, "PodLost",
     "before any container"},

    // A reboot, as containerd reports it.
    {"error/ended", "{'status': {" MAIN_IS(ENDED(255, "Unknown")) "}}", STOPPED, VERDICT_DISRUPTED,
     "NodeRestarted"},
    {"error/ended", "{'status': {" MAIN_IS(ENDED(255, "Error")) "}}", STOPPED, VERDICT_FAILED,
     "Error", "exit 255"},
    {"init-error/ended",
     "{'status': {'initContainerStatuses': [{'name': 'setup', 'state': " ENDED(255,
                                                                               "Unknown") "}]}}",
     STOPPED, VERDICT_DISRUPTED, "NodeRestarted"},

    // An init container that exited 4, and has its own word on restarts.
    {"init-error/ended", SETUP_HAS("'OnFailure'"), LIVE, VERDICT_PENDING, "CrashLoopBackOff"},
    {"init-error/ended", SETUP_HAS("'Never'"), STOPPED, VERDICT_FAILED, "Error"},
    {"init-error/ended", SETUP_HAS(RULE("Restart", "In", 4)), LIVE, VERDICT_PENDING,
     "CrashLoopBackOff"},
    {"init-error/ended", SETUP_HAS(RULE("Restart", "In", 5)), STOPPED, VERDICT_FAILED, "Error"},
    {"init-error/ended", SETUP_HAS(RULE("Restart", "NotIn", 4)), STOPPED, VERDICT_FAILED, "Error"},
    {"init-error/ended", SETUP_HAS(RULE("RestartAllContainers", "NotIn", 0)), LIVE, VERDICT_PENDING,
     "CrashLoopBackOff"},

    // Other containers.
    {"sidecar-deadline/exited", NULL, LIVE, VERDICT_SUCCEEDED},
    {"sidecar-deadline/ended", NULL, STOPPED, VERDICT_SUCCEEDED},
    {"native-sidecar/exited", NULL, LIVE, VERDICT_RUNNING},
    {"native-sidecar/ended", NULL, STOPPED, VERDICT_SUCCEEDED},
    {"native-sidecar/exited", "{'status': {" MAIN_IS("{'terminated': {'exitCode': 2}}") "}}", LIVE,
     VERDICT_FAILED, "Error", "exit 2"},

    // The step's own failures.
    {"error/ended", NULL, STOPPED, VERDICT_FAILED, "Error", "no such table"},
    {"init-error/ended", NULL, STOPPED, VERDICT_FAILED, "Error", "container setup: exit 4: no"},
    {"init-error/ended", "{'status': {'phase': 'Pending'}}", STOPPED, VERDICT_FAILED, "Error"},
    {"oom/ended", NULL, STOPPED, VERDICT_FAILED, "OOMKilled", "out of memory"},
    {"oom/ended", "{'status': {" MAIN_IS("{'terminated': {'exitCode': 0}}") "}}", STOPPED,
     VERDICT_FAILED, "OOMKilled"},
    {"start-error/ended", NULL, STOPPED, VERDICT_FAILED, "StartError", "not found"},
    {"own-limit/ended", NULL, STOPPED, VERDICT_FAILED, "Evicted", "ephemeral"},
    {"own-limit/later", NULL, STOPPED, VERDICT_FAILED, "Evicted", "ephemeral"},
    {"own-deadline/ended", NULL, STOPPED, VERDICT_FAILED, "Timeout", "activeDeadlineSeconds"},

    // Not started.
    {"bad-name/waiting", NULL, LIVE, VERDICT_HOPELESS, "InvalidImageName", "Not A Name"},
    {"no-image/waiting", NULL, LIVE, VERDICT_PENDING, "ErrImagePull", "absent:1"},
    {"no-image/waiting", "{'status': {" MAIN_IS(WAITING("ImagePullBackOff")) "}}", LIVE,
     VERDICT_PENDING, "ImagePullBackOff"},
    {"no-init-image/waiting", NULL, LIVE, VERDICT_PENDING, "ErrImagePull", "container setup: "},
    {"no-secret/waiting", NULL, LIVE, VERDICT_PENDING, "CreateContainerConfigError", "not found"},
    {"no-volume/waiting", NULL, LIVE, VERDICT_PENDING},
    {"no-node/waiting", NULL, LIVE, VERDICT_PENDING, "Unschedulable", "nodes are available"},
    {"gated/waiting", NULL, LIVE, VERDICT_PENDING, "SchedulingGated"},
    {"gated/waiting", "{'status': null}", LIVE, VERDICT_PENDING},
};

static void reads_each_state(void **state) {
    Arena *arena = *state;
    for (size_t i = 0; i < COUNT_OF(STATES); i++) {
        const char *row = text_format(arena, "row %zu, %s", i, STATES[i].moment);
        const Object *pod = pod_at(arena, STATES[i].moment, STATES[i].patch);
        Verdict verdict = pod_verdict(arena, pod, &(Timeouts){0}, pod->created_at);
        assert_verdict(row, verdict, STATES[i].kind, STATES[i].reason, STATES[i].words);
        assert_false(verdict.is_timed_out);
        if (pod_has_stopped(pod) != STATES[i].has_stopped)
            fail_msg("%s: wrong about whether it has stopped", row);
    }
}

// Follows a pod that does not change from one deadline to the next, until its verdict is final.
static void deadlines_end_each_wait(void **state) {
    static const struct {
        const char *moment;
        Timeouts timeouts;
        int64_t after_ms;
        VerdictKind kind;
        const char *reason, *words;
    } ROWS[] = {
        {"deleted/running", {.run_ms = HOUR_MS}, HOUR_MS, VERDICT_FAILED, "Timeout", "after 1h"},
        {"no-image/waiting", {0}, 5 * MINUTE_MS, VERDICT_FAILED, "ErrImagePull", "absent:1"},
        {"no-secret/waiting",
         {.start_ms = HOUR_MS},
         HOUR_MS,
         VERDICT_FAILED,
         "CreateContainerConfigError",
         "not started after 1h: secret"},
        {"no-volume/waiting", {0}, 15 * MINUTE_MS, VERDICT_DISRUPTED, "StuckStarting"},
        {"no-volume/waiting", {.start_ms = HOUR_MS}, HOUR_MS, VERDICT_DISRUPTED, "StuckStarting"},
        {"no-node/waiting", {.schedule_ms = DAY_MS}, DAY_MS, VERDICT_FAILED, "Unschedulable"},
        {"gated/waiting", {.schedule_ms = DAY_MS}, DAY_MS, VERDICT_FAILED, "SchedulingGated"},
    };
    Arena *arena = *state;
    for (size_t i = 0; i < COUNT_OF(ROWS); i++) {
        const Object *pod = pod_at(arena, ROWS[i].moment, NULL);
        WallTime now = pod->created_at;
        Verdict verdict = pod_verdict(arena, pod, &ROWS[i].timeouts, now);
        while (verdict.kind <= VERDICT_RUNNING) {
            assert_true(verdict.deadline.unix_ms > now.unix_ms);
            now = verdict.deadline;
            assert_false(
                pod_verdict(arena, pod, &ROWS[i].timeouts, time_add(now, -1)).is_timed_out);
            verdict = pod_verdict(arena, pod, &ROWS[i].timeouts, now);
        }
        assert_verdict(ROWS[i].moment, verdict, ROWS[i].kind, ROWS[i].reason, ROWS[i].words);
        assert_true(verdict.is_timed_out);
        assert_in_range(now.unix_ms - pod->created_at.unix_ms, ROWS[i].after_ms,
                        ROWS[i].after_ms + 30 * SECOND_MS);
    }
}

#define AT(second) "'2030-01-01T00:00:" second "Z'"

// Accepted at second 0, started at 2, and given its deadline for a timeout of 10 s.
static Verdict verdict_on_overdue(Arena *arena, const char *overdue, const char *status) {
    const char *changes =
        text_format(arena,
                    "{'metadata': {'annotations': {'pawl.dev/overdue': '%s'}}, 'spec': "
                    "{'activeDeadlineSeconds': 13, 'nodeName': 'n'}, 'status': {'startTime': " AT(
                        "00") ", %s}}",
                    overdue, status);
    return pod_verdict(arena, pod_at(arena, "gated/waiting", changes),
                       &(Timeouts){.run_ms = 10 * SECOND_MS}, time_parse("2030-01-01T00:00:40Z"));
}

#define EXITED(code, second) "{'terminated': {'exitCode': " #code ", 'finishedAt': " AT(second) "}}"
#define STOPPED_BY_KUBELET "'phase': 'Failed', 'reason': 'DeadlineExceeded', "
#define SETUP_IS(state) "'initContainerStatuses': [{'name': 'setup', 'state': " state "}], "

static void the_containers_own_times_decide_a_timeout(void **state) {
    static const struct {
        const char *overdue, *status;
        VerdictKind kind;
        const char *reason;
    } ROWS[] = {
        {"main", MAIN_IS("{'running': {'startedAt': " AT("02") "}}"), VERDICT_RUNNING, "Overdue"},
        {"main", MAIN_IS(EXITED(0, "12")), VERDICT_SUCCEEDED},
        {"main", STOPPED_BY_KUBELET MAIN_IS(EXITED(0, "12")), VERDICT_SUCCEEDED},
        {"main", STOPPED_BY_KUBELET MAIN_IS(EXITED(3, "05")), VERDICT_FAILED, "Error"},
        {"main", MAIN_IS(EXITED(0, "13")), VERDICT_FAILED, "Timeout"},
        {"main", STOPPED_BY_KUBELET MAIN_IS(EXITED(137, "30")), VERDICT_FAILED, "Timeout"},
        {"main", STOPPED_BY_KUBELET MAIN_IS(ENDED(255, "Unknown")), VERDICT_DISRUPTED,
         "NodeRestarted"},
        {"init", STOPPED_BY_KUBELET SETUP_IS(EXITED(0, "13")) MAIN_IS(WAITING("PodInitializing")),
         VERDICT_FAILED, "Timeout"},
        {"init", STOPPED_BY_KUBELET SETUP_IS(EXITED(0, "05")) MAIN_IS(WAITING("PodInitializing")),
         VERDICT_DISRUPTED, "PodLost"},
    };
    for (size_t i = 0; i < COUNT_OF(ROWS); i++)
        assert_verdict(ROWS[i].status, verdict_on_overdue(*state, ROWS[i].overdue, ROWS[i].status),
                       ROWS[i].kind, ROWS[i].reason, NULL);
}

static void an_overdue_pod_gets_a_deadline_by_its_nodes_clock(void **state) {
    const Object *pod = pod_at(*state, "deleted/running",
                               "{'status': {'startTime': " AT("00") ", " MAIN_IS(
                                   "{'running': {'startedAt': " AT("02") "}}") "}}");
    Timeouts timeouts = {.run_ms = 10 * SECOND_MS};
    assert_null(pod_timeout_patch(*state, pod, &timeouts, time_parse("2030-01-01T00:00:12Z")));
    assert_json(*state,
                pod_timeout_patch(*state, pod, &timeouts, time_parse("2030-01-01T00:09:00Z")),
                "{'metadata': {'annotations': {'pawl.dev/overdue': 'main'}},"
                " 'spec': {'activeDeadlineSeconds': 13}}");
}

static Verdict a_year_on(Arena *arena, const char *moment, Timeouts timeouts) {
    const Object *pod = pod_at(arena, moment, NULL);
    return pod_verdict(arena, pod, &timeouts, time_add(pod->created_at, 365 * DAY_MS));
}

static void time_alone_changes_little(void **state) {
    Timeouts all = {1, 1, 1};
    assert_verdict("exit", a_year_on(*state, "just-exited/seen", all), VERDICT_SUCCEEDED, NULL,
                   NULL);
    assert_verdict("error", a_year_on(*state, "error/ended", all), VERDICT_FAILED, "Error", NULL);
    assert_verdict("no node", a_year_on(*state, "no-node/waiting", (Timeouts){1, 1, 0}),
                   VERDICT_PENDING, "Unschedulable", NULL);
    assert_verdict("running", a_year_on(*state, "deleted/running", (Timeouts){0, 1, 1}),
                   VERDICT_RUNNING, NULL, NULL);
    assert_verdict("stuck", a_year_on(*state, "deleted/stopping", all), VERDICT_DISRUPTED,
                   "StuckTerminating", NULL);
}

static void only_a_silent_start_wants_events(void **state) {
    const Object *pod = pod_at(*state, "no-volume/waiting", NULL);
    Verdict first = pod_verdict(*state, pod, &(Timeouts){0}, pod->created_at);
    assert_false(first.wants_event);
    assert_true(pod_verdict(*state, pod, &(Timeouts){0}, first.deadline).wants_event);
    assert_false(a_year_on(*state, "no-node/waiting", (Timeouts){0}).wants_event);
}

static void passes_on_the_termination_message(void **state) {
    Verdict verdict = a_year_on(*state, "finished-deleted/gone", (Timeouts){0});
    assert_true(span_is(verdict.termination_message, "a=1\n"));
    assert_int_equal(verdict.termination_limit_bytes, 4096);
    assert_true(verdict.has_exit_code && time_reached(verdict.finished_at, verdict.started_at));
    assert_false(time_is_set(a_year_on(*state, "start-error/ended", (Timeouts){0}).started_at));
    assert_false(a_year_on(*state, "killed/gone", (Timeouts){0}).has_exit_code);

    const Object *crowded =
        pod_at(*state, "error/ended", "{'spec': {'initContainers': [1, 2, 3]}}");
    verdict = pod_verdict(*state, crowded, &(Timeouts){0}, crowded->created_at);
    assert_int_equal(verdict.termination_limit_bytes, 3072);
}

static Verdict after_exit(Arena *arena, int code, const char *message, const char *spec) {
    const char *changes = text_format(
        arena,
        "{'spec': %s, 'status': {'containerStatuses': [{'name': 'main', 'state': {'terminated':"
        " {'exitCode': %d, 'message': '%s'}}}]}}",
        spec, code, message);
    const Object *pod = pod_at(arena, "error/ended", changes);
    return pod_verdict(arena, pod, &(Timeouts){0}, pod->created_at);
}

static void knows_each_limit_that_debug_containers_bring(void **state) {
    const char *spec = "{'initContainers': [1, 2], 'ephemeralContainers': [1, 2]}";
    static const int LIMITS[][2] = {{10, 2457}, {2457, 2457}, {3072, 3072}, {3600, 4096}};
    for (size_t i = 0; i < COUNT_OF(LIMITS); i++) {
        const char *message = text_format(*state, "%0*d", LIMITS[i][0], 0);
        assert_int_equal(after_exit(*state, 0, message, spec).termination_limit_bytes,
                         LIMITS[i][1]);
    }
}

static void outputs_are_not_shown_as_the_error(void **state) {
    static const char *const MESSAGES[][2] = {
        {"passed=5\\n", "exit 1"},
        {"{\\'passed\\': 5}", "exit 1"},
        {"level=error msg=boom", "exit 1: level=error msg=boom"},
        {"passed", "exit 1: passed"},
    };
    OutputList declared = {&(Output){"passed", OUTPUT_INT}, 1, 1};
    for (size_t i = 0; i < COUNT_OF(MESSAGES); i++) {
        Verdict verdict = after_exit(*state, 1, MESSAGES[i][0], "{}");
        verdict_hide_outputs(*state, &verdict, &declared);
        assert_string_equal(verdict.message, MESSAGES[i][1]);
    }
}

static void suspects_an_eviction_only_where_one_can_hide(void **state) {
    const char *limit = "{'spec': {'volumes': [{'emptyDir': {'sizeLimit': '1Mi'}}]}}";
    const struct {
        const char *moment, *patch;
        bool may_be_evicted;
    } rows[] = {
        {"own-limit-polite/ended", limit, true},
        {"own-limit-polite/ended", NULL, false},
        {"just-exited/seen", limit, false},
        {"just-ended/seen", limit, false},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const Object *pod = pod_at(*state, rows[i].moment, rows[i].patch);
        assert_int_equal(pod_verdict(*state, pod, &(Timeouts){0}, pod->created_at).may_be_evicted,
                         rows[i].may_be_evicted);
    }
}

static void stops_only_what_outlives_main(void **state) {
    const char *moment = "sidecar-deadline/exited";
    assert_true(pod_needs_deadline(pod_at(*state, moment, NULL)));
    assert_true(
        pod_needs_deadline(pod_at(*state, moment, "{'spec':{'activeDeadlineSeconds':99}}")));
    assert_false(
        pod_needs_deadline(pod_at(*state, moment, "{'spec':{'activeDeadlineSeconds':1}}")));
    assert_false(pod_needs_deadline(pod_at(*state, "native-sidecar/exited", NULL)));
    assert_false(pod_needs_deadline(pod_at(*state, "just-exited/seen", NULL)));
    assert_false(pod_needs_deadline(pod_at(*state, "deleted/running", NULL)));
}

static void a_crash_loop_lasts_until_the_pod_is_ready(void **state) {
    static const char *const BETWEEN[] = {
        NULL,
        "{'status': {" MAIN_IS("{'waiting': null, 'running': {}}") "}}",
        "{'status': {" MAIN_IS("{'waiting': null, 'terminated': {'exitCode': 5}}") "}}",
    };
    for (size_t i = 0; i < COUNT_OF(BETWEEN); i++) {
        const Object *pod = pod_at(*state, "crash-loop/waiting", BETWEEN[i]);
        assert_verdict("loop", pod_obstacle(*state, pod), VERDICT_PENDING, "CrashLoopBackOff",
                       "exit 5");
        assert_false(pod_has_stopped(pod));
    }
    const Object *healed =
        pod_at(*state, "crash-loop/waiting",
               "{'status': {'containerStatuses': [{'name': 'main', 'ready': true,"
               " 'restartCount': 3, 'state': {'waiting': null, 'running': {}}}]}}");
    assert_null(pod_obstacle(*state, healed).reason);
    assert_string_equal(pod_obstacle(*state, pod_at(*state, "no-node/waiting", NULL)).reason,
                        "Unschedulable");
}

static void the_digest_is_small_and_takes_anything(void **state) {
    Arena *arena = *state;
    const Object *pod = pod_at(arena, "deleted/running", NULL);
    assert_true(pod_is_ready(pod) && pod_node(pod) && pod_address(pod));
    assert_int_equal(pod->spec.length + pod->status.length + pod->links.count, 0);
    assert_false(pod_is_ready(pod_at(arena, "deleted/stopping", NULL)));

    pod = pod_at(arena, "deleted/running",
                 "{'metadata': {'labels': {'" LABEL_PIPELINE "': 'p', '" LABEL_WORKERS "': 'u'}}}");
    assert_int_equal(pod->links.count, 1);
    assert_string_equal(pod->links.items[0].uid, "u");

    pod = pod_at(arena, "deleted/running",
                 "{'spec': {'containers': 1, 'initContainers': [null], 'nodeName': []}, 'status': "
                 "{'conditions': [3, {'type': 1}], 'containerStatuses': [{'state': {'terminated': "
                 "7}}, []], 'initContainerStatuses': [{'state': {'waiting': {'reason': 'X'}}}]}}");
    assert_verdict("junk", pod_verdict(arena, pod, &(Timeouts){0}, pod->created_at),
                   VERDICT_PENDING, "X", NULL);
}

#define FORBIDDEN "pods \"p\" is forbidden: "
#define QUOTA(requested, limited) \
    FORBIDDEN "exceeded quota: q, requested: " requested ", used: pods=2, limited: " limited

static void tells_waits_from_denials(void **state) {
    static const struct {
        ErrorKind error;
        const char *message;
        VerdictKind kind;
        const char *reason;
    } ROWS[] = {
        {ERROR_DENIED, QUOTA("pods=1", "pods=2"), VERDICT_PENDING, "QuotaExceeded"},
        {ERROR_DENIED, QUOTA("cpu=500m,memory=1Gi", "cpu=1,memory=1024Mi"), VERDICT_PENDING,
         "QuotaExceeded"},
        {ERROR_DENIED, QUOTA("cpu=500m,memory=2Gi", "cpu=1,memory=1Gi"), VERDICT_HOPELESS,
         "Rejected"},
        {ERROR_DENIED, FORBIDDEN "status unknown for quota: q", VERDICT_PENDING, "QuotaExceeded"},
        {ERROR_DENIED, FORBIDDEN "failed quota: q: must specify cpu", VERDICT_HOPELESS, "Rejected"},
        {ERROR_DENIED, FORBIDDEN "error looking up service account n/a: not found", VERDICT_PENDING,
         "ServiceAccountMissing"},
        {ERROR_DENIED, FORBIDDEN "not yet ready to handle request", VERDICT_PENDING,
         "ServerUnavailable"},
        {ERROR_DENIED, FORBIDDEN "violates PodSecurity", VERDICT_HOPELESS, "Rejected"},
        {ERROR_DENIED, "pods is forbidden: User \"u\" cannot create resource \"pods\"",
         VERDICT_PENDING, "Forbidden"},
        {ERROR_INVALID, "Pod in version \"v1\" cannot be handled as a Pod: strict decoding error",
         VERDICT_HOPELESS, "InvalidSpec"},
        {ERROR_INVALID, "Pod \"p\" is invalid: spec.hostname", VERDICT_HOPELESS, "Rejected"},
        {ERROR_TOO_LARGE, "request is too large", VERDICT_HOPELESS, "Rejected"},
        {ERROR_CONFLICT, "Operation cannot be fulfilled", VERDICT_PENDING, "ServerUnavailable"},
        {ERROR_THROTTLED, NULL, VERDICT_PENDING, "ServerUnavailable"},
        {ERROR_UNKNOWN, "connection refused", VERDICT_PENDING, "ServerUnavailable"},
    };
    for (size_t i = 0; i < COUNT_OF(ROWS); i++) {
        Verdict verdict = pod_refusal(*state, ROWS[i].error, ROWS[i].message);
        assert_verdict(text_or(ROWS[i].message, ""), verdict, ROWS[i].kind, ROWS[i].reason, NULL);
        assert_false(text_is_empty(verdict.message) || text_contains(verdict.message, "\"p\""));
    }
}

static void finds_the_newest_warning(void **state) {
    const Json *events = json_literal(
        *state,
        "{'items': [{'type': 'Warning', 'reason': 'Old', 'lastTimestamp': '2030-01-01T00:00:01Z'},"
        "{'type': 'Warning', 'reason': 'FailedMount', 'message': 'no\\nsecret', 'lastTimestamp':"
        " null, 'eventTime': '2030-01-01T00:00:02.000000Z'}, {'type': 'Warning', 'reason': "
        "'Older'},"
        "{'type': 'Warning', 'reason': 'FailedScheduling', 'lastTimestamp': "
        "'2030-01-01T00:00:03Z'},"
        "{'type': 'Normal', 'reason': 'Pulled', 'lastTimestamp': '2030-01-01T00:00:03Z'}]}");
    assert_string_equal(pod_newest_warning(*state, span_of(json_encode(*state, events))),
                        "FailedMount: no secret");
    assert_null(pod_newest_warning(*state, span_of("{\"items\": []}")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(reads_each_state),
        ARENA_TEST(deadlines_end_each_wait),
        ARENA_TEST(the_containers_own_times_decide_a_timeout),
        ARENA_TEST(an_overdue_pod_gets_a_deadline_by_its_nodes_clock),
        ARENA_TEST(time_alone_changes_little),
        ARENA_TEST(only_a_silent_start_wants_events),
        ARENA_TEST(passes_on_the_termination_message),
        ARENA_TEST(knows_each_limit_that_debug_containers_bring),
        ARENA_TEST(outputs_are_not_shown_as_the_error),
        ARENA_TEST(suspects_an_eviction_only_where_one_can_hide),
        ARENA_TEST(stops_only_what_outlives_main),
        ARENA_TEST(a_crash_loop_lasts_until_the_pod_is_ready),
        ARENA_TEST(the_digest_is_small_and_takes_anything),
        ARENA_TEST(tells_waits_from_denials),
        ARENA_TEST(finds_the_newest_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
