/* One capture, from taking CUPTI's hooks to its report. One thread drives it at a time. */
#ifndef GP_SESSION_CAPTURE_H
#define GP_SESSION_CAPTURE_H

#include <stdatomic.h>

#include "collect/resources.h"
#include "options/job.h"

/* See gpuprof_progress. It outlives the capture, so that any thread can read it at any time. */
typedef struct gp_progress {
    _Atomic uint64_t traced; /* these two add up to `seen` */
    _Atomic uint64_t untraced;
    _Atomic uint64_t selected;
    _Atomic uint64_t steps;
    _Atomic uint64_t steps_left;
} gp_progress;

/* What it points to must outlive the capture. */
typedef struct gp_capture_spec {
    const gp_options *options;
    gp_settings settings;
    gp_job job;
    gp_resources *resources;
    gp_progress *progress;
    const gpuprof_finding *obstacle; /* why it is off, unless the option "ranks" is why */
    bool is_off;                     /* it captures nothing, and does not touch CUPTI */
    bool is_measure;                 /* it is one of measure's */
} gp_capture_spec;

typedef struct gp_capture gp_capture;

/* Unless it is off, the hooks are subscribed to. Once it has started, it answers for them. */
gpuprof_status gp_capture_start(const gp_capture_spec *spec, gp_capture **capture);

void gp_capture_step(gp_capture *capture);

/* Between these no launch is seen. With cache=cold, resuming evicts L2 from the current context. */
void gp_capture_pause(gp_capture *capture);
void gp_capture_resume(gp_capture *capture);

void gp_capture_note_fork(void);

/* Ends and frees it. *report may be set after a failure, as gpuprof_profiler_stop() says. */
gpuprof_status gp_capture_stop(gp_capture *capture, gpuprof_report **report);

#endif
