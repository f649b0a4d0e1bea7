// Objects in an S3 bucket or on a mounted claim, behind one interface. Calls block, and move their
// data in parallel. Only pawl-helper links this.
#pragma once

#include "base/json.h"

#include <sys/types.h>

typedef struct Storage Storage;

typedef enum {
    STORAGE_MISSING,       // no such object
    STORAGE_DENIED,        // the key is refused, or lacks the right
    STORAGE_MISCONFIGURED, // no such bucket, no credentials, an untrusted certificate
    STORAGE_FULL,          // the store's disk or quota
    STORAGE_LOCAL_FULL,    // the disk that a download goes to
    STORAGE_CORRUPT,       // the bytes do not match their hash or size
    STORAGE_UNAVAILABLE,   // it might pass, but the caller would wait no longer
    STORAGE_FAILED,        // anything else
} StorageFault;

// The message is one printable line. It names the object, and never holds a credential.
typedef struct {
    StorageFault fault;
    char message[1024];
    size_t item; // which of several transfers it is about
} StorageError;

// Both may be NULL. They are called one at a time while a call blocks, but on any of its threads.
typedef struct {
    void *context;
    // Told of a fault that may pass, before each pause; and NULL once transfers succeed again.
    void (*on_trouble)(void *context, const char *message);
    // Asked several times a second. True ends the call as STORAGE_UNAVAILABLE; until then, faults
    // that may pass are tried again.
    bool (*should_give_up)(void *context);
} StoragePatience;

// `location` is {"s3": {endpoint, bucket, prefix, region, secretName, addressing, caBundle}} as in
// a Store's spec, or {"claimName": ..., "prefix": ...}, or NULL for https:// URLs alone. `mount` is
// where its Secret or its claim is mounted. Nothing is sent yet. It closes with the arena.
Storage *storage_open(Arena *arena, const Json *location, const char *mount,
                      StoragePatience patience);

// Keys are relative to the location's prefix.
typedef struct {
    const char *key;
    int fd; // a regular file, read from its start

    // With `series`, the object is left alone if a higher `turn` of the same series wrote it, even
    // if that happens while this upload is under way.
    const char *series;
    int64_t turn;

    int64_t size; // these two are set by the upload
    char sha256[65];
} Upload;

// An object appears whole or not at all.
MUST_USE bool storage_put(Storage *storage, Upload *uploads, size_t count, StorageError *error);

typedef struct {
    const char *key;
    const char *url;    // in place of `key`: https://, or s3:// with this location's credentials
    const char *sha256; // if set, the bytes must match this and `size`
    int64_t size;
    const char *path; // written in place, and created if need be; no link; its directory exists
    mode_t mode;
} Download;

// A key or a URL that is a prefix fills the directory `path` with what is under it. No key leads
// outside that, and a prefix with nothing under it is STORAGE_MISSING.
MUST_USE bool storage_get(Storage *storage, const Download *downloads, size_t count,
                          StorageError *error);

// Gives part of an object to `write`, in order. `length` -1 is to its end, and past its end
// there is nothing. `write` must not call the Storage, and fails the call by returning false.
MUST_USE bool storage_read(Storage *storage, const char *key, int64_t offset, int64_t length,
                           bool (*write)(void *context, Span bytes), void *context,
                           StorageError *error);

typedef struct {
    const char *key;
    int64_t size;
    WallTime modified_at;
} StoredObject;

// Visits all whose keys start with `prefix`, until `visit` returns false. It may call the Storage.
MUST_USE bool storage_list(Storage *storage, const char *prefix,
                           bool (*visit)(void *context, const StoredObject *object), void *context,
                           StorageError *error);

// Those that are missing count as deleted.
MUST_USE bool storage_delete(Storage *storage, const char *const *keys, size_t count,
                             StorageError *error);

// Removes what uploads that began before then, and never ended, have left under `prefix`.
MUST_USE bool storage_drop_abandoned(Storage *storage, const char *prefix, WallTime before,
                                     StorageError *error);
