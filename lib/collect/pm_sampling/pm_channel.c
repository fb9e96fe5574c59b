#include "collect/pm_sampling/pm_channel.h"

#include "base/clock.h"
#include "collect/exit_guard.h"

void gp_pm_channel_init(gp_pm_channel *channel, const gp_collector_spec *spec, int device)
{
    *channel = (gp_pm_channel){spec, device, .inbox_lock = PTHREAD_MUTEX_INITIALIZER};
}

/* The first sample after a start is of no use, and the last one before a stop is not taken. */
static void let_sample_end(const gp_pm_channel *self)
{
    gp_clock_sleep(2 * gp_pm_sampler_longest_sample_ns(self->sampler));
}

/* Without memory, it leaves a gap. */
static void post_sample(gp_pm_channel *self, gp_sample sample)
{
    gp_pm_inbox *inbox = &self->inbox;

    pthread_mutex_lock(&self->inbox_lock);
    if (gp_array_reserve(&inbox->samples, 1) &&
        gp_array_append(&inbox->values, self->values, self->series.width))
        inbox->samples.items[inbox->samples.count++] = sample;
    pthread_mutex_unlock(&self->inbox_lock);
}

static void clear_inbox(gp_pm_inbox *inbox)
{
    gp_array_clear(&inbox->samples);
    gp_array_clear(&inbox->values);
}

void gp_pm_channel_take_samples(gp_pm_channel *channel)
{
    pthread_mutex_lock(&channel->inbox_lock);
    gp_pm_inbox taken = channel->inbox;
    channel->inbox = (gp_pm_inbox){0};
    pthread_mutex_unlock(&channel->inbox_lock);

    for (size_t i = 0; i < taken.samples.count; i++) {
        const gp_sample *sample = &taken.samples.items[i];
        const double *values = &taken.values.items[i * channel->series.width];

        if (gp_pm_series_add(&channel->series, *sample, values))
            gp_estimator_add_sample(channel->estimator, sample->start_ns, sample->end_ns, values);
    }
    clear_inbox(&taken);
}

/* If samples were lost, the sampler is closed. */
static bool decode(gp_pm_channel *self, gp_cuda_error *error)
{
    size_t count;
    bool has_overflowed;

    if (!gp_pm_sampler_decode(self->sampler, &count, &has_overflowed, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        gp_sample sample = {0};
        if (!gp_pm_sampler_read(self->sampler, i, &sample.start_ns, &sample.end_ns, self->values,
                                error))
            return false;
        if (sample.start_ns)
            post_sample(self, sample);
    }
    if (count)
        gp_exit_guard_renew(GP_AFTER_EVALUATING);
    if (has_overflowed)
        gp_pm_sampler_close(self->sampler);
    return true;
}

static bool start(gp_pm_channel *self, gp_cuda_error *error)
{
    self->was_wanted = false;
    return gp_pm_sampler_open(self->sampler, self->device, gp_plan_counters(self->series.plan),
                              self->spec->settings->sample_interval_ns, error) &&
           gp_pm_sampler_start(self->sampler, error);
}

static bool stop(gp_pm_channel *self, gp_cuda_error *error)
{
    return gp_pm_sampler_stop(self->sampler, error) && decode(self, error);
}

static void give_up(gp_pm_channel *self, gp_cuda_error *error)
{
    error->device = self->device;
    gp_recorder_note_error(self->spec->recorder, error);
    gp_pm_sampler_close(self->sampler);
    self->state = GP_CHANNEL_FAILED;
}

static bool open_sampler(gp_pm_channel *self, gp_refusal *refusal)
{
    const gp_settings *settings = self->spec->settings;
    gp_device_resources *resources = &self->spec->resources->devices[self->device];
    gp_pm_sampler *sampler = self->sampler = &resources->sampler;

    if (!gp_resources_plan(self->spec->resources, settings, self->device, refusal) ||
        !gp_pm_sampler_open(sampler, self->device, gp_plan_counters(resources->plan),
                            settings->sample_interval_ns, &refusal->error))
        return false;

    self->sampling = (gp_sampling){sampler->interval_ns, sampler->lasting_interval_ns,
                                   .burst_ns = gp_pm_sampler_burst_ns(sampler)};
    if (!gp_pm_series_init(&self->series, resources->plan, sampler->interval_ns) ||
        !(self->values = calloc(self->series.width, sizeof *self->values)) ||
        !(self->estimator = gp_estimator_new(self->series.counters, self->series.width))) {
        refusal->error = (gp_cuda_error){
            .attempt = GP_ATTEMPT_ALLOCATE, .call = "malloc", .device = self->device};
        return false;
    }

    /* A refusal shows only at the first start. */
    return sampler->has_ever_started ||
           (start(self, &refusal->error) && stop(self, &refusal->error));
}

bool gp_pm_channel_open(gp_pm_channel *channel, gp_refusal *refusal)
{
    bool works = open_sampler(channel, refusal);

    channel->state = works ? GP_CHANNEL_READY : GP_CHANNEL_FAILED;
    gp_exit_guard_renew(GP_AFTER_COUNTING);
    return works;
}

bool gp_pm_channel_start(gp_pm_channel *channel, gp_refusal *refusal)
{
    bool works = start(channel, &refusal->error);

    if (works) {
        let_sample_end(channel);
        channel->has_started = true;
    }
    channel->state = works ? GP_CHANNEL_SAMPLING : GP_CHANNEL_FAILED;
    return works;
}

void gp_pm_channel_clear(gp_pm_channel *channel)
{
    free(channel->values);
    clear_inbox(&channel->inbox);
    gp_estimator_free(channel->estimator);
    gp_pm_series_clear(&channel->series);
    gp_rates_clear(&channel->rates);
}

/*
 * Bursts are too few to spend on work that the filters leave out, so the next selected launch
 * starts the sampler. One that was closed cannot rest: that launch would wait for it to open.
 */
static bool may_rest(const gp_pm_channel *self)
{
    return gp_sampling_has_bursts(&self->sampling) && !self->was_wanted && self->sampler->object &&
           gp_criteria_filter(&self->spec->settings->criteria);
}

/* Decodes, if need be with the sampler stopped. Returns whether it has been started anew. */
static bool empty_buffer(gp_pm_channel *self, bool must_stop)
{
    gp_cuda_error error;
    bool works = must_stop ? stop(self, &error) : decode(self, &error);

    if (works && self->sampler->started)
        return false;
    if (works && may_rest(self)) {
        self->state = GP_CHANNEL_READY;
        return false;
    }
    if (works && start(self, &error))
        return true;
    give_up(self, &error);
    return false;
}

/*
 * Decoding can fall behind at any interval, as on a host with too few cores. A gap then costs less
 * than the memory for a whole burst, and the stop's wait for it.
 */
static uint64_t longest_lag_ns(const gp_pm_channel *self)
{
    uint64_t burst_ns = self->sampling.burst_ns;

    return gp_sampling_has_bursts(&self->sampling)
               ? burst_ns
               : GP_MIN(burst_ns, GP_MAX(burst_ns / 4, GP_SECOND / 4));
}

uint64_t gp_pm_channel_tend(gp_pm_channel *channel)
{
    uint64_t lag_ns = longest_lag_ns(channel);
    bool is_full = gp_clock_now() > channel->sampler->pending_since_ns + lag_ns;

    if (is_full || !gp_sampling_has_bursts(&channel->sampling))
        empty_buffer(channel, is_full);
    return lag_ns / 16;
}

void gp_pm_channel_catch_up(gp_pm_channel *channel)
{
    let_sample_end(channel);
    if (empty_buffer(channel, gp_sampling_has_bursts(&channel->sampling)))
        let_sample_end(channel);
}

void gp_pm_channel_stop(gp_pm_channel *channel)
{
    gp_cuda_error error;

    let_sample_end(channel);
    if (stop(channel, &error))
        channel->state = GP_CHANNEL_READY;
    else
        give_up(channel, &error);
}
