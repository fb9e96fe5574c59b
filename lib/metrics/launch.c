#include "metrics/launch.h"

#include "base/spelling.h"
#include "metrics/occupancy.h"

enum {
    SMS_OF_A_TPC = 2
};

const gp_launch_metric *gp_launch_metric_find(const char *name)
{
    for (const gp_launch_metric *row = gp_launch_metrics; row->name; row++)
        if (gp_same_word(row->name, name))
            return row;
    return NULL;
}

/* The mean of two ids would be a third. */
gpuprof_metric gp_launch_metric_describe(const gp_launch_metric *row)
{
    return (gpuprof_metric){
        .size = sizeof(gpuprof_metric),
        .name = row->name,
        .unit = row->unit,
        .description = row->description,
        .kind = GPUPROF_METRIC_PERFWORKS,
        .rollup = gp_ends_with(row->name, "_id") ? GPUPROF_ROLLUP_MAX : GPUPROF_ROLLUP_WEIGHTED,
    };
}

static void gather_shape(const gp_entry *launch, double *values)
{
    const gp_shape *shape = &launch->shape;
    const gp_launch_config *config = &launch->config;

    for (size_t axis = 0; axis < 3; axis++) {
        values[GP_FACT_GRID + axis] = shape->grid[axis];
        values[GP_FACT_BLOCK + axis] = shape->block[axis];
    }
    values[GP_FACT_GRID_SIZE] = gp_shape_blocks(shape);
    values[GP_FACT_BLOCK_SIZE] = (double)shape->block[0] * shape->block[1] * shape->block[2];
    values[GP_FACT_THREADS] = values[GP_FACT_GRID_SIZE] * values[GP_FACT_BLOCK_SIZE];
    values[GP_FACT_IS_GREEN] = shape->multiprocessors != 0;
    if (shape->registers >= 0)
        values[GP_FACT_REGISTERS] = shape->registers;
    if (!config->is_known)
        return;

    for (size_t axis = 0; axis < 3; axis++)
        values[GP_FACT_CLUSTER + axis] = config->cluster[axis];
    values[GP_FACT_CLUSTER_SIZE] = config->cluster[0] * config->cluster[1] * config->cluster[2];
    values[GP_FACT_SHARED_DYNAMIC] = config->dynamic_shared_bytes;
    if (shape->shared_bytes >= 0)
        values[GP_FACT_SHARED_STATIC] = shape->shared_bytes - config->dynamic_shared_bytes;
    if (config->configured_shared_bytes)
        values[GP_FACT_SHARED_CONFIGURED] = config->configured_shared_bytes;
}

static void gather_occupancy(const gp_shape *shape, const gp_device *device, double *values)
{
    double figures[GP_FIGURES];
    gp_block_limits limits;

    values[GP_FACT_SMS] = gp_shape_multiprocessors(shape, device);
    values[GP_FACT_TPCS] = ceil(values[GP_FACT_SMS] / SMS_OF_A_TPC);
    if (!gp_block_limits_of(shape, device, &limits))
        return;

    gp_occupancy(shape, device, figures);
    values[GP_FACT_OCCUPANCY] = figures[GP_FIGURE_OCCUPANCY];
    values[GP_FACT_WAVES] = figures[GP_FIGURE_WAVES];
    values[GP_FACT_SM_WARPS] =
        round(figures[GP_FIGURE_OCCUPANCY] / 100 * values[GP_FACT_MOST_WARPS]);
    values[GP_FACT_SCHEDULER_WARPS] = values[GP_FACT_SM_WARPS] / GP_SM_SCHEDULERS;
    values[GP_FACT_BLOCKS_BY_WARPS] = limits.by_warps;
    if (shape->registers >= 0) {
        /* As in Nsight Compute, those of a warp's unused lanes are shared out. */
        values[GP_FACT_REGISTERS_ALLOCATED] =
            limits.thread_registers * limits.warps * GP_WARP_THREADS / values[GP_FACT_BLOCK_SIZE];
        values[GP_FACT_BLOCKS_BY_REGISTERS] = limits.by_registers;
    }
    if (shape->shared_bytes >= 0) {
        values[GP_FACT_SHARED] = shape->shared_bytes + device->reserved_shared_bytes;
        values[GP_FACT_SHARED_ALLOCATED] = limits.shared_bytes;
        values[GP_FACT_BLOCKS_BY_SHARED] = limits.by_shared_memory;
    }
}

void gp_facts_gather(const gp_entry *launch, const gp_device *device, gp_facts *facts)
{
    double *values = facts->values;

    for (size_t i = 0; i < GP_FACTS; i++)
        values[i] = NAN;
    facts->device = launch ? device : NULL;
    if (facts->device) {
        values[GP_FACT_IS_MPS] = device->mps != 0;
        values[GP_FACT_MOST_WARPS] = (double)device->max_threads_per_sm / GP_WARP_THREADS;
    }
    if (launch && launch->context)
        values[GP_FACT_CONTEXT] = launch->context;
    if (launch && launch->record.stream)
        values[GP_FACT_STREAM] = launch->record.stream;
    if (!launch || !launch->shape.grid[0]) /* a whole graph has no shape */
        return;
    gather_shape(launch, values);
    if (device)
        gather_occupancy(&launch->shape, device, values);
}

double gp_launch_metric_value(const gp_launch_metric *row, const gp_facts *facts)
{
    if (row->fact == GP_FACT_OF_DEVICE && facts->device)
        return *(const int *)((const char *)facts->device + row->member);
    return facts->values[row->fact];
}
