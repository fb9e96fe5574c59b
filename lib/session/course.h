/*
 * What runs from a profiler's start to its stop: one scheduled capture, or the captures of an
 * analysis. Call these with the process's lock.
 */
#ifndef GP_SESSION_COURSE_H
#define GP_SESSION_COURSE_H

#include "session/scheduled_capture.h"

/* The contracts are those of the functions in scheduled_capture.h. */
typedef struct gp_course {
    gpuprof_status (*begin)(gp_capture_spec *spec, gpuprof_profiler *owner);
    gpuprof_status (*end)(gpuprof_report **report, bool *is_saved);
    bool (*has_begun)(void);
    void (*step)(gp_step_source source);
    gpuprof_status (*snapshot)(bool since_last, gpuprof_report **report);
    void (*close)(void);
} gp_course;

extern const gp_course gp_scheduled_course;
extern const gp_course gp_analysis_course;

#endif
