/*
 * A finished report: plain data, with every total worked out. A capture or the JSON reader fills
 * it, and nothing changes it afterwards. The rows are in the order that the public header gives,
 * their strings live in `strings`, and their times count from the start of the capture.
 */
#ifndef GP_MODEL_REPORT_H
#define GP_MODEL_REPORT_H

#include <stdatomic.h>

#include <gpuprof/advice.h>
#include <gpuprof/idle.h>
#include <gpuprof/origin.h>
#include <gpuprof/report.h>
#include <gpuprof/verdict.h>

#include "base/intern.h"
#include "model/findings.h"
#include "model/record.h"
#include "model/source.h"
#include "model/survey.h"
#include "model/transfer_sums.h"
#include "model/value.h"

/* The column of duration_ns. */
enum {
    GP_DURATION = 0
};

typedef struct gp_point {
    uint64_t time_ns;
    double value;
} gp_point;

/* See gpuprof_track. */
typedef struct gp_track {
    const char *name;
    const char *unit;
    int32_t device;
    GP_ARRAY(gp_point) points;
} gp_track;

/* All copies or memsets of one kind, whether their rows were kept or not. */
typedef struct gp_transfer_total {
    uint64_t count;
    uint64_t bytes;
    uint64_t duration_ns;
    gp_transfer_kind kind;
} gp_transfer_total;

/*
 * All selected launches of one kernel from one origin with one grid and block, whether their rows
 * were kept or not. Groups add these up.
 */
typedef struct gp_launch_total {
    uint64_t launches;
    uint32_t kernel;
    uint32_t origin;
    uint32_t grid[3]; /* these two are all zero for a whole graph, and past the limit on shapes */
    uint32_t block[3];
    uint32_t multiprocessors; /* as in gp_shape */
    uint32_t reserved;        /* it is hashed as bytes, so it has no padding */
} gp_launch_total;

/* What one metric was made from on one device. That depends on the chip, the mode and CUPTI. */
typedef struct gp_metric_counters {
    const char *metric;
    const char *names; /* of PerfWorks, separated by spaces */
    int32_t device;
} gp_metric_counters;

/* Each table here has a row in schema.c. */
struct gpuprof_report {
    atomic_uint other_owners;
    gp_strings strings;
    gpuprof_capture capture;
    gpuprof_accounting accounting;
    gp_findings findings;
    GP_ARRAY(gpuprof_setting) settings;
    GP_ARRAY(gpuprof_device) devices;
    GP_ARRAY(gpuprof_metric) metrics;
    GP_ARRAY(gp_metric_counters) counters;
    GP_ARRAY(gpuprof_kernel) kernels;
    GP_ARRAY(gpuprof_range) ranges;
    GP_ARRAY(gpuprof_frame) frames;
    GP_ARRAY(gpuprof_origin) call_paths; /* to the API, an origin has no range */
    gp_origins origins;
    GP_ARRAY(gp_launch_total) launch_totals;
    GP_ARRAY(gpuprof_device_time) device_times;
    GP_ARRAY(gpuprof_idle) idle;
    GP_ARRAY(gp_record) calls;
    gp_shapes shapes;
    GP_ARRAY(gp_record) launches;
    GP_ARRAY(gp_record) transfers;
    GP_ARRAY(gp_transfer_total) transfer_totals; /* for each kind that occurred, in their order */
    gp_transfer_sums transfer_sums;
    GP_ARRAY(gp_span) spans;
    GP_ARRAY(gp_track) tracks;
    GP_ARRAY(gpuprof_verdict) verdicts; /* one for each kernel */
    GP_ARRAY(gpuprof_hint) hints;
    GP_ARRAY(gpuprof_pc_sampling) pc_sampling;
    GP_ARRAY(gpuprof_source_line) source_lines;
    GP_ARRAY(gpuprof_instruction) instructions;
    GP_ARRAY(gp_source_text) source_texts;
    GP_ARRAY(gpuprof_analysis) analysis; /* one row, or none */
    GP_ARRAY(gpuprof_advice) advice;

    /* Each holds one value a metric for every row, row by row. The totals are one row. */
    gp_values kernel_values;
    gp_values range_values;
    gp_values launch_total_values;
    gp_values launch_values;
    gp_values total_values;

    gp_survey survey;
};

/* The verdict of a kernel that was not judged. */
extern const gpuprof_verdict gp_unknown_verdict;

/* An empty report, or NULL when out of memory. */
gpuprof_report *gp_report_new(void);
void gp_report_free(gpuprof_report *report);

/* Gives a finished report one more owner, who frees it too. Returns it. It may be NULL. */
gpuprof_report *gp_report_share(gpuprof_report *report);

/* Points *string at the report's own copy of it. False when out of memory. */
bool gp_report_keep(gpuprof_report *report, const char **string);

/* The values of one row of `values`, by column. */
gp_value *gp_report_row(const gpuprof_report *report, const gp_values *values, size_t row);

/* Removes the metrics that are marked in `unwanted`, with their values. */
void gp_report_drop_metrics(gpuprof_report *report, const bool *unwanted);

/* The column of a metric, or the count of metrics when the report does not have it. */
size_t gp_report_column(const gpuprof_report *report, const char *metric);

/* The path of a range's row; empty for GP_NO_RANGE. */
const char *gp_report_range_path(const gpuprof_report *report, uint32_t range);

/* The call path of an origin's number, or NULL if nothing is known of the code. */
const gpuprof_origin *gp_report_call_path(const gpuprof_report *report, uint32_t origin);

/* The verdict of a kernel's row; "unknown" in a report that was not judged. */
const gpuprof_verdict *gp_report_verdict(const gpuprof_report *report, size_t kernel);

/* NULL when the report does not describe that device. */
const gpuprof_device *gp_report_device(const gpuprof_report *report, int32_t ordinal);

/* The `names` of gp_metric_counters, or NULL if the report has none for that metric and device. */
const char *gp_report_counters(const gpuprof_report *report, const char *metric, int32_t device);

/* NULL unless the report is that of an analysis. */
const gpuprof_analysis *gp_report_analysis(const gpuprof_report *report);

/* The first value that the capture had for an option, or NULL if it was not set. */
const char *gp_report_setting(const gpuprof_report *report, const char *option);

/* Whether the report is of gpuprof 1.0, or of one of the builds before it. */
bool gp_report_predates_origins(const gpuprof_report *report);

/* Adds `part` to the total of its kind, which it inserts if need be. False when out of memory. */
bool gp_report_add_transfer_total(gpuprof_report *report, gp_transfer_total part);

/* Adds each row of the transfers to the total of its kind. False when out of memory. */
bool gp_report_sum_transfers(gpuprof_report *report);

#endif
