/*
 * CUPTI's SASS metrics: exact counts for each instruction, from a patched copy of a kernel that
 * runs many times slower. Tracing must be off meanwhile, or every count is 0. Graphs give no
 * counts. One thread at a time may call these, on an idle GPU.
 */
#ifndef GP_CUDA_SASS_COUNTER_H
#define GP_CUDA_SASS_COUNTER_H

#include "cuda/context.h"
#include "model/source.h"

typedef struct gp_sass_counts {
    const char *function;
    uint32_t offset;
    gp_source_counts counts;
} gp_sass_counts;

/* After success, gp_sass_counter_finish() must follow. */
bool gp_sass_counter_begin(const gp_context *context, gp_cuda_error *error);

/* Waits for the kernels that were launched since, and visits each instruction that they ran. */
bool gp_sass_counter_finish(const gp_context *context,
                            void (*visit)(void *data, const gp_sass_counts *counts), void *data,
                            gp_cuda_error *error);

#endif
