#include "runstate/gathered.h"
#include "support/dice.h"
#include "support/unit.h"

static Gathered stored_again(Arena *arena, Gathered *gathered) {
    Gathered decoded;
    UnreadableWhy why;
    assert_true(gathered_decode(arena, span_of(gathered_encode(arena, gathered)), &decoded, &why));
    return decoded;
}

static const Json *lists_of(Arena *arena, Gathered *gathered, int64_t total) {
    const Json *lists = NULL;
    assert_true(gathered_lists(arena, gathered, total, &lists));
    return lists;
}

static void the_stored_form_is_one_line_for_each_item(void **state) {
    Gathered gathered = {0};
    gathered_add(*state, &gathered, 2, json_literal(*state, "{'a':'x\\ny','b':[1,2]}"));
    gathered_add(*state, &gathered, 0, json_literal(*state, "{'b':[],'c':true}"));
    assert_string_equal(gathered_encode(*state, &gathered),
                        "v1 [\"a\",\"b\"]\nnull,[]\n\n\"x\\ny\",[1,2]\n");
    assert_json(*state, lists_of(*state, &gathered, 4),
                "{'a':[null,null,'x\\ny',null],'b':[[],null,[1,2],null]}");
}

static void no_items_give_empty_lists_and_no_outputs_give_nothing(void **state) {
    Gathered gathered = {0};
    gathered_add(*state, &gathered, 0, NULL);
    assert_null(gathered_encode(*state, &gathered));
    assert_null(lists_of(*state, &gathered, 1));
    gathered_name(*state, &gathered, json_literal(*state, "{'a':'int'}"));
    assert_json(*state, lists_of(*state, &gathered, 0), "{'a':[]}");
}

static void a_failed_items_row_is_kept_apart_until_another_replaces_it(void **state) {
    Arena *arena = *state;
    Gathered gathered = {0};
    gathered_add(arena, &gathered, 0, json_literal(arena, "{'a':0,'b':0}"));
    for (int64_t index = 1; index < 4; index++)
        gathered_add_partial(arena, &gathered, index, json_literal(arena, "{'b':1}"));
    gathered_remove_partial(arena, &gathered, 2);
    gathered_remove_partial(arena, &gathered, 3);
    gathered_add(arena, &gathered, 3, json_literal(arena, "{'a':3,'b':3}"));
    assert_int_equal(gathered_row_count(&gathered), 2);

    gathered = stored_again(arena, &gathered);
    assert_string_equal(gathered_encode(arena, &gathered),
                        "v1 [\"a\",\"b\"]\n0,0\n!null,1\n\n3,3\n");
    assert_int_equal(gathered_row_count(&gathered), 2);
    assert_json(arena, lists_of(arena, &gathered, 4), "{'a':[0,null,null,3],'b':[0,null,null,3]}");
    const Json *lists = NULL;
    assert_true(gathered_partial_lists(arena, &gathered, 4, &lists));
    assert_json(arena, lists, "{'a':[0,null,null,3],'b':[0,1,null,3]}");
}

static void a_damaged_row_gives_no_lists(void **state) {
    static const char *const TEXTS[] = {"v1 [\"a\"]\n1\n{\n", "v1 [\"a\"]\n1,2\n3\n",
                                        "v1 [\"a\",\"b\"]\n1\n2,3\n"};
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++) {
        Gathered gathered;
        UnreadableWhy why;
        const Json *lists = NULL;
        assert_true(gathered_decode(*state, span_of(TEXTS[i]), &gathered, &why));
        assert_false(gathered_lists(*state, &gathered, 2, &lists));
    }
}

static void values_come_out_in_input_order_however_they_went_in(void **state) {
    enum { TOTAL = 50 };
    Arena *arena = *state;
    Dice dice = {7};
    for (int trial = 0; trial < 20; trial++) {
        const Json *values[TOTAL] = {0};
        Gathered gathered = {0};
        for (int turn = 0; turn < 60; turn++) {
            size_t index = dice_below(&dice, TOTAL);
            if (values[index])
                continue;
            Json *outputs = json_new_object(arena);
            Json *value = json_edit_list(outputs, "v");
            json_append(value, dice_json(&dice, arena, 2));
            values[index] = value;
            gathered_add(arena, &gathered, (int64_t)index, outputs);
            if (dice_below(&dice, 3) == 0)
                gathered = stored_again(arena, &gathered);
        }
        const Json *list = json_get(lists_of(arena, &gathered, TOTAL), "v");
        assert_int_equal(json_count(list), TOTAL);
        for (size_t index = 0; index < TOTAL; index++)
            assert_true(json_equal(json_at(list, index), values[index]));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(the_stored_form_is_one_line_for_each_item),
        ARENA_TEST(no_items_give_empty_lists_and_no_outputs_give_nothing),
        ARENA_TEST(a_failed_items_row_is_kept_apart_until_another_replaces_it),
        ARENA_TEST(a_damaged_row_gives_no_lists),
        ARENA_TEST(values_come_out_in_input_order_however_they_went_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
