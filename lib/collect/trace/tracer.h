/*
 * Joins CUPTI's records to the calls that issued them. A launch only notes its origin. Names and
 * filters wait for the record, which is also the first that is heard of the nodes of most graphs.
 * Any thread may call these.
 */
#ifndef GP_COLLECT_TRACE_TRACER_H
#define GP_COLLECT_TRACE_TRACER_H

#include "collect/collector.h"
#include "collect/trace/staging.h"

typedef struct gp_tracer gp_tracer;

/* NULL when out of memory. It counts the launches that it expects in *launches. */
gp_tracer *gp_tracer_new(gp_recorder *recorder, _Atomic uint64_t *launches);
void gp_tracer_free(gp_tracer *tracer);

/* Before the start. Records then wait until gp_tracer_settle() or the stop lets them pass. */
void gp_tracer_set_join(gp_tracer *tracer, const gp_join *join);

bool gp_tracer_start(gp_tracer *tracer, gp_cuda_error *error);

/* On the thread that calls, before the call, and again after one that failed. */
void gp_tracer_expect(gp_tracer *tracer, const gp_call *call);
void gp_tracer_cancel(gp_tracer *tracer, const gp_call *call);

/* After an expected launch that source_counts patched, for which tracing was suspended. */
void gp_tracer_add_patched(gp_tracer *tracer, const gp_call *call);

/* How many records wait. */
size_t gp_tracer_backlog(gp_tracer *tracer);

/* Hands records to the recorder, in the order of issue, up to one that ends after `horizon_ns`. */
void gp_tracer_settle(gp_tracer *tracer, uint64_t horizon_ns);

/* For a snapshot: marks the calls so far, of which the next two speak. */
void gp_tracer_mark_calls(gp_tracer *tracer);

/* Whether an awaited call that has been marked for the first time still has no record. */
bool gp_tracer_awaits_records(gp_tracer *tracer);

/*
 * Settles what need not wait for a join, and returns how many marked calls the recorder still
 * lacks. `may_hold_records` is false if CUPTI has given back every buffer from before the marking.
 */
uint64_t gp_tracer_flush(gp_tracer *tracer, bool may_hold_records);

/* Collects and settles the rest. The selected work has ended, and no call is in progress. */
void gp_tracer_stop(gp_tracer *tracer);

#endif
