#include "file/layout.h"

#include "base/hash.h"
#include "base/packed.h"
#include "file/reference.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#define WORKSPACE_ROOT ".pawl/"
#define FILES "files/"
#define LOGS "logs/"
#define CHECKS "checks/"
#define LOG_ENDING ".log"
#define FAILED_ENDING ".failed" LOG_ENDING

enum { WHOLE_NAMES_BYTES = 200, CUT_NAME_LETTERS = 4, CUT_NAME_DIGITS = 6 };

// Up to the year 9999.
#define LATEST_SECONDS INT64_C(253402300799)

FileHome layout_of_store(Arena *arena, const char *namespace, const char *name, const Json *spec) {
    const Json *bucket = json_get(spec, "s3"), *claim = json_get(spec, "claimName");
    FileHome home = {.root = text_format(arena, "%s/%s/", namespace, name)};
    if (!bucket == !claim)
        return home;
    Json *location = json_new_object(arena);
    json_put(location, "s3", bucket);
    json_put(location, "claimName", claim);
    home.location = location;
    return home;
}

FileHome layout_of_workspace(Arena *arena, const char *claim) {
    Json *location = json_new_object(arena);
    json_put_string(location, "claimName", claim);
    return (FileHome){location, WORKSPACE_ROOT};
}

const char *layout_file_key(Arena *arena, const char *root, const char *id) {
    return text_format(arena, "%s" FILES "%s", root, id);
}

const char *layout_check_key(Arena *arena, const char *root, const char *pod) {
    return text_format(arena, "%s" CHECKS "%s", root, pod);
}

// What follows the root and the directory; NULL if the key lies elsewhere.
static const char *name_under(const char *root, const char *directory, const char *key) {
    if (!text_starts_with(key, root) || !text_starts_with(key + strlen(root), directory))
        return NULL;
    return key + strlen(root) + strlen(directory);
}

WallTime layout_stored_at(Arena *arena, const char *root, const char *key, WallTime modified_at) {
    const char *check = name_under(root, CHECKS, key);
    LogKey log;
    if (layout_log_key_read(arena, root, key, &log) || (check && !strpbrk(check, "./")))
        return modified_at;
    return file_id_time(name_under(root, FILES, key));
}

const char *layout_root_of(Arena *arena, const char *key) {
    const char *first = strchr(key, '/'), *second = first ? strchr(first + 1, '/') : NULL;
    return second ? text_from_span(arena, (Span){key, (size_t)(second + 1 - key)}) : "";
}

bool layout_key_is_reserved(Arena *arena, const char *key) {
    const char *root = layout_root_of(arena, key);
    return text_starts_with(key, WORKSPACE_ROOT) ||
           (*root && time_is_set(layout_stored_at(arena, root, key, (WallTime){1})));
}

const char *layout_logs_of_names(Arena *arena, const char *root, const char *start) {
    return text_format(arena, "%s" LOGS "%s", root, start);
}

const char *layout_logs_of_name(Arena *arena, const char *root, const char *run) {
    return text_format(arena, "%s" LOGS "%s/", root, run);
}

static void add_cell(Builder *path, const char *cell) {
    Builder escaped = {.arena = path->arena};
    for (; cell && *cell; cell++) {
        if ((isascii(*cell) && isalnum(*cell)) || strchr("=,-_", *cell))
            builder_add_char(&escaped, *cell);
        else
            builder_format(&escaped, "%%%02X", (unsigned char)*cell);
    }
    if (escaped.length && path->length + escaped.length <= WHOLE_NAMES_BYTES)
        builder_format(path, "~%s", builder_text(&escaped));
}

const char *layout_logs_of_run(Arena *arena, const char *root, const LogKey *log) {
    Builder path = {.arena = arena};
    for (size_t i = 0; i < log->steps.count; i++) {
        const LogStep *step = &log->steps.items[i];
        if (path.length > WHOLE_NAMES_BYTES &&
            strlen(step->step) > CUT_NAME_LETTERS + 1 + CUT_NAME_DIGITS)
            builder_format(&path, "%.*s_%s", CUT_NAME_LETTERS, step->step,
                           hash_hex(arena, span_of(step->step), CUT_NAME_DIGITS));
        else
            builder_add(&path, step->step);
        if (step->index < 0)
            builder_add(&path, ".-");
        else
            builder_format(&path, ".%" PRId64, step->index);
        add_cell(&path, step->cell);
        builder_format(&path, ".%" PRId64, step->attempt);
        if (step->turn_attempt > 0 && path.length <= WHOLE_NAMES_BYTES)
            builder_format(&path, "~%" PRId64 "~%" PRId64, step->turn, step->turn_attempt);
        builder_add_char(&path, '/');
    }
    return text_format(arena, "%s%" PRId64 "-%s/%s", layout_logs_of_name(arena, root, log->run),
                       log->run_created_at.unix_ms / SECOND_MS, log->uid, builder_text(&path));
}

const char *layout_log_key(Arena *arena, const char *root, const LogKey *log) {
    const char *directory = layout_logs_of_run(arena, root, log);
    return text_format(arena, "%.*s.%" PRId64 "%s", (int)strlen(directory) - 1, directory,
                       log->launched_at.unix_ms / SECOND_MS,
                       log->has_failed ? FAILED_ENDING : LOG_ENDING);
}

const char *layout_log_key_of_failure(Arena *arena, const char *key) {
    CHECK(strlen(key) > strlen(LOG_ENDING));
    return text_format(arena, "%.*s" FAILED_ENDING, (int)(strlen(key) - strlen(LOG_ENDING)), key);
}

static bool take_time(Span *rest, char separator, WallTime *time) {
    int64_t seconds = 0;
    if (!span_to_int(packed_take(rest, separator), &seconds) || seconds < 0 ||
        seconds > LATEST_SECONDS)
        return false;
    *time = (WallTime){seconds * SECOND_MS};
    return true;
}

static const char *unescape(Arena *arena, Span text) {
    Builder plain = {.arena = arena};
    for (size_t i = 0; i < text.length; i++) {
        char character = text.data[i];
        if (character == '%' && i + 2 < text.length) {
            character = (char)strtol((char[]){text.data[i + 1], text.data[i + 2], 0}, NULL, 16);
            i += 2;
        }
        builder_add_char(&plain, character);
    }
    return builder_text(&plain);
}

static bool take_step(Arena *arena, Span *rest, LogKey *log) {
    LogStep step = {packed_take_text(arena, rest, '.'), -1};
    Span cell = packed_take(rest, '.'), index = packed_take(&cell, '~');
    step.cell = cell.length ? unescape(arena, cell) : NULL;
    Span turn = packed_take(rest, '.'), attempt = packed_take(&turn, '~');
    step.turn = packed_take_int(&turn, '~');
    step.turn_attempt = packed_take_int(&turn, '~');
    if (text_is_empty(step.step) || !(span_is(index, "-") || span_to_int(index, &step.index)) ||
        !span_to_int(attempt, &step.attempt))
        return false;
    VECTOR_PUSH(arena, &log->steps, step);
    return true;
}

bool layout_log_key_read(Arena *arena, const char *root, const char *key, LogKey *log) {
    Span rest = span_of(name_under(root, LOGS, key));
    *log = (LogKey){packed_take_text(arena, &rest, '/')};
    if (!log->run || !take_time(&rest, '-', &log->run_created_at))
        return false;
    log->uid = packed_take_text(arena, &rest, '/');
    Span part = {0};
    while (span_split(&rest, '/', &part))
        if (!take_step(arena, &part, log))
            return false;
    if (!log->uid || !take_time(&part, '.', &log->launched_at))
        return false;
    log->has_failed = !span_is(part, "log");
    return text_equal(layout_log_key(arena, root, log), key);
}
