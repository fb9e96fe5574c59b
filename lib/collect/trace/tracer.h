/*
 * Joins CUPTI's records to the calls that issued them. A launch only notes its range. Names and
 * filters wait for the record, which is also the first that is heard of the nodes of a graph.
 */
#ifndef GP_COLLECT_TRACE_TRACER_H
#define GP_COLLECT_TRACE_TRACER_H

#include "record/recorder.h"

/* A record that has found its call. Without a symbol it is a copy or a memset. */
typedef struct gp_traced {
    gp_entry entry;
    uint64_t end_ns; /* 0 if it has no times */
    uint64_t bytes;
    gp_transfer_kind kind;
    bool is_ours;      /* it evicts L2, and is not reported */
    bool is_dependent; /* see collect/trace/dependents.h */
    bool marked;       /* the join's own note */
} gp_traced;

/* Adds counters to the times. Its functions are called with the ledger's lock. */
typedef struct gp_join {
    void *data;

    /* Hears of all work, selected or not, before any of it is read. It may hear of some twice. */
    void (*mark)(void *data, gp_traced *traced);

    /* Returns the plan that the reading is for. */
    const gp_plan *(*read)(void *data, const gp_traced *traced, gp_reading *reading);
} gp_join;

typedef struct gp_tracer gp_tracer;

/*
 * NULL when out of memory. With a `join`, records wait until gp_tracer_settle() lets them pass.
 * It counts the launches that it expects in *launches, which others may only read.
 */
gp_tracer *gp_tracer_new(gp_recorder *recorder, const gp_join *join, _Atomic uint64_t *launches);
void gp_tracer_free(gp_tracer *tracer);

bool gp_tracer_start(gp_tracer *tracer, gp_cuda_error *error);

/* On the thread that calls, before the call, and again after one that failed. */
void gp_tracer_expect(gp_tracer *tracer, const gp_call *call);
void gp_tracer_cancel(gp_tracer *tracer, const gp_call *call);

/* How many records wait. */
size_t gp_tracer_backlog(gp_tracer *tracer);

/* Enters records in the ledger, in the order of issue, up to one that ends after `horizon_ns`. */
void gp_tracer_settle(gp_tracer *tracer, uint64_t horizon_ns);

/* Collects and settles the rest. The selected work has ended, and no call is in progress. */
void gp_tracer_stop(gp_tracer *tracer);

#endif
