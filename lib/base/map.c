#include "base/map.h"

#include <stdlib.h>
#include <string.h>

static size_t home_of(const gp_map *map, uint64_t key)
{
    return (size_t)(key * GP_GOLDEN_RATIO >> 32) & (map->capacity - 1);
}

/* The slot that holds `key`, or the free one where it belongs. */
static gp_map_slot *probe(const gp_map *map, uint64_t key)
{
    size_t index = home_of(map, key);

    while (map->slots[index].key && map->slots[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->slots[index];
}

static bool grow(gp_map *map)
{
    gp_map grown = {.capacity = map->capacity ? 2 * map->capacity : 16, .count = map->count};

    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->slots[i].key)
            *probe(&grown, map->slots[i].key) = map->slots[i];
    }
    free(map->slots);
    *map = grown;
    return true;
}

gp_map_value *gp_map_find(const gp_map *map, uint64_t key)
{
    if (!map->count)
        return NULL;
    gp_map_slot *slot = probe(map, key);
    return slot->key ? &slot->value : NULL;
}

gp_map_value *gp_map_insert(gp_map *map, uint64_t key)
{
    if (2 * map->count >= map->capacity && !grow(map))
        return gp_map_find(map, key);

    gp_map_slot *slot = probe(map, key);
    if (!slot->key) {
        *slot = (gp_map_slot){.key = key};
        map->count++;
    }
    return &slot->value;
}

void gp_map_remove(gp_map *map, uint64_t key)
{
    if (!gp_map_find(map, key))
        return;

    /* Later entries of the run move up into the hole, so that no search stops short of them. */
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(probe(map, key) - map->slots);
    for (size_t i = (hole + 1) & mask; map->slots[i].key; i = (i + 1) & mask) {
        if (((i - home_of(map, map->slots[i].key)) & mask) >= ((i - hole) & mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole].key = 0;
    map->count--;
}

void gp_map_clear(gp_map *map)
{
    free(map->slots);
    *map = (gp_map){0};
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * GP_GOLDEN_RATIO;
    return hash ^ hash >> 32;
}

uint64_t gp_hash(const void *bytes, size_t length, uint64_t seed)
{
    const unsigned char *next = bytes;
    uint64_t hash = mix(seed * GP_GOLDEN_RATIO, length);
    uint64_t word;

    for (; length >= sizeof word; length -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; length; length--)
        word = word << 8 | *next++;
    return mix(hash, word) | 1;
}
