// Memory of one lifetime, freed together.
#pragma once

#include <stddef.h>

typedef struct Arena Arena;

#define ARENA_UNLIMITED ((size_t)-1)

// Going past `limit_bytes` panics. An arena starts small, so one per cached object is affordable.
Arena *arena_new(size_t limit_bytes);
void arena_free(Arena *arena);
size_t arena_used_bytes(const Arena *arena);

void *arena_alloc(Arena *arena, size_t count, size_t size); // zeroed
void *arena_copy(Arena *arena, const void *data, size_t bytes);

// Counts memory that is held elsewhere against the limit.
void arena_charge(Arena *arena, size_t bytes);

// Calls release(resource) when the arena is freed, and counts `bytes` against its limit.
void arena_adopt(Arena *arena, void (*release)(void *), void *resource, size_t bytes);

#define ARENA_NEW(arena, Type) ((Type *)arena_alloc((arena), 1, sizeof(Type)))
#define ARENA_ARRAY(arena, Type, count) ((Type *)arena_alloc((arena), (count), sizeof(Type)))

// A growable array in an arena. Zero is the empty one. Pushing may move the items.
#define VECTOR(Type)            \
    struct {                    \
        Type *items;            \
        size_t count, capacity; \
    }

// VECTOR_PUSH(arena, &vector, value); `value` must not read or change the vector's count.
#define VECTOR_PUSH(arena, vector, ...)                                                            \
    ((vector)->items = arena_make_room((arena), (vector)->items, (vector)->count,                  \
                                       &(vector)->capacity, sizeof(__typeof__(*(vector)->items))), \
     (vector)->items[(vector)->count] = (__VA_ARGS__), (void)(vector)->count++)

void *arena_make_room(Arena *arena, void *items, size_t count, size_t *capacity, size_t size);
