/* The program's contexts. */
#ifndef GP_CUDA_CONTEXT_H
#define GP_CUDA_CONTEXT_H

#include <stdbool.h>
#include <stdint.h>

#include "model/cuda_error.h"

typedef struct gp_context {
    void *handle; /* the driver uses it again once the context is destroyed */
    uint32_t id;  /* CUPTI's, which it does not */
    int device;
} gp_context;

/* False when this thread has none. */
bool gp_context_current(gp_context *context);

/* False once it is destroyed. Passing CUPTI an object of such a context crashes it. */
bool gp_context_is_alive(const gp_context *context);

/* The handle of the device's primary context, or NULL if the program has not made it. */
void *gp_context_primary(int device);

/* Whether it is the one that the runtime uses, which mostly lasts as long as the process. */
bool gp_context_is_primary(const gp_context *context);

/* Makes it current on this thread. If that is true, gp_context_leave() must follow. */
bool gp_context_enter(const gp_context *context);
void gp_context_leave(void);

/* The same, and no call in between breaks a stream capture merely for being made during one. */
bool gp_context_enter_relaxed(const gp_context *context, int *previous_mode);
void gp_context_leave_relaxed(int previous_mode);

/* The CUresult that a kernel's fault has left in it, or 0. It waits for nothing. */
int gp_context_error(const gp_context *context);

/* Of the whole device. NULL stands for the current context. False when the driver does not say. */
bool gp_context_memory(const gp_context *context, uint64_t *free_bytes, uint64_t *total_bytes);

/* Notes in `error` if the device has less memory free than the refused call would have taken. */
void gp_context_blame_memory(const gp_context *context, uint64_t needed_bytes,
                             gp_cuda_error *error);

#endif
