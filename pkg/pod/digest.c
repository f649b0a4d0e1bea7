#include "pod/facts.h"

#include "api/names.h"
#include "base/json_slice.h"
#include "pod/helper_container.h"
#include "pod/helper_state.h"
#include "pod/memory.h"
#include "pod/warm.h"

#define STUCK_TERMINATING_MS (5 * MINUTE_MS)

enum { CAUSE_MAX_BYTES = 600, KILLED_EXIT_CODE = 137, UNKNOWN_EXIT_CODE = 255 };

// The kubelet says this only between restarts. Here it lasts until the container is ready again.
static const Cause CRASH_LOOP = {"CrashLoopBackOff"};

// A container's own word on its restarts, which replaces the pod's.
typedef struct {
    const char *container;
    Span policy, rules;
} OwnPolicy;

typedef struct {
    Arena *arena, *scratch;
    PodDigest *pod;
    TextList sidecars; // the native ones: init containers that go on running
    VECTOR(OwnPolicy) policies;
    bool may_restart_all;
} DigestReader;

static bool is_text(Span value, const char *text) {
    return value.length >= 2 && span_is((Span){value.data + 1, value.length - 2}, text);
}

static int64_t int_of(Span value) {
    int64_t number = 0;
    return span_to_int(value, &number) ? number : 0;
}

static const char *text_at(const DigestReader *reader, Span object, const char *key) {
    return json_parse_string_at(reader->scratch, object, key);
}

static WallTime time_at(const DigestReader *reader, Span object, const char *key) {
    WallTime time = time_parse(text_at(reader, object, key));
    return time.unix_ms > 0 ? time : (WallTime){0}; // a container that failed to start says 1970
}

static const char *keep_line(const DigestReader *reader, const char *text) {
    if (text_is_empty(text))
        return NULL;
    const char *line = text_printable(reader->scratch, span_of(text));
    return text_copy(reader->arena, text_head(reader->scratch, line, CAUSE_MAX_BYTES));
}

static Cause read_cause(const DigestReader *reader, Span object, const char *fallback_reason) {
    return (Cause){keep_line(reader, text_or(text_at(reader, object, "reason"), fallback_reason)),
                   keep_line(reader, text_at(reader, object, "message"))};
}

static const Exit *read_exit(const DigestReader *reader, const char *container, Span terminated) {
    if (!terminated.length)
        return NULL;
    Span quoted = json_slice_get(terminated, "message");
    Span message = quoted.length ? json_span(json_parse_or_null(reader->scratch, quoted)) : quoted;
    Exit *ending = ARENA_NEW(reader->arena, Exit);
    *ending = (Exit){
        .container = keep_line(reader, container),
        .reason = keep_line(reader, text_at(reader, terminated, "reason")),
        .exit_code = (int)int_of(json_slice_get(terminated, "exitCode")),
        .message = {message.length ? text_from_span(reader->arena, message) : "", message.length},
        .started_at = time_at(reader, terminated, "startedAt"),
        .finished_at = time_at(reader, terminated, "finishedAt"),
    };
    return ending;
}

static void read_own_policy(DigestReader *reader, Span container, bool is_init) {
    Span policy = json_slice_get(container, "restartPolicy");
    if (!policy.length)
        return;
    OwnPolicy own = {text_at(reader, container, "name"), policy,
                     json_slice_get(container, "restartPolicyRules")};
    VECTOR_PUSH(reader->scratch, &reader->policies, own);
    if (is_init && is_text(policy, "Always"))
        VECTOR_PUSH(reader->scratch, &reader->sidecars, own.container);
    for (JsonSlice rule = json_slice_open(own.rules); json_slice_next(&rule);)
        reader->may_restart_all |=
            is_text(json_slice_get(rule.value, "action"), "RestartAllContainers");
}

static int read_containers(DigestReader *reader, Span list, bool are_init) {
    int count = 0;
    for (JsonSlice each = json_slice_open(list); json_slice_next(&each); count++) {
        if (json_slice_get(each.value, "readinessProbe").length ||
            json_slice_get(each.value, "startupProbe").length)
            reader->pod->has_probe = true;
        Span limits = json_slice_get(json_slice_get(each.value, "resources"), "limits");
        reader->pod->has_storage_limit |= json_slice_get(limits, "ephemeral-storage").length > 0;
        read_own_policy(reader, each.value, are_init);
    }
    return count;
}

static void read_volumes(PodDigest *pod, Span list) {
    for (JsonSlice each = json_slice_open(list); json_slice_next(&each);)
        if (json_slice_get(json_slice_get(each.value, "emptyDir"), "sizeLimit").length)
            pod->has_storage_limit = true;
}

static void read_spec(DigestReader *reader, Span spec) {
    PodDigest *pod = reader->pod;
    for (JsonSlice each = json_slice_open(spec); json_slice_next(&each);) {
        if (span_is(each.key, "containers")) {
            pod->container_count = read_containers(reader, each.value, false);
        } else if (span_is(each.key, "initContainers")) {
            pod->init_count = read_containers(reader, each.value, true);
        } else if (span_is(each.key, "ephemeralContainers")) {
            pod->ephemeral_count = read_containers(reader, each.value, false);
        } else if (span_is(each.key, "volumes")) {
            read_volumes(pod, each.value);
        } else if (span_is(each.key, "nodeName") && !is_text(each.value, "")) {
            pod->node = json_parse_string(reader->arena, each.value);
        } else if (span_is(each.key, "activeDeadlineSeconds")) {
            pod->active_deadline_s = (int32_t)int_of(each.value);
        } else if (span_is(each.key, "terminationGracePeriodSeconds")) {
            pod->grace_s = (int32_t)int_of(each.value);
        } else if (span_is(each.key, "restartPolicy")) {
            pod->restarts_always = is_text(each.value, "Always");
            pod->restarts_on_failure = is_text(each.value, "OnFailure");
        }
    }
}

static void read_conditions(const DigestReader *reader, Span conditions) {
    PodDigest *pod = reader->pod;
    for (JsonSlice each = json_slice_open(conditions); json_slice_next(&each);) {
        Span type = json_slice_get(each.value, "type");
        bool is_true = is_text(json_slice_get(each.value, "status"), "True");
        WallTime changed_at = time_at(reader, each.value, "lastTransitionTime");
        if (is_text(type, "Ready")) {
            pod->is_ready = is_true;
        } else if (is_text(type, "ContainersReady") && !is_true) {
            pod->unready_at = changed_at;
        } else if (is_text(type, "PodReadyToStartContainers") && !is_true) {
            pod->torn_down_at = changed_at;
        } else if (is_text(type, "PodScheduled") && is_true) {
            pod->scheduled_at = changed_at;
        } else if (is_text(type, "PodScheduled")) {
            pod->unscheduled = read_cause(reader, each.value, "Unschedulable");
        } else if (is_text(type, "DisruptionTarget") && is_true) {
            pod->disruption = read_cause(reader, each.value, "DisruptionTarget");
            pod->disruption_at = changed_at;
            // Each report of the kubelet puts its own conditions last.
            pod->is_disruption_newest = time_is_set(pod->unready_at);
        }
    }
}

// The first blocked container is kept, unless a later one is hopeless.
static void note_blocked(const DigestReader *reader, const char *container, Cause cause,
                         Span last_exit) {
    if (reader->pod->blocked && !text_equal(cause.reason, "InvalidImageName"))
        return;
    BlockedContainer *blocked = ARENA_NEW(reader->arena, BlockedContainer);
    *blocked = (BlockedContainer){keep_line(reader, container), cause,
                                  read_exit(reader, container, last_exit)};
    reader->pod->blocked = blocked;
}

static void read_waiting(const DigestReader *reader, const char *name, Span waiting,
                         Span last_exit) {
    const char *reason = text_at(reader, waiting, "reason");
    if (!text_is_empty(reason) && !text_equal(reason, "ContainerCreating") &&
        !text_equal(reason, "PodInitializing"))
        note_blocked(reader, name, read_cause(reader, waiting, NULL), last_exit);
}

typedef enum { ROLE_MAIN, ROLE_HELPER, ROLE_OTHER, ROLE_INIT, ROLE_SIDECAR } ContainerRole;

static void note_init_progress(PodDigest *pod, WallTime time) {
    pod->init_progress_at.unix_ms = MAX(pod->init_progress_at.unix_ms, time.unix_ms);
}

static void read_running(const DigestReader *reader, ContainerRole role, Span running) {
    PodDigest *pod = reader->pod;
    pod->has_started_any = pod->has_running = true;
    if (role == ROLE_MAIN) {
        WallTime started_at = time_at(reader, running, "startedAt");
        pod->main_started_at = time_is_set(started_at) ? started_at : pod->accepted_at;
        pod->is_main_running = true;
    } else if (role == ROLE_HELPER) {
        pod->is_helper_running = true;
    } else if (role == ROLE_SIDECAR) {
        pod->has_running_sidecar = true;
    } else if (role == ROLE_INIT) {
        pod->has_running_init = true;
        note_init_progress(pod, time_at(reader, running, "startedAt"));
    }
}

static bool rule_matches(Span rule, int64_t exit_code) {
    Span codes = json_slice_get(rule, "exitCodes");
    bool is_listed = false;
    for (JsonSlice each = json_slice_open(json_slice_get(codes, "values")); json_slice_next(&each);)
        is_listed |= int_of(each.value) == exit_code;
    return is_listed == is_text(json_slice_get(codes, "operator"), "In");
}

// What the kubelet will do after this exit. Every action of a rule is a restart.
static bool will_restart(const DigestReader *reader, ContainerRole role, const char *name,
                         int64_t exit_code) {
    bool always = reader->pod->restarts_always, on_failure = reader->pod->restarts_on_failure;
    for (size_t i = 0; i < reader->policies.count; i++) {
        const OwnPolicy *own = &reader->policies.items[i];
        if (!text_equal(own->container, name))
            continue;
        for (JsonSlice rule = json_slice_open(own->rules); json_slice_next(&rule);)
            if (rule_matches(rule.value, exit_code))
                return true;
        always = is_text(own->policy, "Always");
        on_failure = is_text(own->policy, "OnFailure");
    }
    if (exit_code)
        return always || on_failure || reader->may_restart_all;
    return always && role != ROLE_INIT;
}

static void read_terminated(const DigestReader *reader, ContainerRole role, const char *name,
                            Span terminated, bool has_ended_before) {
    PodDigest *pod = reader->pod;
    // When a pod ends, the kubelet gives this state to containers that it never created too.
    Span reason = json_slice_get(terminated, "reason");
    bool is_unknown = is_text(reason, "ContainerStatusUnknown");
    pod->has_started_any |= !is_unknown;
    int64_t exit_code = int_of(json_slice_get(terminated, "exitCode"));
    bool has_failed = exit_code != 0;
    // A container's own exit with this code has the reason Error.
    if (is_text(reason, "Unknown") && exit_code == UNKNOWN_EXIT_CODE)
        pod->was_node_restarted = is_unknown = true;
    if (pod->phase == POD_UNFINISHED && will_restart(reader, role, name, exit_code)) {
        if (has_ended_before || (has_failed && role != ROLE_SIDECAR))
            note_blocked(reader, name, CRASH_LOOP, terminated);
    } else if (role == ROLE_INIT) {
        note_init_progress(pod, time_at(reader, terminated, "finishedAt"));
        if (has_failed && !is_unknown && !pod->init_failure)
            pod->init_failure = read_exit(reader, name, terminated);
    } else if (role != ROLE_SIDECAR) {
        pod->ended_count++;
        if (role == ROLE_MAIN && !is_unknown)
            pod->main_exit = read_exit(reader, name, terminated);
        if (role == ROLE_HELPER)
            pod->helper_exit = read_exit(reader, name, terminated);
        pod->is_main_lost |= role == ROLE_MAIN && is_unknown;
    }
}

static ContainerRole role_of(const DigestReader *reader, const char *name, bool is_init) {
    if (is_init)
        return text_list_has(&reader->sidecars, name) ? ROLE_SIDECAR : ROLE_INIT;
    if (text_equal(name, HELPER_CONTAINER))
        return ROLE_HELPER;
    return text_equal(name, MAIN_CONTAINER) ? ROLE_MAIN : ROLE_OTHER;
}

static void read_statuses(const DigestReader *reader, Span statuses, bool are_init) {
    for (JsonSlice each = json_slice_open(statuses); json_slice_next(&each);) {
        const char *name = text_at(reader, each.value, "name");
        ContainerRole role = role_of(reader, name, are_init);
        Span last_exit = json_slice_get(json_slice_get(each.value, "lastState"), "terminated");
        reader->pod->has_started_any |= last_exit.length > 0;
        reader->pod->has_helper |= role == ROLE_HELPER;
        reader->pod->restart_count += (uint16_t)int_of(json_slice_get(each.value, "restartCount"));

        JsonSlice state = json_slice_open(json_slice_get(each.value, "state"));
        if (!json_slice_next(&state))
            continue;
        if (span_is(state.key, "running")) {
            read_running(reader, role, state.value);
            reader->pod->is_fetching |= are_init && text_equal(name, FETCH_CONTAINER);
            if (last_exit.length && !span_is(json_slice_get(each.value, "ready"), "true"))
                note_blocked(reader, name, CRASH_LOOP, last_exit);
        } else if (span_is(state.key, "terminated")) {
            read_terminated(reader, role, name, state.value, last_exit.length > 0);
        } else {
            read_waiting(reader, name, state.value, last_exit);
        }
    }
}

static void read_status(const DigestReader *reader, Span status) {
    PodDigest *pod = reader->pod;
    Span init_statuses = {0};
    Span statuses = {0};
    for (JsonSlice each = json_slice_open(status); json_slice_next(&each);) {
        if (span_is(each.key, "phase") && is_text(each.value, "Succeeded"))
            pod->phase = POD_SUCCEEDED;
        else if (span_is(each.key, "phase") && is_text(each.value, "Failed"))
            pod->phase = POD_FAILED;
        else if (span_is(each.key, "reason"))
            pod->cause = read_cause(reader, status, NULL);
        else if (span_is(each.key, "observedGeneration"))
            pod->observed_generation = int_of(each.value);
        else if (span_is(each.key, "podIP"))
            pod->address = json_parse_string(reader->arena, each.value);
        else if (span_is(each.key, "startTime"))
            pod->accepted_at = time_parse(json_parse_string(reader->scratch, each.value));
        else if (span_is(each.key, "conditions"))
            read_conditions(reader, each.value);
        else if (span_is(each.key, "initContainerStatuses"))
            init_statuses = each.value;
        else if (span_is(each.key, "containerStatuses"))
            statuses = each.value;
    }
    read_statuses(reader, init_statuses, true);
    read_statuses(reader, statuses, false);
}

const PodMemory *pod_admitted_memory(const Object *pod) {
    return ((const PodDigest *)pod->digest)->memory;
}

bool exit_may_lack_memory(const Exit *ending) {
    return ending &&
           (text_equal(ending->reason, "OOMKilled") || ending->exit_code == KILLED_EXIT_CODE);
}

void pod_digest(Arena *arena, Arena *scratch, Object *object) {
    DigestReader reader = {arena, scratch, ARENA_NEW(arena, PodDigest)};
    read_spec(&reader, object->spec);
    read_status(&reader, object->status);
    if (object_label(object, LABEL_WARM) || exit_may_lack_memory(reader.pod->main_exit) ||
        exit_may_lack_memory(reader.pod->init_failure)) {
        PodMemory memory = pod_memory_of(json_parse_or_null(scratch, object->spec));
        reader.pod->memory = arena_copy(arena, &memory, sizeof memory);
    }
    object->digest = reader.pod;
    object->spec = object->status = (Span){0};

    const char *pipeline_uid = object_label(object, LABEL_WORKERS);
    if (pipeline_uid)
        object_link(arena, object,
                    (Reference){KIND_PIPELINE, object_label(object, LABEL_PIPELINE), pipeline_uid});
}

static const PodDigest *facts(const Object *pod) {
    return pod->digest;
}

const char *pod_node(const Object *pod) {
    return facts(pod)->node;
}

const char *pod_address(const Object *pod) {
    return facts(pod)->address;
}

bool pod_is_ready(const Object *pod) {
    return facts(pod)->is_ready && facts(pod)->phase == POD_UNFINISHED && !object_is_deleting(pod);
}

bool pod_has_logs(const Object *pod) {
    return facts(pod)->has_started_any;
}

int64_t pod_grace_ms(const Object *pod) {
    return facts(pod)->grace_s * SECOND_MS;
}

bool pod_is_finished(const Object *pod) {
    return facts(pod)->phase != POD_UNFINISHED;
}

bool pod_has_stopped(const Object *pod) {
    const PodDigest *digest = facts(pod);
    if (digest->phase != POD_UNFINISHED)
        return true;
    if (digest->has_running)
        return false;
    // A pod that is being deleted can no longer be bound. One on a node is the kubelet's to report
    // on, even after a forced delete.
    if (!digest->node && object_is_deleting(pod))
        return true;
    return digest->init_failure ||
           (digest->ended_count > 0 && digest->ended_count >= digest->container_count);
}

bool pod_needs_deadline(const Object *pod) {
    const PodDigest *digest = facts(pod);
    return digest->main_exit && digest->phase == POD_UNFINISHED && !object_is_deleting(pod) &&
           digest->ended_count < digest->container_count && !digest->is_helper_running &&
           digest->active_deadline_s != POD_STOP_DEADLINE_S &&
           !pod_is_past_deadline(digest, digest->main_exit->finished_at);
}

bool pod_is_past_deadline(const PodDigest *pod, WallTime time) {
    return pod->active_deadline_s && time_is_set(pod->accepted_at) &&
           time_reached(time, time_add(pod->accepted_at, pod->active_deadline_s * SECOND_MS));
}

WallTime pod_stuck_at(const Object *pod) {
    if (!object_is_deleting(pod))
        return (WallTime){0};
    WallTime noted = time_parse(object_annotation(pod, ANNOTATION_STUCK));
    return time_is_set(noted) ? noted : time_add(pod->deletion_at, STUCK_TERMINATING_MS);
}
