/*
 * The nodes of a graph, in the order in which CUPTI gives them ranges. Of the nodes whose
 * dependencies have run, the one that was created first goes next. A child graph runs in place.
 */
#ifndef GP_CUDA_GRAPH_LAYOUT_H
#define GP_CUDA_GRAPH_LAYOUT_H

#include "base/array.h"
#include "cuda/context.h"
#include "model/record.h"
#include "model/shape.h"

/* The driver runs some copies and memsets as kernels of its own, which take a range each. */
typedef enum gp_node_kind {
    GP_NODE_PASSIVE, /* such as an event, an allocation, or the node that holds a child graph */
    GP_NODE_KERNEL,  /* the kinds after it are copies and memsets */
    GP_NODE_KERNEL_TRANSFER, /* a copy or memset that is expected to take a range */
    GP_NODE_PLAIN_TRANSFER,  /* one that is not */
    GP_NODE_OTHER_TRANSFER,  /* one that may */
} gp_node_kind;

typedef struct gp_layout_node {
    uint64_t id;          /* CUPTI's, of the node by which the program changes this one */
    uint64_t recorded_as; /* the same, until the graph is updated from another */
    uint64_t links;       /* a hash of where its dependencies stand */
    void *kernel;         /* its CUfunction or CUkernel; this and the next three are of a kernel */
    const char *symbol;
    gp_shape shape;          /* with registers and all shared memory */
    gp_launch_config config; /* with the cluster size that the kernel itself requires */
    uint8_t cluster[3];      /* in blocks, or zeros if the launch gave no size */
    uint32_t descendants;    /* the nodes of its child graph, which follow it */
    gp_node_kind kind;
    bool is_disabled;
} gp_layout_node;

/* All zero is empty. */
typedef struct gp_graph_layout {
    GP_ARRAY(gp_layout_node) nodes;
    bool has_branches; /* its dependencies allow more than one order */
    bool may_be_stale; /* its executable may have been updated unseen */
} gp_graph_layout;

/*
 * Fills an empty layout from a CUgraph. The symbols are the driver's. False if the driver does not
 * tell enough, or a node is not known to run correctly when it is counted: a conditional node, a
 * kernel that can launch others, or one of another context.
 */
bool gp_graph_layout_read(gp_graph_layout *layout, void *graph, const gp_context *context);

/* Sets kernel, symbol and shape from a CUDA_KERNEL_NODE_PARAMS of any version. False as above. */
bool gp_layout_node_read_kernel(gp_layout_node *node, const void *parameters, int device);

/* The most ranges that a launch of the graph can take. */
size_t gp_graph_layout_most_ranges(const gp_graph_layout *layout);

static inline bool gp_layout_node_is_launch(const gp_layout_node *node)
{
    return node->kind == GP_NODE_KERNEL && !node->is_disabled;
}

static inline bool gp_layout_node_is_transfer(const gp_layout_node *node)
{
    return node->kind > GP_NODE_KERNEL && !node->is_disabled;
}

static inline void gp_graph_layout_clear(gp_graph_layout *layout)
{
    gp_array_clear(&layout->nodes);
    *layout = (gp_graph_layout){0};
}

#endif
