#include "collect/expander.h"

#include <pthread.h>

enum {
    MOST_NODES = 1 << 18 /* of all graphs together: nothing tells us when one is destroyed */
};

typedef struct known_graph {
    GP_ARRAY(gp_entry) entries;
    bool is_whole;
} known_graph;

struct gp_expander {
    bool keeps_nodes;

    pthread_mutex_t lock; /* for all below */
    gp_symbols symbols;
    gp_map graphs; /* a known_graph for each of CUPTI's ids */
    size_t node_count;
};

gp_expander *gp_expander_new(void)
{
    gp_expander *self = calloc(1, sizeof *self);

    if (self)
        self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return self;
}

static void free_graph(known_graph *graph)
{
    if (graph)
        gp_array_clear(&graph->entries);
    free(graph);
}

void gp_expander_free(gp_expander *expander)
{
    if (!expander)
        return;
    for (size_t i = 0; i < expander->graphs.capacity; i++) {
        if (expander->graphs.slots[i].key)
            free_graph(expander->graphs.slots[i].value.pointer);
    }
    gp_map_clear(&expander->graphs);
    gp_symbols_clear(&expander->symbols);
    free(expander);
}

void gp_expander_keep_nodes(gp_expander *expander)
{
    expander->keeps_nodes = true;
}

/* Call with the lock. `symbol` is NULL for a transfer. False when out of memory. */
static bool make_entry(gp_expander *self, const char *symbol, gp_shape shape, gp_entry *entry)
{
    *entry = (gp_entry){{.kind = symbol ? GP_RECORD_KERNEL : GP_RECORD_TRANSFER}, .shape = shape};
    return !symbol || (entry->record.symbol = gp_symbols_intern(&self->symbols, symbol));
}

typedef struct graph_reading {
    gp_expander *expander;
    known_graph *graph;
} graph_reading;

/* The lock is taken for each node, since the driver is called in between. */
static bool add_node(void *data, const gp_graph_node *node)
{
    const graph_reading *reading = data;
    gp_expander *self = reading->expander;
    gp_entry entry;

    pthread_mutex_lock(&self->lock);
    bool is_made = self->node_count + reading->graph->entries.count < MOST_NODES &&
                   make_entry(self, node->symbol, node->shape, &entry);
    pthread_mutex_unlock(&self->lock);
    return is_made && gp_array_push(&reading->graph->entries, entry);
}

void gp_expander_learn_graph(gp_expander *expander, void *executable, void *graph)
{
    uint32_t id = expander->keeps_nodes ? gp_graph_exec_id(executable) : 0;
    if (!id)
        return;

    known_graph *learnt = calloc(1, sizeof *learnt);
    if (learnt)
        learnt->is_whole =
            gp_graph_visit(graph, add_node, &(graph_reading){expander, learnt}) == GP_VISITED_ALL;

    pthread_mutex_lock(&expander->lock);
    gp_map_value *slot = gp_map_insert(&expander->graphs, id);
    known_graph *outdated = slot ? slot->pointer : learnt;
    if (slot) {
        slot->pointer = learnt;
        expander->node_count += learnt ? learnt->entries.count : 0;
        expander->node_count -= outdated ? outdated->entries.count : 0;
    }
    pthread_mutex_unlock(&expander->lock);
    free_graph(outdated);
}

static gp_visit visit_graph(const gp_expander *self, uint32_t id, gp_entry_visitor *visit,
                            void *data)
{
    const gp_map_value *slot = id ? gp_map_find(&self->graphs, id) : NULL;
    const known_graph *graph = slot ? slot->pointer : NULL;

    for (size_t i = 0; graph && i < graph->entries.count; i++) {
        if (!visit(data, &graph->entries.items[i]))
            return GP_VISIT_ENDED;
    }
    return graph && graph->is_whole ? GP_VISITED_ALL : GP_VISITED_SOME;
}

gp_visit gp_expander_visit(gp_expander *expander, const gp_call *call, gp_entry_visitor *visit,
                           void *data)
{
    uint32_t graph = call->work == GP_WORK_GRAPH ? gp_graph_exec_id(call->target) : 0;
    gp_visit outcome = GP_VISITED_SOME;
    gp_entry entry;

    pthread_mutex_lock(&expander->lock);
    if (call->work == GP_WORK_GRAPH)
        outcome = visit_graph(expander, graph, visit, data);
    else if (call->work == GP_WORK_KERNEL &&
             make_entry(expander, call->symbol, call->shape, &entry))
        outcome = visit(data, &entry) ? GP_VISITED_ALL : GP_VISIT_ENDED;
    pthread_mutex_unlock(&expander->lock);
    return outcome;
}
