/*
 * The collector of PC samples, which runs beside the trace. Most launches only join the window of
 * their device. Before the others the sampler has to start or stop, which needs an idle GPU.
 */
#include "collect/pc_sampling/pc_collector.h"

#include "base/clock.h"
#include "base/hot.h"
#include "base/thread.h"
#include "collect/exit_guard.h"
#include "collect/left_samplers.h"
#include "collect/pc_sampling/pc_report.h"
#include "cuda/activity.h"
#include "cuda/launch_barrier.h"
#include "cuda/stream_captures.h"

/* An overflow also loses what was decoded and not read. */
#define READING_INTERVAL_NS (400 * GP_MILLISECOND)

/* What `after` has to finish. */
static _Thread_local struct {
    uint64_t paused_since_ns;
    bool holds_barrier;
} this_launch;

static void *run_reading(void *data)
{
    gp_pc_collector *self = data;

    for (;;) {
        struct timespec deadline = gp_clock_deadline(READING_INTERVAL_NS);

        pthread_mutex_lock(&self->sampler_lock);
        if (self->has_reader)
            pthread_cond_timedwait(&self->wake, &self->sampler_lock, &deadline);
        bool goes_on = self->has_reader;
        pthread_mutex_unlock(&self->sampler_lock);
        if (!goes_on)
            return NULL;
        for (int i = 0; i < GP_MAX_DEVICES; i++)
            gp_pc_device_read(self, &self->devices[i]);
    }
}

static bool start_reader(gp_pc_collector *self)
{
    self->has_reader = true;
    if (gp_thread_start(&self->reader, run_reading, self))
        return true;
    self->has_reader = false;
    return false;
}

static void end_reader(gp_pc_collector *self)
{
    pthread_mutex_lock(&self->sampler_lock);
    bool had_reader = self->has_reader;
    self->has_reader = false;
    pthread_cond_signal(&self->wake);
    pthread_mutex_unlock(&self->sampler_lock);
    if (had_reader)
        pthread_join(self->reader, NULL);
}

static gpuprof_status create(const gp_collector_spec *spec, void **data)
{
    gp_pc_collector *self = *data = calloc(1, sizeof *self);

    if (!self)
        return gp_out_of_memory();
    self->spec = spec;
    self->sampler_lock = self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    gp_thread_condition_init(&self->wake);
    for (int device = 0; device < GP_MAX_DEVICES; device++)
        self->devices[device].window = (gp_pc_window){&self->codes, .device = device};

    if (!start_reader(self))
        return gp_out_of_memory();
    return spec->settings->source_counts
               ? gp_collectives_new(&spec->settings->collectives, &self->collectives)
               : GPUPROF_OK;
}

static void free_collector(void *data)
{
    gp_pc_collector *self = data;

    end_reader(self);
    for (int i = 0; i < GP_MAX_DEVICES; i++)
        gp_pc_window_clear(&self->devices[i].window);
    gp_pc_profile_clear(&self->live);
    gp_pc_profile_clear(&self->last_cut);
    gp_pc_profile_clear(&self->earlier);
    gp_pc_codes_clear(&self->codes);
    gp_collectives_free(self->collectives);
    free(self);
}

static bool becomes_idle(const gp_pc_collector *self, const gp_context *context, void *stream)
{
    if (gp_stream_captures_are_open())
        return false;

    gp_idleness idleness = gp_resources_await_idle(self->spec->resources, context, stream,
                                                   self->spec->settings->max_wait_ns);
    gp_recorder_tally(self->spec->recorder, GP_TALLY_BROKEN_STREAM_CAPTURES,
                      idleness == GP_BROKE_STREAM_CAPTURE);
    return idleness == GP_IDLE;
}

/*
 * Closes the barrier, and says whether the context is idle behind it. The long wait for a stream's
 * queue comes first, since that work may need launches of other threads.
 */
static bool get_alone(const gp_pc_collector *self, const gp_context *context, void *stream)
{
    bool was_idle = becomes_idle(self, context, stream);

    return gp_launch_barrier_close(was_idle ? self->spec->settings->max_wait_ns : 0) && was_idle &&
           becomes_idle(self, context, NULL);
}

static bool close_others(gp_pc_collector *self, const gp_pc_device *own)
{
    for (int i = 0; i < GP_MAX_DEVICES; i++) {
        gp_pc_device *device = &self->devices[i];

        if (device == own || !device->sampler.buffers)
            continue;
        if (!becomes_idle(self, &device->sampler.context, NULL))
            return false;
        gp_pc_device_close(self, device);
    }
    return true;
}

/* Opens the sampler, unless it is open and sound. */
static bool make_ready(gp_pc_collector *self, gp_pc_device *device, const gp_context *context,
                       gp_refusal *refusal)
{
    if (device->is_broken)
        gp_pc_device_close(self, device);
    if (device->sampler.buffers || device->is_refused)
        return !device->is_refused;

    bool is_open = gp_pc_device_open(self, device, context, refusal);
    gp_exit_guard_renew(GP_AFTER_SAMPLING_PCS);
    return is_open;
}

/* Spares the first launch the wait. Asking for an idle GPU would break a stream capture. */
static bool start(void *data, gp_refusal *refusal)
{
    gp_pc_collector *self = data;
    const gp_settings *settings = self->spec->settings;
    gp_context context;

    gp_launch_barrier_arm();
    gp_hooks_hear_modules(GP_MODULES_LOADED);
    if (!gp_current_context_is_wanted(settings, &context) || gp_graph_was_ever_made())
        return true;

    gp_pc_device *device = &self->devices[context.device];
    bool is_wanted_at_once = !gp_criteria_filter(&settings->criteria) && !settings->source_counts;
    bool works = !get_alone(self, &context, GP_LEGACY_STREAM) ||
                 (make_ready(self, device, &context, refusal) &&
                  (!is_wanted_at_once || gp_pc_device_start(self, device, refusal)));
    gp_launch_barrier_open();
    return works;
}

/* Without the reader, the samples are read when the window closes. */
static bool resume(void *data, gp_refusal *refusal)
{
    (void)start_reader(data);
    return start(data, refusal);
}

/* A launch, as the window of its device sees it. */
typedef struct entrant {
    const gp_call *call;
    gp_pc_device *device;
    gp_pc_kernel *kernel; /* NULL for a graph */
    gp_pc_wish wish;
    bool clashes;
    bool is_to_count;
} entrant;

static void assess(gp_pc_collector *self, entrant *launch)
{
    const gp_pc_device *device = launch->device;

    launch->clashes = device->sampler.is_running &&
                      gp_pc_window_clashes(&device->window, launch->kernel, launch->wish);
    launch->is_to_count = launch->kernel && launch->wish == GP_PC_WANTED &&
                          gp_pc_counting_wants(self, launch->kernel, launch->call);
}

static bool needs_idle_gpu(const entrant *launch)
{
    const gp_pc_device *device = launch->device;

    return !device->sampler.buffers || device->is_broken || launch->clashes ||
           gp_activity_is_stuck() || launch->is_to_count ||
           (launch->wish == GP_PC_WANTED && !device->sampler.is_running);
}

static void admit(const entrant *launch)
{
    if (launch->device->sampler.is_running)
        gp_pc_window_admit(&launch->device->window, launch->kernel, launch->wish);
}

/* Behind the closed barrier. True if the launch is being counted. */
static bool rearrange(gp_pc_collector *self, const entrant *launch, gp_refusal *refusal)
{
    gp_pc_device *device = launch->device;
    const gp_context *context = &launch->call->context;

    if (gp_activity_is_stuck() && close_others(self, NULL))
        gp_activity_retry();
    if (launch->clashes)
        gp_pc_device_stop(self, device);
    if (launch->is_to_count && make_ready(self, device, context, refusal) &&
        close_others(self, device) && gp_pc_counting_begin(self, launch->kernel, launch->call))
        return true;
    if (make_ready(self, device, context, refusal) && launch->wish == GP_PC_WANTED &&
        !device->sampler.is_running)
        gp_pc_device_start(self, device, refusal);
    return false;
}

GP_RARE static void admit_when_idle(gp_pc_collector *self, entrant *launch)
{
    gp_recorder *recorder = self->spec->recorder;
    const gp_pc_sampler *sampler = &launch->device->sampler;
    gp_refusal refusal = {0};
    bool is_alone = get_alone(self, &launch->call->context, launch->call->stream);

    /* Another thread may have had the barrier first. */
    pthread_mutex_lock(&self->lock);
    assess(self, launch);
    pthread_mutex_unlock(&self->lock);
    if (is_alone) {
        this_launch.holds_barrier = rearrange(self, launch, &refusal);
    } else {
        gp_recorder_tally(recorder, GP_TALLY_PC_MIXED_LAUNCHES, launch->clashes);
        gp_recorder_tally(recorder, GP_TALLY_PC_BUSY_LAUNCHES,
                          launch->wish == GP_PC_WANTED &&
                              (!sampler->is_running || launch->device->is_broken));
    }

    gp_recorder_tally(recorder, GP_TALLY_PC_UNTRACED_LAUNCHES, gp_activity_is_stuck());

    pthread_mutex_lock(&self->lock);
    admit(launch);
    pthread_mutex_unlock(&self->lock);
    if (!this_launch.holds_barrier)
        gp_launch_barrier_open();
    if (refusal.error.attempt != GP_ATTEMPT_NONE)
        gp_collectors_fall_back(self->spec->collectors, &refusal);
}

/* Tracing is off for this graph, and cannot be turned on again while any sampler is open. */
GP_RARE static gp_claim stand_aside(gp_pc_collector *self, const gp_call *call)
{
    this_launch.paused_since_ns = gp_clock_now();
    this_launch.holds_barrier = true;
    if (get_alone(self, &call->context, call->stream))
        close_others(self, NULL);
    return GP_ANSWERS;
}

static gp_pc_device *device_of(gp_pc_collector *self, const gp_context *context)
{
    if (context->device < 0 || context->device >= GP_MAX_DEVICES)
        return NULL;

    gp_pc_device *device = &self->devices[context->device];
    bool is_in_use =
        !device->is_refused &&
        (device->sampler.buffers || gp_device_is_wanted(self->spec->settings, context->device));
    return is_in_use ? device : NULL;
}

static gp_pc_wish wish_for(const gp_call *call)
{
    if (call->is_awaited)
        return GP_PC_WANTED;
    return call->work == GP_WORK_KERNEL && call->forecast == GP_REJECTED_BY_KERNEL
               ? GP_PC_NEVER_WANTED
               : GP_PC_UNWANTED;
}

static gp_claim before(void *data, gp_call *call)
{
    gp_pc_collector *self = data;
    entrant launch = {call, device_of(self, &call->context), .wish = wish_for(call)};

    if (call->is_untraceable)
        return stand_aside(self, call);
    if (!launch.device)
        return GP_IGNORES;
    if (launch.device->sampler.buffers && launch.device->sampler.context.id != call->context.id) {
        gp_recorder_tally(self->spec->recorder, GP_TALLY_PC_OTHER_CONTEXTS, call->is_awaited);
        return GP_IGNORES;
    }

    pthread_mutex_lock(&self->lock);
    if (call->work == GP_WORK_KERNEL)
        launch.kernel = gp_pc_window_kernel(&launch.device->window, call);
    assess(self, &launch);

    /* CUPTI takes milliseconds to read a module, within the first launch of a kernel. */
    bool is_new = launch.kernel && !launch.kernel->was_launched;
    bool must_wait = needs_idle_gpu(&launch);
    bool is_left_out = launch.kernel && gp_pc_counting_has_no_room(launch.kernel, call);
    if (is_new)
        launch.kernel->was_launched = true;
    if (!must_wait)
        admit(&launch);
    pthread_mutex_unlock(&self->lock);

    if (call->work == GP_WORK_GRAPH && call->is_awaited)
        gp_recorder_tally(self->spec->recorder, GP_TALLY_PC_GRAPH_LAUNCHES, 1);
    if (is_left_out && call->is_awaited)
        gp_recorder_tally(self->spec->recorder, GP_TALLY_PC_UNCOUNTED_SHAPES, 1);
    if (!must_wait && !is_new)
        return GP_IGNORES;
    this_launch.paused_since_ns = gp_clock_now();
    if (must_wait)
        admit_when_idle(self, &launch);
    return GP_ANSWERS;
}

static void after(void *data, const gp_call *call)
{
    gp_pc_collector *self = data;

    if (this_launch.holds_barrier) {
        if (self->counted)
            gp_pc_counting_finish(self, call);
        gp_launch_barrier_open();
    }
    this_launch.holds_barrier = false;
    gp_recorder_add_pause(self->spec->recorder, this_launch.paused_since_ns, gp_clock_now());
}

static void note_module(gp_pc_collector *self, const gp_module_event *event)
{
    const gp_call *launch = event->launch;

    pthread_mutex_lock(&self->lock);
    if (event->what == GP_MODULE_IS_UNLOADED) {
        for (int i = 0; i < GP_MAX_DEVICES; i++)
            gp_pc_window_note_unloaded(&self->devices[i].window, event->module.id);
    } else if (event->what == GP_MODULE_IS_LAUNCHED && launch && launch->work == GP_WORK_KERNEL &&
               launch->context.device >= 0 && launch->context.device < GP_MAX_DEVICES) {
        gp_pc_window_note_launched(&self->devices[launch->context.device].window, event);
    }
    pthread_mutex_unlock(&self->lock);
}

/*
 * Ends the window of each device, if it is idle within `max_wait_ns`. Otherwise the samples that
 * have been decoded are read. `context` is a handle that picks one, or NULL for all.
 */
static void end_windows(gp_pc_collector *self, const void *context, bool closes,
                        uint64_t max_wait_ns)
{
    bool is_alone = gp_launch_barrier_close(self->spec->settings->max_wait_ns);

    for (int i = 0; i < GP_MAX_DEVICES; i++) {
        gp_pc_device *device = &self->devices[i];
        gp_pc_sampler *sampler = &device->sampler;
        gp_event blocker = {0};

        if (!(closes ? sampler->buffers != NULL : sampler->is_running) ||
            (context && sampler->context.handle != context))
            continue;
        if (is_alone && !gp_stream_captures_are_open() &&
            gp_idle_await(&sampler->context, NULL, max_wait_ns, &blocker) == GP_IDLE)
            (closes ? gp_pc_device_close : gp_pc_device_stop)(self, device);
        gp_event_destroy(&blocker);
        gp_pc_device_read(self, device);

        pthread_mutex_lock(&self->sampler_lock);
        if (closes && sampler->buffers) {
            gp_recorder_tally(self->spec->recorder, GP_TALLY_PC_LEFT_SAMPLERS, !context);
            gp_left_samplers_add(sampler);
        }
        pthread_mutex_unlock(&self->sampler_lock);
    }
    gp_launch_barrier_open();
}

static void notice(void *data, const gp_notice *notice)
{
    gp_pc_collector *self = data;
    uint64_t longest_ns = gp_idle_longest_wait_ns(self->spec->settings->max_wait_ns);

    if (notice->occasion == GP_ON_MODULE) {
        note_module(self, notice->handle);
    } else if (notice->occasion == GP_ON_CONTEXT_END) {
        end_windows(self, notice->handle, true, longest_ns);
    } else if (notice->occasion == GP_ON_STREAM_CAPTURE) {
        /* A thread that has found no stream capture open may still be waiting for the GPU. */
        gp_launch_barrier_close(0);
        gp_launch_barrier_open();
    }
}

static void drain(void *data, const gp_cut *cut, gp_outcome *outcome)
{
    gp_pc_collector *self = data;

    if (cut->is_last)
        end_reader(self);
    end_windows(self, NULL, cut->is_last, cut->is_last ? self->spec->settings->max_wait_ns : 0);
    for (int i = 0; i < GP_MAX_DEVICES; i++)
        outcome->has_counters |= self->devices[i].has_worked;

    gp_pc_profile_merge(&self->earlier, &self->last_cut);
    pthread_mutex_lock(&self->lock);
    self->last_cut = self->live;
    self->live = (gp_pc_profile){0};
    pthread_mutex_unlock(&self->lock);
}

/* A report that begins later than the first one did is of the last cut alone. */
static bool add_to_report(void *data, uint64_t start_ns, gpuprof_report *report)
{
    gp_pc_collector *self = data;
    gp_pc_profile *profile = &self->last_cut;
    GP_ARRAY(gp_pc_code) codes = {0};

    self->start_ns = self->start_ns ? self->start_ns : start_ns;
    if (start_ns == self->start_ns) {
        gp_pc_profile_merge(&self->earlier, &self->last_cut);
        profile = &self->earlier;
    }

    /* Launches go on meanwhile. */
    pthread_mutex_lock(&self->lock);
    bool is_whole = gp_array_reserve(&codes, self->codes.all.count);
    for (; is_whole && codes.count < self->codes.all.count; codes.count++)
        codes.items[codes.count] = *self->codes.all.items[codes.count];
    pthread_mutex_unlock(&self->lock);

    is_whole = is_whole && gp_pc_report_add(profile, codes.items, codes.count, report);
    gp_array_clear(&codes);
    return is_whole;
}

const gp_collector gp_pc_sampling_collector = {
    .hears = GP_ON_LAUNCH | GP_ON_MODULE | GP_ON_CONTEXT_END | GP_ON_STREAM_CAPTURE,
    .create = create,
    .start = start,
    .resume = resume,
    .before = before,
    .after = after,
    .notice = notice,
    .drain = drain,
    .add_to_report = add_to_report,
    .free = free_collector,
};
