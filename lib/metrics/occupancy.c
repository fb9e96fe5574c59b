#include "metrics/occupancy.h"

#include <math.h>

#include "base/array.h"

enum {
    REGISTER_GRAIN = 256,     /* a warp gets a multiple of this */
    SHARED_GRAIN = 128,       /* and so does a block */
    VOLTA_SHARED_GRAIN = 256, /* on Turing too */
};

static int round_up(int number, int grain)
{
    return (number + grain - 1) / grain * grain;
}

bool gp_block_limits_of(const gp_shape *shape, const gp_device *device, gp_block_limits *limits)
{
    int64_t threads = (int64_t)shape->block[0] * shape->block[1] * shape->block[2];

    if (threads == 0 || threads > device->max_threads_per_sm ||
        shape->shared_bytes > device->shared_bytes_per_sm)
        return false;

    int warps = round_up((int)threads, GP_WARP_THREADS) / GP_WARP_THREADS;
    int warp_registers = round_up(GP_MAX(shape->registers, 1) * GP_WARP_THREADS, REGISTER_GRAIN);
    int grain = device->compute_major < 8 ? VOLTA_SHARED_GRAIN : SHARED_GRAIN;
    int shared_bytes =
        round_up(GP_MAX(shape->shared_bytes + device->reserved_shared_bytes, 0), grain);

    *limits = (gp_block_limits){
        .warps = warps,
        .thread_registers = warp_registers / GP_WARP_THREADS,
        .shared_bytes = shared_bytes,
        .by_warps = device->max_threads_per_sm / GP_WARP_THREADS / warps,
        .by_registers =
            device->registers_per_sm / GP_SM_SCHEDULERS / warp_registers * GP_SM_SCHEDULERS / warps,
        .by_shared_memory =
            shared_bytes ? device->shared_bytes_per_sm / shared_bytes : device->max_blocks_per_sm,
    };
    return true;
}

void gp_occupancy(const gp_shape *shape, const gp_device *device, double figures[GP_FIGURES])
{
    gp_block_limits limits;

    for (int i = 0; i < GP_FIGURES; i++)
        figures[i] = NAN;
    if (!shape || !device || !gp_block_limits_of(shape, device, &limits))
        return;

    int warps = limits.warps;
    int sm_warps = device->max_threads_per_sm / GP_WARP_THREADS;
    int by_size = GP_MIN(limits.by_warps, device->max_blocks_per_sm);
    int by_registers = limits.by_registers;
    int by_shared = limits.shared_bytes ? limits.by_shared_memory : sm_warps;
    int blocks = GP_MIN(by_size, GP_MIN(by_registers, by_shared));
    double block_percent = 100.0 * warps / sm_warps;

    figures[GP_FIGURE_BY_BLOCK_SIZE] = by_size * block_percent;
    if (shape->registers >= 0)
        figures[GP_FIGURE_BY_REGISTERS] = GP_MIN(by_registers * block_percent, 100);
    if (shape->shared_bytes >= 0)
        figures[GP_FIGURE_BY_SHARED_MEMORY] = GP_MIN(by_shared * block_percent, 100);
    if (shape->registers >= 0 && shape->shared_bytes >= 0 && blocks > 0) {
        figures[GP_FIGURE_OCCUPANCY] = blocks * block_percent;
        figures[GP_FIGURE_WAVES] =
            gp_shape_blocks(shape) / blocks / gp_shape_multiprocessors(shape, device);
    }
}
