#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ELLIPSIS "..."
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

enum { LONGEST_SPELLED_WORD = 64 };

bool span_split(Span *rest, char separator, Span *piece) {
    if (!rest->length)
        return false;
    const char *end = memchr(rest->data, separator, rest->length);
    *piece = (Span){rest->data, end ? (size_t)(end - rest->data) : rest->length};
    size_t taken = piece->length + (end ? 1 : 0);
    *rest = (Span){rest->data + taken, rest->length - taken};
    return true;
}

bool span_to_int(Span span, int64_t *value) {
    bool is_negative = span.length && span.data[0] == '-';
    size_t at = is_negative ? 1 : 0;
    if (at == span.length)
        return false;
    int64_t sum = 0;
    for (; at < span.length; at++) {
        int digit = span.data[at] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, is_negative ? -digit : digit, &sum))
            return false;
    }
    *value = sum;
    return true;
}

bool text_is_empty(const char *text) {
    return !text || !*text;
}

const char *text_or(const char *text, const char *fallback) {
    return text_is_empty(text) ? fallback : text;
}

bool text_equal(const char *a, const char *b) {
    return strcmp(a ? a : "", b ? b : "") == 0;
}

bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text ? text : "", prefix, strlen(prefix)) == 0;
}

bool text_contains(const char *text, const char *part) {
    return strstr(text ? text : "", part ? part : "") != NULL;
}

static bool is_continuation(char byte) {
    return ((unsigned char)byte & 0xc0) == 0x80;
}

// The length of the character at the start of `text`, or 0 if it is not valid UTF-8.
static size_t decode_character(Span text, uint32_t *code) {
    static const uint32_t SMALLEST[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned char first = (unsigned char)text.data[0];
    *code = first;
    if (first < 0x80)
        return 1;
    if (first < 0xc0 || first >= 0xf8)
        return 0;
    size_t length = 2 + (size_t)(first >= 0xe0) + (size_t)(first >= 0xf0);
    if (length > text.length)
        return 0;
    *code &= 0xffU >> (length + 1);
    for (size_t i = 1; i < length; i++) {
        if (!is_continuation(text.data[i]))
            return 0;
        *code = *code << 6 | ((unsigned char)text.data[i] & 0x3fU);
    }
    bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < SMALLEST[length] || *code > 0x10ffff || is_surrogate ? 0 : length;
}

bool text_is_utf8(Span text) {
    for (size_t at = 0; at < text.length;) {
        uint32_t code = 0;
        size_t length = decode_character((Span){text.data + at, text.length - at}, &code);
        if (!length)
            return false;
        at += length;
    }
    return true;
}

int text_index(const char *text, const char *const *names, size_t count) {
    for (size_t i = 0; text && i < count; i++)
        if (names[i] && strcmp(text, names[i]) == 0)
            return (int)i;
    return -1;
}

bool text_list_has(const TextList *list, const char *text) {
    return text_index(text, list->items, list->count) >= 0;
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void text_list_sort(TextList *list) {
    if (list->count)
        qsort((void *)list->items, list->count, sizeof *list->items, compare_texts);
}

// Edits between two words, ignoring case; swapping neighbours counts as one.
static size_t edit_distance(Span a, Span b) {
    size_t rows[3][LONGEST_SPELLED_WORD + 1] = {{0}};
    for (size_t i = 0; i <= a.length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        for (size_t j = 0; j <= b.length; j++) {
            if (!i || !j) {
                row[j] = i + j;
                continue;
            }
            bool differs =
                tolower((unsigned char)a.data[i - 1]) != tolower((unsigned char)b.data[j - 1]);
            row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + differs);
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                row[j] = MIN(row[j], rows[(i + 1) % 3][j - 2] + 1);
        }
    }
    return rows[a.length % 3][b.length];
}

const char *text_closest(const char *word, const char *const *candidates, size_t count) {
    Span typed = span_of(word);
    const char *closest = NULL;
    size_t to_beat = MIN(typed.length / 4 + 1, 3) + 1;
    for (size_t i = 0; i < count && typed.length <= LONGEST_SPELLED_WORD; i++) {
        Span candidate = span_of(candidates[i]);
        size_t longer = MAX(typed.length, candidate.length);
        if (longer > LONGEST_SPELLED_WORD ||
            longer - MIN(typed.length, candidate.length) >= to_beat)
            continue;
        size_t distance = edit_distance(typed, candidate);
        if (distance < to_beat && distance < longer) {
            to_beat = distance;
            closest = candidates[i];
        }
    }
    return closest;
}

char *text_from_span(Arena *arena, Span span) {
    char *text = arena_alloc(arena, span.length + 1, 1);
    if (span.length)
        memcpy(text, span.data, span.length);
    return text;
}

char *text_copy(Arena *arena, const char *text) {
    return text ? arena_copy(arena, text, strlen(text) + 1) : NULL;
}

char *text_vformat(Arena *arena, const char *format, va_list arguments) {
    char small[256];
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(small, sizeof small, format, again);
    va_end(again);
    CHECK(length >= 0);
    size_t bytes = (size_t)length + 1;
    if (bytes <= sizeof small)
        return arena_copy(arena, small, bytes);
    char *text = arena_alloc(arena, bytes, 1);
    (void)vsnprintf(text, bytes, format, arguments);
    return text;
}

char *text_format(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}

const char *text_head(Arena *arena, const char *text, size_t max_bytes) {
    if (span_of(text).length <= max_bytes)
        return text;
    if (max_bytes < strlen(ELLIPSIS))
        return "";
    size_t end = max_bytes - strlen(ELLIPSIS);
    while (end && is_continuation(text[end]))
        end--;
    return text_format(arena, "%.*s" ELLIPSIS, (int)end, text);
}

const char *text_tail(Arena *arena, const char *text, size_t max_bytes) {
    size_t length = span_of(text).length;
    if (length <= max_bytes)
        return text;
    if (max_bytes < strlen(ELLIPSIS))
        return "";
    size_t start = length - max_bytes + strlen(ELLIPSIS);
    while (is_continuation(text[start]))
        start++;
    return text_format(arena, ELLIPSIS "%s", text + start);
}

void text_drop_cut_character(char *text) {
    size_t length = strlen(text);
    size_t start = length ? length - 1 : 0;
    while (start && is_continuation(text[start]))
        start--;
    if (!text_is_utf8((Span){text + start, length - start}))
        text[start] = '\0';
}

// Controls, line separators, and the characters that reorder text on a screen.
static bool is_blank_or_control(uint32_t code) {
    return code <= ' ' || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static bool is_graphic(char character) {
    return character > ' ' && character < 0x7f;
}

const char *text_printable(Arena *arena, Span text) {
    Builder out = {.arena = arena};
    bool owes_space = false;
    for (size_t at = 0; at < text.length;) {
        uint32_t code = 0;
        size_t length = decode_character((Span){text.data + at, text.length - at}, &code);
        if (length && is_blank_or_control(code)) {
            owes_space = out.length > 0;
        } else {
            if (owes_space)
                builder_add_char(&out, ' ');
            owes_space = false;
            // Plain ASCII that follows is copied in one go.
            while (length && at + length < text.length && is_graphic(text.data[at + length]))
                length++;
            builder_add_span(&out, length ? (Span){text.data + at, length}
                                          : span_of(REPLACEMENT_CHARACTER));
        }
        at += MAX(length, 1);
    }
    return builder_text(&out);
}

void builder_add_url_escaped(Builder *builder, Span text, const char *kept) {
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if ((byte < 0x80 && isalnum(byte)) ||
            (byte && (strchr("-._~", byte) || strchr(kept, byte))))
            builder_add_char(builder, (char)byte);
        else
            builder_format(builder, "%%%02X", byte);
    }
}

const char *text_url_escape(Arena *arena, const char *text) {
    Builder out = {.arena = arena};
    builder_add_url_escaped(&out, span_of(text), "");
    return builder_text(&out);
}

void builder_add_span(Builder *builder, Span span) {
    if (!span.length)
        return;
    size_t needed = builder->length + span.length + 1;
    if (needed > builder->capacity) {
        size_t capacity = MAX(MAX(builder->capacity * 2, needed), 64);
        char *moved = arena_alloc(builder->arena, capacity, 1);
        if (builder->length)
            memcpy(moved, builder->data, builder->length);
        builder->data = moved;
        builder->capacity = capacity;
    }
    memcpy(builder->data + builder->length, span.data, span.length);
    builder->length += span.length;
    builder->data[builder->length] = '\0';
}

void builder_add(Builder *builder, const char *text) {
    builder_add_span(builder, span_of(text));
}

void builder_add_char(Builder *builder, char character) {
    builder_add_span(builder, (Span){&character, 1});
}

void builder_add_int(Builder *builder, int64_t value) {
    char digits[20];
    size_t start = sizeof digits;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do {
        digits[--start] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (value < 0)
        digits[--start] = '-';
    builder_add_span(builder, (Span){digits + start, sizeof digits - start});
}

void builder_format(Builder *builder, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    builder_add(builder, text_vformat(builder->arena, format, arguments));
    va_end(arguments);
}

const char *builder_text(const Builder *builder) {
    return builder->length ? builder->data : "";
}
