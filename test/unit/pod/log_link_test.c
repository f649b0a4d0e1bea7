#include "pod/log_link.h"
#include "support/unit.h"

static void fills_and_escapes_each_placeholder(void **state) {
    LogLinkFacts facts = {"a&b", "w", "s/1", "p {pod}", NULL, 2, 7, {1000}, {61000}};
    assert_string_equal(
        log_link_format(*state,
                        "https://l/{namespace}/{workflow}/{step}?p={pod}&c={container}&a={attempt}"
                        "&i={index}&t={startedAt},{finishedAt},{startedAtMs},{finishedAtMs}",
                        &facts),
        "https://l/a%26b/w/s%2F1?p=p%20%7Bpod%7D&c=main&a=2&i=7"
        "&t=1970-01-01T00%3A00%3A01Z,1970-01-01T00%3A01%3A02Z,1000,62000");
}

static void leaves_other_braces_and_open_ends(void **state) {
    LogLinkFacts facts = {.pod = "p", .index = -1};
    assert_string_equal(log_link_format(*state, "{\"q\":{{pod}},{}{index}{finishedAtMs}{x", &facts),
                        "{\"q\":{p},{}now{x");
    assert_null(log_link_format(*state, NULL, &facts));
    assert_null(log_link_format(*state, "https://l", &(LogLinkFacts){0}));
}

static void refuses_bad_templates(void **state) {
    const char *const cases[][2] = {
        {"javascript:x", "must start with"},
        {"https://l/{podName}", "{podName} is not one of {namespace}"},
        {"https://l/a b", "%20"},
        {text_format(*state, "https://%01024d", 0), "at most 1024"},
    };
    Error error;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(log_link_check(cases[i][0], &error));
        assert_contains(error.message, cases[i][1]);
    }
    assert_true(log_link_check("https://l/{pod}", &error));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(fills_and_escapes_each_placeholder),
        ARENA_TEST(leaves_other_braces_and_open_ends),
        ARENA_TEST(refuses_bad_templates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
