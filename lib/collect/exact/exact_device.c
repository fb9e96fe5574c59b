#include "collect/exact/exact_device.h"

#include "base/clock.h"
#include "collect/exit_guard.h"

bool gp_exact_device_counts_all(const gp_exact_device *lane, const gp_call *call)
{
    const gp_range_profiler *range_profiler = &lane->station->range_profiler;

    return range_profiler->started && range_profiler->spec.method != GP_METHOD_PUSHED &&
           range_profiler->spec.context.id == call->context.id;
}

bool gp_exact_device_await_idle(gp_exact_device *lane, const gp_context *context, void *stream)
{
    gp_idleness idleness = gp_resources_await_idle(lane->resources, context, stream,
                                                   lane->recorder->settings->max_wait_ns);

    if (idleness == GP_BROKE_STREAM_CAPTURE) {
        pthread_mutex_lock(&lane->recorder->lock);
        lane->recorder->observed.broke_stream_capture = true;
        pthread_mutex_unlock(&lane->recorder->lock);
    }
    return idleness == GP_IDLE;
}

bool gp_exact_device_stop(gp_exact_device *lane, gp_cuda_error *error)
{
    gp_wait wait = {.text = "Exact counters cannot stop until the GPU is idle, and hold up every "
                            "launch until then. mode=\"sampled\" waits for nothing.",
                    .patience_ns = 5 * GP_SECOND};

    gp_wait_begin(&wait);
    bool stopped = gp_range_profiler_stop(&lane->station->range_profiler, error);
    gp_wait_end(&wait);
    return stopped;
}

bool gp_exact_device_evict(gp_exact_device *lane, const gp_call *call)
{
    gp_cuda_error error;

    if (lane->evicts && !gp_resources_evict(lane->resources, &call->context, &error)) {
        gp_recorder_note_fault(lane->recorder, &error);
        lane->evicts = false;
    }
    return lane->evicts;
}

bool gp_exact_device_read(gp_exact_device *lane, size_t index, size_t *number)
{
    gp_cuda_error error;
    bool read =
        gp_range_profiler_read(&lane->station->range_profiler, index, number, lane->values, &error);

    gp_exit_guard_renew(GP_AFTER_EVALUATING);
    if (!read)
        gp_recorder_note_fault(lane->recorder, &error);
    return read;
}

void gp_exact_device_record(gp_exact_device *lane, const gp_entry *entry)
{
    bool pushed = lane->station->range_profiler.spec.method == GP_METHOD_PUSHED;
    gp_reading reading = {
        .counters = lane->values,
        .duration_ns = NAN,
        .quality = pushed ? GPUPROF_QUALITY_INFLATED : GPUPROF_QUALITY_EXACT,
    };
    gp_observed *observed = &lane->recorder->observed;

    pthread_mutex_lock(&lane->recorder->lock);
    gp_recorder_record(lane->recorder, entry, lane->station->plan, reading);

    double duration_ns = lane->recorder->terms[GP_DURATION].value.value;
    if (duration_ns > observed->longest_counted_ns) {
        observed->longest_counted = entry->symbol;
        observed->longest_counted_ns = duration_ns;
    }
    pthread_mutex_unlock(&lane->recorder->lock);
}

void gp_exact_device_lose(gp_exact_device *lane, const gp_entry *entry, gp_loss loss)
{
    pthread_mutex_lock(&lane->recorder->lock);
    gp_recorder_lose(lane->recorder, entry, loss);
    pthread_mutex_unlock(&lane->recorder->lock);
}
