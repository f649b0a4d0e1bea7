#include "runstate/gathered.h"

#include <stdlib.h>
#include <string.h>

#define FORMAT_VERSION "v1 "
#define PARTIAL_MARK "!"

static bool is_partial(Span row) {
    return row.length && row.data[0] == PARTIAL_MARK[0];
}

static bool is_of_success(Span row) {
    return row.length && !is_partial(row);
}

bool gathered_decode(Arena *arena, Span text, Gathered *gathered, UnreadableWhy *why) {
    size_t skipped = strlen(FORMAT_VERSION);
    *gathered = (Gathered){0};
    if (text.length < skipped || memcmp(text.data, FORMAT_VERSION, skipped) != 0) {
        *why = unreadable_why(text);
        return false;
    }
    *why = UNREADABLE_DAMAGED;
    Span header = {0};
    Span rows = {text.data + skipped, text.length - skipped};
    span_split(&rows, '\n', &header);
    const Json *names = json_parse_or_null(arena, header);
    for (size_t i = 0; i < MAX(json_count(names), 1); i++)
        if (!json_string(json_at(names, i)))
            return false;
    *gathered = (Gathered){names, rows};
    return text.data[text.length - 1] == '\n';
}

bool gathered_contains(const Gathered *gathered, const char *json_text) {
    Span rows = gathered->rows;
    bool is_found = rows.length && memmem(rows.data, rows.length, json_text, strlen(json_text));
    for (size_t i = 0; !is_found && i < gathered->added.count; i++)
        is_found = text_contains(gathered->added.items[i].values, json_text);
    return is_found;
}

int64_t gathered_row_count(const Gathered *gathered) {
    int64_t count = 0;
    for (size_t i = 0; i < gathered->added.count; i++)
        count += is_of_success(span_of(gathered->added.items[i].values));
    Span row;
    for (Span rest = gathered->rows; span_split(&rest, '\n', &row);)
        count += is_of_success(row);
    return count;
}

void gathered_name(Arena *arena, Gathered *gathered, const Json *object) {
    if (gathered->names || !json_count(object))
        return;
    Json *names = json_new_list(arena);
    for (JsonMember member = json_members(object); json_next(&member);)
        json_append(names, json_new_string(arena, member.key));
    gathered->names = names;
}

static void add_row(Arena *arena, Gathered *gathered, int64_t index, const char *mark,
                    const Json *outputs) {
    Builder row = {.arena = arena};
    for (size_t i = 0; i < json_count(gathered->names); i++) {
        const Json *value = json_get(outputs, json_string(json_at(gathered->names, i)));
        builder_add(&row, i ? "," : mark);
        builder_add(&row, json_encode(arena, value));
    }
    if (!row.length)
        return;
    GatheredRow added = {index, row.data, gathered->added.count};
    VECTOR_PUSH(arena, &gathered->added, added);
    gathered->added_bytes += row.length;
}

void gathered_add(Arena *arena, Gathered *gathered, int64_t index, const Json *outputs) {
    gathered_name(arena, gathered, outputs);
    add_row(arena, gathered, index, "", outputs);
}

void gathered_add_partial(Arena *arena, Gathered *gathered, int64_t index, const Json *outputs) {
    if (json_count(outputs))
        add_row(arena, gathered, index, PARTIAL_MARK, outputs);
}

void gathered_remove_partial(Arena *arena, Gathered *gathered, int64_t index) {
    GatheredRow empty = {index, "", gathered->added.count};
    if (gathered->names)
        VECTOR_PUSH(arena, &gathered->added, empty);
}

size_t gathered_bytes(const Gathered *gathered, int64_t failed) {
    return gathered->rows.length + gathered->added_bytes + gathered->added.count +
           (size_t)failed * json_count(gathered->names) * strlen("null");
}

static int compare_rows(const void *a, const void *b) {
    const GatheredRow *first = a, *second = b;
    if (first->index != second->index)
        return first->index < second->index ? -1 : 1;
    return (first->order > second->order) - (first->order < second->order);
}

static void merge_added(Arena *arena, Gathered *gathered) {
    if (!gathered->added.count)
        return;
    qsort(gathered->added.items, gathered->added.count, sizeof(GatheredRow), compare_rows);
    Builder rows = {.arena = arena};
    Span rest = gathered->rows;
    Span row;
    int64_t index = 0;
    for (size_t i = 0; i < gathered->added.count; i++) {
        Span untouched = rest;
        int64_t wanted = gathered->added.items[i].index;
        if (i + 1 < gathered->added.count && gathered->added.items[i + 1].index == wanted)
            continue;
        while (index < wanted && span_split(&rest, '\n', &row))
            index++;
        builder_add_span(&rows, (Span){untouched.data, untouched.length - rest.length});
        for (; index < wanted; index++)
            builder_add_char(&rows, '\n');
        span_split(&rest, '\n', &row);
        builder_add(&rows, gathered->added.items[i].values);
        builder_add_char(&rows, '\n');
        index++;
    }
    builder_add_span(&rows, rest);
    *gathered = (Gathered){gathered->names, {rows.data, rows.length}};
}

const char *gathered_encode(Arena *arena, Gathered *gathered) {
    if (!gathered->names)
        return NULL;
    merge_added(arena, gathered);
    Builder out = {.arena = arena};
    builder_format(&out, FORMAT_VERSION "%s\n", json_encode(arena, gathered->names));
    builder_add_span(&out, gathered->rows);
    return out.data;
}

static bool make_lists(Arena *arena, Gathered *gathered, int64_t total, bool takes_partial,
                       const Json **outputs) {
    size_t width = json_count(gathered->names);
    *outputs = NULL;
    if (!width)
        return true;
    merge_added(arena, gathered);

    // One flat list, item after item, is one parse.
    Builder flat = {.arena = arena};
    Span rest = gathered->rows;
    builder_add_char(&flat, '[');
    for (int64_t index = 0; index < total; index++) {
        Span row = {0};
        span_split(&rest, '\n', &row);
        if (is_partial(row))
            row = (Span){row.data + 1, takes_partial ? row.length - 1 : 0};
        builder_add(&flat, index ? "," : "");
        builder_add_span(&flat, row);
        for (size_t i = 0; !row.length && i < width; i++)
            builder_add(&flat, i ? ",null" : "null");
    }
    builder_add_char(&flat, ']');
    const Json *values = json_parse_or_null(arena, (Span){flat.data, flat.length});
    if (!values || json_count(values) != (size_t)total * width)
        return false;

    Json *lists = json_new_object(arena);
    for (size_t i = 0; i < width; i++) {
        Json *list = json_edit_list(lists, json_string(json_at(gathered->names, i)));
        for (size_t index = 0; index < (size_t)total; index++)
            json_append(list, json_at(values, index * width + i));
    }
    *outputs = lists;
    return true;
}

bool gathered_lists(Arena *arena, Gathered *gathered, int64_t total, const Json **outputs) {
    return make_lists(arena, gathered, total, false, outputs);
}

bool gathered_partial_lists(Arena *arena, Gathered *gathered, int64_t total, const Json **outputs) {
    return make_lists(arena, gathered, total, true, outputs);
}
