/* Empties L2 of the program's data, by reading a buffer several times its size. */
#ifndef GP_CUDA_EVICTOR_H
#define GP_CUDA_EVICTOR_H

#include "cuda/context.h"
#include "model/cuda_error.h"

#define GP_EVICT_KERNEL "gpuprof_evict"

/* All zero is closed. One thread uses it at a time. */
typedef struct gp_evictor {
    gp_context context;
    void *module;
    void *kernel;
    uint64_t buffer;
    uint32_t blocks;
} gp_evictor;

/* Waits for the context, which is current, launches one kernel in it, and waits for that. */
bool gp_evictor_run(gp_evictor *evictor, const gp_context *context, gp_cuda_error *error);

void gp_evictor_close(gp_evictor *evictor);

#endif
