#include "runtime/lease.h"

#include "base/hash.h"

#include <inttypes.h>
#include <string.h>

enum {
    DURATION_S = 15,
    LONGEST_DURATION_S = 3600,
    RENEW_DEADLINE_MS = 10000,
    RENEW_PERIOD_MS = 2000,
    READ_PERIOD_MS = 1000,
    CALL_TIMEOUT_MS = 5000,
    // An outage kept the holder from renewing too, so afterwards it gets this long to do so.
    OUTAGE_GRACE_MS = 5000,
    NAME_HASH_DIGITS = 10,
};

struct Lease {
    Arena *arena;
    Io *io;
    KubeClient *client;
    const Logger *logger;
    const char *namespace, *name, *identity;
    void (*on_event)(void *context, LeaseEvent event);
    void *context;
    IoTimer *announcer;
    bool is_unannounced[LEASE_CHANGED + 1]; // by event

    IoTimer *timer; // vital
    KubeCall *call;
    KubeMethod method;
    MonotonicTime sent_at;

    Arena *record_arena;
    const Json *record; // as last seen
    bool is_current;    // no call has failed since
    MonotonicTime heard_at, free_at;

    bool is_leader, is_following, is_releasing;
    bool has_claimed; // a write was sent, so the Lease may be ours whatever came back
    MonotonicTime renewed_at;
    Error trouble;
};

static void on_response(void *context, const KubeResponse *response);

const char *lease_name_for(Arena *arena, const TextList *namespaces) {
    if (!namespaces->count)
        return "pawl-operator";
    TextList sorted = {0};
    for (size_t i = 0; i < namespaces->count; i++)
        VECTOR_PUSH(arena, &sorted, namespaces->items[i]);
    text_list_sort(&sorted);
    Builder all = {.arena = arena};
    for (size_t i = 0; i < namespaces->count; i++)
        builder_format(&all, "%s,", sorted.items[i]);
    return text_format(arena, "pawl-operator-%s",
                       hash_hex(arena, span_of(builder_text(&all)), NAME_HASH_DIGITS));
}

static int64_t now_ms(const Lease *lease) {
    return lease->io->monotonic_time(lease->io).ms;
}

static const char *holder(const Lease *lease) {
    return json_string(json_path(lease->record, "spec.holderIdentity"));
}

static bool is_mine(const Lease *lease) {
    return text_equal(holder(lease), lease->identity);
}

// The Lease is renewed even during a round, when the runtime cannot be changed. So events wait for
// an ordinary timer.
static void announce(Lease *lease, LeaseEvent event) {
    lease->is_unannounced[event] = true;
    lease->io->timer_start(lease->io, lease->announcer, 0);
}

static void deliver_events(void *context) {
    Lease *lease = context;
    for (LeaseEvent event = LEASE_WON; event <= LEASE_CHANGED; event++) {
        if (!lease->is_unannounced[event])
            continue;
        lease->is_unannounced[event] = false;
        lease->on_event(lease->context, event);
    }
}

static void send_call(Lease *lease, KubeMethod method, Span body) {
    lease->method = method;
    lease->sent_at.ms = now_ms(lease);
    lease->call = kube_send(lease->client, &(KubeRequest){
                                               .method = method,
                                               .kind = KIND_LEASE,
                                               .namespace = lease->namespace,
                                               .name = method == KUBE_POST ? NULL : lease->name,
                                               .body = body,
                                               .lane = HTTP_LANE_LEASE,
                                               .is_single_try = true,
                                               .timeout_ms = CALL_TIMEOUT_MS,
                                               .context = lease,
                                               .on_done = on_response,
                                           });
}

// Takes, renews or releases it. A PUT carries the version that was last seen.
static void send_write(Lease *lease, KubeMethod method) {
    Arena *arena = arena_new(ARENA_UNLIMITED);
    Json *record = method == KUBE_PUT
                       ? json_shallow_copy(arena, lease->record)
                       : object_new(arena, KIND_LEASE, lease->namespace, lease->name);
    Json *spec = json_edit_object(record, "spec");
    const char *now = time_format_micro(arena, lease->io->wall_time(lease->io));
    if (method == KUBE_POST || !is_mine(lease)) {
        json_put_string(spec, "acquireTime", now);
        json_set_int(spec, "leaseTransitions", json_get_int(spec, "leaseTransitions", -1) + 1);
    }
    json_put_string(spec, "renewTime", now);
    json_put_string(spec, "holderIdentity", lease->is_releasing ? NULL : lease->identity);
    json_set_int(spec, "leaseDurationSeconds", lease->is_releasing ? 1 : DURATION_S);
    lease->has_claimed = true;
    send_call(lease, method, span_of(json_encode(arena, record)));
    arena_free(arena);
}

static void on_timer(void *context) {
    Lease *lease = context;
    if (lease->is_current && is_mine(lease))
        send_write(lease, KUBE_PUT);
    else
        send_call(lease, KUBE_GET, (Span){0});
    announce(lease, LEASE_CHANGED);
}

static void go_on_after(Lease *lease, int64_t delay_ms) {
    lease->io->timer_start(lease->io, lease->timer, delay_ms);
    announce(lease, LEASE_CHANGED);
}

static void note_answer(Lease *lease) {
    int64_t now = now_ms(lease);
    if (lease->record && now - lease->heard_at.ms > OUTAGE_GRACE_MS)
        lease->free_at.ms = MAX(lease->free_at.ms, now + OUTAGE_GRACE_MS);
    lease->heard_at.ms = now;
}

static void observe(Lease *lease, Span text) {
    Arena *arena = arena_new(ARENA_UNLIMITED);
    const Json *record = json_parse_or_null(arena, text);
    const Json *spec = json_get(record, "spec");
    const char *new_holder = json_get_string(spec, "holderIdentity");
    if (!json_equal(spec, json_get(lease->record, "spec"))) {
        int64_t duration_s = json_get_int(spec, "leaseDurationSeconds", DURATION_S);
        lease->free_at.ms = now_ms(lease) + MIN(duration_s, LONGEST_DURATION_S) * SECOND_MS;
    }
    if (!text_is_empty(new_holder) && !text_equal(new_holder, holder(lease)) &&
        !text_equal(new_holder, lease->identity) && !lease->is_leader)
        LOG(lease->logger, LOG_INFO, "standing by", "leader", new_holder);
    arena_free(lease->record_arena);
    lease->record_arena = arena;
    lease->record = record;
    lease->is_current = true;
}

static void on_written(Lease *lease) {
    if (!is_mine(lease)) {
        lease->is_leader = false;
        announce(lease, lease->is_releasing ? LEASE_RELEASED : LEASE_LOST);
        return;
    }
    // A renewal that was accepted proves that nobody came between, however late it is.
    bool is_won = !lease->is_leader || lease->method == KUBE_POST;
    lease->is_leader = true;
    lease->is_following = false;
    lease->renewed_at = lease->sent_at;
    lease->trouble.kind = ERROR_NONE;
    if (is_won && !lease->is_releasing) {
        LOG(lease->logger, LOG_INFO, "leading", "lease", lease->name, "namespace", lease->namespace,
            "identity", lease->identity);
        announce(lease, LEASE_WON);
    }
    go_on_after(lease, lease->is_releasing ? 0 : RENEW_PERIOD_MS);
}

// Deleting a Lease does not stop its holder, so one that has vanished is waited out as well.
static void on_read(Lease *lease, bool exists) {
    bool is_free =
        text_is_empty(holder(lease)) || is_mine(lease) || now_ms(lease) >= lease->free_at.ms;
    if (lease->is_releasing && !(exists && is_mine(lease))) {
        announce(lease, LEASE_RELEASED);
    } else if (lease->is_leader && !is_mine(lease)) {
        lease->is_leader = false;
        LOG(lease->logger, LOG_ERROR, "lost the Lease", "leader", holder(lease));
        announce(lease, LEASE_LOST);
    } else if (is_free) {
        send_write(lease, exists ? KUBE_PUT : KUBE_POST);
    } else {
        lease->is_following = true;
        lease->trouble.kind = ERROR_NONE;
        go_on_after(lease, READ_PERIOD_MS);
    }
}

static void on_failure(Lease *lease, const KubeResponse *response) {
    const Error *error = &response->error;
    lease->is_current = false;
    bool is_race = error->kind == ERROR_CONFLICT || error->kind == ERROR_EXISTS ||
                   (error->kind == ERROR_NOT_FOUND && lease->method == KUBE_PUT);
    if (!is_race) {
        bool is_setup = response->status == 403 || response->status == 404;
        error_set(&lease->trouble, response->is_misconfigured ? ERROR_INVALID : error->kind,
                  "cannot use the Lease %s/%s: %s%s", lease->namespace, lease->name, error->message,
                  is_setup ? "; see --lease-namespace and manifests/operator-rbac.yaml" : "");
    }
    go_on_after(lease, is_race ? 0 : READ_PERIOD_MS);
}

static void on_response(void *context, const KubeResponse *response) {
    Lease *lease = context;
    lease->call = NULL;
    ErrorKind error = response->error.kind;
    if (error != ERROR_NONE && !(error == ERROR_NOT_FOUND && lease->method == KUBE_GET)) {
        on_failure(lease, response);
        return;
    }
    if (error == ERROR_NONE)
        observe(lease, response->body);
    note_answer(lease);
    if (lease->method == KUBE_GET)
        on_read(lease, error == ERROR_NONE);
    else
        on_written(lease);
}

Lease *lease_new(KubeClient *client, const RuntimeOptions *options,
                 void (*on_event)(void *context, LeaseEvent event), void *context) {
    Arena *arena = arena_new(ARENA_UNLIMITED);
    Io *io = options->io;
    Lease *lease = ARENA_NEW(arena, Lease);
    *lease = (Lease){arena, io, client, options->logger, .on_event = on_event, .context = context};
    lease->namespace =
        text_or(options->lease_namespace, text_or(options->config->namespace, "default"));
    lease->name = lease_name_for(arena, &options->namespaces);
    lease->identity =
        text_format(arena, "%s_%016" PRIx64, text_or(options->host_name, "pawl"), io->random(io));
    lease->announcer = io->timer_new(io, deliver_events, lease);
    lease->timer = io->vital_timer_new(io, on_timer, lease);
    io->timer_start(io, lease->timer, 0);
    return lease;
}

void lease_free(Lease *lease) {
    if (!lease)
        return;
    kube_cancel(lease->call);
    lease->io->timer_free(lease->io, lease->timer);
    lease->io->timer_free(lease->io, lease->announcer);
    arena_free(lease->record_arena);
    arena_free(lease->arena);
}

bool lease_is_held(const Lease *lease) {
    return lease->is_leader && !lease->is_unannounced[LEASE_WON] &&
           now_ms(lease) - lease->renewed_at.ms < RENEW_DEADLINE_MS;
}

bool lease_is_following(const Lease *lease) {
    return lease->is_following;
}

const Error *lease_trouble(const Lease *lease) {
    return lease->trouble.kind == ERROR_NONE ? NULL : &lease->trouble;
}

void lease_release(Lease *lease) {
    lease->is_releasing = true;
    if (!lease->has_claimed)
        announce(lease, LEASE_RELEASED);
    else if (!lease->call)
        lease->io->timer_start(lease->io, lease->timer, 0);
}
