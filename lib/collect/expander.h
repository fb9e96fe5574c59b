/*
 * What a launch call puts on the GPU: one entry for a kernel, and one for each node of a graph. The
 * driver shows the nodes only while a graph is instantiated, so they are kept from then on.
 * Any thread may call these.
 */
#ifndef GP_COLLECT_EXPANDER_H
#define GP_COLLECT_EXPANDER_H

#include "cuda/call.h"
#include "cuda/graph.h"

typedef struct gp_expander gp_expander;

/* NULL when out of memory. */
gp_expander *gp_expander_new(void);
void gp_expander_free(gp_expander *expander);

/* Nodes are kept only if a collector has asked for that, when it was created. */
void gp_expander_keep_nodes(gp_expander *expander);

/* For a CUgraphExec that was just instantiated or updated from a CUgraph. */
void gp_expander_learn_graph(gp_expander *expander, void *executable, void *graph);

/*
 * An entry has a kind, and that of a kernel has a shape and a symbol. The symbols are the
 * expander's own, not the recorder's. It runs under the expander's lock, and returns false to end.
 */
typedef bool gp_entry_visitor(void *data, const gp_entry *entry);

/* GP_VISITED_SOME if the call may hold work that is not known, as in a graph from before the
 * capture. */
gp_visit gp_expander_visit(gp_expander *expander, const gp_call *call, gp_entry_visitor *visit,
                           void *data);

#endif
