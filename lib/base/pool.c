#include "base/pool.h"

#include <string.h>

const void *gp_pool_intern(gp_pool *pool, const void *item, size_t size, size_t most)
{
    bool is_full = pool->by_hash.count >= most;

    /* Items whose hashes collide take the next seed. */
    for (uint64_t seed = 0;; seed++) {
        uint64_t hash = gp_hash(item, size, seed);
        gp_map_value *slot =
            is_full ? gp_map_find(&pool->by_hash, hash) : gp_map_insert(&pool->by_hash, hash);

        if (slot && !slot->pointer && (slot->pointer = gp_arena_alloc(&pool->arena, size)))
            memcpy(slot->pointer, item, size);
        if (!slot || !slot->pointer)
            return NULL;
        if (memcmp(slot->pointer, item, size) == 0)
            return slot->pointer;
    }
}

void gp_pool_clear(gp_pool *pool)
{
    gp_arena_clear(&pool->arena);
    gp_map_clear(&pool->by_hash);
}
