#include "model/shape.h"

#include <string.h>

const gp_shape *gp_shapes_intern(gp_shapes *shapes, const gp_shape *shape)
{
    /* Shapes whose hashes collide take the next seed. */
    for (uint64_t seed = 0;; seed++) {
        gp_map_value *slot = gp_map_insert(&shapes->by_hash, gp_hash(shape, sizeof *shape, seed));

        if (slot && !slot->pointer &&
            (slot->pointer = gp_arena_alloc(&shapes->arena, sizeof *shape)))
            memcpy(slot->pointer, shape, sizeof *shape);
        if (!slot || !slot->pointer)
            return NULL;
        if (memcmp(slot->pointer, shape, sizeof *shape) == 0)
            return slot->pointer;
    }
}

void gp_shapes_clear(gp_shapes *shapes)
{
    gp_arena_clear(&shapes->arena);
    gp_map_clear(&shapes->by_hash);
}
