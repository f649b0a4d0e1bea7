#include "pipeline/cron.h"
#include "support/unit.h"

// A zone with one change of its clocks.
typedef struct {
    TimeZones lookup;
    const char *change;
    int64_t minutes_before, minutes_after;
} OneChange;

static bool offset(TimeZones *zones, const char *name, WallTime time, int64_t *offset_ms) {
    (void)name;
    const OneChange *zone = (OneChange *)zones;
    bool is_after = time_reached(time, time_parse(zone->change));
    *offset_ms = (is_after ? zone->minutes_after : zone->minutes_before) * MINUTE_MS;
    return true;
}

static Schedule parse(Arena *arena, const char *text) {
    Schedule schedule;
    Error error;
    if (!cron_parse(arena, text, &schedule, &error))
        fail_msg("%s: %s", text, error.message);
    return schedule;
}

// Three ticks after a time, as "MM-DDThh:mm" in UTC.
static const char *ticks(Arena *arena, const char *text, OneChange *zone, const char *after) {
    Schedule schedule = parse(arena, text);
    schedule.zone = zone ? "Zone" : NULL;
    Builder out = {.arena = arena};
    WallTime time = time_parse(after);
    for (int i = 0; i < 3; i++) {
        time = cron_next(&schedule, (TimeZones *)zone, time).at;
        builder_format(&out, "%s%.11s", i ? " " : "", time_format(arena, time) + 5);
    }
    return builder_text(&out);
}

static void schedules_tick_as_a_cronjob_does(void **state) {
    static const char *const CASES[][2] = {
        {"* * * * *", "01-01T00:01 01-01T00:02 01-01T00:03"},
        {" 30\t2  * * ? ", "01-01T02:30 01-02T02:30 01-03T02:30"},
        {"*/25 * * * *", "01-01T00:25 01-01T00:50 01-01T01:00"},
        {"50/7 1 * * *", "01-01T01:50 01-01T01:57 01-02T01:50"},
        {"0 1-9/4,22 * * *", "01-01T01:00 01-01T05:00 01-01T09:00"},
        {"0 9 * * MON-tue", "01-05T09:00 01-06T09:00 01-12T09:00"},
        {"0 0 * * 6-7", "01-03T00:00 01-04T00:00 01-10T00:00"},
        {"0 0 * * 1/3", "01-05T00:00 01-08T00:00 01-12T00:00"},
        {"0 0 31 * *", "01-31T00:00 03-31T00:00 05-31T00:00"},
        {"0 0 1 feb,Dec *", "02-01T00:00 12-01T00:00 02-01T00:00"},
        {"0 0 13 * fri", "01-02T00:00 01-09T00:00 01-13T00:00"},
        {"0 0 */10 * 5", "01-02T00:00 01-09T00:00 01-11T00:00"},
        {"0 0 29 2 *", "02-29T00:00 02-29T00:00 02-29T00:00"},
        {"@hourly", "01-01T01:00 01-01T02:00 01-01T03:00"},
        {"@daily", "01-02T00:00 01-03T00:00 01-04T00:00"},
        {"@weekly", "01-04T00:00 01-11T00:00 01-18T00:00"},
        {"@monthly", "02-01T00:00 03-01T00:00 04-01T00:00"},
        {"@every 1h30m", "01-01T01:30 01-01T03:00 01-01T04:30"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string_equal(ticks(*state, CASES[i][0], NULL, "2026-01-01T00:00:00Z"), CASES[i][1]);
}

static void bad_schedules_say_what_is_wrong(void **state) {
    static const char *const CASES[][2] = {
        {"", "needs 5 fields"},
        {"0 0 0 * * *", "has 6"},
        {"60 * * * *", "the minute is \"60\""},
        {"* 24 * * *", "from 0 to 23"},
        {"* * 0 * *", "day of the month"},
        {"* * * june *", "the month is"},
        {"* * * * 8", "day of the week"},
        {"5-1 * * * *", "rising"},
        {"*/0 * * * *", "the minute"},
        {"1, * * * *", "the minute"},
        {"1- * * * *", "the minute"},
        {"*-5 * * * *", "the minute"},
        {"99999999999999999999 * * * *", "the minute"},
        {"0 0 30 2 *", "never fires"},
        {"CRON_TZ=UTC * * * * *", "use timeZone"},
        {"@reboot", "none of"},
        {"@daily 5", "none of"},
        {"@every", "whole seconds"},
        {"@every 0s", "whole seconds"},
        {"@every 1500ms", "whole seconds"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Schedule schedule;
        Error error;
        assert_false(cron_parse(*state, CASES[i][0], &schedule, &error));
        assert_contains(error.message, CASES[i][1]);
    }
}

static void a_skipped_time_ticks_at_the_change(void **state) {
    OneChange spring = {{offset}, "2026-03-29T01:00:00Z", 60, 120};
    assert_string_equal(ticks(*state, "30 2 * * *", &spring, "2026-03-28T00:00:00Z"),
                        "03-28T01:30 03-29T01:00 03-30T00:30");
    assert_string_equal(ticks(*state, "*/30 * * * *", &spring, "2026-03-29T00:00:00Z"),
                        "03-29T00:30 03-29T01:00 03-29T01:30");

    // Where the clocks jump over midnight, the tick keeps the date that it was due on.
    OneChange late = {{offset}, "2026-03-29T01:00:00Z", -120, -60};
    Schedule schedule = parse(*state, "30 23 * * *");
    schedule.zone = "Zone";
    Tick tick = cron_next(&schedule, &late.lookup, time_parse("2026-03-28T12:00:00Z"));
    assert_string_equal(time_format(*state, tick.at), late.change);
    assert_int_equal(tick.date.day, 28);
}

static void a_repeated_time_ticks_once(void **state) {
    OneChange autumn = {{offset}, "2026-10-25T01:00:00Z", 120, 60};
    assert_string_equal(ticks(*state, "30 2 * * *", &autumn, "2026-10-24T00:00:00Z"),
                        "10-24T00:30 10-25T00:30 10-26T01:30");
    assert_string_equal(ticks(*state, "30 2 * * *", &autumn, "2026-10-25T01:10:00Z"),
                        "10-26T01:30 10-27T01:30 10-28T01:30");
    assert_string_equal(ticks(*state, "0 * * * *", &autumn, "2026-10-24T23:30:00Z"),
                        "10-25T00:00 10-25T02:00 10-25T03:00");
}

static void only_the_newest_due_ticks_are_listed(void **state) {
    Schedule hourly = parse(*state, "@hourly");
    WallTime now = time_parse("2026-01-10T00:30:00Z");
    DueTicks due = cron_due(*state, &hourly, NULL, time_add(now, -200 * HOUR_MS), now, 3);
    assert_int_equal(due.count, 3);
    assert_int_equal(due.passed_over, 197);
    assert_string_equal(time_format(*state, due.ticks[0].at), "2026-01-09T22:00:00Z");

    due = cron_due(*state, &hourly, NULL, time_add(now, -HOUR_MS), now, 3);
    assert_int_equal(due.count, 1);
    assert_int_equal(due.passed_over, 0);
    assert_int_equal(cron_due(*state, &hourly, NULL, time_add(now, -MINUTE_MS), now, 3).count, 0);

    Schedule dense = parse(*state, "@every 1s");
    due = cron_due(*state, &dense, NULL, (WallTime){1}, now, 100);
    assert_int_equal(due.ticks[99].at.unix_ms, now.unix_ms);
    assert_int_equal(due.passed_over, CRON_MAX_COUNTED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(schedules_tick_as_a_cronjob_does),
        ARENA_TEST(bad_schedules_say_what_is_wrong),
        ARENA_TEST(a_skipped_time_ticks_at_the_change),
        ARENA_TEST(a_repeated_time_ticks_once),
        ARENA_TEST(only_the_newest_due_ticks_are_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
