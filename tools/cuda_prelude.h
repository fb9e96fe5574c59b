/*
 * What nvcc declares before a .cu file, as far as clang-tidy needs it. Clang's own prelude does not
 * work with the headers of a CUDA that is newer than that Clang.
 */
#pragma clang system_header

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __launch_bounds__(...)

#include <cuda_runtime.h>
#include <math.h>

extern const __device__ uint3 threadIdx, blockIdx;
extern const __device__ dim3 blockDim, gridDim;

__device__ long long clock64();
__device__ size_t __cvta_generic_to_shared(const void *);
__device__ void __nanosleep(unsigned);
__device__ float __shfl_xor_sync(unsigned, float, int);
__device__ void __syncwarp(unsigned = ~0U);
__device__ void __trap();
__device__ float __sinf(float);
__device__ float expf(float);
__device__ float fmaf(float, float, float);
template <typename T> __device__ T __ldg(const T *address);
template <typename T, typename U> __device__ T atomicAdd(T *address, U value);

/* Clang turns <<<...>>> into a call of one of these, by the CUDA version that it finds. */
extern "C" int cudaConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = 0);
extern "C" unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, cudaStream_t = 0);

/* Of the device runtime. */
#define cudaStreamGraphFireAndForget ((cudaStream_t)0x0200000000000000)
__device__ void cudaTriggerProgrammaticLaunchCompletion();
__device__ void cudaGridDependencySynchronize();
__device__ void cudaGraphSetConditional(cudaGraphConditionalHandle, unsigned);
__device__ cudaError_t cudaGraphLaunch(cudaGraphExec_t, cudaStream_t);
