/*
 * Decoding a sample takes longer than a short interval does. So a capture begins with a burst at
 * a short interval, which is decoded when it ends, and goes on at one that decoding can follow.
 */
#include "collect/pm_sampling/pm_thread.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/thread.h"
#include "collect/exit_guard.h"
#include "collect/pm_sampling/pm_series.h"
#include "cuda/activity.h"

enum {
    BURST_INTERVAL_NS = 20000,
    POLL_NS = 1000000,
    ROUND_NS = 20000000,       /* at most */
    NEIGHBOURS_NS = 100000000, /* a record waits this long for those that share its samples */
    MOST_SAMPLES = 1 << 18,
    MOST_BACKLOG = 1 << 15,
};

typedef enum channel_state {
    UNTRIED,
    WAITING, /* for the first launch */
    SAMPLING,
    FAILED, /* what was sampled before stays */
} channel_state;

/* Once it is sampling only the thread touches it, and then the one that stops the capture. */
typedef struct channel {
    atomic_int state;
    _Atomic uint64_t change_at_ns; /* launches wait from then on, until it is 0 */
    gp_pm_sampler *sampler;
    uint64_t interval_ns;
    gp_pm_series samples;
} channel;

struct gp_pm_thread {
    gp_recorder *recorder;
    gp_resources *resources;
    gp_tracer *tracer;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    pthread_t thread;
    bool has_thread;
    atomic_bool stopping;
    atomic_bool has_every_sample;
    channel channels[GP_MAX_DEVICES];
};

gp_pm_thread *gp_pm_thread_new(gp_recorder *recorder, gp_resources *resources)
{
    gp_pm_thread *self = calloc(1, sizeof *self);

    if (self) {
        self->recorder = recorder;
        self->resources = resources;
        self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        gp_thread_condition_init(&self->wake);
    }
    return self;
}

void gp_pm_thread_free(gp_pm_thread *sampling)
{
    for (size_t device = 0; sampling && device < GP_MAX_DEVICES; device++)
        gp_pm_series_clear(&sampling->channels[device].samples);
    free(sampling);
}

/* NULL for a device that was never sampled. */
static gp_pm_series *samples_of(gp_pm_thread *self, int device)
{
    if (!gp_pm_thread_has_settled(self, device))
        return NULL;
    return self->channels[device].samples.plan ? &self->channels[device].samples : NULL;
}

static void mark(void *data, gp_traced *traced)
{
    gp_pm_thread *self = data;
    gp_pm_series *samples = samples_of(self, traced->entry.device);

    if (!samples || traced->marked || !traced->end_ns)
        return;
    traced->marked = self->has_every_sample || traced->end_ns <= gp_pm_series_horizon(samples);
    if (traced->marked)
        gp_pm_series_mark(samples, traced->entry.start_ns, traced->end_ns,
                          traced->entry.symbol || traced->is_ours);
}

static const gp_plan *read_share(void *data, const gp_traced *traced, gp_reading *reading)
{
    gp_pm_thread *self = data;
    gp_pm_series *samples = samples_of(self, traced->entry.device);

    if (samples && gp_pm_series_estimate(samples, traced->entry.start_ns, traced->end_ns, reading))
        return samples->plan;

    /* A device that was refused has a finding of its own. */
    if (samples || !gp_pm_thread_has_settled(self, traced->entry.device)) {
        self->recorder->observed.unsampled_launches++;
        reading->reason = GPUPROF_REASON_LOST;
    }
    return self->recorder->plain_plan;
}

gp_join gp_pm_thread_join(gp_pm_thread *sampling)
{
    return (gp_join){sampling, mark, read_share};
}

/* The first sample after a start is of no use, and the last one before a stop is not taken. */
static void let_sample_end(const channel *sampled)
{
    gp_clock_sleep(2 * sampled->interval_ns);
}

static bool is_burst(const channel *sampled)
{
    return sampled->interval_ns < gp_pm_sampler_lasting_interval_ns(sampled->sampler);
}

static uint64_t end_of_burst(const channel *sampled)
{
    return sampled->sampler->pending_since_ns + gp_pm_sampler_burst_ns(sampled->sampler) * 3 / 4;
}

/* After an overflow the sampler is closed. */
static bool decode(channel *from, gp_cuda_error *error)
{
    gp_pm_series *samples = &from->samples;
    size_t count;
    bool overflowed;

    if (!gp_pm_sampler_decode(from->sampler, &count, &overflowed, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        uint64_t start_ns;
        uint64_t end_ns;
        if (!gp_pm_sampler_read(from->sampler, i, &start_ns, &end_ns, samples->values, error))
            return false;
        gp_pm_series_add(samples, start_ns, end_ns, samples->values);
    }
    if (count)
        gp_exit_guard_renew(GP_AFTER_EVALUATING);
    if (overflowed)
        gp_pm_sampler_close(from->sampler);
    return true;
}

static bool start(gp_pm_thread *self, channel *started, gp_cuda_error *error)
{
    return gp_pm_sampler_start(started->sampler, (int)(started - self->channels),
                               gp_plan_counters(started->samples.plan), started->interval_ns,
                               error);
}

static bool stop(channel *stopped, gp_cuda_error *error)
{
    return gp_pm_sampler_stop(stopped->sampler, error) && decode(stopped, error);
}

static void give_up(gp_pm_thread *self, channel *failed, gp_cuda_error *error)
{
    error->device = (int)(failed - self->channels);
    gp_recorder_note_fault(self->recorder, error);
    gp_pm_sampler_close(failed->sampler);
    failed->state = FAILED;
}

/* The sampler has to be opened anew. Launches wait, and those that are queued get time to end. */
static bool lengthen_interval(gp_pm_thread *self, channel *changed, gp_cuda_error *error)
{
    changed->interval_ns = 2 * gp_pm_sampler_lasting_interval_ns(changed->sampler);
    gp_clock_sleep(gp_pm_sampler_burst_ns(changed->sampler) / 8);
    bool works = stop(changed, error) && start(self, changed, error);
    let_sample_end(changed);
    changed->change_at_ns = 0;
    self->recorder->observed.lengthened_interval_ns = changed->interval_ns;
    return works;
}

/* Returns how soon it needs tending again. */
static uint64_t tend(gp_pm_thread *self, channel *tended)
{
    gp_pm_sampler *sampler = tended->sampler;
    uint64_t burst_ns = gp_pm_sampler_burst_ns(sampler);
    bool works = true;
    gp_cuda_error error;

    if (!is_burst(tended)) {
        works = decode(tended, &error) && (sampler->started || start(self, tended, &error));
    } else if (gp_clock_now() > end_of_burst(tended)) {
        works = self->recorder->settings->sample_interval_ns
                    ? stop(tended, &error) && start(self, tended, &error)
                    : lengthen_interval(self, tended, &error);
    }
    if (!works)
        give_up(self, tended, &error);
    return burst_ns / 32;
}

/* Lets records pass whose samples have arrived, before those samples lose their detail. */
static void bound_memory(gp_pm_thread *self)
{
    uint64_t horizon = gp_clock_now();
    bool crowded = false;

    for (size_t device = 0; device < GP_MAX_DEVICES; device++) {
        const channel *each = &self->channels[device];
        if (each->state == SAMPLING) {
            horizon = GP_MIN(horizon, gp_pm_series_horizon(&each->samples));
            crowded |= each->samples.taken.count >= MOST_SAMPLES;
        }
    }
    if (crowded)
        gp_activity_flush();
    if (crowded || gp_tracer_backlog(self->tracer) >= MOST_BACKLOG)
        gp_tracer_settle(self->tracer, GP_MAX(horizon, NEIGHBOURS_NS) - NEIGHBOURS_NS);
    for (size_t device = 0; crowded && device < GP_MAX_DEVICES; device++) {
        channel *each = &self->channels[device];
        if (each->state == SAMPLING && each->samples.taken.count >= MOST_SAMPLES)
            gp_pm_series_coarsen(&each->samples);
    }
}

static void *run_thread(void *data)
{
    gp_pm_thread *self = data;

    for (uint64_t rest_ns = ROUND_NS; !self->stopping;) {
        struct timespec deadline = gp_clock_deadline(rest_ns);

        pthread_mutex_lock(&self->lock);
        if (!self->stopping)
            pthread_cond_timedwait(&self->wake, &self->lock, &deadline);
        pthread_mutex_unlock(&self->lock);

        rest_ns = ROUND_NS;
        for (size_t device = 0; !self->stopping && device < GP_MAX_DEVICES; device++) {
            uint64_t due_ns = self->channels[device].state == SAMPLING
                                  ? tend(self, &self->channels[device])
                                  : ROUND_NS;
            rest_ns = GP_MIN(rest_ns, due_ns);
        }
        bound_memory(self);
    }
    return NULL;
}

bool gp_pm_thread_attach(gp_pm_thread *sampling, gp_tracer *tracer)
{
    sampling->tracer = tracer;
    sampling->has_thread = gp_thread_start(&sampling->thread, run_thread, sampling);
    return sampling->has_thread;
}

/* Most of the cost of opening, and any refusal, come with the first start. */
static bool open_channel(gp_pm_thread *self, int device, gp_refusal *refusal)
{
    const gp_settings *settings = self->recorder->settings;
    gp_device_resources *station = &self->resources->devices[device];
    channel *opened = &self->channels[device];

    if (!gp_resources_plan(self->resources, settings, device, refusal))
        return false;
    if (!gp_pm_series_init(&opened->samples, station->plan)) {
        refusal->error =
            (gp_cuda_error){.attempt = GP_ATTEMPT_ALLOCATE, .call = "malloc", .device = device};
        return false;
    }
    opened->sampler = &station->sampler;
    opened->interval_ns =
        settings->sample_interval_ns ? settings->sample_interval_ns : BURST_INTERVAL_NS;
    if (opened->sampler->interval_ns == opened->interval_ns)
        return true;
    return start(self, opened, &refusal->error) && stop(opened, &refusal->error);
}

bool gp_pm_thread_has_settled(gp_pm_thread *sampling, int device)
{
    return device >= 0 && device < GP_MAX_DEVICES && sampling->channels[device].state >= SAMPLING;
}

bool gp_pm_thread_cover(gp_pm_thread *sampling, int device, bool at_once, gp_refusal *refusal)
{
    channel *covered = &sampling->channels[device];
    bool works = true;

    pthread_mutex_lock(&sampling->lock);
    if (covered->state == UNTRIED && (works = open_channel(sampling, device, refusal)))
        covered->state = WAITING;
    if (covered->state == WAITING && at_once &&
        (works = start(sampling, covered, &refusal->error))) {
        if (is_burst(covered) && !sampling->recorder->settings->sample_interval_ns)
            covered->change_at_ns = end_of_burst(covered);
        let_sample_end(covered);
        covered->state = SAMPLING;
        pthread_cond_signal(&sampling->wake);
    }
    if (!works) {
        gp_pm_series_clear(&covered->samples);
        covered->state = FAILED;
    }
    pthread_mutex_unlock(&sampling->lock);
    gp_exit_guard_renew(GP_AFTER_COUNTING);
    return works;
}

void gp_pm_thread_await(gp_pm_thread *sampling, int device)
{
    uint64_t change_at_ns;

    while ((change_at_ns = sampling->channels[device].change_at_ns) &&
           gp_clock_now() > change_at_ns)
        gp_clock_sleep(POLL_NS);
}

bool gp_pm_thread_works(gp_pm_thread *sampling)
{
    for (int device = 0; device < GP_MAX_DEVICES; device++) {
        if (samples_of(sampling, device))
            return true;
    }
    return false;
}

void gp_pm_thread_stop(gp_pm_thread *sampling)
{
    pthread_mutex_lock(&sampling->lock);
    sampling->stopping = true;
    pthread_cond_signal(&sampling->wake);
    pthread_mutex_unlock(&sampling->lock);
    if (sampling->has_thread)
        pthread_join(sampling->thread, NULL);

    for (size_t device = 0; device < GP_MAX_DEVICES; device++) {
        channel *each = &sampling->channels[device];
        gp_cuda_error error;

        if (each->state != SAMPLING)
            continue;
        let_sample_end(each);
        if (!stop(each, &error))
            give_up(sampling, each, &error);
    }
    sampling->has_every_sample = true;
}

bool gp_pm_thread_add_tracks(gp_pm_thread *sampling)
{
    gp_recorder *recorder = sampling->recorder;

    for (int device = 0; device < GP_MAX_DEVICES; device++) {
        gp_pm_series *samples = samples_of(sampling, device);
        if (samples && !gp_pm_series_add_tracks(samples, gp_device_get(device),
                                                recorder->ranges.start_ns, recorder->report))
            return false;
    }
    return true;
}
