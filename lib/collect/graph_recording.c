#include "collect/graph_recording.h"

#include "base/clock.h"
#include "origins/graph_nodes.h"
#include "ranges/ranges.h"

void gp_graph_recording_note(const gp_node_event *event, gp_origin_level level)
{
    const gp_call *launch = event->launch;
    gp_path_query query = {gp_clock_now(), true, launch ? launch->target : NULL,
                           launch ? launch->symbol : NULL, false};

    if (event->what == GP_NODE_IS_RECORDED)
        gp_graph_nodes_add(event->node, gp_ranges_current(),
                           level == GP_ORIGINS_OFF ? NULL : gp_call_path_here(&query));
    else if (event->what == GP_NODE_IS_COPIED)
        gp_graph_nodes_copy(event->node, event->original);
    else
        gp_graph_nodes_retire(event->node);
}
