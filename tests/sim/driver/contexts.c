/* Contexts and streams. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "machine.h"

enum {
    MAX_DEPTH = 16,
    CREATION_NS = 250000000,
};

static _Thread_local CUcontext stack[MAX_DEPTH];
static _Thread_local int depth;
static _Thread_local CUstreamCaptureMode thread_capture_mode;
static CUcontext contexts;
static uint32_t last_stream_id = 6;

CUcontext sim_current(void)
{
    return depth ? stack[depth - 1] : NULL;
}

CUresult sim_check_context(const char *function)
{
    CUresult result = sim_check(function);
    CUcontext context = sim_current();
    if (result || !context)
        return result ? result : CUDA_ERROR_INVALID_CONTEXT;

    SIM_LOCKED;
    return context->destroyed ? CUDA_ERROR_CONTEXT_IS_DESTROYED : context->sticky_error;
}

__attribute__((constructor)) static void note_first_process(void)
{
    char pid[16];

    snprintf(pid, sizeof pid, "%d", getpid());
    setenv("GPUPROF_SIM_FIRST_PROCESS", pid, 0);
}

static void *handle_events(void *unused)
{
    for (;;)
        pause();
    return unused;
}

/* A first context takes time and starts a thread. Only in a child process does a test need that. */
static void act_as_child(void)
{
    const char *first = getenv("GPUPROF_SIM_FIRST_PROCESS");
    pthread_t thread;

    if (!first || strtol(first, NULL, 10) == getpid())
        return;
    if (pthread_create(&thread, NULL, handle_events, NULL) == 0)
        pthread_setname_np(thread, "cuda-EvtHandlr");
    sim_wait_until(sim_now() + CREATION_NS);
}

static CUcontext create(CUdevice device)
{
    CUcontext context = sim_allocate(sizeof *context);

    if (!contexts)
        act_as_child();
    context->id = contexts ? contexts->id + 1 : 1;
    context->device = device;
    context->legacy = (struct CUstream_st){.context = context, .id = ++last_stream_id};
    context->per_thread =
        (struct CUstream_st){.context = context, .id = ++last_stream_id, .blocking = true};
    context->next = contexts;
    return contexts = context;
}

static void synchronize(const uint64_t *busy_until)
{
    int token = sim_lock();
    uint64_t time = *busy_until;

    sim_unlock(&token);
    sim_wait_until(time);
}

static CUresult destroy(CUcontext context)
{
    const sim_observer *hooks = sim_hooks;

    if (hooks)
        hooks->call(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                    &(CUpti_ResourceData){.context = context});
    synchronize(&context->busy_until);

    SIM_LOCKED;
    context->destroyed = true;
    sim_free_memory_of(context);
    if (sim_devices[context->device].primary == context)
        sim_devices[context->device].primary = NULL;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context)
{
    CUresult result = sim_check(__func__);

    if (result || !context)
        return result ? result : CUDA_ERROR_INVALID_VALUE;
    if (depth == MAX_DEPTH)
        sim_misuse(__func__, "contexts are pushed and never popped");
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context)
{
    CUresult result = sim_check(__func__);

    if (result || !depth)
        return result ? result : CUDA_ERROR_INVALID_CONTEXT;
    if (context)
        *context = sim_current();
    depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    depth -= depth > 0;
    return context ? cuCtxPushCurrent_v2(context) : sim_check(__func__);
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    CUresult result = sim_check(__func__);

    if (!result)
        *context = sim_current();
    return result;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    CUresult result = sim_check_context(__func__);

    if (result && (!sim_current() || result != sim_current()->sticky_error))
        return result;
    *device = sim_current()->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit)
{
    sim_await_pause_in_launches();
    *value = limit == CU_LIMIT_STACK_SIZE ? 1024 : 0;
    return sim_check_context(__func__);
}

uint64_t sim_device_busy_until(int device)
{
    uint64_t time = 0;

    for (CUcontext context = contexts; context; context = context->next) {
        if (context->device == device && !context->destroyed)
            time = MAX(time, context->busy_until);
    }
    return time;
}

void sim_wait_for_all_contexts(void)
{
    for (CUcontext context = contexts; context; context = context->next)
        sim_wait_until(context->busy_until);
}

CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device)
{
    CUresult result = sim_check(__func__);
    SIM_LOCKED;

    (void)flags;
    if (result || device < 0 || device >= sim_device_count)
        return result ? result : CUDA_ERROR_INVALID_DEVICE;
    *context = create(device);
    return cuCtxPushCurrent_v2(*context);
}

CUresult cuCtxDestroy_v2(CUcontext context)
{
    CUresult result = sim_check(__func__);

    if (result)
        return result;
    if (context->destroyed)
        sim_misuse(__func__, "the context is destroyed already");
    destroy(context);
    depth -= sim_current() == context;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    CUresult result = sim_check(__func__);
    SIM_LOCKED;

    if (result || device < 0 || device >= sim_device_count)
        return result ? result : CUDA_ERROR_INVALID_DEVICE;
    if (!sim_devices[device].primary)
        sim_devices[device].primary = create(device);
    *context = sim_devices[device].primary;
    (*context)->retained++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
    int token = sim_lock();
    CUcontext context = sim_devices[device].primary;
    bool was_last = context && --context->retained == 0;

    sim_unlock(&token);
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    return was_last ? destroy(context) : CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    SIM_LOCKED;

    *flags = 0;
    *active = sim_devices[device].primary != NULL;
    return sim_check(__func__);
}

bool sim_break_captures(CUcontext context)
{
    for (CUstream stream = context->capturing; stream; stream = stream->next_capturing)
        stream->capture->invalidated = true;
    return context->capturing != NULL;
}

bool sim_break_global_captures(void)
{
    bool broke = false;

    if (thread_capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    for (CUcontext context = contexts; context; context = context->next) {
        for (CUstream stream = context->capturing; stream; stream = stream->next_capturing) {
            if (stream->capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED)
                broke = stream->capture->invalidated = true;
        }
    }
    return broke;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode previous = thread_capture_mode;

    thread_capture_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

static CUresult synchronize_context(void)
{
    CUresult result = sim_check_context("cuCtxSynchronize");
    if (result)
        return result;

    int token = sim_lock();
    bool broke = sim_break_captures(sim_current());
    sim_unlock(&token);
    if (broke)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    synchronize(&sim_current()->busy_until);
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    sim_call *call = SIM_DRIVER_CALL(cuCtxSynchronize);

    sim_call_enter(call, NULL, NULL);
    return sim_call_exit(call, synchronize_context());
}

/* Their header comes in a package of its own. */
CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);

CUresult cuProfilerStart(void)
{
    sim_call *call = SIM_DRIVER_CALL(cuProfilerStart);

    sim_call_enter(call, NULL, NULL);
    return sim_call_exit(call, sim_check_context(__func__));
}

CUresult cuProfilerStop(void)
{
    sim_call *call = SIM_DRIVER_CALL(cuProfilerStop);

    sim_call_enter(call, NULL, NULL);
    return sim_call_exit(call, sim_check_context(__func__));
}

CUstream sim_stream(CUcontext context, CUstream handle, bool per_thread)
{
    if (handle == CU_STREAM_PER_THREAD || (!handle && per_thread))
        return &context->per_thread;
    return !handle || handle == CU_STREAM_LEGACY ? &context->legacy : handle;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    CUresult result = sim_check_context(__func__);
    SIM_LOCKED;

    if (result)
        return result;
    *stream = sim_allocate(sizeof **stream);
    **stream = (struct CUstream_st){.context = sim_current(),
                                    .id = ++last_stream_id,
                                    .blocking = !(flags & CU_STREAM_NON_BLOCKING)};
    return CUDA_SUCCESS;
}

/* A green context is no more than its number of SMs, and lasts as long as its stream. */
int sim_green_stream_create(void **stream, unsigned multiprocessors)
{
    CUstream made = NULL;
    CUresult result = cuStreamCreate(&made, CU_STREAM_NON_BLOCKING);

    if (!result)
        made->green_sms = multiprocessors;
    *stream = made;
    return (int)result;
}

CUresult cuStreamGetGreenCtx(CUstream handle, CUgreenCtx *green)
{
    CUresult result = sim_check_context(__func__);
    if (result)
        return result;

    CUstream stream = sim_stream(sim_current(), handle, false);
    *green = stream->green_sms ? (CUgreenCtx)stream : NULL;
    return CUDA_SUCCESS;
}

CUresult cuGreenCtxGetDevResource(CUgreenCtx green, CUdevResource *resource, CUdevResourceType type)
{
    *resource = (CUdevResource){.type = type, .sm.smCount = ((CUstream)green)->green_sms};
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy_v2(CUstream stream)
{
    sim_call *call = SIM_DRIVER_CALL(cuStreamDestroy_v2);
    const cuStreamDestroy_v2_params params = {stream};

    sim_call_enter(call, &params, NULL);
    free(stream);
    return sim_call_exit(call, CUDA_SUCCESS);
}

static CUresult synchronize_stream(CUstream handle)
{
    CUresult result = sim_check_context("cuStreamSynchronize");
    if (result)
        return result;

    int token = sim_lock();
    CUstream stream = sim_stream(sim_current(), handle, false);
    bool broke = stream->capture ? sim_break_captures(stream->context) : false;
    sim_unlock(&token);
    if (broke)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    synchronize(&stream->busy_until);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream handle)
{
    sim_call *call = SIM_DRIVER_CALL(cuStreamSynchronize);
    const cuStreamSynchronize_params params = {handle};

    sim_call_enter(call, &params, NULL);
    return sim_call_exit(call, synchronize_stream(handle));
}
