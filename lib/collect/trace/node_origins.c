#include "collect/trace/node_origins.h"

#include "origins/graph_nodes.h"

uint32_t gp_node_origin_of(gp_map *known, gp_recorder *recorder, uint64_t node,
                           uint32_t launch_origin)
{
    gp_node_origin recorded;

    if (!gp_graph_nodes_find(node, &recorded)) {
        gp_recorder_tally(recorder, GP_TALLY_UNWATCHED_NODES, 1);
        return launch_origin;
    }

    gp_map_value *origin = gp_map_insert(known, gp_hash(&recorded, sizeof recorded, launch_origin));
    if (!origin)
        return launch_origin;
    if (!origin->number) {
        const gp_range_node *range =
            gp_range_log_nest(gp_recorder_range_log(recorder),
                              gp_recorder_range_of(recorder, launch_origin), recorded.range);
        origin->number = 1 + (uint64_t)gp_recorder_origin(recorder, range, recorded.path);
    }
    return (uint32_t)(origin->number - 1);
}
