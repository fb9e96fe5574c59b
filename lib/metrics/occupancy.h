/* How a launch can fill a GPU, going by its shape alone. */
#ifndef GP_METRICS_OCCUPANCY_H
#define GP_METRICS_OCCUPANCY_H

#include <stdbool.h>

#include "model/device.h"
#include "model/shape.h"

enum {
    GP_WARP_THREADS = 32,
    GP_SM_SCHEDULERS = 4, /* each has its own part of the register file */
};

/* What a block takes up, and how many blocks each resource of an SM allows. */
typedef struct gp_block_limits {
    int warps;
    int thread_registers;
    int shared_bytes;
    int by_warps;
    int by_registers;
    int by_shared_memory;
} gp_block_limits;

/* False if no block fits. Those that rest on what the shape leaves unknown mean nothing. */
bool gp_block_limits_of(const gp_shape *shape, const gp_device *device, gp_block_limits *limits);

/* All but the last are percentages of the warps that an SM can hold. */
typedef enum gp_figure {
    GP_FIGURE_NONE,
    GP_FIGURE_BY_BLOCK_SIZE, /* what this resource alone allows */
    GP_FIGURE_BY_REGISTERS,
    GP_FIGURE_BY_SHARED_MEMORY,
    GP_FIGURE_OCCUPANCY, /* the least of those */
    GP_FIGURE_WAVES,     /* the grid, over the blocks that the GPU holds at once */
    GP_FIGURES,
} gp_figure;

/* A figure is NaN when it takes something that is unknown. Either pointer may be NULL. */
void gp_occupancy(const gp_shape *shape, const gp_device *device, double figures[GP_FIGURES]);

#endif
