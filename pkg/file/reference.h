// The value of a file: a small JSON object that says where it is and what it holds.
//
//   {"pawlFile": "v1:KIND:PLACE:ID", "sha256": "...", "size": 12}     what a step stored
//   {"pawlFile": "v1:u", "url": "s3://bucket/key"}                    what file(URL) gives
//
// PLACE is a Store's name, or a slash and the claim of a workspace. ID is the time of storing in
// base 36, a dash and random digits, so no upload can replace another.
#pragma once

#include "base/json.h"

#define FILE_MARKER "pawlFile"

typedef enum {
    FILE_PLAIN = 'f',
    FILE_EXECUTABLE = 'x',
    FILE_DIRECTORY = 'd', // stored as a tar archive, which `sha256` and `size` describe
    FILE_URL = 'u',
} FileKind;

typedef struct {
    FileKind kind;
    const char *url;   // for FILE_URL, which has nothing else
    const char *place; // see file_place_claim
    const char *id, *sha256;
    int64_t size;
} FileReference;

// Whether a value claims to be a file. It may still be malformed, or of a later version.
bool is_file_reference(const Json *value);
bool holds_file_reference(const Json *value); // at any depth

MUST_USE bool file_reference_read(Arena *arena, const Json *value, FileReference *file,
                                  Error *error);
Json *file_reference_value(Arena *arena, const FileReference *file);

// Only store://KEY, s3://BUCKET/KEY and https://HOST/PATH are files. A key that is empty or ends in
// a slash is a prefix, and arrives as a directory.
MUST_USE bool file_url_check(Span url, Error *error);
bool file_url_is_prefix(const char *url);
const char *file_url_store_key(const char *url); // as `to` gives one; NULL unless it is store://

const char *file_id_new(Arena *arena, WallTime stored_at, uint64_t random);
WallTime file_id_time(const char *id); // not set if it is no ID

const char *file_place_of_claim(Arena *arena, const char *claim);
const char *file_place_claim(const char *place); // NULL for a Store

// The value with each stored file reduced to its content, so that equal files compare equal
// wherever they are. A value without files comes back as it is.
const Json *file_identities(Arena *arena, const Json *value);

// Calls `visit` for each reference in a value, until that returns false. True if it never did.
bool file_references_visit(const Json *value, bool (*visit)(void *context, const Json *reference),
                           void *context);
