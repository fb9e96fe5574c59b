#include "collect/pm_sampling/pm_join.h"

#include "base/clock.h"
#include "collect/pm_sampling/pm_tracks.h"
#include "collect/trace/trace.h"
#include "cuda/activity.h"

enum {
    NEIGHBOURS_NS = 100000000, /* a record waits this long for those that share its samples */
    SETTLING_PERIOD_NS = 500000000,
    USUAL_BACKLOG = 1 << 15,          /* of records, or of one device's samples */
    MOST_BACKLOG = 4 * USUAL_BACKLOG, /* they then wait no longer for records that CUPTI holds */
};

/* NULL for a device that has not been sampled. */
static gp_pm_channel *channel_of(gp_pm_join *self, int device)
{
    return device >= 0 && device < GP_MAX_DEVICES && self->channels[device].has_started
               ? &self->channels[device]
               : NULL;
}

static void mark(void *data, gp_staged *staged)
{
    const gp_record *work = &staged->entry.record;
    gp_pm_channel *channel = channel_of(data, work->device);

    if (!channel || staged->is_marked || !work->is_timed)
        return;
    if (!staged->group)
        staged->group = gp_estimator_add_work(channel->estimator, &staged->entry);
    staged->is_marked = gp_pm_series_mark(&channel->series, work);
}

static const gp_plan *read_launch(void *data, const gp_staged *staged, gp_reading *reading,
                                  uint32_t *group)
{
    gp_pm_join *self = data;
    const gp_record *launch = &staged->entry.record;
    gp_pm_channel *channel = channel_of(self, launch->device);
    bool is_doubted = gp_record_end_ns(launch) > self->delivered_ns;

    if (!channel || !staged->group) {
        /* A device that was refused has a finding of its own. */
        if (launch->device < 0 || launch->device >= GP_MAX_DEVICES ||
            self->channels[launch->device].state != GP_CHANNEL_FAILED) {
            gp_recorder_tally(self->spec->recorder, GP_TALLY_UNSAMPLED_LAUNCHES, 1);
            reading->reason = GPUPROF_REASON_LOST;
        }
        return NULL;
    }
    if (!is_doubted && gp_pm_series_read_launch(&channel->series, launch, reading))
        return channel->series.plan;

    *group = staged->group;
    gp_estimator_want(channel->estimator, *group, launch->duration_ns, is_doubted);
    gp_recorder_tally(self->spec->recorder, GP_TALLY_LAUNCHES_BETWEEN_SAMPLES,
                      !gp_pm_series_covers(&channel->series, launch));
    return NULL;
}

void gp_pm_join_init(gp_pm_join *join, const gp_collector_spec *spec, gp_pm_channel *channels)
{
    *join = (gp_pm_join){spec, gp_trace_find_tracer(spec), channels, PTHREAD_MUTEX_INITIALIZER,
                         .last_settling_ns = gp_clock_now()};
    gp_tracer_set_join(join->tracer, &(gp_join){join, mark, read_launch});
}

/* Returns up to when every device's samples have arrived. */
static uint64_t take_samples(gp_pm_join *self)
{
    uint64_t horizon_ns = gp_clock_now();

    for (int device = 0; device < GP_MAX_DEVICES; device++) {
        gp_pm_channel *channel = channel_of(self, device);
        if (!channel)
            continue;

        bool is_sampling = channel->state == GP_CHANNEL_SAMPLING;
        gp_pm_channel_take_samples(channel);
        if (is_sampling)
            horizon_ns = GP_MIN(horizon_ns, gp_pm_series_horizon(&channel->series));
    }
    return horizon_ns;
}

static size_t backlog_of(gp_pm_join *self)
{
    size_t backlog = gp_tracer_backlog(self->tracer);

    for (int device = 0; device < GP_MAX_DEVICES; device++) {
        if (channel_of(self, device))
            backlog = GP_MAX(backlog, gp_estimator_backlog(self->channels[device].estimator));
    }
    return backlog;
}

static void let_records_pass(gp_pm_join *self, uint64_t horizon_ns)
{
    self->settled_ns = GP_MAX(self->settled_ns, horizon_ns);
    gp_tracer_settle(self->tracer, horizon_ns);
}

static void settle(gp_pm_join *self, uint64_t sampled_ns, bool is_urgent)
{
    /* A quiet thread's buffer would never fill, and its work shares these samples. */
    gp_activity_flush();
    self->delivered_ns = gp_activity_horizon();

    uint64_t unknown_since_ns = GP_MAX(self->delivered_ns, self->settled_ns);
    uint64_t horizon_ns = GP_MAX(sampled_ns, NEIGHBOURS_NS) - NEIGHBOURS_NS;
    if (!is_urgent)
        horizon_ns = GP_MIN(horizon_ns, self->delivered_ns);
    let_records_pass(self, horizon_ns);
    for (int device = 0; device < GP_MAX_DEVICES; device++) {
        gp_pm_channel *channel = channel_of(self, device);
        if (!channel)
            continue;
        gp_estimator_add_unknown_work(channel->estimator, unknown_since_ns, horizon_ns);
        gp_estimator_advance(channel->estimator, horizon_ns);
        gp_pm_series_coarsen(&channel->series, horizon_ns);
    }
    self->last_settling_ns = gp_clock_now();
}

void gp_pm_join_tend(gp_pm_join *join)
{
    pthread_mutex_lock(&join->lock);

    uint64_t sampled_ns = take_samples(join);
    size_t backlog = backlog_of(join);
    uint64_t period_ns = backlog < USUAL_BACKLOG ? SETTLING_PERIOD_NS : NEIGHBOURS_NS;
    if (gp_clock_now() - join->last_settling_ns >= period_ns)
        settle(join, sampled_ns, backlog >= MOST_BACKLOG);
    pthread_mutex_unlock(&join->lock);
}

/* Records wait for those that CUPTI still holds, unless all of that is work that was left out. */
static void settle_for_snapshot(gp_pm_join *self, const gp_cut *cut, uint64_t sampled_ns)
{
    bool may_wait_for_ever = self->delivered_ns < cut->until_ns &&
                             gp_criteria_filter(&self->spec->settings->criteria) &&
                             !gp_tracer_awaits_records(self->tracer);

    let_records_pass(self, may_wait_for_ever ? sampled_ns : GP_MIN(sampled_ns, self->delivered_ns));
}

void gp_pm_join_drain(gp_pm_join *join, const gp_cut *cut, uint64_t sampled_ns,
                      uint64_t delivered_ns)
{
    pthread_mutex_lock(&join->lock);
    take_samples(join);

    /* At the stop the tracer settles every record, once it has them all. */
    join->delivered_ns = cut->is_last ? UINT64_MAX : delivered_ns;
    if (cut->is_last)
        join->settled_ns = UINT64_MAX;
    else
        settle_for_snapshot(join, cut, sampled_ns);
    pthread_mutex_unlock(&join->lock);
}

void gp_pm_join_resume(gp_pm_join *join)
{
    pthread_mutex_lock(&join->lock);
    join->delivered_ns = join->settled_ns = join->last_settling_ns = gp_clock_now();
    for (int device = 0; device < GP_MAX_DEVICES; device++) {
        gp_pm_channel *channel = channel_of(join, device);
        if (!channel)
            continue;
        gp_estimator_advance(channel->estimator, join->settled_ns);
        gp_pm_series_coarsen(&channel->series, join->settled_ns);
    }
    pthread_mutex_unlock(&join->lock);
}

bool gp_pm_join_fit(gp_pm_join *join, gp_device_rates *rates)
{
    bool is_fitted = true;

    pthread_mutex_lock(&join->lock);
    for (int device = 0; is_fitted && device < GP_MAX_DEVICES; device++) {
        gp_pm_channel *channel = channel_of(join, device);
        if (!channel)
            continue;
        is_fitted = gp_estimator_fit(channel->estimator, join->settled_ns, &channel->rates);
        rates[device] = (gp_device_rates){channel->series.plan, &channel->rates};
    }
    pthread_mutex_unlock(&join->lock);
    return is_fitted;
}

bool gp_pm_join_add_tracks(gp_pm_join *join, uint64_t start_ns, gpuprof_report *report)
{
    bool added = true;

    pthread_mutex_lock(&join->lock);
    for (int device = 0; added && device < GP_MAX_DEVICES; device++) {
        gp_pm_channel *channel = channel_of(join, device);
        added =
            !channel || gp_pm_tracks_add(&channel->series, gp_device_get(device), start_ns, report);
    }
    pthread_mutex_unlock(&join->lock);
    return added;
}
