/*
 * CUPTI's PC sampling of one context. While a sampler is open, CUPTI refuses to turn tracing on.
 * Opening, starting, stopping and closing need an idle GPU and a closed launch barrier.
 */
#ifndef GP_CUDA_PC_SAMPLER_H
#define GP_CUDA_PC_SAMPLER_H

#include <stddef.h>

#include "cuda/context.h"
#include "model/source.h"

/* The samples of one instruction. The same one may come again. */
typedef struct gp_pc_samples {
    uint64_t crc;
    const char *function; /* its mangled name; the address differs from module to module */
    uint32_t offset;
    uint64_t stalls[GP_STALLS];
} gp_pc_samples;

/* The samples that have no instruction. */
typedef struct gp_pc_losses {
    uint64_t non_user;
    uint64_t dropped;
} gp_pc_losses;

typedef enum gp_pc_reading {
    GP_PC_READ,
    GP_PC_OVERFLOWED, /* all that was not decoded by then is lost, until it is opened again */
    GP_PC_FAILED,
} gp_pc_reading;

/* All zero is a closed one. */
typedef struct gp_pc_sampler {
    gp_context context;
    struct gp_pc_buffers *buffers; /* NULL unless it is open */
    bool is_running;
} gp_pc_sampler;

/* Each SM takes a sample every 2 to the `period` cycles, into a buffer in the host's memory. */
bool gp_pc_sampler_open(gp_pc_sampler *sampler, const gp_context *context, unsigned period,
                        size_t buffer_bytes, gp_cuda_error *error);

bool gp_pc_sampler_start(gp_pc_sampler *sampler, gp_cuda_error *error);

/* Returns when CUPTI has decoded all samples. */
bool gp_pc_sampler_stop(gp_pc_sampler *sampler, gp_cuda_error *error);

/* Takes the samples that have been decoded, and adds to `losses`. It may run beside launches. */
gp_pc_reading gp_pc_sampler_read(gp_pc_sampler *sampler,
                                 void (*visit)(void *data, const gp_pc_samples *samples),
                                 void *data, gp_pc_losses *losses, gp_cuda_error *error);

/* Does nothing for one that is closed. */
void gp_pc_sampler_close(gp_pc_sampler *sampler);

#endif
