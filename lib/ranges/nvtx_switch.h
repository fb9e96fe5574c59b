/* Whether NVTX calls reach us. The handlers are in lib/nvtx. */
#ifndef GP_RANGES_NVTX_SWITCH_H
#define GP_RANGES_NVTX_SWITCH_H

#include <gpuprof/status.h>

#include "model/observed.h"

/* Implements gpuprof_nvtx_enable(), which importing the Python package calls. */
gpuprof_status gp_nvtx_listen(void);

/* The same, for a program that has asked for NVTX's ranges. It asks for XLA's ranges too. */
gpuprof_status gp_nvtx_enable(void);

/* Decides whether we take XLA's annotations, which its own profiler then loses for good. */
bool gp_nvtx_accept_xla(void);
bool gp_nvtx_has_declined_xla(void);

/* A copy of NVTX has chosen us as its tool. */
void gp_nvtx_note_heard(void);

gp_nvtx_state gp_nvtx_current_state(void);

#endif
