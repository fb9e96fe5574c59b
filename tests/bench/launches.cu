/* Launch loops and the bare-CUPTI floor, as a library, so that every tool is timed on the same
 * code. */
#include <cupti.h>

#include <chrono>
#include <cstdlib>
#include <cstring>

__global__ void empty()
{
}

__global__ void chosen()
{
}

__global__ void read_all(const float4 *values, float *never)
{
    if (values[size_t{blockIdx.x} * blockDim.x + threadIdx.x].x == -1)
        *never = 1;
}

static double now_ns()
{
    return std::chrono::duration<double, std::nano>(
               std::chrono::steady_clock::now().time_since_epoch())
        .count();
}

/* Nanoseconds for each, until the last has ended. */
extern "C" double launch_empty(int count)
{
    cudaDeviceSynchronize();
    double start = now_ns();
    for (int i = 0; i < count; i++)
        empty<<<1, 1>>>();
    cudaDeviceSynchronize();
    return (now_ns() - start) / count;
}

extern "C" void launch_chosen()
{
    chosen<<<1, 1>>>();
}

extern "C" void launch_read(const float4 *values, size_t bytes, cudaStream_t stream)
{
    read_all<<<bytes / sizeof *values / 256, 256, 0, stream>>>(values, nullptr);
}

static void CUPTIAPI lend(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *size = 1 << 20;
    *buffer = static_cast<uint8_t *>(malloc(*size));
    *max_records = 0;
}

static void CUPTIAPI discard(CUcontext, uint32_t, uint8_t *buffer, size_t, size_t)
{
    free(buffer);
}

/* The least that any tracer must do: have CUPTI make kernel records. They are not even read. */
extern "C" int start_bare_cupti()
{
    return cuptiActivityRegisterCallbacks(lend, discard) ||
           cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

extern "C" int stop_bare_cupti()
{
    return cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) ||
           cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

static CUpti_SubscriberHandle subscriber;

static void CUPTIAPI ignore(void *, CUpti_CallbackDomain, CUpti_CallbackId, const void *)
{
}

/* Which function the runtime launches with depends on its version, so they are found by name. */
static int enable_runtime_launches()
{
    const CUpti_CallbackDomain domain = CUPTI_CB_DOMAIN_RUNTIME_API;

    for (CUpti_CallbackId id = 1; id < CUPTI_RUNTIME_TRACE_CBID_SIZE; id++) {
        const char *name;

        if (cuptiGetCallbackName(domain, id, &name) == CUPTI_SUCCESS &&
            strstr(name, "cudaLaunchKernel") && cuptiEnableCallback(1, subscriber, domain, id))
            return 1;
    }
    return 0;
}

/* What ranges and failed launches add to that, before any work is done for them. */
extern "C" int start_empty_callbacks()
{
    return cuptiSubscribe(&subscriber, ignore, nullptr) ||
           cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                               CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel) ||
           enable_runtime_launches();
}

extern "C" int stop_empty_callbacks()
{
    return cuptiUnsubscribe(subscriber);
}
