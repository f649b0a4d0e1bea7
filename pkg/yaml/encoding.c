// Turns a file's bytes into UTF-8 with no byte-order mark, and counts places in it.
#include "yaml/node.h"

#include <string.h>

enum { HIGH_SURROGATE = 0xD800, LOW_SURROGATE = 0xDC00, SURROGATE_MASK = 0xFC00 };

static bool starts_with(Span text, const char *mark) {
    return text.length >= strlen(mark) && memcmp(text.data, mark, strlen(mark)) == 0;
}

static uint32_t unit_at(Span text, size_t offset, bool is_big_endian) {
    uint32_t first = (unsigned char)text.data[offset];
    uint32_t second = (unsigned char)text.data[offset + 1];
    return is_big_endian ? first << 8U | second : second << 8U | first;
}

static void add_code_point(Builder *out, uint32_t code) {
    static const uint32_t LEADS[] = {0x00, 0xC0, 0xE0, 0xF0};
    unsigned trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    builder_add_char(out, (char)(LEADS[trailing] | code >> (6 * trailing)));
    while (trailing-- > 0)
        builder_add_char(out, (char)(0x80U | (code >> (6 * trailing) & 0x3FU)));
}

// A lone surrogate or a last odd byte becomes invalid UTF-8, which the parser then reports.
static Span from_utf16(Arena *arena, Span text, bool is_big_endian) {
    Builder out = {.arena = arena};
    for (size_t i = 2; i + 1 < text.length; i += 2) {
        uint32_t code = unit_at(text, i, is_big_endian);
        uint32_t next = i + 3 < text.length ? unit_at(text, i + 2, is_big_endian) : 0;
        if ((code & SURROGATE_MASK) == HIGH_SURROGATE && (next & SURROGATE_MASK) == LOW_SURROGATE) {
            code = 0x10000 + ((code - HIGH_SURROGATE) << 10U) + (next - LOW_SURROGATE);
            i += 2;
        }
        add_code_point(&out, code);
    }
    if (text.length % 2)
        builder_add_char(&out, '\xFF');
    return (Span){builder_text(&out), out.length};
}

Span to_utf8(Arena *arena, Span text) {
    if (starts_with(text, "\xEF\xBB\xBF"))
        return (Span){text.data + 3, text.length - 3};
    if (starts_with(text, "\xFF\xFE") || starts_with(text, "\xFE\xFF"))
        return from_utf16(arena, text, text.data[0] == '\xFE');
    return text;
}

YamlPosition position_after(YamlPosition position, char byte) {
    if (byte == '\n')
        return (YamlPosition){position.line + 1, 1};
    position.column += ((unsigned char)byte & 0xC0U) != 0x80U;
    return position;
}
