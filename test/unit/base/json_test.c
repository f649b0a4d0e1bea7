#include "base/json_slice.h"
#include "support/dice.h"
#include "support/unit.h"

#include <string.h>

static bool parses(Arena *arena, Span text) {
    Json *value = NULL;
    Error error;
    return json_parse(arena, text, &value, &error);
}

static const char *filled(Arena *arena, char character, size_t count) {
    return memset(arena_alloc(arena, count + 1, 1), character, count);
}

static void refuses_all_but_json(void **state) {
    static const char *const BAD[] = {
        "",      " ",     "NaN", "[Infinity]", "-Infinity", "1e999", "1.",      "[1e]",
        "-",     "01",    "+1",  "TRUE",       "{'a':1}",   "\"a",   "[1,]",    "{\"a\":1,}",
        "{} {}", "[1 2]", "nul", "/**/1",      "[",         "1 x",   "\"\\q\"", "{\"a\"}",
    };
    for (size_t i = 0; i < COUNT_OF(BAD); i++)
        if (parses(*state, span_of(BAD[i])))
            fail_msg("took %s", BAD[i]);
    assert_false(parses(*state, (Span){"1\0", 2}));
    assert_true(parses(*state, span_of(" null\n")));
}

static void bounds_depth(void **state) {
    for (size_t depth = JSON_MAX_DEPTH; depth <= JSON_MAX_DEPTH + 1; depth++) {
        const char *text =
            text_format(*state, "%s%s", filled(*state, '[', depth), filled(*state, ']', depth));
        assert_int_equal(parses(*state, span_of(text)), depth == JSON_MAX_DEPTH);
    }
}

static void brackets_in_strings_cost_no_more_than_letters(void **state) {
    const char *text = text_format(*state, "\"%s\"", filled(*state, '{', 100000));
    size_t before = arena_used_bytes(*state);
    assert_true(parses(*state, span_of(text)));
    assert_in_range(arena_used_bytes(*state) - before, 100000, 101000);
}

static void numbers_keep_their_value(void **state) {
    const Json *numbers = json_literal(
        *state, "[9223372036854775807, 100000000000000000000, -9223372036854775809, 2.0, 2.50]");
    assert_int_equal(json_int(json_at(numbers, 0), 0), INT64_MAX);
    assert_true(json_number(json_at(numbers, 1), 0) == 1e20);
    assert_int_equal(json_int(json_at(numbers, 2), 7), 7);
    assert_int_equal(json_int(json_at(numbers, 3), 7), 2);
    assert_int_equal(json_int(json_at(numbers, 4), 7), 7);
    assert_string_equal(json_encode(*state, json_new_number(*state, 0.1)), "0.1");
}

static void equal_values_have_one_sorted_text(void **state) {
    const Json *a = json_literal(*state, "{'b': [1.0, 2.50, 1e2], 'a': {'y': null, 'x': '/'}}");
    assert_string_equal(json_encode_sorted(*state, a),
                        "{\"a\":{\"x\":\"/\",\"y\":null},\"b\":[1,2.5,100]}");
    static const char *const DIFFERENT[] = {
        "null", "false", "0", "''", "'\\u0000'", "[]", "[null]", "{}", "{'a': null}", "{'b': null}",
    };
    for (size_t i = 0; i < COUNT_OF(DIFFERENT); i++)
        for (size_t j = 0; j < COUNT_OF(DIFFERENT); j++)
            assert_int_equal(
                json_equal(json_literal(*state, DIFFERENT[i]), json_literal(*state, DIFFERENT[j])),
                i == j);
}

static void readers_take_any_type(void **state) {
    static const char *const VALUES[] = {"null", "true", "1.5", "'a'", "[]", "{}"};
    for (size_t i = 0; i < COUNT_OF(VALUES); i++) {
        const Json *value = json_literal(*state, VALUES[i]);
        JsonMember member = json_members(value);
        assert_false(json_next(&member) || json_count(value) || json_at(value, 0));
        assert_false(json_has(value, "a") || json_path(value, "a.b") || json_get(value, NULL));
        assert_false(json_find(value, "name", "a") || time_is_set(json_get_time(value, "a")));
        assert_int_equal(json_int(value, 9), 9);
    }
}

static void overlays_merge_objects_and_named_lists(void **state) {
    static const char BASE[] = "{'a': {'x': 1, 'y': 2}, 'gone': 1, 'args': [1, 2],"
                               " 'env': [{'name': 'A', 'value': 1}, {'name': 'B', 'value': 2}]}";
    const Json *base = json_literal(*state, BASE);
    const Json *over = json_literal(*state, "{'a': {'y': 3}, 'gone': null, 'args': [3],"
                                            " 'env': [{'name': 'C'}, {'name': 'A', 'value': 5}]}");
    assert_json(*state, json_overlay(*state, base, over),
                "{'a': {'x': 1, 'y': 3}, 'args': [3], 'env': [{'name': 'A', 'value': 5},"
                " {'name': 'B', 'value': 2}, {'name': 'C'}]}");
    assert_json(*state, base, BASE);
}

static void an_edit_never_reaches_a_sharer(void **state) {
    Json *first = json_new_object(*state);
    json_set_int(json_edit_object(json_edit_object(first, "a"), "b"), "n", 1);
    Json *second = json_shallow_copy(*state, first);
    json_set_int(json_edit_object(json_edit_object(first, "a"), "b"), "n", 2);
    json_append_object(json_edit_list(json_edit_object(second, "a"), "b"));
    assert_json(*state, first, "{'a': {'b': {'n': 2}}}");
    assert_json(*state, second, "{'a': {'b': [{}]}}");
}

static void puts_leave_out_what_is_empty(void **state) {
    Json *object = json_literal(*state, "{'a': 1, 'b': 1, 'c': 1, 'd': 1}");
    json_put(object, "a", NULL);
    json_put_string(object, "b", "");
    json_put_count(object, "c", 0);
    json_put_time(object, "d", (WallTime){0});
    json_set(object, "e", NULL);
    assert_json(*state, object, "{'e': null}");
}

static void a_kept_value_outlives_its_arena(void **state) {
    Arena *brief = arena_new(ARENA_UNLIMITED);
    const Json *kept = json_keep(*state, json_get(json_literal(brief, "{'a': ['b']}"), "a"));
    arena_free(brief);
    assert_json(*state, kept, "['b']");
}

// Builds the value again from its slices.
static const Json *reassemble(Arena *arena, Span text) {
    if (*text.data == '"')
        return json_new_string(arena, json_parse_string(arena, text));
    if (*text.data != '{' && *text.data != '[')
        return json_parse_or_null(arena, text);
    Json *container = *text.data == '{' ? json_new_object(arena) : json_new_list(arena);
    for (JsonSlice each = json_slice_open(text); json_slice_next(&each);) {
        if (each.in_object)
            json_set(container,
                     json_parse_string(arena, (Span){each.key.data - 1, each.key.length + 2}),
                     reassemble(arena, each.value));
        else
            json_append(container, reassemble(arena, each.value));
    }
    return container;
}

static void any_value_survives_text_and_slices(void **state) {
    Arena *arena = *state;
    for (uint64_t seed = 0; seed < 1000; seed++) {
        const Json *value = dice_json(&(Dice){seed}, arena, 4);
        Span texts[] = {span_of(json_encode(arena, value)),
                        span_of(json_encode_pretty(arena, value)),
                        span_of(json_encode_sorted(arena, value))};
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            Span cut = {texts[i].data, texts[i].length - 1};
            if (!json_equal(json_parse_or_null(arena, texts[i]), value) ||
                !json_equal(reassemble(arena, texts[i]), value) || !json_slice_is_whole(texts[i]) ||
                (json_type_of(value) >= JSON_STRING && json_slice_is_whole(cut)))
                fail_msg("seed %d: %s", (int)seed, texts[i].data);
        }
    }
}

static void slices_find_only_direct_members(void **state) {
    Span text = span_of("{\"x\": {\"a\": 1}, \"y\": \"\\\"a\\\":2\\\\\", \"a\" : [3] }");
    assert_string_equal(text_from_span(*state, json_slice_get(text, "a")), "[3]");
    assert_int_equal(json_slice_get(text, "b").length, 0);
    assert_null(json_parse_string(*state, json_slice_get(text, "x")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(refuses_all_but_json),
        ARENA_TEST(bounds_depth),
        ARENA_TEST(brackets_in_strings_cost_no_more_than_letters),
        ARENA_TEST(numbers_keep_their_value),
        ARENA_TEST(equal_values_have_one_sorted_text),
        ARENA_TEST(readers_take_any_type),
        ARENA_TEST(overlays_merge_objects_and_named_lists),
        ARENA_TEST(an_edit_never_reaches_a_sharer),
        ARENA_TEST(puts_leave_out_what_is_empty),
        ARENA_TEST(a_kept_value_outlives_its_arena),
        ARENA_TEST(any_value_survives_text_and_slices),
        ARENA_TEST(slices_find_only_direct_members),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
