#include "view/object_views.h"

#include "view/objects.h"

static const char *cause_in(Arena *arena, const Json *holder) {
    return cause_text(
        arena, (Cause){json_get_string(holder, "reason"), json_get_string(holder, "message")});
}

static Heading heading_from_status(const Json *object) {
    return heading_of(object, string_at(object, "status.phase"));
}

static Advice advice_for_object(Arena *arena, const Json *object) {
    const Json *status = json_get(object, "status");
    Advice advice = {0};
    const char *cause = cause_in(arena, status);
    if (*cause)
        advice_add(arena, &advice, cause, phase_view(json_get_string(status, "phase")).health);
    if (json_get_int(status, "observedGeneration", -1) < 0)
        advice_add(arena, &advice, "No operator has seen it yet.", HEALTH_NEEDS_ATTENTION);
    if (is_suspended(object)) {
        Explanation *explanation = advice_add(arena, &advice, NULL, HEALTH_NEEDS_ATTENTION);
        VECTOR_PUSH(arena, &explanation->commands,
                    text_format(arena, "pawl resume %s/%s", kind_word(arena, kind_of(object)),
                                name_of(object)));
    }
    return advice;
}

static TriggerView trigger_view(Arena *arena, const Json *pipeline, const Json *trigger) {
    TriggerView view = {.upstream = string_at(trigger, "upstream.pipeline"),
                        .joined = json_texts(arena, json_path(trigger, "upstream.all")),
                        .schedule = text_or(string_at(trigger, "cron.schedule"), ""),
                        .time_zone = text_or(string_at(trigger, "cron.timeZone"), "UTC"),
                        .key = string_at(trigger, "upstream.key")};
    if (json_get(trigger, "when"))
        view.when = text_from_span(arena, json_as_text(arena, json_get(trigger, "when")));
    if (json_get(trigger, "webhook"))
        view.hook_path =
            text_format(arena, "/hooks/%s/%s",
                        text_or(string_at(pipeline, "metadata.namespace"), ""), name_of(pipeline));
    return view;
}

static JoinKeyView join_key_view(Arena *arena, const Json *entry) {
    JoinKeyView view = {json_get_string(entry, "key"), json_get_time(entry, "at"),
                        .awaited = json_texts(arena, json_get(entry, "waitingFor"))};
    for (JsonMember each = json_members(json_get(entry, "outputs")); json_next(&each);)
        VECTOR_PUSH(arena, &view.succeeded, each.key);
    return view;
}

BackfillView backfill_view(const Json *pipeline) {
    const Json *request = json_path(pipeline, "spec.backfill");
    const Json *progress = request ? json_path(pipeline, "status.backfill") : NULL;
    return (BackfillView){.phase = json_get_string(progress, "phase"),
                          .from = text_or(json_get_string(request, "from"), ""),
                          .to = text_or(json_get_string(request, "to"), ""),
                          .message = json_get_string(progress, "message"),
                          .ticks = json_get_int(progress, "ticks", 0),
                          .succeeded = json_get_int(progress, "succeeded", 0),
                          .failed = json_get_int(progress, "failed", 0),
                          .skipped = json_get_int(progress, "skipped", 0),
                          .suspended_downstream = json_get(progress, "suspendedDownstream")};
}

static ConcurrencyView concurrency_view(const Json *concurrency) {
    return (ConcurrencyView){.is_set = json_count(concurrency) > 0,
                             .limit = json_get_int(concurrency, "limit", 1),
                             .policy = text_or(json_get_string(concurrency, "policy"), "Wait"),
                             .key = json_get_string(concurrency, "key")};
}

PipelineView pipeline_view(Arena *arena, const Json *pipeline, const Json *runs, WallTime now) {
    const Json *status = json_get(pipeline, "status");
    const Json *dropped = json_get(status, "dropped");
    PipelineView view = {
        .heading = heading_from_status(pipeline),
        .active_runs = json_get_int(status, "active", 0),
        .concurrency = concurrency_view(json_path(pipeline, "spec.concurrency")),
        .backfill = backfill_view(pipeline),
        .next_tick = json_get_time(status, "nextTick"),
        .has_workers = json_get(status, "workers") != NULL,
        .workers_state = text_or(string_at(status, "workers.state"), ""),
        .workers_ready = text_or(string_at(status, "workers.ready"), "0"),
        .dropped_firings = json_get_int(dropped, "count", 0),
        .last_drop = dropped ? cause_in(arena, dropped) : NULL,
        .advice = advice_for_object(arena, pipeline),
        .runs = run_summaries(arena, runs, now),
    };
    const Json *triggers = json_path(pipeline, "spec.triggers");
    for (size_t i = 0; i < json_count(triggers); i++)
        VECTOR_PUSH(arena, &view.triggers, trigger_view(arena, pipeline, json_at(triggers, i)));
    const Json *keys = json_get(status, "joinKeys");
    for (size_t i = 0; i < json_count(keys); i++)
        if (json_has(json_at(keys, i), "waitingFor"))
            VECTOR_PUSH(arena, &view.waiting_keys, join_key_view(arena, json_at(keys, i)));
    return view;
}

static RoleView role_view(const Json *role, const Json *statuses) {
    const char *name = text_or(json_get_string(role, "name"), "");
    const Json *status = json_find(statuses, "name", name);
    const char *last_failure = json_get_string(status, "lastFailure");
    return (RoleView){.name = name,
                      .ready = json_get_int(status, "ready", 0),
                      .replicas = json_get_int(role, "replicas", 1),
                      .failures = json_get_int(status, "failures", last_failure ? 1 : 0),
                      .is_critical = json_bool(json_get(role, "critical"), true),
                      .last_failure = last_failure};
}

EnvironmentView environment_view(Arena *arena, const Json *environment, WallTime now) {
    const Json *status = json_get(environment, "status");
    EnvironmentView view = {.heading = heading_from_status(environment),
                            .desired_state = text_or(string_at(environment, "spec.state"), ""),
                            .advice = advice_for_object(arena, environment)};
    if (text_equal(json_get_string(status, "phase"), "Error")) {
        Explanation *explanation = advice_add(arena, &view.advice, NULL, HEALTH_BAD);
        VECTOR_PUSH(arena, &explanation->remedies, "Mend the cause, then change spec.restart.");
    }
    const Json *roles = json_path(environment, "spec.roles");
    for (size_t i = 0; i < json_count(roles); i++)
        VECTOR_PUSH(arena, &view.roles, role_view(json_at(roles, i), json_get(status, "roles")));
    const Json *hook_runs = json_get(status, "hookRuns");
    for (size_t i = json_count(hook_runs); i-- > 0;) {
        const Json *run = json_at(hook_runs, i);
        VECTOR_PUSH(arena, &view.hook_runs,
                    (HookRunView){json_get_string(run, "hook"), json_get_string(run, "workflow"),
                                  phase_view(text_or(json_get_string(run, "phase"), "Running"))});
    }
    const Json *runs = json_get(status, "runs");
    for (size_t i = json_count(runs); i-- > 0;) {
        const Json *run = json_at(runs, i);
        Interval interval =
            interval_of(json_get_time(run, "startedAt"), json_get_time(run, "finishedAt"), now);
        VECTOR_PUSH(
            arena, &view.runs,
            (EnvironmentRunView){json_get_int(run, "number", 0), interval, cause_in(arena, run)});
    }
    return view;
}

static int64_t count_words(const char *text) {
    int64_t count = 0;
    Span word;
    for (Span rest = span_of(text); span_split(&rest, ' ', &word);)
        count++;
    return count;
}

QueueView queue_view(Arena *arena, const Json *queue) {
    QueueView view = {.heading = heading_from_status(queue),
                      .slots = json_int(json_path(queue, "spec.slots"), 1),
                      .used = json_int(json_path(queue, "status.used"), 0),
                      .waiting = json_int(json_path(queue, "status.waiting"), 0),
                      .is_suspended = is_suspended(queue),
                      .advice = advice_for_object(arena, queue)};
    const Json *holders = json_path(queue, "status.holders");
    for (size_t i = 0; i < json_count(holders); i++) {
        const Json *holder = json_at(holders, i);
        VECTOR_PUSH(arena, &view.holders,
                    (HolderView){json_get_string(holder, "workflow"),
                                 json_get_string(holder, "key"),
                                 count_words(json_get_string(holder, "tickets"))});
    }
    return view;
}
