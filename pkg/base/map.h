// A map from strings to pointers, in an arena: `Map map = {.arena = arena}`. It cannot be walked,
// so no decision can depend on hash order. Keys are borrowed.
#pragma once

#include "base/arena.h"

typedef struct {
    Arena *arena;
    struct MapSlot *slots;
    size_t count, capacity;
} Map;

void *map_get(const Map *map, const char *key); // NULL if absent
void map_put(Map *map, const char *key, const void *value);
