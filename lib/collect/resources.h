/* What takes long to set up, and so stays between the captures of one profiler. */
#ifndef GP_COLLECT_RESOURCES_H
#define GP_COLLECT_RESOURCES_H

#include <pthread.h>

#include "cuda/evictor.h"
#include "cuda/idle.h"
#include "cuda/pm_sampler.h"
#include "cuda/range_profiler.h"
#include "metrics/engine.h"
#include "options/options.h"

/* One device's share. */
typedef struct gp_device_resources {
    gp_plan *plan; /* NULL until the device is first counted on */

    /* These two come with the plan, and a snapshot reads them meanwhile. */
    const char *_Atomic chip;
    _Atomic uint32_t passes;

    gp_counters node_counters; /* see gp_resources_node_counters() */
    bool has_tried_node_counters;

    gp_range_profiler range_profiler;
    gp_pm_sampler sampler;
    gp_evictor evictor;
    pthread_mutex_t waiting;  /* held while waiting for this device, which may wait for another */
    gp_event blocker;         /* see gp_idle_await() */
    size_t launches_per_step; /* in the last capture by steps */
} gp_device_resources;

typedef struct gp_resources {
    gp_words metrics;
    gp_counter_source counters;
    gp_columns *columns;
    gp_plan *plain_plan; /* without counters */
    gp_device_resources devices[GP_MAX_DEVICES];
} gp_resources;

/* Why the counters are not to be had: an error, or else the metrics that were asked for. */
typedef struct gp_refusal {
    gp_cuda_error error;
    gpuprof_cause metric_cause;
    char metric_error[2048];
} gp_refusal;

gpuprof_status gp_resources_new(const gp_settings *settings, gp_resources **resources);

/* Releases what it can as gp_resources_release() does, on every device. */
void gp_resources_free(gp_resources *resources, uint64_t max_wait_ns);

/* Whether it was made for these metrics and these counters. */
bool gp_resources_suits(const gp_resources *resources, const gp_settings *settings);

/* Gives the device its plan, if the settings allow the passes that it takes. */
bool gp_resources_plan(gp_resources *resources, const gp_settings *settings, int device,
                       gp_refusal *refusal);

/* It equals the blocks of a kernel's grid, and so tells the nodes of a graph apart. */
#define GP_BLOCKS_COUNTER "sm__ctas_launched.sum"

/* The counters of a device's plan, and then GP_BLOCKS_COUNTER if that takes no further pass. */
const gp_counters *gp_resources_node_counters(gp_device_resources *device);
bool gp_resources_can_count_blocks(gp_device_resources *device);

/* The most that any device's plan takes. */
uint32_t gp_resources_passes(const gp_resources *resources);

/* Takes out of a report what regex: and the like matched only on other chips. False without memory.
 */
bool gp_resources_drop_foreign_metrics(const gp_resources *resources, gpuprof_report *report);

/*
 * As gp_idle_await(), on any thread. Open a range profiler or evict L2 only after this has returned
 * GP_IDLE.
 */
gp_idleness gp_resources_await_idle(gp_resources *resources, const gp_context *context,
                                    void *stream, uint64_t max_wait_ns);

/*
 * Gives back a device's counters and memory. If that would block for longer than `max_wait_ns`, or
 * break a stream capture, it is left for the next time that any capture finds the device idle.
 */
void gp_resources_release(gp_resources *resources, int device, uint64_t max_wait_ns);

/* Tries again for what was left so, outside a capture. False if some of it still is. */
bool gp_resources_release_leftovers(uint64_t max_wait_ns);

/* Before a context is destroyed, which would take the counters with it. */
void gp_resources_release_leftovers_of(const void *context_handle);

/* Whether a capture with these settings takes a device's counters or memory. */
bool gp_resources_would_hold_device(const gp_settings *settings);

/* Whether the option "devices" takes in this device, and it exists. */
bool gp_device_is_wanted(const gp_settings *settings, int ordinal);

/* The calling thread's context, if it has one on such a device. It initialises nothing. */
bool gp_current_context_is_wanted(const gp_settings *settings, gp_context *context);

/* Evicts L2 from the context, which is current. Any thread may. */
bool gp_resources_evict(gp_resources *resources, const gp_context *context, gp_cuda_error *error);

#endif
