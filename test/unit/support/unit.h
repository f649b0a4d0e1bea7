// cmocka, and what most tests need beside it.
#pragma once

#include "base/json.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

// A test whose `*state` is an Arena of its own.
#define ARENA_TEST(function) cmocka_unit_test_setup_teardown(function, arena_setup, arena_teardown)
int arena_setup(void **state);
int arena_teardown(void **state);

// Parses JSON written with ' for ", and ` for '.
Json *json_literal(Arena *arena, const char *text);

// A copy that shares nothing with `value`.
Json *json_deep_copy(Arena *arena, const Json *value);

void assert_json(Arena *arena, const Json *actual, const char *expected_literal);
void assert_contains(const char *text, const char *part);
