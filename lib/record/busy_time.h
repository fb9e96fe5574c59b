/*
 * When one device was busy, as periods with long gaps between them. A union of periods does not
 * depend on the order in which records arrive, or on where a capture is cut into slices.
 *
 * A pause of the profiler's counts as busy, so that it is never blamed on the program.
 */
#ifndef GP_RECORD_BUSY_TIME_H
#define GP_RECORD_BUSY_TIME_H

#include "model/record.h"
#include "model/survey.h"

/* Which work it was, by the numbers of the recorder. */
typedef struct gp_work_id {
    uint32_t kernel; /* or GP_NO_KERNEL */
    uint32_t origin;
} gp_work_id;

typedef struct gp_busy_period {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t work_ns;       /* the durations of its work, added up */
    uint64_t paused_ns;     /* those of the profiler's pauses */
    uint64_t first_work_ns; /* when its first work started; UINT64_MAX if it is only a pause */
    gp_work_id first_work;

    /* When the program last waited for the GPU, in the period or after it; or 0. */
    uint64_t synchronized_ns;
} gp_busy_period;

typedef struct gp_gaps {
    uint64_t count;
    uint64_t total_ns;
    uint64_t longest_ns;
    gp_work_id after_longest;
    uint64_t ours_ns; /* by how much the profiler stretched the program's time */
} gp_gaps;

/* All zero is a device that has run nothing. */
typedef struct gp_busy_time {
    GP_ARRAY(gp_busy_period) periods;
    gp_gaps folded;           /* within old periods that were joined to bound the memory */
    uint64_t first_kernel_ns; /* when the first kernel started, or 0 */
    uint64_t last_kernel_ns;  /* when the last one ended */
} gp_busy_time;

/* Periods may come in any order, and gp_busy_time_tidy() must follow. False when out of memory. */
bool gp_busy_time_add(gp_busy_time *busy, const gp_busy_period *period);
void gp_busy_time_tidy(gp_busy_time *busy);

/* The program has waited for the GPU until then, which is after the start of the latest period. */
void gp_busy_time_synchronize(gp_busy_time *busy, uint64_t end_ns);

/* False when out of memory. */
bool gp_busy_time_merge(gp_busy_time *busy, const gp_busy_time *other);

/* The gaps between the first kernel and the last. */
gp_gaps gp_busy_time_gaps(const gp_busy_time *busy);

void gp_busy_time_clear(gp_busy_time *busy);

#endif
