/* A hash map from 64-bit keys to integers or pointers. All zero is an empty map. */
#ifndef GP_BASE_MAP_H
#define GP_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef union gp_map_value {
    uint64_t number;
    void *pointer;
} gp_map_value;

typedef struct gp_map_slot {
    uint64_t key; /* 0 in a free slot */
    gp_map_value value;
} gp_map_slot;

typedef struct gp_map {
    gp_map_slot *slots;
    size_t capacity;
    size_t count;
} gp_map;

/* A key is never 0. The pointers that these return last until the next insertion or removal. */
gp_map_value *gp_map_find(const gp_map *map, uint64_t key);

/* Finds the value, or adds one that is zero. NULL when out of memory. */
gp_map_value *gp_map_insert(gp_map *map, uint64_t key);

void gp_map_remove(gp_map *map, uint64_t key);
void gp_map_clear(gp_map *map);

/* Never 0, so it serves as a key. Chain calls through `seed` to hash several pieces. */
uint64_t gp_hash(const void *bytes, size_t length, uint64_t seed);

static inline uint64_t gp_hash_string(const char *string, uint64_t seed)
{
    return gp_hash(string, strlen(string), seed);
}

/* 2^64 over the golden ratio. Multiplying by it spreads a word's low bits over the high ones. */
#define GP_GOLDEN_RATIO 0x9e3779b97f4a7c15U

#endif
