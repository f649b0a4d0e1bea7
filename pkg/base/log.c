#include "base/log.h"

#include "base/json.h"

#include <string.h>

enum { LONGEST_VALUE_BYTES = 2048 };

static const char *const LOG_LEVEL_NAMES[] = {"debug", "info", "warn", "error"};
const char *const LOG_FORMAT_NAMES[] = {"text", "json"};

static void add_pair(Builder *line, LogFormat format, const char *key, const char *value) {
    if (!value)
        return;
    Arena *arena = line->arena;
    value = text_head(arena, text_printable(arena, span_of(value)), LONGEST_VALUE_BYTES);
    if (format == LOG_JSON || !*value || strpbrk(value, " \"=\\"))
        value = json_encode(arena, json_new_string(arena, value));
    if (format == LOG_JSON)
        builder_format(line, "%c\"%s\":%s", line->length ? ',' : '{', key, value);
    else
        builder_format(line, "%s%s=%s", line->length ? " " : "", key, value);
}

void log_line(const Logger *logger, LogLevel level, const char *const *words, size_t count) {
    CHECK(count % 2 == 1);
    if (!logger || level < logger->level)
        return;
    Arena *arena = arena_new(ARENA_UNLIMITED);
    Builder line = {.arena = arena};
    add_pair(&line, logger->format, "time", time_format_micro(arena, logger->now(logger->context)));
    add_pair(&line, logger->format, "level", LOG_LEVEL_NAMES[level]);
    add_pair(&line, logger->format, "msg", words[0]);
    for (size_t i = 1; i < count; i += 2)
        add_pair(&line, logger->format, words[i], words[i + 1]);
    builder_add(&line, logger->format == LOG_JSON ? "}\n" : "\n");
    logger->write(logger->context, (Span){line.data, line.length});
    arena_free(arena);
}
