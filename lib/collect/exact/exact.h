/* The state of the exact collector, which exact.c and exact_launch.c share. */
#ifndef GP_COLLECT_EXACT_EXACT_H
#define GP_COLLECT_EXACT_EXACT_H

#include "collect/exact/exact_device.h"
#include "collect/exact/hazards.h"

/* Tracing and counting exclude each other, so the first attempt decides for every device. */
typedef enum gp_trial {
    GP_UNTRIED,
    GP_WORKS,
    GP_REFUSED,
} gp_trial;

typedef struct gp_exact {
    const gp_collector_spec *spec;
    gp_hazards *hazards;

    /* Each launch holds it to read, so that no step ends between a decision and its entry. */
    pthread_rwlock_t step_lock;
    atomic_bool stepping; /* the passes are spread over steps, so the report is of the first */
    atomic_bool steps_done;
    _Atomic uint64_t launches;

    pthread_mutex_t trial_lock;
    atomic_int trial;

    pthread_mutex_t refusal_lock;
    atomic_bool was_refused;
    gp_refusal refusal; /* the first, which does not change once `was_refused` is set */

    gp_exact_device devices[GP_MAX_DEVICES];
} gp_exact;

/* Gives a device its plan and its strategy, unless it has them. */
bool gp_exact_equip(gp_exact *exact, int ordinal, gp_refusal *refusal);

/* Notes why a device has no counters. The first reason is kept. */
void gp_exact_note_refusal(gp_exact *exact, const gp_refusal *refusal);

/* Stops every range profiler. With `for_good`, later launches pass unseen. */
void gp_exact_pause(gp_exact *exact, bool for_good);

/* The collector's `before` and `after`. The device stays locked from one to the other. */
gp_claim gp_exact_before(void *exact, gp_call *call);
void gp_exact_after(void *exact, const gp_call *call);

#endif
