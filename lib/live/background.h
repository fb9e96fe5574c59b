/* What the captures that our own threads start have in common. */
#ifndef GP_LIVE_BACKGROUND_H
#define GP_LIVE_BACKGROUND_H

#include "session/profiler_state.h"

/*
 * Attaches CUPTI now, on the program's thread. That holds up every launch for a tenth of a second,
 * which must not happen in the middle of a request. Another capture or tool is no failure.
 * `profiler` has the options, and may be NULL.
 */
gpuprof_status gp_background_attach_cupti(gpuprof_profiler *profiler);

#endif
