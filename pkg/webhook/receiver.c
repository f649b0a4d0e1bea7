// A delivery reads its Pipeline, then each Secret, and then creates each run.
#include "webhook/receiver.h"

#include "api/schema.h"
#include "base/hash.h"
#include "webhook/delivery.h"
#include "webhook/proof.h"

#define API_TIMEOUT_MS (8 * SECOND_MS) // GitHub and GitLab wait 10 s for an answer
// Read when there is no Secret to read, so that a refusal takes as long whatever its cause.
#define DECOY_SECRET "pawl-webhook-none"

typedef struct {
    Receiver *receiver;
    ListenerPost *post;
    Arena *arena;
    const char *namespace, *name;
    const Object *pipeline;
    TextList secrets;
    const char *why_unproved; // for the log alone
    Delivery delivery;
    DeliveryPlan plan;
    TextList started;
    size_t next; // of the Secrets, and then of the runs
} Exchange;

static void answer(Exchange *exchange, int status, const Json *body, const char *detail) {
    Arena *arena = exchange->arena;
    LOG(exchange->receiver->logger, status < HTTP_BAD_REQUEST ? LOG_INFO : LOG_WARN, "delivery",
        "namespace", exchange->namespace, "pipeline", exchange->name, "status",
        text_format(arena, "%d", status), "detail", detail);
    listener_answer(exchange->post,
                    (ListenerResponse){status, "application/json",
                                       text_format(arena, "%s\n", json_encode(arena, body))});
    exchange->receiver->unanswered--;
    arena_free(arena);
}

static void fail(Exchange *exchange, int status, const char *message, const char *detail) {
    Json *body = json_new_object(exchange->arena);
    json_put_string(body, "error", text_printable(exchange->arena, span_of(message)));
    answer(exchange, status, body, text_or(detail, message));
}

// The one answer for all who have not proved themselves.
static void refuse(Exchange *exchange, const char *detail) {
    fail(exchange, HTTP_FORBIDDEN, "refused", detail);
}

static void ask_to_repeat(Exchange *exchange, const char *detail) {
    fail(exchange, HTTP_UNAVAILABLE, "unavailable; send it again", detail);
}

static bool is_outage(const KubeResponse *response) {
    ErrorKind kind = response->error.kind;
    return kind == ERROR_UNKNOWN || kind == ERROR_THROTTLED || kind == ERROR_CONFLICT;
}

static void call(Exchange *exchange, KubeRequest request) {
    request.namespace = exchange->namespace;
    request.flow = hash_quick(span_of(exchange->name));
    request.timeout_ms = API_TIMEOUT_MS;
    request.is_single_try = true;
    request.context = exchange;
    kube_send(exchange->receiver->client, &request);
}

static void create_next_run(Exchange *exchange);

static void on_run_created(void *context, const KubeResponse *response) {
    Exchange *exchange = context;
    const Json *run = exchange->plan.runs.items[exchange->next++];
    ErrorKind kind = response->error.kind;
    if (is_outage(response)) {
        ask_to_repeat(exchange, response->error.message);
    } else if (kind && kind != ERROR_EXISTS) {
        fail(exchange, kind == ERROR_DENIED ? HTTP_UNAVAILABLE : HTTP_UNPROCESSABLE,
             text_format(exchange->arena, "the run cannot be created: %s", response->error.message),
             NULL);
    } else {
        TextList *names = kind ? &exchange->plan.repeated : &exchange->started;
        VECTOR_PUSH(exchange->arena, names, json_string(json_path(run, "metadata.name")));
        create_next_run(exchange);
    }
}

static void create_next_run(Exchange *exchange) {
    Arena *arena = exchange->arena;
    if (exchange->next < exchange->plan.runs.count) {
        const Json *run = exchange->plan.runs.items[exchange->next];
        call(exchange,
             (KubeRequest){KUBE_POST, KIND_WORKFLOW, .query = "fieldValidation=Strict",
                           .body = span_of(json_encode(arena, run)), .on_done = on_run_created});
        return;
    }
    Json *body = json_new_object(arena);
    json_add_texts(arena, body, "started", &exchange->started);
    json_add_texts(arena, body, "repeated", &exchange->plan.repeated);
    answer(exchange, exchange->started.count ? HTTP_CREATED : HTTP_OK, body,
           json_encode(arena, body));
}

static void judge(Exchange *exchange) {
    if (!exchange->delivery.proved.count) {
        refuse(exchange, exchange->why_unproved);
        return;
    }
    // A body's tree is many times its size, so it is not kept while the runs are created.
    Arena *arena = exchange->arena, *scratch = arena_new(ARENA_UNLIMITED);
    DeliveryPlan plan =
        delivery_plan(scratch, exchange->pipeline, exchange->receiver->zones, &exchange->delivery);
    for (size_t i = 0; i < plan.runs.count; i++)
        VECTOR_PUSH(arena, &exchange->plan.runs, json_keep(arena, plan.runs.items[i]));
    for (size_t i = 0; i < plan.repeated.count; i++)
        VECTOR_PUSH(arena, &exchange->plan.repeated, text_copy(arena, plan.repeated.items[i]));
    const char *message = text_copy(arena, plan.message);
    arena_free(scratch);
    exchange->next = 0;
    if (plan.status)
        fail(exchange, plan.status, message, NULL);
    else
        create_next_run(exchange);
}

static void read_next_secret(Exchange *exchange);

static void on_secret(void *context, const KubeResponse *response) {
    Exchange *exchange = context;
    Arena *arena = exchange->arena;
    if (is_outage(response)) {
        ask_to_repeat(exchange, response->error.message);
        return;
    }
    Delivery *delivery = &exchange->delivery;
    Span token = token_of_secret(arena, json_parse_or_null(arena, response->body));
    bool is_valid =
        proof_is_valid(arena, delivery->headers, delivery->body, token, delivery->received_at);
    if (exchange->secrets.count) {
        const char *name = exchange->secrets.items[exchange->next];
        if (is_valid)
            VECTOR_PUSH(arena, &delivery->proved, name);
        else if (response->error.kind)
            exchange->why_unproved = text_copy(arena, response->error.message);
        else if (!token.length)
            exchange->why_unproved = text_format(arena, "the Secret %s has no key token", name);
    }
    if (++exchange->next < exchange->secrets.count)
        read_next_secret(exchange);
    else
        judge(exchange);
}

static void read_next_secret(Exchange *exchange) {
    const TextList *secrets = &exchange->secrets;
    call(exchange,
         (KubeRequest){KUBE_GET, KIND_SECRET,
                       .name = secrets->count ? secrets->items[exchange->next] : DECOY_SECRET,
                       .on_done = on_secret});
}

static void on_pipeline(void *context, const KubeResponse *response) {
    Exchange *exchange = context;
    Arena *arena = exchange->arena;
    if (is_outage(response)) {
        ask_to_repeat(exchange, response->error.message);
        return;
    }
    if (!response->error.kind)
        exchange->pipeline = object_decode(arena, KIND_PIPELINE, response->body, NULL);
    if (exchange->pipeline)
        exchange->secrets = webhook_secret_names(arena, exchange->pipeline);
    exchange->why_unproved = exchange->secrets.count ? "the signature or token is wrong"
                             : exchange->pipeline    ? "the Pipeline has no webhook trigger"
                                                     : text_copy(arena, response->error.message);
    read_next_secret(exchange);
}

static bool is_name(Arena *arena, Span text) {
    return schema_check(arena, &schema_name, json_new_span(arena, text), "", &(Problems){0});
}

static bool read_path(Exchange *exchange, const char *path) {
    Arena *arena = exchange->arena;
    if (!text_starts_with(path, "/hooks/"))
        return false;
    Span name = span_of(path + strlen("/hooks/")), namespace;
    if (!span_split(&name, '/', &namespace) || !is_name(arena, namespace) || !is_name(arena, name))
        return false;
    exchange->namespace = text_from_span(arena, namespace);
    exchange->name = text_from_span(arena, name);
    return true;
}

void receiver_take(void *context, ListenerPost *post) {
    Receiver *receiver = context;
    Io *io = kube_client_io(receiver->client);
    Arena *arena = arena_new(ARENA_UNLIMITED);
    Exchange *exchange = ARENA_NEW(arena, Exchange);
    *exchange =
        (Exchange){receiver, post, arena,
                   .delivery = {post->headers, post->body, io->wall_time(io), io->random(io)}};
    receiver->unanswered++;
    if (!read_path(exchange, post->path))
        refuse(exchange, "the path is not /hooks/NAMESPACE/PIPELINE");
    else if (!headers_offer_proof(post->headers))
        refuse(exchange, "it has no signature or token");
    else if (receiver->is_stopping)
        ask_to_repeat(exchange, "the receiver is stopping");
    else
        call(exchange, (KubeRequest){KUBE_GET, KIND_PIPELINE, .name = exchange->name,
                                     .on_done = on_pipeline});
}
