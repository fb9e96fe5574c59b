/*
 * Where the nodes of CUDA graphs were recorded, by CUPTI's ids for them. An id has the graph's
 * number in its upper half, and the node's in its lower. This lasts from one capture to the next.
 * Any thread may call these.
 */
#ifndef GP_ORIGINS_GRAPH_NODES_H
#define GP_ORIGINS_GRAPH_NODES_H

#include "model/call_path.h"
#include "model/range_tree.h"

typedef struct gp_node_origin {
    const gp_range_node *range; /* in a tree of this file's, which has no rosters; or NULL */
    const gp_call_path *path;
} gp_node_origin;

typedef GP_ARRAY(const gp_range_node *) gp_recorded_ranges;

/* `range` may be of any tree, and is copied. */
void gp_graph_nodes_add(uint64_t node, const gp_range_node *range, const gp_call_path *path);

/* For a node of a graph that is instantiated or cloned. */
void gp_graph_nodes_copy(uint64_t node, uint64_t original);

/* The node's graph is destroyed. It stays known for a while, since its records may yet come. */
void gp_graph_nodes_retire(uint64_t node);

/* False for a node that was recorded while nobody listened. */
bool gp_graph_nodes_find(uint64_t node, gp_node_origin *origin);

/* Appends the ranges of a graph's nodes, NULL included, and few of them twice. */
void gp_graph_nodes_list_ranges(uint32_t graph, gp_recorded_ranges *list);

#endif
