#include "cuda/host_calls.h"

#include "base/clock.h"

/* A call that only queues work returns sooner than this. */
#define BLOCKING_NS UINT64_C(50000)

void gp_host_timer_enter(gp_host_timer *timer, const gp_site *site)
{
    /* Of calls within calls, the outermost counts. */
    if (timer->site)
        return;
    timer->site = site;
    timer->since_ns = gp_clock_now();
    timer->buffer_since_ns = 0;
}

void gp_host_timer_note_buffer(gp_host_timer *timer)
{
    timer->buffer_since_ns = gp_clock_now();
    timer->times_next_launch = true;
}

static gp_record record_of(const char *name, gp_idle_kind kind, uint64_t start_ns, uint64_t end_ns)
{
    return (gp_record){start_ns,          end_ns - start_ns,
                       .order = start_ns, .kind = GP_RECORD_HOST_CALL,
                       .name = name,      .call_kind = kind};
}

/* `since_ns` is 0 for a call that is not to be listed, whatever it took. */
static gp_host_times finish(gp_host_timer *timer, const char *name, gp_idle_kind kind,
                            uint64_t since_ns, bool always_blocks)
{
    uint64_t now_ns = gp_clock_now();
    uint64_t own_until_ns = timer->buffer_since_ns ? timer->buffer_since_ns : now_ns;
    gp_host_times times = {.count = 0};

    if (timer->buffer_since_ns)
        times.records[times.count++] =
            record_of(NULL, GP_IDLE_PROFILER, timer->buffer_since_ns, now_ns);
    if (since_ns && (always_blocks || own_until_ns >= since_ns + BLOCKING_NS))
        times.records[times.count++] = record_of(name, kind, since_ns, now_ns);
    timer->buffer_since_ns = 0;
    return times;
}

/*
 * A thread's first call gets a buffer, and before that sets CUPTI up for the thread. So a call that
 * got a buffer and is not listed as blocking is the profiler's time from its start.
 */
static void claim_set_up(gp_host_times *times, uint64_t call_start_ns)
{
    gp_record *only = &times->records[0];

    if (times->count == 1 && only->call_kind == GP_IDLE_PROFILER)
        *only = record_of(NULL, GP_IDLE_PROFILER, call_start_ns, gp_record_end_ns(only));
}

/* The driver knows every address but those of pageable memory. */
static bool is_pageable(CUdeviceptr address)
{
    return gp_cuda.cuPointerGetAttribute(&(unsigned){0}, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                         address) == CUDA_ERROR_INVALID_VALUE;
}

/* A call that was slow need not have blocked: its thread may have lost the CPU. */
static void examine_copy(const gp_site *site, const void *arguments, gp_host_times *times)
{
    cuMemcpy_params copy = gp_site_read_copy(arguments);
    gp_record *call = &times->records[times->count - 1];

    if (!site->always_blocks && site->stream_at >= 0 && !is_pageable(copy.src) &&
        !is_pageable(copy.dst))
        times->count--;
    else if (copy.ByteCount <= GP_SMALL_COPY_BYTES)
        call->call_kind = GP_IDLE_SYNC;
}

/* A call that began before we listened. That it waited for the GPU until now is all that is known.
 */
static gp_host_times end_of_earlier_call(const gp_site *site)
{
    uint64_t now_ns = gp_clock_now();

    return (gp_host_times){{record_of(NULL, GP_IDLE_SYNC, now_ns, now_ns)},
                           site->blocks_as == GP_IDLE_SYNC || site->blocks_as == GP_IDLE_COPY};
}

gp_host_times gp_host_timer_exit(gp_host_timer *timer, const gp_site *site, const void *arguments)
{
    if (timer->site != site)
        return timer->site ? (gp_host_times){.count = 0} : end_of_earlier_call(site);
    timer->site = NULL;
    timer->has_looked_up |= site->blocks_as == GP_IDLE_MODULE_LOAD;
    timer->times_next_launch = timer->has_looked_up;

    uint64_t since_ns = site->blocks_as == GP_IDLE_HOST ? 0 : timer->since_ns;
    gp_host_times times = finish(timer, site->name, site->blocks_as, since_ns, site->always_blocks);
    if (site->is_plain_copy && times.count && times.records[times.count - 1].name)
        examine_copy(site, arguments, &times);
    claim_set_up(&times, timer->since_ns);
    return times;
}

/* The driver loads a kernel lazily, within the first launch after the kernel was looked up. */
gp_host_times gp_host_timer_exit_launch(gp_host_timer *timer, const gp_call *launch)
{
    bool may_have_loaded = timer->has_looked_up && launch->work == GP_WORK_KERNEL;

    timer->times_next_launch = timer->has_looked_up = false;

    uint64_t since_ns = may_have_loaded ? launch->issue_ns : 0;
    gp_host_times times = finish(timer, launch->name, GP_IDLE_MODULE_LOAD, since_ns, false);
    if (launch->issue_ns && !may_have_loaded)
        claim_set_up(&times, launch->issue_ns);
    return times;
}
