/*
 * Events of our own, which tell whether work has ended without waiting for it. No call here waits
 * for the GPU, and none but gp_event_record_context() can break a stream capture.
 */
#ifndef GP_CUDA_EVENT_H
#define GP_CUDA_EVENT_H

#include "cuda/context.h"

/* A zeroed event was never recorded. An event belongs to one context until it is destroyed. */
typedef struct gp_event {
    void *handle;
    gp_context context;
} gp_event;

/*
 * For just before or after a launch on `stream`. All three recording functions return a CUresult.
 */
int gp_event_record(gp_event *event, const gp_context *context, void *stream);

/*
 * May be called at any time. An event in the legacy stream would wait for every blocking stream and
 * then hold them all up, so for that stream the event goes into a temporary stream that waits for
 * it.
 */
int gp_event_record_aside(gp_event *event, const gp_context *context, void *stream);

/*
 * Records the event behind all of the context's work so far. If a stream capture is open there,
 * this invalidates it and returns CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED.
 */
int gp_event_record_context(gp_event *event, const gp_context *context);

/* False once the work has ended or failed, and for an event that was never recorded. */
bool gp_event_is_pending(const gp_event *event);

/* The context must be alive. */
void gp_event_destroy(gp_event *event);

#endif
