#include "cuda/device_runtime.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/array.h"
#include "base/hot.h"
#include "base/map.h"
#include "cuda/api.h"

/* libcudadevrt defines this symbol, and is linked only into modules whose kernels call it. */
#define DEVICE_RUNTIME_GLOBAL "__CNPRT_VERSION_NUMBER__"

enum {
    UNASKED,
    PLAIN,
    LINKED,
};

/* Kernels known to lack the device runtime. Every traced launch looks here, without the lock. */
static void *_Atomic recent_plain[1024];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static gp_map answers;

static bool ask_driver(void *kernel)
{
    CUmodule module;
    CUfunction function = kernel;
    CUdeviceptr address;
    size_t size;

    if (gp_cuda.cuFuncGetModule(&module, function) != CUDA_SUCCESS &&
        (gp_cuda.cuKernelGetFunction(&function, kernel) != CUDA_SUCCESS ||
         gp_cuda.cuFuncGetModule(&module, function) != CUDA_SUCCESS))
        return false;
    return gp_cuda.cuModuleGetGlobal_v2(&address, &size, module, DEVICE_RUNTIME_GLOBAL) ==
           CUDA_SUCCESS;
}

GP_RARE static bool look_up(void *kernel, void *_Atomic *recent)
{
    pthread_mutex_lock(&lock);
    gp_map_value *known = gp_map_insert(&answers, (uintptr_t)kernel);
    uint64_t answer = known ? known->number : UNASKED;
    if (answer == UNASKED)
        answer = ask_driver(kernel) ? LINKED : PLAIN;
    if (known)
        known->number = answer;
    pthread_mutex_unlock(&lock);

    if (answer == PLAIN)
        atomic_store_explicit(recent, kernel, memory_order_relaxed);
    return answer == LINKED;
}

GP_HOT bool gp_kernel_has_device_runtime(void *kernel)
{
    void *_Atomic *recent = &recent_plain[(uintptr_t)kernel * GP_GOLDEN_RATIO >> 54];

    return kernel && atomic_load_explicit(recent, memory_order_relaxed) != kernel &&
           look_up(kernel, recent);
}

void gp_device_runtime_forget(void)
{
    pthread_mutex_lock(&lock);
    gp_map_clear(&answers);
    for (size_t i = 0; i < GP_COUNT_OF(recent_plain); i++)
        atomic_store_explicit(&recent_plain[i], NULL, memory_order_relaxed);
    pthread_mutex_unlock(&lock);
}
