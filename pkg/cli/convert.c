// `convert`: reads a tree of files, and prints it or writes it again with Pawl's objects for
// Argo's.
#include "cli/argo_comments.h"
#include "cli/argo_sources.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct {
    const char *name;     // as findings show it
    const char *relative; // below --out
    Span text;
    bool has_argo;
    size_t first, end; // of its objects in `foreign`
} InputFile;

typedef struct {
    Cli *cli;
    Sources sources; // every object is in `foreign`, in the order of the files
    VECTOR(InputFile) files;
} Conversion;

static void report(Conversion *conversion, const char *file, const char *message) {
    VECTOR_PUSH(conversion->cli->arena, &conversion->sources.findings,
                (Finding){file, .message = text_copy(conversion->cli->arena, message)});
}

static void add_object(Conversion *conversion, InputFile *file, Source source) {
    file->has_argo |= argo_is_convertible(source.object);
    VECTOR_PUSH(conversion->cli->arena, &conversion->sources.foreign, source);
}

// A repository holds YAML of all sorts, so only a file that was named, or that looks like Argo's,
// has to be readable.
static void add_file(Conversion *conversion, const char *path, const char *relative,
                     bool is_named) {
    Arena *arena = conversion->cli->arena;
    Sources *all = &conversion->sources;
    Builder text = {.arena = arena};
    const char *failure = sources_read_text(path, &text);
    InputFile file = {text_equal(path, "-") ? "<stdin>" : path,
                      relative,
                      {builder_text(&text), text.length},
                      .first = all->foreign.count};
    if (failure) {
        report(conversion, file.name, failure);
        return;
    }
    Sources own = {0};
    sources_add_text(arena, &own, file.name, file.text);
    for (size_t i = 0; i < own.objects.count; i++)
        add_object(conversion, &file, own.objects.items[i]);
    for (size_t i = 0; i < own.foreign.count; i++)
        add_object(conversion, &file, own.foreign.items[i]);
    bool must_read = is_named || file.has_argo ||
                     (text_contains(file.text.data, "argoproj.io/") &&
                      text_contains(file.text.data, "templates:"));
    for (size_t i = 0; must_read && i < own.findings.count; i++)
        VECTOR_PUSH(arena, &all->findings, own.findings.items[i]);
    file.end = all->foreign.count;
    VECTOR_PUSH(arena, &conversion->files, file);
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

// It leaves out what is hidden, links to directories, and an earlier --out.
static void add_directory(Conversion *conversion, const char *path, const char *relative) {
    static const char *const ENDINGS[] = {".yaml", ".yml", ".json"};
    Arena *arena = conversion->cli->arena;
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, alphasort);
    if (count < 0)
        report(conversion, path, strerror(errno));
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        const char *below =
            text_format(arena, "%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/", name);
        const char *inner = text_format(arena, "%s%s", relative, name);
        struct stat facts;
        if (*name != '.' && lstat(below, &facts) == 0) {
            if (S_ISDIR(facts.st_mode) && !is_same_file(below, cli_flag(conversion->cli, FLAG_OUT)))
                add_directory(conversion, below, text_format(arena, "%s/", inner));
            else if (text_index(strrchr(name, '.'), ENDINGS, COUNT_OF(ENDINGS)) >= 0)
                add_file(conversion, below, inner, false);
        }
        free(entries[i]);
    }
    free(entries);
}

static void add_path(Conversion *conversion, const char *path) {
    struct stat facts;
    if (text_equal(path, "-"))
        add_file(conversion, path, "stdin.yaml", true);
    else if (stat(path, &facts) == 0 && S_ISDIR(facts.st_mode))
        add_directory(conversion, path, "");
    else
        add_file(conversion, path, strrchr(path, '/') ? strrchr(path, '/') + 1 : path, true);
}

// An object that stays keeps its text, comments and all, if it has a document to itself.
static const char *text_of(Arena *arena, const InputFile *file, const Source *source) {
    size_t line = yaml_locate(source->document, "kind").line;
    Builder own = {.arena = arena};
    size_t number = 1;
    Span each;
    for (Span rest = file->text; span_split(&rest, '\n', &each); number++) {
        bool is_border =
            each.length >= 3 && (!memcmp(each.data, "---", 3) || !memcmp(each.data, "...", 3));
        if (is_border && number > line)
            break;
        if (is_border)
            own.length = 0;
        else
            builder_format(&own, "%.*s\n", (int)each.length, each.data);
    }
    Span text = {builder_text(&own), own.length};
    YamlDocuments read = {0};
    YamlPosition where;
    Error error;
    bool is_whole = text_is_utf8(text) && !text_starts_with(text.data, BYTE_ORDER_MARK) &&
                    yaml_read_all(arena, text, &read, &where, &error) && read.count == 1 &&
                    json_equal(read.items[0].value, source->object);
    return is_whole ? text_from_span(arena, text) : yaml_write_for_people(arena, source->object);
}

static void add_document(Builder *out, const char *text) {
    builder_format(out, "%s%s", out->length ? "---\n" : "", text);
}

static void add_documents(const Conversion *conversion, const ArgoOutput *output,
                          const InputFile *file, Builder *out) {
    Arena *arena = conversion->cli->arena;
    for (size_t i = file->first; i < file->end; i++) {
        const Source *source = &conversion->sources.foreign.items[i];
        if (!argo_is_convertible(source->object))
            add_document(out, text_of(arena, file, source));
        const char *heading = NULL;
        for (size_t j = 0; j < output->products.count; j++) {
            const ArgoProduct *product = output->products.items[j];
            if (product->source != i || product->has_failed)
                continue;
            heading = heading ? "" : argo_comments_at_top(arena, file->text, source->document);
            const char *own = argo_comments_of(arena, file->text, source->document, product);
            add_document(out, text_format(arena, "%s%s%s%s", heading, *heading && *own ? "#\n" : "",
                                          own, yaml_write_for_people(arena, product->object)));
        }
    }
}

static bool write_file(Cli *cli, const char *path, Span text) {
    char *directory = text_copy(cli->arena, path);
    for (char *slash = directory; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(directory, 0777); // if that fails, so does fopen
    }
    FILE *stream = fopen(path, "wb");
    bool is_written = stream && fwrite(text.data, 1, text.length, stream) == text.length;
    is_written = stream && fclose(stream) == 0 && is_written;
    return is_written || cli_fail(cli, "cannot write %s: %s", path, strerror(errno));
}

// YAML does not belong in a file that is named .json.
static const char *target_of(const Conversion *conversion, const InputFile *file) {
    Arena *arena = conversion->cli->arena;
    const char *name = file->relative;
    const char *ending = strrchr(name, '.');
    if (file->has_argo && text_equal(ending, ".json"))
        name = text_format(arena, "%.*s.yaml", (int)(ending - name), name);
    for (size_t i = 0; name != file->relative && i < conversion->files.count; i++)
        if (text_equal(conversion->files.items[i].relative, name))
            name = text_format(arena, "%s.yaml", file->relative);
    return text_format(arena, "%s/%s", cli_flag(conversion->cli, FLAG_OUT), name);
}

static bool write_tree(const Conversion *conversion, const ArgoOutput *output) {
    Cli *cli = conversion->cli;
    TextList targets = {0};
    for (size_t i = 0; i < conversion->files.count; i++) {
        const InputFile *file = &conversion->files.items[i];
        const char *target = target_of(conversion, file);
        if (is_same_file(target, file->name))
            return cli_fail(cli, "--out would replace %s; name another directory", file->name);
        if (text_list_has(&targets, target))
            return cli_fail(cli, "two files would become %s; give the directory above them both",
                            target);
        VECTOR_PUSH(cli->arena, &targets, target);
    }
    for (size_t i = 0; i < conversion->files.count; i++) {
        const InputFile *file = &conversion->files.items[i];
        Builder out = {.arena = cli->arena};
        if (file->has_argo)
            add_documents(conversion, output, file, &out);
        else
            builder_add_span(&out, file->text);
        if (out.length && !write_file(cli, targets.items[i], (Span){out.data, out.length}))
            return false;
    }
    return true;
}

static bool print_all(const Conversion *conversion, const ArgoOutput *output) {
    Builder out = {.arena = conversion->cli->arena};
    for (size_t i = 0; i < conversion->files.count; i++)
        add_documents(conversion, output, &conversion->files.items[i], &out);
    return (fputs(builder_text(&out), stdout) >= 0 && fflush(stdout) == 0) ||
           cli_fail(conversion->cli, "cannot write the output: %s", strerror(errno));
}

bool command_convert(Cli *cli) {
    Conversion conversion = {cli};
    Sources *sources = &conversion.sources;
    const TextList *lists[] = {&cli->flags[FLAG_FILENAME], &cli->words};
    const Json *commands = NULL;
    if (!lists[0]->count && !lists[1]->count)
        return cli_fail(cli, "give -f FILE, -f DIRECTORY, or -f - for standard input");
    if (cli_flag(cli, FLAG_OUT) && !*cli_flag(cli, FLAG_OUT))
        return cli_fail(cli, "--out needs a directory");
    if (!argo_commands_read(cli, &commands))
        return false;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (size_t j = 0; j < lists[i]->count; j++)
            add_path(&conversion, lists[i]->items[j]);
    ArgoOutput output = argo_sources_convert(cli, sources, commands, false);
    bool is_sound = sources_accept(cli, sources);
    if (is_sound && !output.products.count)
        cli_note("warning: found no Workflow, template or CronWorkflow of Argo's");
    if (!(cli_flag(cli, FLAG_OUT) ? write_tree : print_all)(&conversion, &output))
        return false;
    size_t errors = sources_count(sources, false);
    if (errors)
        return cli_fail(cli, "%zu error%s; the objects that have one are left out", errors,
                        errors == 1 ? "" : "s");
    return !cli_switch(cli, FLAG_STRICT) || !sources->findings.count;
}
