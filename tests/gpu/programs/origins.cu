/* Launches from plain CUDA C++, in two streams and in a graph made by hand: origins REPORT */
#include <gpuprof/gpuprof.h>

#include <unistd.h>

__global__ void spin(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}

template <typename Number> static __global__ void fill(Number *values)
{
    values[threadIdx.x] = 1;
}

namespace app
{

template <typename Number> __global__ void clear(Number *values)
{
    values[threadIdx.x] = 0;
}

__attribute__((noinline)) void overlap(const cudaStream_t *streams)
{
    spin<<<1, 1, 0, streams[0]>>>(2000000); /* line: first stream */
    spin<<<1, 1, 0, streams[1]>>>(3000000); /* line: second stream */
    cudaDeviceSynchronize();                /* line: sync */
    usleep(5000);
}

__attribute__((noinline)) cudaGraphExec_t build(float *values)
{
    void *arguments[] = {static_cast<void *>(&values)};
    cudaKernelNodeParams params = {
        reinterpret_cast<void *>(fill<float>), 1, 32, 0, arguments, nullptr};
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t executable;

    cudaGraphCreate(&graph, 0);
    gpuprof_range_begin("by hand");
    cudaGraphAddKernelNode(&node, graph, nullptr, 0, &params); /* line: node */
    gpuprof_range_end();
    cudaGraphInstantiate(&executable, graph, 0);
    cudaGraphDestroy(graph);
    return executable;
}

} // namespace app

int main(int /*count*/, char **arguments)
{
    gpuprof_profiler *profiler;
    cudaStream_t streams[2];
    float *values;

    uint64_t watch;
    gpuprof_watch_graphs(nullptr, &watch);
    cudaMalloc(&values, 1024);
    cudaStreamCreate(&streams[0]);
    cudaStreamCreate(&streams[1]);
    cudaGraphExec_t graph = app::build(values);
    gpuprof_unwatch_graphs(watch);

    gpuprof_profiler_new(&profiler);
    gpuprof_profiler_set(profiler, "output", arguments[1]);
    gpuprof_profiler_start(profiler);
    for (int i = 0; i < 3; i++)
        app::overlap(streams);
    fill<<<1, 32>>>(values);       /* line: template */
    app::clear<<<1, 32>>>(values); /* line: in a namespace */
    cudaGraphLaunch(graph, streams[0]);
    return gpuprof_profiler_stop(profiler, nullptr);
}
