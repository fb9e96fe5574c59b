// Kernels with one slow line each, which a comment marks, and their repaired twins. Each also does
// harmless work on other lines. Built as a shared library, with -lineinfo.
#include <cstring>

namespace
{

constexpr int WARP = 32;
constexpr int BLOCK = 256;
constexpr int PARTS = 8;
constexpr size_t MOST_THREADS = size_t{1} << 21;
constexpr size_t FLOATS = MOST_THREADS * PARTS * 8;

struct Data {
    const float *in;
    const unsigned *next; // a permutation that jumps far
    float *out;
};

__device__ __forceinline__ size_t thread_index()
{
    return size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ __forceinline__ size_t thread_count()
{
    return size_t{gridDim.x} * blockDim.x;
}

template <int Stride> __global__ void strided(Data data)
{
    size_t i = thread_index();
    float sum = 0;

    for (int part = 0; part < PARTS; part++) {
        float value = data.in[(part * thread_count() + i) * Stride]; // planted: strided
        sum += value * value;
    }
    data.out[i] = sum;
}

template <int Padding> __global__ void conflict(Data data)
{
    __shared__ volatile float tile[WARP][WARP + Padding];
    unsigned lane = threadIdx.x % WARP;
    float sum = 0;

    for (unsigned row = threadIdx.x / WARP; row < WARP; row += BLOCK / WARP)
        tile[row][lane] = data.in[row * WARP + lane];
    __syncthreads();
    for (int column = 0; column < WARP; column++) {
        float value = tile[lane][column]; // planted: conflict
        sum += value * value;
    }
    data.out[thread_index()] = sum;
}

// The whole warp follows one pointer, so that the chase is its only fault.
template <bool Follows> __global__ void chase(Data data)
{
    size_t i = thread_index();
    unsigned at = data.next[i / WARP];
    unsigned sum = 0;

    for (unsigned hop = 0; hop < 32; hop++) {
        unsigned from = Follows ? at : i / WARP * WARP + hop;
        at = data.next[from]; // planted: chase
        sum += at * at;
    }
    data.out[i] = static_cast<float>(sum);
}

template <bool Contends> __global__ void atomics(Data data)
{
    size_t i = thread_index();
    float value = data.in[i];

    for (int offset = WARP / 2; !Contends && offset > 0; offset /= 2)
        value += __shfl_xor_sync(~0U, value, offset);
    if (Contends || threadIdx.x % WARP == 0)
        for (int part = 0; part < PARTS; part++)
            atomicAdd(&data.out[Contends ? part : i + part], value); // planted: atomics
}

template <bool Diverges> __global__ void divergence(Data data)
{
    size_t i = thread_index();
    float value = data.in[i];

    if ((Diverges ? i : i / WARP) % WARP == 0) {
#pragma unroll 8
        for (int round = 0; round < 256; round++)
            value = __sinf(value) + 0.25F; // planted: divergence
    }
    data.out[i] = value;
}

// Older warps take every issue slot, so a new one waits long at its first instruction.
__global__ void starving(Data data)
{
    float value = data.in[thread_index()];

#pragma unroll 32
    for (int round = 0; round < 1024; round++)
        value = value * value + 0.25F; // planted: starving
    data.out[thread_index()] = value;
}

template <int Stride> __device__ __forceinline__ float fetch(const float *from, size_t index)
{
    return __ldg(from + index * Stride); // planted: inlined
}

template <int Stride> __global__ void inlined(Data data)
{
    size_t i = thread_index();
    float sum = 0;

    for (int part = 0; part < PARTS; part++) {
        float value = fetch<Stride>(data.in, part * thread_count() + i); // calls the helper
        sum += value * value;
    }
    data.out[i] = sum;
}

template <int Count> __global__ void spills(Data data)
{
    float table[Count] = {};
    size_t i = thread_index();
    unsigned place = data.next[i];

    for (unsigned round = 0; round < 32; round++)
        table[(place + round) % Count] += static_cast<float>(round); // planted: spills
    data.out[i] = table[place % Count];
}

// The wait is on a later line, and no scoreboard ties it to the copy.
__global__ void copies(Data data)
{
    __shared__ float tile[BLOCK];
    auto to = static_cast<unsigned>(__cvta_generic_to_shared(tile + threadIdx.x));
    const float *at = data.in + thread_index() * 8;

    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(at)); // planted: copies
    asm volatile("cp.async.commit_group;");
    asm volatile("cp.async.wait_group 0;" ::: "memory");
    data.out[thread_index()] = tile[threadIdx.x];
}

__global__ void link(unsigned *next)
{
    next[thread_index()] = (thread_index() * 2654435761U + 12345) % FLOATS;
}

// It ends when the host sets the flag, or after some ten seconds.
__global__ void stay(const volatile int *flag)
{
    for (int nap = 0; nap < 10000 && !*flag; nap++)
        __nanosleep(1000000);
}

const struct {
    const char *name;
    void (*faulty)(Data);
    void (*repaired)(Data);
} KERNELS[] = {
    {"strided", strided<8>, strided<1>},
    {"conflict", conflict<0>, conflict<1>},
    {"chase", chase<true>, chase<false>},
    {"atomics", atomics<true>, atomics<false>},
    {"divergence", divergence<true>, divergence<false>},
    {"inlined", inlined<8>, inlined<1>},
    {"starving", starving, starving},
    {"copies", copies, copies},
    {"spills", spills<64>, spills<1>},
};

Data data;
int *flag;

} // namespace

extern "C" int prepare()
{
    float *in = nullptr;
    unsigned *next = nullptr;

    cudaMalloc(&in, FLOATS * sizeof *in);
    cudaMalloc(&next, FLOATS * sizeof *next);
    cudaMalloc(&data.out, MOST_THREADS * sizeof *data.out);
    cudaHostAlloc(&flag, sizeof *flag, cudaHostAllocMapped);
    cudaMemset(in, 0, FLOATS * sizeof *in);
    link<<<FLOATS / BLOCK, BLOCK>>>(next);
    data.in = in;
    data.next = next;
    return cudaDeviceSynchronize();
}

// The sizes are 0 to 2, each four times the last.
extern "C" int launch(const char *name, int size, bool is_repaired, cudaStream_t stream)
{
    for (const auto &each : KERNELS) {
        auto *kernel = is_repaired ? each.repaired : each.faulty;

        if (strcmp(each.name, name) == 0)
            kernel<<<(MOST_THREADS >> 2 * (2 - size)) / BLOCK, BLOCK, 0, stream>>>(data);
    }
    return cudaGetLastError();
}

extern "C" void begin_staying(cudaStream_t stream)
{
    *flag = 0;
    stay<<<1, 1, 0, stream>>>(flag);
}

extern "C" void end_staying()
{
    *flag = 1;
}
