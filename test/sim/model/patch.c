#include "model/patch.h"

#include <string.h>

typedef struct {
    Arena *arena;
    const char *name;
    const Json *value;
    bool has_failed;
} Operation;

Json *patch_merge(Arena *arena, const Json *object, const Json *patch) {
    Json *merged = json_shallow_copy(arena, json_type_of(object) == JSON_OBJECT ? object : NULL);
    for (JsonMember member = json_members(patch); json_next(&member);) {
        bool is_object = json_type_of(member.value) == JSON_OBJECT;
        json_put(merged, member.key,
                 is_object ? patch_merge(arena, json_get(object, member.key), member.value)
                           : member.value);
    }
    return merged;
}

static const char *unescape(Arena *arena, Span token) {
    Builder key = {.arena = arena};
    for (size_t i = 0; i < token.length; i++) {
        char character = token.data[i];
        if (character == '~' && ++i < token.length)
            character = token.data[i] == '1' ? '/' : '~';
        builder_add_char(&key, character);
    }
    return builder_text(&key);
}

static bool is(const Operation *operation, const char *name) {
    return text_equal(operation->name, name);
}

static const Json *splice(Arena *arena, const Json *list, size_t at, size_t dropped,
                          const Json *const *added) {
    Json *result = json_new_list(arena);
    for (size_t i = 0; i <= json_count(list); i++) {
        if (i == at && added)
            json_append(result, *added);
        if (i < json_count(list) && (i < at || i >= at + dropped))
            json_append(result, json_at(list, i));
    }
    return result;
}

// `container` after the operation has been done at `path` within it.
static const Json *operate(Operation *operation, const Json *container, Span path) {
    Arena *arena = operation->arena;
    Span token = span_of("");
    span_split(&path, '/', &token);
    const char *key = unescape(arena, token);
    bool is_list = json_type_of(container) == JSON_LIST;
    int64_t count = (int64_t)json_count(container);
    int64_t index = count;
    if (is_list
            ? !span_is(token, "-") && (!span_to_int(token, &index) || index < 0 || index > count)
            : json_type_of(container) != JSON_OBJECT) {
        operation->has_failed = true;
        return container;
    }
    const Json *old = is_list ? json_at(container, (size_t)index) : json_get(container, key);
    if (!path.length && is(operation, "test")) {
        operation->has_failed = !json_equal(old, operation->value);
        return container;
    }
    bool is_added = !path.length && is(operation, "add");
    bool is_removed = !path.length && is(operation, "remove");
    operation->has_failed = !is_added && (is_list ? index == count : !json_has(container, key));
    const Json *value =
        path.length && !operation->has_failed ? operate(operation, old, path) : operation->value;
    if (operation->has_failed || is(operation, "test"))
        return container;
    if (is_list)
        return splice(arena, container, (size_t)index, !is_added, is_removed ? NULL : &value);
    Json *copy = json_shallow_copy(arena, container);
    if (is_removed)
        json_remove(copy, key);
    else
        json_set(copy, key, value);
    return copy;
}

Json *patch_apply(Arena *arena, const Json *object, const Json *operations) {
    static const char *const KNOWN[] = {"add", "replace", "remove", "test"};
    for (size_t i = 0; i < json_count(operations); i++) {
        const Json *each = json_at(operations, i);
        Operation operation = {arena, json_get_string(each, "op"), json_get(each, "value")};
        const char *path = json_get_string(each, "path");
        if (!text_starts_with(path, "/") || text_index(operation.name, KNOWN, COUNT_OF(KNOWN)) < 0)
            return NULL;
        object = operate(&operation, object, span_of(path + 1));
        if (operation.has_failed)
            return NULL;
    }
    return json_shallow_copy(arena, object);
}
