#include "base/arena.h"

#include "base/check.h"
#include "base/memory.h"

#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <string.h>

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

enum {
    ALIGNMENT = 8,
    FIRST_BLOCK_BYTES = 512,
    LARGEST_BLOCK_BYTES = 32 * 1024,
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
    GAP_BYTES = 8, // left poisoned, so that running into a neighbour is caught
#else
    GAP_BYTES = 0,
#endif
};

typedef struct Block {
    struct Block *next;
    char bytes[];
} Block;

typedef struct Adopted {
    struct Adopted *next;
    void (*release)(void *);
    void *resource;
} Adopted;

struct Arena {
    Block *blocks;
    Adopted *adopted;
    char *room;
    size_t room_bytes, used_bytes, limit_bytes;
    char first[FIRST_BLOCK_BYTES];
};

Arena *arena_new(size_t limit_bytes) {
    Arena *arena = memory_alloc(sizeof *arena);
    arena->room = arena->first;
    arena->room_bytes = sizeof arena->first;
    arena->limit_bytes = limit_bytes;
    ASAN_POISON_MEMORY_REGION(arena->first, sizeof arena->first);
    return arena;
}

void arena_free(Arena *arena) {
    if (!arena)
        return;
    for (Adopted *adopted = arena->adopted; adopted; adopted = adopted->next)
        adopted->release(adopted->resource);
    while (arena->blocks) {
        Block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
    free(arena);
}

size_t arena_used_bytes(const Arena *arena) {
    return arena->used_bytes;
}

void arena_charge(Arena *arena, size_t bytes) {
    if (bytes > arena->limit_bytes - arena->used_bytes)
        panic("more than %zu MiB of memory needed at once", arena->limit_bytes >> 20);
    arena->used_bytes += bytes;
}

static char *add_block(Arena *arena, size_t bytes) {
    Block *block = memory_resize(NULL, sizeof *block + bytes);
    block->next = arena->blocks;
    arena->blocks = block;
    ASAN_POISON_MEMORY_REGION(block->bytes, bytes);
    return block->bytes;
}

static void *take(Arena *arena, size_t bytes) {
    size_t padded = (bytes + GAP_BYTES + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    size_t block_bytes = MIN(MAX(arena->used_bytes / 2, FIRST_BLOCK_BYTES), LARGEST_BLOCK_BYTES);
    char *memory = NULL;
    if (padded > arena->room_bytes && padded > block_bytes / 2) {
        memory = add_block(arena, padded);
    } else {
        if (padded > arena->room_bytes) {
            arena->room = add_block(arena, block_bytes);
            arena->room_bytes = block_bytes;
        }
        memory = arena->room;
        arena->room += padded;
        arena->room_bytes -= padded;
    }
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memory;
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
    size_t bytes = 0;
    CHECK(!__builtin_mul_overflow(count, size, &bytes) && bytes < ARENA_UNLIMITED / 2);
    arena_charge(arena, bytes);
    return memset(take(arena, bytes), 0, bytes);
}

void *arena_copy(Arena *arena, const void *data, size_t bytes) {
    arena_charge(arena, bytes);
    void *copy = take(arena, bytes);
    return bytes ? memcpy(copy, data, bytes) : copy;
}

void arena_adopt(Arena *arena, void (*release)(void *), void *resource, size_t bytes) {
    Adopted *adopted = take(arena, sizeof *adopted);
    *adopted = (Adopted){arena->adopted, release, resource};
    arena->adopted = adopted;
    arena_charge(arena,
                 bytes + sizeof *adopted); // last, so that a panic does not leak the resource
}

void *arena_make_room(Arena *arena, void *items, size_t count, size_t *capacity, size_t size) {
    if (count < *capacity)
        return items;
    size_t larger = MAX(count * 2, 4);
    void *moved = arena_alloc(arena, larger, size);
    *capacity = larger;
    return count ? memcpy(moved, items, count * size) : moved;
}
