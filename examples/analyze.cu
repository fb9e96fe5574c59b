// Asks gpuprof what to change in a step that has two faults. Build it with -g for the lines of the
// host, and with -lineinfo for those of the kernel.
//
//   analyze [REPORT.json]
#include <cstdio>

#include <gpuprof/gpuprof.h>

constexpr int SIDE = 8192;
constexpr size_t BYTES = sizeof(float) * SIDE * SIDE;

__global__ void transpose(const float *in, float *out)
{
    size_t x = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    size_t y = size_t{blockIdx.y} * blockDim.y + threadIdx.y;

    out[x * SIDE + y] = in[y * SIDE + x];
}

static int step(void *matrix)
{
    const dim3 block(32, 8);
    const dim3 grid(SIDE / block.x, SIDE / block.y);
    float *scratch = nullptr;

    if (cudaMalloc(&scratch, BYTES) != cudaSuccess)
        return 1;
    transpose<<<grid, block>>>(static_cast<float *>(matrix), scratch);
    transpose<<<grid, block>>>(scratch, static_cast<float *>(matrix));
    return cudaFree(scratch);
}

int main(int argc, char **argv)
{
    gpuprof_workload workload = {sizeof workload, step};
    gpuprof_profiler *profiler = nullptr;
    gpuprof_report *report = nullptr;
    char *text = nullptr;

    if (cudaError_t error = cudaMalloc(&workload.data, BYTES)) {
        std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
        return 1;
    }

    bool failed = gpuprof_profiler_new(&profiler) != GPUPROF_OK ||
                  gpuprof_profiler_set(profiler, "output", argc > 1 ? argv[1] : "") != GPUPROF_OK ||
                  gpuprof_profiler_analyze(profiler, &workload, &report) != GPUPROF_OK ||
                  gpuprof_report_format(report, GPUPROF_FORMAT_ADVICE, &text) != GPUPROF_OK;
    if (failed)
        std::fprintf(stderr, "%s\n", gpuprof_error_message());
    else
        std::fputs(text, stdout);

    gpuprof_string_free(text);
    gpuprof_report_free(report);
    gpuprof_profiler_free(profiler);
    cudaFree(workload.data);
    return failed ? 1 : 0;
}
