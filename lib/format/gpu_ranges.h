/*
 * The calls of ranges as the GPU ran them: on each stream, from the first to the last work that one
 * call issued. Where other work came in between, the call is split, so these always nest.
 */
#ifndef GP_FORMAT_GPU_RANGES_H
#define GP_FORMAT_GPU_RANGES_H

#include "format/stream_slices.h"

typedef struct gp_gpu_range {
    uint64_t start_ns;
    uint64_t end_ns;
    uint32_t range; /* its row */
    uint32_t stream;
    int32_t device;
} gp_gpu_range;

typedef GP_ARRAY(gp_gpu_range) gp_gpu_ranges;

/* Adds them by device, stream and start, the outer before the inner. False when out of memory. */
bool gp_gpu_ranges_find(gp_gpu_ranges *found, const gpuprof_report *report,
                        const gp_stream_slices *slices);

#endif
