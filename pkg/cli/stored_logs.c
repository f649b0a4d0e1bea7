#include "cli/stored_logs.h"

#include "api/names.h"
#include "base/buffer.h"
#include "base/map.h"
#include "base/packed.h"
#include "cli/session.h"

#include <stdlib.h>

enum { FIRST_TAIL_BYTES = 64 << 10, TAIL_GROWTH = 8, RUNS_SUGGESTED = 50 };

StoredLogs stored_logs_find(Cli *cli, const RunTree *run) {
    StoredLogs logs = {cli};
    Error before = cli->error;
    const Json *stores = NULL;
    const char *own =
        run && run->definition ? text_or(run->definition->store, DEFAULT_STORE) : NULL;
    if (!session_list(cli, cli->arena, (KubeRequest){.kind = KIND_STORE}, 0, &stores))
        stores = NULL;
    for (size_t i = 0; i < json_count(stores); i++) {
        const Json *store = json_at(stores, i);
        LogStore found = {name_of(store)};
        // A child run may have a Store of its own.
        bool may_hold = !run || run_tree_has_children(run) || text_equal(found.name, own);
        if (may_hold && json_bool(json_path(store, "spec.logs"), false) &&
            transfer_pod_for_store(cli, store, &found.pod))
            VECTOR_PUSH(cli->arena, &logs.stores, found);
    }
    cli->error = before;
    return logs;
}

void stored_logs_close(StoredLogs *logs) {
    for (size_t i = 0; i < logs->stores.count; i++) {
        transfer_close(logs->stores.items[i].transfer);
        logs->stores.items[i].transfer = NULL;
    }
}

static bool reach(Cli *cli, LogStore *store) {
    if (!store->transfer)
        store->transfer = transfer_open(cli, store->pod);
    return store->transfer != NULL;
}

typedef struct {
    Arena *arena;
    LogStore *store;
    size_t depth; // of the run that was asked for
    StoredLogList *found;
} Listing;

static bool add_entry(void *context, Span entry) {
    const Listing *listing = context;
    StoredLog log = {listing->store, .size = packed_take_int(&entry, ' ')};
    log.key = text_from_span(listing->arena, entry);
    if (!layout_log_key_read(listing->arena, log.store->pod.home.root, log.key, &log.facts) ||
        log.facts.steps.count <= listing->depth)
        return true;
    log.facts.steps.items += listing->depth;
    log.facts.steps.capacity = log.facts.steps.count -= listing->depth;
    VECTOR_PUSH(listing->arena, listing->found, log);
    return true;
}

static bool visit_keys(Cli *cli, LogStore *store, const char *prefix,
                       bool (*take)(void *context, Span entry), void *context) {
    return (reach(cli, store) && transfer_ask_to_list(store->transfer, prefix) &&
            transfer_receive(store->transfer, take, context)) ||
           cli_fail(cli, "cannot read the logs in Store %s: %s", store->name, cli->error.message);
}

// Adds to `found`. Without a UID, those of every run of the name.
static bool list(StoredLogs *logs, const LogKey *run, StoredLogList *found) {
    Cli *cli = logs->cli;
    for (size_t i = 0; i < logs->stores.count; i++) {
        LogStore *store = &logs->stores.items[i];
        const char *root = store->pod.home.root;
        const char *prefix = run->uid ? layout_logs_of_run(cli->arena, root, run)
                                      : layout_logs_of_name(cli->arena, root, run->run);
        if (!visit_keys(cli, store, prefix, add_entry,
                        &(Listing){cli->arena, store, run->steps.count, found}))
            return false;
    }
    return true;
}

// Returns the topmost run.
static const Json *trace_lineage(Cli *cli, const Json *run, int room, LogKey *key) {
    const char *parent_name = label_of(run, LABEL_WORKFLOW), *step = label_of(run, LABEL_STEP);
    const Finder *finder = &session_finder(cli, cli->arena)->finder;
    const Json *parent = NULL;
    if (!room || !parent_name || !step ||
        finder->find(finder->context, KIND_WORKFLOW, parent_name, &parent) != PRESENCE_FOUND ||
        !text_equal(string_at(parent, "metadata.uid"), label_of(run, LABEL_WORKFLOW_UID))) {
        *key = (LogKey){name_of(run), string_at(run, "metadata.uid"), created_at_of(run)};
        return run;
    }
    const Json *top = trace_lineage(cli, parent, room - 1, key);
    VECTOR_PUSH(cli->arena, &key->steps,
                (LogStep){step, label_number(run, LABEL_INDEX), label_number(run, LABEL_ATTEMPT),
                          annotation_of(run, ANNOTATION_CELL), label_number(run, LABEL_TURN),
                          label_number(run, LABEL_TURN_ATTEMPT)});
    return top;
}

// Creation is known to the second, in which a name can be used twice.
static bool is_of_later_run(const LogKey *log, const LogKey *than) {
    int64_t later_ms = log->run_created_at.unix_ms - than->run_created_at.unix_ms;
    return later_ms ? later_ms > 0 : log->launched_at.unix_ms > than->launched_at.unix_ms;
}

// The logs from before a restore are under the UID of the run that had the name at `started_at`.
static bool list_from_before_restore(StoredLogs *logs, LogKey key, WallTime started_at,
                                     StoredLogList *found) {
    StoredLogList all = {0};
    if (!list(logs, &(LogKey){key.run}, &all))
        return false;
    const LogKey *original = NULL;
    for (size_t i = 0; i < all.count; i++) {
        const LogKey *log = &all.items[i].facts;
        if (time_reached(started_at, log->run_created_at) &&
            time_reached(log->launched_at, started_at) &&
            (!original || is_of_later_run(log, original)))
            original = log;
    }
    if (!original)
        return true;
    key.uid = original->uid;
    key.run_created_at = original->run_created_at;
    return list(logs, &key, found);
}

bool stored_logs_of_run(StoredLogs *logs, const Json *run, StoredLogList *found) {
    LogKey key;
    const Json *top = trace_lineage(logs->cli, run, DEFINITION_MAX_DEPTH, &key);
    WallTime started_at = time_parse(string_at(top, "status.startedAt"));
    bool is_restored = time_is_set(started_at) && started_at.unix_ms < key.run_created_at.unix_ms;
    *found = (StoredLogList){0};
    return (!is_restored || list_from_before_restore(logs, key, started_at, found)) &&
           list(logs, &key, found);
}

bool stored_logs_of_name(StoredLogs *logs, const char *name, StoredLogList *found) {
    Arena *arena = logs->cli->arena;
    StoredLogList all = {0};
    *found = (StoredLogList){0};
    if (!list(logs, &(LogKey){name}, &all))
        return false;
    if (!all.count)
        return true;
    const LogKey *newest = &all.items[0].facts;
    for (size_t i = 1; i < all.count; i++)
        if (is_of_later_run(&all.items[i].facts, newest))
            newest = &all.items[i].facts;
    for (size_t i = 0; i < all.count; i++)
        if (text_equal(all.items[i].facts.uid, newest->uid))
            VECTOR_PUSH(arena, found, all.items[i]);
    cli_note("%s is gone. These are the logs of the %srun of that name, created at %s.", name,
             found->count < all.count ? "latest " : "", time_format(arena, newest->run_created_at));
    return true;
}

// The latest run of a name.
typedef struct {
    const char *name;
    WallTime created_at;
    bool has_failures;
} LoggedRun;

typedef struct {
    Arena *arena;
    const char *root;
    Map by_name;
    VECTOR(LoggedRun *) runs;
} RunListing;

static void add_logged_run(RunListing *listing, const LogKey *log) {
    LoggedRun *run = map_get(&listing->by_name, log->run);
    if (!run) {
        run = ARENA_NEW(listing->arena, LoggedRun);
        run->name = text_copy(listing->arena, log->run);
        map_put(&listing->by_name, run->name, run);
        VECTOR_PUSH(listing->arena, &listing->runs, run);
    }
    if (log->run_created_at.unix_ms > run->created_at.unix_ms)
        *run = (LoggedRun){run->name, log->run_created_at};
    run->has_failures |= log->has_failed && log->run_created_at.unix_ms == run->created_at.unix_ms;
}

// Keeps nothing for each log, as a Pipeline's runs may have left millions.
static bool add_run_of_entry(void *context, Span entry) {
    RunListing *listing = context;
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    LogKey log;
    packed_take(&entry, ' ');
    if (layout_log_key_read(scratch, listing->root, text_from_span(scratch, entry), &log))
        add_logged_run(listing, &log);
    arena_free(scratch);
    return true;
}

static int compare_newest_first(const void *left, const void *right) {
    const LoggedRun *one = *(LoggedRun *const *)left, *other = *(LoggedRun *const *)right;
    int64_t later_ms = other->created_at.unix_ms - one->created_at.unix_ms;
    return later_ms ? (later_ms > 0) - (later_ms < 0) : strcmp(other->name, one->name);
}

bool stored_logs_suggest_runs(StoredLogs *logs, const char *name) {
    Cli *cli = logs->cli;
    Arena *arena = cli->arena;
    const char *start = text_format(arena, "%s-", name);
    RunListing listing = {arena, .by_name.arena = arena};
    for (size_t i = 0; i < logs->stores.count; i++) {
        LogStore *store = &logs->stores.items[i];
        listing.root = store->pod.home.root;
        if (!visit_keys(cli, store, layout_logs_of_names(arena, listing.root, start),
                        add_run_of_entry, &listing))
            return false;
    }
    if (!listing.runs.count)
        return true;
    qsort(listing.runs.items, listing.runs.count, sizeof(LoggedRun *), compare_newest_first);
    cli_note("These runs have stored logs, and names that begin with %s:", name);
    for (size_t i = 0; i < MIN(listing.runs.count, (size_t)RUNS_SUGGESTED); i++) {
        const LoggedRun *run = listing.runs.items[i];
        cli_note("%s (created at %s%s)", run->name, time_format(arena, run->created_at),
                 run->has_failures ? "; an attempt failed" : "");
    }
    if (listing.runs.count > RUNS_SUGGESTED)
        cli_note("and %zu older; give more of the name", listing.runs.count - RUNS_SUGGESTED);
    return true;
}

typedef struct {
    bool (*take)(void *context, Span text);
    void *context;
    bool is_past_time; // of the present line
} TimeStripper;

static bool strip_times(void *context, Span bytes) {
    TimeStripper *stripper = context;
    while (bytes.length) {
        const char *end = memchr(bytes.data, stripper->is_past_time ? '\n' : ' ', bytes.length);
        size_t length = end ? (size_t)(end - bytes.data) + 1 : bytes.length;
        if (stripper->is_past_time &&
            !stripper->take(stripper->context, (Span){bytes.data, length}))
            return false;
        stripper->is_past_time ^= end != NULL;
        bytes = (Span){bytes.data + length, bytes.length - length};
    }
    return true;
}

static bool gather(void *context, Span bytes) {
    buffer_add(context, bytes);
    return true;
}

bool log_keep_last_lines(Span *text, int64_t count) {
    size_t length = text->length - (text->length > 0); // a last newline starts no line
    for (int64_t i = 0; i < count; i++) {
        const char *end = memrchr(text->data, '\n', length);
        if (!end)
            return false;
        length = (size_t)(end - text->data);
    }
    *text = (Span){text->data + length + 1, text->length - length - 1};
    return true;
}

static bool read_tail(const StoredLog *log, int64_t tail, TimeStripper *stripper) {
    Transfer *transfer = log->store->transfer;
    bool is_read = true;
    for (int64_t window = FIRST_TAIL_BYTES, offset = 1; is_read && offset; window *= TAIL_GROWTH) {
        Buffer buffer = {0};
        offset = MAX(log->size - window, 0);
        is_read = transfer_ask_to_read(transfer, log->key, offset) &&
                  transfer_receive(transfer, gather, &buffer);
        Span text = buffer_span(&buffer);
        if (is_read && (log_keep_last_lines(&text, tail) || !offset)) {
            is_read = strip_times(stripper, text);
            offset = 0;
        }
        buffer_clear(&buffer);
    }
    return is_read;
}

bool stored_log_read(Cli *cli, const StoredLog *log, int64_t tail,
                     bool (*take)(void *context, Span text), void *context) {
    TimeStripper stripper = {take, context};
    if (!log->size || !tail)
        return true;
    if (!reach(cli, log->store))
        return false;
    if (tail > 0)
        return read_tail(log, tail, &stripper);
    return transfer_ask_to_read(log->store->transfer, log->key, 0) &&
           transfer_receive(log->store->transfer, strip_times, &stripper);
}
