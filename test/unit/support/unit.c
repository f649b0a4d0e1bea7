#include "support/unit.h"

int arena_setup(void **state) {
    *state = arena_new(ARENA_UNLIMITED);
    return 0;
}

int arena_teardown(void **state) {
    arena_free(*state);
    return 0;
}

Json *json_literal(Arena *arena, const char *text) {
    char *copy = text_copy(arena, text);
    for (char *at = copy; *at; at++) {
        if (*at == '\'')
            *at = '"';
        else if (*at == '`')
            *at = '\'';
    }
    Json *value = NULL;
    Error error;
    if (!json_parse(arena, span_of(copy), &value, &error))
        fail_msg("%s in %s", error.message, copy);
    return value;
}

Json *json_deep_copy(Arena *arena, const Json *value) {
    return json_parse_or_null(arena, span_of(json_encode(arena, value)));
}

void assert_json(Arena *arena, const Json *actual, const char *expected_literal) {
    const Json *expected = json_literal(arena, expected_literal);
    if (!json_equal(actual, expected))
        fail_msg("expected %s\n but got %s", json_encode(arena, expected),
                 json_encode(arena, actual));
}

void assert_contains(const char *text, const char *part) {
    if (!text_contains(text, part))
        fail_msg("\"%s\" does not contain \"%s\"", text_or(text, ""), part);
}
