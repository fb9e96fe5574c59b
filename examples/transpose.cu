/*
 * Three versions of a transposition. Source mode names the line that makes the first slow, and then
 * the one that makes the second slow. docs/tuning.md walks through it.
 *
 *     nvcc -O2 -lineinfo transpose.cu $(pkg-config --cflags --libs gpuprof) -o transpose
 *     ./transpose [REPORT.json]
 */
#include <gpuprof/gpuprof.h>

#include <cstdio>
#include <cstdlib>
#include <initializer_list>

constexpr int side = 4096;
constexpr int tile_side = 32;
constexpr int rows = 8; /* of threads in a block */

__global__ void naive(const float *in, float *out)
{
    unsigned x = blockIdx.x * tile_side + threadIdx.x;
    unsigned y = blockIdx.y * tile_side + threadIdx.y;

    for (int row = 0; row < tile_side; row += rows) {
        float value = in[x * side + y + row];
        out[(y + row) * side + x] = value;
    }
}

template <int Padding> __device__ void through_tile(const float *in, float *out)
{
    __shared__ float tile[tile_side][tile_side + Padding];
    unsigned x = blockIdx.x * tile_side + threadIdx.x;
    unsigned y = blockIdx.y * tile_side + threadIdx.y;

    for (int row = 0; row < tile_side; row += rows)
        tile[threadIdx.y + row][threadIdx.x] = in[(y + row) * side + x];
    __syncthreads();

    x = blockIdx.y * tile_side + threadIdx.x;
    y = blockIdx.x * tile_side + threadIdx.y;
    for (int row = 0; row < tile_side; row += rows) {
        float value = tile[threadIdx.x][threadIdx.y + row];
        out[(y + row) * side + x] = value;
    }
}

__global__ void tiled(const float *in, float *out)
{
    through_tile<0>(in, out);
}

__global__ void padded(const float *in, float *out)
{
    through_tile<1>(in, out);
}

static void check(gpuprof_status status)
{
    if (status != GPUPROF_OK) {
        fprintf(stderr, "%s\n", gpuprof_error_message());
        exit(EXIT_FAILURE);
    }
}

/* The first launch of each kernel is counted, and the others are timed and sampled. */
static void run_kernels()
{
    float *in = nullptr;
    float *out = nullptr;

    cudaMalloc(&in, sizeof *in * side * side);
    cudaMalloc(&out, sizeof *out * side * side);
    for (auto *kernel : {naive, tiled, padded}) {
        for (int launch = 0; launch < 11; launch++)
            kernel<<<dim3(side / tile_side, side / tile_side), dim3(tile_side, rows)>>>(in, out);
    }
    cudaFree(in);
    cudaFree(out);
}

int main(int argc, char **argv)
{
    gpuprof_profiler *profiler;
    gpuprof_report *report;
    char *text;

    check(gpuprof_profiler_new(&profiler));
    check(gpuprof_profiler_set(profiler, "source_counts", "on"));
    check(gpuprof_profiler_set(profiler, "output", argc > 1 ? argv[1] : ""));
    check(gpuprof_profiler_start(profiler));
    run_kernels();
    check(gpuprof_profiler_stop(profiler, &report));

    check(gpuprof_report_format(report, GPUPROF_FORMAT_TABLE, &text));
    puts(text);
    gpuprof_string_free(text);

    for (size_t row = 0; row < gpuprof_report_source_line_count(report); row++) {
        gpuprof_source_line line = {};

        line.size = sizeof line;
        check(gpuprof_report_source_line(report, row, &line));
        if (line.faults)
            printf("Change line %u: %s\n", line.line, line.text);
    }
    gpuprof_report_free(report);
    gpuprof_profiler_free(profiler);
}
