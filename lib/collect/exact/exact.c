/* The collector of exact counters, apart from what it does around each launch. */
#include "collect/exact/exact.h"

#include "base/clock.h"
#include "collect/exit_guard.h"
#include "cuda/activity.h"
#include "cuda/callers.h"
#include "cuda/stream_captures.h"

static gpuprof_status create(const gp_collector_spec *spec, void **data)
{
    gp_exact *self = *data = calloc(1, sizeof *self);

    if (!self)
        return gp_out_of_memory();
    self->spec = spec;
    self->step_lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    self->trial_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    self->tracing_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    self->step_trace.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    self->refusal_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (size_t i = 0; i < GP_MAX_DEVICES; i++) {
        self->devices[i].lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        self->devices[i].spec = spec;
        self->devices[i].resources = &spec->resources->devices[i];
    }
    return gp_hazards_new(spec, &self->hazards);
}

static void free_exact(void *data)
{
    gp_exact *self = data;

    for (size_t i = 0; i < GP_MAX_DEVICES; i++) {
        free(self->devices[i].state);
        free(self->devices[i].values);
        gp_array_clear(&self->devices[i].passed_over);
        gp_nodes_clear(&self->devices[i].nodes);
        gp_averages_clear(&self->devices[i].averages);
    }
    gp_step_trace_clear(&self->step_trace);
    gp_hazards_free(self->hazards);
    free(self);
}

bool gp_exact_goes_by_steps(const gp_exact *exact, const gp_exact_device *device)
{
    if (device->strategy)
        return device->strategy == &gp_by_steps;
    return exact->stepping ||
           (exact->spec->settings->replay == GP_REPLAY_STEPS && device->resources->passes > 1);
}

bool gp_exact_equip(gp_exact *exact, int ordinal, gp_refusal *refusal)
{
    const gp_settings *settings = exact->spec->settings;
    gp_exact_device *device = &exact->devices[ordinal];

    if (device->strategy)
        return true;
    if (!gp_resources_plan(exact->spec->resources, settings, ordinal, refusal))
        return false;

    const gp_counters *counters = gp_exact_device_counters(device);
    bool by_steps = gp_exact_goes_by_steps(exact, device);
    const gp_strategy *strategy = by_steps ? &gp_by_steps : &gp_batched;
    free(device->state); /* of an attempt that ran out of memory */
    free(device->values);
    device->state = calloc(1, strategy->state_size);
    device->values = calloc(2 * (counters->names.count + 1), sizeof *device->values);
    if (!device->state || !device->values) {
        refusal->error =
            (gp_cuda_error){.attempt = GP_ATTEMPT_ALLOCATE, .call = "calloc", .device = ordinal};
        return false;
    }
    device->error_bounds = device->values + counters->names.count + 1;
    device->step_trace = by_steps && settings->extrapolate ? &exact->step_trace : NULL;
    device->strategy = strategy;
    device->evicts = settings->cold && !exact->spec->is_measure && !gp_exact_device_replays(device);
    if (by_steps)
        exact->stepping = true;
    else
        exact->counts_in_batches = true;
    return true;
}

void gp_exact_note_refusal(gp_exact *exact, const gp_refusal *refusal)
{
    pthread_mutex_lock(&exact->refusal_lock);
    if (!exact->was_refused)
        exact->refusal = *refusal;
    exact->was_refused = true;
    pthread_mutex_unlock(&exact->refusal_lock);
}

/* Finds out now whether the context can count, at the cost of a start and a stop, if it is idle. */
static bool try_counting(gp_exact *self, const gp_context *context, gp_refusal *refusal)
{
    gp_exact_device *device = &self->devices[context->device];
    gp_range_profiler *range_profiler = &device->resources->range_profiler;

    /* One that is open holds the counters already. */
    if (range_profiler->object && gp_context_is_alive(&range_profiler->spec.context))
        return true;
    if (!gp_exact_equip(self, context->device, refusal))
        return false;
    if (gp_stream_captures_are_open() || gp_stream_captures_hold_legacy_stream() ||
        !gp_exact_device_await_idle(device, context, GP_LEGACY_STREAM))
        return true;

    gp_range_profiler_spec spec = {*context, gp_exact_device_counters(device), GP_METHOD_PUSHED, 1,
                                   SIZE_MAX};
    bool works = gp_range_profiler_open(range_profiler, &spec, &refusal->error) &&
                 gp_range_profiler_start(range_profiler, &refusal->error);
    gp_range_profiler_close(range_profiler);
    gp_exit_guard_renew(GP_AFTER_COUNTING);
    return works;
}

bool gp_exact_trace_first_step(gp_exact *exact, const gp_context *context, gp_refusal *refusal)
{
    gp_cuda_error error;

    if (exact->trial == GP_UNTRIED && !exact->has_tried_at_start &&
        !try_counting(exact, context, refusal))
        return false;
    exact->trial = GP_WORKS;
    exact->devices[context->device].traced_context = *context;
    if (exact->has_tried_tracing)
        return true;

    pthread_mutex_lock(&exact->tracing_lock);
    if (!exact->has_tried_tracing && !exact->counts_in_batches &&
        !gp_step_trace_start(&exact->step_trace, &error))
        gp_recorder_note_error(exact->spec->recorder, &error);
    exact->has_tried_tracing = true;
    pthread_mutex_unlock(&exact->tracing_lock);
    return true;
}

/* A launch that has not ended by now gets no duration. No launch is in progress. */
static void end_trace(gp_exact *self)
{
    bool has_waited = true;
    gp_cuda_error error;

    for (gp_exact_device *device = self->devices;
         self->step_trace.is_on && device < self->devices + GP_MAX_DEVICES; device++) {
        pthread_mutex_lock(&device->lock);
        if (gp_stream_captures_are_open())
            has_waited = false;
        else if (device->traced_context.handle && gp_context_is_alive(&device->traced_context))
            gp_exact_device_await_idle(device, &device->traced_context, GP_LEGACY_STREAM);
        pthread_mutex_unlock(&device->lock);
    }

    /* Asking whether the GPU is idle would break a stream capture. Waiting for records does not. */
    if (!has_waited)
        gp_activity_drain(self->spec->settings->max_wait_ns);
    if (gp_step_trace_stop(&self->step_trace, &error))
        return;

    /* Tracing may still be on, and would spoil the counts. */
    gp_recorder_note_error(self->spec->recorder, &error);
    for (gp_exact_device *device = self->devices; device < self->devices + GP_MAX_DEVICES;
         device++) {
        pthread_mutex_lock(&device->lock);
        device->broken = true;
        pthread_mutex_unlock(&device->lock);
    }
}

/* Learns what can be learnt of the counters without touching a device that the program has not. */
static bool start(void *data, gp_refusal *refusal)
{
    gp_exact *self = data;
    const gp_settings *settings = self->spec->settings;
    bool works = gp_cupti_load_counters(&refusal->error);
    gp_context context;

    /* A graph launch that began before we subscribed has to be out of the way of the counters. */
    gp_callers_let_any_run();
    if (works && gp_current_context_is_wanted(settings, &context)) {
        self->has_tried_at_start = settings->strict;
        works = settings->strict
                    ? try_counting(self, &context, refusal)
                    : gp_resources_plan(self->spec->resources, settings, context.device, refusal);
    }
    if (!works) {
        gp_exact_note_refusal(self, refusal);
        self->trial = GP_REFUSED;
    }
    return works;
}

/* A capture by steps is never resumed, so only the stop has closed a device. */
static bool resume(void *data, gp_refusal *refusal)
{
    gp_exact *self = data;

    (void)refusal;
    for (size_t i = 0; i < GP_MAX_DEVICES; i++)
        self->devices[i].closed = false;
    return true;
}

void gp_exact_pause(gp_exact *exact, bool for_good)
{
    for (gp_exact_device *device = exact->devices; device < exact->devices + GP_MAX_DEVICES;
         device++) {
        pthread_mutex_lock(&device->lock);
        if (device->strategy)
            device->strategy->pause(device);
        if (for_good)
            gp_exact_device_end_automatic_ranges(device);
        device->closed |= for_good;
        pthread_mutex_unlock(&device->lock);
    }
}

/*
 * Another thread may have started the counters since the last run, and a reset may launch graphs.
 */
static void rest_between_runs(gp_exact *self)
{
    self->is_paused = true;
    for (gp_exact_device *device = self->devices; device < self->devices + GP_MAX_DEVICES;
         device++) {
        pthread_mutex_lock(&device->lock);
        gp_exact_device_end_automatic_ranges(device);
        pthread_mutex_unlock(&device->lock);
    }
}

/* Collects what was counted in a context, and lets go of it. */
static void release_context(gp_exact *self, const void *handle)
{
    for (gp_exact_device *device = self->devices; device < self->devices + GP_MAX_DEVICES;
         device++) {
        pthread_mutex_lock(&device->lock);
        if (device->resources->range_profiler.spec.context.handle == handle) {
            if (device->strategy)
                device->strategy->finish(device);
            gp_range_profiler_close(&device->resources->range_profiler);

            /* The first step's launches are accounted for, and would be taken for new ones. */
            device->closed |= gp_recorder_first_step_done(self->spec->recorder);
        }
        pthread_mutex_unlock(&device->lock);
    }
}

/* The counters stop while launches are still heard, since one that is not would take a range. */
static void notice(void *data, const gp_notice *notice)
{
    gp_exact *self = data;

    if (notice->occasion == GP_ON_PINNING)
        gp_hazards_note_pinning(self->hazards);
    else if (notice->occasion == GP_ON_CONTEXT_END)
        release_context(self, notice->handle);
    else if (notice->occasion == GP_ON_INSTANTIATION)
        gp_exact_hear_instantiation(self, notice->handle);
    else if (notice->occasion == GP_ON_PAUSE)
        rest_between_runs(self);
    else if (notice->occasion == GP_ON_RUN)
        self->is_paused = false;
    else
        gp_exact_pause(self, notice->occasion == GP_ON_STOP);
}

/* Nothing was counted by steps so far, so the next step may be the first. */
static void postpone_first_step(gp_exact *self)
{
    for (gp_exact_device *device = self->devices; device < self->devices + GP_MAX_DEVICES;
         device++) {
        pthread_mutex_lock(&device->lock);
        device->passed_over.count = 0;
        pthread_mutex_unlock(&device->lock);
    }
}

static uint64_t step(void *data)
{
    gp_exact *self = data;
    uint64_t steps_left = 0;

    if (!self->stepping || self->trial == GP_REFUSED) {
        postpone_first_step(self);
        return 0;
    }

    pthread_rwlock_wrlock(&self->step_lock);
    end_trace(self);
    gp_ranges_freeze();
    gp_recorder_rewind(self->spec->recorder);
    for (gp_exact_device *device = self->devices;
         !self->steps_done && device < self->devices + GP_MAX_DEVICES; device++) {
        pthread_mutex_lock(&device->lock);
        uint64_t needed = device->strategy ? device->strategy->step(device) : 0;
        steps_left = GP_MAX(steps_left, needed);

        /* All of its first step is lost already. */
        device->closed |= !device->strategy && device->passed_over.count;
        pthread_mutex_unlock(&device->lock);
    }
    self->steps_done = steps_left == 0;
    pthread_rwlock_unlock(&self->step_lock);
    return steps_left;
}

static void finish(const gp_exact *self, gp_exact_device *device)
{
    const gp_range_profiler *range_profiler = &device->resources->range_profiler;

    if (device->strategy)
        device->strategy->finish(device);

    /* Between captures nobody would hear of the context's end, which must find it closed. */
    if (range_profiler->is_spent ||
        (range_profiler->object && !gp_context_is_primary(&range_profiler->spec.context)))
        gp_resources_release(self->spec->resources, (int)(device - self->devices),
                             self->spec->settings->max_wait_ns);
}

/* A launch holds its device until its kernel has ended, and a snapshot waits only for max_wait. */
static bool lock_for_cut(const gp_exact *self, gp_exact_device *device, const gp_cut *cut)
{
    if (cut->is_last)
        return pthread_mutex_lock(&device->lock) == 0;

    uint64_t max_wait_ns = self->spec->settings->max_wait_ns;
    uint64_t waited_ns = gp_clock_now() - cut->until_ns;
    uint64_t deadline_ns =
        gp_clock_read(CLOCK_REALTIME) + max_wait_ns - GP_MIN(waited_ns, max_wait_ns);
    struct timespec deadline = {(time_t)(deadline_ns / GP_SECOND), (long)(deadline_ns % GP_SECOND)};
    return pthread_mutex_timedlock(&device->lock, &deadline) == 0;
}

static void drain(void *data, const gp_cut *cut, gp_outcome *outcome)
{
    gp_exact *self = data;
    gp_cuda_error error;

    if (cut->is_last && !gp_step_trace_stop(&self->step_trace, &error))
        gp_recorder_note_error(self->spec->recorder, &error);
    for (gp_exact_device *device = self->devices; device < self->devices + GP_MAX_DEVICES;
         device++) {
        if (!lock_for_cut(self, device, cut)) {
            outcome->pending_work++;
            outcome->has_evicted |= device->was_cold;
            continue;
        }
        if (cut->is_last)
            finish(self, device);
        else if (device->strategy)
            outcome->pending_work += device->strategy->catch_up(device);
        device->was_cold =
            self->trial != GP_REFUSED && (device->evicts || gp_exact_device_replays(device));
        outcome->has_evicted |= device->was_cold;
        pthread_mutex_unlock(&device->lock);
    }
    outcome->has_counters |= self->trial == GP_WORKS;
    if (self->was_refused)
        outcome->refusal = &self->refusal;
}

const gp_collector gp_exact_collector = {
    .hears = GP_ON_LAUNCH | GP_ON_STREAM_CAPTURE | GP_ON_PINNING | GP_ON_CONTEXT_END | GP_ON_STOP |
             GP_ON_INSTANTIATION | GP_ON_PAUSE | GP_ON_RUN,
    .create = create,
    .start = start,
    .resume = resume,
    .before = gp_exact_before,
    .after = gp_exact_after,
    .notice = notice,
    .step = step,
    .drain = drain,
    .free = free_exact,
};
