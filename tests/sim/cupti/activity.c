/* Activity records, their buffers and their clock. */
#include <pthread.h>

#include "internal.h"

#if __has_include(<cupti_activity_deprecated.h>)
#include <cupti_activity_deprecated.h>
#endif

/* Larger than any of its members, as the records of later versions are. */
typedef union record {
    CUpti_ActivityKind kind;
    CUpti_ActivityKernel9 kernel;
    CUpti_ActivityMemcpy5 copy;
    CUpti_ActivityMemcpyPtoP4 peer_copy;
    CUpti_ActivityMemset4 fill;
    char padding[sizeof(CUpti_ActivityKernel9) + 16];
} record;

typedef struct buffer {
    uint8_t *data;
    size_t size;
    size_t used;
    uint64_t busy_until;
} buffer;

/* Held during the buffer callbacks, so that a caller who waits for its own lock in one shows. */
static pthread_mutex_t activity_lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static atomic_bool enabled[CUPTI_ACTIVITY_KIND_COUNT];
static buffer buffers[8];
static size_t threads_seen;
static _Thread_local size_t thread_number;
static uint64_t kernels_seen;
static atomic_size_t dropped;
static atomic_bool clock_replaced;
static atomic_uint_fast64_t clock_offset;

static atomic_bool has_just_enabled; /* nothing has run or been disabled since */
static _Thread_local bool has_done_damage;
static atomic_bool is_damaged;

bool sim_ignores_this_thread(void)
{
    return is_damaged && !has_done_damage;
}

uint64_t sim_timestamp(uint64_t time)
{
    /* Another tool leaves a clock behind that counts CPU ticks. */
    return *sim.subscriber && !clock_replaced ? 3 * time : time + clock_offset;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock)
{
    CUptiResult result = sim_enter(__func__);
    if (result || !clock)
        return result ? result : CUPTI_ERROR_INVALID_PARAMETER;

    /* The reading that took least was not interrupted. */
    for (uint64_t least = UINT64_MAX, tries = 0; tries < 8; tries++) {
        uint64_t before = sim_now();
        uint64_t theirs = clock();
        uint64_t took = sim_now() - before;

        if (took < least)
            clock_offset = theirs - (before + took / 2);
        least = MIN(least, took);
    }
    clock_replaced = true;
    return CUPTI_SUCCESS;
}

#define COMMON_FIELDS                                                                             \
    .kind = work->kind, .start = start, .end = end, .deviceId = (uint32_t)work->context->device,  \
    .contextId = work->context->id, .streamId = work->stream, .correlationId = work->correlation, \
    .graphId = work->graph, .graphNodeId = (uint64_t)work->graph << 32 | work->node

static void describe(const sim_work *work, bool timed, record *into)
{
    uint64_t start = timed ? sim_timestamp(work->start) : 0;
    uint64_t end = timed ? sim_timestamp(work->end) : 0;

    if (work->function)
        into->kernel = (CUpti_ActivityKernel9){COMMON_FIELDS,
                                               .name = work->function->name,
                                               .registersPerThread = SIM_REGISTERS,
                                               .gridX = (int32_t)work->grid[0],
                                               .gridY = (int32_t)work->grid[1],
                                               .gridZ = (int32_t)work->grid[2],
                                               .blockX = (int32_t)work->block[0],
                                               .blockY = (int32_t)work->block[1],
                                               .blockZ = (int32_t)work->block[2],
                                               .dynamicSharedMemory = (int32_t)work->shared_bytes};
    else if (work->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        into->copy = (CUpti_ActivityMemcpy5){COMMON_FIELDS, .bytes = work->bytes,
                                             .copyKind = (uint8_t)work->copy_kind};
    else if (work->kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
        into->peer_copy = (CUpti_ActivityMemcpyPtoP4){COMMON_FIELDS, .bytes = work->bytes,
                                                      .copyKind = (uint8_t)work->copy_kind};
    else
        into->fill =
            (CUpti_ActivityMemset4){COMMON_FIELDS, .bytes = work->bytes, .value = work->fill};
}

static void deliver(buffer *full)
{
    buffer taken = *full;

    *full = (buffer){0};
    if (taken.data)
        complete(NULL, 0, taken.data, taken.size, taken.used);
}

/* From 13.0 each thread has a buffer, so records arrive out of order. */
static record *reserve(uint64_t end)
{
    if (!thread_number)
        thread_number = ++threads_seen;

    buffer *own = &buffers[sim.cupti >= 13000 ? thread_number % COUNT_OF(buffers) : 0];
    if (own->used + sizeof(record) > own->size) {
        size_t max_records = 0;
        sim_wait_until(own->busy_until);
        deliver(own);
        request(&own->data, &own->size, &max_records);
        if ((uintptr_t)own->data % 8)
            sim_misuse("the buffer callback", "a buffer must be aligned to 8 bytes");
        if (!own->data)
            own->size = 0;
        if (own->size < sizeof(record))
            return NULL;
    }
    own->busy_until = MAX(own->busy_until, end);
    own->used += sizeof(record);
    return (record *)(own->data + own->used) - 1;
}

static bool is_turn_of(uint64_t every)
{
    return every && kernels_seen % every == 0;
}

static void append(const sim_work *work)
{
    bool is_kernel = work->function != NULL;

    kernels_seen += is_kernel;
    record *slot = is_kernel && is_turn_of(sim.drop_every) ? NULL : reserve(work->end);
    if (slot)
        describe(work, !work->faulted && !(is_kernel && is_turn_of(sim.zero_every)), slot);
    else
        dropped++;
}

void sim_activity_record(const sim_work *work)
{
    static struct CUfunc_st wait_kernel = {.name = "WaitNs"};

    has_just_enabled = false;
    if (!enabled[work->kind] || (work->function && !work->graph && sim_ignores_this_thread()))
        return;
    pthread_mutex_lock(&activity_lock);
    if (request && enabled[work->kind]) {
        append(work);
        if (work->counted) {
            sim_work intruder = *work;
            intruder.function = &wait_kernel;
            append(&intruder);
        }
    }
    pthread_mutex_unlock(&activity_lock);
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete)
{
    CUptiResult result = sim_enter(__func__);

    if (result || !on_request || !on_complete)
        return result ? result : CUPTI_ERROR_INVALID_PARAMETER;
    pthread_mutex_lock(&activity_lock);
    request = on_request;
    complete = on_complete;
    pthread_mutex_unlock(&activity_lock);
    return CUPTI_SUCCESS;
}

static void enable(CUpti_ActivityKind kind, bool on)
{
    /* The real race is rare. Here every other thread was in the middle of a launch. */
    if (on && kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && has_just_enabled)
        is_damaged = has_done_damage = true;
    has_just_enabled = on;
    enabled[kind] = on;
    sim_tracing_kernels = enabled[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL];
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    CUptiResult result = sim_enter(__func__);

    if (!result)
        enable(kind, true);
    return result;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    enable(kind, false);
    return sim_enter(__func__);
}

static void clear_unfinished(buffer *flushed)
{
    uint64_t now = sim_timestamp(sim_now());

    for (size_t at = 0; at < flushed->used; at += sizeof(record)) {
        record *next = (record *)(flushed->data + at);

        if (next->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && next->kernel.end > now)
            next->kernel.start = next->kernel.end = 0;
    }
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    CUptiResult result = sim_enter(__func__);
    if (result)
        return result;

    pthread_mutex_lock(&activity_lock);
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        if (buffers[i].busy_until > sim_now()) {
            if (!(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED))
                continue;
            clear_unfinished(&buffers[i]);
        }
        deliver(&buffers[i]);
    }
    pthread_mutex_unlock(&activity_lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *data, size_t used, CUpti_Activity **current)
{
    CUptiResult result = sim_enter(__func__);
    uint8_t *next = *current ? (uint8_t *)*current + sizeof(record) : data;

    if (result || next >= data + used)
        return result ? result : CUPTI_ERROR_MAX_LIMIT_REACHED;
    *current = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
    CUptiResult result = sim_enter(__func__);

    (void)context;
    (void)stream;
    if (!result)
        *count = atomic_exchange(&dropped, 0);
    return result;
}

void sim_activity_finalize(void)
{
    pthread_mutex_lock(&activity_lock);
    for (int kind = 0; kind < CUPTI_ACTIVITY_KIND_COUNT; kind++)
        enable((CUpti_ActivityKind)kind, false);
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        deliver(&buffers[i]);
    request = NULL;
    is_damaged = false;
    pthread_mutex_unlock(&activity_lock);
}
