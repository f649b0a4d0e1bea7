#include "base/map.h"

#include "base/hash.h"

typedef struct MapSlot {
    const char *key;
    const void *value;
} MapSlot;

static MapSlot *slot_for(const Map *map, const char *key) {
    size_t mask = map->capacity - 1;
    size_t at = hash_quick(span_of(key)) & mask;
    while (map->slots[at].key && !text_equal(map->slots[at].key, key))
        at = (at + 1) & mask;
    return &map->slots[at];
}

static void grow(Map *map) {
    Map larger = *map;
    larger.capacity = MAX(map->capacity * 4, 8);
    larger.slots = ARENA_ARRAY(map->arena, MapSlot, larger.capacity);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].key)
            *slot_for(&larger, map->slots[i].key) = map->slots[i];
    *map = larger;
}

void *map_get(const Map *map, const char *key) {
    return map->count && key ? (void *)slot_for(map, key)->value : NULL;
}

void map_put(Map *map, const char *key, const void *value) {
    CHECK(key);
    if (map->count * 2 >= map->capacity)
        grow(map);
    MapSlot *slot = slot_for(map, key);
    map->count += slot->key == NULL;
    *slot = (MapSlot){key, value};
}
