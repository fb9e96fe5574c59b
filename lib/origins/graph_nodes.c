#include "origins/graph_nodes.h"

#include <pthread.h>

enum {
    MOST_NODES = 1 << 22,
    MOST_RETIRED_NODES = 1 << 18,
};

typedef struct noted_node {
    gp_node_origin origin;
    bool is_known;
} noted_node;

typedef struct noted_graph {
    GP_ARRAY(noted_node) nodes;
    uint64_t key;
    size_t retired_size;      /* not 0 once it is retired: its part of `retired_nodes` */
    struct noted_graph *next; /* that was retired */
} noted_graph;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for all below */
static gp_map graphs;
static gp_range_tree ranges;
static size_t node_count;
static noted_graph *oldest_retired;
static noted_graph **retired_end = &oldest_retired;
static size_t retired_nodes;

static uint64_t key_of(uint64_t node)
{
    return (node >> 32) + 1;
}

static noted_graph *graph_of(uint64_t node)
{
    const gp_map_value *known = gp_map_find(&graphs, key_of(node));

    return known ? known->pointer : NULL;
}

static noted_node find(uint64_t node)
{
    const noted_graph *graph = graph_of(node);

    return graph && (uint32_t)node < graph->nodes.count ? graph->nodes.items[(uint32_t)node]
                                                        : (noted_node){0};
}

static void set(uint64_t node, noted_node noted)
{
    size_t index = (uint32_t)node;
    gp_map_value *slot =
        noted.is_known ? gp_map_insert(&graphs, key_of(node)) : gp_map_find(&graphs, key_of(node));

    if (!slot || (!slot->pointer && !(slot->pointer = calloc(1, sizeof(noted_graph)))))
        return;

    noted_graph *graph = slot->pointer;
    size_t added = index < graph->nodes.count ? 0 : index + 1 - graph->nodes.count;
    graph->key = key_of(node);
    if (added && (node_count + added > MOST_NODES || !gp_array_fill(&graph->nodes, index + 1)))
        return;
    graph->nodes.items[index] = noted; /* NOLINT(clang-analyzer-core.NullDereference): filled */
    node_count += added;
}

void gp_graph_nodes_add(uint64_t node, const gp_range_node *range, const gp_call_path *path)
{
    pthread_mutex_lock(&lock);
    set(node, (noted_node){{gp_range_tree_nest(&ranges, NULL, range), path}, true});
    pthread_mutex_unlock(&lock);
}

void gp_graph_nodes_copy(uint64_t node, uint64_t original)
{
    pthread_mutex_lock(&lock);
    set(node, find(original));
    pthread_mutex_unlock(&lock);
}

static void forget_oldest(void)
{
    noted_graph *graph = oldest_retired;

    oldest_retired = graph->next;
    retired_nodes -= graph->retired_size;
    node_count -= graph->nodes.count;
    gp_map_remove(&graphs, graph->key);
    gp_array_clear(&graph->nodes);
    free(graph);
}

void gp_graph_nodes_retire(uint64_t node)
{
    pthread_mutex_lock(&lock);
    noted_graph *graph = graph_of(node);
    if (graph && !graph->retired_size) {
        graph->retired_size = graph->nodes.count + 1;
        retired_nodes += graph->retired_size;
        *retired_end = graph;
        retired_end = &graph->next;
        while (retired_nodes > MOST_RETIRED_NODES && oldest_retired != graph)
            forget_oldest();
    }
    pthread_mutex_unlock(&lock);
}

bool gp_graph_nodes_find(uint64_t node, gp_node_origin *origin)
{
    pthread_mutex_lock(&lock);
    noted_node noted = find(node);
    pthread_mutex_unlock(&lock);
    *origin = noted.origin;
    return noted.is_known;
}

void gp_graph_nodes_list_ranges(uint32_t graph, gp_recorded_ranges *list)
{
    pthread_mutex_lock(&lock);
    const noted_graph *noted = graph_of((uint64_t)graph << 32);
    for (size_t i = 0; noted && i < noted->nodes.count; i++) {
        const noted_node *each = &noted->nodes.items[i];

        if (each->is_known && (!list->count || list->items[list->count - 1] != each->origin.range))
            (void)gp_array_push(list, each->origin.range);
    }
    pthread_mutex_unlock(&lock);
}
