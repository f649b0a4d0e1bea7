#include "cli/sources.h"

static const char *counted(Arena *arena, size_t count, const char *noun) {
    return text_format(arena, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

static void print_as_data(Cli *cli, const Sources *sources) {
    Json *report = json_new_object(cli->arena);
    json_set_int(report, "objects", (int64_t)sources->objects.count);
    Json *list = json_edit_list(report, "problems");
    for (size_t i = 0; i < sources->findings.count; i++) {
        const Finding *finding = &sources->findings.items[i];
        Json *entry = json_append_object(list);
        json_put_string(entry, "file", finding->file);
        json_put_count(entry, "line", (int64_t)finding->position.line);
        json_put_count(entry, "column", (int64_t)finding->position.column);
        json_put_string(entry, "severity", finding->is_warning ? "warning" : "error");
        json_put_string(entry, "field", finding->field);
        json_put_string(entry, "message", finding->message);
    }
    cli_print(cli, report, NULL);
}

static void print_as_text(const Cli *cli, const Sources *sources) {
    Arena *arena = cli->arena;
    // One line a finding, whatever the width: editors and grep read them.
    Canvas canvas = {.arena = arena, .terminal = {.has_color = cli->terminal.has_color}};
    for (size_t i = 0; i < sources->findings.count; i++) {
        const Finding *finding = &sources->findings.items[i];
        canvas_wrap(&canvas, finding->is_warning ? STYLE_WARN : STYLE_PLAIN,
                    finding_text(arena, finding));
    }
    size_t errors = sources_count(sources, false);
    size_t warnings = sources_count(sources, true);
    Builder summary = {.arena = arena};
    builder_format(&summary, "%s checked: ", counted(arena, sources->objects.count, "object"));
    if (errors || warnings)
        builder_format(&summary, "%s, %s", counted(arena, errors, "error"),
                       counted(arena, warnings, "warning"));
    else
        builder_add(&summary, "no problems");
    canvas_wrap(&canvas, errors ? STYLE_BAD : STYLE_GOOD, builder_text(&summary));
    canvas_print(&canvas);
}

// With -o name, standard output has only the names, for a script.
static void print_names(Cli *cli, Sources *sources) {
    if (!sources_accept(cli, sources))
        return;
    for (size_t i = 0; i < sources->objects.count; i++)
        cli_print(cli, sources->objects.items[i].object, NULL);
}

bool command_lint(Cli *cli) {
    TextList paths = cli->flags[FLAG_FILENAME];
    for (size_t i = 0; i < cli->words.count; i++)
        VECTOR_PUSH(cli->arena, &paths, cli->words.items[i]);
    if (paths.count == 0)
        return cli_fail(cli, "give -f FILE, or -f - for standard input");
    Sources sources = sources_read(cli, &paths);
    if (sources.objects.count == 0 && sources.findings.count == 0)
        return cli_fail(cli, "%s holds no object with apiVersion %s",
                        sources.files.count == 1 ? sources.files.items[0] : paths.items[0],
                        kind_info(KIND_WORKFLOW)->api_version);
    for (size_t i = 0; i < sources.objects.count; i++)
        sources_check(cli, &sources, &sources.objects.items[i]);
    sources_sort(&sources);

    const char *form = cli_flag(cli, FLAG_OUTPUT);
    if (!form)
        print_as_text(cli, &sources);
    else if (text_equal(form, "name"))
        print_names(cli, &sources);
    else
        print_as_data(cli, &sources);
    return cli_switch(cli, FLAG_STRICT) ? sources.findings.count == 0
                                        : sources_count(&sources, false) == 0;
}
