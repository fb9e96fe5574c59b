/* CUPTI's one subscriber slot, which every tool in the process competes for. */
#ifndef GP_CUDA_SUBSCRIBER_H
#define GP_CUDA_SUBSCRIBER_H

#include "cuda/api.h"

/* If another tool has the slot, the error's detail names it where CUPTI can. */
bool gp_subscriber_join(CUpti_CallbackFunc callback, gp_cuda_error *error);

/* From now on, the callback hears the hooked calls and what happens to contexts and nodes. */
bool gp_subscriber_enable(gp_cuda_error *error);

/* If CUPTI refuses, kernels lack their cubins, and a finding says so. */
void gp_subscriber_enable_modules(bool at_each_launch);
void gp_subscriber_disable_launched_modules(void);

/* Not from within the callback. */
void gp_subscriber_leave(void);

#endif
