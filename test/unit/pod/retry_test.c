#include "pod/retry.h"

#include "support/unit.h"

static void the_first_matching_rule_decides(void **state) {
    Arena *arena = *state;
    Retry retry = {0};
    VECTOR_PUSH(arena, &retry.rules,
                (RetryRule){json_literal(arena, "[3, 4]"), NULL, "busy", RETRY_DISRUPTION});
    VECTOR_PUSH(arena, &retry.rules,
                (RetryRule){json_literal(arena, "[3]"), .action = RETRY_RETRY});
    VECTOR_PUSH(arena, &retry.rules, (RetryRule){.reason = "PodLost", .action = RETRY_RETRY});
    VECTOR_PUSH(arena, &retry.rules, (RetryRule){.reason = "Rejected", .action = RETRY_RETRY});
    VECTOR_PUSH(arena, &retry.rules, (RetryRule){.action = RETRY_FAIL});
    const struct {
        Verdict verdict;
        VerdictKind charge;
    } rows[] = {
        {{VERDICT_FAILED, "Error", "exit 3: busy", true, 3}, VERDICT_DISRUPTED},
        {{VERDICT_FAILED, "Error", "exit 4", true, 4, .termination_message = span_of("so busy")},
         VERDICT_DISRUPTED},
        {{VERDICT_FAILED, "Error", "exit 3", true, 3}, VERDICT_FAILED},
        {{VERDICT_FAILED, "Error", "exit 5: busy", true, 5}, VERDICT_HOPELESS},
        {{VERDICT_FAILED, "Timeout", "busy", false, 3}, VERDICT_HOPELESS},
        {{VERDICT_DISRUPTED, "PodLost"}, VERDICT_FAILED},
        {{VERDICT_DISRUPTED, "PodDeleted"}, VERDICT_DISRUPTED},
        {{VERDICT_HOPELESS, "Rejected"}, VERDICT_HOPELESS},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_int_equal(retry_charge(&retry, &rows[i].verdict), rows[i].charge);
    assert_int_equal(retry_charge(&(Retry){0}, &rows[0].verdict), VERDICT_FAILED);
}

static void delays_grow_to_their_cap(void **state) {
    (void)state;
    Retry retry = {.delay_ms = 5000, .factor = 2, .max_delay_ms = 300000};
    const int64_t rows[][2] = {{1, 5000}, {2, 10000}, {6, 160000}, {7, 300000}, {1000000, 300000}};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_int_equal(retry_delay_ms(&retry, rows[i][0]), rows[i][1]);
    retry.delay_ms = 0;
    assert_int_equal(retry_delay_ms(&retry, 1000000), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(the_first_matching_rule_decides),
        cmocka_unit_test(delays_grow_to_their_cap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
