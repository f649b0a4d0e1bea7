#include "kube/client.h"

#include "base/hash.h"
#include "base/memory.h"
#include "kube/credentials.h"
#include "kube/wire.h"

#include <stdlib.h>
#include <uthash.h>
#include <utlist.h>

#define DEFAULT_QPS 2000.0
#define DEFAULT_TIMEOUT_MS (40 * SECOND_MS) // the server gives up on a write after 34 s
#define LONGEST_RETRY_WAIT_MS (32 * SECOND_MS)

enum {
    DEFAULT_IN_FLIGHT = 32,
    // Enough to keep a server busy. More would only queue there, where others cannot overtake.
    IN_FLIGHT_PER_FLOW = 12,
    RELAYED_IN_FLIGHT = 256,
    DEFAULT_BODY_BYTES = 16 << 20,
    MOST_TRIES = 5,
    REMEMBERED_WARNINGS = 64,
};

// Calls that wait for their turn together.
typedef struct Flow {
    uint64_t id;
    KubeCall *calls;
    size_t count;
    struct Flow *prev, *next;
    UT_hash_handle hh;
} Flow;

// Slots, and the flows that wait for one.
typedef struct {
    Flow *flows_by_id, *turns;
    size_t slots, slots_per_flow, slots_used;
} Pool;

typedef enum {
    CALL_QUEUED,   // in a flow
    CALL_ADMITTED, // has had its turn, and needs only credentials
    CALL_SENT,
    CALL_RESTING, // before another try
    CALL_REFUSED, // never sent; its timer will say so
} CallState;

struct KubeCall {
    KubeClient *client;
    Arena *arena;
    KubeRequest request; // its names are in the URL, and no longer valid
    const char *url, *accept_header;
    KubeExchange exchange;

    CallState state;
    KubeCall **list; // the one that it is in
    Pool *pool;
    Flow *flow;
    bool holds_slot;
    int tries;
    uint64_t generation; // of the credentials that it was sent with
    MonotonicTime sent_at;
    IoCall *transfer;
    IoTimer *timer;
    KubeResponse *refusal;
    KubeCall *prev, *next;
};

struct KubeClient {
    Io *io;
    const Logger *logger;
    const KubeConfig *config;
    KubeClientOptions options;
    Arena *arena;
    const char *agent_header;
    Credentials *credentials;
    IoTimer *dispatcher;

    // What the server relays to a pod or a kubelet can hang for its whole timeout, so it is apart.
    Pool direct, relayed;
    bool is_relayed_next; // to get a token
    KubeCall *admitted, *under_way;
    size_t queued_count;
    double tokens;
    MonotonicTime refilled_at;
    uint64_t warnings[REMEMBERED_WARNINGS];
};

static void dispatch_soon(void *context) {
    KubeClient *client = context;
    client->io->timer_start(client->io, client->dispatcher, 0);
}

static void leave_list(KubeCall *call) {
    KubeClient *client = call->client;
    if (call->list)
        DL_DELETE(*call->list, call);
    call->list = NULL;
    Flow *flow = call->flow;
    if (!flow)
        return;
    call->flow = NULL;
    client->queued_count--;
    if (!--flow->count) {
        HASH_DEL(call->pool->flows_by_id, flow);
        DL_DELETE(call->pool->turns, flow);
        free(flow);
    }
}

static Flow *flow_with_id(Pool *pool, uint64_t id) {
    Flow *flow = NULL;
    HASH_FIND(hh, pool->flows_by_id, &id, sizeof id, flow);
    if (!flow) {
        flow = memory_alloc(sizeof *flow);
        flow->id = id;
        HASH_ADD(hh, pool->flows_by_id, id, sizeof id, flow);
        DL_APPEND(pool->turns, flow);
    }
    return flow;
}

static void enter(KubeCall *call, CallState state) {
    KubeClient *client = call->client;
    leave_list(call);
    call->state = state;
    call->list = state == CALL_ADMITTED ? &client->admitted : &client->under_way;
    if (state == CALL_QUEUED) {
        call->flow = flow_with_id(call->pool, call->request.flow);
        call->list = &call->flow->calls;
        call->flow->count++;
        client->queued_count++;
    }
    DL_APPEND(*call->list, call);
}

// Takes the call out of the client, leaving only its memory.
static void detach(KubeCall *call) {
    KubeClient *client = call->client;
    leave_list(call);
    if (call->transfer)
        client->io->cancel(client->io, call->transfer);
    if (call->timer)
        client->io->timer_free(client->io, call->timer);
    if (call->holds_slot) {
        call->pool->slots_used--;
        if (call->pool->turns)
            dispatch_soon(client);
    }
}

// The callback may free the client.
static void complete(KubeCall *call, const KubeResponse *response) {
    detach(call);
    if (call->request.on_done)
        call->request.on_done(call->request.context, response);
    arena_free(call->arena);
}

static void on_call_timer(void *context) {
    KubeCall *call = context;
    if (call->state == CALL_REFUSED) {
        complete(call, call->refusal);
        return;
    }
    enter(call, CALL_ADMITTED);
    dispatch_soon(call->client);
}

static void enter_for(KubeCall *call, CallState state, int64_t delay_ms) {
    Io *io = call->client->io;
    enter(call, state);
    if (!call->timer)
        call->timer = io->timer_new(io, on_call_timer, call);
    io->timer_start(io, call->timer, delay_ms);
}

static void refuse(KubeCall *call, ErrorKind kind, const char *message) {
    call->refusal = ARENA_NEW(call->arena, KubeResponse);
    *call->refusal = (KubeResponse){.reason = "", .cause = "", .body = span_of("")};
    error_set(&call->refusal->error, kind, "%s", text_printable(call->arena, span_of(message)));
    enter_for(call, CALL_REFUSED, 0);
}

static void log_warning_once(KubeCall *call, const char *warning) {
    KubeClient *client = call->client;
    uint64_t hash = hash_quick(span_of(warning));
    if (client->warnings[hash % REMEMBERED_WARNINGS] == hash)
        return;
    client->warnings[hash % REMEMBERED_WARNINGS] = hash;
    LOG(client->logger, LOG_WARN, "the API server warns", "verb", call->exchange.verb, "resource",
        kind_info(call->exchange.kind)->plural, "warning", warning);
}

// How long to wait before trying again, or -1. Only what the server did not act on is repeated.
static int64_t retry_wait_ms(KubeCall *call, const HttpResponse *reply) {
    if (reply->status == 401) {
        bool is_renewed = credentials_reject(call->client->credentials, call->generation);
        return is_renewed && call->tries == 1 ? 0 : -1;
    }
    bool is_busy =
        reply->status >= 500 && reply->retry_after_ms && call->request.method == KUBE_GET;
    if ((reply->status != 429 && !is_busy) || call->request.is_single_try ||
        call->tries >= MOST_TRIES)
        return -1;
    int64_t wait_ms =
        reply->retry_after_ms ? MIN(reply->retry_after_ms, LONGEST_RETRY_WAIT_MS) : SECOND_MS;
    Io *io = call->client->io;
    return wait_ms + (int64_t)(io->random(io) % (uint64_t)(wait_ms / 4 + 1));
}

static void on_reply(void *context, const HttpResponse *reply) {
    KubeCall *call = context;
    KubeClient *client = call->client;
    call->transfer = NULL;
    call->exchange.status = reply->status;
    call->exchange.latency_ms = client->io->monotonic_time(client->io).ms - call->sent_at.ms;
    if (client->options.on_exchange)
        client->options.on_exchange(client->options.context, &call->exchange);

    // What a pod answers says nothing about the API server.
    bool is_from_server = !text_equal(call->exchange.subresource, "proxy");
    if (is_from_server && reply->warning)
        log_warning_once(call, reply->warning);
    int64_t wait_ms = is_from_server ? retry_wait_ms(call, reply) : -1;
    if (wait_ms >= 0) {
        enter_for(call, CALL_RESTING, wait_ms); // it keeps its slot, which slows the rest too
        return;
    }
    bool expects_json = call->request.accept != KUBE_ACCEPT_ANY && !call->request.on_data;
    KubeResponse response = wire_read(call->arena, reply, expects_json);
    complete(call, &response);
}

static void on_stream_data(void *context, Span data) {
    KubeCall *call = context;
    call->request.on_data(call->request.context, data);
}

static const char *const *headers_for(KubeCall *call, const char *token) {
    KubeClient *client = call->client;
    Arena *arena = call->arena;
    TextList headers = {0};
    VECTOR_PUSH(arena, &headers, client->agent_header);
    VECTOR_PUSH(arena, &headers, call->accept_header);
    if (call->request.method != KUBE_GET)
        VECTOR_PUSH(arena, &headers, wire_content_type_header(&call->request));
    if (token)
        VECTOR_PUSH(arena, &headers, text_format(arena, "Authorization: Bearer %s", token));
    for (size_t i = 0; i < client->config->headers.count; i++)
        VECTOR_PUSH(arena, &headers, client->config->headers.items[i]);
    VECTOR_PUSH(arena, &headers, NULL);
    return headers.items;
}

static void transmit(KubeCall *call, const Identity *identity) {
    KubeClient *client = call->client;
    const KubeRequest *request = &call->request;
    if (request->method != KUBE_GET && request->lane != HTTP_LANE_LEASE &&
        client->options.may_write && !client->options.may_write(client->options.context)) {
        refuse(call, ERROR_THROTTLED, "not sent, since this process may not write now");
        return;
    }
    HttpRequest http = {
        .lane = request->lane,
        .transport = &identity->transport,
        .method = wire_method(request),
        .url = call->url,
        .headers = headers_for(call, identity->token),
        .body = request->body,
        .timeout_ms =
            request->timeout_ms || request->on_data ? request->timeout_ms : DEFAULT_TIMEOUT_MS,
        .max_body_bytes = request->max_body_bytes ? request->max_body_bytes : DEFAULT_BODY_BYTES,
        .context = call,
        .on_data = request->on_data ? on_stream_data : NULL,
        .on_done = on_reply,
    };
    enter(call, CALL_SENT);
    call->tries++;
    call->generation = identity->generation;
    call->sent_at = client->io->monotonic_time(client->io);
    call->transfer = client->io->http(client->io, &http);
}

static size_t slots_held(const KubeCall *calls, const Pool *pool, const Flow *flow) {
    size_t count = 0;
    for (; calls; calls = calls->next)
        count += calls->holds_slot && calls->pool == pool && calls->request.flow == flow->id;
    return count;
}

// The last quarter of the slots goes to flows that hold none, so that one whose calls hang cannot
// stop the others.
static Flow *next_turn(const KubeClient *client, const Pool *pool) {
    if (pool->slots_used >= pool->slots)
        return NULL;
    size_t most = pool->slots_used >= pool->slots - pool->slots / 4 ? 1 : pool->slots_per_flow;
    for (Flow *flow = pool->turns; flow; flow = flow->next)
        if (slots_held(client->admitted, pool, flow) + slots_held(client->under_way, pool, flow) <
            most)
            return flow;
    return NULL;
}

// The pools take turns too, or calls to pods that keep failing could take every token.
static Flow *next_flow(const KubeClient *client) {
    Flow *direct = next_turn(client, &client->direct);
    Flow *relayed = next_turn(client, &client->relayed);
    return relayed && (client->is_relayed_next || !direct) ? relayed : direct;
}

// Admits one call of each flow in turn, for as long as there are slots and tokens.
static void admit(KubeClient *client) {
    const KubeClientOptions *options = &client->options;
    MonotonicTime now = client->io->monotonic_time(client->io);
    double earned = (double)(now.ms - client->refilled_at.ms) * options->qps / SECOND_MS;
    client->tokens = MIN(client->tokens + earned, (double)options->burst);
    client->refilled_at = now;
    for (Flow *flow = next_flow(client); flow; flow = next_flow(client)) {
        if (client->tokens < 1) {
            double wait_ms = (1 - client->tokens) * SECOND_MS / options->qps;
            client->io->timer_start(client->io, client->dispatcher,
                                    (int64_t)MIN(wait_ms, (double)HOUR_MS) + 1);
            return;
        }
        Pool *pool = flow->calls->pool;
        client->is_relayed_next = pool == &client->direct;
        DL_DELETE(pool->turns, flow);
        DL_APPEND(pool->turns, flow);
        client->tokens--;
        pool->slots_used++;
        flow->calls->holds_slot = true;
        enter(flow->calls, CALL_ADMITTED);
    }
}

static void dispatch(void *context) {
    KubeClient *client = context;
    admit(client);
    if (!client->admitted)
        return;
    Identity identity;
    CredentialsState state = credentials_get(client->credentials, &identity);
    while (client->admitted && state != CREDENTIALS_PENDING) {
        if (state == CREDENTIALS_FAILED)
            refuse(client->admitted, ERROR_DENIED, identity.failure);
        else
            transmit(client->admitted, &identity);
    }
}

KubeCall *kube_send(KubeClient *client, const KubeRequest *request) {
    Arena *arena = arena_new(ARENA_UNLIMITED);
    KubeCall *call = ARENA_NEW(arena, KubeCall);
    *call = (KubeCall){
        .client = client,
        .arena = arena,
        .request = *request,
        .pool = request->accept == KUBE_ACCEPT_ANY ? &client->relayed : &client->direct,
        .url = wire_url(arena, client->config->server, request),
        .accept_header = wire_accept_header(request),
        .exchange = wire_exchange(request),
    };
    call->request.body.data = request->body.length ? text_from_span(arena, request->body) : "";
    if (!call->url) {
        refuse(call, ERROR_INVALID, "a name may not be empty, \".\" or \"..\", or hold a slash");
        return call;
    }
    bool skips_queue = request->lane == HTTP_LANE_LEASE || request->on_data;
    enter(call, skips_queue ? CALL_ADMITTED : CALL_QUEUED);
    dispatch_soon(client);
    return call;
}

void kube_cancel(KubeCall *call) {
    if (!call)
        return;
    detach(call);
    arena_free(call->arena);
}

bool kube_call_is_waiting(const KubeCall *call) {
    return call->state != CALL_SENT;
}

size_t kube_client_waiting(const KubeClient *client) {
    return client->queued_count;
}

size_t kube_flow_waiting(const KubeClient *client, uint64_t id) {
    const Flow *flow = NULL;
    HASH_FIND(hh, client->direct.flows_by_id, &id, sizeof id, flow);
    return flow ? flow->count : 0;
}

Io *kube_client_io(const KubeClient *client) {
    return client->io;
}

KubeClient *kube_client_new(Io *io, const Logger *logger, const KubeConfig *config,
                            KubeClientOptions options) {
    if (!(options.qps > 0))
        options.qps = DEFAULT_QPS;
    if (options.burst <= 0)
        options.burst = (int64_t)MIN(options.qps, DEFAULT_QPS) + 1;
    if (!options.max_in_flight)
        options.max_in_flight = DEFAULT_IN_FLIGHT;
    Arena *arena = arena_new(ARENA_UNLIMITED);
    KubeClient *client = ARENA_NEW(arena, KubeClient);
    *client = (KubeClient){
        .io = io,
        .logger = logger,
        .config = config,
        .options = options,
        .arena = arena,
        .agent_header =
            text_format(arena, "User-Agent: %s", text_or(options.user_agent, "pawl/" PAWL_VERSION)),
        .credentials = credentials_new(io, logger, config, dispatch_soon, client),
        .dispatcher = io->timer_new(io, dispatch, client),
        .direct = {.slots = options.max_in_flight, .slots_per_flow = IN_FLIGHT_PER_FLOW},
        .relayed = {.slots = RELAYED_IN_FLIGHT, .slots_per_flow = RELAYED_IN_FLIGHT},
        .tokens = (double)options.burst,
        .refilled_at = io->monotonic_time(io),
    };
    return client;
}

void kube_client_free(KubeClient *client) {
    if (!client)
        return;
    while (client->direct.turns)
        kube_cancel(client->direct.turns->calls);
    while (client->relayed.turns)
        kube_cancel(client->relayed.turns->calls);
    while (client->admitted)
        kube_cancel(client->admitted);
    while (client->under_way)
        kube_cancel(client->under_way);
    credentials_free(client->credentials);
    client->io->timer_free(client->io, client->dispatcher);
    arena_free(client->arena);
}
