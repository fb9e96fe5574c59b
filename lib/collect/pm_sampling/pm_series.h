/* One device's samples, and how they are shared out among the work that ran meanwhile. */
#ifndef GP_COLLECT_PM_SAMPLING_PM_SERIES_H
#define GP_COLLECT_PM_SAMPLING_PM_SERIES_H

#include "metrics/engine.h"

typedef struct gp_sample {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t kernel_ns; /* the time that kernels ran in it, each counted for itself */
    uint64_t work_ns;   /* the same with copies and memsets */

    /* How much of it launches have been given, from 0 to 1, as a share of each of those times. */
    float given_of_kernels;
    float given_of_work;
} gp_sample;

typedef struct gp_pm_series {
    const gp_plan *plan;
    size_t width;
    uint8_t *sharing; /* how each counter is shared out */
    double *values;   /* these two are a reading's */
    double *error_bounds;
    GP_ARRAY(gp_sample) samples; /* in the order of time */

    /* By sample and counter. A mean is multiplied by the length, to add up. */
    GP_ARRAY(float) amounts;
} gp_pm_series;

/* False when out of memory. gp_pm_series_clear() must follow either way. */
bool gp_pm_series_init(gp_pm_series *series, const gp_plan *plan);
void gp_pm_series_clear(gp_pm_series *series);

/* Leaves out a sample that starts at 0, is empty or out of order, or finds no memory. */
void gp_pm_series_add(gp_pm_series *series, uint64_t start_ns, uint64_t end_ns,
                      const double *values);

/* Where the last sample ends; 0 when there is none. */
uint64_t gp_pm_series_horizon(const gp_pm_series *series);

/* Frees a quarter of the room by merging the older half in pairs. Nothing is lost but detail. */
void gp_pm_series_coarsen(gp_pm_series *series);

/* Notes that work ran at that time. Its samples have been added. */
void gp_pm_series_mark(gp_pm_series *series, uint64_t start_ns, uint64_t end_ns, bool is_kernel);

/*
 * Gives a marked kernel its share, valid until the next call. False if samples are missing. Call it
 * once for each launch: one whose record comes late gets only what the others have left.
 */
bool gp_pm_series_estimate(gp_pm_series *series, uint64_t start_ns, uint64_t end_ns,
                           gp_reading *reading);

/* For the last estimate: work that has not been marked may own any part of it. */
void gp_pm_series_doubt(gp_pm_series *series, gp_reading *reading);

/* Adds a track for each metric that samples give. False when out of memory. */
bool gp_pm_series_add_tracks(gp_pm_series *series, const gp_device *device,
                             uint64_t report_start_ns, gpuprof_report *report);

#endif
