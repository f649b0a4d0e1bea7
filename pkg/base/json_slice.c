#include "base/json_slice.h"

#include <string.h>

static bool is_space(char character) {
    return character == ' ' || character == '\n' || character == '\r' || character == '\t';
}

static Span skip_space(Span text) {
    while (text.length && is_space(*text.data))
        text = span_after(text, 1);
    return text;
}

// Moves past `character`, and the space around it, if that comes next.
static bool take(Span *text, char character) {
    *text = skip_space(*text);
    if (!text->length || *text->data != character)
        return false;
    *text = skip_space(span_after(*text, 1));
    return true;
}

// The length of the string, list, object or literal at the start of `text`; 0 if it does not end.
static size_t string_length(Span text) {
    for (size_t at = 1; at < text.length; at++) {
        const char *quote = memchr(text.data + at, '"', text.length - at);
        if (!quote)
            break;
        at = (size_t)(quote - text.data);
        size_t backslashes = 0;
        while (text.data[at - 1 - backslashes] == '\\')
            backslashes++;
        if (backslashes % 2 == 0)
            return at + 1;
    }
    return 0;
}

static size_t container_length(Span text) {
    size_t depth = 0;
    for (size_t at = 0; at < text.length; at++) {
        char character = text.data[at];
        if (character == '"') {
            size_t length = string_length(span_after(text, at));
            if (!length)
                break;
            at += length - 1;
        } else if (character == '{' || character == '[') {
            depth++;
        } else if ((character == '}' || character == ']') && --depth == 0) {
            return at + 1;
        }
    }
    return 0;
}

static size_t value_length(Span text) {
    if (!text.length)
        return 0;
    if (*text.data == '"')
        return string_length(text);
    if (*text.data == '{' || *text.data == '[')
        return container_length(text);
    size_t length = 0;
    while (length < text.length && !strchr(",:]} \n\r\t", text.data[length]))
        length++;
    return length;
}

JsonSlice json_slice_open(Span container) {
    JsonSlice slice = {.rest = container};
    slice.in_object = take(&slice.rest, '{');
    if (!slice.in_object && !take(&slice.rest, '['))
        slice.rest.length = 0;
    return slice;
}

bool json_slice_next(JsonSlice *slice) {
    if (slice->in_object) {
        size_t length = value_length(slice->rest);
        if (!length || *slice->rest.data != '"')
            return false;
        slice->key = (Span){slice->rest.data + 1, length - 2};
        slice->rest = span_after(slice->rest, length);
        if (!take(&slice->rest, ':'))
            return false;
    }
    slice->value = (Span){slice->rest.data, value_length(slice->rest)};
    if (!slice->value.length)
        return false;
    slice->rest = span_after(slice->rest, slice->value.length);
    if (!take(&slice->rest, ','))
        slice->rest.length = 0;
    return true;
}

Span json_slice_get(Span object, const char *key) {
    for (JsonSlice each = json_slice_open(object); each.in_object && json_slice_next(&each);)
        if (span_is(each.key, key))
            return each.value;
    return span_of("");
}

Span json_slice_first(Span text) {
    return (Span){text.data, value_length(text)};
}

bool json_slice_is_whole(Span text) {
    text = skip_space(text);
    size_t length = value_length(text);
    return length && !skip_space(span_after(text, length)).length;
}
