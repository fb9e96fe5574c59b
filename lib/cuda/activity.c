#include "cuda/activity.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/thread.h"
#include "base/watchdog.h"
#include "cuda/api.h"
#include "cuda/buffers.h"
#include "cuda/callers.h"
#include "cuda/hooks.h"

enum {
    BATCH = 64
};

/*
 * Kernels come first. If copies and then kernels are enabled within one launch of another thread,
 * CUPTI can ignore that thread's kernels until cuptiFinalize. Resuming enables only kernels.
 */
static const CUpti_ActivityKind kinds[] = {
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
    CUPTI_ACTIVITY_KIND_MEMCPY,
    CUPTI_ACTIVITY_KIND_MEMCPY2,
    CUPTI_ACTIVITY_KIND_MEMSET,
};

static pthread_mutex_t reader_lock = PTHREAD_MUTEX_INITIALIZER;
static gp_activity_reader *reader;
static void *reader_data;

static pthread_mutex_t suspension_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned suspensions;
static bool is_enabled; /* as it is when not suspended */
static atomic_bool is_stuck;

static atomic_int read_error; /* the rest of that buffer is lost */
static atomic_bool abandoned;

static gp_transfer_kind kind_of_copy(uint8_t kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return GP_TRANSFER_HOST_TO_DEVICE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return GP_TRANSFER_DEVICE_TO_HOST;
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
        return GP_TRANSFER_DEVICE_TO_DEVICE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return GP_TRANSFER_HOST_TO_HOST;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return GP_TRANSFER_PEER_TO_PEER;
    default:
        return GP_TRANSFER_OTHER;
    }
}

/* Every kind of record names these fields alike. */
#define RECORD_OF(from, ...)                                                                    \
    ((gp_activity_record){.entry.record = {.start_ns = (from)->start,                           \
                                           .duration_ns = has_times((from)->start, (from)->end) \
                                                              ? (from)->end - (from)->start     \
                                                              : 0,                              \
                                           .is_timed = has_times((from)->start, (from)->end),   \
                                           .stream = (from)->streamId,                          \
                                           .graph = (from)->graphId,                            \
                                           .device = (int16_t)(from)->deviceId,                 \
                                           __VA_ARGS__},                                        \
                          .correlation = (from)->correlationId,                                 \
                          .node = (from)->graphNodeId})

#define TRANSFER_OF(from, of_kind) \
    RECORD_OF(from, .kind = GP_RECORD_TRANSFER, .bytes = (from)->bytes, .transfer_kind = (of_kind))

static bool has_times(uint64_t start_ns, uint64_t end_ns)
{
    return start_ns && end_ns >= start_ns;
}

static gp_shape shape_of(const CUpti_ActivityKernel9 *kernel)
{
    return (gp_shape){
        .grid = {(uint32_t)kernel->gridX, (uint32_t)kernel->gridY, (uint32_t)kernel->gridZ},
        .block = {(uint16_t)kernel->blockX, (uint16_t)kernel->blockY, (uint16_t)kernel->blockZ},
        .registers = (int16_t)kernel->registersPerThread,
        .shared_bytes = kernel->staticSharedMemory + kernel->dynamicSharedMemory,
    };
}

static gp_launch_config config_of(const CUpti_ActivityKernel9 *kernel)
{
    return (gp_launch_config){
        .dynamic_shared_bytes = kernel->dynamicSharedMemory,
        .configured_shared_bytes = kernel->sharedMemoryExecuted,
        .cluster = {(uint8_t)kernel->clusterX, (uint8_t)kernel->clusterY,
                    (uint8_t)kernel->clusterZ},
        .is_known = true,
    };
}

/* These versions of the records are those of 12.0, and every later one begins with them. */
static bool decode(const void *activity, gp_activity_record *record)
{
    const CUpti_ActivityKernel9 *kernel = activity;
    const CUpti_ActivityMemcpy5 *copy = activity;
    const CUpti_ActivityMemcpyPtoP4 *peer_copy = activity;
    const CUpti_ActivityMemset4 *set = activity;

    switch (((const CUpti_Activity *)activity)->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        *record = RECORD_OF(kernel, .kind = GP_RECORD_KERNEL);
        record->symbol = kernel->name ? kernel->name : "unknown";
        record->entry.shape = shape_of(kernel);
        record->entry.context = kernel->contextId;
        record->entry.config = config_of(kernel);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        *record = TRANSFER_OF(copy, kind_of_copy(copy->copyKind));
        record->entry.record.pageable =
            (int8_t)(copy->srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
                     copy->dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        *record = TRANSFER_OF(peer_copy, GP_TRANSFER_PEER_TO_PEER);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        *record = TRANSFER_OF(set, GP_TRANSFER_MEMSET);
        return true;
    default:
        return false;
    }
}

/* False if it has met a record that is only begun. */
static bool read_buffer(uint8_t *buffer, size_t used)
{
    CUpti_Activity *activity = NULL;
    CUptiResult result = CUPTI_SUCCESS;

    for (bool more = used > 0; more;) {
        gp_activity_record records[BATCH];
        size_t count = 0;

        while (more && count < BATCH) {
            result = gp_cuda.cuptiActivityGetNextRecord(buffer, used, &activity);
            more = result == CUPTI_SUCCESS;
            if (!more && result != CUPTI_ERROR_MAX_LIMIT_REACHED)
                read_error = (int)result;
            count += more && decode(activity, &records[count]);
        }
        pthread_mutex_lock(&reader_lock);
        if (reader)
            reader(reader_data, records, count);
        pthread_mutex_unlock(&reader_lock);
    }
    return result != CUPTI_ERROR_INVALID_KIND;
}

/* Without a buffer CUPTI drops the records, and counts them. */
static void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
    gp_hooks_note_buffer();
    *buffer = abandoned ? NULL : gp_buffer_lend();
    *size = *buffer ? GP_BUFFER_BYTES : 0;
    *max_records = 0;
}

static void CUPTIAPI on_buffer_full(CUcontext context, uint32_t stream, uint8_t *buffer,
                                    size_t size, size_t used)
{
    (void)context, (void)stream, (void)size;

    if (abandoned || !gp_buffer_is_ours(buffer))
        return;

    /* A buffer that a thread has yet to write to is never used again, or freed. */
    bool is_reusable = read_buffer(buffer, used);
    gp_buffer_take_back(buffer, is_reusable);
}

static uint64_t CUPTIAPI read_clock(void)
{
    return gp_clock_now();
}

static void set_reader(gp_activity_reader *new_reader, void *data)
{
    pthread_mutex_lock(&reader_lock);
    reader = new_reader;
    reader_data = data;
    pthread_mutex_unlock(&reader_lock);
}

static bool enable(gp_activity_reader *new_reader, void *data, gp_cuda_error *error)
{
    /* torch.profiler leaves its own callbacks behind, and its clock counts CPU ticks. */
    bool enabled =
        GP_CALL(error, GP_ATTEMPT_TRACE, cuptiActivityRegisterCallbacks, lend_buffer,
                on_buffer_full) &&
        GP_CALL(error, GP_ATTEMPT_TRACE, cuptiActivityRegisterTimestampCallback, read_clock);

    /* A thread may still have another tool's buffer, and our records would go into that. */
    if (enabled)
        gp_cuda.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    gp_buffers_write_off();
    set_reader(new_reader, data);

    pthread_mutex_lock(&suspension_lock);
    for (size_t i = 0; enabled && i < GP_COUNT_OF(kinds); i++) {
        if (!suspensions || kinds[i] != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            enabled = GP_CALL(error, GP_ATTEMPT_TRACE, cuptiActivityEnable, kinds[i]);
    }
    is_enabled = enabled;
    pthread_mutex_unlock(&suspension_lock);
    return enabled;
}

static CUptiResult disable(CUpti_ActivityKind kind)
{
    gp_wait wait = {.text = "Before it stops tracing, CUPTI is waiting for every kernel to end. If "
                            "one is meant to stay, use CUPTI 13, which does not wait.",
                    .patience_ns = 5 * GP_SECOND};

    gp_wait_begin(&wait);
    CUptiResult result = gp_cuda.cuptiActivityDisable(kind);
    gp_wait_end(&wait);
    return result;
}

bool gp_activity_start(gp_activity_reader *new_reader, void *data, gp_cuda_error *error)
{
    gp_spawning spawning = gp_thread_spawning_begin();
    gp_cuda_error ignored;

    bool started = enable(new_reader, data, error);
    gp_thread_spawning_end(&spawning);
    if (!started)
        gp_activity_stop(&(uint64_t){0}, &ignored);
    return started;
}

void gp_activity_suspend(void)
{
    pthread_mutex_lock(&suspension_lock);
    if (suspensions++ == 0 && is_enabled)
        disable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    pthread_mutex_unlock(&suspension_lock);
}

static void enable_kernels_again(void)
{
    is_stuck = is_enabled &&
               gp_cuda.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) != CUPTI_SUCCESS;
}

void gp_activity_resume(void)
{
    pthread_mutex_lock(&suspension_lock);
    if (suspensions && --suspensions == 0)
        enable_kernels_again();
    pthread_mutex_unlock(&suspension_lock);
}

bool gp_activity_is_stuck(void)
{
    return is_stuck;
}

void gp_activity_retry(void)
{
    pthread_mutex_lock(&suspension_lock);
    if (is_stuck && !suspensions)
        enable_kernels_again();
    pthread_mutex_unlock(&suspension_lock);
}

void gp_activity_flush(void)
{
    gp_cuda.cuptiActivityFlushAll(0);
}

uint64_t gp_activity_horizon(void)
{
    uint64_t now_ns = gp_clock_now();
    uint64_t lent_since_ns = gp_buffers_lent_since();

    return GP_MIN(now_ns, lent_since_ns);
}

void gp_activity_forget_suspensions(void)
{
    pthread_mutex_lock(&suspension_lock);
    suspensions = 0;
    pthread_mutex_unlock(&suspension_lock);
}

/*
 * False if that had been done already. A suspension that comes later takes kernels to be untraced,
 * so they are turned off under its lock.
 */
static bool forbid_resuming(void)
{
    pthread_mutex_lock(&suspension_lock);
    bool was_enabled = is_enabled;
    if (was_enabled && !suspensions)
        disable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    is_enabled = false;
    is_stuck = false;
    pthread_mutex_unlock(&suspension_lock);
    return was_enabled;
}

void gp_activity_trace_no_more(void)
{
    bool was_enabled = forbid_resuming();

    for (size_t i = 0; was_enabled && i < GP_COUNT_OF(kinds); i++)
        disable(kinds[i]);
}

/* CUPTI keeps a buffer for as long as it describes work that has not ended. */
void gp_activity_drain(uint64_t patience_ns)
{
    gp_activity_trace_no_more();
    for (uint64_t since_ns = gp_clock_now(); gp_clock_now() - since_ns < patience_ns;) {
        gp_activity_flush();
        if (gp_buffers_lent_since() == UINT64_MAX)
            return;
        gp_clock_back_off(since_ns);
    }
}

bool gp_activity_stop(uint64_t *dropped, gp_cuda_error *error)
{
    bool stopped = true;
    size_t count = 0;

    forbid_resuming();
    for (size_t i = 0; i < GP_COUNT_OF(kinds); i++) {
        /* Tracing that stayed on would add to the instructions that a later capture counts. */
        if (disable(kinds[i]) != CUPTI_SUCCESS)
            stopped &= GP_CALL(error, GP_ATTEMPT_TRACE, cuptiActivityDisable, kinds[i]);
    }

    /* A forced flush would take a buffer from under a thread that is writing a record. */
    gp_callers_let_run();
    stopped &=
        GP_CALL(error, GP_ATTEMPT_TRACE, cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    gp_cuda.cuptiActivityGetNumDroppedRecords(NULL, 0, &count);
    *dropped = count;
    stopped &= gp_check(error, GP_ATTEMPT_TRACE, "cuptiActivityGetNextRecord",
                        atomic_exchange(&read_error, 0));
    set_reader(NULL, NULL);
    gp_buffers_free_spares();
    return stopped;
}

void gp_activity_abandon(void)
{
    abandoned = true;
}
