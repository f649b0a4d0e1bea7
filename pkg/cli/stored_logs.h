// The logs that Stores have kept of a run. Each call sets cli->error when it fails.
#pragma once

#include "cli/transfer.h"
#include "view/missing_logs.h"

typedef struct {
    const char *name;
    StorePod pod;
    Transfer *transfer; // NULL while it is closed
} LogStore;

typedef struct {
    LogStore *store;
    const char *key;
    int64_t size;
    LogKey facts; // its steps start at the run that was asked for
} StoredLog;

typedef VECTOR(StoredLog) StoredLogList;

typedef struct {
    Cli *cli;
    VECTOR(LogStore) stores;
} StoredLogs;

// The Stores that may hold logs of `run`, which is NULL if it is gone. None if they cannot be read.
StoredLogs stored_logs_find(Cli *cli, const RunTree *run);
void stored_logs_close(StoredLogs *logs); // ends the pods; a later call starts them again

MUST_USE bool stored_logs_of_run(StoredLogs *logs, const Json *run, StoredLogList *found);
// Those of the newest run that had this name. Says which that was, if there are any.
MUST_USE bool stored_logs_of_name(StoredLogs *logs, const char *name, StoredLogList *found);
// Notes the runs named NAME-... that left logs. Nobody can guess the hash in a deleted run's name.
MUST_USE bool stored_logs_suggest_runs(StoredLogs *logs, const char *name);

// Gives the last `tail` lines, or all for -1, without their times.
MUST_USE bool stored_log_read(Cli *cli, const StoredLog *log, int64_t tail,
                              bool (*take)(void *context, Span text), void *context);

// False, with `text` as it was, if no line comes before the last `count`.
bool log_keep_last_lines(Span *text, int64_t count);
