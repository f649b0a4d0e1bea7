// NUL-terminated strings. Functions that only read take NULL as the empty string.
#pragma once

#include "base/arena.h"
#include "base/check.h"

#include <stdarg.h>
#include <stdint.h>
#include <string.h>

// Bytes that someone else owns, not terminated.
typedef struct {
    const char *data;
    size_t length;
} Span;

typedef VECTOR(const char *) TextList;

// Inline, so that a literal's length is known as it is compiled.
static inline Span span_of(const char *text) {
    return (Span){text ? text : "", text ? strlen(text) : 0};
}

static inline bool span_is(Span span, const char *text) {
    Span other = span_of(text);
    return span.length == other.length &&
           (!span.length || memcmp(span.data, other.data, span.length) == 0);
}

static inline Span span_after(Span span, size_t count) {
    return (Span){span.data + count, span.length - count};
}

static inline bool span_starts_with(Span span, Span prefix) {
    return span.length >= prefix.length && memcmp(span.data, prefix.data, prefix.length) == 0;
}

// Takes what comes before the next `separator` off `rest`. False once `rest` is empty.
bool span_split(Span *rest, char separator, Span *piece);

// A whole decimal integer, with nothing around it.
MUST_USE bool span_to_int(Span span, int64_t *value);

bool text_is_empty(const char *text);
bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_contains(const char *text, const char *part);
const char *text_or(const char *text, const char *fallback);
bool text_is_utf8(Span text);

// The position of `text` in `names`, or -1: for reading enums by their name table.
int text_index(const char *text, const char *const *names, size_t count);
bool text_list_has(const TextList *list, const char *text);
void text_list_sort(TextList *list); // by bytes

// The candidate that `word` most likely misspells, or NULL.
const char *text_closest(const char *word, const char *const *candidates, size_t count);

char *text_copy(Arena *arena, const char *text); // NULL stays NULL
char *text_from_span(Arena *arena, Span span);
char *text_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *text_vformat(Arena *arena, const char *format, va_list arguments);

// At most `max_bytes` of the start or the end of `text`, in whole characters, with "..." at a cut.
const char *text_head(Arena *arena, const char *text, size_t max_bytes);
const char *text_tail(Arena *arena, const char *text, size_t max_bytes);

// Drops a last character that is incomplete, as a fixed buffer may leave one. The API server would
// store it as U+FFFD, and a status that holds it would then never equal the stored one.
void text_drop_cut_character(char *text);

// One line of valid UTF-8 that cannot act on a terminal: each run of white space or control
// characters becomes a space, and bad bytes become U+FFFD.
const char *text_printable(Arena *arena, Span text);

// Percent-encodes everything but RFC 3986's unreserved characters.
const char *text_url_escape(Arena *arena, const char *text);

// A string built in pieces: `Builder out = {.arena = arena}`.
typedef struct {
    Arena *arena;
    char *data;
    size_t length, capacity;
} Builder;

void builder_add(Builder *builder, const char *text);
void builder_add_span(Builder *builder, Span span);
void builder_add_char(Builder *builder, char character);
void builder_add_int(Builder *builder, int64_t value);
// As text_url_escape, but the characters in `kept` stay. Planners need it, and may not link
// libcurl.
void builder_add_url_escaped(Builder *builder, Span text, const char *kept);
void builder_format(Builder *builder, const char *format, ...) PRINTF_LIKE(2);
const char *builder_text(const Builder *builder); // never NULL
