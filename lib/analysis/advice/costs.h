/* A step, taken apart into the costs that a rule may find avoidable. */
#ifndef GP_ANALYSIS_ADVICE_COSTS_H
#define GP_ANALYSIS_ADVICE_COSTS_H

#include "analysis/advice/kernel_kinds.h"
#include "analysis/advice/step_time.h"

typedef enum gp_cost_source {
    GP_COST_IDLE,
    GP_COST_TRANSFER,
    GP_COST_KERNEL,
} gp_cost_source;

/* These are for one step. */
typedef struct gp_cost_sums {
    double duration_ns;
    double count; /* of gaps, calls, transfers or launches */
    double bytes; /* for idle time: of the pageable copies on its line */
    double blocked_ns;
    double lost_lead_ns; /* as in gp_step_time */
} gp_cost_sums;

/* A row of idle time, a sum of transfers, or a launch total. */
typedef struct gp_cost {
    gp_cost_source source;
    gp_cost_sums sums;
    int64_t path;                 /* its row among the call paths, or -1 */
    const gpuprof_origin *origin; /* never NULL: what is not known is empty */
    int64_t kernel;               /* its row, or -1 */

    gp_delay delay; /* these three are of idle time */
    const char *idle_message;
    bool is_cause; /* of the other costs of its case, however short it is itself */
    const gp_transfer_sum *transfer;
    gp_kernel_kind kernel_kind; /* these two are of launches */
    const gp_value *values;
} gp_cost;

typedef struct gp_costs {
    gp_step_time step;
    const gpuprof_report *report;
    const gpuprof_device *gpu; /* NULL when unknown */
    GP_ARRAY(gp_cost) rows;
    gp_cost_sums kernels; /* these two are of all such rows */
    gp_cost_sums transfers;
    bool changes_layout; /* cuDNN does, somewhere */
    double syncs;        /* calls in a step */
} gp_costs;

/* False when out of memory. Clear `rows` either way. */
bool gp_costs_find(const gpuprof_report *report, gp_costs *costs);

void gp_cost_sums_add(gp_cost_sums *sums, const gp_cost_sums *part);

/* The same for all origins on one line. Never 0. */
uint64_t gp_cost_line_key(const gpuprof_origin *origin);

bool gp_cost_is_in_pytorch(const gp_costs *costs, const gp_cost *cost);

/* A metric of launches. NaN unless it is fit to judge by. */
double gp_cost_value(const gp_costs *costs, const gp_cost *cost, const char *metric);

#endif
