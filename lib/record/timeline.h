/*
 * The intervals of one slice. Streams and threads deliver their records out of order, so the latest
 * intervals are kept as they are. To bound the memory, older ones are settled into accounts.
 */
#ifndef GP_RECORD_TIMELINE_H
#define GP_RECORD_TIMELINE_H

#include "record/time_account.h"

/* The time that the skips and launch_count leave. Either end is UINT64_MAX until it has come. */
typedef struct gp_window {
    uint64_t opens_ns;
    uint64_t closes_ns;
} gp_window;

typedef GP_ARRAY(gp_time_account) gp_time_accounts; /* by device */

typedef struct gp_timeline {
    uint64_t start_ns;
    gp_window window;
    GP_ARRAY(gp_work_interval) work;
    GP_ARRAY(gp_host_interval) host;

    uint64_t settled_ns; /* the accounts cover the time up to here; 0 if they cover none */
    gp_time_accounts accounts;
    uint64_t lost_lead_ns; /* that we took from the host just before the time that is not settled */
    uint64_t late_ns;      /* the work that arrived after its time was settled */
    uint64_t left_out_ns;  /* of the window: the capture was suspended */
} gp_timeline;

/* For an empty timeline: takes over the window, and the work that runs across the cut. */
void gp_timeline_follow(gp_timeline *timeline, const gp_timeline *earlier);

/* Without memory the timeline only knows less. */
void gp_timeline_add_work(gp_timeline *timeline, const gp_work_interval *work);
void gp_timeline_add_host(gp_timeline *timeline, const gp_host_interval *interval);
void gp_timeline_reserve(gp_timeline *timeline, size_t work_count);

/* Must come between the last addition and the next two. */
void gp_timeline_sort(gp_timeline *timeline);

void gp_timeline_merge(gp_timeline *timeline, const gp_timeline *later);

/* Settles all that it has, and goes on at `until_ns`. The time in between has no owner. */
void gp_timeline_leave_out(gp_timeline *timeline, uint64_t from_ns, uint64_t until_ns);

/* The accounts up to `end_ns`, which the caller clears. False when out of memory. */
bool gp_timeline_account(const gp_timeline *timeline, uint64_t end_ns, gp_time_accounts *accounts);

/* The part of the window that lies between the timeline's start and `end_ns`. It may be empty. */
gp_window gp_timeline_window(const gp_timeline *timeline, uint64_t end_ns);

void gp_time_accounts_clear(gp_time_accounts *accounts);
void gp_timeline_clear(gp_timeline *timeline);

#endif
