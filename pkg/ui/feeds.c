#include "ui/feeds.h"

#include "base/json_slice.h"

// An API server that has just started refuses what it will allow a moment later.
#define REFUSAL_PATIENCE_MS (10 * SECOND_MS)
#define UNUSED_MS (20 * SECOND_MS)
#define UNUSED_LIST_MS (10 * MINUTE_MS) // a whole namespace is dear to list again

static const KindInfo NAMESPACES = {"Namespace", "v1", "namespaces", .is_cluster_wide = true};

static void changed(Feed *feed) {
    feed->version++;
    arena_free(feed->memo_arena);
    feed->memo_arena = NULL;
    feed->memo = NULL;
    feed->feeds->on_change(feed->feeds->context);
}

static void remove_entry(Feed *feed, Entry *entry) {
    HASH_DEL(feed->entries, entry);
    arena_free(entry->arena);
}

static void on_list_begin(void *context) {
    FOR_EACH_ENTRY(entry, (Feed *)context) {
        entry->is_doubtful = true;
    }
}

static void on_object(void *context, WatchEvent event, Span text) {
    Feed *feed = context;
    Arena *arena = arena_new(ARENA_UNLIMITED);
    Span metadata = json_slice_get(text, "metadata");
    Entry *entry = ARENA_NEW(arena, Entry), *earlier = NULL;
    *entry = (Entry){arena,
                     text_or(json_parse_string_at(arena, metadata, "namespace"), ""),
                     text_or(json_parse_string_at(arena, metadata, "name"), ""),
                     {text_from_span(arena, text), text.length}};
    const char *key = text_format(arena, "%s/%s", entry->namespace, entry->name);
    HASH_FIND_STR(feed->entries, key, earlier);
    if (earlier)
        remove_entry(feed, earlier);
    if (event == WATCH_DELETED)
        arena_free(arena);
    else
        HASH_ADD_KEYPTR(hh, feed->entries, key, strlen(key), entry);
    changed(feed);
}

static void on_list_done(void *context) {
    Feed *feed = context;
    Entry *entry = NULL, *next = NULL;
    HASH_ITER(hh, feed->entries, entry, next) {
        if (entry->is_doubtful)
            remove_entry(feed, entry);
    }
    feed->is_listed = true;
    changed(feed);
}

static void on_error(void *context, const KubeResponse *response) {
    Feed *feed = context;
    ErrorKind kind = response->error.kind;
    Io *io = kube_client_io(feed->feeds->client);
    MonotonicTime now = io->monotonic_time(io);
    if (kind != feed->error.kind)
        feed->refused_at = now;
    feed->error = response->error;
    feed->is_refused = (kind == ERROR_DENIED || kind == ERROR_NOT_FOUND || kind == ERROR_INVALID) &&
                       (!feed->is_listed || now.ms - feed->refused_at.ms >= REFUSAL_PATIENCE_MS);
    changed(feed);
}

static void on_recovered(void *context) {
    Feed *feed = context;
    feed->error = (Error){0};
    feed->is_refused = false;
    changed(feed);
}

static void start_watching(Feed *feed) {
    FeedKey key = feed->key;
    WatchOptions options = {
        .kind = key.kind,
        .other_kind = key.kind ? NULL : &NAMESPACES,
        .is_metadata_only = !key.kind,
        .namespace = key.namespace,
        .label_selector = key.labels,
        .field_selector = key.name ? text_format(feed->arena, "metadata.name=%s", key.name) : NULL,
        .context = feed,
        .on_list_begin = on_list_begin,
        .on_object = on_object,
        .on_list_done = on_list_done,
        .on_error = on_error,
        .on_recovered = on_recovered};
    feed->watch = kube_watch_new(feed->feeds->client, &options);
}

Feed *feeds_get(Feeds *feeds, FeedKey key) {
    Arena *arena = arena_new(ARENA_UNLIMITED);
    const char *id = text_format(arena, "%d/%s/%s/%s", key.kind, text_or(key.namespace, ""),
                                 text_or(key.name, ""), text_or(key.labels, ""));
    Feed *feed = NULL;
    HASH_FIND_STR(feeds->all, id, feed);
    if (feed) {
        arena_free(arena);
    } else {
        feed = ARENA_NEW(arena, Feed);
        *feed = (Feed){feeds, arena, id,
                       .key = {key.kind, text_copy(arena, key.namespace),
                               text_copy(arena, key.labels), text_copy(arena, key.name)}};
        HASH_ADD_KEYPTR(hh, feeds->all, id, strlen(id), feed);
        start_watching(feed);
    }
    feed_keep(feed);
    return feed;
}

void feed_keep(Feed *feed) {
    feed->unused_ms = 0;
}

static void feed_free(Feed *feed) {
    kube_watch_free(feed->watch);
    Entry *entry = feed->entries;
    HASH_CLEAR(hh, feed->entries);
    for (Entry *next = NULL; entry; entry = next) {
        next = entry->hh.next;
        arena_free(entry->arena);
    }
    arena_free(feed->memo_arena);
    arena_free(feed->arena);
}

void feeds_age(Feeds *feeds, int64_t elapsed_ms) {
    Feed *feed = NULL, *next = NULL;
    HASH_ITER(hh, feeds->all, feed, next) {
        bool is_whole_list = !feed->key.labels && !feed->key.name && !feed->is_refused;
        feed->unused_ms += elapsed_ms;
        if (feed->unused_ms <= (is_whole_list ? UNUSED_LIST_MS : UNUSED_MS))
            continue;
        HASH_DEL(feeds->all, feed);
        feed_free(feed);
    }
}

void feeds_drop_all(Feeds *feeds) {
    Feed *feed = feeds->all;
    HASH_CLEAR(hh, feeds->all);
    for (Feed *next = NULL; feed; feed = next) {
        next = feed->hh.next;
        feed_free(feed);
    }
}
