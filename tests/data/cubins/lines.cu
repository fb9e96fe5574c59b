// The source of the cubins here. Tests find its lines by their comments.
__device__ __forceinline__ float fetch(const float *from, unsigned index)
{
    return __ldg(from + index * 8); // helper loads
}

extern "C" __global__ void gather(const float *in, float *out)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    float value = fetch(in, i); // calls helper
    value = value * value + 1;  // waits for helper
    out[i] = value;             // stores
}

extern "C" __global__ void chase(const unsigned *next, unsigned *out, int hops)
{
    __shared__ unsigned table[256];
    unsigned at = out[threadIdx.x]; // loads first

#pragma unroll 1
    for (int hop = 0; hop < hops; hop++)
        at = next[at]; // loads next
    table[threadIdx.x] = at;
    __syncthreads();
    at = table[at % 256]; // reads shared
    atomicAdd(out + at, at * 3);
}

extern "C" __global__ void twin(float *data)
{
#if TWIN == 1
    data[threadIdx.x] *= 3; // first twin
#else
    data[threadIdx.x] *= 5; // second twin
#endif
}

extern "C" __global__ void scan(const int *from, const int **found, long stride)
{
    from += threadIdx.x;
#pragma unroll 1
    while (*from) // loads in the head
        from += stride;
    found[threadIdx.x] = from;
}

extern "C" __global__ void stage(const float *in, float *out)
{
    __shared__ float tile[256];
    auto to = static_cast<unsigned>(__cvta_generic_to_shared(tile + threadIdx.x));

    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(in)); // copies
    asm volatile("cp.async.commit_group;");
    asm volatile("cp.async.wait_group 0;" ::: "memory");
    out[threadIdx.x] = tile[threadIdx.x];
}
