/*
 * All that was recorded in one stretch of a capture. Whatever a total, a verdict or a hint needs is
 * summed here as it arrives; the rows are only for those who want launches one by one.
 *
 * Symbols, kernels, origins and ranges go by numbers that hold for the whole capture, so two slices
 * merge element by element. A slice must not outlive its recorder, which owns the names.
 */
#ifndef GP_RECORD_SLICE_H
#define GP_RECORD_SLICE_H

#include "metrics/engine.h"
#include "model/call_path.h"
#include "model/observed.h"
#include "ranges/range_log.h"
#include "record/rows.h"
#include "record/timeline.h"

/* A symbol on one device. */
typedef struct gp_kernel_key {
    const gp_symbol *symbol;
    int device;
} gp_kernel_key;

/* The launches of one launch key that are to get their counters from one group of a fit. */
typedef struct gp_deferred_key {
    uint32_t launch_key;
    uint32_t group;
} gp_deferred_key;

typedef struct gp_deferred_sums {
    uint64_t launches;
    uint64_t duration_ns;
} gp_deferred_sums;

/* What the numbers stand for. A later slice knows all that an earlier one does. */
typedef struct gp_legend {
    GP_ARRAY(const gp_symbol *) symbols;
    GP_ARRAY(gp_kernel_key) kernels;
    GP_ARRAY(gp_origin) origins; /* GP_NO_ORIGIN is the first */
    GP_ARRAY(const gp_range_node *) ranges;
    GP_ARRAY(const gp_call_path *) paths;
    GP_ARRAY(gp_launch_total) launch_keys; /* their `launches` are 0 */
    GP_ARRAY(gp_deferred_key) deferred_keys;
} gp_legend;

typedef struct gp_kernel_sums {
    uint64_t launches;
    gp_kernel_survey survey;
} gp_kernel_sums;

typedef GP_ARRAY(gp_total) gp_totals; /* one for each column, row by row */
typedef GP_ARRAY(uint64_t) gp_counts;

/*
 * The errors of fitted launches cancel, so the total of all has a bound far below the sum of
 * theirs. A part is then no less sure than that total less the rest. Both are as in a gp_total.
 */
typedef struct gp_bound_limit {
    double of_total;
    double sum_of_bounds;
} gp_bound_limit;

/* An array that goes by a number may end before the numbers do. What it lacks is zero. */
typedef struct gp_slice {
    const gp_columns *columns;
    uint64_t start_ns; /* on gp_clock_now()'s clock; no later than the start of any of its work */
    uint64_t end_ns;
    gp_legend legend;

    gpuprof_accounting accounting; /* without `seen`, which is the sum of the rest */
    gp_incidents incidents;
    bool lacks_work; /* of which not even the kernel is known, so every total is incomplete */
    bool ranges_overlapped;

    uint64_t device_launches[GP_MAX_DEVICES]; /* these three count launches, selected or not */
    gp_counts symbol_launches;
    gp_counts origin_launches;
    gp_counts range_calls;
    GP_ARRAY(gp_kernel_sums) kernels;
    gp_totals kernel_totals;
    gp_counts key_launches; /* these two go by the numbers of the launch keys */
    gp_totals key_totals;
    GP_ARRAY(gp_deferred_sums) deferred; /* whose counters those totals lack so far */
    gp_transfer_total transfer_totals[GP_TRANSFER_KINDS];
    gp_transfer_sums transfer_sums;
    gp_timeline timeline;

    gp_rows launches;
    gp_rows transfers;
    gp_rows calls;

    const gp_bound_limit *bound_limits; /* by column, once nothing is deferred; or NULL */
} gp_slice;

gp_slice gp_slice_empty(const gp_columns *columns, gp_row_limit limit, uint64_t start_ns);
void gp_slice_clear(gp_slice *slice);

/* Counts a launch where it was issued, whether it was selected or not. */
void gp_slice_add_seen(gp_slice *slice, const gp_record *launch);

/*
 * Adds a selected launch, whose record has its kernel's number and its shape, with the number of
 * its launch key and a term for each column. It changes no accounting. False when out of memory,
 * and then nothing is added.
 */
bool gp_slice_add_launch(gp_slice *slice, const gp_record *launch, uint32_t key,
                         const gp_term *terms, const gp_device *device);

/* Reserve before gp_slice_add_launch(), which cannot be undone, and add after it. */
bool gp_slice_reserve_deferred(gp_slice *slice, uint32_t deferred_key);
void gp_slice_add_deferred(gp_slice *slice, uint32_t deferred_key, uint64_t duration_ns);

/* False when there was no memory for its row. It is in the totals all the same. */
bool gp_slice_add_transfer(gp_slice *slice, const gp_record *transfer);

/* For launches of which nothing is known. */
void gp_slice_lose_unknown(gp_slice *slice, uint64_t count, gp_loss loss);

/* Adds a later slice. When memory runs out, the launches that find no room count as lost. */
void gp_slice_merge(gp_slice *slice, const gp_slice *later);

/* Merges one row of totals into another. */
void gp_totals_merge(const gp_columns *columns, gp_total *totals, const gp_total *part);

/* Appends the values of one row of totals. False when out of memory. */
bool gp_totals_append_values(const gp_slice *slice, const gp_total *totals, bool lacks_work,
                             gp_values *values);

#endif
