/*
 * The collector of PM samples. One thread of its own empties the samplers' buffers, which takes
 * most of a core. So the records are joined to the samples on a second.
 */
#include "base/clock.h"
#include "base/hot.h"
#include "base/thread.h"
#include "collect/pm_sampling/pm_join.h"
#include "cuda/activity.h"
#include "cuda/used_contexts.h"

enum {
    /* Between rounds. The stop of a short capture should find little left to decode. */
    SHORTEST_REST_NS = 2000000,
    LONGEST_REST_NS = 20000000,
    ROUNDS_IN_CAPTURE = 32,
    THREADS = 2,
};

typedef struct pm_thread {
    const gp_collector_spec *spec;
    pthread_t threads[THREADS];
    size_t thread_count;
    atomic_bool is_stopping;

    pthread_mutex_t opening_lock; /* for the samplers that are not sampling, and for `wake` */
    pthread_cond_t wake;
    pthread_mutex_t sampling_lock; /* for the others */
    gp_pm_channel channels[GP_MAX_DEVICES];
    gp_pm_join join;
} pm_thread;

/* Ends early when a sampler starts. False once the capture stops. */
static bool rest(pm_thread *self, uint64_t rest_ns)
{
    struct timespec deadline = gp_clock_deadline(rest_ns);

    pthread_mutex_lock(&self->opening_lock);
    if (!self->is_stopping)
        pthread_cond_timedwait(&self->wake, &self->opening_lock, &deadline);
    pthread_mutex_unlock(&self->opening_lock);
    return !self->is_stopping;
}

/* Returns how soon a sampler must be tended again. */
static uint64_t decode_round(pm_thread *self)
{
    uint64_t due_ns = UINT64_MAX;

    pthread_mutex_lock(&self->sampling_lock);
    for (gp_pm_channel *channel = self->channels; channel < self->channels + GP_MAX_DEVICES;
         channel++) {
        uint64_t its_ns =
            channel->state == GP_CHANNEL_SAMPLING ? gp_pm_channel_tend(channel) : due_ns;
        due_ns = GP_MIN(due_ns, its_ns);
    }
    pthread_mutex_unlock(&self->sampling_lock);
    return due_ns;
}

/* A round's own time counts towards its period, so the image stays small enough for the caches. */
static void *run_decoding(void *data)
{
    pm_thread *self = data;
    uint64_t since_ns = gp_clock_now();

    for (uint64_t rest_ns = SHORTEST_REST_NS; rest(self, rest_ns);) {
        uint64_t round_ns = gp_clock_now();
        uint64_t period_ns = GP_MIN((round_ns - since_ns) / ROUNDS_IN_CAPTURE, LONGEST_REST_NS);
        uint64_t due_ns = decode_round(self);
        uint64_t spent_ns = gp_clock_now() - round_ns;

        rest_ns = GP_MIN(GP_MAX(period_ns, spent_ns + SHORTEST_REST_NS) - spent_ns, due_ns);
    }
    return NULL;
}

static void *run_joining(void *data)
{
    pm_thread *self = data;

    while (rest(self, LONGEST_REST_NS))
        gp_pm_join_tend(&self->join);
    return NULL;
}

static void end_threads(pm_thread *self)
{
    pthread_mutex_lock(&self->opening_lock);
    self->is_stopping = true;
    pthread_cond_broadcast(&self->wake);
    pthread_mutex_unlock(&self->opening_lock);
    while (self->thread_count)
        pthread_join(self->threads[--self->thread_count], NULL);
}

/* They run even if no device can be sampled, since the records wait for them. */
static bool start_threads(pm_thread *self)
{
    static void *(*const runs[THREADS])(void *) = {run_decoding, run_joining};

    self->is_stopping = false;
    while (self->thread_count < THREADS &&
           gp_thread_start(&self->threads[self->thread_count], runs[self->thread_count], self))
        self->thread_count++;
    return self->thread_count == THREADS;
}

static gpuprof_status create(const gp_collector_spec *spec, void **data)
{
    pm_thread *self = *data = calloc(1, sizeof *self);

    if (!self)
        return gp_out_of_memory();
    self->spec = spec;
    self->opening_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    self->sampling_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    gp_thread_condition_init(&self->wake);
    for (int device = 0; device < GP_MAX_DEVICES; device++)
        gp_pm_channel_init(&self->channels[device], spec, device);
    gp_pm_join_init(&self->join, spec, self->channels);

    /* An earlier exact capture may have had to leave its hold on the counters behind. */
    gp_resources_release_leftovers(spec->settings->max_wait_ns);
    return start_threads(self) ? GPUPROF_OK : gp_out_of_memory();
}

static void free_pm_thread(void *data)
{
    pm_thread *self = data;

    end_threads(self);
    for (gp_pm_channel *channel = self->channels; channel < self->channels + GP_MAX_DEVICES;
         channel++)
        gp_pm_channel_clear(channel);
    free(self);
}

/* Only bursts wait for a launch that the filters may select, as the trace has just foreseen. */
static bool is_started_by(const gp_pm_channel *channel, const gp_call *call)
{
    return channel->state == GP_CHANNEL_READY &&
           (call->is_awaited || !gp_sampling_has_bursts(&channel->sampling));
}

/* Opens the device's sampler if need be, and starts it if `call` wants samples. */
static bool cover(pm_thread *self, gp_pm_channel *channel, const gp_call *call, gp_refusal *refusal)
{
    pthread_mutex_lock(&self->opening_lock);
    bool works = channel->state != GP_CHANNEL_UNTRIED || gp_pm_channel_open(channel, refusal);
    if (call && is_started_by(channel, call))
        works = gp_pm_channel_start(channel, refusal);
    pthread_cond_broadcast(&self->wake);
    pthread_mutex_unlock(&self->opening_lock);
    return works;
}

/* A rank often has an unused context on another rank's GPU, so one of several proves nothing. */
static bool is_known_to_be_used(int device)
{
    return gp_used_contexts_had_device(device) ||
           (gp_device_count_in_use() == 1 && gp_context_primary(device));
}

/*
 * Opens the samplers of the devices that the program uses already, and touches no other. Their
 * first launches would otherwise wait for that.
 */
static bool start(void *data, gp_refusal *refusal)
{
    pm_thread *self = data;
    const gp_settings *settings = self->spec->settings;
    bool works = gp_cupti_load_counters(&refusal->error);
    gp_context context;

    if (works && gp_current_context_is_wanted(settings, &context))
        return cover(self, &self->channels[context.device], NULL, refusal);
    for (int device = 0; works && self->spec->is_off_thread && device < gp_device_count();
         device++) {
        if (is_known_to_be_used(device) && gp_device_is_wanted(settings, device))
            works = cover(self, &self->channels[device], NULL, refusal);
    }
    return works;
}

/* Each sampler starts again with the next launch. */
static bool resume(void *data, gp_refusal *refusal)
{
    pm_thread *self = data;

    gp_pm_join_resume(&self->join);
    if (start_threads(self))
        return true;
    refusal->error =
        (gp_cuda_error){.attempt = GP_ATTEMPT_ALLOCATE, .call = "pthread_create", .device = -1};
    return false;
}

GP_RARE static void start_sampling(pm_thread *self, gp_pm_channel *channel, const gp_call *call)
{
    uint64_t since_ns = gp_clock_now();
    gp_refusal refusal = {0};

    if (!cover(self, channel, call, &refusal))
        gp_collectors_fall_back(self->spec->collectors, &refusal);
    gp_recorder_add_pause(self->spec->recorder, since_ns, gp_clock_now());
}

static gp_claim before(void *data, gp_call *call)
{
    pm_thread *self = data;
    int device = call->context.device;

    if (device < 0 || device >= GP_MAX_DEVICES)
        return GP_IGNORES;

    gp_pm_channel *channel = &self->channels[device];
    if (channel->state == GP_CHANNEL_UNTRIED ? gp_device_is_wanted(self->spec->settings, device)
                                             : is_started_by(channel, call))
        start_sampling(self, channel, call);
    if (call->is_awaited && !channel->was_wanted)
        channel->was_wanted = true;
    return GP_IGNORES;
}

static void drain(void *data, const gp_cut *cut, gp_outcome *outcome)
{
    pm_thread *self = data;
    uint64_t delivered_ns = gp_activity_horizon();

    if (cut->is_last)
        end_threads(self);
    pthread_mutex_lock(&self->sampling_lock);

    uint64_t sampled_ns = gp_clock_now();
    for (gp_pm_channel *channel = self->channels; channel < self->channels + GP_MAX_DEVICES;
         channel++) {
        if (channel->state == GP_CHANNEL_SAMPLING)
            (cut->is_last ? gp_pm_channel_stop : gp_pm_channel_catch_up)(channel);
        if (!channel->has_started)
            continue;
        outcome->has_counters = true;
        outcome->sampling = channel->sampling;
        outcome->sampling.steps = self->spec->progress->steps;
        outcome->sampling.is_measure = self->spec->is_measure;
    }
    pthread_mutex_unlock(&self->sampling_lock);
    gp_pm_join_drain(&self->join, cut, sampled_ns, delivered_ns);
}

static bool fit(void *data, gp_device_rates *rates)
{
    return gp_pm_join_fit(&((pm_thread *)data)->join, rates);
}

static bool add_tracks(void *data, uint64_t start_ns, gpuprof_report *report)
{
    return gp_pm_join_add_tracks(&((pm_thread *)data)->join, start_ns, report);
}

const gp_collector gp_pm_sampling_collector = {
    .hears = GP_ON_LAUNCH,
    .create = create,
    .start = start,
    .resume = resume,
    .before = before,
    .drain = drain,
    .fit = fit,
    .add_to_report = add_tracks,
    .free = free_pm_thread,
};
