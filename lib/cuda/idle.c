#include "cuda/idle.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/watchdog.h"
#include "cuda/api.h"
#include "cuda/sm_activity.h"
#include "cuda/used_contexts.h"

/* Even on an idle GPU an event takes a moment. */
#define SHORTEST_WAIT_NS (20 * GP_MILLISECOND)

static _Thread_local bool is_in_hurry;

void gp_idle_hurry(bool hurries)
{
    is_in_hurry = hurries;
}

uint64_t gp_idle_longest_wait_ns(uint64_t max_wait_ns)
{
    return is_in_hurry ? max_wait_ns : GP_MAX(max_wait_ns, 60 * GP_SECOND);
}

/* False if the event is still pending after `longest_ns`. */
static bool await(const gp_event *event, uint64_t longest_ns)
{
    for (uint64_t since_ns = gp_clock_now(); gp_event_is_pending(event);) {
        if (gp_clock_now() - since_ns >= longest_ns)
            return false;
        gp_clock_back_off(since_ns);
    }
    return true;
}

/* Whether the work that is queued in `stream` now is still running after `longest_ns`. */
static bool outlasts(const gp_context *context, void *stream, uint64_t longest_ns)
{
    gp_event queued = {0};
    bool is_running = gp_event_record_aside(&queued, context, stream) == CUDA_SUCCESS &&
                      !await(&queued, longest_ns);

    gp_event_destroy(&queued);
    return is_running;
}

static void await_stream(const gp_context *context, void *stream, uint64_t longest_ns)
{
    gp_wait wait = {.text = "The profiler needs an idle GPU, and is waiting for kernels that were "
                            "launched earlier. If one of them waits for the program, the profiler "
                            "gives up after a minute, or after max_wait if that is longer.",
                    .patience_ns = 5 * GP_SECOND};

    gp_wait_begin(&wait);
    (void)outlasts(context, stream, longest_ns);
    gp_wait_end(&wait);
}

gp_idleness gp_idle_await(const gp_context *context, void *stream, uint64_t max_wait_ns,
                          gp_event *blocker)
{
    if (gp_event_is_pending(blocker))
        return GP_BUSY;

    int result = gp_event_record_context(blocker, context);
    if (result == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
        return GP_BROKE_STREAM_CAPTURE;
    if (result != CUDA_SUCCESS || await(blocker, SHORTEST_WAIT_NS))
        return GP_IDLE;
    if (stream)
        await_stream(context, stream, gp_idle_longest_wait_ns(max_wait_ns));
    return await(blocker, GP_MAX(max_wait_ns, SHORTEST_WAIT_NS)) ? GP_IDLE : GP_BUSY;
}

/* Lists the current and the primary contexts, without ids: asking for an id attaches CUPTI. */
static size_t list_contexts(gp_context contexts[GP_MAX_DEVICES + 1])
{
    CUcontext current = NULL;
    CUdevice current_device = 0;
    size_t count = 0;

    gp_cuda.cuCtxGetCurrent(&current);
    if (current) {
        gp_cuda.cuCtxGetDevice(&current_device);
        contexts[count++] = (gp_context){.handle = current, .device = current_device};
    }
    for (int device = 0, devices = gp_device_count(); device < devices; device++) {
        void *primary = gp_context_primary(device);
        if (primary && primary != current)
            contexts[count++] = (gp_context){.handle = primary, .device = device};
    }
    return count;
}

bool gp_idle_await_all(void *stream, uint64_t max_wait_ns)
{
    gp_context contexts[GP_MAX_DEVICES + 1];
    bool is_idle = true;

    for (size_t i = 0, count = list_contexts(contexts); is_idle && i < count; i++) {
        gp_event blocker = {0};
        is_idle = gp_idle_await(&contexts[i], stream, max_wait_ns, &blocker) != GP_BUSY;
        gp_event_destroy(&blocker);
    }
    return is_idle;
}

bool gp_idle_is_near(uint64_t max_wait_ns, bool if_unseen)
{
    gp_context contexts[GP_MAX_DEVICES + 1];

    for (size_t i = 0, count = list_contexts(contexts); i < count; i++) {
        await_stream(&contexts[i], GP_LEGACY_STREAM, gp_idle_longest_wait_ns(max_wait_ns));

        /* A rank often has an unused context on another rank's GPU, whose counters are not ours. */
        if (i > 0 && !gp_used_contexts_had_device(contexts[i].device))
            continue;

        gp_sm_activity activity = gp_sm_activity_await_pause(contexts[i].device, max_wait_ns);
        if (activity == GP_SMS_BUSY || (activity == GP_SMS_UNSEEN && !if_unseen))
            return false;
    }
    return true;
}

bool gp_idle_legacy_stream_outlasts(uint64_t longest_ns)
{
    gp_context contexts[GP_MAX_DEVICES + 1];

    for (size_t i = 0, count = list_contexts(contexts); i < count; i++) {
        if (outlasts(&contexts[i], GP_LEGACY_STREAM, longest_ns))
            return true;
    }
    return false;
}

/* cuMemFree waits for the context. Unlike cuCtxSynchronize, it invalidates no stream capture. */
void gp_idle_block(void)
{
    gp_context contexts[GP_MAX_DEVICES + 1];

    for (size_t i = 0, count = list_contexts(contexts); i < count; i++) {
        CUdeviceptr memory;
        int mode;

        if (!gp_context_enter_relaxed(&contexts[i], &mode))
            continue;
        if (gp_cuda.cuMemAlloc_v2(&memory, 1) == CUDA_SUCCESS)
            gp_cuda.cuMemFree_v2(memory);
        gp_context_leave_relaxed(mode);
    }
}
