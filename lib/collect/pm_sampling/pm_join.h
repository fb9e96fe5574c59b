/*
 * Joins the tracer's records to the samples. A record waits until its samples have arrived. A long
 * launch then has its counters. The others get theirs from the estimator, whenever a report is
 * made. Any thread may call these.
 */
#ifndef GP_COLLECT_PM_SAMPLING_PM_JOIN_H
#define GP_COLLECT_PM_SAMPLING_PM_JOIN_H

#include "collect/pm_sampling/pm_channel.h"
#include "collect/trace/tracer.h"

typedef struct gp_pm_join {
    const gp_collector_spec *spec;
    gp_tracer *tracer;
    gp_pm_channel *channels; /* one for each device */

    pthread_mutex_t lock;  /* for all below, and for the channels' series and estimators */
    uint64_t delivered_ns; /* work that has run since then may be unknown so far */
    uint64_t settled_ns;   /* records that ended before then have been let pass */
    uint64_t last_settling_ns;
} gp_pm_join;

void gp_pm_join_init(gp_pm_join *join, const gp_collector_spec *spec, gp_pm_channel *channels);

/* Call it every few milliseconds. Now and then it lets records pass, and sums their samples up. */
void gp_pm_join_tend(gp_pm_join *join);

/*
 * For a cut. All samples up to `sampled_ns` have been decoded, and CUPTI had delivered all records
 * up to `delivered_ns` before that.
 */
void gp_pm_join_drain(gp_pm_join *join, const gp_cut *cut, uint64_t sampled_ns,
                      uint64_t delivered_ns);

/* After the last cut, when the window opens again. */
void gp_pm_join_resume(gp_pm_join *join);

/* As a collector's `fit` and `add_to_report`. */
bool gp_pm_join_fit(gp_pm_join *join, gp_device_rates *rates);
bool gp_pm_join_add_tracks(gp_pm_join *join, uint64_t start_ns, gpuprof_report *report);

#endif
