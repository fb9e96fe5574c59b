/* Events, and the other ways to ask whether work has ended. */
#include "machine.h"

/* Listed, since those that go with their context are never destroyed. */
struct CUevent_st {
    CUcontext context;
    uint64_t time;
    bool is_captured;
    CUevent next;
};

static CUevent events;

static void check_alive(const char *function, CUevent event)
{
    if (event->context->destroyed)
        sim_misuse(function, "the event went with its context");
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    sim_await_pause_in_launches();
    CUresult result = sim_check_context(__func__);
    SIM_LOCKED;

    (void)flags;
    if (result)
        return result;
    *event = sim_allocate(sizeof **event);
    **event = (struct CUevent_st){.context = sim_current(), .next = events};
    events = *event;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent event)
{
    sim_await_pause_in_launches();
    SIM_LOCKED;
    CUevent *link = &events;

    check_alive(__func__, event);
    while (*link != event)
        link = &(*link)->next;
    *link = event->next;
    free(event);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream handle)
{
    CUresult result = sim_check_context(__func__);
    if (result)
        return result;

    SIM_LOCKED;
    CUstream stream = sim_stream(sim_current(), handle, false);
    check_alive(__func__, event);
    if (stream->context != event->context)
        return CUDA_ERROR_INVALID_HANDLE;
    if (sim_joins_capture(stream) && sim_break_captures(stream->context))
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    event->is_captured = stream->capture != NULL;
    event->time = sim_ready_time(stream);
    return CUDA_SUCCESS;
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event)
{
    CUresult result = sim_check(__func__);
    SIM_LOCKED;

    if (result || context->sticky_error)
        return result ? result : context->sticky_error;
    if (sim_break_captures(context))
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    event->time = context->busy_until;
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event)
{
    CUresult result = sim_check_context(__func__);
    SIM_LOCKED;

    check_alive(__func__, event);
    if (event->is_captured && sim_break_captures(event->context))
        return CUDA_ERROR_CAPTURED_EVENT;
    if (result || sim_break_global_captures())
        return result ? result : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    return event->time > sim_now() ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream handle)
{
    CUresult result = sim_check_context(__func__);
    if (result)
        return result;

    SIM_LOCKED;
    CUstream stream = sim_stream(sim_current(), handle, false);
    return stream->busy_until > sim_now() ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}
