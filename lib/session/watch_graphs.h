#ifndef GP_SESSION_WATCH_GRAPHS_H
#define GP_SESSION_WATCH_GRAPHS_H

#include "session/capture.h"

/* Attaches CUPTI and begins a watch. The caller has the process's lock, and no capture runs. */
gpuprof_status gp_watch_graphs_now(gp_capture_spec *spec, uint64_t *id);

#endif
