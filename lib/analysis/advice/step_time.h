/*
 * Where the time of one step goes when no profiler runs, on the busiest device. A report without
 * steps counts as one step.
 */
#ifndef GP_ANALYSIS_ADVICE_STEP_TIME_H
#define GP_ANALYSIS_ADVICE_STEP_TIME_H

#include "model/report.h"

/* What a row of idle time is to the advice. */
typedef enum gp_delay {
    GP_DELAY_NONE,      /* the profiler's, another device's, or a program's start-up */
    GP_DELAY_ON_DEVICE, /* between pieces of work that were queued */
    GP_DELAY_LAUNCHING, /* brief stretches of host code between launches */
    GP_DELAY_HOST_CODE, /* longer ones */
    GP_DELAY_DATA_LOADER,
    GP_DELAY_WARM_UP, /* importing, compiling and loading kernels */
    GP_DELAY_SYNC,
    GP_DELAY_COPY,
    GP_DELAY_ALLOCATION,
    GP_DELAYS,
} gp_delay;

typedef struct gp_step_time {
    const gpuprof_report *report;
    double steps; /* that the report covers; at least 1 */
    bool is_per_step;
    double iterations; /* a guess, for an analysis without steps */
    int32_t device;

    double wall_ns; /* NaN if the report has none, as in exact mode */
    double busy_ns; /* without a wall time, the kernels' sum */
    double idle_ns[GP_DELAYS];
    double idle_scales[GP_DELAYS]; /* of the rows' traced times, what is left without tracing */
    double lost_lead_ns;           /* in which the host was blocked while the device was busy */

    /* Idle time that occurred once in all steps, and the share of it that counts as recurring. */
    double rare_ns;
    double rare_scale;
} gp_step_time;

gp_step_time gp_step_time_of(const gpuprof_report *report);

gp_delay gp_step_time_delay(const gp_step_time *step, const gpuprof_idle *row);

/* A row's parts of `idle_ns` and of `lost_lead_ns`. */
double gp_step_time_idle_ns(const gp_step_time *step, const gpuprof_idle *row);
double gp_step_time_lost_lead_ns(const gp_step_time *step, const gpuprof_idle *row);

/* By how much a step can get shorter if its work on the device does. It may be infinite. */
double gp_step_time_slack_ns(const gp_step_time *step);

#endif
