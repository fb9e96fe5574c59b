/* Activity records, their buffers and their clock. */
#include <pthread.h>
#include <time.h>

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
    uint64_t busy_until; /* when the work of all its records has ended */
    struct buffer *next;
} buffer;

enum {
    OPEN_BUFFERS = 8,
    LONGEST_WAIT_S = 10
};

/*
 * Held while buffers are delivered, so that a flush returns only after a delivery that has begun.
 * A caller that flushes while it holds a lock of its own callback shows as a deadlock.
 */
static pthread_mutex_t delivery_lock = PTHREAD_MUTEX_INITIALIZER;

/* Taken after delivery_lock. Not held during a delivery, which would hide races with launches. */
static pthread_mutex_t activity_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_changed = PTHREAD_COND_INITIALIZER;
static bool has_delivery_thread;
static buffer *open_buffers[OPEN_BUFFERS];
static buffer *queue; /* the full buffers, oldest first */
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static atomic_bool enabled[CUPTI_ACTIVITY_KIND_COUNT];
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
    .graphId = work->graph, .graphNodeId = work->node_id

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
        into->copy = (CUpti_ActivityMemcpy5){
            COMMON_FIELDS, .bytes = work->bytes, .copyKind = (uint8_t)work->copy_kind,
            .srcKind = work->is_pageable ? CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE
                                         : CUPTI_ACTIVITY_MEMORY_KIND_PINNED};
    else if (work->kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
        into->peer_copy = (CUpti_ActivityMemcpyPtoP4){COMMON_FIELDS, .bytes = work->bytes,
                                                      .copyKind = (uint8_t)work->copy_kind};
    else
        into->fill =
            (CUpti_ActivityMemset4){COMMON_FIELDS, .bytes = work->bytes, .value = work->fill};
}

static void clear_unfinished(buffer *flushed)
{
    uint64_t now = sim_timestamp(sim_now());

    for (size_t at = 0; at < flushed->used; at += sizeof(record)) {
        record *next = (record *)(flushed->data + at);

        if (next->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && next->kernel.end > now)
            next->kernel.start = next->kernel.end = 0;
        if (next->kind == CUPTI_ACTIVITY_KIND_MEMCPY && next->copy.end > now)
            next->copy.start = next->copy.end = 0;
    }
}

/* Moves to the end of `taken` each buffer of `list` whose work has ended, or all if forced. */
static void take(buffer **list, bool is_forced, buffer **taken)
{
    uint64_t now = sim_now();

    while (*taken)
        taken = &(*taken)->next;
    while (*list) {
        buffer *first = *list;

        if (first->busy_until > now && !is_forced) {
            list = &first->next;
            continue;
        }
        if (first->busy_until > now)
            clear_unfinished(first);
        *list = first->next;
        first->next = NULL;
        *taken = first;
        taken = &first->next;
    }
}

typedef enum delivery {
    DELIVER_FULL,  /* full buffers whose work has ended */
    DELIVER_ENDED, /* any buffer whose work has ended */
    DELIVER_ALL
} delivery;

static void deliver(delivery which)
{
    buffer *taken = NULL;

    pthread_mutex_lock(&delivery_lock);
    pthread_mutex_lock(&activity_lock);
    CUpti_BuffersCallbackCompleteFunc callback = complete;
    take(&queue, which == DELIVER_ALL, &taken);
    for (size_t i = 0; which != DELIVER_FULL && i < OPEN_BUFFERS; i++)
        take(&open_buffers[i], which == DELIVER_ALL, &taken);
    pthread_cond_broadcast(&queue_changed);
    pthread_mutex_unlock(&activity_lock);

    while (taken) {
        buffer first = *taken;

        free(taken);
        callback(NULL, 0, first.data, first.size, first.used);
        taken = first.next;
    }
    pthread_mutex_unlock(&delivery_lock);
}

static uint64_t longest_wait_end(void)
{
    return sim_now() + LONGEST_WAIT_S * UINT64_C(1000000000);
}

/* Needs activity_lock. False, without waiting, once `deadline` has passed. */
static bool wait_for_queue_change(uint64_t deadline)
{
    uint64_t now = sim_now();
    struct timespec wall;

    if (now >= deadline)
        return false;
    clock_gettime(CLOCK_REALTIME, &wall);
    uint64_t ns = (uint64_t)wall.tv_nsec + (deadline - now);
    wall = (struct timespec){wall.tv_sec + (time_t)(ns / 1000000000), (long)(ns % 1000000000)};
    pthread_cond_timedwait(&queue_changed, &activity_lock, &wall);
    return true;
}

static uint64_t next_delivery_time(void)
{
    uint64_t time = longest_wait_end();

    for (const buffer *full = queue; full; full = full->next)
        time = MIN(time, full->busy_until);
    return time;
}

static void *deliver_full_buffers(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&activity_lock);
        while (wait_for_queue_change(next_delivery_time()))
            continue;
        pthread_mutex_unlock(&activity_lock);
        deliver(DELIVER_FULL);
    }
    return unused;
}

/* Needs activity_lock. Like CUPTI's, the thread inherits the caller's name and signal mask. */
static void start_delivery_thread(void)
{
    pthread_t thread;

    if (has_delivery_thread)
        return;
    if (pthread_create(&thread, NULL, deliver_full_buffers, NULL) != 0)
        sim_misuse("pthread_create", "no thread to deliver buffers");
    pthread_detach(thread);
    has_delivery_thread = true;
}

/* A child that was forked before cuInit may use CUPTI. */
static void forget_delivery_thread(void)
{
    pthread_mutex_init(&delivery_lock, NULL);
    pthread_mutex_init(&activity_lock, NULL);
    pthread_cond_init(&queue_changed, NULL);
    has_delivery_thread = false;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_delivery_thread);
}

static void enqueue(buffer *full)
{
    buffer **end = &queue;

    while (*end)
        end = &(*end)->next;
    *end = full;
    start_delivery_thread();
    pthread_cond_broadcast(&queue_changed);
}

/* CUPTI's queue has no limit. With one, a test's memory does not depend on the scheduler. */
static void wait_for_short_queue(void)
{
    uint64_t deadline = queue ? longest_wait_end() : 0;

    while (queue && queue->next && wait_for_queue_change(deadline))
        continue;
}

static bool is_full(const buffer *open)
{
    return open->used + sizeof(record) > open->size ||
           (sim.buffer_records && open->used / sizeof(record) >= sim.buffer_records);
}

static buffer *request_buffer(void)
{
    buffer lent = {0};
    size_t max_records = 0;

    request(&lent.data, &lent.size, &max_records);
    if ((uintptr_t)lent.data % 8)
        sim_misuse("the buffer callback", "a buffer must be aligned to 8 bytes");
    return lent.data ? memcpy(sim_allocate(sizeof lent), &lent, sizeof lent) : NULL;
}

/* From 13.0 each thread has a buffer, so records arrive out of order. */
static record *reserve(uint64_t end)
{
    if (!thread_number)
        thread_number = ++threads_seen;

    buffer **slot = &open_buffers[sim.cupti >= 13000 ? thread_number % OPEN_BUFFERS : 0];
    if (!*slot || is_full(*slot)) {
        if (*slot)
            enqueue(*slot);
        *slot = request_buffer();
    }

    buffer *own = *slot;
    if (!own || is_full(own))
        return NULL;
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
        wait_for_short_queue();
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
    start_delivery_thread();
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
    sim_tracing_transfers = enabled[CUPTI_ACTIVITY_KIND_MEMCPY] ||
                            enabled[CUPTI_ACTIVITY_KIND_MEMCPY2] ||
                            enabled[CUPTI_ACTIVITY_KIND_MEMSET];
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    CUptiResult result = sim_enter(__func__);

    if (!result && sim_open_pc_samplers && kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        return CUPTI_ERROR_NOT_COMPATIBLE;
    if (!result)
        enable(kind, true);
    return result;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    if (sim.cupti == 12080 && kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        SIM_LOCKED;
        sim_wait_for_all_contexts();
    }
    if (sim.disable_us)
        nanosleep(&(struct timespec){.tv_nsec = (long)(1000 * sim.disable_us)}, NULL);
    enable(kind, false);
    return sim_enter(__func__);
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    CUptiResult result = sim_enter(__func__);

    if (!result)
        deliver(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED ? DELIVER_ALL : DELIVER_ENDED);
    return result;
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
    request = NULL;
    is_damaged = false;
    pthread_mutex_unlock(&activity_lock);
    deliver(DELIVER_ALL);
}
