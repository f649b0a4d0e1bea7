#include "kube/wire.h"

#include "base/json_slice.h"

#include <string.h>

#define METADATA_AS(kind) "Accept: application/json;as=" kind ";g=meta.k8s.io;v=v1,application/json"

enum { QUOTED_BODY_BYTES = 300, LONGEST_MESSAGE_BYTES = 1000 };

static bool is_dots(Span segment) {
    return span_is(segment, ".") || span_is(segment, "..");
}

static bool is_usable_name(const char *name) {
    return !name || (*name && !is_dots(span_of(name)) && !strchr(name, '/'));
}

static void add_segment(Builder *url, Span segment) {
    builder_add_char(url, '/');
    builder_add_url_escaped(url, segment, ":");
}

// A proxied path is a user's text. It must not lead out of the pod, whatever cleans it on the way.
static void add_subresource(Builder *url, const char *subresource) {
    Span query = span_of(subresource), path = {0}, segment;
    (void)span_split(&query, '?', &path);
    for (Span rest = path; span_split(&rest, '/', &segment);)
        if (segment.length && !is_dots(segment))
            add_segment(url, segment);
    if (path.length && path.data[path.length - 1] == '/')
        builder_add_char(url, '/');
    if (query.length) {
        builder_add_char(url, '?');
        builder_add_url_escaped(url, query, ":&=%+,/");
    }
}

static void add_query(Builder *url, const char *prefix, const char *text) {
    if (text_is_empty(text))
        return;
    builder_add_char(url, memchr(url->data, '?', url->length) ? '&' : '?');
    builder_add(url, prefix);
    builder_add(url, *prefix ? text_url_escape(url->arena, text) : text);
}

const char *wire_url(Arena *arena, const char *server, const KubeRequest *request) {
    if (!is_usable_name(request->namespace) || !is_usable_name(request->name))
        return NULL;
    const KindInfo *kind = request->other_kind ? request->other_kind : kind_info(request->kind);
    Builder url = {.arena = arena};
    builder_format(&url, "%s/%s/%s", server, strchr(kind->api_version, '/') ? "apis" : "api",
                   kind->api_version);
    if (request->namespace && !kind->is_cluster_wide) {
        builder_add(&url, "/namespaces");
        add_segment(&url, span_of(request->namespace));
    }
    if (kind->plural)
        add_segment(&url, span_of(kind->plural));
    if (request->name)
        add_segment(&url, span_of(request->name));
    if (request->subresource)
        add_subresource(&url, request->subresource);
    add_query(&url, "labelSelector=", request->label_selector);
    add_query(&url, "fieldSelector=", request->field_selector);
    add_query(&url, "", request->query);
    return builder_text(&url);
}

const char *wire_method(const KubeRequest *request) {
    static const char *const METHODS[] = {"GET", "POST", "PUT", "PATCH", "DELETE"};
    return METHODS[request->method];
}

static bool is_list(const KubeRequest *request) {
    return request->method == KUBE_GET && !request->name && !request->on_data;
}

const char *wire_accept_header(const KubeRequest *request) {
    if (request->accept != KUBE_ACCEPT_METADATA)
        return request->accept == KUBE_ACCEPT_ANY ? "Accept: */*" : "Accept: application/json";
    bool is_of_many = is_list(request) || (request->method == KUBE_DELETE && !request->name);
    return is_of_many ? METADATA_AS("PartialObjectMetadataList")
                      : METADATA_AS("PartialObjectMetadata");
}

const char *wire_content_type_header(const KubeRequest *request) {
    static const char *const HEADERS[] = {
        [KUBE_JSON] = "Content-Type: application/json",
        [KUBE_MERGE_PATCH] = "Content-Type: application/merge-patch+json",
        [KUBE_JSON_PATCH] = "Content-Type: application/json-patch+json",
        [KUBE_STRATEGIC_PATCH] = "Content-Type: application/strategic-merge-patch+json",
        [KUBE_APPLY_PATCH] = "Content-Type: application/apply-patch+yaml",
    };
    return HEADERS[request->body_type];
}

KubeExchange wire_exchange(const KubeRequest *request) {
    static const char *const VERBS[] = {"get", "create", "update", "patch", "delete"};
    static const char *const SUBRESOURCES[] = {"status", "log", "proxy"};
    KubeExchange exchange = {VERBS[request->method], request->kind, ""};
    if (request->method == KUBE_GET && !request->name)
        exchange.verb = is_list(request) ? "list" : "watch";
    if (request->method == KUBE_DELETE && !request->name)
        exchange.verb = "deletecollection";
    for (size_t i = 0; i < COUNT_OF(SUBRESOURCES); i++)
        if (text_starts_with(request->subresource, SUBRESOURCES[i]))
            exchange.subresource = SUBRESOURCES[i];
    return exchange;
}

static ErrorKind kind_of(int status, const char *reason, const char *message) {
    switch (status) {
    case 401:
    case 403:
        return ERROR_DENIED;
    case 404:
        return ERROR_NOT_FOUND;
    case 408:
        return ERROR_UNKNOWN;
    case 409:
        return text_equal(reason, "AlreadyExists") ? ERROR_EXISTS : ERROR_CONFLICT;
    case 410:
        return ERROR_GONE;
    case 413:
        return ERROR_TOO_LARGE;
    case 429:
        return ERROR_THROTTLED;
    case 500: // the limits of etcd and of its client come back as internal errors
        return text_contains(message, "request is too large") ||
                       text_contains(message, "message larger than max")
                   ? ERROR_TOO_LARGE
                   : ERROR_UNKNOWN;
    default:
        return status / 100 == 4 ? ERROR_INVALID : ERROR_UNKNOWN;
    }
}

static const char *word_of(Arena *arena, Span object, const char *key) {
    return text_or(json_parse_string_at(arena, object, key), "");
}

// The body is usually a Status, but a proxy or the server's own throttling may send anything.
static void read_failure(Arena *arena, KubeResponse *response) {
    Span body = response->body;
    const char *message = "";
    if (text_equal(word_of(arena, body, "kind"), "Status")) {
        message = text_printable(arena, span_of(word_of(arena, body, "message")));
        response->reason = word_of(arena, body, "reason");
        JsonSlice causes =
            json_slice_open(json_slice_get(json_slice_get(body, "details"), "causes"));
        if (json_slice_next(&causes))
            response->cause = word_of(arena, causes.value, "reason");
    }
    if (!*message) {
        const char *start =
            text_printable(arena, (Span){body.data, MIN(body.length, QUOTED_BODY_BYTES)});
        message = text_format(arena, "HTTP %d%s%s", response->status, *start ? ": " : "", start);
    }
    error_set(&response->error, kind_of(response->status, response->reason, message), "%s",
              text_head(arena, message, LONGEST_MESSAGE_BYTES));
}

KubeResponse wire_read(Arena *arena, const HttpResponse *reply, bool expects_json) {
    KubeResponse response = {
        .status = reply->status,
        .reason = "",
        .cause = "",
        .body = reply->body.data ? reply->body : span_of(""),
        .is_cut = reply->is_cut,
        .was_sent = true,
        .is_misconfigured = reply->is_misconfigured,
        .retry_after_ms = reply->retry_after_ms,
    };
    if (!reply->status)
        error_set(&response.error, ERROR_UNKNOWN, "%s%s",
                  text_printable(arena, span_of(text_or(reply->failure, "no reply"))),
                  reply->is_misconfigured ? "; check the kubeconfig's server and certificates"
                                          : "");
    else if (reply->status / 100 != 2)
        read_failure(arena, &response);
    else if (expects_json && reply->is_cut)
        error_set(&response.error, ERROR_UNKNOWN, "the reply is larger than %zu bytes",
                  reply->body.length);
    else if (expects_json &&
             !(json_slice_open(response.body).in_object && json_slice_is_whole(response.body)))
        error_set(&response.error, ERROR_UNKNOWN, "the reply is not a whole JSON object");
    return response;
}

// Only the message tells this refusal from other bad requests.
const char *kube_unknown_field(Arena *arena, const KubeResponse *response) {
    static const char PREFIX[] = "strict decoding error: unknown field \"";
    const char *found = response->status == 400 ? strstr(response->error.message, PREFIX) : NULL;
    if (!found)
        return NULL;
    const char *field = found + strlen(PREFIX);
    return text_from_span(arena, (Span){field, strcspn(field, "\"")});
}
