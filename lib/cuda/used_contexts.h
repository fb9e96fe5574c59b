/* The living contexts in which the hooks have heard of work. */
#ifndef GP_CUDA_USED_CONTEXTS_H
#define GP_CUDA_USED_CONTEXTS_H

#include "cuda/context.h"

/* `handler` is called at each addition, within the program's call. */
void gp_used_contexts_hear(void (*handler)(void));

/* False when out of memory. */
bool gp_used_contexts_add(const gp_context *context);
void gp_used_contexts_remove(const void *handle);
void gp_used_contexts_clear(void);

/* Whether a context of that device was ever among them. */
bool gp_used_contexts_had_device(int device);
bool gp_used_contexts_had_any(void);

/* After gp_hooks_quiet(): the first CUresult that a kernel has left in a context, or 0. */
int gp_used_contexts_error(void);

#endif
