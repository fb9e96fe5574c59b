/*
 * The callbacks that are not about a launch: those of stream captures, graphs, modules and calls
 * that fail or wait. They keep our records of these up to date, and tell the listener.
 */
#ifndef GP_CUDA_OTHER_CALLS_H
#define GP_CUDA_OTHER_CALLS_H

#include "cuda/hooked_thread.h"

void gp_other_call_enters(gp_hooked_thread *thread, const gp_site *site,
                          const CUpti_CallbackData *data);
void gp_other_call_exits(gp_hooked_thread *thread, const gp_site *site,
                         const CUpti_CallbackData *data);

void gp_other_module_event(const gp_hooked_thread *thread, CUpti_CallbackId id,
                           const CUpti_ModuleResourceData *data);

/* Only for a thread that is inside the gate. */
void gp_other_node_event(const gp_hooked_thread *thread, CUpti_CallbackId id,
                         const CUpti_GraphData *data);

#endif
