/*
 * What verdicts and hints need besides the totals. It is summed over all work as that arrives, so
 * it does not depend on which rows max_launches kept. It is not saved: its conclusions are.
 */
#ifndef GP_MODEL_SURVEY_H
#define GP_MODEL_SURVEY_H

#include "base/array.h"
#include "model/device.h"
#include "model/shape.h"

/* In place of a kernel's number: a copy or a memset. */
#define GP_NO_KERNEL UINT32_MAX

/* A shorter gap is the cost of a launch. In a longer one, the host did something else. */
#define GP_LONG_GAP_NS UINT64_C(100000)

/* The launches of one kernel. */
typedef struct gp_kernel_survey {
    const gp_device *device; /* NULL when unknown */
    gp_shape longest_shape;
    double longest_ns;
    double shaped_ns; /* the time of the launches whose grid is known */
    double filled_ns; /* that time, multiplied by the share of its SMs that got a block */
} gp_kernel_survey;

/* How closely kernels follow each other. */
typedef struct gp_pace {
    double kernel_ns;
    double gap_ns; /* the short gaps before them */
    uint64_t launches;
} gp_pace;

/* The long gaps in which one device ran nothing, and the profiler was not the reason. */
typedef struct gp_idle_time {
    int device;
    uint64_t window_ns; /* from its first kernel to its last, without the profiler's own time */
    uint64_t gap_ns;
    uint64_t gaps;
    uint64_t longest_ns;
    const char *next_kernel; /* these two are of the work after the longest gap; NULL for a copy */
    uint32_t next_range;
} gp_idle_time;

/* What the samples left open about the launches that they were fitted to. */
typedef struct gp_fit_survey {
    uint64_t unsampled_launches; /* neither they nor their like have samples */
    uint64_t mixed_launches;     /* there were too many groups, so they share one */
    double loose_ns;             /* the time of the launches whose error bounds are loose */
    double overlapping_ns;       /* the part of that in which other work ran too */
    double shortfall;            /* how many times as many samples would do, but for that part */
} gp_fit_survey;

/* More samples are advised if this share of the kernels' time has loose bounds. */
#define GP_LOOSE_SHARE 0.2

/* All zero is empty. Kernels and ranges are named by their rows in the report. */
typedef struct gp_survey {
    GP_ARRAY(gp_kernel_survey) kernels;
    GP_ARRAY(gp_pace) paces; /* directly inside each range, and last outside all ranges */
    GP_ARRAY(gp_idle_time) idle;
    uint64_t first_wait_ns; /* the longest for which a device's first work was queued */
    gp_fit_survey fit;
} gp_survey;

/* Of one launch. A duration that is not known is NaN. */
gp_kernel_survey gp_kernel_survey_of(const gp_shape *shape, double duration_ns,
                                     const gp_device *device);
void gp_kernel_survey_add(gp_kernel_survey *survey, const gp_kernel_survey *part);

void gp_pace_add(gp_pace *pace, const gp_pace *part);

void gp_survey_clear(gp_survey *survey);

#endif
