/*
 * The process's one capture, from a profiler's start to its stop. It collects only while its window
 * is open, which without the options of options/schedule.h is all the time. Call these with the
 * process's lock.
 */
#ifndef GP_SESSION_SCHEDULED_CAPTURE_H
#define GP_SESSION_SCHEDULED_CAPTURE_H

#include "session/profiler_state.h"

/* Both arguments must last until the end. After a failure it has ended. */
gpuprof_status gp_scheduled_begin(gp_capture_spec *spec, gpuprof_profiler *owner);

/* *report is as for gp_capture_finish(). `is_saved` says whether closing the window has done so. */
gpuprof_status gp_scheduled_end(gpuprof_report **report, bool *is_saved);

bool gp_scheduled_has_begun(void);

/* Whether its window has closed for good, and it has let go of CUPTI's hooks. */
bool gp_scheduled_has_closed(void);

/* For measure, which has no window. */
gp_capture *gp_scheduled_capture(void);

typedef enum gp_step_source {
    GP_STEP_BY_CALL,
    GP_STEP_BY_OPTIMIZER,
    GP_STEP_BY_RANGE,
} gp_step_source;

/* Ends a step, unless the steps come from another source. */
void gp_scheduled_step(gp_step_source source);

gpuprof_status gp_scheduled_snapshot(bool since_last, gpuprof_report **report);

/* Closes the window for good, saves the report, and keeps it for the end. */
void gp_scheduled_close(void);

/*
 * Around a fork before CUDA is initialised. Between the two it has no subscription. The second says
 * whether it has one again.
 */
void gp_scheduled_let_go(void);
bool gp_scheduled_take_hold(void);

/* In the child of a fork. */
void gp_scheduled_abandon(void);

#endif
