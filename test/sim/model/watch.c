#include "model/watch.h"

#include "model/registry.h"
#include "model/wire.h"

#include <inttypes.h>
#include <utlist.h>

#define BOOKMARK_MS MINUTE_MS

typedef struct Watches {
    Watch *open;
} Watches;

void view_add_object(const View *view, Builder *out, const Stored *stored) {
    if (!view->is_metadata_only) {
        builder_add_span(out, stored->text);
        return;
    }
    builder_add(out, "{\"kind\":\"PartialObjectMetadata\",\"apiVersion\":\"meta.k8s.io/v1\","
                     "\"metadata\":");
    builder_add_span(out, stored->metadata_text);
    builder_add_char(out, '}');
}

static void begin_event(Watch *watch, const char *type) {
    builder_add(&watch->pending, "{\"type\":\"");
    builder_add(&watch->pending, type);
    builder_add(&watch->pending, "\",\"object\":");
}

static void notify(const Watch *watch) {
    if (watch->on_pending)
        watch->on_pending(watch->context);
}

static void end_event(Watch *watch) {
    builder_add(&watch->pending, "}\n");
    notify(watch);
}

// An object that leaves the selector is shown as it last matched, at the version that it left.
static void add_departed(Watch *watch, const Change *change) {
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    Json *metadata = json_shallow_copy(scratch, change->before->metadata);
    json_set(metadata, "resourceVersion", json_get(change->after->metadata, "resourceVersion"));
    Stored shown = *change->before;
    Span old = shown.metadata_text;
    Builder text = {.arena = scratch};
    size_t start = (size_t)(old.data - shown.text.data);
    builder_add_span(&text, (Span){shown.text.data, start});
    wire_add(&text, metadata);
    size_t length = text.length - start;
    builder_add(&text, old.data + old.length);
    shown.text = (Span){text.data, text.length};
    shown.metadata_text = (Span){text.data + start, length};
    view_add_object(&watch->view, &watch->pending, &shown);
    arena_free(scratch);
}

static void report(Watch *watch, const Change *change) {
    if (watch->has_ended || change->after->kind != watch->view.kind)
        return;
    const Selector *selector = &watch->view.selector;
    bool was_in = change->before && selector_matches(selector, change->before);
    bool is_in = !change->is_removed && selector_matches(selector, change->after);
    if (!was_in && !is_in)
        return;
    begin_event(watch, !is_in ? "DELETED" : was_in ? "MODIFIED" : "ADDED");
    if (is_in || change->is_removed)
        view_add_object(&watch->view, &watch->pending, change->after);
    else
        add_departed(watch, change);
    watch->version = change->after->version;
    end_event(watch);
}

static void on_change(void *context, const Change *change) {
    for (Watch *watch = ((Watches *)context)->open; watch; watch = watch->next)
        report(watch, change);
}

void watches_start(Sim *sim) {
    sim->watches = ARENA_NEW(sim->arena, Watches);
    sim_add_model(sim, (Model){sim->watches, .on_change = on_change});
}

static void end(Watch *watch) {
    watch->has_ended = true;
    alarm_stop(watch->sim, &watch->tick);
    notify(watch);
}

static void schedule_tick(Watch *watch) {
    alarm_set(watch->sim, &watch->tick, MIN(BOOKMARK_MS, watch->ends_at_ms - watch->sim->now_ms));
}

static void tick(void *context) {
    Watch *watch = context;
    if (watch->wants_bookmarks && watch->version < etcd_version(watch->sim)) {
        const KindInfo *kind = kind_info(watch->view.kind);
        watch->version = etcd_version(watch->sim);
        begin_event(watch, "BOOKMARK");
        builder_format(&watch->pending,
                       "{\"kind\":\"%s\",\"apiVersion\":\"%s\",\"metadata\":{\"resourceVersion\":"
                       "\"%" PRId64 "\"}}",
                       kind->name, kind->api_version, watch->version);
        end_event(watch);
    }
    if (watch->sim->now_ms >= watch->ends_at_ms)
        end(watch);
    else
        schedule_tick(watch);
}

void watch_expire(Watch *watch) {
    if (watch->has_ended)
        return;
    begin_event(watch, "ERROR");
    builder_add_span(
        &watch->pending,
        registry_refuse(watch->arena, 410, "Expired", "too old resource version").body);
    end_event(watch);
    end(watch);
}

Watch *watch_open(Sim *sim, Arena *arena, View view, int64_t version, int64_t timeout_ms,
                  bool wants_bookmarks) {
    Watch *watch = ARENA_NEW(arena, Watch);
    *watch = (Watch){sim,
                     arena,
                     view,
                     wants_bookmarks,
                     version,
                     sim->now_ms + timeout_ms,
                     .pending = {.arena = arena},
                     .tick = {tick, watch}};
    DL_APPEND(sim->watches->open, watch);
    schedule_tick(watch);
    if (version < etcd_oldest_version(sim))
        watch_expire(watch);
    while (!watch->has_ended && version < etcd_version(sim))
        report(watch, etcd_change(sim, ++version));
    return watch;
}

void watch_free(Watch *watch) {
    if (!watch)
        return;
    alarm_stop(watch->sim, &watch->tick);
    DL_DELETE(watch->sim->watches->open, watch);
    arena_free(watch->arena);
}
