/* Versions, names, the subscriber and its callbacks. */
#include <sched.h>
#include <stdio.h>

#include "internal.h"

enum {
    MAX_ID = 1024
};

struct CUpti_Subscriber_st {
    CUpti_CallbackFunc callback;
    void *data;
    char name[64];
};

static struct CUpti_Subscriber_st subscriber;
static bool other_tool_detached;
static atomic_bool enabled[CUPTI_CB_DOMAIN_SIZE][MAX_ID];
static bool any_enabled;
static atomic_uint calls_under_way;

static void yield(void)
{
    for (uint64_t i = 0; i < sim.yields; i++)
        sched_yield();
}

static void call(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    if (!enabled[domain][id])
        return;

    int token = sim_lock();
    CUpti_CallbackFunc callback = subscriber.callback;
    void *user_data = subscriber.data;
    bool is_on = callback && enabled[domain][id];
    calls_under_way += is_on;
    sim_unlock(&token);
    if (is_on) {
        yield();
        callback(user_data, domain, id, data);
        yield();
        calls_under_way--;
    }
}

static bool count(sim_work *work)
{
    if (sim_tracing_kernels)
        work->load.instructions *= 1.42;
    if (work->context)
        sim_sampler_count(work);
    if (work->context && work->function)
        sim_pc_sampling_count(
            work, enabled[CUPTI_CB_DOMAIN_RESOURCE][CUPTI_CBID_RESOURCE_MODULE_PROFILED]);
    return sim_ranges_count(work);
}

__attribute__((constructor)) static void attach(void)
{
    static const sim_observer observer = {call, count, sim_activity_record,
                                          sim_ranges_prepare_graphs, sim_ranges_admit};

    sim_hooks = &observer;
}

CUptiResult sim_enter(const char *function)
{
    if (sim_forked)
        sim_misuse(function, "CUPTI is unusable in a forked child");
    if (sim.cupti / 1000 > sim.driver / 1000 && !strstr(function, "ProfilerHost"))
        return CUPTI_ERROR_NOT_INITIALIZED;
    return (CUptiResult)sim_injected_in_cupti(function);
}

CUptiResult sim_enter_with(const char *function, size_t size, size_t known_size)
{
    if (size != known_size)
        sim_misuse(function, "structSize is not what CUPTI 12.6 takes");
    return sim_enter(function);
}

bool sim_releases(const char *function)
{
    return strstr(function, "Disable") || strstr(function, "Deinitialize") ||
           strstr(function, "EndSession");
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    static const uint32_t of_12[] = {18, 19, 20, 21, 22, 23, 24, 25, 26, 27};
    uint32_t minor = (uint32_t)sim.cupti % 1000 / 10;

    if (sim.cupti >= 13000)
        *version = (uint32_t)sim.cupti / 1000 * 10000 + minor * 100;
    else
        *version = sim.cupti >= 12000 ? of_12[minor] : 18;
    return (CUptiResult)sim_injected(__func__);
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
#define NAME(suffix)                     \
    {                                    \
        CUPTI_##suffix, "CUPTI_" #suffix \
    }
    static const struct {
        CUptiResult code;
        const char *name;
    } names[] = {
        NAME(SUCCESS),
        NAME(ERROR_INVALID_PARAMETER),
        NAME(ERROR_INVALID_DEVICE),
        NAME(ERROR_INVALID_CONTEXT),
        NAME(ERROR_INVALID_OPERATION),
        NAME(ERROR_OUT_OF_MEMORY),
        NAME(ERROR_NOT_COMPATIBLE),
        NAME(ERROR_NOT_INITIALIZED),
        NAME(ERROR_INVALID_METRIC_NAME),
        NAME(ERROR_HARDWARE_BUSY),
        NAME(ERROR_NOT_SUPPORTED),
        NAME(ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED),
        NAME(ERROR_INSUFFICIENT_PRIVILEGES),
        NAME(ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED),
        NAME(ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES),
        NAME(ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED),
        NAME(ERROR_CMP_DEVICE_NOT_SUPPORTED),
        NAME(ERROR_MIG_DEVICE_NOT_SUPPORTED),
        NAME(ERROR_SLI_DEVICE_NOT_SUPPORTED),
        NAME(ERROR_WSL_DEVICE_NOT_SUPPORTED),
        NAME(ERROR_UNKNOWN),
        {(CUptiResult)46, "CUPTI_ERROR_INVALID_CHIP_NAME"}, /* not in the headers of 12.6 */
    };
#undef NAME

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (names[i].code == result) {
            *text = names[i].name;
            return CUPTI_SUCCESS;
        }
    }
    return CUPTI_ERROR_INVALID_PARAMETER;
}

static bool is_beyond_driver(CUpti_CallbackDomain domain, uint32_t id)
{
    return sim.cupti > sim.driver && domain == CUPTI_CB_DOMAIN_DRIVER_API &&
           id == CUPTI_DRIVER_TRACE_CBID_SIZE;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
#define NAME(function) [CUPTI_DRIVER_TRACE_CBID_##function] = #function
    static const char *const driver[CUPTI_DRIVER_TRACE_CBID_SIZE] = {
        NAME(cuLaunchKernel),
        NAME(cuLaunchKernel_ptsz),
        NAME(cuLaunchKernelEx),
        NAME(cuLaunchKernelEx_ptsz),
        NAME(cuLaunchCooperativeKernel),
        NAME(cuLaunchCooperativeKernel_ptsz),
        NAME(cuGraphLaunch),
        NAME(cuGraphLaunch_ptsz),
        NAME(cuMemcpyHtoD_v2),
        NAME(cuMemcpyHtoDAsync_v2),
        NAME(cuMemcpyDtoH_v2),
        NAME(cuMemcpyDtoDAsync_v2),
        NAME(cuMemcpyPeer),
        NAME(cuMemsetD8_v2),
        NAME(cuMemsetD8Async),
        NAME(cuStreamBeginCapture_v2),
        NAME(cuStreamEndCapture),
        NAME(cuModuleLoadData),
        NAME(cuLibraryGetKernel),
        NAME(cuLaunchGrid),
        NAME(cuStreamDestroy_v2),
        NAME(cuStreamSynchronize),
        NAME(cuCtxSynchronize),
        NAME(cuProfilerStart),
        NAME(cuProfilerStop),
        NAME(cuGraphInstantiateWithFlags),
        NAME(cuGraphExecUpdate_v2),
        NAME(cuGraphExecKernelNodeSetParams_v2),
        NAME(cuGraphNodeSetEnabled),
        NAME(cuGraphExecDestroy),
        NAME(cuMemHostAlloc),
        NAME(cuMemAlloc_v2),
        NAME(cuMemFree_v2),
    };
#undef NAME

    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id < CUPTI_DRIVER_TRACE_CBID_SIZE)
        *name = driver[id] ? driver[id] : "cuNotSimulated";
    else if (is_beyond_driver(domain, id))
        *name = "cuMemcpyOfALaterDriver";
    else if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id == SIM_CBID_BEGIN_RECAPTURE)
        *name = "cuStreamBeginRecaptureToGraph";
    else if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id == SIM_CBID_END_CAPTURE_TO_CIG)
        *name = "cuStreamEndCaptureToCig";
    else if (domain == CUPTI_CB_DOMAIN_RUNTIME_API && id < CUPTI_RUNTIME_TRACE_CBID_SIZE)
        *name = id == CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000 ? "cudaLaunchKernel_v7000"
                                                                      : "cudaNotSimulated_v3020";
    else
        return CUPTI_ERROR_INVALID_PARAMETER;
    return CUPTI_SUCCESS;
}

/* The headers declare this only from 13.0. */
typedef struct subscriber_params {
    size_t size;
    const char *name;
    char *holder;
    size_t holder_size;
} subscriber_params;

static CUptiResult subscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
                             void *data, subscriber_params *params)
{
    CUptiResult result = sim_enter("cuptiSubscribe");
    SIM_LOCKED;

    if (result)
        return result;
    if (!atomic_exchange(&sim_is_attached, true))
        sim_wait_for_all_contexts();
    if (subscriber.callback || (*sim.subscriber && !other_tool_detached)) {
        if (params && params->holder)
            snprintf(params->holder, params->holder_size, "%s",
                     subscriber.callback ? subscriber.name : sim.subscriber);
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    }
    subscriber = (struct CUpti_Subscriber_st){.callback = callback, .data = data};
    if (params && params->name)
        snprintf(subscriber.name, sizeof subscriber.name, "%s", params->name);
    *handle = &subscriber;
    return CUPTI_SUCCESS;
}

/* Under another C name, so that it does not meet the declaration of newer headers. */
__typeof__(subscribe) subscribe_v2 __asm__("cuptiSubscribe_v2");
SIM_EXPORT_SINCE(13000, subscribe_v2, subscribe)

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data)
{
    return subscribe(handle, callback, data, NULL);
}

static void disable_callbacks(void)
{
    for (size_t domain = 0; domain < COUNT_OF(enabled); domain++) {
        for (size_t id = 0; id < MAX_ID; id++)
            atomic_store_explicit(&enabled[domain][id], false, memory_order_relaxed);
    }
    any_enabled = false;
}

static void unsubscribe(void)
{
    subscriber.callback = NULL;
    disable_callbacks();
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
    CUptiResult result = sim_enter(__func__);
    SIM_LOCKED;

    if (handle != &subscriber || !subscriber.callback)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (any_enabled || calls_under_way)
        sim_misuse(__func__, "a thread is in a callback, or could enter one");
    unsubscribe();
    return result;
}

CUptiResult cuptiEnableAllDomains(uint32_t enable, CUpti_SubscriberHandle handle)
{
    CUptiResult result = sim_enter(__func__);
    SIM_LOCKED;

    if (enable || handle != &subscriber || !subscriber.callback)
        return CUPTI_ERROR_INVALID_PARAMETER;
    disable_callbacks();
    return result;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    CUptiResult result = sim_enter(__func__);
    SIM_LOCKED;

    if (handle != &subscriber || !subscriber.callback || domain >= CUPTI_CB_DOMAIN_SIZE ||
        id >= MAX_ID || is_beyond_driver(domain, id))
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (!result) {
        enabled[domain][id] = enable;
        any_enabled = true;
    }
    return result;
}

CUptiResult cuptiFinalize(void)
{
    CUptiResult result = sim_enter(__func__);
    if (result)
        return result;

    if (sim_open_pc_samplers)
        sim_misuse(__func__, "a PC sampler is open");
    sim_activity_finalize();
    SIM_LOCKED;
    sim_wait_for_all_contexts();
    sim_is_attached = false;
    unsubscribe();
    other_tool_detached = *sim.subscriber;
    sim_counters_finalize();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetContextId(CUcontext context, uint32_t *id)
{
    CUptiResult result = sim_enter(__func__);
    SIM_LOCKED;

    if (result || !context)
        return result ? result : CUPTI_ERROR_INVALID_CONTEXT;
    *id = context->destroyed ? 0 : context->id;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t per_thread, uint32_t *id)
{
    CUptiResult result = sim_enter(__func__);
    SIM_LOCKED;

    context = context ? context : sim_current();
    if (result || !context)
        return result ? result : CUPTI_ERROR_INVALID_CONTEXT;
    *id = sim_stream(context, stream, per_thread)->id;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *id)
{
    CUptiResult result = sim_enter(__func__);

    if (!result)
        *id = ((const sim_work *)node)->node_id;
    return result;
}

static CUptiResult get_graph_id(CUgraphExec executable, uint32_t *id)
{
    CUptiResult result = sim_enter("cuptiGetGraphExecId");

    if (!result)
        *id = ((CUgraph)executable)->number;
    return result;
}
SIM_EXPORT_SINCE(12030, cuptiGetGraphExecId, get_graph_id)
