// The helper's work on one attempt, and what the files that do its parts share.
#pragma once

#include "base/clock.h"
#include "file/job.h"
#include "file/report.h"
#include "storage/storage.h"
#include "wrapper/protocol.h"

#include <stdatomic.h>

typedef struct Visit Visit;

// What a visit has only in a warm pod.
typedef struct {
    Arena *lasting_arena; // for the Storages, whose connections serve one attempt after another
    int64_t grace_ms;
    void (*tell_of_trouble)(Visit *visit);
    _Atomic int64_t unwanted_since_ms; // when a call asked to stop the attempt; 0 if none has

    WrapperMessage run; // the request, and then its reply
    bool has_reply;
    int64_t signalled_at_ms; // when the command was told to stop
    bool is_overdue;
} WarmVisit;

struct Visit {
    Arena *arena;
    Job job;
    HelperReport report;
    Storage **storages; // of the job's places, once opened

    int wrapper;              // its socket, or -1
    int stdout_file, logs[2]; // that the wrapper writes, or -1

    int exit_code;    // of the command; -1 while it is unknown
    bool was_stopped; // the command was told to stop
    int64_t command_started_ms, stage_entered_ms;

    // For the transfer under way.
    const char *trouble;
    int64_t trouble_since_ms;
    bool is_storing_log;

    WarmVisit *warm; // or NULL
};

// attend.c
void visit_store_results(Visit *visit);

// visit.c
MUST_USE bool visit_begin(Arena *arena, Visit *visit);
void visit_enter(Visit *visit, HelperStage stage);
// Records the first failure of the attempt. Always false.
bool visit_fail(Visit *visit, const char *reason, const char *format, ...) PRINTF_LIKE(3);
bool visit_fail_on_disk(Visit *visit, int error_number, const char *what, const char *text);
bool visit_fail_in_storage(Visit *visit, const char *what, const StorageError *error);
Storage *visit_storage(Visit *visit, const JobPlace *place); // NULL: for https:// alone
int visit_scratch_file(Visit *visit);                        // -1 after a failure
int64_t visit_stopping_for_ms(const Visit *visit);           // as stopping_for_ms, or by a call
const char *visit_last_report(Visit *visit);                 // encoded, and cut to size
// Gives the last report, and returns the exit code.
int visit_end(Visit *visit);

// signals.c
enum { SIGNAL_POLL_MS = 100 };
void signals_catch(void);
bool is_dismissed(void);
int64_t stopping_for_ms(void); // since it was told to stop or was dismissed; -1 if it has not been
bool signal_is_given(const char *name, int64_t *number); // `number` may be NULL

// main_container.c
MUST_USE bool main_listen(Visit *visit, int *listener);
MUST_USE bool main_await_wrapper(Visit *visit, int listener);
// Through the wrapper if the job has one. False if that has gone.
MUST_USE bool main_work_on_files(Visit *visit, const WrapperMessage *request,
                                 WrapperMessage *reply);
void main_run(Visit *visit);
bool main_is_overdue(const Visit *visit);     // whether a stop is for the step's timeout
void main_await_exit(Visit *visit);           // of one that has no wrapper
MUST_USE bool main_clear(const Visit *visit); // false if it is unfit for another attempt
void main_release(Visit *visit);

// inputs.c
typedef struct {
    const char *archive, *directory;
    bool is_mounted; // so the directory cannot be made anew
} InputArchive;

typedef VECTOR(InputArchive) InputArchives;

MUST_USE bool inputs_make_mount_points(Visit *visit);
// For the next attempt of a warm pod. False if a mounted input is no longer where it was.
typedef VECTOR(int) MountPoints; // open, in the order of the job's inputs
MUST_USE bool inputs_open_mount_points(Visit *visit, MountPoints *points);
MUST_USE bool inputs_reset_mount_points(Arena *arena, const Job *job, const MountPoints *points);
MUST_USE bool inputs_fetch(Visit *visit, InputArchives *archives);
MUST_USE bool inputs_unpack(Visit *visit, const InputArchives *archives);

// outputs.c
typedef struct {
    const JobOutput *output;
    int descriptor;
    bool is_directory, is_executable;
} OutputFile;

typedef VECTOR(OutputFile) OutputFiles;

// Reads the texts into the report, and opens the files. True if all that must be there is.
bool outputs_collect(Visit *visit, OutputFiles *files);
bool outputs_store(Visit *visit, const OutputFiles *files);
bool outputs_publish(Visit *visit, const OutputFiles *files); // under their own keys

// log.c: a log that cannot be stored is a warning.
void log_store(Visit *visit, bool has_failed);
