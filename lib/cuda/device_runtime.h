/* Kernels that can launch others (dynamic parallelism). CUPTI sees no launch from the device. */
#ifndef GP_CUDA_DEVICE_RUNTIME_H
#define GP_CUDA_DEVICE_RUNTIME_H

#include <stdbool.h>

/*
 * Whether the module of a CUfunction or a CUkernel is linked with the device runtime. The answer is
 * cached for each kernel. Any thread may call this, with the kernel's context current.
 */
bool gp_kernel_has_device_runtime(void *kernel);

/* Empties the cache, since the driver reuses the handles of an unloaded module. */
void gp_device_runtime_forget(void);

#endif
