// The functions on text. Positions count characters, not bytes.
#include "base/memory.h"
#include "expr/functions.h"
#include "expr/pattern.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unicase.h>

static bool ends_with(Span text, Span suffix) {
    return text.length >= suffix.length &&
           span_starts_with(span_after(text, text.length - suffix.length), suffix);
}

// The bytes of the first `count` characters, or of all if there are fewer.
static size_t bytes_of(Span text, int64_t count) {
    size_t at = 0;
    for (; at < text.length; at++)
        if (((unsigned char)text.data[at] & 0xc0) != 0x80 && count-- == 0)
            break;
    return at;
}

// Takes what comes before the next `separator` off `rest`. False if that was the last piece.
static bool take_piece(Span *rest, Span separator, Span *piece) {
    const char *found = memmem(rest->data, rest->length, separator.data, separator.length);
    *piece = (Span){rest->data, found ? (size_t)(found - rest->data) : rest->length};
    *rest = span_after(*rest, piece->length + (found ? separator.length : 0));
    return found != NULL;
}

static bool add_text(Call *call, Builder *out, Span text) {
    if (!budget_check_size(call->evaluation, out->length + text.length))
        return false;
    builder_add_span(out, text);
    return true;
}

static bool gives_built_text(Call *call, const Builder *out) {
    return call_gives_text(call, (Span){builder_text(out), out->length});
}

static bool call_trim(Call *call) {
    Span text = call_text(call, 0);
    while (text.length && isspace((unsigned char)text.data[0]))
        text = span_after(text, 1);
    while (text.length && isspace((unsigned char)text.data[text.length - 1]))
        text.length--;
    return call_gives_text(call, text);
}

static bool call_trim_prefix(Call *call) {
    Span text = call_text(call, 0);
    Span prefix = call_text(call, 1);
    return call_gives_text(call,
                           span_starts_with(text, prefix) ? span_after(text, prefix.length) : text);
}

static bool call_trim_suffix(Call *call) {
    Span text = call_text(call, 0);
    Span suffix = call_text(call, 1);
    text.length -= ends_with(text, suffix) ? suffix.length : 0;
    return call_gives_text(call, text);
}

static bool call_replace(Call *call) {
    Span rest = call_text(call, 0);
    if (!call_text(call, 1).length)
        return CALL_FAIL(call, "replace needs some text to look for, not ''");
    Builder out = {.arena = call->arena};
    for (bool has_more = true; has_more;) {
        Span piece;
        has_more = take_piece(&rest, call_text(call, 1), &piece);
        if (!add_text(call, &out, piece) || (has_more && !add_text(call, &out, call_text(call, 2))))
            return false;
    }
    return gives_built_text(call, &out);
}

static bool call_split(Call *call) {
    Span rest = call_text(call, 0);
    Span separator = call_text(call, 1);
    Json *pieces = json_new_list(call->arena);
    for (bool has_more = separator.length || rest.length; has_more;) {
        Span piece;
        if (separator.length) {
            has_more = take_piece(&rest, separator, &piece);
        } else {
            piece = (Span){rest.data, bytes_of(rest, 1)};
            rest = span_after(rest, piece.length);
            has_more = rest.length > 0;
        }
        if (!budget_spend(call->evaluation, NEW_VALUE_BYTES))
            return false;
        json_append(pieces, json_new_span(call->arena, piece));
    }
    return call_gives(call, pieces);
}

static bool call_join(Call *call) {
    const Json *list = call->arguments[0];
    Builder out = {.arena = call->arena};
    for (size_t i = 0; i < json_count(list); i++) {
        const Json *entry = json_at(list, i);
        if (!entry || json_type_of(entry) == JSON_LIST || json_type_of(entry) == JSON_OBJECT)
            return CALL_FAIL(call, "join needs strings, numbers or bools, but entry %zu is %s", i,
                             json_type_name(entry));
        if (!(json_string(entry) ? budget_read(call->evaluation, entry)
                                 : budget_spend(call->evaluation, NEW_VALUE_BYTES)) ||
            (i && !add_text(call, &out, call_text(call, 1))) ||
            !add_text(call, &out, json_as_text(call->arena, entry)))
            return false;
    }
    return gives_built_text(call, &out);
}

static bool call_substring(Call *call) {
    Span text = call_text(call, 0);
    int64_t start = json_int(call->arguments[1], 0);
    int64_t end = call->count > 2 ? json_int(call->arguments[2], 0) : INT64_MAX;
    if (start < 0 || end < 0)
        return CALL_FAIL(call, "substring counts from 0, so it cannot take %" PRId64,
                         MIN(start, end));
    if (end < start)
        return CALL_FAIL(call, "substring ends at %" PRId64 ", before its start at %" PRId64, end,
                         start);
    text = span_after(text, bytes_of(text, start));
    return call_gives_text(call, (Span){text.data, bytes_of(text, end - start)});
}

// By Unicode's own rules; libc's depend on the locale.
static bool change_case(Call *call, __typeof__(u8_toupper) *convert) {
    Span text = call_text(call, 0);
    if (!text.length)
        return call_gives_text(call, text);
    size_t length = 0;
    char *changed =
        memory_require(convert((const uint8_t *)text.data, text.length, NULL, NULL, NULL, &length));
    arena_adopt(call->arena, free, changed, length);
    return call_gives_text(call, (Span){changed, length});
}

static bool call_lower(Call *call) {
    return change_case(call, u8_tolower);
}

static bool call_upper(Call *call) {
    return change_case(call, u8_toupper);
}

static bool call_starts_with(Call *call) {
    return call_gives(
        call, json_new_bool(call->arena, span_starts_with(call_text(call, 0), call_text(call, 1))));
}

static bool call_ends_with(Call *call) {
    return call_gives(
        call, json_new_bool(call->arena, ends_with(call_text(call, 0), call_text(call, 1))));
}

static bool call_matches(Call *call) {
    Match match;
    return pattern_search(call->evaluation, call_text(call, 1), call_text(call, 0), &match) &&
           call_gives(call, json_new_bool(call->arena, match.is_found));
}

static bool call_find(Call *call) {
    Match match;
    return pattern_search(call->evaluation, call_text(call, 1), call_text(call, 0), &match) &&
           (!match.text.data || call_gives_text(call, match.text));
}

const Function TEXT_FUNCTIONS[] = {
    {"trim", "s", call_trim},
    {"trimPrefix", "ss", call_trim_prefix},
    {"trimSuffix", "ss", call_trim_suffix},
    {"replace", "sss", call_replace},
    {"split", "ss", call_split},
    {"join", "ls", call_join},
    {"substring", "si?i", call_substring},
    {"lower", "s", call_lower},
    {"upper", "s", call_upper},
    {"startsWith", "ss", call_starts_with},
    {"endsWith", "ss", call_ends_with},
    {"matches", "sr", call_matches},
    {"find", "sr", call_find},
    {0},
};
