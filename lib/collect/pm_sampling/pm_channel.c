#include "collect/pm_sampling/pm_channel.h"

#include "base/clock.h"
#include "collect/exit_guard.h"

enum {
    BURST_INTERVAL_NS = 20000
};

/* The first sample after a start is of no use, and the last one before a stop is not taken. */
static void let_sample_end(const gp_pm_channel *self)
{
    gp_clock_sleep(2 * self->interval_ns);
}

bool gp_pm_channel_is_in_burst(const gp_pm_channel *channel)
{
    return channel->interval_ns < gp_pm_sampler_lasting_interval_ns(channel->sampler);
}

static bool has_default_interval(const gp_pm_channel *self)
{
    return self->spec->settings->sample_interval_ns == 0;
}

static uint64_t end_of_burst(const gp_pm_channel *self)
{
    return self->sampler->pending_since_ns + gp_pm_sampler_burst_ns(self->sampler) * 3 / 4;
}

/* After an overflow the sampler is closed. */
static bool decode(gp_pm_channel *self, gp_cuda_error *error)
{
    gp_pm_series *series = &self->series;
    size_t count;
    bool overflowed;

    if (!gp_pm_sampler_decode(self->sampler, &count, &overflowed, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        uint64_t start_ns;
        uint64_t end_ns;
        if (!gp_pm_sampler_read(self->sampler, i, &start_ns, &end_ns, series->values, error))
            return false;
        gp_pm_series_add(series, start_ns, end_ns, series->values);
    }
    if (count)
        gp_exit_guard_renew(GP_AFTER_EVALUATING);
    if (overflowed)
        gp_pm_sampler_close(self->sampler);
    return true;
}

static bool start(gp_pm_channel *self, gp_cuda_error *error)
{
    return gp_pm_sampler_start(self->sampler, self->device, gp_plan_counters(self->series.plan),
                               self->interval_ns, error);
}

static bool stop(gp_pm_channel *self, gp_cuda_error *error)
{
    return gp_pm_sampler_stop(self->sampler, error) && decode(self, error);
}

/* Starts it for launches that wait meanwhile. */
static bool start_afresh(gp_pm_channel *self, gp_cuda_error *error)
{
    if (!start(self, error))
        return false;
    let_sample_end(self);
    self->change_at_ns =
        gp_pm_channel_is_in_burst(self) && has_default_interval(self) ? end_of_burst(self) : 0;
    return true;
}

static void give_up(gp_pm_channel *self, gp_cuda_error *error)
{
    error->device = self->device;
    gp_recorder_note_error(self->spec->recorder, error);
    gp_pm_sampler_close(self->sampler);
    self->state = GP_CHANNEL_FAILED;
    self->change_at_ns = 0;
}

/* Most of the cost of opening, and any refusal, come with the first start. */
static bool open_sampler(gp_pm_channel *self, gp_refusal *refusal)
{
    const gp_settings *settings = self->spec->settings;
    gp_device_resources *resources = &self->spec->resources->devices[self->device];

    if (!gp_resources_plan(self->spec->resources, settings, self->device, refusal))
        return false;
    if (!gp_pm_series_init(&self->series, resources->plan)) {
        refusal->error = (gp_cuda_error){
            .attempt = GP_ATTEMPT_ALLOCATE, .call = "malloc", .device = self->device};
        return false;
    }
    self->sampler = &resources->sampler;
    self->interval_ns =
        has_default_interval(self) ? BURST_INTERVAL_NS : settings->sample_interval_ns;
    if (self->sampler->interval_ns == self->interval_ns)
        return true;
    return start(self, &refusal->error) && stop(self, &refusal->error);
}

bool gp_pm_channel_cover(gp_pm_channel *channel, bool at_once, gp_refusal *refusal)
{
    bool works = true;

    if (channel->state == GP_CHANNEL_UNTRIED && (works = open_sampler(channel, refusal)))
        channel->state = GP_CHANNEL_OPEN;
    if (channel->state == GP_CHANNEL_OPEN && at_once &&
        (works = start_afresh(channel, &refusal->error)))
        channel->state = GP_CHANNEL_SAMPLING;
    if (!works) {
        gp_pm_series_clear(&channel->series);
        channel->state = GP_CHANNEL_FAILED;
    }
    gp_exit_guard_renew(GP_AFTER_COUNTING);
    return works;
}

/* The sampler has to be opened anew. Launches wait, and those that are queued get time to end. */
static bool lengthen_interval(gp_pm_channel *self, gp_cuda_error *error)
{
    self->interval_ns = 2 * gp_pm_sampler_lasting_interval_ns(self->sampler);
    self->was_lengthened = true;
    gp_clock_sleep(gp_pm_sampler_burst_ns(self->sampler) / 8);
    return stop(self, error) && start_afresh(self, error);
}

static bool decode_while_sampling(gp_pm_channel *self, gp_cuda_error *error)
{
    return decode(self, error) && (self->sampler->started || start(self, error));
}

uint64_t gp_pm_channel_tend(gp_pm_channel *channel)
{
    uint64_t burst_ns = gp_pm_sampler_burst_ns(channel->sampler);
    bool works = true;
    gp_cuda_error error;

    if (!gp_pm_channel_is_in_burst(channel)) {
        works = decode_while_sampling(channel, &error);
    } else if (gp_clock_now() > end_of_burst(channel)) {
        works = has_default_interval(channel) ? lengthen_interval(channel, &error)
                                              : stop(channel, &error) && start(channel, &error);
    }
    if (!works)
        give_up(channel, &error);
    return burst_ns / 32;
}

void gp_pm_channel_catch_up(gp_pm_channel *channel)
{
    gp_cuda_error error;

    let_sample_end(channel);
    if (gp_pm_channel_is_in_burst(channel)
            ? !stop(channel, &error) || !start_afresh(channel, &error)
            : !decode_while_sampling(channel, &error))
        give_up(channel, &error);
}

void gp_pm_channel_stop(gp_pm_channel *channel)
{
    gp_cuda_error error;

    let_sample_end(channel);
    if (!stop(channel, &error))
        give_up(channel, &error);
}
