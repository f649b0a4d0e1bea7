// Paged listings: of objects, and of the uploads that never ended.
#include "storage/s3.h"

#include <curl/curl.h>

// XML cannot hold every key, so they are asked for as in a form, where a plus is a space. A server
// that has done so says it. NULL if it is absent or holds a NUL.
static const char *key_in(Arena *arena, const XmlElement *page, const XmlElement *parent,
                          const char *name) {
    char *key = text_copy(arena, xml_text(parent, name));
    if (!key || !text_equal(xml_text(page, "EncodingType"), "url"))
        return key;
    for (char *plus = key; (plus = strchr(plus, '+'));)
        *plus = ' ';
    int length = 0;
    key = curl_easy_unescape(NULL, key, 0, &length);
    arena_adopt(arena, curl_free, key, 0);
    return key && strlen(key) == (size_t)length ? key : NULL;
}

static bool is_truncated(const XmlElement *page) {
    return text_equal(xml_text(page, "IsTruncated"), "true");
}

bool s3_read_page(Arena *arena, const XmlElement *page, StoredObjects *objects,
                  const char **token) {
    for (const XmlElement *entry = xml_child(page, "Contents"); entry; entry = xml_next(entry)) {
        StoredObject object = {key_in(arena, page, entry, "Key"),
                               .modified_at = time_parse(xml_text(entry, "LastModified"))};
        if (text_is_empty(object.key) || !time_is_set(object.modified_at) ||
            !span_to_int(span_of(xml_text(entry, "Size")), &object.size) || object.size < 0)
            return false;
        VECTOR_PUSH(arena, objects, object);
    }
    *token = is_truncated(page) ? xml_text(page, "NextContinuationToken") : NULL;
    return !is_truncated(page) || !text_is_empty(*token);
}

static bool fail_on_page(Lane *lane) {
    return lane_fail(lane, STORAGE_FAILED,
                     "the server's listing is malformed, or does not advance");
}

// Where the next page starts. Each page has an arena of its own, as a listing may be of any length.
typedef struct {
    const char *key, *id;
    bool is_at_end;
} Cursor;

typedef bool PageFunction(S3 *s3, Lane *lane, Arena *arena, Cursor *cursor, const void *context);

static bool for_each_page(S3 *s3, Lane *lane, PageFunction *take_page, const void *context) {
    Cursor cursor = {0};
    Arena *previous = arena_new(ARENA_UNLIMITED);
    bool ok = true;
    while (ok && !cursor.is_at_end) {
        Arena *arena = arena_new(ARENA_UNLIMITED);
        Cursor before = cursor;
        ok = take_page(s3, lane, arena, &cursor, context);
        if (ok && !cursor.is_at_end && text_equal(before.key, cursor.key) &&
            text_equal(before.id, cursor.id))
            ok = fail_on_page(lane);
        arena_free(previous);
        previous = arena;
    }
    arena_free(previous);
    return ok;
}

static bool list_objects(S3 *s3, Lane *lane, Arena *arena, Cursor *cursor, const void *context) {
    const Listing *listing = context;
    S3Call call = {s3, listing->bucket,
                   .query = {{"list-type", "2"},
                             {"encoding-type", "url"},
                             {"prefix", listing->prefix},
                             {"continuation-token", cursor->id}},
                   .result = "ListBucketResult", .http = {"GET"}};
    StoredObjects objects = {0};
    s3->backend.name(&s3->backend, lane, listing->bucket, listing->prefix);
    if (!s3_call(lane, arena, &call))
        return false;
    if (!s3_read_page(arena, call.document, &objects, &cursor->id))
        return fail_on_page(lane);
    bool goes_on = true;
    for (size_t i = 0; goes_on && i < objects.count; i++)
        if (text_starts_with(objects.items[i].key, listing->prefix))
            goes_on = listing->visit(listing->context, &objects.items[i]);
    cursor->is_at_end = !goes_on || !cursor->id;
    return true;
}

bool s3_list(Backend *backend, Lane *lane, const Listing *listing) {
    return for_each_page((S3 *)backend, lane, list_objects, listing);
}

typedef struct {
    const char *prefix;
    WallTime before;
} Sweep;

// Where a server does not say when an upload began, its first part's time is the nearest thing. One
// without parts takes no room.
static bool abort_if_old(S3 *s3, Lane *lane, Arena *arena, const char *key, const char *id,
                         WallTime begun_at, WallTime before) {
    S3Call parts = {s3, .key = key, .query = {{"uploadId", id}, {"max-parts", "1"}},
                    .result = "ListPartsResult", .http = {"GET"}};
    if (!time_is_set(begun_at)) {
        if (!s3_call(lane, arena, &parts))
            return text_equal(parts.code, "NoSuchUpload");
        begun_at = time_parse(xml_text(xml_child(parts.document, "Part"), "LastModified"));
    }
    if (!time_is_set(begun_at) || begun_at.unix_ms >= before.unix_ms)
        return true;
    S3Call removal = {s3, .key = key, .query = {{"uploadId", id}}, .http = {"DELETE"}};
    return s3_call(lane, arena, &removal) || text_equal(removal.code, "NoSuchUpload");
}

static bool abort_uploads(S3 *s3, Lane *lane, Arena *arena, Cursor *cursor, const void *context) {
    const Sweep *sweep = context;
    S3Call call = {s3,
                   .query = {{"uploads", ""},
                             {"encoding-type", "url"},
                             {"prefix", sweep->prefix},
                             {"key-marker", cursor->key},
                             {"upload-id-marker", cursor->id}},
                   .result = "ListMultipartUploadsResult", .http = {"GET"}};
    if (!s3_call(lane, arena, &call))
        return false;
    const XmlElement *page = call.document;
    for (const XmlElement *entry = xml_child(page, "Upload"); entry; entry = xml_next(entry)) {
        const char *key = key_in(arena, page, entry, "Key"), *id = xml_text(entry, "UploadId");
        // Without its ID, the abort would delete the object.
        if (text_is_empty(key) || text_is_empty(id))
            return fail_on_page(lane);
        WallTime begun_at = time_parse(xml_text(entry, "Initiated"));
        if (text_starts_with(key, sweep->prefix) &&
            !abort_if_old(s3, lane, arena, key, id, begun_at, sweep->before))
            return false;
    }
    *cursor = (Cursor){key_in(arena, page, page, "NextKeyMarker"),
                       xml_text(page, "NextUploadIdMarker"), !is_truncated(page)};
    return true;
}

bool s3_drop_abandoned(Backend *backend, Lane *lane, const char *prefix, WallTime before) {
    return for_each_page((S3 *)backend, lane, abort_uploads, &(Sweep){prefix, before});
}
