/*
 * What the host does when it is not launching: the calls in which its threads are held up, and
 * samples of the Python stacks of those that have not called CUDA for a while.
 */
#include "base/clock.h"
#include "collect/collector.h"
#include "origins/issuers.h"

#define SAMPLE_INTERVAL_NS GP_MILLISECOND

typedef struct host {
    gp_recorder *recorder;
    bool wants_origins;

    pthread_t sampler;
    bool has_sampler;
    pthread_mutex_t lock; /* for the next two */
    pthread_cond_t wake;
    bool is_stopping;
} host;

static gpuprof_status create(const gp_collector_spec *spec, void **data)
{
    host *self = *data = calloc(1, sizeof *self);

    if (!self)
        return gp_out_of_memory();
    self->recorder = spec->recorder;
    self->wants_origins = spec->settings->origins != GP_ORIGINS_OFF;
    self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    gp_thread_condition_init(&self->wake);
    return GPUPROF_OK;
}

static void add_sample(void *recorder, const gp_stack_sample *sample)
{
    gp_recorder_add_host_time(
        recorder,
        &(gp_record){sample->start_ns, sample->end_ns - sample->start_ns, .thread = sample->thread,
                     .origin = gp_recorder_origin(recorder, NULL, sample->path),
                     .kind = GP_RECORD_HOST_CALL, .call_kind = GP_IDLE_HOST});
}

/* False once the capture stops. */
static bool rest(host *self)
{
    struct timespec deadline = gp_clock_deadline(SAMPLE_INTERVAL_NS);

    pthread_mutex_lock(&self->lock);
    if (!self->is_stopping)
        pthread_cond_timedwait(&self->wake, &self->lock, &deadline);
    bool goes_on = !self->is_stopping;
    pthread_mutex_unlock(&self->lock);
    return goes_on;
}

static void *sample_stacks(void *data)
{
    host *self = data;
    gp_python_cache cache = {0};

    while (rest(self))
        gp_issuers_sample(&cache, add_sample, self->recorder);
    gp_python_cache_clear(&cache);
    return NULL;
}

/* Without the thread, time on the host goes to the line of the next launch. */
static bool start(void *data, gp_refusal *refusal)
{
    host *self = data;

    (void)refusal;
    self->has_sampler = self->wants_origins && gp_python_current &&
                        gp_thread_start(&self->sampler, sample_stacks, self);
    return true;
}

static void stop_sampling(host *self)
{
    pthread_mutex_lock(&self->lock);
    self->is_stopping = true;
    pthread_cond_signal(&self->wake);
    pthread_mutex_unlock(&self->lock);
}

static void add_call(const host *self, gp_record *call)
{
    gp_path_query query = {.now_ns = gp_record_end_ns(call)};

    if (call->name)
        call->origin = gp_recorder_origin(self->recorder, gp_ranges_current(),
                                          self->wants_origins ? gp_call_path_here(&query) : NULL);
    gp_recorder_add_host_time(self->recorder, call);
    if (query.was_slow)
        gp_recorder_add_pause(self->recorder, query.now_ns, gp_clock_now());
}

static void notice(void *data, const gp_notice *notice)
{
    if (notice->occasion == GP_ON_HOST_CALL)
        add_call(data, notice->handle);
    else
        stop_sampling(data);
}

static void end_sampler(host *self)
{
    stop_sampling(self);
    if (self->has_sampler)
        pthread_join(self->sampler, NULL);
}

static bool resume(void *data, gp_refusal *refusal)
{
    host *self = data;

    end_sampler(self);
    self->is_stopping = false;
    return start(self, refusal);
}

static void free_host(void *data)
{
    host *self = data;

    end_sampler(self);
    pthread_cond_destroy(&self->wake);
    free(self);
}

const gp_collector gp_host_collector = {
    .hears = GP_ON_HOST_CALL | GP_ON_STOP,
    .create = create,
    .start = start,
    .resume = resume,
    .notice = notice,
    .free = free_host,
};
