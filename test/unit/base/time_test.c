// Times, durations and quantities.
#include "base/quantity.h"
#include "support/dice.h"
#include "support/unit.h"

#include <time.h>

static void the_calendar_agrees_with_libc(void **state) {
    Dice dice = {3};
    int64_t first = date_to_days((Date){1000, 1, 1}) * DAY_MS;
    int64_t last = date_to_days((Date){9999, 12, 31}) * DAY_MS;
    for (int i = 0; i < 5000; i++) {
        WallTime time = {first + (int64_t)dice_below(&dice, (size_t)(last - first))};
        time_t seconds = (time.unix_ms - first) / SECOND_MS + first / SECOND_MS;
        struct tm parts;
        char expected[32];
        assert_true(strftime(expected, sizeof expected, "%FT%TZ", gmtime_r(&seconds, &parts)));
        assert_string_equal(time_format(*state, time), expected);
        assert_int_equal(time_parse(time_format_micro(*state, time)).unix_ms, time.unix_ms);
    }
}

static void reads_rfc_3339_alone(void **state) {
    static const char *const BAD[] = {
        NULL,
        "2025-06-02",
        "2025-06-02T12:00:00",
        "2025-06-02T12:00:00Z ",
        "2025-06-02T12:00:00.Z",
        "2025-06-02T24:00:00Z",
        "2025-13-02T12:00:00Z",
        "2100-02-29T12:00:00Z",
        "2025-06-02T12:00:00+0200",
        "2025-06-02T12:00:00+99:99",
    };
    for (size_t i = 0; i < COUNT_OF(BAD); i++)
        assert_false(time_is_set(time_parse(BAD[i])));
    assert_string_equal(
        time_format_micro(*state, time_parse("2000-02-29T23:00:00.123456789-01:30")),
        "2000-03-01T00:30:00.123000Z");
    assert_null(time_format(*state, (WallTime){0}));
    assert_true(time_reached((WallTime){5}, (WallTime){5}));
    assert_false(time_reached((WallTime){5}, (WallTime){0}));
}

static void reads_and_shows_durations(void **state) {
    static const struct {
        const char *text;
        int64_t ms;
        const char *shown;
    } GOOD[] = {
        {"0s", 0, "0s"},         {"500ms", 500, "500ms"},        {"1.999s", 1999, "1s"},
        {"90s", 90000, "1m30s"}, {"1h30m15s", 5415000, "1h30m"}, {"0.1h", 360000, "6m"},
        {"7d", 604800000, "7d"},
    };
    static const char *const BAD[] = {NULL, "", "5", "s", "-1s", "1.s", "1 s", "1w", "36526d"};
    int64_t ms = 0;
    for (size_t i = 0; i < COUNT_OF(GOOD); i++) {
        assert_true(duration_parse(GOOD[i].text, &ms));
        assert_int_equal(ms, GOOD[i].ms);
        assert_string_equal(duration_format(*state, ms), GOOD[i].shown);
    }
    for (size_t i = 0; i < COUNT_OF(BAD); i++)
        assert_false(duration_parse(BAD[i], &ms));
}

static void reads_quantities(void **state) {
    static const struct {
        const char *literal;
        double amount;
    } GOOD[] = {
        {"2", 2},        {"'512Mi'", 536870912}, {"'1.5G'", 1.5e9}, {"'500m'", 0.5},
        {"'+.5k'", 500}, {"'1e3'", 1000},        {"'1E+2'", 100},   {"'1E'", 1e18},
    };
    static const char *const BAD[] = {
        "null",  "true",  "-1",     "''",      "'-1'",    "'.'",
        "'1GB'", "'1 G'", "'1..2'", "'1e999'", "'1e+-3'", "'Mi'",
    };
    double amount = 0;
    for (size_t i = 0; i < COUNT_OF(GOOD); i++) {
        assert_true(quantity_read(json_literal(*state, GOOD[i].literal), &amount));
        assert_true(amount == GOOD[i].amount);
    }
    for (size_t i = 0; i < COUNT_OF(BAD); i++)
        assert_false(quantity_read(json_literal(*state, BAD[i]), &amount));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(the_calendar_agrees_with_libc),
        ARENA_TEST(reads_rfc_3339_alone),
        ARENA_TEST(reads_and_shows_durations),
        ARENA_TEST(reads_quantities),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
