/* Device memory, which is host memory that costs nothing until it is touched; copies; memsets. */
#include <sys/mman.h>

#include "machine.h"

enum {
    PASS_NS = 5000000
};

static const uint64_t total_memory = 80ULL << 30;

typedef struct allocation {
    char *start;
    size_t size;
    CUcontext context;
    struct allocation *next;
} allocation;

static allocation *allocations;
static allocation *pinned; /* never freed */

static bool is_within(const allocation *list, const void *address, size_t size)
{
    for (const allocation *at = list; at; at = at->next) {
        uintptr_t offset = (uintptr_t)address - (uintptr_t)at->start;
        if (offset < at->size && size <= at->size - offset)
            return true;
    }
    return false;
}

bool sim_is_allocated(const void *address, size_t size)
{
    return is_within(allocations, address, size);
}

static bool is_pageable(const void *address, size_t size)
{
    SIM_LOCKED;

    return !is_within(allocations, address, size) && !is_within(pinned, address, size);
}

/* Tells only whether the driver knows the address. */
CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
    (void)value, (void)attribute;
    return is_pageable((const void *)(uintptr_t)address, 1) ? CUDA_ERROR_INVALID_VALUE
                                                            : CUDA_SUCCESS;
}

static void release(allocation **link)
{
    allocation *gone = *link;

    *link = gone->next;
    sim_devices[gone->context->device].allocated -= gone->size;
    munmap(gone->start, gone->size);
    free(gone);
}

void sim_free_memory_of(CUcontext context)
{
    for (allocation **link = &allocations; *link;) {
        if ((*link)->context == context)
            release(link);
        else
            link = &(*link)->next;
    }
}

uint64_t sim_free_memory(void)
{
    uint64_t limit = sim.free_memory ? sim.free_memory : total_memory;

    return limit - MIN(limit, sim_devices[sim_current()->device].allocated);
}

CUresult cuMemGetInfo_v2(size_t *available, size_t *total)
{
    CUresult result = sim_check_context(__func__);
    SIM_LOCKED;

    if (!result) {
        *available = sim_free_memory();
        *total = total_memory;
    }
    return result;
}

CUresult cuMemHostAlloc(void **memory, size_t size, unsigned flags)
{
    sim_call *call = SIM_DRIVER_CALL(cuMemHostAlloc);
    const cuMemHostAlloc_params params = {memory, size, flags};
    CUresult result = sim_call_enter(call, &params, NULL);

    if (!result) {
        SIM_LOCKED;
        allocation *made = sim_allocate(sizeof *made);
        *made = (allocation){*memory = sim_allocate(2 * size), size, sim_current(), pinned};
        pinned = made;
    }
    return sim_call_exit(call, result);
}

/* Each has room for a copy behind it. What a thread writes between the two passes is undone. */
void sim_replay_pinned_memory(void)
{
    for (allocation *at = pinned; at; at = at->next)
        memcpy(at->start + at->size, at->start, at->size);
    if (pinned)
        sim_wait_until(sim_now() + PASS_NS);
    for (allocation *at = pinned; at; at = at->next)
        memcpy(at->start, at->start + at->size, at->size);
}

static CUresult allocate(CUdeviceptr *address, size_t size)
{
    SIM_LOCKED;

    if (sim_break_global_captures())
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (size > sim_free_memory())
        return CUDA_ERROR_OUT_OF_MEMORY;

    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return CUDA_ERROR_OUT_OF_MEMORY;
    allocation *made = sim_allocate(sizeof *made);
    *made = (allocation){start, size, sim_current(), allocations};
    allocations = made;
    sim_devices[made->context->device].allocated += size;
    *address = (uintptr_t)start;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size)
{
    sim_call *call = SIM_DRIVER_CALL(cuMemAlloc_v2);
    const cuMemAlloc_v2_params params = {address, size};
    CUresult result = sim_call_enter(call, &params, NULL);

    return sim_call_exit(call, result ? result : allocate(address, size));
}

static CUresult free_memory(CUdeviceptr address)
{
    SIM_LOCKED;

    if (sim_break_global_captures())
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    for (allocation **link = &allocations; *link; link = &(*link)->next) {
        if ((uintptr_t)(*link)->start == address) {
            sim_wait_until((*link)->context->busy_until);
            release(link);
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemFree_v2(CUdeviceptr address)
{
    sim_call *call = SIM_DRIVER_CALL(cuMemFree_v2);
    const cuMemFree_v2_params params = {address};
    CUresult result = sim_call_enter(call, &params, NULL);

    return sim_call_exit(call, result ? result : free_memory(address));
}

static CUresult transfer(sim_call *call, const void *params, CUstream stream, sim_work work)
{
    CUresult result = sim_call_enter(call, params, NULL);

    work.is_pageable = work.source && (is_pageable(work.source, work.bytes) ||
                                       is_pageable(work.target, work.bytes));
    sim_take_time_to_launch();
    if (!result)
        result = sim_submit(call, stream, work);

    /* The driver takes a small copy from the host over at once. */
    if (!result && (work.copy_kind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH ||
                    (work.is_pageable && work.bytes > 65536)))
        result = cuStreamSynchronize(stream);
    return sim_call_exit(call, result);
}

static sim_work copy(CUpti_ActivityMemcpyKind kind, CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    return (sim_work){.kind = kind == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP ? CUPTI_ACTIVITY_KIND_MEMCPY2
                                                                      : CUPTI_ACTIVITY_KIND_MEMCPY,
                      .copy_kind = kind,
                      .target = (void *)(uintptr_t)to,
                      .source = (const void *)(uintptr_t)from,
                      .bytes = bytes};
}

static sim_work fill(CUdeviceptr to, unsigned char value, size_t bytes)
{
    return (sim_work){.kind = CUPTI_ACTIVITY_KIND_MEMSET,
                      .target = (void *)(uintptr_t)to,
                      .fill = value,
                      .bytes = bytes};
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes)
{
    return transfer(SIM_DRIVER_CALL(cuMemcpyHtoD_v2), &(cuMemcpyHtoD_v2_params){to, from, bytes},
                    NULL, copy(CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, to, (uintptr_t)from, bytes));
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream stream)
{
    return transfer(SIM_DRIVER_CALL(cuMemcpyHtoDAsync_v2),
                    &(cuMemcpyHtoDAsync_v2_params){to, from, bytes, stream}, stream,
                    copy(CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, to, (uintptr_t)from, bytes));
}

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t bytes)
{
    return transfer(SIM_DRIVER_CALL(cuMemcpyDtoH_v2), &(cuMemcpyDtoH_v2_params){to, from, bytes},
                    NULL, copy(CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, (uintptr_t)to, from, bytes));
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    return transfer(SIM_DRIVER_CALL(cuMemcpyDtoDAsync_v2),
                    &(cuMemcpyDtoDAsync_v2_params){to, from, bytes, stream}, stream,
                    copy(CUPTI_ACTIVITY_MEMCPY_KIND_DTOD, to, from, bytes));
}

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                      CUcontext from_context, size_t bytes)
{
    return transfer(SIM_DRIVER_CALL(cuMemcpyPeer),
                    &(cuMemcpyPeer_params){to, to_context, from, from_context, bytes}, NULL,
                    copy(CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, to, from, bytes));
}

CUresult cuMemsetD8_v2(CUdeviceptr to, unsigned char value, size_t bytes)
{
    return transfer(SIM_DRIVER_CALL(cuMemsetD8_v2), &(cuMemsetD8_v2_params){to, value, bytes}, NULL,
                    fill(to, value, bytes));
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream)
{
    return transfer(SIM_DRIVER_CALL(cuMemsetD8Async),
                    &(cuMemsetD8Async_params){to, value, bytes, stream}, stream,
                    fill(to, value, bytes));
}
