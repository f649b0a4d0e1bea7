// Makes one call of storage.h, which JSON on standard input describes, and prints what came of it.
// test/e2e/harness/storage.py is its other end.
#include "storage/s3.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
    Arena *arena;
    const Json *request, *items;
    Storage *storage;
    Json *results, *told;
    int64_t troubles, started_at_ms;
    StorageError error;
} Call;

static void on_trouble(void *context, const char *message) {
    Call *call = context;
    call->troubles += message != NULL;
    json_append(call->told, json_new_string(call->arena, message));
}

static bool should_give_up(void *context) {
    const Call *call = context;
    return call->troubles >= json_get_int(call->request, "troubles", INT64_MAX) ||
           monotonic_ms() - call->started_at_ms >= json_get_int(call->request, "ms", INT64_MAX);
}

static bool put(Call *call) {
    size_t count = json_count(call->items);
    Upload *uploads = ARENA_ARRAY(call->arena, Upload, count + 1);
    for (size_t i = 0; i < count; i++) {
        const Json *item = json_at(call->items, i);
        uploads[i] =
            (Upload){json_get_string(item, "key"), open(json_get_string(item, "path"), O_RDONLY),
                     json_get_string(item, "series"), json_get_int(item, "turn", 0)};
    }
    bool ok = storage_put(call->storage, uploads, count, &call->error);
    for (size_t i = 0; ok && i < count; i++) {
        Json *result = json_append_object(call->results);
        json_set_int(result, "size", uploads[i].size);
        json_put_string(result, "sha256", uploads[i].sha256);
    }
    return ok;
}

static bool get(Call *call) {
    size_t count = json_count(call->items);
    Download *downloads = ARENA_ARRAY(call->arena, Download, count + 1);
    for (size_t i = 0; i < count; i++) {
        const Json *item = json_at(call->items, i);
        downloads[i] =
            (Download){json_get_string(item, "key"),    json_get_string(item, "url"),
                       json_get_string(item, "sha256"), json_get_int(item, "size", 0),
                       json_get_string(item, "path"),   json_get_int(item, "mode", 0644)};
    }
    return storage_get(call->storage, downloads, count, &call->error);
}

static bool add_bytes(void *context, Span bytes) {
    const Call *call = context;
    json_append(call->results, json_new_span(call->arena, bytes));
    return true;
}

static bool read_range(Call *call) {
    const Json *request = call->request;
    return storage_read(call->storage, json_get_string(request, "key"),
                        json_get_int(request, "offset", 0), json_get_int(request, "length", -1),
                        add_bytes, call, &call->error);
}

static bool add_object(void *context, const StoredObject *object) {
    Call *call = context;
    Json *result = json_append_object(call->results);
    json_put_string(result, "key", object->key);
    json_set_int(result, "size", object->size);
    json_set_int(result, "ms", object->modified_at.unix_ms);
    if (json_get_bool(call->request, "deletes"))
        CHECK(storage_delete(call->storage, &object->key, 1, &call->error));
    return (int64_t)json_count(call->results) != json_get_int(call->request, "limit", -1);
}

static bool list(Call *call) {
    const char *prefix = json_get_string(call->request, "prefix");
    return storage_list(call->storage, prefix, add_object, call, &call->error);
}

static bool delete_keys(Call *call) {
    TextList keys = {0};
    for (size_t i = 0; i < json_count(call->items); i++)
        VECTOR_PUSH(call->arena, &keys, json_string(json_at(call->items, i)));
    return storage_delete(call->storage, keys.items, keys.count, &call->error);
}

static bool drop_abandoned(Call *call) {
    WallTime before = {json_get_int(call->request, "before", 0)};
    const char *prefix = json_get_string(call->request, "prefix");
    return storage_drop_abandoned(call->storage, prefix, before, &call->error);
}

static const Json *read_request(Arena *arena) {
    Builder text = {.arena = arena};
    char block[4096];
    for (ssize_t length = 0; (length = read(STDIN_FILENO, block, sizeof block)) > 0;)
        builder_add_span(&text, (Span){block, length});
    return json_parse_or_null(arena, span_of(builder_text(&text)));
}

int main(void) {
    static const char *const NAMES[] = {"put", "get", "read", "list", "delete", "drop"};
    static bool (*const CALLS[])(Call *) = {put,  get,         read_range,
                                            list, delete_keys, drop_abandoned};
    static const char *const FAULTS[] = {"MISSING",    "DENIED",  "MISCONFIGURED", "FULL",
                                         "LOCAL_FULL", "CORRUPT", "UNAVAILABLE",   "FAILED"};
    Arena *arena = arena_new(ARENA_UNLIMITED);
    const Json *request = read_request(arena);
    int chosen = text_index(json_get_string(request, "do"), NAMES, COUNT_OF(NAMES));
    CHECK(chosen >= 0);
    Call call = {arena,
                 request,
                 json_get(request, "items"),
                 .results = json_new_list(arena),
                 .told = json_new_list(arena),
                 .started_at_ms = monotonic_ms()};
    call.storage =
        storage_open(arena, json_get(request, "location"), json_get_string(request, "mount"),
                     (StoragePatience){&call, on_trouble, should_give_up});
    if (json_has(request, "stall_ms"))
        ((S3 *)call.storage->backend)->stall_ms = json_get_int(request, "stall_ms", 0);

    Json *outcome = json_new_object(arena);
    if (!CALLS[chosen](&call)) {
        json_put_string(outcome, "fault", FAULTS[call.error.fault]);
        json_put_string(outcome, "message", call.error.message);
        json_set_int(outcome, "item", (int64_t)call.error.item);
    }
    json_set(outcome, "results", call.results);
    json_set(outcome, "told", call.told);
    (void)puts(json_encode(arena, outcome));
    arena_free(arena);
    return 0;
}
