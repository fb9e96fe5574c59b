/* What a capture needs of the metric engine. Collectors deliver readings, and know no metric. */
#ifndef GP_METRICS_ENGINE_H
#define GP_METRICS_ENGINE_H

#include "base/text.h"
#include "cuda/counters.h"
#include "cuda/system.h"
#include "model/report.h"
#include "model/total.h"

/* Where the values of hardware counters come from. */
typedef enum gp_counter_source {
    GP_NO_COUNTERS,
    GP_EXACT_COUNTERS,
    GP_SAMPLED_COUNTERS,
} gp_counter_source;

/* Adds the items of a list that a person typed. False when out of memory. */
bool gp_metrics_split(const char *list, gp_words *names);

/*
 * Checks one item of the option "metrics" as far as that can be done without CUPTI: whatever does
 * not have the form of a PerfWorks name or a prefix must be a set, a portable metric or one of
 * nvprof's.
 */
gpuprof_status gp_check_metric(const char *name);

/* Whether any of these checked names needs a hardware counter. */
bool gp_metrics_need_counters(const gp_words *names);

/* The metrics of a report, whatever the chip: duration_ns, then those asked for, sets expanded. */
typedef struct gp_columns gp_columns;

/*
 * With no names, a mode that counts gets the set "overview". A set gives only the members that the
 * mode can measure. For a mode that counts, CUPTI is loaded, and a PerfWorks name that no chip has
 * is an error.
 *
 * When CUPTI refuses, this and gp_plan_new() fill `error` and return GPUPROF_ERROR_UNAVAILABLE with
 * no message: the caller has the error diagnosed. Otherwise they leave `error` untouched.
 */
gpuprof_status gp_columns_new(const gp_words *names, gp_counter_source source, gp_columns **columns,
                              gp_cuda_error *error);
void gp_columns_free(gp_columns *columns);

/* The same for one chip. Without it, regex: and the like give the metrics of every chip. */
gpuprof_status gp_columns_new_for_chip(const gp_words *names, gp_counter_source source,
                                       const char *chip, gp_columns **columns,
                                       gp_cuda_error *error);

size_t gp_columns_count(const gp_columns *columns);

/* Lasts as long as `columns`. */
const gpuprof_metric *gp_columns_metric(const gp_columns *columns, size_t column);

/* False for the duration, and for what the shape of a launch gives. */
bool gp_columns_need_counters(const gp_columns *columns, size_t column);

/* Whether any reads the gp_launch_config of a launch, for which the driver may have to be asked. */
bool gp_columns_need_config(const gp_columns *columns);

/* How to get the columns on one chip. One thread uses it at a time. */
typedef struct gp_plan gp_plan;

/*
 * `columns` must outlive the plan. `chip` is NULL for a plan without counters, as for tracing and
 * after a fallback; that one fails only for want of memory. A metric that was asked for by name and
 * that the chip lacks, or more than one pass of samples, is GPUPROF_ERROR_INVALID_ARGUMENT with the
 * cause unknown_metric. A member of a set is left without values if the chip lacks it, or if it
 * would take samples, or "overview" on its own, to a second pass.
 */
gpuprof_status gp_plan_new(const gp_columns *columns, const char *chip, gp_plan **plan,
                           gp_cuda_error *error);
void gp_plan_free(gp_plan *plan);

/* NULL for a plan without counters. An exact plan always reads the duration. */
const gp_counters *gp_plan_counters(const gp_plan *plan);

/* Adds the counters that give a column its value, if any. False when out of memory. */
bool gp_plan_list_column(const gp_plan *plan, size_t column, gp_words *names);

/* Whether a column is there only because a prefix matched a metric of another chip. */
bool gp_plan_is_foreign(const gp_plan *plan, size_t column);

/* Whether a counter grows with time, as a sum does. Otherwise it is a mean. */
bool gp_plan_counter_adds(const gp_plan *plan, size_t counter);

/* Adds how to split the columns into lists of one pass each, as a phrase for a message. */
void gp_plan_describe_groups(const gp_plan *plan, gp_text *text);

/* What a collector found out about one launch, one graph or one sample. */
typedef struct gp_reading {
    const double *counters;     /* one for each of the plan's; NULL when there are none */
    const double *error_bounds; /* one for each, of estimates; else NULL */
    double duration_ns;         /* by the trace; NaN to take it from the counters */
    gpuprof_quality quality;    /* of the counters. Inflated affects only what rests on time */
    gpuprof_reason reason;      /* why there are no counters, or why they are in doubt */
    bool is_dependent;          /* `duration_ns` leaves out its overlap with the launch before */
    const gp_shape *shape;      /* NULL for a graph or a sample */
    const gp_entry *launch;     /* NULL for a sample, and where only counters are derived */
    const gp_device *device;

    /* Of an estimate, for gp_plan_requalify(): what does not rest on time, and what does. */
    bool has_exact_counts;
    bool has_inflated_times;
} gp_reading;

/* Gives a term for each column. Allocates nothing. */
void gp_plan_derive(const gp_plan *plan, const gp_reading *reading, gp_term *terms);

#endif
