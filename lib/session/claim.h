/* What other files of the session need of the process's one capture, which profiler.c keeps. */
#ifndef GP_SESSION_CLAIM_H
#define GP_SESSION_CLAIM_H

#include "session/capture.h"
#include "session/profiler_state.h"

/* gp_process_lock(), and from then on a forked child lets go of the capture. */
gpuprof_status gp_profiler_lock_process(void);

/* The next two need that lock. */
bool gp_profiler_has_claim(const gpuprof_profiler *self);

/* Makes a spec from the profiler's options. Of what `made` held, only the obstacle stays. */
gpuprof_status gp_profiler_specify(gpuprof_profiler *self, gp_capture_spec *made);

#endif
