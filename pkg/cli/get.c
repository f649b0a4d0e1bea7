// The command that shows one object, or lists the runs.
#include "api/names.h"
#include "cli/draw.h"
#include "cli/session.h"
#include "cli/show.h"
#include "cli/watch.h"

#include <string.h>

// A selector that names a parent or a root asks for children.
static bool hides_children(const Cli *cli) {
    const char *given = cli_flag(cli, FLAG_SELECTOR);
    return !cli_switch(cli, FLAG_CHILDREN) && !text_contains(given, LABEL_WORKFLOW) &&
           !text_contains(given, LABEL_ROOT_UID);
}

static bool fetch_runs(Cli *cli, const Json **runs) {
    if (!session_connect(cli))
        return false;
    if (cli_switch(cli, FLAG_ALL_NAMESPACES))
        cli->namespace = NULL;
    const char *selector = cli_flag(cli, FLAG_SELECTOR);
    if (hides_children(cli))
        selector = text_format(cli->arena, "%s%s!" LABEL_ROOT_UID, text_or(selector, ""),
                               text_is_empty(selector) ? "" : ",");
    KubeRequest request = {.kind = KIND_WORKFLOW, .label_selector = selector};
    return session_list(cli, cli->arena, request, 0, runs);
}

static bool list_runs(Cli *cli) {
    const Json *runs = NULL;
    if (cli_switch(cli, FLAG_WATCH))
        return session_connect(cli) && cli_fail(cli,
                                                "--watch needs a name; for all runs, use kubectl "
                                                "get workflows.pawl.dev --watch%s",
                                                cli->scope_flags);
    if (!fetch_runs(cli, &runs))
        return false;
    const char *form = cli_flag(cli, FLAG_OUTPUT);
    if (text_equal(form, "name")) {
        for (size_t i = 0; i < json_count(runs); i++)
            cli_print(cli, json_at(runs, i), NULL);
    } else if (form) {
        Json *list = json_new_object(cli->arena);
        json_put_string(list, "apiVersion", "v1");
        json_put_string(list, "kind", "List");
        json_set(list, "items", runs);
        cli_print(cli, list, NULL);
    } else if (json_count(runs) == 0) {
        cli_note("No runs%s in %s%s.%s", cli_flag(cli, FLAG_SELECTOR) ? " match" : "",
                 cli->namespace ? "namespace " : "any namespace", text_or(cli->namespace, ""),
                 cli_flag(cli, FLAG_SELECTOR) && hides_children(cli)
                     ? " Child runs are listed only with --children."
                     : "");
    } else {
        Canvas canvas = {.arena = cli->arena, .terminal = cli->terminal};
        Drawing drawing = {&canvas, cli->io->wall_time(cli->io)};
        RunSummaries summaries = run_summaries(cli->arena, runs, drawing.now);
        draw_runs(&drawing, &summaries, SIZE_MAX, !cli->namespace);
        canvas_print(&canvas);
    }
    return true;
}

// The name in NAME, workflow/NAME or `workflow NAME`. NULL if the words name another kind.
static const char *possible_run_name(Cli *cli) {
    const char *word = cli_word(cli, 0), *name = cli_word(cli, 1), *slash = strchr(word, '/');
    if (!name && !slash)
        return word;
    if (!name) {
        name = slash + 1;
        word = text_from_span(cli->arena, (Span){word, (size_t)(slash - word)});
    }
    return kind_from_word(cli->arena, word) == KIND_WORKFLOW ? name : NULL;
}

static void point_to_stored_logs(Cli *cli) {
    const char *name = possible_run_name(cli);
    if (!name || cli->error.kind != ERROR_NOT_FOUND)
        return;
    const char *absence = cli->error.message;
    cli_fail(cli, "%s%s a Store kept the logs of a deleted run, kubectl pawl logs %s%s prints them",
             absence, absence[strlen(absence) - 1] == '?' ? " If" : "; if", name,
             text_or(cli->scope_flags, ""));
}

bool command_get(Cli *cli) {
    const Json *object = NULL;
    if (cli->words.count == 0)
        return list_runs(cli);
    if (cli_switch(cli, FLAG_ALL_NAMESPACES) || cli_flag(cli, FLAG_SELECTOR) ||
        cli_switch(cli, FLAG_CHILDREN)) {
        if (cli->words.count == 1 && kind_from_word(cli->arena, cli_word(cli, 0)) == KIND_WORKFLOW)
            return list_runs(cli);
        return cli_fail(cli, "-A, -l and --children are for the list of runs; leave out the name");
    }
    if (!session_find_named(cli, &object)) {
        // Out of habit from kubectl: get workflows.
        Kind kind =
            cli->words.count == 1 ? kind_from_word(cli->arena, cli_word(cli, 0)) : KIND_NONE;
        if (kind && kind != KIND_WORKFLOW)
            cli_fail(cli, "name one, or list them with kubectl get %s.pawl.dev%s",
                     kind_info(kind)->plural, text_or(cli->scope_flags, ""));
        if (!kind)
            point_to_stored_logs(cli);
        return kind == KIND_WORKFLOW && list_runs(cli);
    }
    if (cli_switch(cli, FLAG_WATCH))
        return watch_object(cli, object, true);
    if (cli_flag(cli, FLAG_OUTPUT))
        cli_print(cli, object, NULL);
    else
        print_object(cli, object);
    return true;
}
