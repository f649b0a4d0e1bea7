#include "view/step_path.h"

#include "support/unit.h"

static void a_path_gives_its_names_and_indexes_in_turn(void **state) {
    (void)state;
    static const struct {
        const char *name;
        int64_t index;
    } PARTS[] = {{"plate", 0}, {"check", NO_INDEX}, {"trim", 417}, {"", NO_INDEX}};
    Span rest = span_of("plate[0]/check/trim[417]");
    for (size_t i = 0; i < COUNT_OF(PARTS); i++) {
        PathPart part;
        assert_true(step_path_take(&rest, &part));
        assert_true(span_is(part.name, PARTS[i].name));
        assert_int_equal(part.index, PARTS[i].index);
    }
    assert_true(span_is(step_path_top("plate[0]/check"), "plate"));
    assert_int_equal(step_path_top(NULL).length, 0);
}

static void brackets_must_hold_an_index(void **state) {
    (void)state;
    static const char *const PATHS[] = {"a[", "a[]", "a[1", "a[-1]", "a[x=1]", "a[1]b", "a[1][2]"};
    for (size_t i = 0; i < COUNT_OF(PATHS); i++) {
        Span rest = span_of(PATHS[i]);
        assert_false(step_path_take(&rest, &(PathPart){0}));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_path_gives_its_names_and_indexes_in_turn),
        ARENA_TEST(brackets_must_hold_an_index),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
