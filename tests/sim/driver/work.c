/* What every launch, copy and memset goes through: callbacks and the timeline. */
#include "machine.h"

enum {
    GAP_NS = 100,
    PROBE_NS = 200000
};

_Atomic uint64_t sim_kernels_run;

static atomic_uint last_correlation;
static _Thread_local uint32_t runtime_correlation;

static void fire(sim_call *call, CUpti_ApiCallbackSite site)
{
    const sim_observer *hooks = sim_hooks;

    call->data.callbackSite = site;
    if (hooks && sim_device_count && !sim_forked)
        hooks->call(call->domain, call->id, &call->data);
}

CUresult sim_call_enter(sim_call *call, const void *params, const char *symbol)
{
    CUpti_CallbackData *data = &call->data;

    data->functionParams = params;
    data->functionReturnValue = &call->result;
    data->symbolName = symbol;
    data->context = sim_current();
    data->contextUid = data->context ? data->context->id : 0;
    data->correlationData = &call->correlation_data;
    data->correlationId = runtime_correlation;
    if (!data->correlationId)
        data->correlationId =
            atomic_fetch_add_explicit(&last_correlation, 1, memory_order_relaxed) + 1;

    /* A runtime call shares its id with its driver calls, but not with those of a callback. */
    uint32_t shared =
        call->domain == CUPTI_CB_DOMAIN_RUNTIME_API ? data->correlationId : runtime_correlation;
    runtime_correlation = 0;
    fire(call, CUPTI_API_ENTER);
    runtime_correlation = shared;
    return sim_check_context(data->functionName);
}

CUresult sim_call_exit(sim_call *call, CUresult result)
{
    uint32_t shared = call->domain == CUPTI_CB_DOMAIN_RUNTIME_API ? 0 : runtime_correlation;

    call->result = result;
    runtime_correlation = 0;
    fire(call, CUPTI_API_EXIT);
    runtime_correlation = shared;
    call->data.functionParams = NULL; /* the call may outlive them */
    return result;
}

static uint64_t run_kernel(sim_work *work)
{
    CUfunction function = work->function;
    uint64_t blocks = (uint64_t)work->grid[0] * work->grid[1] * work->grid[2];
    double launched = (double)blocks;
    uint32_t *counter = work->target;

    function->runs++;
    sim_kernels_run++;
    work->faulted = (counter && !sim_is_allocated(counter, sizeof *counter)) ||
                    (*sim.faulting_kernel && strcmp(function->name, sim.faulting_kernel) == 0);
    if (work->faulted)
        work->context->sticky_error = CUDA_ERROR_ILLEGAL_ADDRESS;
    else if (counter)
        blocks += sim.drift * (*counter)++;

    uint64_t threads = blocks * work->block[0] * work->block[1] * work->block[2];
    uint64_t ns = 1000 + 10 * blocks + function->name_length;
    if (function->is_gpuprofs && strcmp(function->name, "gpuprof_probe") == 0)
        ns = PROBE_NS;
    double amount = (double)(threads + function->name_length);
    work->load = (sim_load){(double)ns,
                            amount,
                            3 * amount,
                            (double)((10 + blocks % 80) * ns),
                            strcmp(function->name, "in_cache") == 0 ? 0 : amount,
                            .patched_work = amount,
                            .blocks = launched};
    return ns;
}

static uint64_t run_transfer(sim_work *work)
{
    size_t blocks = (work->bytes + 4095) / 4096;

    if (work->takes_range)
        work->load = (sim_load){.ns = 1000, .instructions = 84, .blocks = (double)blocks};
    if (work->kind == CUPTI_ACTIVITY_KIND_MEMSET)
        memset(work->target, work->fill, work->bytes);
    else
        memmove(work->target, work->source, work->bytes);
    return 1000 + work->bytes / 100;
}

uint64_t sim_ready_time(CUstream stream)
{
    CUcontext context = stream->context;

    if (stream == &context->legacy)
        return context->blocking_busy_until;
    return stream->blocking ? MAX(stream->busy_until, context->legacy.busy_until)
                            : stream->busy_until;
}

static void schedule(sim_work *work, CUstream stream)
{
    CUcontext context = stream->context;
    uint64_t ready = sim_ready_time(stream);
    uint64_t now = sim_now();

    work->context = context;
    work->stream = stream->id;
    work->start = MAX(now, ready) + GAP_NS;
    work->end = work->start + (work->function ? run_kernel(work) : run_transfer(work));
    if (stream->green_sms)
        work->load.idle_percent_ns =
            work->load.percent_ns *
            (1 - (double)stream->green_sms / sim_devices[context->device].multiprocessors);
    if (work->is_dependent)
        work->start = MAX(now, stream->last_start) + GAP_NS;
    stream->last_start = work->start;
    stream->busy_until = work->end;
    context->busy_until = MAX(context->busy_until, work->end);
    if (stream == &context->legacy || stream->blocking)
        context->blocking_busy_until = MAX(context->blocking_busy_until, work->end);
}

bool sim_joins_capture(CUstream stream)
{
    if (stream != &stream->context->legacy)
        return false;
    for (CUstream other = stream->context->capturing; other; other = other->next_capturing) {
        if (other->blocking)
            return true;
    }
    return false;
}

/* Leaves `work->context` NULL when it does not run. */
static CUresult place(sim_work *work, CUstream handle, bool per_thread, bool *blocks_host)
{
    const sim_observer *hooks = sim_hooks;
    SIM_LOCKED;
    CUstream stream = sim_stream(sim_current(), handle, per_thread);

    if (stream->context != sim_current())
        return CUDA_ERROR_INVALID_HANDLE;
    if (sim_joins_capture(stream) && sim_break_captures(stream->context))
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    if (!stream->capture)
        schedule(work, stream);
    if (hooks && (work->function || work->takes_range))
        *blocks_host = hooks->count(work);
    return stream->capture ? sim_add_node(stream->capture, work) : CUDA_SUCCESS;
}

static bool is_per_thread(const sim_call *call)
{
    return strstr(call->data.functionName, "_ptsz") != NULL;
}

static bool is_captured(CUstream handle, bool per_thread)
{
    SIM_LOCKED;

    return sim_stream(sim_current(), handle, per_thread)->capture != NULL;
}

void sim_announce_module(CUpti_CallbackId id, const CUpti_ModuleResourceData *module)
{
    const sim_observer *hooks = sim_hooks;
    CUpti_ResourceData data = {.context = sim_current(), .resourceDescriptor = (void *)module};

    if (hooks && !sim_forked)
        hooks->call(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

CUresult sim_submit(const sim_call *call, CUstream stream, sim_work work)
{
    const sim_observer *hooks = sim_hooks;
    bool blocks_host = false;

    work.correlation = call->data.correlationId;
    if (work.function && !work.graph && !is_captured(stream, is_per_thread(call)))
        sim_announce_module(CUPTI_CBID_RESOURCE_MODULE_PROFILED, &work.function->module);

    CUresult result = place(&work, stream, is_per_thread(call), &blocks_host);
    if (!result && blocks_host)
        sim_wait_until(work.end);
    if (!result && work.records_later)
        sim_add_node(work.records_later, &work);
    else if (!result && hooks && work.context)
        hooks->record(&work);
    else if (!result && !work.context)
        sim_announce_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &work, NULL);
    return result;
}

int sim_private_launch(void *function)
{
    sim_call call = {.data = {.functionName = "", .correlationId = ++last_correlation}};

    if (!function)
        return CUDA_ERROR_INVALID_HANDLE;
    return (int)sim_submit(&call, NULL,
                           (sim_work){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                      .function = function,
                                      .grid = {1, 1, 1},
                                      .block = {1, 1, 1}});
}
