/* What a profiler has to itself: its options and its progress. Any thread may use them. */
#ifndef GP_SESSION_PROFILER_STATE_H
#define GP_SESSION_PROFILER_STATE_H

#include "session/capture.h"

#define GP_DEFAULT_OUTPUT "gpuprof-%p.json"

struct gpuprof_profiler {
    gp_options options;
    bool options_are_frozen;
    gp_progress progress;
    atomic_bool was_started; /* a start or a measuring has been tried */
    atomic_bool is_closed;
};

/* While the options are frozen, setting one fails, and they can be read without a lock. */
void gp_profiler_freeze_options(gpuprof_profiler *profiler, bool frozen);

void gp_profiler_reset_progress(gpuprof_profiler *profiler);

/* Saves a report, which may be NULL, if the option "output" asks for that. Freeze them first. */
gpuprof_status gp_profiler_save(const gpuprof_profiler *profiler, const gpuprof_report *report);

/* The same, but to GP_DEFAULT_OUTPUT if that fails: nobody is left to hand the report to. */
void gp_profiler_save_at_exit(const gpuprof_profiler *profiler, const gpuprof_report *report);

#endif
