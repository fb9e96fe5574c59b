/* One capture, from listening to CUPTI's hooks to its report. One thread drives it at a time. */
#ifndef GP_SESSION_CAPTURE_H
#define GP_SESSION_CAPTURE_H

#include "collect/collector.h"
#include "options/job.h"

/* What it points to must outlive the capture. */
typedef struct gp_capture_spec {
    const gp_options *options;
    gp_settings settings;
    gp_job job;
    gp_resources *resources;
    gp_progress *progress;
    const gpuprof_finding *obstacle; /* why it is off, unless the option "ranks" is why */
    int leader; /* the thread whose ranges cover all launches, unless range_scope says otherwise */
    bool is_off_thread;  /* as in gp_collector_spec */
    bool is_off;         /* it captures nothing, and does not touch CUPTI */
    bool is_measure;     /* it is one of measure's */
    bool is_cupti_stale; /* source mode could not attach it afresh */
} gp_capture_spec;

typedef struct gp_capture gp_capture;

/* The caller has subscribed to CUPTI's callbacks, unless spec->is_off, and nobody listens. */
gpuprof_status gp_capture_start(const gp_capture_spec *spec, gp_capture **capture);

/*
 * Waits for the selected work, and stops collecting. The caller is still subscribed, and may then
 * have another listener, unsubscribe, or resume. Reports leave out the time until it resumes.
 */
void gp_capture_suspend(gp_capture *capture);
void gp_capture_resume(gp_capture *capture, int leader);

/* As gp_recorder_add_lost_lead(). */
void gp_capture_add_lost_lead(gp_capture *capture, uint64_t lead_ns);

void gp_capture_step(gp_capture *capture);

/* For measure: between these no launch is seen. A run of the workload follows the second. */
void gp_capture_pause(gp_capture *capture);
void gp_capture_unpause(gp_capture *capture);

void gp_capture_note_fork(void);

/* Reports on the capture so far, or on the part since the last snapshot. The capture goes on. */
gpuprof_status gp_capture_snapshot(gp_capture *capture, bool since_last, gpuprof_report **report);

/*
 * These free one that is suspended. *report may be set after a failure, as gpuprof_profiler_stop()
 * says.
 */
gpuprof_status gp_capture_finish(gp_capture *capture, gpuprof_report **report);
void gp_capture_discard(gp_capture *capture);

#endif
