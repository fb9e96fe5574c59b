/*
 * Tracing a graph instruments it for good. After cuptiFinalize, the next launch of such a graph
 * kills its context, unless CUPTI has been attached again by then. Any tool may have traced any
 * graph, so a process that has graphs is never left without CUPTI, and no thread may launch one
 * between the finalising and the attaching.
 *
 * Finalising also frees what a launching thread is using, which crashes it if it has lost its CPU
 * just there. So detaching, which can be put off, is never done beside one.
 */
#include "session/attach.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/thread.h"
#include "base/watchdog.h"
#include "cuda/activity.h"
#include "cuda/graph.h"
#include "cuda/hooks.h"
#include "cuda/idle.h"
#include "cuda/stream_captures.h"
#include "cuda/system.h"
#include "cuda/unheard.h"
#include "diagnose/diagnose.h"

#define ATTACHING_BYTES (UINT64_C(16) << 20) /* of device memory */
#define LISTENING_FOR_GRAPHS_NS (100 * GP_MILLISECOND)
#define LISTENING_FOR_LAUNCHES_NS (20 * GP_MILLISECOND)

static bool is_attached;
static bool is_damaged;

static const gpuprof_finding too_busy_to_attach = {
    .cause = GPUPROF_CAUSE_DEVICE_BUSY,
    .severity = GPUPROF_SEVERITY_ERROR,
    .message = "Nothing was captured, because a kernel that was launched earlier did not end.",
    .evidence = "The first capture of a process attaches CUPTI, which stops every thread's "
                "launches until the GPU is idle. It was still busy after max_wait.",
    .fix = "If that kernel is meant to stay, start and stop a capture once before it is launched: "
           "later ones do not wait for it. If it is only slow, raise max_wait.",
};

static const gpuprof_finding too_busy_to_take_over = {
    .cause = GPUPROF_CAUSE_OTHER_PROFILER,
    .severity = GPUPROF_SEVERITY_ERROR,
    .message = "Another profiler holds CUPTI, and it cannot be taken over while the GPU is in use.",
    .evidence = "Taking over detaches CUPTI for a moment. That waits for every kernel, and a CUDA "
                "graph that another thread launched just then would kill its context.",
    .fix = "Stop the other profiler, or start this one while no other thread uses the GPU.",
};

static gp_wait wait_for_gpu(void)
{
    return (gp_wait){
        .text =
            "CUPTI is waiting for the GPU to become idle, and holds up every launch until then. "
            "If a kernel is meant to stay, start and stop a capture once before it is launched.",
        .patience_ns = 5 * GP_SECOND};
}

/* Asking whether the GPU is idle breaks an open stream capture, and those have graphs. */
const gpuprof_finding *gp_attach_find_obstacle(uint64_t max_wait_ns)
{
    if (is_attached || !gp_driver_is_initialized() || gp_graph_was_ever_made())
        return NULL;
    return gp_idle_await_all(GP_LEGACY_STREAM, max_wait_ns) ? NULL : &too_busy_to_attach;
}

gpuprof_status gp_attach_subscribe(bool *slot_is_taken)
{
    gp_wait wait = wait_for_gpu();
    gp_cuda_error error;

    gp_wait_begin(&wait);
    bool has_subscribed = gp_hooks_subscribe(&error);
    gp_wait_end(&wait);

    *slot_is_taken = !has_subscribed && gp_hooks_slot_is_taken(&error);
    if (has_subscribed && !is_attached)
        gp_graph_note_attached();
    is_attached |= has_subscribed || *slot_is_taken;
    if (has_subscribed)
        return GPUPROF_OK;
    if (!*slot_is_taken && gp_driver_is_initialized())
        gp_context_blame_memory(NULL, ATTACHING_BYTES, &error);
    return gp_diagnose_fail(&error);
}

void gp_attach_unsubscribe(void)
{
    gp_hooks_quiet();
    gp_hooks_unsubscribe();
}

static gpuprof_status finalize(void)
{
    gp_wait wait = wait_for_gpu();
    gp_cuda_error error;

    gp_wait_begin(&wait);
    bool is_out = gp_hooks_finalize(&error);
    gp_wait_end(&wait);
    is_attached &= !is_out;
    is_damaged &= !is_out;
    return is_out ? GPUPROF_OK : gp_diagnose_fail(&error);
}

static void note_graphs(void *has_heard, const gp_activity_record *records, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (records[i].entry.record.graph)
            *(atomic_bool *)has_heard = true;
    }
}

/* The other tool has the callbacks, so only a trace shows whether graphs are being launched. */
static bool are_graphs_at_rest(void)
{
    gp_wait wait = wait_for_gpu();
    atomic_bool has_heard = false;
    gp_cuda_error error;

    if (!gp_activity_start(note_graphs, &has_heard, &error))
        return false;
    gp_wait_begin(&wait);
    gp_idle_block();
    gp_wait_end(&wait);
    gp_activity_flush();
    has_heard = false;
    gp_clock_sleep(LISTENING_FOR_GRAPHS_NS);
    return gp_activity_stop(&(uint64_t){0}, &error) && !has_heard;
}

/* The only stream capture that can be open by now is the calling thread's own. */
static bool becomes_idle(void *stream, uint64_t max_wait_ns)
{
    return !gp_driver_is_initialized() ||
           (!gp_stream_captures_hold_legacy_stream() && gp_idle_await_all(stream, max_wait_ns));
}

gpuprof_status gp_attach_take_over(uint64_t max_wait_ns)
{
    bool is_safe = gp_graph_was_ever_made() && gp_threads_have_another()
                       ? are_graphs_at_rest()
                       : becomes_idle(GP_LEGACY_STREAM, max_wait_ns);
    gpuprof_status status = is_safe ? finalize() : gp_finding_fail(&too_busy_to_take_over);

    return status == GPUPROF_OK ? gp_attach_subscribe(&(bool){false}) : status;
}

bool gp_attach_is_attached(void)
{
    return is_attached;
}

typedef enum rest {
    RESTS,
    MAY_REST_SOON,
    GOES_ON,
} rest;

/* A graph may be being recorded, which asking for an idle GPU would break. */
static rest await_gpu_beside_graphs(uint64_t max_wait_ns, bool takes_risks)
{
    gp_wait wait = {.text = "Source mode is waiting for the GPU to become idle, and holds up every "
                            "launch until then. If work is meant to stay, use another mode.",
                    .patience_ns = 5 * GP_SECOND};
    uint64_t launches = gp_unheard_kernels();

    if (!gp_idle_is_near(max_wait_ns, takes_risks))
        return GOES_ON;
    if (gp_unheard_kernels() != launches)
        return MAY_REST_SOON;
    gp_wait_begin(&wait);
    gp_idle_block();
    gp_wait_end(&wait);
    return RESTS;
}

static bool may_meet_graph(bool takes_risks)
{
    return !takes_risks && gp_threads_have_another() && gp_graph_has_other_launchers();
}

static rest await_rest(uint64_t max_wait_ns, bool takes_risks)
{
    bool has_graphs = gp_graph_was_ever_made();
    uint64_t listening_ns = has_graphs ? LISTENING_FOR_GRAPHS_NS : LISTENING_FOR_LAUNCHES_NS;
    rest found = RESTS;

    if (may_meet_graph(takes_risks))
        return GOES_ON;
    if (has_graphs)
        found = await_gpu_beside_graphs(max_wait_ns, takes_risks);
    else if (!becomes_idle(GP_LEGACY_STREAM, max_wait_ns))
        found = GOES_ON;
    if (found == RESTS && gp_threads_have_another() && gp_hooks_hear_any_call(listening_ns))
        found = MAY_REST_SOON;

    /* A thread may have launched its first graph meanwhile. */
    return may_meet_graph(takes_risks) ? GOES_ON : found;
}

/* A data loader goes on until its queue is full, which it soon is while this thread waits. */
static bool comes_to_rest(uint64_t max_wait_ns, bool takes_risks)
{
    uint64_t since_ns = gp_clock_now();
    rest found;

    do {
        found = await_rest(max_wait_ns, takes_risks);
    } while (found == MAY_REST_SOON && gp_clock_now() - since_ns < max_wait_ns);
    return found == RESTS;
}

gpuprof_status gp_attach_refresh(uint64_t max_wait_ns, bool takes_risks, bool *is_fresh)
{
    *is_fresh = false;
    if (!comes_to_rest(max_wait_ns, takes_risks))
        return GPUPROF_OK;
    gp_attach_unsubscribe();
    *is_fresh = finalize() == GPUPROF_OK;
    return gp_attach_subscribe(&(bool){false});
}

void gp_attach_note_damage(void)
{
    is_damaged = true;
}

bool gp_attach_is_damaged(void)
{
    return is_damaged;
}

gpuprof_status gp_attach_undo(uint64_t max_wait_ns)
{
    bool has_graphs = gp_graph_was_ever_made();

    if (!is_attached && (has_graphs || !becomes_idle(NULL, max_wait_ns)))
        return GPUPROF_OK;

    /* Only taking the slot shows that no other tool has it. */
    gpuprof_status status = gp_attach_subscribe(&(bool){false});
    if (status != GPUPROF_OK)
        return status;

    bool is_in_use = gp_driver_is_initialized() && gp_threads_have_another() &&
                     (has_graphs || gp_hooks_hear_any_call(LISTENING_FOR_LAUNCHES_NS));
    gp_attach_unsubscribe();
    if (is_in_use || !becomes_idle(NULL, max_wait_ns))
        return GPUPROF_OK;

    status = finalize();
    if (status != GPUPROF_OK || !has_graphs)
        return status;

    status = gp_attach_subscribe(&(bool){false});
    if (status == GPUPROF_OK)
        gp_attach_unsubscribe();
    return status;
}
