/* The driver, CUPTI and the devices, described without CUDA's types. All of it is thread-safe. */
#ifndef GP_CUDA_SYSTEM_H
#define GP_CUDA_SYSTEM_H

#include <stdbool.h>
#include <stdint.h>

#include "model/cuda_error.h"
#include "model/device.h"

typedef struct gp_library {
    const char *path; /* with links resolved; NULL until it has been opened */
    int version;      /* of CUDA, as 1000 * major + 10 * minor; 0 when unknown */
} gp_library;

/*
 * Each opens its library, once for the life of the process, and initialises nothing. After a
 * failure the next call tries again. GPUPROF_LIBCUDA and GPUPROF_LIBCUPTI name the files to use.
 */
bool gp_driver_load(gp_cuda_error *error);
bool gp_cupti_load(gp_cuda_error *error);

/* Also requires what counters and the catalog need: CUPTI 12.6 or later, and libnvperf_host.so. */
bool gp_cupti_load_counters(gp_cuda_error *error);

gp_library gp_driver_library(void);
gp_library gp_cupti_library(void);

/*
 * Loads the driver and calls cuInit. After it, CUDA_VISIBLE_DEVICES is fixed and forked children
 * cannot use CUDA, so a capture leaves that call to the program.
 */
bool gp_driver_init(gp_cuda_error *error);

/* Whether anyone has called cuInit with success. */
bool gp_driver_is_initialized(void);

/* Such as "CUDA_ERROR_NO_DEVICE" and "CUPTI_ERROR_HARDWARE_BUSY". Never NULL. */
const char *gp_driver_error_name(int code);
const char *gp_cupti_error_name(int code);

/* 0 until the driver is initialised. */
int gp_device_count(void);

/* How many devices have an active primary context. */
int gp_device_count_in_use(void);

/* Lasts for the life of the process. NULL for a device that does not exist. */
const gp_device *gp_device_get(int ordinal);

/* CUPTI's name for the chip, such as "GH100". NULL on an error. Needs an initialised driver. */
const char *gp_device_chip(int ordinal, gp_cuda_error *error);

/* What CUPTI says stands in the way of counters. All false when it cannot be asked. */
typedef struct gp_device_limits {
    bool architecture;
    bool sli;
    bool vgpu;
    bool confidential_computing;
    bool cmp;
    bool wsl;
} gp_device_limits;

gp_device_limits gp_device_counter_limits(int ordinal);

#endif
