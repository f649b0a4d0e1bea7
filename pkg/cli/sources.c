#include "cli/sources.h"

#include "cli/session.h"
#include "graph/shared_template.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILE_BYTES = 16 << 20 };

static void add_finding(Arena *arena, Sources *sources, Finding finding) {
    finding.order = sources->findings.count;
    VECTOR_PUSH(arena, &sources->findings, finding);
}

static YamlPosition locate(Arena *arena, const Source *source, const char *field) {
    return yaml_locate(source->document,
                       text_format(arena, "%s%s", field_member(arena, source->field, ""), field));
}

// An object with no namespace may be applied to any.
static bool may_share_namespace(const Json *a, const Json *b) {
    const char *of_a = string_at(a, "metadata.namespace"),
               *of_b = string_at(b, "metadata.namespace");
    return !of_a || !of_b || text_equal(of_a, of_b);
}

// Of two alike, kubectl applies the later one last.
const Source *sources_find_template(const Sources *sources, const Source *user, const char *key) {
    SharedTemplate wanted = shared_template_of(key);
    for (size_t i = sources->objects.count; i-- > 0;) {
        const Json *object = sources->objects.items[i].object;
        if (kind_of(object) == wanted.kind && text_equal(name_of(object), wanted.name) &&
            (kind_info(wanted.kind)->is_cluster_wide || may_share_namespace(object, user->object)))
            return &sources->objects.items[i];
    }
    return NULL;
}

// For a problem inside a template, with the template's line if that is among the files.
static const char *message_of(Arena *arena, const Sources *sources, const Source *caller,
                              Problem problem) {
    const TemplatePlace *inside = problem.inside;
    const Source *holder = caller;
    if (inside && inside->owner)
        holder =
            sources->uses_cluster ? NULL : sources_find_template(sources, caller, inside->owner);
    if (!inside || !holder)
        return problem.message;
    YamlPosition position = locate(arena, holder, inside->field);
    return text_format(arena, "%.*s (%s:%zu:%zu)%s", (int)inside->message_offset, problem.message,
                       holder->file, position.line, position.column,
                       problem.message + inside->message_offset);
}

const Json *sources_template_of(const Sources *sources, const Json *user, const char *pipeline) {
    for (size_t i = 0; i < sources->objects.count; i++) {
        const Json *object = sources->objects.items[i].object;
        if (kind_of(object) == KIND_PIPELINE && text_equal(name_of(object), pipeline) &&
            text_equal(string_at(object, "metadata.namespace"),
                       string_at(user, "metadata.namespace")))
            return json_path(object, "spec.template");
    }
    return NULL;
}

void sources_report(Arena *arena, Sources *sources, const Source *source, bool is_warning,
                    Problem problem) {
    add_finding(arena, sources,
                (Finding){source->file, locate(arena, source, problem.field), is_warning,
                          problem.field, message_of(arena, sources, source, problem)});
}

// Also true for what looks like one of Pawl's objects with a wrong or missing apiVersion.
static bool is_meant_for_pawl(const Json *object) {
    const char *version = json_get_string(object, "apiVersion");
    const char *own = kind_info(KIND_WORKFLOW)->api_version;
    if (text_contains(version, "pawl") || (version && text_closest(version, &own, 1)))
        return true;
    return !text_contains(version, "/") && kind_named(own, json_get_string(object, "kind"));
}

static void add_object(Arena *arena, Sources *sources, Source source) {
    if (is_meant_for_pawl(source.object))
        VECTOR_PUSH(arena, &sources->objects, source);
    else if (json_get_string(source.object, "kind") && json_get(source.object, "apiVersion"))
        VECTOR_PUSH(arena, &sources->foreign, source);
    else
        sources_report(arena, sources, &source, false,
                       (Problem){"", "not a Kubernetes object; it needs apiVersion and kind"});
}

void sources_add_text(Arena *arena, Sources *sources, const char *file, Span text) {
    YamlDocuments documents = {0};
    YamlPosition where = {0};
    Error error;
    if (!yaml_read_all(arena, text, &documents, &where, &error))
        add_finding(
            arena, sources,
            (Finding){file, where, .message = text_copy(arena, strstr(error.message, ": ") + 2)});
    for (size_t i = 0; i < documents.count; i++) {
        const YamlDocument *document = &documents.items[i];
        const Json *items = json_get(document->value, "items");
        if (json_type_of(items) != JSON_LIST ||
            !text_contains(json_get_string(document->value, "kind"), "List")) {
            add_object(arena, sources, (Source){file, document, "", document->value});
            continue;
        }
        for (size_t j = 0; j < json_count(items); j++)
            add_object(arena, sources,
                       (Source){file, document, field_entry(arena, "items", j), json_at(items, j)});
    }
}

// NULL, or why it could not be read.
static const char *read_stream(FILE *stream, Builder *text) {
    char block[1 << 16];
    for (size_t length = 0; (length = fread(block, 1, sizeof block, stream)) > 0;) {
        builder_add_span(text, (Span){block, length});
        if (text->length > MAX_FILE_BYTES)
            return "larger than 16 MiB; split it";
    }
    return ferror(stream) ? strerror(errno) : NULL;
}

const char *sources_read_text(const char *path, Builder *text) {
    bool is_input = text_equal(path, "-");
    FILE *stream = is_input ? stdin : fopen(path, "rb");
    const char *failure = stream ? read_stream(stream, text) : strerror(errno);
    if (stream && !is_input)
        fclose(stream);
    return failure;
}

static void add_file(Arena *arena, Sources *sources, const char *path) {
    const char *name = text_equal(path, "-") ? "<stdin>" : path;
    VECTOR_PUSH(arena, &sources->files, name);
    Builder text = {.arena = arena};
    const char *failure = sources_read_text(path, &text);
    if (failure)
        add_finding(arena, sources, (Finding){name, .message = text_copy(arena, failure)});
    else
        sources_add_text(arena, sources, name, (Span){builder_text(&text), text.length});
}

static int is_manifest(const struct dirent *entry) {
    static const char *const ENDINGS[] = {".yaml", ".yml", ".json"};
    return entry->d_type != DT_DIR &&
           text_index(strrchr(entry->d_name, '.'), ENDINGS, COUNT_OF(ENDINGS)) >= 0;
}

static void add_path(Arena *arena, Sources *sources, const char *path) {
    struct dirent **entries = NULL;
    int count = text_equal(path, "-") ? -1 : scandir(path, &entries, is_manifest, alphasort);
    if (count < 0)
        add_file(arena, sources, path);
    for (int i = 0; i < count; i++) {
        const char *separator = path[strlen(path) - 1] == '/' ? "" : "/";
        add_file(arena, sources, text_format(arena, "%s%s%s", path, separator, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
}

Sources sources_read(Cli *cli, const TextList *paths) {
    Sources sources = {0};
    for (size_t i = 0; i < paths->count; i++)
        add_path(cli->arena, &sources, paths->items[i]);
    return sources;
}

size_t sources_count(const Sources *sources, bool is_warning) {
    size_t count = 0;
    for (size_t i = 0; i < sources->findings.count; i++)
        count += sources->findings.items[i].is_warning == is_warning;
    return count;
}

static int compare_sizes(size_t a, size_t b) {
    return (a > b) - (a < b);
}

static int compare_findings(const void *left, const void *right) {
    const Finding *a = left;
    const Finding *b = right;
    int order = strcmp(a->file, b->file);
    order = order ? order : compare_sizes(a->position.line, b->position.line);
    order = order ? order : compare_sizes(a->position.column, b->position.column);
    return order ? order : compare_sizes(a->order, b->order);
}

// An anchor's fault is found once for each alias of it.
static bool repeats(const Finding *kept, size_t count, const Finding *finding) {
    while (count-- > 0 && text_equal(kept[count].file, finding->file) &&
           kept[count].position.line == finding->position.line &&
           kept[count].position.column == finding->position.column) {
        if (text_equal(kept[count].message, finding->message) &&
            text_equal(strrchr(text_or(kept[count].field, ""), '.'),
                       strrchr(text_or(finding->field, ""), '.')))
            return true;
    }
    return false;
}

void sources_sort(Sources *sources) {
    Finding *findings = sources->findings.items;
    if (!findings)
        return;
    qsort(findings, sources->findings.count, sizeof *findings, compare_findings);
    size_t kept = 0;
    for (size_t i = 0; i < sources->findings.count; i++) {
        if (!repeats(findings, kept, &findings[i]))
            findings[kept++] = findings[i];
    }
    sources->findings.count = kept;
}

const char *finding_text(Arena *arena, const Finding *finding) {
    Builder out = {.arena = arena};
    builder_add(&out, finding->file);
    if (finding->position.line)
        builder_format(&out, ":%zu:%zu", finding->position.line, finding->position.column);
    builder_add(&out, finding->is_warning ? ": warning: " : ": error: ");
    if (!text_is_empty(finding->field))
        builder_format(&out, "%s: ", finding->field);
    builder_add(&out, finding->message);
    return builder_text(&out);
}

bool sources_accept(Cli *cli, Sources *sources) {
    sources_sort(sources);
    for (size_t i = 0; i < sources->findings.count; i++)
        cli_note("%s", finding_text(cli->arena, &sources->findings.items[i]));
    return sources_count(sources, false) == 0;
}
