/* Makes one report of what the phases of an analysis have found, and says what it lacks. */
#ifndef GP_SESSION_ANALYZE_JOIN_H
#define GP_SESSION_ANALYZE_JOIN_H

#include "session/analyze/phases.h"

typedef struct gp_phase_result {
    gpuprof_report *report; /* NULL unless it captured */
    uint64_t steps;
    uint64_t timed_ns; /* what those took */
    bool lacks_time;
    bool is_cut_short;   /* the program ended before the phase did */
    bool has_loose_work; /* much was launched after its last step */
} gp_phase_result;

typedef struct gp_analysis_results {
    gp_phase_result phases[GP_PHASES];
    gp_findings failures; /* of phases that could not capture */
    uint64_t steps_run;
    uint64_t duration_ns;
    bool spared_job; /* no suspect was looked at, because other ranks may wait for it */
} gp_analysis_results;

/*
 * Takes the report of the trace, or failing that of the warm-up, out of `results`. NULL if there is
 * neither, or when out of memory.
 */
gpuprof_report *gp_analysis_join(gp_analysis_results *results);

void gp_analysis_results_clear(gp_analysis_results *results);

#endif
