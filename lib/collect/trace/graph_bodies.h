/*
 * The bodies of a graph's conditional nodes, such as WHILE. If the graph was instantiated after
 * CUPTI attached, each run of a body has records, but they name no launch. If it was instantiated
 * before, a body has one set of records for each launch, however often it ran, and they name no
 * graph.
 *
 * CUPTI 13.5 names both the launch and the graph in either case. The only sign of a body that is
 * recorded once is then that its conditional node has no record, which leaves a gap in the numbers
 * of the graph's nodes.
 */
#ifndef GP_COLLECT_TRACE_GRAPH_BODIES_H
#define GP_COLLECT_TRACE_GRAPH_BODIES_H

#include "base/array.h"
#include "base/map.h"
#include "collect/trace/expected.h"
#include "cuda/activity.h"

/* One launch of a graph, as the records outside its bodies show it. */
typedef struct gp_graph_launch {
    gp_issue issue;
    uint64_t start_ns;
    uint64_t end_ns;
    uint32_t correlation;
    uint32_t graph;
    bool has_first_node; /* so no body ran before `start_ns` */
} gp_graph_launch;

/* All zero is empty. */
typedef struct gp_graph_bodies {
    GP_ARRAY(gp_graph_launch) launches; /* a ring of the latest */
    size_t launch_count;

    /* Of the graphs that may hide loops. */
    gp_map nodes;
    gp_map node_spans;     /* by graph: its highest number of a node, plus 1 */
    uint64_t silent_nodes; /* with lower numbers, and no record so far */
} gp_graph_bodies;

static inline bool gp_record_is_of_one_run(const gp_activity_record *record)
{
    return record->entry.record.graph && !record->correlation;
}

static inline bool gp_record_stands_for_all_runs(const gp_activity_record *record)
{
    return !record->entry.record.graph && (uint32_t)record->node;
}

/* For each record of a graph that is neither. */
void gp_graph_bodies_note(gp_graph_bodies *bodies, const gp_activity_record *record,
                          gp_issue issue);

/* The launch in which a body had that one run, or NULL. */
const gp_graph_launch *gp_graph_bodies_place(const gp_graph_bodies *bodies,
                                             const gp_activity_record *body);

void gp_graph_bodies_clear(gp_graph_bodies *bodies);

#endif
