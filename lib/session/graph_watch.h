/*
 * Listens to the recording of graphs while no capture runs. It has the hooks for that, and hands
 * them back for each capture. Call these with the process's lock.
 */
#ifndef GP_SESSION_GRAPH_WATCH_H
#define GP_SESSION_GRAPH_WATCH_H

#include "origins/call_paths.h"

/* The caller has subscribed to the hooks, and the watch takes the subscription over. */
void gp_graph_watch_start(gp_origin_level level);

/* Ends the subscription, if the watch has it. */
void gp_graph_watch_stop(void);

#endif
