/*
 * Kernel replay on CUPTI 12. Its range profiler gives no automatic ranges, but the older
 * cuptiProfilerBeginSession family does, and fills the same kind of image. The caller has made the
 * profiler's context current.
 */
#ifndef GP_CUDA_RANGE_PROFILER_12_H
#define GP_CUDA_RANGE_PROFILER_12_H

#include "cuda/range_profiler.h"

/* The caller has initialised the image with a range profiler object, and disabled that object. */
bool gp_range_profiler_12_prepare(gp_range_profiler *profiler, gp_cuda_error *error);

bool gp_range_profiler_12_start(gp_range_profiler *profiler, gp_cuda_error *error);

/* Leaves the results in the image. */
bool gp_range_profiler_12_stop(gp_range_profiler *profiler, gp_cuda_error *error);

#endif
