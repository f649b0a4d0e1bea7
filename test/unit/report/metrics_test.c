#include "io/system.h"
#include "report/report.h"
#include "support/unit.h"

static void labels_stay_bounded_and_harmless(void **state) {
    Io *io = system_new();
    Metrics *metrics = metrics_new(io);
    metrics_add(metrics, METRIC_STEPS, LABELS("Failed", "a\"}\n\\\xff"), 1);
    for (int i = 0; i < 1000; i++)
        metrics_add(metrics, METRIC_STEPS, LABELS("Failed", text_format(*state, "%-999d", i)), 1);
    metrics_set(metrics, METRIC_QUEUE_USED, LABELS("n", "gone"), 1);
    metrics_remove(metrics, METRIC_QUEUE_USED, LABELS("n", "gone"));
    metrics_count_exchange(metrics, &(KubeExchange){"update", KIND_QUEUE, "status", 409, 25});

    const char *page = metrics_page(metrics, *state);
    assert_contains(page, "\npawl_steps_total{outcome=\"Failed\",reason=\"a_}___\"} 1\n");
    assert_contains(page, "\npawl_steps_total{outcome=\"other\",reason=\"other\"} 702\n");
    assert_contains(page, "{verb=\"update\",resource=\"queues/status\",code=\"409\"} 1\n");
    assert_contains(page, "resource=\"queues/status\",le=\"0.01\"} 0\n");
    assert_contains(page, "resource=\"queues/status\",le=\"0.025\"} 1\n");
    assert_false(text_contains(page, "\"gone\""));
    assert_false(text_contains(page, "\nprocess_resident_memory_bytes 0\n"));
    metrics_free(metrics);
    system_free(io);
}

static void bad_sink_options_are_refused_at_the_start(void **state) {
    (void)state;
    static const struct {
        SinkOptions options;
        const char *error;
    } CASES[] = {
        {{"sink:80"}, "must look like"},
        {{"https://"}, "must look like"},
        {{"http://a/\n"}, "must look like"},
        {{"http://a", "/no/token"}, "cannot read /no/token"},
        {{"http://a", NULL, "/no/ca"}, "cannot read /no/ca"},
        {{NULL, "/token"}, "no URL"},
    };
    Io *io = system_new();
    Error error;
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_false(sink_options_check(io, &CASES[i].options, &error));
        assert_contains(error.message, CASES[i].error);
    }
    system_free(io);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(labels_stay_bounded_and_harmless),
        cmocka_unit_test(bad_sink_options_are_refused_at_the_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
