/*
 * PM sampling on one device. Decoding a sample takes longer than a short interval does. So a
 * capture begins with a burst at a short interval, which is decoded when it ends, and goes on at an
 * interval that decoding can follow.
 */
#ifndef GP_COLLECT_PM_SAMPLING_PM_CHANNEL_H
#define GP_COLLECT_PM_SAMPLING_PM_CHANNEL_H

#include "collect/collector.h"
#include "collect/pm_sampling/pm_series.h"

typedef enum gp_channel_state {
    GP_CHANNEL_UNTRIED,
    GP_CHANNEL_OPEN, /* it waits for the first launch */
    GP_CHANNEL_SAMPLING,
    GP_CHANNEL_FAILED, /* what was sampled before stays */
} gp_channel_state;

/* Set the first two fields. One thread at a time uses it, except for what is atomic. */
typedef struct gp_pm_channel {
    const gp_collector_spec *spec;
    int device;

    atomic_int state;

    /* When the interval changes. Launches wait from then on, until this is 0 again. */
    _Atomic uint64_t change_at_ns;
    atomic_bool is_held;              /* launches wait for a snapshot to decode the burst */
    atomic_uint launches_in_progress; /* those that have got past these two, and not yet returned */
    gp_pm_sampler *sampler;
    uint64_t interval_ns;
    bool was_lengthened;
    gp_pm_series series;
} gp_pm_channel;

/* Opens the sampler if need be, and with `at_once` starts it. False only for the try that fails. */
bool gp_pm_channel_cover(gp_pm_channel *channel, bool at_once, gp_refusal *refusal);

/* Whether the sampler must be stopped for its samples to be decoded. */
bool gp_pm_channel_is_in_burst(const gp_pm_channel *channel);

/* These are for a channel that is sampling. The first keeps its buffer from overflowing, and
 * returns how soon it needs that again. */
uint64_t gp_pm_channel_tend(gp_pm_channel *channel);

/* Both put all samples up to now into the series. After the first, sampling goes on. */
void gp_pm_channel_catch_up(gp_pm_channel *channel);
void gp_pm_channel_stop(gp_pm_channel *channel);

#endif
