#include "model/wire.h"

#include <stdlib.h>
#include <string.h>

enum { FEW_MEMBERS = 24 };

static bool needs_escape(unsigned char byte) {
    return byte < ' ' || byte == '"' || byte == '\\' || byte == '<' || byte == '>' || byte == '&';
}

static void add_string(Builder *out, Span text) {
    builder_add_char(out, '"');
    size_t plain = 0;
    for (size_t at = 0; at < text.length; at++) {
        unsigned char byte = (unsigned char)text.data[at];
        if (!needs_escape(byte))
            continue;
        builder_add_span(out, (Span){text.data + plain, at - plain});
        plain = at + 1;
        if (byte == '"' || byte == '\\' || byte == '\n')
            builder_add_span(out, (Span){(char[]){'\\', byte == '\n' ? 'n' : (char)byte}, 2});
        else
            builder_format(out, "\\u%04x", byte);
    }
    builder_add_span(out, (Span){text.data + plain, text.length - plain});
    builder_add_char(out, '"');
}

static int by_key(const void *a, const void *b) {
    return strcmp(((const JsonMember *)a)->key, ((const JsonMember *)b)->key);
}

static void add_object(Builder *out, const Json *object) {
    JsonMember few[FEW_MEMBERS];
    size_t count = json_count(object);
    JsonMember *members = count <= FEW_MEMBERS ? few : ARENA_ARRAY(out->arena, JsonMember, count);
    count = 0;
    for (JsonMember member = json_members(object); json_next(&member);)
        members[count++] = member;
    qsort(members, count, sizeof *members, by_key);
    builder_add_char(out, '{');
    for (size_t i = 0; i < count; i++) {
        if (i)
            builder_add_char(out, ',');
        add_string(out, span_of(members[i].key));
        builder_add_char(out, ':');
        wire_add(out, members[i].value);
    }
    builder_add_char(out, '}');
}

static void add_list(Builder *out, const Json *list) {
    builder_add_char(out, '[');
    for (size_t i = 0, count = json_count(list); i < count; i++) {
        if (i)
            builder_add_char(out, ',');
        wire_add(out, json_at(list, i));
    }
    builder_add_char(out, ']');
}

void wire_add(Builder *out, const Json *value) {
    switch (json_type_of(value)) {
    case JSON_NULL:
        builder_add(out, "null");
        break;
    case JSON_BOOL:
        builder_add(out, json_bool(value, false) ? "true" : "false");
        break;
    case JSON_INT:
        builder_add_int(out, json_int(value, 0));
        break;
    case JSON_NUMBER:
        builder_add(out,
                    json_encode(out->arena, json_new_number(out->arena, json_number(value, 0))));
        break;
    case JSON_STRING:
        add_string(out, json_span(value));
        break;
    case JSON_LIST:
        add_list(out, value);
        break;
    case JSON_OBJECT:
        add_object(out, value);
        break;
    }
}
