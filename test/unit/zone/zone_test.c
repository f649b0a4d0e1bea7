#include "io/system.h"
#include "support/unit.h"
#include "zone/zone.h"

static void offsets_follow_tzdata(void **state) {
    static const struct {
        const char *zone, *time;
        int64_t minutes;
    } CASES[] = {
        {"Europe/Berlin", "2026-03-29T00:59:59Z", 60},
        {"America/St_Johns", "2026-01-01T00:00:00Z", -210},
        {"Europe/Berlin", "2026-03-29T01:00:00Z", 120},
        {"Europe/Berlin", "2071-07-01T00:00:00Z", 120}, // past the file's own table
        {"America/Argentina/Buenos_Aires", "2026-01-01T00:00:00Z", -180},
        {"America/Port-au-Prince", "2026-01-01T00:00:00Z", -300},
        {"Etc/GMT+5", "2026-01-01T00:00:00Z", -300},
    };
    Io *io = system_new();
    TimeZones *zones = zones_new(*state, io);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        int64_t offset_ms = 0;
        assert_true(zones->offset(zones, CASES[i].zone, time_parse(CASES[i].time), &offset_ms));
        assert_int_equal(offset_ms, CASES[i].minutes * MINUTE_MS);
    }
    int64_t offset_ms = 0;
    assert_false(zones->offset(zones, "Europe", (WallTime){0}, &offset_ms));
    assert_false(zones->offset(zones, "Mars/Olympus", (WallTime){0}, &offset_ms));
    system_free(io);
}

typedef struct {
    Io io;
    int reads;
} CountingIo;

static bool read_any_zone(Io *io, Arena *arena, const char *path, Span *content, Error *error) {
    (void)arena, (void)path, (void)error;
    ((CountingIo *)io)->reads++;
    *content = span_of("TZif");
    return true;
}

static void only_zone_names_reach_the_file_system(void **state) {
    static const char *const NAMES[] = {"",        "../UTC",    "Europe/../UTC", "/UTC",
                                        "Europe/", "localtime", "right/UTC",     "Etc//UTC",
                                        "UTC\n",   ":UTC",      "Zone.tab"};
    CountingIo io = {.io.read_file = read_any_zone};
    TimeZones *zones = zones_new(*state, &io.io);
    int64_t offset_ms = 0;
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        assert_false(zones->offset(zones, NAMES[i], (WallTime){0}, &offset_ms));
    assert_int_equal(io.reads, 0);

    for (int i = 0; i < 2; i++)
        assert_true(zones->offset(zones, "Asia/Tokyo", (WallTime){0}, &offset_ms));
    assert_int_equal(io.reads, 1);
}

static void a_zone_that_libc_cannot_load_is_not_taken_for_utc(void **state) {
    CountingIo io = {.io.read_file = read_any_zone};
    TimeZones *zones = zones_new(*state, &io.io);
    int64_t offset_ms = 0;
    assert_false(zones->offset(zones, "Mars/Olympus", (WallTime){0}, &offset_ms));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(offsets_follow_tzdata),
        ARENA_TEST(only_zone_names_reach_the_file_system),
        ARENA_TEST(a_zone_that_libc_cannot_load_is_not_taken_for_utc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
