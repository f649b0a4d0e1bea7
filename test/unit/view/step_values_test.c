#include "view/step_values.h"

#include "support/unit.h"
#include "view/attempts.h"

// A run of the one step "a".
static const RunTree *run_of(Arena *arena, const char *fields, const char *entry) {
    const char *text = text_format(
        arena,
        "{'metadata': {'name': 'run', 'namespace': 'ns', 'uid': 'u'}, 'spec': {'params': {'n': 2},"
        " 'steps': [{'name': 'a', 'image': 'i', 'script': 's', %s}]}, 'status': {'phase': "
        "'Running',"
        " 'state': 'v1;;1735689600000;;;;;;', 'steps': {%s}}}",
        fields, entry);
    const RunTree *run = run_tree_new(arena, json_literal(arena, text));
    assert_non_null(run->definition);
    assert_null(run->unreadable.field);
    return run;
}

static StepValues *values_of(Arena *arena, const char *fields, const char *entry) {
    const RunTree *run = run_of(arena, fields, entry);
    return step_values_new(arena, run, run->definition->steps);
}

static void each_of_a_million_items_has_its_state(void **state) {
    StepValues *values =
        values_of(*state, "'forEach': {'count': 1000000}",
                  "'a': {'phase': 'Running', 'state': 'v1;p;999999;;;r1-2;999997,l,1',"
                  " 'provenance': 'v1;r2;;', 'items': {'total': 1000000, 'succeeded': 999996,"
                  " 'failed': 1, 'skipped': 1, 'running': 1}}");
    static const struct {
        int64_t index;
        ItemState state;
    } CASES[] = {{0, ITEM_SUCCEEDED},    {1, ITEM_FAILED},         {2, ITEM_SKIPPED},
                 {999997, ITEM_RUNNING}, {999998, ITEM_SUCCEEDED}, {999999, ITEM_PENDING}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_int_equal(step_values_item_state(values, CASES[i].index), CASES[i].state);
}

static void a_failed_item_shows_what_it_wrote_as_partial(void **state) {
    StepValues *values =
        values_of(*state, "'forEach': {'count': 3}, 'outputs': {'n': 'int'}",
                  "'a': {'phase': 'Failed', 'state': 'v1;p;3;;;r1-2',"
                  " 'gathered': 'v1 [\\\"n\\\"]\\n0\\n!1\\n',"
                  " 'items': {'total': 3, 'succeeded': 1, 'failed': 2, 'running': 0}}");
    bool are_partial = true;
    assert_json(*state, step_values_outputs(values, 0, &are_partial), "{'n': 0}");
    assert_false(are_partial);
    assert_json(*state, step_values_outputs(values, 1, &are_partial), "{'n': 1}");
    assert_true(are_partial);
    assert_null(step_values_outputs(values, 2, &are_partial));
}

static void numbers_sort_before_texts_and_nulls_come_last(void **state) {
    StepValues *values = values_of(
        *state, "'forEach': {'items': ['v10', 10, null, 'v9', 9.5, 10]}",
        "'a': {'phase': 'Succeeded', 'items': {'total': 6, 'succeeded': 6, 'failed': 0}}");
    ItemColumn item = step_values_columns(values).items[0];
    static const int64_t UP[] = {4, 1, 5, 3, 0, 2}, DOWN[] = {0, 3, 1, 5, 4, 2};
    assert_memory_equal(step_values_sort(values, item, false), UP, sizeof UP);
    assert_memory_equal(step_values_sort(values, item, true), DOWN, sizeof DOWN);
}

static void an_input_is_shown_only_if_it_can_be_known(void **state) {
    static const char FIELDS[] = "'inputs': {'A': 'params.n * 2', 'B': 'attempt'}";
    InputViews before = step_values_inputs(values_of(*state, FIELDS, ""), NO_INDEX);
    assert_false(before.items[0].is_known);
    InputViews during = step_values_inputs(
        values_of(*state, FIELDS,
                  "'a': {'phase': 'Running', 'attempts': 3, 'state': 'v1;p;;;;;,l,3'}"),
        NO_INDEX);
    assert_json(*state, during.items[0].value, "4");
    assert_json(*state, during.items[1].value, "3");
    InputViews after = step_values_inputs(
        values_of(*state, FIELDS, "'a': {'phase': 'Succeeded', 'attempts': 3}"), NO_INDEX);
    assert_true(after.items[0].is_known);
    assert_false(after.items[1].is_known);
}

static void attempts_whose_pods_are_gone_are_still_listed(void **state) {
    const RunTree *run = run_of(*state, "'retry': {'limit': 2}",
                                "'a': {'phase': 'Failed', 'reason': 'Timeout', 'attempts': 3}");
    AttemptViews attempts = {0};
    VECTOR_PUSH(*state, &attempts,
                (AttemptView){2, NO_INDEX, -1, .kind = KIND_POD, .name = "kept"});
    attempts_complete(*state, &attempts, run, run->definition->steps, NO_INDEX);
    assert_int_equal(attempts.count, 3);
    assert_int_equal(attempts.items[0].number, 3);
    assert_string_equal(attempts.items[0].cause, "Timeout");
    assert_string_equal(attempts.items[1].name, "kept");
    assert_null(attempts.items[2].phase.name);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(each_of_a_million_items_has_its_state),
        ARENA_TEST(a_failed_item_shows_what_it_wrote_as_partial),
        ARENA_TEST(numbers_sort_before_texts_and_nulls_come_last),
        ARENA_TEST(an_input_is_shown_only_if_it_can_be_known),
        ARENA_TEST(attempts_whose_pods_are_gone_are_still_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
