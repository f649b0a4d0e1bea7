#include "ui/reading.h"

#include "view/objects.h"

#include <stdlib.h>

void *reading_fail(Reading *reading, const char *problem, const char *message) {
    reading->problem = problem;
    reading->message = message;
    return NULL;
}

Feed *reading_use(Reading *reading, FeedKey key) {
    CHECK(!reading->query.error.kind);
    Feed *feed = feeds_get(reading->feeds, key);
    VECTOR_PUSH(reading->arena, &reading->used, feed);
    return feed;
}

bool reading_is_refused(Reading *reading, const Feed *feed) {
    if (!feed->is_refused)
        return false;
    if (feed->error.kind == ERROR_NOT_FOUND)
        reading_fail(
            reading, "notInstalled",
            text_format(reading->arena,
                        "%s does not serve %s.pawl.dev; install Pawl with kubectl apply -k "
                        "manifests/",
                        reading->options->config->server, kind_info(feed->key.kind)->plural));
    else if (feed->error.kind == ERROR_INVALID && feed->key.labels)
        reading_fail(reading, "invalid",
                     text_format(reading->arena, "labels must be a selector such as team=ml: %s",
                                 feed->error.message));
    else
        reading_fail(reading, feed->error.kind == ERROR_DENIED ? "forbidden" : "invalid",
                     feed->error.message);
    return true;
}

// NULL until it is listed, or if it is refused.
static Feed *reading_need(Reading *reading, FeedKey key) {
    if (reading->query.error.kind)
        return NULL;
    Feed *feed = reading_use(reading, key);
    return !reading_is_refused(reading, feed) && feed->is_listed ? feed : NULL;
}

const Json *reading_object(Reading *reading, Kind kind, const char *name_key) {
    reading->namespace = field_name(&reading->query, "namespace");
    const char *name = field_name(&reading->query, name_key);
    const Feed *feed = reading_need(reading, (FeedKey){kind, reading->namespace, .name = name});
    if (feed && !feed->entries)
        return reading_fail(reading, "notFound",
                            text_format(reading->arena, "%s \"%s\" not found in namespace %s",
                                        kind_word(reading->arena, kind), name, reading->namespace));
    return feed ? json_parse_or_null(reading->arena, feed->entries->text) : NULL;
}

static Presence find(void *context, Kind kind, const char *name, const Json **object) {
    Reading *reading = context;
    if (!is_name(json_new_string(reading->arena, name)))
        return PRESENCE_ABSENT;
    const Feed *feed = reading_use(reading, (FeedKey){kind, reading->namespace, .name = name});
    if (!feed->is_listed || feed->is_refused)
        return PRESENCE_UNKNOWN;
    *object = feed->entries ? json_parse_or_null(reading->arena, feed->entries->text) : NULL;
    return *object ? PRESENCE_FOUND : PRESENCE_ABSENT;
}

const Finder *reading_finder(Reading *reading) {
    return arena_copy(reading->arena, &(Finder){find, reading}, sizeof(Finder));
}

static int compare_entries(const void *left, const void *right) {
    const Entry *a = *(Entry *const *)left, *b = *(Entry *const *)right;
    int order = strcmp(a->namespace, b->namespace);
    return order ? order : strverscmp(a->name, b->name);
}

const Json *feed_sorted_objects(Arena *arena, const Feed *feed) {
    VECTOR(Entry *) entries = {0};
    FOR_EACH_ENTRY(entry, feed) {
        VECTOR_PUSH(arena, &entries, entry);
    }
    if (entries.count > 1)
        qsort(entries.items, entries.count, sizeof *entries.items, compare_entries);
    Json *objects = json_new_list(arena);
    for (size_t i = 0; i < entries.count; i++)
        json_append(objects, json_parse_or_null(arena, entries.items[i]->text));
    return objects;
}

const Json *reading_list(Reading *reading, Kind kind) {
    const char *namespace = field_optional_name(&reading->query, "namespace");
    const Feed *feed = reading_need(reading, (FeedKey){kind, namespace});
    return feed ? feed_sorted_objects(reading->arena, feed) : NULL;
}
