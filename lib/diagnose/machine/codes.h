/* The error numbers of CUDA and CUPTI that a diagnosis tells apart. Neither ever renumbers. */
#ifndef GP_DIAGNOSE_MACHINE_CODES_H
#define GP_DIAGNOSE_MACHINE_CODES_H

#include <stdbool.h>

#include "model/cuda_error.h"

enum {
    GP_CUDA_STUB_LIBRARY = 34,
    GP_CUDA_NO_DEVICE = 100,
    GP_CUDA_INVALID_DEVICE = 101,
    GP_CUDA_INVALID_CONTEXT = 201,
    GP_CUDA_ILLEGAL_INSTRUCTION = 715,
    GP_CUDA_LAUNCH_FAILED = 719,
};

enum {
    GP_CUPTI_INVALID_DEVICE = 2,
    GP_CUPTI_OUT_OF_MEMORY = 8,
    GP_CUPTI_NOT_COMPATIBLE = 14,
    GP_CUPTI_NOT_INITIALIZED = 15,
    GP_CUPTI_BUSY = 26,
    GP_CUPTI_NOT_SUPPORTED = 27,
    GP_CUPTI_VGPU = 33,
    GP_CUPTI_PRIVILEGES = 35,
    GP_CUPTI_OLD_API_IN_USE = 36,
    GP_CUPTI_SUBSCRIBED = 39,
    GP_CUPTI_VGPU_PRIVILEGES = 40,
    GP_CUPTI_CONFIDENTIAL = 41,
    GP_CUPTI_CMP = 42,
    GP_CUPTI_MIG = 43,
    GP_CUPTI_SLI = 44,
    GP_CUPTI_WSL = 45,
    GP_CUPTI_CHIP_NAME = 46,
    GP_CUPTI_UNKNOWN = 999,
};

static inline bool gp_cuda_error_is_of_counters(const gp_cuda_error *error)
{
    return error->attempt == GP_ATTEMPT_COUNT || error->attempt == GP_ATTEMPT_SAMPLE ||
           error->attempt == GP_ATTEMPT_SAMPLE_PCS;
}

#endif
