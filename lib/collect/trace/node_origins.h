/* The origins of a graph's work: where it was recorded, within the ranges of the graph's launch. */
#ifndef GP_COLLECT_TRACE_NODE_ORIGINS_H
#define GP_COLLECT_TRACE_NODE_ORIGINS_H

#include "record/recorder.h"

/*
 * Gives the origin of a node, or `launch_origin` for one that was recorded unwatched, which it
 * tallies. `known` remembers the answers, and starts empty. The caller locks.
 */
uint32_t gp_node_origin_of(gp_map *known, gp_recorder *recorder, uint64_t node,
                           uint32_t launch_origin);

#endif
