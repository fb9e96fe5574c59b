/* Notes under which ranges and from which code the nodes of a graph are recorded. */
#ifndef GP_COLLECT_GRAPH_RECORDING_H
#define GP_COLLECT_GRAPH_RECORDING_H

#include "cuda/hooks.h"
#include "origins/call_paths.h"

/* On the thread of the event, while ranges are being recorded. */
void gp_graph_recording_note(const gp_node_event *event, gp_origin_level level);

#endif
