#include "pod/log_link.h"

#include <inttypes.h>
#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { LONGEST_TEMPLATE_BYTES = 1024 }; // every step's status holds a copy

typedef struct {
    const char *name, *value;
} Placeholder;

typedef struct {
    Placeholder each[11];
} Placeholders;

static const char *decimal(Arena *arena, int64_t number) {
    return number < 0 ? "" : text_format(arena, "%" PRId64, number);
}

// Grafana and Kibana read "now" in place of a time.
static const char *moment(Arena *arena, WallTime time, bool in_milliseconds) {
    if (!time_is_set(time))
        return "now";
    return in_milliseconds ? decimal(arena, time.unix_ms) : time_format(arena, time);
}

static Placeholders placeholders_for(Arena *arena, const LogLinkFacts *facts) {
    // Times are cut to whole seconds, which would leave the last lines outside the range.
    WallTime end = facts->finished_at;
    if (time_is_set(end))
        end = time_add(end, SECOND_MS);
    return (Placeholders){{
        {"namespace", facts->namespace},
        {"workflow", facts->workflow},
        {"step", facts->step},
        {"pod", facts->pod},
        {"container", text_or(facts->container, "main")},
        {"attempt", decimal(arena, facts->attempt)},
        {"index", decimal(arena, facts->index)},
        {"startedAt", moment(arena, facts->started_at, false)},
        {"finishedAt", moment(arena, end, false)},
        {"startedAtMs", moment(arena, facts->started_at, true)},
        {"finishedAtMs", moment(arena, end, true)},
    }};
}

// Braces around anything but a word are the URL's own, as in Grafana's JSON queries.
static bool expand(Builder *url, const char *template, const LogLinkFacts *facts, Error *error) {
    Placeholders known = placeholders_for(url->arena, facts);
    for (const char *at = template; *at; at++) {
        Span word = {at + 1, *at == '{' ? strspn(at + 1, LETTERS) : 0};
        if (!word.length || word.data[word.length] != '}') {
            builder_add_char(url, *at);
            continue;
        }
        size_t i = 0;
        while (i < COUNT_OF(known.each) && !span_is(word, known.each[i].name))
            i++;
        if (i == COUNT_OF(known.each)) {
            error_set(error, ERROR_INVALID, "{%.*s} is not one of", (int)word.length, word.data);
            for (i = 0; i < COUNT_OF(known.each); i++)
                error_set(error, ERROR_INVALID, "%s {%s}", error->message, known.each[i].name);
            return false;
        }
        builder_add(url, text_url_escape(url->arena, known.each[i].value));
        at += word.length + 1;
    }
    return true;
}

bool log_link_check(const char *template, Error *error) {
    if (!text_starts_with(template, "https://") && !text_starts_with(template, "http://"))
        return error_set(error, ERROR_INVALID, "the link must start with https:// or http://");
    if (strlen(template) > LONGEST_TEMPLATE_BYTES)
        return error_set(error, ERROR_INVALID, "the link may have at most %d bytes",
                         LONGEST_TEMPLATE_BYTES);
    for (const char *at = template; *at; at++)
        if ((unsigned char)*at <= ' ' || (unsigned char)*at > '~')
            return error_set(error, ERROR_INVALID,
                             "the link must be plain ASCII without spaces; write a space as %%20");
    Builder url = {.arena = arena_new(ARENA_UNLIMITED)};
    bool is_valid = expand(&url, template, &(LogLinkFacts){0}, error);
    arena_free(url.arena);
    return is_valid;
}

const char *log_link_format(Arena *arena, const char *template, const LogLinkFacts *facts) {
    if (text_is_empty(template) || text_is_empty(facts->pod))
        return NULL;
    Builder url = {.arena = arena};
    Error error;
    return expand(&url, template, facts, &error) ? builder_text(&url) : NULL;
}
