// Objects as files on a mounted volume. A key is a path there, and no link on it is followed, as
// steps may write to the same volume. Pods run as any user, so directories are open to all.
#include "base/hash.h"
#include "storage/backend.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

// Beside the objects, and hidden from listings: an upload under way, and which turn of which series
// wrote an object last.
#define UPLOAD_PREFIX ".pawl-upload-"
#define TURN_PREFIX ".pawl-turn-"

enum {
    DIRECTORY_MODE = 0777,
    OBJECT_MODE = 0644,
    TURN_MODE = 0666,
    OPEN_DIRECTORY = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC,
    // Another pod may just have pruned a directory, or have made one and not yet opened it to all.
    RACE_TRIES = 20,
    RACE_PAUSE_MS = 20,
    // Below the prefix, these stay when empty: not every pod may write to the top of a claim.
    LASTING_LEVELS = 3,
};

typedef struct {
    Backend backend;
    const char *name, *mount;
    size_t lasting_levels; // with those of the prefix
} Claim;

static void name_object(Backend *backend, Lane *lane, const char *bucket, const char *key) {
    (void)bucket;
    lane_name(lane, "%s on the claim %s", *key ? key : "/", ((Claim *)backend)->name);
}

static bool fail_by_errno(Lane *lane) {
    int number = errno;
    StorageFault fault = STORAGE_FAILED;
    if (number == ENOSPC || number == EDQUOT)
        fault = STORAGE_FULL;
    if (number == EACCES || number == EPERM || number == EROFS)
        fault = STORAGE_DENIED;
    lane_fail(lane, fault, "%s", strerror(number));
    errno = number;
    return false;
}

static bool means_absent(int number) {
    return number == ENOENT || number == ENOTDIR || number == ELOOP;
}

static void close_file(void *file) {
    close((int)(intptr_t)file);
}

static int closed_with(Arena *arena, int file) {
    if (file >= 0)
        arena_adopt(arena, close_file, (void *)(intptr_t)file, 0);
    return file;
}

static bool is_hidden(const char *name) {
    return text_starts_with(name, UPLOAD_PREFIX) || text_starts_with(name, TURN_PREFIX);
}

static bool can_name_object(const char *name) {
    return *name && !text_equal(name, ".") && !text_equal(name, "..") && !is_hidden(name);
}

// The names in a key, and the directories that lead to the last, from the mount on.
typedef struct {
    TextList names;
    int top;
    VECTOR(int) directories;
    const char *name; // the last
    int parent;       // its directory, once that is open
} Path;

static bool path_begin(const Claim *claim, Lane *lane, Arena *arena, const char *key,
                       bool is_prefix, Path *path) {
    *path = (Path){0};
    for (char *rest = text_copy(arena, key); rest;) {
        path->name = strsep(&rest, "/");
        if (!can_name_object(path->name) && (rest || !is_prefix))
            return lane_fail(lane, STORAGE_FAILED, "on a claim, no part of a key can be '%s'",
                             path->name);
        VECTOR_PUSH(arena, &path->names, path->name);
    }
    path->top = closed_with(arena, open(claim->mount, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (path->top < 0 && errno == ENOENT)
        return lane_fail(lane, STORAGE_MISCONFIGURED, "the claim is not mounted");
    return path->top >= 0 || fail_by_errno(lane);
}

// Sets errno.
static bool path_descend(Arena *arena, Path *path, bool creates) {
    path->directories.count = 0;
    path->parent = path->top;
    VECTOR_PUSH(arena, &path->directories, path->top);
    for (size_t i = 0; i + 1 < path->names.count; i++) {
        const char *name = path->names.items[i];
        int directory = openat(path->parent, name, OPEN_DIRECTORY);
        if (directory < 0 && errno == ENOENT && creates) {
            bool is_new = mkdirat(path->parent, name, DIRECTORY_MODE) == 0;
            if (is_new || errno == EEXIST)
                directory = openat(path->parent, name, OPEN_DIRECTORY);
            if (is_new && directory >= 0) {
                (void)fchmod(directory, DIRECTORY_MODE);
                (void)fsync(path->parent);
            }
        }
        if (directory < 0)
            return false;
        path->parent = closed_with(arena, directory);
        VECTOR_PUSH(arena, &path->directories, directory);
    }
    return true;
}

static void prune_directories(const Claim *claim, const Path *path) {
    for (size_t i = path->directories.count - 1; i > claim->lasting_levels; i--)
        if (unlinkat(path->directories.items[i - 1], path->names.items[i - 1], AT_REMOVEDIR) != 0)
            return;
}

static int create_beside(Arena *arena, Path *path, const char *name, int flags, mode_t mode) {
    for (int tries = 1;; tries++) {
        int file = path_descend(arena, path, true)
                       ? openat(path->parent, name, O_CREAT | O_NOFOLLOW | O_CLOEXEC | flags, mode)
                       : -1;
        if (file >= 0) {
            (void)fchmod(file, mode);
            return closed_with(arena, file);
        }
        if (tries == RACE_TRIES || (errno != ENOENT && errno != EACCES))
            return -1;
        poll(NULL, 0, RACE_PAUSE_MS);
    }
}

static const char *turn_file_name(Arena *arena, const Path *path) {
    return text_format(arena, TURN_PREFIX "%s", hash_hex(arena, span_of(path->name), 32));
}

// The file holds "v1 SERIES TURN", and stays locked until the arena is freed.
static bool take_turn(Lane *lane, Arena *arena, Path *path, const Upload *upload,
                      bool *is_overtaken) {
    int file = create_beside(arena, path, turn_file_name(arena, path), O_RDWR, TURN_MODE);
    if (file < 0)
        return fail_by_errno(lane);
    while (flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        if (lane_must_stop(lane))
            return false;
        poll(NULL, 0, RACE_PAUSE_MS);
    }
    const char *start = text_format(arena, "v1 %s ", hash_hex(arena, span_of(upload->series), 32));
    char text[128] = "";
    if (pread(file, text, sizeof text - 1, 0) < 0)
        return fail_by_errno(lane);
    if (*text && !text_starts_with(text, "v1 "))
        return lane_fail(lane, STORAGE_FAILED, "a later version of Pawl has written it");
    int64_t turn = 0;
    *is_overtaken = text_starts_with(text, start) &&
                    span_to_int(span_of(text + strlen(start)), &turn) && turn > upload->turn &&
                    faccessat(path->parent, path->name, F_OK, 0) == 0;
    if (*is_overtaken)
        return true;
    Span record = span_of(text_format(arena, "%s%" PRId64, start, upload->turn));
    return (file_write_at(file, 0, record) && ftruncate(file, (off_t)record.length) == 0 &&
            fsync(file) == 0) ||
           fail_by_errno(lane);
}

static bool copy_in(Lane *lane, Upload *upload, int file) {
    char block[FILE_BLOCK_BYTES];
    Digest digest = digest_new();
    for (FilePart rest = {upload->fd, 0, upload->size}; rest.length;) {
        int64_t offset = rest.offset;
        Span bytes = {block, file_part_take(lane, &rest, block, sizeof block)};
        if (!bytes.length || lane_must_stop(lane))
            return false;
        if (!file_write_at(file, offset, bytes))
            return fail_by_errno(lane);
        digest_add(&digest, bytes);
    }
    digest_finish(&digest, upload->sha256);
    return fsync(file) == 0 || fail_by_errno(lane);
}

static bool put_object(Backend *backend, Lane *lane, Arena *arena, const char *key,
                       Upload *upload) {
    Path path;
    if (!path_begin((Claim *)backend, lane, arena, key, false, &path))
        return false;
    const char *draft = text_format(arena, UPLOAD_PREFIX "%08x%08x", arc4random(), arc4random());
    int file = create_beside(arena, &path, draft, O_WRONLY | O_EXCL, OBJECT_MODE);
    if (file < 0)
        return fail_by_errno(lane);
    int parent = path.parent;
    bool is_overtaken = false;
    bool ok =
        copy_in(lane, upload, file) &&
        (!upload->series || take_turn(lane, arena, &path, upload, &is_overtaken)) &&
        (is_overtaken || renameat(parent, draft, parent, path.name) == 0 || fail_by_errno(lane));
    if (!ok || is_overtaken)
        (void)unlinkat(parent, draft, 0);
    else
        (void)fsync(parent); // Not every file system can.
    return ok;
}

static bool copy_out(Lane *lane, Reading *reading, int file) {
    char block[FILE_BLOCK_BYTES];
    int64_t end = reading->end == TO_THE_END ? reading->size : MIN(reading->end, reading->size);
    for (FilePart rest = {file, reading->offset, end - reading->offset}; rest.length > 0;) {
        Span bytes = {block, file_part_take(lane, &rest, block, sizeof block)};
        if (!bytes.length || lane_must_stop(lane) || !reading_deliver(lane, reading, bytes))
            return false;
    }
    return true;
}

static bool read_object(Backend *backend, Lane *lane, Arena *arena, Reading *reading) {
    Path path;
    if (!path_begin((Claim *)backend, lane, arena, reading->key, false, &path))
        return false;
    int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    int file = path_descend(arena, &path, false) ? openat(path.parent, path.name, flags) : -1;
    struct stat status = {0};
    if (file < 0 ? !means_absent(errno) : fstat(closed_with(arena, file), &status) != 0)
        return fail_by_errno(lane);
    if (!S_ISREG(status.st_mode))
        return lane_fail(lane, STORAGE_MISSING, "there is no such file");
    reading->size = status.st_size;
    const char *version = text_format(arena, "%ju %jd.%ld", (uintmax_t)status.st_ino,
                                      (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    return reading_meet_version(lane, reading, version) && copy_out(lane, reading, file);
}

static bool remove_object(Backend *backend, Lane *lane, Arena *arena, const char *key) {
    Path path;
    if (!path_begin((Claim *)backend, lane, arena, key, false, &path))
        return false;
    if (!path_descend(arena, &path, false) || unlinkat(path.parent, path.name, 0) != 0)
        return means_absent(errno) || errno == EISDIR || fail_by_errno(lane);
    (void)unlinkat(path.parent, turn_file_name(arena, &path), 0);
    prune_directories((Claim *)backend, &path);
    return true;
}

// Listings

typedef struct Walk {
    Lane *lane;
    // For each regular file, hidden or not. False ends the walk, as a failure unless `is_done`.
    bool (*visit)(struct Walk *walk, int directory, const char *name, const StoredObject *object);
    const Listing *listing;
    WallTime before;
    bool is_done;
} Walk;

static bool read_names(Arena *arena, int directory, const char *start, TextList *names) {
    DIR *entries = fdopendir(openat(directory, ".", OPEN_DIRECTORY));
    if (!entries)
        return means_absent(errno);
    for (const struct dirent *entry = NULL; (errno = 0, entry = readdir(entries));)
        if (text_starts_with(entry->d_name, start) &&
            (can_name_object(entry->d_name) || is_hidden(entry->d_name)))
            VECTOR_PUSH(arena, names, text_copy(arena, entry->d_name));
    int number = errno;
    closedir(entries);
    text_list_sort(names);
    errno = number;
    return !number;
}

static bool walk_directory(Walk *walk, int directory, Span key, const char *start);

static bool walk_entry(Walk *walk, int directory, const char *name, const char *key) {
    struct stat status;
    if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return means_absent(errno) || fail_by_errno(walk->lane);
    if (S_ISREG(status.st_mode)) {
        WallTime time = {status.st_mtim.tv_sec * SECOND_MS + status.st_mtim.tv_nsec / 1000000};
        return walk->visit(walk, directory, name, &(StoredObject){key, status.st_size, time});
    }
    // What cannot be entered, such as lost+found, holds nothing of Pawl's.
    int below = openat(directory, name, OPEN_DIRECTORY);
    if (below < 0)
        return means_absent(errno) || errno == EACCES || fail_by_errno(walk->lane);
    bool ok = walk_directory(walk, below, span_of(key), "");
    close(below);
    return ok;
}

static bool walk_directory(Walk *walk, int directory, Span key, const char *start) {
    Arena *arena = arena_new(ARENA_UNLIMITED);
    TextList names = {0};
    bool ok = !lane_must_stop(walk->lane) &&
              (read_names(arena, directory, start, &names) || fail_by_errno(walk->lane));
    for (size_t i = 0; ok && i < names.count; i++)
        ok = walk_entry(walk, directory, names.items[i],
                        text_format(arena, "%.*s%s%s", (int)key.length, key.data,
                                    key.length ? "/" : "", names.items[i]));
    arena_free(arena);
    return ok;
}

static bool walk_prefix(Backend *backend, Walk *walk, const char *prefix) {
    Arena *arena = arena_new(ARENA_UNLIMITED);
    const char *slash = strrchr(prefix, '/');
    Path path;
    bool ok = path_begin((Claim *)backend, walk->lane, arena, prefix, true, &path);
    if (ok && path_descend(arena, &path, false))
        ok = walk_directory(walk, path.parent, (Span){prefix, slash ? slash - prefix : 0},
                            path.name);
    else if (ok)
        ok = means_absent(errno) || fail_by_errno(walk->lane);
    arena_free(arena);
    return ok || walk->is_done;
}

static bool visit_object(Walk *walk, int directory, const char *name, const StoredObject *object) {
    (void)directory;
    walk->is_done = !is_hidden(name) && !walk->listing->visit(walk->listing->context, object);
    return !walk->is_done;
}

static bool list_objects(Backend *backend, Lane *lane, const Listing *listing) {
    return walk_prefix(backend, &(Walk){lane, visit_object, listing}, listing->prefix);
}

static bool drop_draft(Walk *walk, int directory, const char *name, const StoredObject *object) {
    return !text_starts_with(name, UPLOAD_PREFIX) ||
           object->modified_at.unix_ms >= walk->before.unix_ms ||
           unlinkat(directory, name, 0) == 0 || errno == ENOENT || fail_by_errno(walk->lane);
}

static bool drop_abandoned(Backend *backend, Lane *lane, const char *prefix, WallTime before) {
    return walk_prefix(backend, &(Walk){lane, drop_draft, .before = before}, prefix);
}

Backend *claim_open(Arena *arena, const char *name, const char *mount, const char *prefix) {
    Claim *claim = ARENA_NEW(arena, Claim);
    *claim = (Claim){
        {name_object, put_object, read_object, list_objects, remove_object, drop_abandoned},
        text_copy(arena, name),
        text_copy(arena, text_or(mount, "")),
        LASTING_LEVELS,
    };
    for (; *prefix; prefix++)
        claim->lasting_levels += *prefix == '/';
    return &claim->backend;
}
