/*
 * cache=cold: evicts L2 before each traced launch that will be selected, or under measure before
 * each run. Exact counters evict by themselves, since the eviction takes one of their ranges.
 */
#include "base/clock.h"
#include "collect/collector.h"
#include "cuda/stream_captures.h"

typedef struct eviction {
    const gp_collector_spec *spec;
    pthread_rwlock_t in_progress; /* evicting would break a stream capture, which waits for this */
    atomic_bool has_evicted;
    atomic_bool has_found_gpu_busy;
    atomic_bool is_broken;
} eviction;

static gpuprof_status create(const gp_collector_spec *spec, void **data)
{
    if (!spec->settings->cold)
        return GPUPROF_OK;

    eviction *self = *data = calloc(1, sizeof *self);
    if (!self)
        return gp_out_of_memory();
    self->spec = spec;
    self->in_progress = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
    return GPUPROF_OK;
}

static void evict_once_idle(eviction *self, const gp_context *context, void *stream)
{
    const gp_collector_spec *spec = self->spec;
    gp_idleness idleness =
        gp_resources_await_idle(spec->resources, context, stream, spec->settings->max_wait_ns);
    gp_cuda_error error;

    if (idleness == GP_BUSY) {
        self->has_found_gpu_busy = true;
        gp_recorder_tally(spec->recorder, GP_TALLY_UNEVICTED_LAUNCHES, 1);
    } else if (idleness == GP_BROKE_STREAM_CAPTURE) {
        gp_recorder_tally(spec->recorder, GP_TALLY_BROKEN_STREAM_CAPTURES, 1);
    } else if (gp_resources_evict(spec->resources, context, &error)) {
        self->has_evicted = true;
    } else {
        self->is_broken = true;
        gp_recorder_note_error(spec->recorder, &error);
    }
}

static void evict(eviction *self, const gp_context *context, void *stream)
{
    uint64_t since_ns = gp_clock_now();

    pthread_rwlock_rdlock(&self->in_progress);
    if (!self->is_broken && !gp_stream_captures_are_open() &&
        !gp_stream_captures_hold_legacy_stream()) {
        evict_once_idle(self, context, stream);
        gp_recorder_add_pause(self->spec->recorder, since_ns, gp_clock_now());
    }
    pthread_rwlock_unlock(&self->in_progress);
}

static gp_claim before(void *data, gp_call *call)
{
    eviction *self = data;

    if (call->is_awaited && !self->spec->is_measure &&
        gp_device_is_wanted(self->spec->settings, call->context.device))
        evict(self, &call->context, call->stream);
    return GP_IGNORES;
}

static void notice(void *data, const gp_notice *notice)
{
    eviction *self = data;
    gp_context context;

    if (notice->occasion == GP_ON_STREAM_CAPTURE) {
        pthread_rwlock_wrlock(&self->in_progress);
        pthread_rwlock_unlock(&self->in_progress);
    } else if (gp_current_context_is_wanted(self->spec->settings, &context)) {
        evict(self, &context, GP_LEGACY_STREAM);
    }
}

static void drain(void *data, const gp_cut *cut, gp_outcome *outcome)
{
    const eviction *self = data;

    (void)cut;
    outcome->has_evicted |= self->has_evicted;
    outcome->has_failed_to_evict |= self->is_broken || self->has_found_gpu_busy;
}

const gp_collector gp_eviction_collector = {
    .hears = GP_ON_LAUNCH | GP_ON_STREAM_CAPTURE | GP_ON_RUN,
    .create = create,
    .before = before,
    .notice = notice,
    .drain = drain,
    .free = free,
};
