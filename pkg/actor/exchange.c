// An actor's requests, how long it bears their trouble, and how it ends.
#include "actor/state.h"
#include "base/http_status.h"
#include "kube/backoff.h"

#define FOR_EVER INT64_MAX
// An API server that has just started refuses what it will allow once it has read its roles.
#define WARM_UP_MS (30 * SECOND_MS)
// A kind whose CRD the step before has made may not be served yet.
#define NEW_KIND_PATIENCE_MS (5 * SECOND_MS)

enum {
    FIRST_BACKOFF_MS = 200,
    LONGEST_BACKOFF_MS = 5000,
};

void actor_say(Actor *actor, const char *format, ...) {
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    va_list arguments;
    va_start(arguments, format);
    const char *line = text_vformat(scratch, format, arguments);
    va_end(arguments);
    actor->hooks.say(actor->hooks.context, text_printable(scratch, span_of(line)));
    arena_free(scratch);
}

void actor_enter(Actor *actor, Stage *stage, int64_t delay_ms) {
    actor->next = stage;
    actor->io->timer_start(actor->io, actor->timer, delay_ms);
}

void actor_finish(Actor *actor, HelperReport report) {
    kube_watch_free(actor->watch);
    kube_cancel(actor->call);
    actor->watch = NULL;
    actor->call = NULL;
    actor->is_done = true;
    report.has_run = actor->may_have_made;
    actor->hooks.on_done(actor->hooks.context, &report);
}

void actor_end(Actor *actor, const char *reason, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = text_vformat(actor->arena, format, arguments);
    va_end(arguments);
    actor_finish(actor, (HelperReport){REPORT_DONE, reason, message});
}

void actor_refused(Actor *actor, const KubeResponse *response) {
    actor_end(actor, REASON_OBJECT_REFUSED, "%s", response->error.message);
}

static int64_t now_ms(const Actor *actor) {
    return actor->io->monotonic_time(actor->io).ms;
}

static int64_t patience_ms(const Actor *actor, const KubeResponse *response) {
    ErrorKind error = response->error.kind;
    bool is_warming_up = actor->has_seen_outage && now_ms(actor) - actor->outage_at.ms < WARM_UP_MS;
    // This is how the server refuses to apply a field that the kind does not have.
    if (text_contains(response->error.message, "failed to create typed patch object"))
        return 0;
    if (response->status == HTTP_SERVER_ERROR && error == ERROR_UNKNOWN)
        return 5 * MINUTE_MS; // etcd or a webhook may be down
    if (response->status == HTTP_UNAUTHORIZED || response->is_misconfigured)
        return MINUTE_MS;
    if (error == ERROR_UNKNOWN || error == ERROR_THROTTLED)
        return FOR_EVER;
    // A 404 that is no Status is about the kind, and not the object.
    bool is_unserved = error == ERROR_NOT_FOUND && (actor->watch || !actor->kind.plural ||
                                                    !text_equal(response->reason, "NotFound"));
    if ((response->status == HTTP_FORBIDDEN || is_unserved) &&
        (is_warming_up || (actor->watch && actor->has_watched)))
        return WARM_UP_MS;
    return is_unserved ? NEW_KIND_PATIENCE_MS : 0;
}

bool actor_bears(Actor *actor, const KubeResponse *response) {
    int64_t limit_ms = patience_ms(actor, response);
    if (limit_ms == FOR_EVER) {
        actor->has_seen_outage = true;
        actor->outage_at.ms = now_ms(actor);
    }
    if (!actor->is_refused)
        actor->refused_at.ms = now_ms(actor);
    actor->is_refused = limit_ms != FOR_EVER;
    if (actor->is_refused && now_ms(actor) - actor->refused_at.ms >= limit_ms)
        return false;
    if (!actor->failures)
        actor_say(actor, "will try again: %s", response->error.message);
    actor->failures = MIN(actor->failures + 1, 100);
    return true;
}

void actor_recover(Actor *actor) {
    actor->failures = 0;
    actor->is_refused = false;
}

static void on_response(void *context, const KubeResponse *response) {
    Actor *actor = context;
    ErrorKind error = response->error.kind;
    actor->call = NULL;
    actor->may_have_made |= actor->is_creating && (!error || error == ERROR_UNKNOWN);
    if (actor->is_stopping) {
        actor_stop(actor);
        return;
    }
    if (error && actor_bears(actor, response)) {
        int64_t wait_ms =
            backoff_ms(actor->io, actor->failures, FIRST_BACKOFF_MS, LONGEST_BACKOFF_MS);
        actor_enter(actor, actor->again, MAX(wait_ms, response->retry_after_ms));
        return;
    }
    // The read between two tries of a write says nothing of that write's trouble.
    if (actor->is_writing || !actor->has_written)
        actor_recover(actor);
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    actor->on_reply(actor, scratch, response);
    arena_free(scratch);
}

void actor_send(Actor *actor, KubeRequest request, ReplyHandler *on_reply, Stage *again) {
    request.other_kind = &actor->kind;
    request.namespace = actor->namespace;
    request.context = actor;
    request.on_done = on_response;
    actor->is_writing = request.method != KUBE_GET;
    actor->is_creating = false;
    actor->has_written |= actor->is_writing;
    actor->on_reply = on_reply;
    actor->again = again;
    actor->call = kube_send(actor->client, &request);
}

void actor_stop(Actor *actor) {
    actor->is_stopping = true;
    if (!actor->is_done && !(actor->call && actor->is_writing))
        actor_finish(actor, (HelperReport){REPORT_RUNNING});
}
