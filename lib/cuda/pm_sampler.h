/* CUPTI's PM sampling on one device: its counters at fixed intervals, whoever is using it. */
#ifndef GP_CUDA_PM_SAMPLER_H
#define GP_CUDA_PM_SAMPLER_H

#include <stdbool.h>

#include "cuda/counters.h"

/* All zero is closed. While open it holds the device's counters. One thread uses it at a time. */
typedef struct gp_pm_sampler {
    const gp_counters *counters;
    int device;
    uint64_t interval_ns;
    bool started;
    uint64_t pending_since_ns; /* the samples from then on are in the device's buffer */
    void *object;
    uint8_t *image;
    size_t image_size;   /* in use */
    size_t sample_bytes; /* in the image; 25 KB with SM counters on an H100 */
} gp_pm_sampler;

/* Opens it if need be, which takes a third of a second. After an error it is closed. */
bool gp_pm_sampler_start(gp_pm_sampler *sampler, int device, const gp_counters *counters,
                         uint64_t interval_ns, gp_cuda_error *error);

/* What has been sampled can still be decoded. */
bool gp_pm_sampler_stop(gp_pm_sampler *sampler, gp_cuda_error *error);

void gp_pm_sampler_close(gp_pm_sampler *sampler);

/* How long it can sample before it must be decoded. CUPTI discards what does not fit the image. */
uint64_t gp_pm_sampler_burst_ns(const gp_pm_sampler *sampler);

/* The shortest interval at which samples can be decoded and read as fast as they come. */
uint64_t gp_pm_sampler_lasting_interval_ns(const gp_pm_sampler *sampler);

/*
 * Takes the samples from the device's buffer, to be read until the next call. If that has
 * overflowed they are lost, `overflowed` is set, and the sampler is of no use until it is closed.
 */
bool gp_pm_sampler_decode(gp_pm_sampler *sampler, size_t *count, bool *overflowed,
                          gp_cuda_error *error);

/* The times are on gp_clock_now()'s clock. A sample that is to be left out starts at 0. */
bool gp_pm_sampler_read(const gp_pm_sampler *sampler, size_t index, uint64_t *start_ns,
                        uint64_t *end_ns, double *values, gp_cuda_error *error);

#endif
