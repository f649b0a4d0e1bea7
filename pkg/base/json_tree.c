// The operations of json.h that walk whole values. They recurse, to JSON_MAX_DEPTH at most.
#include "base/json.h"

#include "base/map.h"

#include <stdlib.h>
#include <string.h>

bool json_is_deeper_than(const Json *value, int depth) {
    if (depth < 0)
        return true;
    for (size_t i = 0; json_type_of(value) == JSON_LIST && i < json_count(value); i++)
        if (json_is_deeper_than(json_at(value, i), depth - 1))
            return true;
    for (JsonMember member = json_members(value); json_next(&member);)
        if (json_is_deeper_than(member.value, depth - 1))
            return true;
    return false;
}

static bool members_equal(const Json *a, const Json *b) {
    for (JsonMember member = json_members(a); json_next(&member);) {
        const Json *other = json_get(b, member.key);
        if (!json_equal(member.value, other) || (!other && !json_has(b, member.key)))
            return false;
    }
    return true;
}

static bool entries_equal(const Json *a, const Json *b) {
    for (size_t i = 0; i < json_count(a); i++)
        if (!json_equal(json_at(a, i), json_at(b, i)))
            return false;
    return true;
}

bool json_equal(const Json *a, const Json *b) {
    if (a == b)
        return true;
    if (json_type_of(a) != json_type_of(b))
        return json_is_numeric(a) && json_is_numeric(b) && json_compare_numbers(a, b) == 0;
    switch (json_type_of(a)) {
    case JSON_NULL:
    case JSON_BOOL:
        return json_bool(a, false) == json_bool(b, false);
    case JSON_INT:
        return json_int(a, 0) == json_int(b, 0);
    case JSON_NUMBER:
        return json_number(a, 0) == json_number(b, 0);
    case JSON_STRING:
        return json_span(a).length == json_span(b).length &&
               memcmp(json_span(a).data, json_span(b).data, json_span(a).length) == 0;
    case JSON_LIST:
        return json_count(a) == json_count(b) && entries_equal(a, b);
    case JSON_OBJECT:
        return json_count(a) == json_count(b) && members_equal(a, b);
    }
    return false;
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(((const JsonMember *)a)->key, ((const JsonMember *)b)->key);
}

typedef Json *NewNumber(Arena *arena, double value);

// json-c keeps how a number was spelt, so each is made anew.
static Json *sorted_copy(Arena *arena, const Json *value, NewNumber *new_number) {
    if (json_type_of(value) == JSON_LIST) {
        Json *list = json_new_list(arena);
        for (size_t i = 0; i < json_count(value); i++)
            json_append(list, sorted_copy(arena, json_at(value, i), new_number));
        return list;
    }
    if (json_type_of(value) == JSON_NUMBER)
        return new_number(arena, json_number(value, 0));
    if (json_type_of(value) != JSON_OBJECT)
        return (Json *)json_keep(arena, value); // scalars never change, so they can be shared
    VECTOR(JsonMember) members = {0};
    for (JsonMember member = json_members(value); json_next(&member);)
        VECTOR_PUSH(arena, &members, member);
    if (members.count)
        qsort(members.items, members.count, sizeof *members.items, compare_keys);
    Json *object = json_new_object(arena);
    for (size_t i = 0; i < members.count; i++)
        json_set(object, members.items[i].key,
                 sorted_copy(arena, members.items[i].value, new_number));
    return object;
}

const char *json_encode_sorted(Arena *arena, const Json *value) {
    return json_encode(arena, sorted_copy(arena, value, json_new_number));
}

const Json *json_as_stored(Arena *arena, const Json *value) {
    return sorted_copy(arena, value, json_new_stored_number);
}

Span json_as_text(Arena *arena, const Json *value) {
    return json_type_of(value) == JSON_STRING
               ? json_span(value)
               : span_of(json_encode(arena, json_as_stored(arena, value)));
}

static bool is_named_list(const Json *value) {
    for (size_t i = 0; i < json_count(value); i++)
        if (!json_get_string(json_at(value, i), "name"))
            return false;
    return json_count(value) > 0;
}

static Map index_by_name(Arena *arena, const Json *list) {
    Map entries = {.arena = arena};
    for (size_t i = 0; i < json_count(list); i++)
        map_put(&entries, json_get_string(json_at(list, i), "name"), json_at(list, i));
    return entries;
}

static const Json *overlay_by_name(Arena *arena, const Json *base, const Json *over) {
    Map in_base = index_by_name(arena, base);
    Map in_over = index_by_name(arena, over);
    Json *merged = json_new_list(arena);
    for (size_t i = 0; i < json_count(base); i++) {
        const Json *entry = json_at(base, i);
        const Json *change = map_get(&in_over, json_get_string(entry, "name"));
        json_append(merged, change ? json_overlay(arena, entry, change) : entry);
    }
    for (size_t i = 0; i < json_count(over); i++)
        if (!map_get(&in_base, json_get_string(json_at(over, i), "name")))
            json_append(merged, json_at(over, i));
    return merged;
}

const Json *json_overlay(Arena *arena, const Json *base, const Json *over) {
    if (!over)
        return base;
    if (is_named_list(base) && is_named_list(over))
        return overlay_by_name(arena, base, over);
    if (json_type_of(base) != JSON_OBJECT || json_type_of(over) != JSON_OBJECT)
        return over;
    Json *merged = json_shallow_copy(arena, base);
    for (JsonMember member = json_members(over); json_next(&member);) {
        const Json *under = json_get(base, member.key);
        json_put(merged, member.key,
                 member.value ? json_overlay(arena, under, member.value) : NULL);
    }
    return merged;
}
