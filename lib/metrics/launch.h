/* The metrics of Nsight Compute's that need no counter: launch__*, and those like them. */
#ifndef GP_METRICS_LAUNCH_H
#define GP_METRICS_LAUNCH_H

#include <gpuprof/metrics.h>

#include "model/device.h"
#include "model/record.h"

/* What a launch and its device tell. Each of the three with an axis takes three places. */
typedef enum gp_fact {
    GP_FACT_NONE, /* always NaN */
    GP_FACT_GRID,
    GP_FACT_BLOCK = GP_FACT_GRID + 3,
    GP_FACT_CLUSTER = GP_FACT_BLOCK + 3,
    GP_FACT_GRID_SIZE = GP_FACT_CLUSTER + 3,
    GP_FACT_BLOCK_SIZE,
    GP_FACT_CLUSTER_SIZE,
    GP_FACT_THREADS,
    GP_FACT_REGISTERS,
    GP_FACT_REGISTERS_ALLOCATED,
    GP_FACT_SHARED,
    GP_FACT_SHARED_STATIC,
    GP_FACT_SHARED_DYNAMIC,
    GP_FACT_SHARED_ALLOCATED,
    GP_FACT_SHARED_CONFIGURED,
    GP_FACT_BLOCKS_BY_WARPS,
    GP_FACT_BLOCKS_BY_REGISTERS,
    GP_FACT_BLOCKS_BY_SHARED,
    GP_FACT_OCCUPANCY,
    GP_FACT_SM_WARPS,
    GP_FACT_SCHEDULER_WARPS,
    GP_FACT_WAVES,
    GP_FACT_SMS,
    GP_FACT_TPCS,
    GP_FACT_IS_GREEN,
    GP_FACT_CONTEXT,
    GP_FACT_STREAM,
    GP_FACT_IS_MPS,
    GP_FACT_MOST_WARPS,
    GP_FACT_OF_DEVICE, /* the member of gp_device that the row names */
    GP_FACTS,
} gp_fact;

typedef struct gp_launch_metric {
    const char *name;
    const char *unit;
    const char *description;
    gp_fact fact;  /* GP_FACT_NONE for one that is taken, and never has a value */
    size_t member; /* the offset of an int */
} gp_launch_metric;

/* Ends with a row that has no name. */
extern const gp_launch_metric gp_launch_metrics[];

/* In any letter case. NULL when there is none. */
const gp_launch_metric *gp_launch_metric_find(const char *name);

gpuprof_metric gp_launch_metric_describe(const gp_launch_metric *row);

typedef struct gp_facts {
    double values[GP_FACTS];
    const gp_device *device;
} gp_facts;

/* Either pointer may be NULL. */
void gp_facts_gather(const gp_entry *launch, const gp_device *device, gp_facts *facts);

/* NaN when it is unknown. */
double gp_launch_metric_value(const gp_launch_metric *row, const gp_facts *facts);

#endif
