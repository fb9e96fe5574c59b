/* How a kernel was launched. Few shapes occur, so the rows of launches share them. */
#ifndef GP_MODEL_SHAPE_H
#define GP_MODEL_SHAPE_H

#include <stdint.h>

#include "base/arena.h"
#include "base/map.h"

/* Has no padding, so it can be hashed and compared as bytes. */
typedef struct gp_shape {
    uint32_t grid[3];
    uint16_t block[3];
    int16_t registers;    /* -1 when unknown */
    int32_t shared_bytes; /* -1 when unknown */
} gp_shape;

/* All zero is an empty pool. */
typedef struct gp_shapes {
    gp_arena arena;
    gp_map by_hash;
} gp_shapes;

/* The pool's copy of a shape, which never moves. NULL when out of memory. */
const gp_shape *gp_shapes_intern(gp_shapes *shapes, const gp_shape *shape);

void gp_shapes_clear(gp_shapes *shapes);

/* How many blocks its grid has. 0 for a whole graph. */
static inline double gp_shape_blocks(const gp_shape *shape)
{
    return (double)shape->grid[0] * shape->grid[1] * shape->grid[2];
}

#endif
