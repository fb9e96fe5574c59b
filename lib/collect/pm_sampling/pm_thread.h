/* Sampled mode: the samplers of a capture, and the thread that empties their buffers. */
#ifndef GP_COLLECT_PM_SAMPLING_PM_THREAD_H
#define GP_COLLECT_PM_SAMPLING_PM_THREAD_H

#include "collect/resources.h"
#include "collect/trace/tracer.h"

typedef struct gp_pm_thread gp_pm_thread;

/* NULL when out of memory. */
gp_pm_thread *gp_pm_thread_new(gp_recorder *recorder, gp_resources *resources);
void gp_pm_thread_free(gp_pm_thread *sampling);

/* For the capture's tracer, which must then be attached. */
gp_join gp_pm_thread_join(gp_pm_thread *sampling);

/* Starts the thread, which lets the tracer's records pass even if no device can be sampled. */
bool gp_pm_thread_attach(gp_pm_thread *sampling, gp_tracer *tracer);

/*
 * Opens a device's sampler, and with `at_once` starts it. False only for the try that fails. A
 * launch must call it first unless the device has settled: it is being sampled, or cannot be.
 */
bool gp_pm_thread_cover(gp_pm_thread *sampling, int device, bool at_once, gp_refusal *refusal);
bool gp_pm_thread_has_settled(gp_pm_thread *sampling, int device);

/* Before each launch: waits while the device's first burst is over and its interval changes. */
void gp_pm_thread_await(gp_pm_thread *sampling, int device);

/* Whether any device is or was sampled. */
bool gp_pm_thread_works(gp_pm_thread *sampling);

/* Collects the last samples. The work has ended, and the tracer stops next. */
void gp_pm_thread_stop(gp_pm_thread *sampling);

/* False when out of memory. */
bool gp_pm_thread_add_tracks(gp_pm_thread *sampling);

#endif
