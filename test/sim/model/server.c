#include "model/server.h"

#include "base/json_slice.h"
#include "model/kubelet.h"
#include "model/patch.h"
#include "model/registry.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_WATCH_S = 1800 };

typedef struct {
    Write write;
    Kind kind;
    const char *namespace, *name, *subresource;
    Span rest, query; // `rest` is the path after the subresource
    const Json *body;
} Route;

static const char *next_segment(Arena *arena, Span *path) {
    Span segment;
    return span_split(path, '/', &segment) ? text_from_span(arena, segment) : NULL;
}

static void read_target(Route *route, const char *target) {
    Arena *arena = route->write.arena;
    Span path = span_of("");
    route->query = span_of(target + 1);
    span_split(&route->query, '?', &path);
    const char *root = next_segment(arena, &path);
    const char *version = next_segment(arena, &path);
    if (text_equal(root, "apis"))
        version = text_format(arena, "%s/%s", text_or(version, ""),
                              text_or(next_segment(arena, &path), ""));
    const char *plural = next_segment(arena, &path);
    if (text_equal(plural, "namespaces")) {
        route->namespace = next_segment(arena, &path);
        plural = next_segment(arena, &path);
    }
    for (Kind kind = KIND_NONE + 1; kind < KIND_COUNT; kind++)
        if (text_equal(kind_info(kind)->plural, plural) &&
            text_equal(kind_info(kind)->api_version, version))
            route->kind = kind;
    route->name = next_segment(arena, &path);
    route->subresource = next_segment(arena, &path);
    route->rest = path;
}

static const char *url_unescape(Arena *arena, Span text) {
    Builder out = {.arena = arena};
    for (size_t i = 0; i < text.length; i++) {
        char character = text.data[i];
        if (character == '%' && i + 2 < text.length) {
            character = (char)strtol((char[]){text.data[i + 1], text.data[i + 2], 0}, NULL, 16);
            i += 2;
        }
        builder_add_char(&out, character);
    }
    return builder_text(&out);
}

static const char *parameter(const Route *route, Arena *arena, const char *name) {
    Span pair;
    Span key;
    for (Span rest = route->query; span_split(&rest, '&', &pair);)
        if (span_split(&pair, '=', &key) && span_is(key, name))
            return url_unescape(arena, pair);
    return NULL;
}

static int64_t number(const Route *route, const char *name, int64_t fallback) {
    int64_t value = 0;
    return span_to_int(span_of(parameter(route, route->write.arena, name)), &value) ? value
                                                                                    : fallback;
}

static bool is_set(const Route *route, const char *name) {
    const char *value = parameter(route, route->write.arena, name);
    return text_equal(value, "true") || text_equal(value, "1");
}

static bool read_view(const Route *route, Arena *arena, View *view) {
    *view = (View){route->kind,
                   {text_copy(arena, route->namespace)},
                   text_contains(route->write.call->accept, "as=PartialObjectMetadata")};
    return selector_parse(arena, parameter(route, arena, "labelSelector"),
                          parameter(route, arena, "fieldSelector"), &view->selector);
}

static Answer bad_request(const Route *route, const char *why) {
    return registry_refuse(route->write.arena, 400, "BadRequest", "%s", why);
}

// In a list, the items of a built-in kind do not say what they are.
static void add_item(const View *view, Builder *out, const Stored *stored) {
    if (view->is_metadata_only || text_starts_with(kind_info(view->kind)->api_version, "pawl.")) {
        view_add_object(view, out, stored);
        return;
    }
    char before = '{';
    for (JsonSlice each = json_slice_open(stored->text); json_slice_next(&each);) {
        if (span_is(each.key, "kind") || span_is(each.key, "apiVersion"))
            continue;
        builder_format(out, "%c\"%.*s\":", before, (int)each.key.length, each.key.data);
        builder_add_span(out, each.value);
        before = ',';
    }
    builder_add_char(out, '}');
}

// A continue token is the list's version and how many objects of the kind are behind.
static Answer list(const Route *route, const View *view) {
    Sim *sim = route->write.sim;
    Arena *arena = route->write.arena;
    int64_t version = etcd_version(sim);
    int64_t skipped = 0;
    Span token = span_of(parameter(route, arena, "continue"));
    Span first;
    if (span_split(&token, '-', &first) &&
        (!span_to_int(first, &version) || !span_to_int(token, &skipped)))
        return bad_request(route, "continue key is not valid");
    if (version < etcd_oldest_version(sim))
        return registry_refuse(arena, 410, "Expired", "The provided continue parameter is too old");
    size_t room = (size_t)number(route, "limit", 0);
    if (room && sim->cluster.page_items)
        room = MIN(room, sim->cluster.page_items);
    StoredList all = etcd_list_at(sim, arena, route->kind, version);
    Builder items = {.arena = arena};
    size_t at = (size_t)skipped;
    for (size_t count = 0; at < all.count && (!room || count < room); at++) {
        if (!selector_matches(&view->selector, all.items[at]))
            continue;
        if (count++)
            builder_add_char(&items, ',');
        add_item(view, &items, all.items[at]);
    }
    const KindInfo *kind = kind_info(route->kind);
    Builder out = {.arena = arena};
    builder_format(&out, "{\"apiVersion\":\"%s\",\"items\":[%s],\"kind\":\"%sList\",",
                   view->is_metadata_only ? "meta.k8s.io/v1" : kind->api_version,
                   builder_text(&items),
                   view->is_metadata_only ? "PartialObjectMetadata" : kind->name);
    builder_format(&out, "\"metadata\":{\"continue\":\"%s\",\"resourceVersion\":\"%" PRId64 "\"}}",
                   at < all.count ? text_format(arena, "%" PRId64 "-%zu", version, at) : "",
                   version);
    return (Answer){200, {out.data, out.length}};
}

static Answer open_watch(const Route *route, Watch **watch) {
    int64_t version = number(route, "resourceVersion", 0);
    Arena *arena = arena_new(ARENA_UNLIMITED);
    View view;
    if (!version || !read_view(route, arena, &view)) {
        arena_free(arena);
        return bad_request(route, "the model needs a resourceVersion and a simple selector");
    }
    *watch = watch_open(route->write.sim, arena, view, version,
                        number(route, "timeoutSeconds", DEFAULT_WATCH_S) * SECOND_MS,
                        is_set(route, "allowWatchBookmarks"));
    return (Answer){200, span_of("")};
}

static Answer delete_all(const Route *route, const View *view) {
    Answer listed = list(route, view);
    StoredList all = etcd_list(route->write.sim, route->write.arena, route->kind);
    for (size_t i = 0; i < all.count; i++)
        if (selector_matches(&view->selector, all.items[i]))
            registry_delete(route->write, all.items[i], route->body);
    return listed;
}

static Answer serve_collection(const Route *route, const char *method, Watch **watch) {
    View view;
    if (text_equal(method, "POST"))
        return registry_create(route->write, route->kind, route->namespace, route->body);
    if (is_set(route, "watch"))
        return open_watch(route, watch);
    if (!read_view(route, route->write.arena, &view))
        return bad_request(route, "the model does not know this form of selector");
    return text_equal(method, "DELETE") ? delete_all(route, &view) : list(route, &view);
}

static Answer unprocessable(const Route *route, const char *why) {
    return registry_refuse(route->write.arena, 422, "Invalid", "%s", why);
}

static Answer update(const Route *route, const Stored *stored, const Json *object) {
    return text_equal(route->subresource, "status")
               ? registry_update_status(route->write, stored, object)
               : registry_update(route->write, stored, object);
}

static Answer patch(const Route *route, const Stored *stored) {
    Arena *arena = route->write.arena;
    const char *type = route->write.call->content_type;
    bool is_merge = text_equal(type, "application/merge-patch+json");
    if (!is_merge && !text_equal(type, "application/json-patch+json"))
        return registry_refuse(arena, 415, "UnsupportedMediaType", "unknown format %s", type);
    const Json *object = is_merge ? patch_merge(arena, stored->json, route->body)
                                  : patch_apply(arena, stored->json, route->body);
    if (!object)
        return unprocessable(route,
                             "the server rejected our request due to an error in our request");
    if (!text_equal(json_string(json_path(object, "metadata.uid")), stored->uid))
        return unprocessable(route, "metadata.uid: Invalid value: field is immutable");
    return update(route, stored, object);
}

static Answer proxy(const Route *route) {
    Sim *sim = route->write.sim;
    Arena *arena = route->write.arena;
    const char *name = text_from_span(arena, (Span){route->name, strcspn(route->name, ":")});
    const Stored *pod = etcd_get(sim, KIND_POD, route->namespace, name);
    if (!pod)
        return registry_not_found(arena, KIND_POD, name);
    Answer answer;
    if (kubelet_can_reach(sim, pod)) {
        FOR_EACH_MODEL(sim, on_proxy)
        if (model->on_proxy(model->context, arena, pod, route->write.call, &answer))
            return answer;
    }
    return registry_refuse(arena, 503, "ServiceUnavailable",
                           "error trying to reach service: connect: connection refused");
}

static Answer serve_object(const Route *route, const char *method) {
    Arena *arena = route->write.arena;
    if (text_equal(route->subresource, "proxy"))
        return proxy(route);
    const Stored *stored = etcd_get(route->write.sim, route->kind, route->namespace, route->name);
    if (!stored)
        return registry_not_found(arena, route->kind, route->name);
    if (text_equal(route->subresource, "log"))
        return kubelet_log(route->write.sim, arena, stored, parameter(route, arena, "container"));
    if (text_equal(method, "GET"))
        return (Answer){200, stored->text};
    if (text_equal(method, "DELETE"))
        return registry_delete(route->write, stored, route->body);
    if (text_equal(method, "PATCH"))
        return patch(route, stored);
    if (!json_path(route->body, "metadata.resourceVersion"))
        return unprocessable(route, "metadata.resourceVersion: must be specified for an update");
    return update(route, stored, route->body);
}

// Any answer that is one object can be asked for as its metadata alone.
static Answer narrow(Arena *arena, const Call *call, Answer answer) {
    if (answer.status >= 300 || !text_contains(call->accept, "as=PartialObjectMetadata;"))
        return answer;
    Stored shown = {.metadata_text = json_slice_get(answer.body, "metadata")};
    if (!json_slice_get(shown.metadata_text, "uid").length)
        return answer;
    Builder out = {.arena = arena};
    view_add_object(&(View){.is_metadata_only = true}, &out, &shown);
    return (Answer){answer.status, {out.data, out.length}};
}

Answer server_handle(Sim *sim, Arena *arena, const Call *call, Watch **watch) {
    Answer answer;
    FOR_EACH_MODEL(sim, on_request)
    if (model->on_request(model->context, arena, call, &answer))
        return answer;
    if (text_starts_with(call->target, "/version") || text_starts_with(call->target, "/livez") ||
        text_starts_with(call->target, "/readyz"))
        return (Answer){200, span_of("{}")};
    Route route = {.write = {sim, arena, call}};
    read_target(&route, call->target);
    if (route.kind == KIND_NONE)
        return (Answer){404, span_of("404 page not found\n")};
    if (call->body.length > sim->cluster.request_bytes)
        return registry_refuse(arena, 413, "RequestEntityTooLarge",
                               "Request entity too large: limit is %zu",
                               sim->cluster.request_bytes);
    route.write.is_dry_run = parameter(&route, arena, "dryRun") != NULL;
    if (call->body.length && !text_equal(route.subresource, "proxy")) {
        route.body = json_parse_or_null(arena, call->body);
        if (!route.body)
            return bad_request(&route, "the body is not JSON");
    }
    return narrow(arena, call,
                  route.name ? serve_object(&route, call->method)
                             : serve_collection(&route, call->method, watch));
}
