/* Verdicts and hints, and what their files share. docs/verdicts.md has the rules. */
#ifndef GP_ANALYSIS_JUDGE_H
#define GP_ANALYSIS_JUDGE_H

#include "base/text.h"
#include "model/report.h"

/* Gives verdicts and hints to a report that has its totals and its survey. False when out of
 * memory. */
bool gp_report_judge(gpuprof_report *report);

/* A launch below this is mostly start-up and drain. */
#define GP_SHORT_LAUNCH_NS 5000.0

/* A grid is small when it leaves SMs without a block, and uses less than this share of them. */
#define GP_SMALL_GRID_SHARE 0.75

/* The launches to judge: one kernel of a report, or one group. */
typedef struct gp_subject {
    const gpuprof_report *report;
    const gp_value *values; /* one for each metric */
    uint64_t launches;
    double sm_share; /* of the SMs that get a block, as a mean over time; NaN when unknown */

    /* Known if `sm_share` is: the blocks of the longest launch, and the SMs of its device. */
    double longest_blocks;
    uint32_t multiprocessors;

    /* Only hints need these, and only a kernel gets hints. */
    size_t row;
    const gp_device *device; /* NULL when unknown */
    const gp_shape *shape;   /* of its longest launch; NULL when unknown */
} gp_subject;

/* NaN unless the value is fit to judge by: neither missing, inflated, nor a loose estimate. */
double gp_subject_value(const gp_subject *subject, const char *metric);

/* The mean duration of its launches, or NaN. */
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
