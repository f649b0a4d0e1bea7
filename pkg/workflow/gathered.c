#include "workflow/gathered.h"

#include <stdlib.h>
#include <string.h>

#define VERSION_MARK "v1 "

Gathered gathered_decode(Arena *arena, Span text) {
    Span header;
    size_t mark = strlen(VERSION_MARK);
    if (!span_split(&text, '\n', &header) || !text_starts_with(header.data, VERSION_MARK))
        return (Gathered){0};
    return (Gathered){json_parse_or_null(arena, (Span){header.data + mark, header.length - mark}),
                      text};
}

void gathered_name(Arena *arena, Gathered *gathered, const Json *object) {
    if (gathered->names || !json_count(object))
        return;
    Json *names = json_new_list(arena);
    for (JsonMember member = json_members(object); json_next(&member);)
        json_append(names, json_new_string(arena, member.key));
    gathered->names = names;
}

void gathered_add(Arena *arena, Gathered *gathered, int64_t index, const Json *outputs) {
    gathered_name(arena, gathered, outputs);
    Builder row = {.arena = arena};
    for (size_t i = 0; i < json_count(gathered->names); i++) {
        const Json *value = json_get(outputs, json_string(json_at(gathered->names, i)));
        builder_add(&row, i ? "," : "");
        builder_add(&row, json_encode(arena, value));
    }
    if (!row.length)
        return;
    VECTOR_PUSH(arena, &gathered->added, (GatheredRow){index, row.data});
    gathered->added_bytes += row.length;
}

size_t gathered_bytes(const Gathered *gathered, int64_t failed) {
    return gathered->rows.length + gathered->added_bytes + gathered->added.count +
           (size_t)failed * json_count(gathered->names) * strlen("null");
}

static int compare_rows(const void *a, const void *b) {
    int64_t first = ((const GatheredRow *)a)->index;
    int64_t second = ((const GatheredRow *)b)->index;
    return (first > second) - (first < second);
}

static void merge_added(Arena *arena, Gathered *gathered) {
    if (!gathered->added.count)
        return;
    qsort(gathered->added.items, gathered->added.count, sizeof(GatheredRow), compare_rows);
    Builder rows = {.arena = arena};
    Span rest = gathered->rows;
    Span row;
    int64_t index = 0;
    for (size_t i = 0; i < gathered->added.count; i++, index++) {
        Span untouched = rest;
        int64_t wanted = gathered->added.items[i].index;
        while (index < wanted && span_split(&rest, '\n', &row))
            index++;
        builder_add_span(&rows, (Span){untouched.data, untouched.length - rest.length});
        for (; index < wanted; index++)
            builder_add_char(&rows, '\n');
        span_split(&rest, '\n', &row);
        builder_add(&rows, gathered->added.items[i].values);
        builder_add_char(&rows, '\n');
    }
    builder_add_span(&rows, rest);
    *gathered = (Gathered){gathered->names, {rows.data, rows.length}};
}

const char *gathered_encode(Arena *arena, Gathered *gathered) {
    if (!gathered->names)
        return NULL;
    merge_added(arena, gathered);
    Builder out = {.arena = arena};
    builder_format(&out, VERSION_MARK "%s\n", json_encode(arena, gathered->names));
    builder_add_span(&out, gathered->rows);
    return out.data;
}

const Json *gathered_lists(Arena *arena, Gathered *gathered, int64_t total) {
    size_t width = json_count(gathered->names);
    if (!width)
        return NULL;
    merge_added(arena, gathered);

    // One flat list, item after item, is one parse.
    Builder flat = {.arena = arena};
    Span rest = gathered->rows;
    for (int64_t index = 0; index < total; index++) {
        Span row = {0};
        span_split(&rest, '\n', &row);
        builder_add(&flat, index ? "," : "[");
        builder_add_span(&flat, row);
        for (size_t i = 0; !row.length && i < width; i++)
            builder_add(&flat, i ? ",null" : "null");
    }
    builder_add_char(&flat, ']');
    const Json *values = json_parse_or_null(arena, (Span){flat.data, flat.length});

    Json *lists = json_new_object(arena);
    for (size_t i = 0; i < width; i++) {
        Json *list = json_edit_list(lists, text_or(json_string(json_at(gathered->names, i)), ""));
        for (size_t index = 0; index < (size_t)total; index++)
            json_append(list, json_at(values, index * width + i));
    }
    return lists;
}
