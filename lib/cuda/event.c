#include "cuda/event.h"

#include "cuda/api.h"
#include "cuda/right_of_way.h"

typedef CUresult record_function(const gp_event *event, CUstream stream);

static CUresult in_stream(const gp_event *event, CUstream stream)
{
    return gp_cuda.cuEventRecord(event->handle, stream);
}

/* A new blocking stream waits for the legacy stream, and for no other. */
static CUresult behind_legacy_stream(const gp_event *event, CUstream stream)
{
    CUresult result = gp_cuda.cuStreamCreate(&stream, CU_STREAM_DEFAULT);

    if (result == CUDA_SUCCESS) {
        result = gp_cuda.cuEventRecord(event->handle, stream);
        gp_cuda.cuStreamDestroy_v2(stream);
    }
    return result;
}

static CUresult in_context(const gp_event *event, CUstream unused)
{
    (void)unused;
    if (!gp_cuda.cuCtxRecordEvent)
        return CUDA_ERROR_NOT_SUPPORTED;
    return gp_cuda.cuCtxRecordEvent(event->context.handle, event->handle);
}

static int record(gp_event *event, const gp_context *context, record_function *how, CUstream stream)
{
    CUresult result = CUDA_SUCCESS;
    CUevent handle = event->handle;
    int mode;

    if (!gp_context_enter_relaxed(context, &mode))
        return CUDA_ERROR_INVALID_CONTEXT;
    gp_right_of_way_take();
    if (!handle)
        result = gp_cuda.cuEventCreate(&handle, CU_EVENT_DISABLE_TIMING);
    if (result == CUDA_SUCCESS) {
        *event = (gp_event){handle, *context};
        result = how(event, stream);
    }
    gp_right_of_way_release();
    gp_context_leave_relaxed(mode);
    return (int)result;
}

int gp_event_record(gp_event *event, const gp_context *context, void *stream)
{
    return record(event, context, in_stream, stream);
}

int gp_event_record_aside(gp_event *event, const gp_context *context, void *stream)
{
    return record(event, context, stream == CU_STREAM_LEGACY ? behind_legacy_stream : in_stream,
                  stream);
}

int gp_event_record_context(gp_event *event, const gp_context *context)
{
    return record(event, context, in_context, NULL);
}

bool gp_event_is_pending(const gp_event *event)
{
    int mode;

    if (!event->handle || !gp_context_enter_relaxed(&event->context, &mode))
        return false;
    CUresult result = gp_cuda.cuEventQuery(event->handle);
    gp_context_leave_relaxed(mode);
    return result == CUDA_ERROR_NOT_READY;
}

void gp_event_destroy(gp_event *event)
{
    int mode;

    if (event->handle && gp_context_enter_relaxed(&event->context, &mode)) {
        gp_right_of_way_take();
        gp_cuda.cuEventDestroy_v2(event->handle);
        gp_right_of_way_release();
        gp_context_leave_relaxed(mode);
    }
    *event = (gp_event){0};
}
