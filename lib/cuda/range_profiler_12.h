/*
 * Kernel replay on CUPTI 12. Its range profiler gives no automatic ranges, but its older session
 * functions do, and they fill the same kind of image. The session's context is current.
 */
#ifndef GP_CUDA_RANGE_PROFILER_12_H
#define GP_CUDA_RANGE_PROFILER_12_H

#include "cuda/range_profiler.h"

/* The image is blank, and the range profiler that made it is disabled. */
bool gp_range_profiler_12_prepare(gp_range_profiler *profiler, gp_cuda_error *error);

bool gp_range_profiler_12_start(gp_range_profiler *profiler, gp_cuda_error *error);

/* Leaves the results in the image. */
bool gp_range_profiler_12_stop(gp_range_profiler *profiler, gp_cuda_error *error);

#endif
