// The parsers of single values.
#include "base/hash.h"
#include "base/json_slice.h"
#include "base/quantity.h"
#include "expr/expr.h"
#include "pipeline/cron.h"
#include "runstate/index_set.h"
#include "support/unit.h"
#include "targets.h"
#include "yaml/yaml.h"

#include <math.h>

static void check_survives_text(Arena *arena, const Json *value) {
    Json *again = NULL;
    Error error;
    CHECK(json_parse(arena, span_of(json_encode(arena, value)), &again, &error));
    CHECK(json_equal(value, again));
    // What a pod gets keeps its value, and stays the same when it is passed on.
    Span text = json_as_text(arena, value);
    if (json_string(value))
        return;
    CHECK(!json_find_inexact(arena, text).length && json_parse(arena, text, &again, &error));
    CHECK(json_equal(value, again) && span_is(json_as_text(arena, again), text.data));
}

static void walk_slices(Arena *arena, Span text, int depth) {
    json_parse_string(arena, text);
    for (JsonSlice each = json_slice_open(text); depth && json_slice_next(&each);) {
        CHECK(each.value.data > text.data);
        CHECK(each.value.data + each.value.length <= text.data + text.length);
        walk_slices(arena, each.value, depth - 1);
    }
}

void fuzz_json(Arena *arena, Span input) {
    input.data = arena_copy(arena, input.data, input.length); // with no NUL to stop at
    walk_slices(arena, input, 8);
    json_find_inexact(arena, input);
    bool is_whole = json_slice_is_whole(input);
    Json *value = NULL;
    Error error;
    if (!json_parse(arena, input, &value, &error)) {
        fuzz_check_message(error.message);
        return;
    }
    CHECK(is_whole);
    check_survives_text(arena, value);
    size_t count = 0;
    for (JsonSlice each = json_slice_open(input); json_slice_next(&each); count++)
        CHECK(each.in_object ||
              json_equal(json_parse_or_null(arena, each.value), json_at(value, count)));
    CHECK(count >= json_count(value)); // an object may repeat a key
}

void fuzz_yaml(Arena *arena, Span input) {
    YamlDocuments documents = {0};
    YamlPosition where;
    Error error;
    if (!yaml_read_all(arena, input, &documents, &where, &error))
        fuzz_check_message(error.message);
    for (size_t i = 0; i < documents.count; i++) {
        const YamlDocument *document = &documents.items[i];
        for (size_t j = 0; j < document->traps.count; j++) {
            fuzz_check_message(document->traps.items[j].message);
            CHECK(yaml_locate(document, document->traps.items[j].field).line);
        }
        Json *again = NULL;
        CHECK(yaml_read(arena, span_of(yaml_write(arena, document->value)), &again, &error));
        CHECK(json_equal(document->value, again));
    }
}

void fuzz_duration(Arena *arena, Span input) {
    int64_t ms = 0;
    int64_t shown_ms = 0;
    if (!duration_parse(input.data, &ms))
        return;
    CHECK(ms >= 0 && duration_parse(duration_format(arena, ms), &shown_ms));
    CHECK(shown_ms <= ms && shown_ms >= ms / 2);
}

void fuzz_time(Arena *arena, Span input) {
    WallTime time = time_parse(input.data);
    int year = date_from_days(time.unix_ms / DAY_MS).year;
    if (year > 0 && year <= 9999) // an offset can lead out of the years that have a spelling
        CHECK(time_parse(time_format_micro(arena, time)).unix_ms == time.unix_ms);
}

void fuzz_quantity(Arena *arena, Span input) {
    double amount = 0;
    if (quantity_read(json_new_span(arena, input), &amount))
        CHECK(isfinite(amount) && amount >= 0);
}

void fuzz_expr(Arena *arena, Span input) {
    static const char SCOPE[] =
        "{'params': {'n': 3, 'x': 0.5, 'min': -9223372036854775808, 'on': true, 's': 'é\\u0000',"
        " 'day': '2024-02-29', 'l': [1, 'a', null, [2]]}, 'item': {'a-b': {'c': 1}}, 'index': 0}";
    Error error;
    const Json *value = NULL;
    const Expr *expr = expr_compile(arena, json_new_span(arena, input), &error);
    if (!expr) {
        fuzz_check_message(error.message);
        return;
    }
    const Json *scope = json_literal(arena, SCOPE);
    if (!expr_evaluate(arena, expr, scope, &(size_t){0}, &value, &error)) {
        fuzz_check_message(error.message);
        return;
    }
    check_survives_text(arena, value);
    CHECK(text_is_utf8(json_as_text(arena, value)));
    CHECK(json_equal(scope, json_literal(arena, SCOPE)));

    // The planners give an expression only the names that it says it reads.
    Json *needed = json_new_object(arena);
    for (size_t i = 0; i < expr_path_count(expr); i++) {
        const char *name = expr_path(expr, i)->parts[0];
        json_put(needed, name, json_get(scope, name));
    }
    const Json *again = NULL;
    CHECK(expr_evaluate(arena, expr, needed, &(size_t){0}, &again, &error) &&
          json_equal(value, again));
}

// A zone whose clocks change every ten days.
static bool restless_offset(TimeZones *zones, const char *zone, WallTime time, int64_t *offset_ms) {
    (void)zones;
    (void)zone;
    *offset_ms = (1 + time.unix_ms / (10 * DAY_MS) % 2) * HOUR_MS;
    return true;
}

void fuzz_cron(Arena *arena, Span input) {
    enum { TICKS = 3 };
    Schedule schedule;
    Error error;
    if (!text_is_utf8(input)) // the API server sends no other
        return;
    if (!cron_parse(arena, input.data, &schedule, &error)) {
        fuzz_check_message(error.message);
        return;
    }
    TimeZones zones = {restless_offset};
    schedule.zone = input.length % 2 ? "Restless" : NULL;
    WallTime times[TICKS + 1] = {{20000 * DAY_MS - 90 * SECOND_MS}};
    for (size_t i = 1; i <= TICKS; i++) {
        times[i] = cron_next(&schedule, &zones, times[i - 1]).at;
        CHECK(times[i].unix_ms > times[i - 1].unix_ms);
    }
    DueTicks due = cron_due(arena, &schedule, &zones, times[0], times[TICKS], TICKS - 1);
    CHECK(due.count == TICKS - 1 && due.passed_over == 1);
    for (size_t i = 0; i < due.count; i++)
        CHECK(due.ticks[i].at.unix_ms == times[i + 2].unix_ms);
}

void fuzz_index_set(Arena *arena, Span input) {
    int64_t total = 1 + (int64_t)(hash_quick(input) % 300);
    int64_t added = (int64_t)input.length % total;
    IndexSet before = {.text = input};
    IndexSet grown = {.text = input};
    index_set_add(arena, &grown, total, added);
    IndexSet after = {.text = index_set_encode(arena, &grown)};
    for (int64_t i = 0; i < total; i++)
        CHECK(index_set_has(arena, &after, total, i) ==
              (i == added || index_set_has(arena, &before, total, i)));
    ranges_with(arena, input.data, added);
}
