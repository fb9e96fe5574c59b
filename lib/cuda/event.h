/*
 * Events of our own, which tell whether work has ended without waiting for it. No call here waits
 * for the GPU, and none but gp_event_record_context() can break a stream capture.
 */
#ifndef GP_CUDA_EVENT_H
#define GP_CUDA_EVENT_H

#include "cuda/context.h"

/* All zero is an event that was never recorded. It serves one context, until it is destroyed. */
typedef struct gp_event {
    void *handle;
    gp_context context;
} gp_event;

/* These give a CUresult. The first is for just before or just after a launch on that stream. */
int gp_event_record(gp_event *event, const gp_context *context, void *stream);

/*
 * The same at any time. In the legacy stream an event would wait for every blocking stream and then
 * hold them all up, so this one waits for the legacy stream's own work from the side.
 */
int gp_event_record_aside(gp_event *event, const gp_context *context, void *stream);

/* All of the context's work so far. It breaks a stream capture that is open there, and says so. */
int gp_event_record_context(gp_event *event, const gp_context *context);

/* False once the work has ended or failed, and for an event that was never recorded. */
bool gp_event_is_pending(const gp_event *event);

/* The context must be alive. */
void gp_event_destroy(gp_event *event);

#endif
