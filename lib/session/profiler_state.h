/* What a profiler has to itself: its options and its progress. Any thread may use them. */
#ifndef GP_SESSION_PROFILER_STATE_H
#define GP_SESSION_PROFILER_STATE_H

#include "session/capture.h"

#define GP_DEFAULT_OUTPUT "gpuprof-%p.json"

/* A capture ends early, and keeps what it has, when one of an earlier kind here wants to start. */
typedef enum gp_precedence {
    GP_PROGRAMS_OWN,
    GP_FOR_WHOLE_RUN, /* of `gpuprof run` */
    GP_ON_REQUEST,    /* of `gpuprof attach` */
    GP_MONITORING,
} gp_precedence;

/* What an analysis adds to the progress, which then has only the launches of its past phases. */
typedef struct gp_analysis_progress {
    gp_progress phase;
    _Atomic uint64_t patience_ns; /* if not 0, it is done after launching so long with no step */

    /* Readers of the progress keep these. */
    _Atomic uint64_t launching_ns;
    _Atomic uint64_t launches;
    _Atomic uint64_t last_launch_ns; /* when one of them last saw `launches` change */
} gp_analysis_progress;

struct gpuprof_profiler {
    gp_options options;
    bool options_are_frozen;
    gp_progress progress;
    gp_analysis_progress analysis;
    atomic_bool was_started; /* a start or a measuring has been tried */
    atomic_bool is_closed;

    /* Set these before it starts. */
    gp_precedence precedence;
    int leader; /* if one of our threads starts it: the program's thread that it stands for */

    /* Of a capture that ended early; under the process's lock. */
    gpuprof_report *ousted;
    gp_kept_error ousted_error;
    atomic_bool has_given_way; /* may be read without the lock */
};

/* While the options are frozen, setting one fails, and they can be read without a lock. */
void gp_profiler_freeze_options(gpuprof_profiler *profiler, bool frozen);

/* Has `spell` add the options to `text`, while no other thread can change them. */
gpuprof_status gp_profiler_spell_options(const gpuprof_profiler *profiler,
                                         void (*spell)(const gp_options *, gp_text *),
                                         gp_text *text);

/* Fails if an option sets a window or an analysis. `reason` says why no window can be had. */
gpuprof_status gp_profiler_refuse_window(const gpuprof_profiler *profiler, const char *reason);

void gp_progress_reset(gp_progress *progress);
void gp_profiler_reset_progress(gpuprof_profiler *profiler);

/* Saves a report, which may be NULL, if the option "output" asks for that. Freeze them first. */
gpuprof_status gp_profiler_save(const gpuprof_profiler *profiler, const gpuprof_report *report);

/* Whether it saves to a file that a later save replaces. */
bool gp_profiler_saves_to_file(const gpuprof_profiler *profiler);

/* For a profiler of the whole run, as its capture starts. */
void gp_profiler_join_workers(const gpuprof_profiler *profiler);

/* As gp_profiler_save(), but to GP_DEFAULT_OUTPUT if that fails: nobody is left to hand the report
 * to. */
void gp_profiler_save_at_exit(const gpuprof_profiler *profiler, const gpuprof_report *report);

#endif
