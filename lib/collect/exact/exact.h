/* Exact mode: decides on each launch as it is issued, and hands it to its device's lane. */
#ifndef GP_COLLECT_EXACT_EXACT_H
#define GP_COLLECT_EXACT_EXACT_H

#include "collect/exact/hazards.h"
#include "collect/resources.h"
#include "record/recorder.h"

typedef struct gp_exact gp_exact;

/* NULL when out of memory. `repeats` is for measure, which evicts L2 itself and works by steps. */
gp_exact *gp_exact_new(gp_recorder *recorder, gp_resources *resources, gp_hazards *hazards,
                       bool is_measure);
void gp_exact_free(gp_exact *exact);

/* Finds out now whether the context can count, at the cost of a start and a stop, if it is idle. */
bool gp_exact_try(gp_exact *exact, const gp_context *context, gp_refusal *refusal);

/*
 * Around a launch that runs now, on a device. When the counters are refused before any has worked,
 * the first is false, for this launch and all later ones, and the second must not follow.
 */
bool gp_exact_before(gp_exact *exact, const gp_call *call);
bool gp_exact_after(gp_exact *exact, const gp_call *call); /* whether it was selected */

/* Why gp_exact_before() is false, or after the stop why some device never counted. Else NULL. */
const gp_refusal *gp_exact_refusal(const gp_exact *exact);

/* Stops every session, so that a stream can be captured. */
void gp_exact_pause(gp_exact *exact);

/* The same for good. Call it while the hooks tell of launches: an unheard one takes a range. */
void gp_exact_close(gp_exact *exact);

/* Collects what was counted in a context, and lets go of it. */
void gp_exact_release(gp_exact *exact, const void *context_handle);

/* Ends a step once the launches in progress have returned, and says how many more it takes. */
uint64_t gp_exact_step(gp_exact *exact);

/* Ends a step before anything was counted by steps, so that the next may be the first. */
void gp_exact_postpone_first_step(gp_exact *exact);

/* Whether the passes are spread over steps, so that the report is of the first. */
bool gp_exact_is_stepping(const gp_exact *exact);

/* Collects the rest, and says whether L2 was cold. No launch is in progress. */
bool gp_exact_stop(gp_exact *exact);

#endif
