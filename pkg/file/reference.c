#include "file/reference.h"

#include "base/packed.h"

#include <stdlib.h>

#define VERSION "v1"
#define STORE_SCHEME "store://"
#define DIGITS "0123456789abcdefghijklmnopqrstuvwxyz"

enum { SHA256_DIGITS = 64, RANDOM_DIGITS = 9, TIME_MAX_DIGITS = 8, URL_MAX_BYTES = 8192 };

bool is_file_reference(const Json *value) {
    return json_has(value, FILE_MARKER);
}

bool file_references_visit(const Json *value, bool (*visit)(void *context, const Json *reference),
                           void *context) {
    if (is_file_reference(value))
        return visit(context, value);
    if (json_type_of(value) == JSON_LIST)
        for (size_t i = 0; i < json_count(value); i++)
            if (!file_references_visit(json_at(value, i), visit, context))
                return false;
    for (JsonMember member = json_members(value); json_next(&member);)
        if (!file_references_visit(member.value, visit, context))
            return false;
    return true;
}

static bool stop_at_first(void *context, const Json *reference) {
    (void)context, (void)reference;
    return false;
}

bool holds_file_reference(const Json *value) {
    return !file_references_visit(value, stop_at_first, NULL);
}

static bool is_made_of(const char *text, const char *characters) {
    return !text_is_empty(text) && !text[strspn(text, characters)];
}

bool file_url_check(Span url, Error *error) {
    static const char *const SCHEMES[] = {STORE_SCHEME, "s3://", "https://"};
    if (url.length > URL_MAX_BYTES)
        return error_set(error, ERROR_INVALID, "a file's URL may have at most 8 KiB");
    for (size_t i = 0; i < url.length; i++)
        if ((unsigned char)url.data[i] < ' ')
            return error_set(error, ERROR_INVALID, "a file's URL may hold no control character");
    for (size_t i = 0; i < COUNT_OF(SCHEMES); i++) {
        size_t length = strlen(SCHEMES[i]);
        if (url.length > length && !memcmp(url.data, SCHEMES[i], length) && url.data[length] != '/')
            return true;
    }
    return error_set(error, ERROR_INVALID,
                     "a file's URL must read like s3://BUCKET/KEY, store://KEY or "
                     "https://HOST/PATH");
}

const char *file_url_store_key(const char *url) {
    return text_starts_with(url, STORE_SCHEME) ? url + strlen(STORE_SCHEME) : NULL;
}

bool file_url_is_prefix(const char *url) {
    if (text_starts_with(url, STORE_SCHEME))
        return url[strlen(url) - 1] == '/';
    return text_starts_with(url, "s3://") &&
           (url[strlen(url) - 1] == '/' || !strchr(url + strlen("s3://"), '/'));
}

static void add_digits(Builder *out, uint64_t number, int fewest) {
    if (number >= 36 || fewest > 1)
        add_digits(out, number / 36, fewest - 1);
    builder_add_char(out, DIGITS[number % 36]);
}

const char *file_id_new(Arena *arena, WallTime stored_at, uint64_t random) {
    Builder id = {.arena = arena};
    add_digits(&id, (uint64_t)(stored_at.unix_ms / SECOND_MS), 1);
    builder_add_char(&id, '-');
    for (int i = 0; i < RANDOM_DIGITS; i++, random /= 36)
        builder_add_char(&id, DIGITS[random % 36]);
    return builder_text(&id);
}

WallTime file_id_time(const char *id) {
    size_t digits = id ? strspn(id, DIGITS) : 0;
    if (!digits || digits > TIME_MAX_DIGITS || id[digits] != '-' ||
        !is_made_of(id + digits + 1, DIGITS))
        return (WallTime){0};
    return (WallTime){strtoll(id, NULL, 36) * SECOND_MS};
}

const char *file_place_of_claim(Arena *arena, const char *claim) {
    return text_format(arena, "/%s", claim);
}

const char *file_place_claim(const char *place) {
    return text_starts_with(place, "/") ? place + 1 : NULL;
}

static bool read_stored(Arena *arena, const Json *value, Span rest, FileReference *file) {
    file->place = packed_take_text(arena, &rest, ':');
    file->id = text_from_span(arena, rest);
    file->sha256 = json_get_string(value, "sha256");
    file->size = json_get_int(value, "size", -1);
    return is_made_of(text_or(file_place_claim(file->place), file->place), DIGITS ".-") &&
           time_is_set(file_id_time(file->id)) && is_made_of(file->sha256, "0123456789abcdef") &&
           strlen(file->sha256) == SHA256_DIGITS && file->size >= 0;
}

bool file_reference_read(Arena *arena, const Json *value, FileReference *file, Error *error) {
    Span rest = json_span(json_get(value, FILE_MARKER));
    if (!is_file_reference(value))
        return error_set(error, ERROR_INVALID, "it is %s, not a file's value",
                         json_type_name(value));
    if (!span_is(packed_take(&rest, ':'), VERSION))
        return error_set(error, ERROR_INVALID,
                         "its " FILE_MARKER " is of a version that this Pawl does not know");
    Span kind = packed_take(&rest, ':');
    *file = (FileReference){kind.length == 1 ? (FileKind)kind.data[0] : 0};
    switch (file->kind) {
    case FILE_URL:
        file->url = json_get_string(value, "url");
        return file_url_check(json_span(json_get(value, "url")), error);
    case FILE_PLAIN:
    case FILE_EXECUTABLE:
    case FILE_DIRECTORY:
        if (read_stored(arena, value, rest, file))
            return true;
    }
    return error_set(error, ERROR_INVALID, "it is not a file's value as Pawl wrote it");
}

Json *file_reference_value(Arena *arena, const FileReference *file) {
    Json *value = json_new_object(arena);
    if (file->kind == FILE_URL) {
        json_put_string(value, FILE_MARKER, VERSION ":u");
        json_put_string(value, "url", file->url);
        return value;
    }
    json_put_string(value, FILE_MARKER,
                    text_format(arena, VERSION ":%c:%s:%s", file->kind, file->place, file->id));
    json_put_string(value, "sha256", file->sha256);
    json_set_int(value, "size", file->size);
    return value;
}

const Json *file_identities(Arena *arena, const Json *value) {
    if (!holds_file_reference(value))
        return value;
    if (is_file_reference(value)) {
        FileReference file = {0};
        Error error;
        if (!file_reference_read(arena, value, &file, &error) || file.kind == FILE_URL)
            return value;
        Json *content = json_shallow_copy(arena, value);
        json_put_string(content, FILE_MARKER, text_format(arena, VERSION ":%c", file.kind));
        return content;
    }
    bool is_list = json_type_of(value) == JSON_LIST;
    Json *reduced = is_list ? json_new_list(arena) : json_new_object(arena);
    for (size_t i = 0; is_list && i < json_count(value); i++)
        json_append(reduced, file_identities(arena, json_at(value, i)));
    for (JsonMember member = json_members(value); json_next(&member);)
        json_set(reduced, member.key, file_identities(arena, member.value));
    return reduced;
}
