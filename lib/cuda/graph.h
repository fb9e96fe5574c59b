/* What the driver tells about CUDA graphs. It tells very little about an instantiated one. */
#ifndef GP_CUDA_GRAPH_H
#define GP_CUDA_GRAPH_H

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "model/shape.h"

#define GP_GRAPHS_UNTOLD UINT32_MAX

/*
 * How many graphs and stream captures the program has made, or GP_GRAPHS_UNTOLD. These two need no
 * CUPTI, and wait for nothing. One thread at a time may call them.
 */
uint32_t gp_graph_count_made(void);
bool gp_graph_was_ever_made(void);

/*
 * Call the first when CUPTI has just been attached. Any thread may then ask whether a graph is from
 * before that, under a CUPTI that gives its WHILE bodies one record like that of any node.
 */
void gp_graph_note_attached(void);
bool gp_graph_may_hide_loops(uint32_t id);

/* For each launch of a graph that the hooks hear of, on the thread with that id. */
void gp_graph_note_launcher(uint32_t thread);

/* Whether any of those was on another thread than this one, which may still be there. */
bool gp_graph_has_other_launchers(void);

/* A node that gives the GPU work. That of a copy or a memset is all zero. */
typedef struct gp_graph_node {
    const char *symbol;
    void *kernel;   /* its CUfunction or CUkernel */
    gp_shape shape; /* as in a gp_call */
} gp_graph_node;

/* From a CUDA_KERNEL_NODE_PARAMS of any version. False if the driver gives no name. */
bool gp_graph_node_from(const void *parameters, gp_graph_node *node);

typedef GP_ARRAY(void *) gp_node_handles;

/* Fills an empty array with the CUgraphNodes of a CUgraph. After a failure it holds none. */
bool gp_graph_list_nodes(void *graph, gp_node_handles *nodes);

/* Returns false to end the visit. */
typedef bool gp_node_visitor(void *data, const gp_graph_node *node);

typedef enum gp_visit {
    GP_VISITED_ALL,
    GP_VISITED_SOME, /* the driver hides the body of a conditional node */
    GP_VISIT_ENDED,
} gp_visit;

/* Visits the nodes of a CUgraph and of its child graphs. */
gp_visit gp_graph_visit(void *graph, gp_node_visitor *visit, void *data);

/* CUPTI's number for a CUgraphExec, which its activity records carry. 0 if it does not tell. */
uint32_t gp_graph_exec_id(void *executable);

/*
 * Under tracing, a graph crashes when one of its kernels launches another. gp_graph_inspect() looks
 * for such kernels in a graph that was just instantiated or updated. gp_graph_exec_is_untraceable()
 * gives the result, for the life of the process.
 */
void gp_graph_inspect(void *executable, void *graph);
bool gp_graph_exec_is_untraceable(void *executable);

/* Whether a CUgraphExec was instantiated so that kernels can launch it. */
bool gp_graph_exec_is_for_device(void *executable);

#endif
