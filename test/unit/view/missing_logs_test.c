#include "view/missing_logs.h"

#include "support/unit.h"

static const char *cause_after(Arena *arena, int attempts) {
    const char *text = text_format(
        arena,
        "{'apiVersion': 'pawl.dev/v1', 'kind': 'Workflow', 'metadata': {'name': 'run'},"
        " 'spec': {'steps': [{'name': 'a', 'image': 'i', 'script': 's', 'forEach': {'count': 6}}]},"
        " 'status': {'state': 'v1;;1735689600000;;;;;;', 'phase': 'Succeeded', 'steps': {'a':"
        " {'phase': 'Succeeded', 'attempts': %d, 'items': {'total': 6, 'succeeded': 6, 'failed': "
        "0}}}}}",
        attempts);
    TextList causes = missing_log_causes(arena, run_tree_new(arena, json_literal(arena, text)),
                                         (LogFilter){"a", .index = 0, .attempt = -1, .turn = -1});
    assert_int_equal(causes.count, 1);
    return causes.items[0];
}

static void a_reused_item_is_not_said_to_have_lost_its_pod(void **state) {
    assert_contains(cause_after(*state, 2), "a: an item that was reused has no pod");
    assert_contains(cause_after(*state, 6), "a: its pod has been deleted");
}

int main(void) {
    const struct CMUnitTest tests[] = {ARENA_TEST(a_reused_item_is_not_said_to_have_lost_its_pod)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
