/*
 * Finds the gaps between work. Streams and threads deliver their records out of order, so the
 * latest wait here, and go to the slice in the order of time.
 */
#ifndef GP_RECORD_TIMELINE_H
#define GP_RECORD_TIMELINE_H

#include "record/slice.h"

typedef struct gp_interval {
    uint64_t start_ns;
    uint64_t end_ns;
    gp_work_id work;
    uint8_t device;
    bool is_pause;   /* of the profiler's, which holds up the work for every device */
    bool is_on_host; /* a pause, or else the end of a synchronisation of the program's */
    bool is_in_graph;
} gp_interval;

/* All zero is empty. */
typedef struct gp_timeline {
    GP_ARRAY(gp_interval) waiting;
    size_t device_count; /* the highest that has had work, plus 1 */
    struct {
        bool has_had_work;
        bool was_paused; /* since its last kernel */
        uint64_t busy_until_ns;
    } devices[GP_MAX_DEVICES];
} gp_timeline;

/*
 * Adds a record that is timed; that of a kernel has the kernel's number. Without memory the
 * timeline only knows less.
 */
void gp_timeline_add(gp_timeline *timeline, const gp_record *record, gp_slice *slice);

void gp_timeline_reserve(gp_timeline *timeline, size_t count);

/* Lets nothing wait any longer. */
void gp_timeline_flush(gp_timeline *timeline, gp_slice *slice);

void gp_timeline_clear(gp_timeline *timeline);

#endif
