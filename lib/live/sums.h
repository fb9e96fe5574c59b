/* What a monitor keeps of its captures. The caller locks. */
#ifndef GP_LIVE_SUMS_H
#define GP_LIVE_SUMS_H

#include "live/labels.h"
#include "model/report.h"

typedef struct gp_utilization {
    char metric[GP_LABEL_BYTES];
    double percent;
} gp_utilization;

typedef struct gp_device_sums {
    char uuid[48]; /* empty until the device has run work */
    int number;    /* as in gpuprof_series */

    uint64_t observed_ns;
    uint64_t busy_ns;
    uint64_t idle_ns[GP_IDLE_KINDS];
    gp_labels kernels;
    gp_labels ranges;

    /* Of the latest window. */
    double busy_share;
    GP_ARRAY(gp_utilization) utilizations;
} gp_device_sums;

typedef struct gp_reason_count {
    const char *reason; /* static */
    uint64_t count;
} gp_reason_count;

typedef GP_ARRAY(gp_reason_count) gp_reason_counts;

/* All zero is empty. */
typedef struct gp_sums {
    uint64_t windows;
    gp_reason_counts skips;
    gp_reason_counts findings;        /* by cause */
    bool is_stale;                    /* the latest window was skipped */
    GP_ARRAY(gp_device_sums) devices; /* by ordinal */
} gp_sums;

/* A report that lacks records counts as skipped, since its GPU would seem to have been idle. */
void gp_sums_add_report(gp_sums *sums, const gpuprof_report *report, size_t most_labels);

void gp_sums_add_skip(gp_sums *sums, const char *reason);
void gp_sums_add_finding(gp_sums *sums, const char *cause);

void gp_sums_clear(gp_sums *sums);

#endif
