// Arenas, the containers in them, and the guard that unwinds when one is full.
#include "base/hash.h"
#include "base/map.h"
#include "support/dice.h"
#include "support/unit.h"

#include <string.h>

static void allocations_are_zeroed_aligned_and_apart(void **state) {
    enum { COUNT = 400 };
    Dice dice = {1};
    unsigned char *blocks[COUNT];
    size_t sizes[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        sizes[i] = dice_below(&dice, (size_t)1 << dice_below(&dice, 17));
        blocks[i] = arena_alloc(*state, sizes[i], 1);
        assert_int_equal((uintptr_t)blocks[i] % 8, 0);
        assert_null(memchr(blocks[i], 1, sizes[i]));
        memset(blocks[i], (int)(i % 255 + 1), sizes[i]);
    }
    for (size_t i = 0; i < COUNT; i++)
        assert_true(!sizes[i] ||
                    (blocks[i][0] == i % 255 + 1 && blocks[i][sizes[i] - 1] == i % 255 + 1));
}

static void count_release(void *counter) {
    ++*(int *)counter;
}

typedef struct {
    Arena *arena;
    int releases;
} Filling;

static void adopt_for_ever(void *context) {
    Filling *filling = context;
    for (;;)
        arena_adopt(filling->arena, count_release, &filling->releases, 400000);
}

static void a_full_arena_unwinds_and_leaks_nothing(void **state) {
    (void)state;
    Filling filling = {arena_new(1 << 20), 0};
    Panic caught;
    assert_false(guard_run(adopt_for_ever, &filling, &caught));
    assert_contains(caught.message, "more than 1 MiB");
    arena_free(filling.arena);
    assert_int_equal(filling.releases, 3);
}

static void overflow_a_size(void *arena) {
    arena_alloc(arena, SIZE_MAX / 2, 4);
}

static void catch_one_then_panic(void *arena) {
    Panic inner;
    CHECK(!guard_run(overflow_a_size, arena, &inner));
    panic("outer after %.11s", inner.message);
}

static void guards_nest(void **state) {
    Panic caught;
    assert_false(guard_run(catch_one_then_panic, *state, &caught));
    assert_string_equal(caught.message, "outer after arena_alloc");
    int calls = 0;
    assert_true(guard_run(count_release, &calls, &caught));
    assert_int_equal(calls, 1);
}

static void vectors_and_maps_keep_what_they_get(void **state) {
    enum { KEYS = 500 };
    Dice dice = {2};
    TextList keys = {0};
    for (int i = 0; i < KEYS; i++)
        VECTOR_PUSH(*state, &keys, text_format(*state, "%.0d", i));
    Map map = {.arena = *state};
    const void *expected[KEYS] = {0};
    size_t count = 0;
    for (size_t i = 0; i < 3000; i++) {
        size_t at = dice_below(&dice, KEYS);
        assert_ptr_equal(map_get(&map, text_copy(*state, keys.items[at])), expected[at]);
        count += !expected[at];
        expected[at] = &keys.items[i % KEYS];
        map_put(&map, keys.items[at], expected[at]);
    }
    assert_int_equal(map.count, count);
    assert_null(map_get(&map, NULL));
}

static void hashes_match_their_standards(void **state) {
    assert_string_equal(hash_hex(*state, span_of("abc"), 64),
                        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_string_equal(hash_hex(*state, span_of(""), 5), "e3b0c");
    assert_int_equal(hash_quick(span_of("a")), UINT64_C(0xaf63dc4c8601ec8c));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(allocations_are_zeroed_aligned_and_apart),
        ARENA_TEST(a_full_arena_unwinds_and_leaks_nothing),
        ARENA_TEST(guards_nest),
        ARENA_TEST(vectors_and_maps_keep_what_they_get),
        ARENA_TEST(hashes_match_their_standards),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
