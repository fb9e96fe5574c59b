/* Interned structs: equal ones share one copy, which never moves. All zero is an empty pool. */
#ifndef GP_BASE_POOL_H
#define GP_BASE_POOL_H

#include "base/arena.h"
#include "base/map.h"

typedef struct gp_pool {
    gp_arena arena;
    gp_map by_hash;
} gp_pool;

/*
 * The pool's copy of `size` bytes, which must have no padding. All items of a pool have one size.
 * NULL when out of memory, or when the item is new and the pool holds `most` already.
 */
const void *gp_pool_intern(gp_pool *pool, const void *item, size_t size, size_t most);

void gp_pool_clear(gp_pool *pool);

#endif
