/*
 * Listens to the recording of graphs while no capture runs. It has the hooks for that, and hands
 * them back for each capture. Call these with the process's lock.
 */
#ifndef GP_SESSION_GRAPH_WATCH_H
#define GP_SESSION_GRAPH_WATCH_H

#include "origins/call_paths.h"

/* The watches that the program has asked for. An id is never 0, but when out of memory. */
uint64_t gp_graph_watch_add(gp_origin_level level);
void gp_graph_watch_remove(uint64_t id); /* and stops, if no other is left */
void gp_graph_watch_remove_all(void);
bool gp_graph_watch_is_wanted(void);

/* The caller has subscribed to the hooks, and the watch takes the subscription over. */
void gp_graph_watch_start(void);

/* Subscribes and starts, if a watch is wanted. For when a capture has let go of the hooks. */
void gp_graph_watch_resume(void);

/* Ends the subscription, if the watch has it. */
void gp_graph_watch_stop(void);

/* For a capture that is outside its window, and keeps its subscription meanwhile. */
void gp_graph_watch_listen(gp_origin_level least);
void gp_graph_watch_hand_over(void);

#endif
