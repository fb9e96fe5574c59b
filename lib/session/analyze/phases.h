/* The phases of an analysis: what each captures, and in how many steps. analyze.c runs them. */
#ifndef GP_SESSION_ANALYZE_PHASES_H
#define GP_SESSION_ANALYZE_PHASES_H

#include "session/analyze/suspects.h"
#include "session/capture.h"

typedef enum gp_phase {
    GP_PHASE_WARM_UP,
    GP_PHASE_TIMING, /* with no capture, for the true length of a step */
    GP_PHASE_TRACE,
    GP_PHASE_SOURCE,
    GP_PHASE_PASSES,
    GP_PHASES,
} gp_phase;

/* What the earlier phases have found. */
typedef struct gp_outlook {
    const gp_capture_spec *given;
    double step_ns;      /* as far as it is known */
    double time_left_ns; /* of the budget; infinite where the steps must not depend on it */
    const gp_suspects *suspects;
} gp_outlook;

typedef struct gp_phase_plan {
    uint64_t steps;    /* at most; 0 leaves the phase out */
    double longest_ns; /* no step begins that would end later than this */
    bool lacks_time;   /* the budget has cut something out of it */
    bool captures;
    gp_options options; /* of that capture; clear them */
} gp_phase_plan;

gpuprof_status gp_phase_plan_make(gp_phase phase, const gp_outlook *outlook, gp_phase_plan *plan);

/* The steps that a phase usually takes, for the progress. */
uint64_t gp_phase_usual_steps(gp_phase phase);

/* Fails if an option is set that an analysis chooses by itself. */
gpuprof_status gp_phases_check_options(const gp_options *options);

#endif
