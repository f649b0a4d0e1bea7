// Puts a step's input files in place.
#include "file/entries.h"
#include "helper/visit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

// The step may be any user, and owns none of these.
enum { DIRECTORY_MODE = 0777, FILE_MODE = 0644, EXECUTABLE_MODE = 0755, ARCHIVE_MODE = 0600 };

// The downloads from one place, and for messages where each ends up.
typedef struct {
    VECTOR(Download) downloads;
    TextList targets;
} Batch;

typedef struct {
    Visit *visit;
    Batch *batches; // one for https:// alone, and then one for each place
    InputArchives *archives;
} Fetch;

static const char *path_of(const Visit *visit, const InputEntry *entry) {
    return text_format(visit->arena, JOB_INPUTS_DIRECTORY "/%s", entry->path);
}

static bool entries_of(Visit *visit, const JobInput *input, InputEntries *entries) {
    Error error;
    if (!input->is_files)
        VECTOR_PUSH(
            visit->arena, entries,
            (InputEntry){ENTRY_TEXT, input->name, json_as_text(visit->arena, input->value)});
    else if (!input_entries_add(visit->arena, input->name, input->value, entries, &error))
        return visit_fail(visit, "InputInvalid", "inputFiles.%s %s", input->name, error.message);
    return true;
}

static bool make_directory(Visit *visit, const char *path) {
    return mkdir(path, DIRECTORY_MODE) == 0 || errno == EEXIST ||
           visit_fail_on_disk(visit, errno, path, NULL);
}

// In place and without truncating, as the file may be mounted or being filled already.
static bool write_file(Visit *visit, const char *path, Span text) {
    int file = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, FILE_MODE);
    bool is_written = file >= 0 && write_whole(file, text.data, text.length);
    int error_number = errno;
    if (file >= 0)
        close(file);
    return is_written || visit_fail_on_disk(visit, error_number, path, NULL);
}

bool inputs_make_mount_points(Visit *visit) {
    for (size_t i = 0; i < visit->job.inputs.count; i++) {
        InputEntries entries = {0};
        if (!visit->job.inputs.items[i].is_mounted)
            continue;
        if (!entries_of(visit, &visit->job.inputs.items[i], &entries))
            return false;
        const char *path = path_of(visit, entries.items);
        if (input_entry_is_directory(entries.items)
                ? !make_directory(visit, path)
                : access(path, F_OK) != 0 && !write_file(visit, path, span_of("")))
            return false;
    }
    return true;
}

static const char *mount_point_of(Arena *arena, const Job *job, size_t input) {
    return text_format(arena, JOB_INPUTS_DIRECTORY "/%s", job->inputs.items[input].name);
}

bool inputs_open_mount_points(Visit *visit, MountPoints *points) {
    for (size_t i = 0; i < visit->job.inputs.count; i++) {
        const char *path = mount_point_of(visit->arena, &visit->job, i);
        int point = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC); // a writer would bar an exec
        if (point < 0)
            return visit_fail_on_disk(visit, errno, path, NULL);
        VECTOR_PUSH(visit->arena, points, point);
    }
    return true;
}

bool inputs_reset_mount_points(Arena *arena, const Job *job, const MountPoints *points) {
    for (size_t i = 0; i < points->count; i++) {
        int point = points->items[i];
        struct stat mounted, named;
        if (fstat(point, &mounted) != 0 || lstat(mount_point_of(arena, job, i), &named) != 0 ||
            mounted.st_ino != named.st_ino ||
            (S_ISREG(mounted.st_mode) &&
             (fchmod(point, FILE_MODE) != 0 ||
              truncate(text_format(arena, "/proc/self/fd/%d", point), 0) != 0)))
            return false;
    }
    return true;
}

static bool is_mounted(const Job *job, const InputEntry *entry) {
    for (size_t i = 0; i < job->inputs.count; i++)
        if (text_equal(job->inputs.items[i].name, entry->path))
            return job->inputs.items[i].is_mounted;
    return false;
}

static bool add_download(Fetch *fetch, const InputEntry *entry, const char *path) {
    Visit *visit = fetch->visit;
    Arena *arena = visit->arena;
    const FileReference *file = &entry->file;
    const JobPlace *place = job_place(&visit->job, file->url ? visit->job.home : file->place);
    const char *key = file_url_store_key(file->url);
    Download download = {key, key ? NULL : file->url, file->sha256, file->size, path};
    download.mode = file->kind == FILE_EXECUTABLE ? EXECUTABLE_MODE : FILE_MODE;
    if (!download.url && !place)
        return visit_fail(visit, "InputInvalid", "%s: this pod has no way to its Store", path);
    if (!file->url)
        download.key = layout_file_key(arena, place->home.root, file->id);
    else if (download.url && !text_starts_with(download.url, "s3://"))
        place = NULL;
    if (file->kind == FILE_DIRECTORY) {
        download.path = text_format(arena, HELPER_DIRECTORY "/archive-%zu", fetch->archives->count);
        download.mode = ARCHIVE_MODE;
        VECTOR_PUSH(arena, fetch->archives,
                    (InputArchive){download.path, path, is_mounted(&visit->job, entry)});
    }
    Batch *batch = &fetch->batches[place ? 1 + place - visit->job.places.items : 0];
    VECTOR_PUSH(arena, &batch->downloads, download);
    VECTOR_PUSH(arena, &batch->targets, path);
    return true;
}

static bool add_entries(Fetch *fetch, const InputEntries *entries) {
    for (size_t i = 0; i < entries->count; i++) {
        const InputEntry *entry = &entries->items[i];
        const char *path = path_of(fetch->visit, entry);
        if ((input_entry_is_directory(entry) && !make_directory(fetch->visit, path)) ||
            (entry->kind == ENTRY_TEXT && !write_file(fetch->visit, path, entry->text)) ||
            (entry->kind == ENTRY_FILE && !add_download(fetch, entry, path)))
            return false;
    }
    return true;
}

static bool download_all(const Fetch *fetch) {
    Visit *visit = fetch->visit;
    for (size_t i = 0; i <= visit->job.places.count; i++) {
        const Batch *batch = &fetch->batches[i];
        StorageError error;
        if (batch->downloads.count &&
            !storage_get(visit_storage(visit, i ? &visit->job.places.items[i - 1] : NULL),
                         batch->downloads.items, batch->downloads.count, &error))
            return visit_fail_in_storage(visit, batch->targets.items[error.item], &error);
    }
    return true;
}

// Last, as a mode may keep even the helper from writing. A directory's files keep their own.
static bool set_modes(Visit *visit, const InputEntries *entries, int mode) {
    for (size_t i = 0; mode != JOB_NO_MODE && i < entries->count; i++) {
        const char *path = path_of(visit, &entries->items[i]);
        if (!input_entry_is_directory(&entries->items[i]) && chmod(path, (mode_t)mode) != 0)
            return visit_fail_on_disk(visit, errno, path, NULL);
    }
    return true;
}

bool inputs_fetch(Visit *visit, InputArchives *archives) {
    const Job *job = &visit->job;
    Fetch fetch = {visit, ARENA_ARRAY(visit->arena, Batch, job->places.count + 1), archives};
    InputEntries *entries = ARENA_ARRAY(visit->arena, InputEntries, job->inputs.count + 1);
    for (size_t i = 0; i < job->inputs.count; i++)
        if (!entries_of(visit, &job->inputs.items[i], &entries[i]) ||
            !add_entries(&fetch, &entries[i]))
            return false;
    if (!download_all(&fetch))
        return false;
    for (size_t i = 0; i < job->inputs.count; i++)
        if (!set_modes(visit, &entries[i], job->inputs.items[i].mode))
            return false;
    return true;
}

static bool unpack(Visit *visit, const InputArchive *input) {
    WrapperMessage request = wrapper_message(WRAPPER_UNPACK);
    WrapperMessage reply = request;
    if (visit->job.is_wrapped && !input->is_mounted)
        (void)snprintf(request.text, sizeof request.text, "%s", input->directory);
    request.descriptors[0] = open(input->archive, O_RDONLY | O_CLOEXEC);
    request.descriptors[1] =
        open(input->directory, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    bool is_answered = request.descriptors[0] >= 0 && request.descriptors[1] >= 0
                           ? main_work_on_files(visit, &request, &reply)
                           : visit_fail_on_disk(visit, errno, input->directory, NULL);
    wrapper_close_descriptors(&request);
    unlink(input->archive);
    return is_answered && (!reply.has_failed || visit_fail_on_disk(visit, reply.error_number,
                                                                   input->directory, reply.text));
}

bool inputs_unpack(Visit *visit, const InputArchives *archives) {
    for (size_t i = 0; i < archives->count; i++)
        if (!unpack(visit, &archives->items[i]))
            return false;
    return true;
}
