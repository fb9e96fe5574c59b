// Launches that are known by the width of their grids. GPUPROF_ variables make it profile itself.
#include <cstring>

#include <gpuprof/gpuprof.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCudaRt.h>

enum class Layout {
    rows,
    columns
};

__global__ void foo()
{
}

template <int N, bool Even> __global__ void tile()
{
}

template <class T, unsigned long N, Layout L> __global__ void scale(const T *)
{
}

namespace
{
__global__ void hidden(float *)
{
}
} // namespace

__global__ void with_shared(float *out)
{
    __shared__ float fixed[1001];
    extern __shared__ float more[];

    fixed[threadIdx.x] = more[threadIdx.x] = static_cast<float>(threadIdx.x);
    __syncthreads();
    if (out)
        *out = fixed[3] + more[5];
}

static void launch_to_select()
{
    cudaStream_t a, b;

    cudaStreamCreate(&a);
    cudaStreamCreate(&b);
    nvtxNameCudaStreamA(a, "side_a");
    nvtxNameCudaStreamA(b, "side_b");
    foo<<<1, 32>>>();
    foo<<<2, 32, 0, a>>>();
    foo<<<3, 64, 0, b>>>();
    nvtxRangePushA("late");
    tile<48, true><<<4, 32, 0, a>>>();
    tile<64, false><<<5, 32, 0, a>>>();
    nvtxRangePushA("a,b");
    foo<<<6, 32, 0, a>>>();
    nvtxRangePop();
    nvtxRangePushA("aten::mm, seq = 1");
    hidden<<<7, 32>>>(nullptr);
    nvtxRangePop();
    nvtxRangePushA("aten::mm, seq = 2");
    scale<float, 2, Layout::columns><<<8, 32>>>(nullptr);
    nvtxRangePop();
    nvtxRangePop();
    for (unsigned grid = 9; grid <= 18; grid++)
        foo<<<grid, 32, 0, b>>>();
}

static void launch_shapes()
{
    cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
    cudaLaunchConfig_t config = {dim3(8, 2), dim3(64), 0, nullptr, &cluster, 1};
    int major = 0;

    foo<<<dim3(3, 4, 5), dim3(5, 7, 2)>>>();
    with_shared<<<1000, 256, 40000>>>(nullptr);
    cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0);
    cluster.val.clusterDim = {2, 2, 1};
    if (major >= 9)
        cudaLaunchKernelEx(&config, hidden, nullptr);
}

int main(int argc, char **argv)
{
    if (gpuprof_start_from_environment() != GPUPROF_OK)
        return 2;
    if (argc > 1 && std::strcmp(argv[1], "shapes") == 0)
        launch_shapes();
    else
        launch_to_select();
    return cudaDeviceSynchronize() != cudaSuccess;
}
