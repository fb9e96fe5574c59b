/* The metric query: what can be measured on a chip, and at what cost. */
#ifndef GPUPROF_METRICS_H
#define GPUPROF_METRICS_H

#include <stddef.h>
#include <stdint.h>

#include <gpuprof/status.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum gpuprof_metric_kind {
    GPUPROF_METRIC_PORTABLE = 0, /* the same name on every chip, such as "dram_read_bytes" */
    GPUPROF_METRIC_SET = 1,      /* stands for several metrics, such as "overview" */
    GPUPROF_METRIC_PERFWORKS = 2 /* NVIDIA's name, such as "dram__bytes_read.sum" */
} gpuprof_metric_kind;

/* How the values of launches combine into that of a kernel or a range. */
typedef enum gpuprof_rollup {
    GPUPROF_ROLLUP_SUM = 0,
    GPUPROF_ROLLUP_WEIGHTED = 1, /* a mean, weighted by the ratio's denominator or by time */
    GPUPROF_ROLLUP_MIN = 2,
    GPUPROF_ROLLUP_MAX = 3
} gpuprof_rollup;

typedef struct gpuprof_metric {
    uint64_t size;
    const char *name;
    const char *unit; /* "ns", "byte", "byte/s", "%", "inst", ...; empty for a plain number */
    const char *description;
    uint32_t kind;   /* gpuprof_metric_kind */
    uint32_t rollup; /* gpuprof_rollup */
} gpuprof_metric;

typedef struct gpuprof_plan {
    uint64_t size;
    uint32_t passes;   /* how often each launch must run; 0 when no metric needs a counter */
    uint32_t counters; /* how many PerfWorks metrics are read */

    /* The time to expect for each selected launch, going by an H100 (docs/performance.md). */
    uint64_t kernel_replay_ns;
    uint64_t steps_ns; /* over all of its steps */
} gpuprof_plan;

/* The metrics of one chip. Use it from one thread at a time. */
typedef struct gpuprof_catalog gpuprof_catalog;

/*
 * `chip` is a name such as "GH100", in any letter case, and needs CUPTI but no GPU or driver.
 * NULL means the chip of CUDA device 0, and initialises the driver.
 */
gpuprof_status gpuprof_catalog_new(const char *chip, gpuprof_catalog **catalog);
void gpuprof_catalog_free(gpuprof_catalog *catalog);

/* The chip's name as CUPTI spells it; NULL for a NULL catalog. */
const char *gpuprof_catalog_chip(const gpuprof_catalog *catalog);

/*
 * Lists the sets, then the portable metrics that the chip has, then its PerfWorks metrics, each
 * with its usual suffix.
 */
size_t gpuprof_catalog_metric_count(const gpuprof_catalog *catalog);
gpuprof_status gpuprof_catalog_metric(gpuprof_catalog *catalog, size_t index,
                                      gpuprof_metric *metric);

/* Describes any one name that the metrics option takes. An unknown name offers the nearest. */
gpuprof_status gpuprof_catalog_describe(gpuprof_catalog *catalog, const char *name,
                                        gpuprof_metric *metric);

/* What an exact capture of `metrics`, written as for the metrics option, would take. */
gpuprof_status gpuprof_catalog_plan(gpuprof_catalog *catalog, const char *metrics,
                                    gpuprof_plan *plan);

/* Lower-case names, such as "portable" and "sum"; "unknown" for other numbers. Never NULL. */
const char *gpuprof_metric_kind_name(gpuprof_metric_kind kind);
const char *gpuprof_rollup_name(gpuprof_rollup rollup);

#ifdef __cplusplus
}
#endif

#endif
