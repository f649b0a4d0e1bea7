// The calls of storage.h: each spreads its work over the lanes, for whichever Backend there is.
#include "storage/download.h"
#include "storage/s3.h"
#include "storage/web.h"

#include <sys/stat.h>

static void close_connections(void *lanes) {
    for (size_t i = 0; i < LANES_MAX; i++)
        http_client_free(lanes_at(lanes, i)->client);
}

static const char *as_directory(Arena *arena, const char *prefix) {
    prefix = text_or(prefix, "");
    bool needs_slash = *prefix && prefix[strlen(prefix) - 1] != '/';
    return text_format(arena, "%s%s", prefix, needs_slash ? "/" : "");
}

Storage *storage_open(Arena *arena, const Json *location, const char *mount,
                      StoragePatience patience) {
    const Json *s3 = json_get(location, "s3");
    const char *claim = json_get_string(location, "claimName");
    const char *prefix = as_directory(arena, json_get_string(s3 ? s3 : location, "prefix"));
    Storage *storage = ARENA_NEW(arena, Storage);
    *storage = (Storage){lanes_new(arena, patience), .is_s3 = s3 != NULL,
                         .prefix = prefix + strspn(prefix, "/")};
    arena_adopt(arena, close_connections, storage->lanes, 0);
    if (s3)
        storage->backend = s3_open(arena, s3, mount);
    else if (claim)
        storage->backend = claim_open(arena, claim, mount, storage->prefix);
    storage->web = web_open(arena, s3 ? ((S3 *)storage->backend)->authorities : NULL);
    return storage;
}

// The whole key, which the lane is then about. NULL if it fails.
static const char *locate(const Storage *storage, Lane *lane, Arena *arena, const char *key,
                          bool is_prefix) {
    const char *whole = text_format(arena, "%s%s", storage->prefix, text_or(key, ""));
    if (!storage->backend) {
        lane_name(lane, "%s", whole);
        lane_fail(lane, STORAGE_MISCONFIGURED, "there is no Store");
        return NULL;
    }
    storage->backend->name(storage->backend, lane, NULL, whole);
    // To S3, a request without a key is one about the bucket.
    if (!is_prefix && text_is_empty(key)) {
        lane_fail(lane, STORAGE_FAILED, "the key is empty");
        return NULL;
    }
    return whole;
}

typedef struct {
    const Storage *storage;
    Lane *lane;
    Arena *arena;
    StorageError *error;
} Call;

static Call call_begin(Storage *storage, StorageError *error) {
    return (Call){storage, lanes_begin(storage->lanes), arena_new(ARENA_UNLIMITED), error};
}

static bool call_end(const Call *call, bool ok) {
    if (!ok)
        *call->error = call->lane->error;
    arena_free(call->arena);
    return ok;
}

// Uploads

typedef struct {
    const Storage *storage;
    Upload *uploads;
} Putting;

static bool put_one(const Storage *storage, Lane *lane, Arena *arena, Upload *upload) {
    const char *key = locate(storage, lane, arena, upload->key, false);
    return key && storage->backend->put(storage->backend, lane, arena, key, upload);
}

static bool put_unless_large(Lane *lane, Arena *arena, size_t index, void *context) {
    const Putting *putting = context;
    Upload *upload = &putting->uploads[index];
    struct stat status;
    if (fstat(upload->fd, &status) != 0 || !S_ISREG(status.st_mode))
        return locate(putting->storage, lane, arena, upload->key, false) &&
               lane_fail(lane, STORAGE_FAILED, "only a regular file can be stored");
    upload->size = status.st_size;
    return upload->size > LARGE_OBJECT_BYTES || put_one(putting->storage, lane, arena, upload);
}

bool storage_put(Storage *storage, Upload *uploads, size_t count, StorageError *error) {
    Call call = call_begin(storage, error);
    bool ok =
        lanes_run(call.lane, count, LANES_MAX, put_unless_large, &(Putting){storage, uploads});
    for (size_t i = 0; ok && i < count; i++) {
        if (uploads[i].size <= LARGE_OBJECT_BYTES)
            continue;
        Arena *arena = arena_new(ARENA_UNLIMITED);
        ok = put_one(storage, call.lane, arena, &uploads[i]);
        call.lane->error.item = i;
        arena_free(arena);
    }
    return call_end(&call, ok);
}

// Downloads

static bool plan_transfer(const Call *call, const Download *download, Transfer *transfer) {
    const Storage *storage = call->storage;
    const char *url = download->url;
    *transfer = (Transfer){storage->backend, .wanted = *download};
    if (!download->sha256)
        transfer->wanted.size = 0;
    transfer->may_be_prefix = !download->sha256 && !text_starts_with(url, "https://");
    if (!url)
        return (transfer->key = locate(storage, call->lane, call->arena, download->key, false));
    if (text_starts_with(url, "https://")) {
        transfer->backend = storage->web;
        transfer->key = url;
        return true;
    }
    lane_name(call->lane, "%.*s", (int)strcspn(url, "?"), url);
    if (!text_starts_with(url, "s3://"))
        return lane_fail(call->lane, STORAGE_FAILED, "a URL must start with s3:// or https://");
    if (!storage->is_s3)
        return lane_fail(call->lane, STORAGE_MISCONFIGURED, "an s3:// URL needs a Store with `s3`");
    Span key = span_of(url + strlen("s3://")), bucket = span_of("");
    span_split(&key, '/', &bucket);
    transfer->bucket = text_from_span(call->arena, bucket);
    transfer->key = text_from_span(call->arena, key);
    return true;
}

static bool is_prefix(const Transfer *transfer) {
    const char *key = transfer->key;
    return transfer->may_be_prefix && (!*key || key[strlen(key) - 1] == '/');
}

// People leave the final slash out, so a missing object is looked for as a prefix too.
static bool get_as_prefix(const Call *call, Transfer transfer) {
    Lane *lane = call->lane;
    const char *key = transfer.key;
    transfer.key = as_directory(call->arena, key);
    struct stat status;
    bool can_be_directory = lstat(transfer.wanted.path, &status) != 0 || S_ISDIR(status.st_mode);
    if (!transfer.is_missing || can_be_directory) {
        if (download_prefix(lane, &transfer))
            return true;
        if (!transfer.is_missing || lane->error.fault != STORAGE_MISSING)
            return false;
    }
    transfer.backend->name(transfer.backend, lane, transfer.bucket, key);
    return lane_fail(lane, STORAGE_MISSING, "there is no such object%s",
                     can_be_directory ? "" : "; if it is a directory, end the key with /");
}

static bool get_all(const Call *call, const Download *downloads, size_t count) {
    StorageError *error = &call->lane->error;
    Transfer *all = ARENA_ARRAY(call->arena, Transfer, count + 1);
    Transfer *objects = ARENA_ARRAY(call->arena, Transfer, count + 1);
    size_t *items = ARENA_ARRAY(call->arena, size_t, count + 1), object_count = 0;
    for (size_t i = 0; i < count; i++) {
        error->item = i;
        if (!plan_transfer(call, &downloads[i], &all[i]))
            return false;
        if (!is_prefix(&all[i])) {
            items[object_count] = i;
            objects[object_count++] = all[i];
        }
    }
    if (!download_objects(call->lane, objects, object_count)) {
        error->item = items[error->item];
        return false;
    }
    for (size_t i = 0; i < object_count; i++)
        all[items[i]].is_missing = objects[i].is_missing;
    for (size_t i = 0; i < count; i++) {
        if ((is_prefix(&all[i]) || all[i].is_missing) && !get_as_prefix(call, all[i])) {
            error->item = i;
            return false;
        }
    }
    return true;
}

bool storage_get(Storage *storage, const Download *downloads, size_t count, StorageError *error) {
    Call call = call_begin(storage, error);
    return call_end(&call, get_all(&call, downloads, count));
}

typedef struct {
    bool (*write)(void *context, Span bytes);
    void *context;
} Reader;

static bool hand_to_reader(Lane *lane, Reading *reading, Span bytes) {
    const Reader *reader = reading->context;
    return reader->write(reader->context, bytes) ||
           lane_fail(lane, STORAGE_FAILED, "its reader took no more");
}

bool storage_read(Storage *storage, const char *key, int64_t offset, int64_t length,
                  bool (*write)(void *context, Span bytes), void *context, StorageError *error) {
    CHECK(offset >= 0);
    Call call = call_begin(storage, error);
    Reading reading = {
        .key = locate(storage, call.lane, call.arena, key, false),
        .offset = offset,
        .end = length < 0 || length > INT64_MAX - offset ? TO_THE_END : offset + length,
        .write = hand_to_reader,
        .context = &(Reader){write, context},
        .size = UNKNOWN_SIZE,
    };
    Backend *backend = storage->backend;
    return call_end(&call, reading.key && backend->read(backend, call.lane, call.arena, &reading));
}

// Listing and deleting

typedef struct {
    const Call *call;
    const char *prefix; // whole
    bool (*visit)(void *context, const StoredObject *object);
    void *context;
} Visitor;

static bool visit_relative(void *context, const StoredObject *object) {
    const Visitor *visitor = context;
    const Storage *storage = visitor->call->storage;
    StoredObject relative = *object;
    relative.key += strlen(storage->prefix);
    bool goes_on = !*relative.key || visitor->visit(visitor->context, &relative);
    // The visitor may have used the lane.
    storage->backend->name(storage->backend, visitor->call->lane, NULL, visitor->prefix);
    return goes_on;
}

bool storage_list(Storage *storage, const char *prefix,
                  bool (*visit)(void *context, const StoredObject *object), void *context,
                  StorageError *error) {
    Call call = call_begin(storage, error);
    prefix = locate(storage, call.lane, call.arena, prefix, true);
    Listing listing = {NULL, prefix, visit_relative, &(Visitor){&call, prefix, visit, context}};
    return call_end(&call, prefix && storage->backend->list(storage->backend, call.lane, &listing));
}

typedef struct {
    const Storage *storage;
    const char *const *keys;
} Deleting;

static bool delete_one(Lane *lane, Arena *arena, size_t index, void *context) {
    const Deleting *deleting = context;
    Backend *backend = deleting->storage->backend;
    const char *key = locate(deleting->storage, lane, arena, deleting->keys[index], false);
    return key && backend->remove(backend, lane, arena, key);
}

bool storage_delete(Storage *storage, const char *const *keys, size_t count, StorageError *error) {
    Call call = call_begin(storage, error);
    Deleting deleting = {storage, keys};
    return call_end(&call, lanes_run(call.lane, count, LANES_MAX, delete_one, &deleting));
}

bool storage_drop_abandoned(Storage *storage, const char *prefix, WallTime before,
                            StorageError *error) {
    Call call = call_begin(storage, error);
    prefix = locate(storage, call.lane, call.arena, prefix, true);
    Backend *backend = storage->backend;
    return call_end(&call, prefix && backend->drop_abandoned(backend, call.lane, prefix, before));
}
