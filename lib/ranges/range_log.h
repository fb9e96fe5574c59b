/*
 * Reading a log while threads go on pushing ranges. These take the lock of the ranges for a few
 * thousand items at a time, so that no push waits long. They are false when out of memory.
 */
#ifndef GP_RANGES_RANGE_LOG_H
#define GP_RANGES_RANGE_LOG_H

#include "ranges/ranges.h"

/* The paths of a log, by id, as they stood at one time. All zero is empty. */
typedef struct gp_range_census {
    GP_ARRAY(const gp_range_node *) nodes;
    GP_ARRAY(uint64_t) calls;
    uint64_t dropped;
    bool overlapped;
} gp_range_census;

bool gp_range_log_count(const gp_range_log *log, gp_range_census *census);
void gp_range_census_clear(gp_range_census *census);

/*
 * Appends the spans that reach into a stretch of time, oldest first. They are cut to that stretch,
 * and their times count from its start.
 */
bool gp_range_log_copy_spans(const gp_range_log *log, uint64_t start_ns, uint64_t end_ns,
                             gp_spans *spans);

/* As gp_range_tree_nest(), in the log's tree. It serves after the recording too. */
const gp_range_node *gp_range_log_nest(gp_range_log *log, const gp_range_node *outer,
                                       const gp_range_node *inner);

/*
 * For range_list.h, which holds the lock: opens a span in a full log. GP_NO_SPAN if all are open.
 */
uint32_t gp_range_log_replace_span(gp_range_log *log, uint64_t start_ns, uint32_t range,
                                   uint32_t thread);

#endif
