/*
 * The calls whose records are expected, by their correlation ids. A launch of a kernel gives one
 * record. Nothing says how many a graph or a copy gives, so of those the latest are remembered, and
 * older ones until their first record has come.
 */
#ifndef GP_COLLECT_TRACE_EXPECTED_H
#define GP_COLLECT_TRACE_EXPECTED_H

#include "base/array.h"
#include "base/map.h"
#include "cuda/call.h"

/* Where, when and by which thread a call was made. */
typedef struct gp_issue {
    uint64_t time_ns;
    uint32_t origin;
    uint32_t thread;
} gp_issue;

/* All zero is empty. */
typedef struct gp_expected {
    gp_map calls;
    GP_ARRAY(gp_issue) issues; /* of the calls. A free one has the next free place as its origin */
    uint32_t free_issue;       /* the first, plus 1 */
    GP_ARRAY(uint32_t) open_ended; /* a ring of the correlations of graphs and copies */
    size_t ring_turns;
    size_t overdue;            /* calls that have left the ring without any record */
    uint32_t latest_forgotten; /* a correlation, or 0 */
} gp_expected;

typedef struct gp_expected_call {
    uint32_t correlation;
    gp_issue issue;
    gp_work work;
    bool is_awaited;
} gp_expected_call;

/* False when out of memory. */
bool gp_expected_add(gp_expected *expected, const gp_expected_call *call);

/* For a launch that failed. */
void gp_expected_cancel(gp_expected *expected, uint32_t correlation);

/* Notes that a record has come, and gives the issue of its call. False if that is not known. */
bool gp_expected_take(gp_expected *expected, uint32_t correlation, bool is_kernel, gp_issue *issue);

/* Whether an unknown call is old enough to have been forgotten. */
bool gp_expected_may_have_forgotten(const gp_expected *expected, uint32_t correlation);

/* Launches of single kernels that have no record yet. */
uint64_t gp_expected_count_kernels(const gp_expected *expected);

/* Awaited calls that have no record yet. */
typedef struct gp_undelivered {
    uint64_t kernels;
    uint64_t open_ended; /* these may never get one, as an empty graph does not */
} gp_undelivered;

/* Of the correlations above `after`, unless that is 0, and up to `last`. */
gp_undelivered gp_expected_count_awaited(const gp_expected *expected, uint32_t after,
                                         uint32_t last);

void gp_expected_clear(gp_expected *expected);

#endif
