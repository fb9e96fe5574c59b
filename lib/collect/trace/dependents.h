/*
 * With programmatic dependent launch a kernel starts while the one ahead of it in the stream still
 * runs, and waits for it on the GPU. Its record includes that wait. Nothing marks such a launch in
 * a graph, so it is known by the overlap, which other launches in one stream never have.
 */
#ifndef GP_COLLECT_TRACE_DEPENDENTS_H
#define GP_COLLECT_TRACE_DEPENDENTS_H

#include "base/array.h"
#include "base/map.h"
#include "model/record.h"

/* The latest kernel of a stream. */
typedef struct gp_stream_head {
    uint64_t start_ns;
    uint64_t end_ns;
    uint32_t graph_launch; /* its correlation, or 0 outside a graph */
} gp_stream_head;

/* All zero is empty. */
typedef struct gp_dependents {
    GP_ARRAY(gp_stream_head) heads;
    gp_map by_stream;
    uint64_t last_key; /* of the stream that was asked for last; most records have the same */
    size_t last_head;
} gp_dependents;

/* For each kernel's record that has times, as it comes: cuts off the wait, if it has one. */
void gp_dependents_trim(gp_dependents *dependents, gp_record *kernel, uint32_t correlation);

void gp_dependents_clear(gp_dependents *dependents);

#endif
