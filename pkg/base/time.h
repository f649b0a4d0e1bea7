// Times and durations as values. The clock itself is in pkg/io.
#pragma once

#include "base/arena.h"
#include "base/check.h"

#include <stdint.h>

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)

// Zero means "not set".
typedef struct {
    int64_t unix_ms;
} WallTime;

typedef struct {
    int64_t ms;
} MonotonicTime;

typedef struct {
    int year, month, day; // the month and the day count from 1
} Date;

bool time_is_set(WallTime time);
WallTime time_add(WallTime time, int64_t duration_ms);
bool time_reached(WallTime now, WallTime deadline); // false if the deadline is not set

int64_t date_to_days(Date date); // since 1970-01-01
Date date_from_days(int64_t days);
bool date_is_valid(Date date);

// RFC 3339. Anything else, NULL included, gives a time that is not set.
WallTime time_parse(const char *text);
const char *time_format(Arena *arena, WallTime time);       // whole seconds; NULL if not set
const char *time_format_micro(Arena *arena, WallTime time); // six digits, as MicroTime needs

// "500ms", "90s", "1h30m", "1.5h", "7d"; up to 100 years.
MUST_USE bool duration_parse(const char *text, int64_t *duration_ms);
const char *duration_format(Arena *arena, int64_t duration_ms); // for people: two units at most
