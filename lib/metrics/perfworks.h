/* What a PerfWorks name, such as "dram__bytes_read.sum.per_second", says about its metric. */
#ifndef GP_METRICS_PERFWORKS_H
#define GP_METRICS_PERFWORKS_H

#include <gpuprof/metrics.h>

#include "base/error.h"
#include "base/intern.h"
#include "base/words.h"
#include "cuda/catalog.h"

#define gp_unknown_metric(...) \
    gp_fail_because(GPUPROF_ERROR_INVALID_ARGUMENT, GPUPROF_CAUSE_UNKNOWN_METRIC, __VA_ARGS__)

#define GP_LIST_ADVICE "`gpuprof metrics` lists them all."

/* Whether it has the form of one. */
bool gp_is_perfworks(const char *name);

/* Whether a base is one that users name. A prefix makes it a copy, for a group of NVIDIA's own. */
bool gp_perfworks_is_listed(const char *base);

/* Nsight Compute gets these from its sampler of warps. The second fails, and says what to use. */
bool gp_perfworks_is_of_warp_samples(const char *name);
gpuprof_status gp_perfworks_refuse_warp_samples(const char *name);

/* Whether twice the work gives twice the value. */
bool gp_perfworks_adds(const char *name);

/* Whether idle time around a kernel changes the value. */
bool gp_perfworks_rests_on_time(const char *name);

/* Whether CUPTI counts it by patching the kernel's SASS, which it does not do inside a graph. */
bool gp_perfworks_needs_patching(const char *name);

/* Whether it is a share of the peak of all SMs, so that those which could not be used lower it. */
bool gp_perfworks_is_mean_over_sms(const char *name);

/*
 * Fills in what the name alone tells, in lower case; the description stays empty. The
 * metric's strings live in `strings`, here and below. False when out of memory.
 */
bool gp_perfworks_metric(const char *name, gp_strings *strings, gpuprof_metric *metric);

/* Adds the description, the unit and any capitals. GPUPROF_ERROR_NOT_FOUND, with no message, for an
 * unknown name.
 */
gpuprof_status gp_perfworks_describe(const gp_catalog *catalog, gp_strings *strings,
                                     gpuprof_metric *metric);

/*
 * For a name in lower case that lacks its suffix, or the end of it: adds the full names that are
 * the fewest parts longer, if there are any. False when out of memory.
 */
bool gp_perfworks_complete(const gp_catalog *catalog, const char *name, gp_words *names);

/*
 * Adds all metrics of a chip, each with its usual suffix. When CUPTI refuses, this and the next
 * function fill `error` and return GPUPROF_ERROR_UNAVAILABLE, with no message.
 */
gpuprof_status gp_perfworks_list(const gp_catalog *catalog, gp_words *names, gp_cuda_error *error);

/* Fails for a name that `catalog` lacks, and offers a near one. `owner` is such as "GH100". */
gpuprof_status gp_perfworks_refuse(const gp_catalog *catalog, const char *owner, const char *name,
                                   gp_cuda_error *error);

#endif
