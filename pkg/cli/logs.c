// The command that prints the logs of a run and its descendants: in turn, or as they come.
#include "cli/arguments.h"
#include "cli/child_runs.h"
#include "cli/follower.h"
#include "cli/log_printer.h"
#include "cli/run_pods.h"
#include "cli/warm_logs.h"
#include "pod/digest.h"
#include "view/step_path.h"

#include <inttypes.h>

#define NO_STORED_LOG "a step with neither script nor command has no stored log"

enum { MAX_STREAMS = 200, MAX_CHILD_READS = 20 };

typedef struct {
    Cli *cli;
    Follower root;
    RunPods pods;
    StoredLogs stored;
    bool has_sought_stores;
    LogPrinter printer;
    WarmLogs warm;
    bool has_matched;
} Logs;

static bool has_failed(const Logs *logs) {
    return logs->pods.has_failed || logs->printer.has_failed;
}

static void await_fewer_streams(Logs *logs, size_t limit) {
    while (logs->printer.open_count >= limit && !has_failed(logs))
        session_sleep(logs->cli, MINUTE_MS);
}

static void open_logs_of(Logs *logs, RunMember *pod, const char *path, size_t max_streams) {
    const char *container = text_or(logs->pods.container, MAIN_CONTAINER);
    logs->has_matched = true;
    if (!pod->logs.count)
        cli_note("%s: container %s has not started%s%s", path, container, pod->obstacle ? ": " : "",
                 text_or(pod->obstacle, ""));
    while (pod->logs_opened < pod->logs.count && !has_failed(logs)) {
        ContainerLog log = pod->logs.items[pod->logs_opened++];
        const char *prefix = text_equal(log.container, container)
                                 ? path
                                 : text_format(logs->cli->arena, "%s (%s)", path, log.container);
        bool has_copy = pod->will_store_log && text_equal(log.container, MAIN_CONTAINER);
        if (pod->stored)
            log_printer_print_stored(&logs->printer, pod->stored, pod->step, prefix);
        else
            log_printer_open(&logs->printer, pod->name, log, pod->step, prefix,
                             has_copy ? &pod->miss : NULL);
        await_fewer_streams(logs, max_streams);
    }
    pod->is_queued = false;
}

static void print_lines_of(Logs *logs, RunMember *attempt) {
    const char *path = run_pods_choose(&logs->pods, attempt);
    attempt->is_queued = false;
    if (!path)
        return;
    logs->has_matched = true;
    log_printer_print_lines(&logs->printer, buffer_span(&attempt->lines), attempt->step, path);
    buffer_clear(&attempt->lines);
}

// A failed init container or sidecar says nothing of a step that its pod did not serve.
static bool wants_other_containers(const Logs *logs, const RunMember *pod) {
    const RunPods *pods = &logs->pods;
    if (!pods->filter.step || pods->container)
        return true;
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    const char *name = text_from_span(scratch, step_path_top(pods->filter.step));
    const Json *entry = json_get(json_path(logs->root.object, "status.steps"), name);
    bool is_wanted = text_equal(run_pods_top_step(pods, pod), name) ||
                     text_contains(json_encode(scratch, entry), pod->name);
    arena_free(scratch);
    return is_wanted;
}

// Its other containers belong to no one attempt, so their logs go by the pod's name.
static void open_logs_of_warm_pod(Logs *logs, RunMember *pod) {
    while (pod->logs_opened < pod->logs.count) {
        ContainerLog log = pod->logs.items[pod->logs_opened++];
        if (text_equal(log.container, MAIN_CONTAINER)) {
            warm_logs_open(&logs->warm, pod);
            continue;
        }
        if (!wants_other_containers(logs, pod))
            continue;
        logs->has_matched = true;
        log_printer_open(&logs->printer, pod->name, log, pod->name,
                         text_format(logs->cli->arena, "%s (%s)", pod->name, log.container), NULL);
    }
}

static void open_warm_logs(Logs *logs, size_t max_streams) {
    for (size_t i = 0; i < logs->pods.unread.count && !has_failed(logs); i++) {
        RunMember *pod = logs->pods.unread.items[i];
        if (!pod->is_warm_pod || pod->is_gone || !run_pods_may_choose(&logs->pods, pod))
            continue;
        open_logs_of_warm_pod(logs, pod);
        await_fewer_streams(logs, max_streams);
    }
}

// Opens each log that is ready, waiting whenever `max_streams` are open. Pods may be added
// meanwhile.
static void open_ready_logs(Logs *logs, size_t max_streams, bool is_last_call) {
    RunPods *pods = &logs->pods;
    if (pods->filter.only_failed && logs->root.object)
        failures_read_run(&pods->failures, logs->root.object);
    open_warm_logs(logs, max_streams);
    size_t kept = 0;
    for (size_t i = 0; i < pods->unread.count; i++) {
        RunMember *pod = pods->unread.items[i];
        pod->is_queued = !pod->is_gone;
        if (pod->is_gone)
            continue;
        if (pod->is_in_warm_pod) {
            print_lines_of(logs, pod);
            continue;
        }
        bool is_ready = !pod->is_warm_pod && !has_failed(logs) && (pod->logs.count || is_last_call);
        const char *path = is_ready ? run_pods_choose(pods, pod) : NULL;
        if (path)
            open_logs_of(logs, pod, path, max_streams);
        else
            pods->unread.items[kept++] = pod;
    }
    pods->unread.count = kept;
}

static bool has_more_to_come(const Logs *logs) {
    Arena *scratch = arena_new(ARENA_UNLIMITED);
    RunTree run = run_tree_decode(scratch, logs->root.object);
    const char *name = text_from_span(scratch, step_path_top(logs->pods.filter.step));
    bool is_over =
        run_tree_has_ended(&run) || step_phase_is_terminal(run_tree_step(&run, name)->phase);
    arena_free(scratch);
    return !is_over;
}

static bool wants_main(const Logs *logs) {
    return text_equal(text_or(logs->pods.container, MAIN_CONTAINER), MAIN_CONTAINER);
}

// The step is asked for, and has had more attempts than there are logs at hand.
static bool lacks_logs(const Logs *logs, const RunTree *run, const Step *step) {
    Span chosen = step_path_top(logs->pods.filter.step);
    if (!step_has_logs(step) || (chosen.length && !span_is(chosen, step->name)))
        return false;
    return run_tree_step(run, step->name)->attempts > run_pods_count(&logs->pods, step->name);
}

static void add_stored(Logs *logs, const StoredLogList *found) {
    for (size_t i = 0; i < found->count; i++)
        run_pods_add_stored(&logs->pods, &found->items[i]);
}

// Reading a Store takes a pod, so it is done only if a log may be missing.
static void add_logs_of_lost_pods(Logs *logs) {
    Cli *cli = logs->cli;
    const RunTree *run = run_tree_new(cli->arena, json_keep(cli->arena, logs->root.object));
    bool is_lacking = false;
    for (size_t i = 0; run->definition && i < run->definition->step_count; i++) {
        const Step *step = &run->definition->steps[i];
        is_lacking |=
            lacks_logs(logs, run, step) && (step->kind->runs_child || step_can_store_log(step));
    }
    if (!is_lacking || !wants_main(logs) || has_failed(logs))
        return;
    if (!logs->has_sought_stores)
        logs->stored = stored_logs_find(cli, run);
    logs->has_sought_stores = true;
    Error before = cli->error;
    StoredLogList found = {0};
    if (!logs->stored.stores.count || stored_logs_of_run(&logs->stored, run->object, &found)) {
        add_stored(logs, &found);
        return;
    }
    cli_note("warning: %s", cli->error.message);
    cli->error = before;
    stored_logs_close(&logs->stored);
    logs->stored.stores.count = 0;
}

static bool has_misses(const Logs *logs) {
    for (size_t i = 0; i < logs->pods.all.count; i++)
        if (logs->pods.all.items[i]->miss)
            return true;
    return false;
}

static void print_rest(Logs *logs) {
    open_warm_logs(logs, 1);
    for (size_t i = 0; i < logs->pods.all.count; i++) // the run may know of its failure by now
        if (logs->pods.all.items[i]->lines.length)
            run_pods_enqueue(&logs->pods, logs->pods.all.items[i]);
    add_logs_of_lost_pods(logs);
    run_pods_sort(&logs->pods);
    open_ready_logs(logs, 1, true);
}

static void tell_of_gaps(const Logs *logs) {
    Cli *cli = logs->cli;
    for (size_t i = 0; i < logs->pods.all.count; i++)
        if (!text_is_empty(logs->pods.all.items[i]->miss))
            cli_note("warning: %s", logs->pods.all.items[i]->miss);
    const RunTree *run = run_tree_new(cli->arena, logs->root.object);
    for (size_t i = 0; run->definition && i < run->definition->step_count; i++) {
        const Step *step = &run->definition->steps[i];
        if (step->kind->has_pod && !step_can_store_log(step) && lacks_logs(logs, run, step) &&
            !step_state_is_active(run_tree_step(run, step->name)) && wants_main(logs) &&
            stored_logs_find(cli, run).stores.count)
            cli_note("warning: %s: a pod of it is gone, and " NO_STORED_LOG, step->name);
    }
}

static void print_logs(Logs *logs, bool has_children) {
    run_pods_watch(&logs->pods, logs->root.object, has_children);
    if (logs->printer.follows) {
        add_logs_of_lost_pods(logs);
        run_pods_sort(&logs->pods);
        open_ready_logs(logs, MAX_STREAMS, false);
        stored_logs_close(&logs->stored);
        while (has_more_to_come(logs) && !has_failed(logs) && follower_check(&logs->root)) {
            open_ready_logs(logs, MAX_STREAMS, false);
            session_sleep(logs->cli, SECOND_MS);
        }
        // The watch of pods may lag behind that of the run.
        if (!has_failed(logs))
            run_pods_watch(&logs->pods, logs->root.object, has_children);
        if (!run_tree_has_ended(run_tree_new(logs->cli->arena, logs->root.object)))
            warm_logs_stop_following(&logs->warm);
    }
    run_pods_stop(&logs->pods);
    // What ended before it was opened is printed in turn, after what is being streamed.
    await_fewer_streams(logs, 1);
    print_rest(logs);
    if (has_misses(logs)) // their pods went after they were listed
        print_rest(logs);
    stored_logs_close(&logs->stored);
    log_printer_close(&logs->printer);
    if (!has_failed(logs))
        tell_of_gaps(logs);
}

// cli->error says that there is no such run, and stays so if no Store knows of one.
static bool print_logs_of_gone_run(Logs *logs, const char *word, LogFilter filter) {
    Cli *cli = logs->cli;
    Error absence = cli->error;
    const char *name = strchr(word, '/') ? strchr(word, '/') + 1 : word;
    StoredLogList found = {0};
    logs->stored = stored_logs_find(cli, NULL);
    cli->error = (Error){0};
    if (!stored_logs_of_name(&logs->stored, name, &found) ||
        (!found.count && !stored_logs_suggest_runs(&logs->stored, name)))
        cli_note("warning: %s", cli->error.message);
    logs->pods = run_pods_of(cli, name, filter, cli_flag(cli, FLAG_CONTAINER));
    if (wants_main(logs))
        add_stored(logs, &found);
    run_pods_sort(&logs->pods);
    open_ready_logs(logs, 1, true);
    stored_logs_close(&logs->stored);
    if (!found.count)
        return error_set(&cli->error, absence.kind, "%s", absence.message);
    if (!logs->has_matched)
        cli_note("No log matches. Only that of main is stored, and " NO_STORED_LOG ".");
    return !has_failed(logs);
}

static bool read_number(Cli *cli, Flag flag, int64_t least, int64_t *number) {
    const char *text = cli_flag(cli, flag);
    *number = -1;
    if (!text || (span_to_int(span_of(text), number) && *number >= least))
        return true;
    return cli_fail(cli, "--%s takes a whole number from %" PRId64 ", not \"%s\"", FLAGS[flag].name,
                    least, text);
}

static bool check_items(Cli *cli, LogFilter filter) {
    PathPart part;
    for (Span rest = span_of(filter.step); rest.length;) {
        if (!step_path_take(&rest, &part))
            return cli_fail(cli, STEP_PATH_ITEM_HINT);
        if (part.index != NO_INDEX && filter.index != NO_INDEX)
            return cli_fail(cli, "give the item either in brackets or with --index");
    }
    return true;
}

static bool check_step(Cli *cli, const RunTree *tree, const char *path) {
    if (!path || !tree->definition)
        return true;
    const char *name = text_from_span(cli->arena, step_path_top(path));
    const Step *step = definition_step(tree->definition, name);
    if (step && !step_has_logs(step))
        return cli_fail(cli, "step %s has no pod, and so no log", name);
    if (step)
        return true;
    TextList names = {0};
    for (size_t i = 0; i < tree->definition->step_count; i++)
        VECTOR_PUSH(cli->arena, &names, tree->definition->steps[i].name);
    return cli_fail(cli, "%s has no step named \"%s\"%s", name_of(tree->object), name,
                    problems_suggest(cli->arena, &(Problems){0}, name, &names,
                                     "; a child run's step is written PARENT/STEP"));
}

static void explain_no_log(Cli *cli, const Json *run, LogFilter filter) {
    RunTree *tree = run_tree_new(cli->arena, run);
    child_runs_fetch(cli, cli->arena, tree, ITEMS_FIRST_UNSUCCESSFUL, MAX_CHILD_READS);
    TextList causes = missing_log_causes(cli->arena, tree, filter);
    cli_note("No log matches.");
    for (size_t i = 0; i < causes.count; i++)
        cli_note("%s", causes.items[i]);
}

bool command_logs(Cli *cli) {
    LogFilter filter = {cli_word(cli, 1), .only_failed = cli_switch(cli, FLAG_FAILED)};
    Logs logs = {.cli = cli, .printer.cli = cli};
    logs.warm = (WarmLogs){&logs.pods, &logs.printer};
    const Json *run = NULL;
    if (!read_number(cli, FLAG_INDEX, 0, &filter.index) ||
        !read_number(cli, FLAG_TURN, 0, &filter.turn) ||
        !read_number(cli, FLAG_ATTEMPT, 1, &filter.attempt) ||
        !read_number(cli, FLAG_TAIL, -1, &logs.printer.tail) || !check_items(cli, filter))
        return false;
    if (!session_find(cli, KIND_WORKFLOW, cli_word(cli, 0), &run))
        return cli->error.kind == ERROR_NOT_FOUND &&
               print_logs_of_gone_run(&logs, cli_word(cli, 0), filter);
    const RunTree *tree = run_tree_new(cli->arena, run);
    if (!check_step(cli, tree, filter.step))
        return false;
    follower_start(&logs.root, cli, run);
    logs.pods =
        run_pods_of(cli, string_at(run, "metadata.uid"), filter, cli_flag(cli, FLAG_CONTAINER));
    logs.pods.follows = cli_switch(cli, FLAG_FOLLOW) && has_more_to_come(&logs);
    logs.printer.follows = logs.pods.follows;
    print_logs(&logs, run_tree_has_children(tree));
    run = json_keep(cli->arena, logs.root.object);
    follower_stop(&logs.root);
    if (has_failed(&logs) || cli->error.kind)
        return false;
    if (!logs.has_matched)
        explain_no_log(cli, run, filter);
    return true;
}
