/*
 * The collector of PM samples. A thread of its own empties the samplers' buffers, and lets the
 * tracer's records pass once their samples have arrived, each with its share of them.
 */
#include "base/clock.h"
#include "base/thread.h"
#include "collect/pm_sampling/pm_channel.h"
#include "collect/trace/trace.h"
#include "cuda/activity.h"

enum {
    POLL_NS = 1000000,
    ROUND_NS = 20000000,        /* at most */
    NEIGHBOURS_NS = 100000000,  /* a record waits this long for those that share its samples */
    LONGEST_HOLD_NS = 10000000, /* a snapshot holds launches back so long for the queue to empty */
    MOST_SAMPLES = 1 << 18,
    USUAL_BACKLOG = 1 << 15,
    MOST_BACKLOG = 4 * USUAL_BACKLOG, /* records then wait no longer for those that CUPTI holds */
};

typedef struct pm_thread {
    const gp_collector_spec *spec;
    gp_tracer *tracer;
    pthread_t thread;
    bool has_thread;
    atomic_bool is_stopping;

    pthread_mutex_t opening_lock; /* for the channels that are not yet sampling, and for `wake` */
    pthread_cond_t wake;
    pthread_mutex_t series_lock; /* for the others */
    bool has_every_sample;
    uint64_t delivered_ns; /* work that has run since then may be unknown so far */
    gp_pm_channel channels[GP_MAX_DEVICES];
} pm_thread;

/* Whether the device is being sampled, or cannot be. */
static bool is_settled(const pm_thread *self, int device)
{
    return device >= 0 && device < GP_MAX_DEVICES &&
           self->channels[device].state >= GP_CHANNEL_SAMPLING;
}

/* NULL for a device that was never sampled. */
static gp_pm_series *series_of(pm_thread *self, int device)
{
    return is_settled(self, device) && self->channels[device].series.plan
               ? &self->channels[device].series
               : NULL;
}

static void mark(void *data, gp_staged *staged)
{
    pm_thread *self = data;
    const gp_record *work = &staged->entry.record;
    gp_pm_series *series = series_of(self, work->device);

    if (!series || staged->is_marked || !work->is_timed)
        return;
    staged->is_marked =
        self->has_every_sample || gp_record_end_ns(work) <= gp_pm_series_horizon(series);
    if (staged->is_marked)
        gp_pm_series_mark(series, work->start_ns, gp_record_end_ns(work),
                          work->kind == GP_RECORD_KERNEL);
}

static const gp_plan *read_share(void *data, const gp_record *launch, gp_reading *reading)
{
    pm_thread *self = data;
    gp_pm_series *series = series_of(self, launch->device);

    if (series &&
        gp_pm_series_estimate(series, launch->start_ns, gp_record_end_ns(launch), reading)) {
        if (gp_record_end_ns(launch) > self->delivered_ns)
            gp_pm_series_doubt(series, reading);
        return series->plan;
    }

    /* A device that was refused has a finding of its own. */
    if (series || !is_settled(self, launch->device)) {
        gp_recorder_tally(self->spec->recorder, GP_TALLY_UNSAMPLED_LAUNCHES, 1);
        reading->reason = GPUPROF_REASON_LOST;
    }
    return NULL;
}

/* Up to when every device's samples have arrived. */
static uint64_t sample_horizon(pm_thread *self)
{
    uint64_t horizon_ns = gp_clock_now();

    for (gp_pm_channel *channel = self->channels; channel < self->channels + GP_MAX_DEVICES;
         channel++) {
        if (channel->state == GP_CHANNEL_SAMPLING)
            horizon_ns = GP_MIN(horizon_ns, gp_pm_series_horizon(&channel->series));
    }
    return horizon_ns;
}

static bool is_crowded(const gp_pm_channel *channel)
{
    return channel->state == GP_CHANNEL_SAMPLING && channel->series.samples.count >= MOST_SAMPLES;
}

/* Lets records pass whose samples have arrived, before those samples lose their detail. */
static void bound_memory(pm_thread *self)
{
    size_t backlog = gp_tracer_backlog(self->tracer);
    bool is_any_crowded = false;

    for (gp_pm_channel *channel = self->channels; channel < self->channels + GP_MAX_DEVICES;
         channel++)
        is_any_crowded |= is_crowded(channel);
    if (!is_any_crowded && backlog < USUAL_BACKLOG)
        return;

    /* A quiet thread's buffer would never fill, and its work shares these samples. */
    gp_activity_flush();

    uint64_t horizon_ns = GP_MAX(sample_horizon(self), NEIGHBOURS_NS) - NEIGHBOURS_NS;
    self->delivered_ns = gp_activity_horizon();
    gp_tracer_settle(self->tracer,
                     backlog < MOST_BACKLOG ? GP_MIN(horizon_ns, self->delivered_ns) : horizon_ns);
    for (gp_pm_channel *channel = self->channels; channel < self->channels + GP_MAX_DEVICES;
         channel++) {
        if (is_crowded(channel))
            gp_pm_series_coarsen(&channel->series);
    }
}

/* Returns how soon the next round is due. */
static uint64_t make_round(pm_thread *self)
{
    uint64_t rest_ns = ROUND_NS;

    pthread_mutex_lock(&self->series_lock);
    for (gp_pm_channel *channel = self->channels; channel < self->channels + GP_MAX_DEVICES;
         channel++) {
        uint64_t due_ns = !self->is_stopping && channel->state == GP_CHANNEL_SAMPLING
                              ? gp_pm_channel_tend(channel)
                              : ROUND_NS;
        rest_ns = GP_MIN(rest_ns, due_ns);
    }
    bound_memory(self);
    pthread_mutex_unlock(&self->series_lock);
    return rest_ns;
}

static void *run_thread(void *data)
{
    pm_thread *self = data;

    for (uint64_t rest_ns = ROUND_NS; !self->is_stopping; rest_ns = make_round(self)) {
        struct timespec deadline = gp_clock_deadline(rest_ns);

        pthread_mutex_lock(&self->opening_lock);
        if (!self->is_stopping)
            pthread_cond_timedwait(&self->wake, &self->opening_lock, &deadline);
        pthread_mutex_unlock(&self->opening_lock);
    }
    return NULL;
}

static void end_thread(pm_thread *self)
{
    pthread_mutex_lock(&self->opening_lock);
    self->is_stopping = true;
    pthread_cond_signal(&self->wake);
    pthread_mutex_unlock(&self->opening_lock);
    if (self->has_thread)
        pthread_join(self->thread, NULL);
    self->has_thread = false;
}

/* The thread runs even if no device can be sampled, since the records wait for it. */
static gpuprof_status create(const gp_collector_spec *spec, void **data)
{
    pm_thread *self = *data = calloc(1, sizeof *self);

    if (!self)
        return gp_out_of_memory();
    self->spec = spec;
    self->tracer = gp_trace_find_tracer(spec);
    self->opening_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    self->series_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    gp_thread_condition_init(&self->wake);
    for (int device = 0; device < GP_MAX_DEVICES; device++) {
        self->channels[device].spec = spec;
        self->channels[device].device = device;
    }
    gp_tracer_set_join(self->tracer, &(gp_join){self, mark, read_share});

    /* An earlier exact capture may have had to leave its hold on the counters behind. */
    gp_resources_release_leftovers(spec->settings->max_wait_ns);
    self->has_thread = gp_thread_start(&self->thread, run_thread, self);
    return self->has_thread ? GPUPROF_OK : gp_out_of_memory();
}

static void free_pm_thread(void *data)
{
    pm_thread *self = data;

    end_thread(self);
    for (gp_pm_channel *channel = self->channels; channel < self->channels + GP_MAX_DEVICES;
         channel++)
        gp_pm_series_clear(&channel->series);
    free(self);
}

static bool cover(pm_thread *self, int device, bool at_once, gp_refusal *refusal)
{
    pthread_mutex_lock(&self->opening_lock);
    bool works = gp_pm_channel_cover(&self->channels[device], at_once, refusal);
    pthread_cond_signal(&self->wake);
    pthread_mutex_unlock(&self->opening_lock);
    return works;
}

/* Opens the sampler of the device that the program uses already, and touches no other. */
static bool start(void *data, gp_refusal *refusal)
{
    pm_thread *self = data;
    gp_context context;

    return gp_cupti_load_counters(&refusal->error) &&
           (!gp_current_context_is_wanted(self->spec->settings, &context) ||
            cover(self, context.device, false, refusal));
}

static void start_sampling(pm_thread *self, int device)
{
    uint64_t since_ns = gp_clock_now();
    gp_refusal refusal = {0};

    if (!cover(self, device, true, &refusal))
        gp_collectors_fall_back(self->spec->collectors, &refusal);
    gp_recorder_add_pause(self->spec->recorder, since_ns, gp_clock_now());
}

static bool must_wait(const gp_pm_channel *channel)
{
    uint64_t change_at_ns = channel->change_at_ns;

    return channel->is_held || (change_at_ns && gp_clock_now() > change_at_ns);
}

static gp_claim before(void *data, gp_call *call)
{
    pm_thread *self = data;
    int device = call->context.device;

    if (!is_settled(self, device) && gp_device_is_wanted(self->spec->settings, device))
        start_sampling(self, device);
    if (!is_settled(self, device))
        return GP_IGNORES;

    gp_pm_channel *channel = &self->channels[device];
    for (channel->launches_in_progress++; must_wait(channel); channel->launches_in_progress++) {
        uint64_t since_ns = gp_clock_now();

        channel->launches_in_progress--;
        while (must_wait(channel))
            gp_clock_sleep(POLL_NS);
        gp_recorder_add_pause(self->spec->recorder, since_ns, gp_clock_now());
    }
    return GP_WATCHES;
}

static void after(void *data, const gp_call *call)
{
    ((pm_thread *)data)->channels[call->context.device].launches_in_progress--;
}

/* Holds the device's launches back. False if its work has not ended soon after. */
static bool hold_until_idle(gp_pm_channel *channel)
{
    channel->is_held = true;
    for (uint64_t since_ns = gp_clock_now();; gp_clock_back_off(since_ns)) {
        if (channel->launches_in_progress == 0) {
            uint64_t flushed_ns = gp_clock_now();
            gp_activity_flush();
            if (gp_activity_horizon() >= flushed_ns)
                return true;
        }
        if (gp_clock_now() - since_ns >= LONGEST_HOLD_NS)
            return false;
    }
}

/* A burst must stop to be decoded. Work that ran meanwhile would have no samples, so then it goes
 * on. */
static void catch_up(gp_pm_channel *channel)
{
    if (!gp_pm_channel_is_in_burst(channel) || hold_until_idle(channel))
        gp_pm_channel_catch_up(channel);
    channel->is_held = false;
}

/* Records wait for those that CUPTI still holds, unless all of that is work that was left out. */
static void settle_for_snapshot(pm_thread *self, const gp_cut *cut)
{
    uint64_t sampled_ns = sample_horizon(self);
    bool may_wait_for_ever = self->delivered_ns < cut->until_ns &&
                             gp_criteria_filter(&self->spec->settings->criteria) &&
                             !gp_tracer_awaits_records(self->tracer);

    gp_tracer_settle(self->tracer,
                     may_wait_for_ever ? sampled_ns : GP_MIN(sampled_ns, self->delivered_ns));
}

static void drain(void *data, const gp_cut *cut, gp_outcome *outcome)
{
    pm_thread *self = data;
    uint64_t delivered_ns = gp_activity_horizon();

    if (cut->is_last)
        end_thread(self);
    pthread_mutex_lock(&self->series_lock);
    for (gp_pm_channel *channel = self->channels; channel < self->channels + GP_MAX_DEVICES;
         channel++) {
        if (channel->state == GP_CHANNEL_SAMPLING)
            (cut->is_last ? gp_pm_channel_stop : catch_up)(channel);
        if (!series_of(self, channel->device))
            continue;
        outcome->has_counters = true;
        if (channel->was_lengthened)
            outcome->lengthened_interval_ns = channel->interval_ns;
    }

    /* At the stop the tracer settles every record, once it has them all. */
    self->has_every_sample = cut->is_last;
    self->delivered_ns = cut->is_last ? UINT64_MAX : delivered_ns;
    if (!cut->is_last)
        settle_for_snapshot(self, cut);
    pthread_mutex_unlock(&self->series_lock);
}

static bool add_tracks(void *data, uint64_t start_ns, gpuprof_report *report)
{
    pm_thread *self = data;
    bool added = true;

    pthread_mutex_lock(&self->series_lock);
    for (int device = 0; added && device < GP_MAX_DEVICES; device++) {
        gp_pm_series *series = series_of(self, device);
        added = !series || gp_pm_series_add_tracks(series, gp_device_get(device), start_ns, report);
    }
    pthread_mutex_unlock(&self->series_lock);
    return added;
}

const gp_collector gp_pm_sampling_collector = {
    .hears = GP_ON_LAUNCH,
    .create = create,
    .start = start,
    .before = before,
    .after = after,
    .drain = drain,
    .add_to_report = add_tracks,
    .free = free_pm_thread,
};
