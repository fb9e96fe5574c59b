/* Verdicts and hints, and what their files share. docs/verdicts.md has the rules. */
#ifndef GP_ANALYSIS_JUDGE_H
#define GP_ANALYSIS_JUDGE_H

#include "base/text.h"
#include "model/report.h"

/*
 * Gives verdicts, hints and advice to a report that is otherwise whole, and puts totals that are
 * out of range in doubt. False when out of memory.
 */
bool gp_report_judge(gpuprof_report *report);

/* The same, but a kernel that the report `counted` has too gets its faults from that. */
bool gp_report_judge_with(gpuprof_report *report, const gpuprof_report *counted);

/* A launch below this is mostly start-up and drain. */
#define GP_SHORT_LAUNCH_NS 5000.0

/* What well-tuned kernels reach of a unit's peak. */
#define GP_ATTAINABLE_PERCENT 90.0

/* A grid is small when it leaves SMs without a block, and uses less than this share of them. */
#define GP_SMALL_GRID_SHARE 0.75

/* Whether the report's counters come from samples. */
bool gp_report_is_sampled(const gpuprof_report *report);

/* The launches to judge: one kernel of a report, or one group. */
typedef struct gp_subject {
    const gpuprof_report *report;
    const gp_value *values; /* one for each metric */
    uint64_t launches;
    double sm_share; /* of the SMs that get a block, as a mean over time; NaN when unknown */

    /* Known if `sm_share` is: the blocks of the longest launch, and the SMs that it could use. */
    double longest_blocks;
    uint32_t multiprocessors;
    const gpuprof_device *gpu; /* that of the longest launch; NULL when unknown */

    gp_row_span lines; /* of a kernel in source mode, whose counts stand in for metrics */

    const struct gp_subject *counted; /* if not NULL, other launches of it that show its faults */

    /* Only hints need these, and only a kernel gets hints. */
    size_t row;
    const gp_device *device; /* NULL when unknown */
    const gp_shape *shape;   /* of its longest launch; NULL when unknown */
} gp_subject;

/* NaN unless the value is fit to judge by: not missing, inflated, loose or out of range. */
double gp_subject_value(const gp_subject *subject, const char *metric);

/* Whether the report has this metric, and its value is a percentage that cannot be true. */
bool gp_subject_is_out_of_range(const gp_subject *subject, const char *metric);

/* Its duration over what a trace would have shown: above 1 with exact counters, otherwise 1. */
double gp_subject_stretch(const gp_subject *subject);

/* The device's SMs over those that it could use: above 1 in a green context, otherwise 1. */
double gp_subject_sm_ratio(const gp_subject *subject);

/* The mean duration of its launches as a trace would have shown it, or NaN. */
double gp_subject_launch_ns(const gp_subject *subject);

/* Adds a sentence about a grid that is too small. */
void gp_subject_describe_grid(const gp_subject *subject, gp_text *text);

/* Leaves the verdict's own `evidence` unset. */
gpuprof_verdict gp_verdict_of(const gp_subject *subject, gp_text *evidence);

/* These are false when out of memory. The first takes the message, and clears it. */
bool gp_hint_add(gpuprof_report *report, gpuprof_hint hint, gp_text *message);
bool gp_hint_at_shapes(gpuprof_report *report, const gp_subject *subjects);
bool gp_hint_at_gaps(gpuprof_report *report);

#endif
