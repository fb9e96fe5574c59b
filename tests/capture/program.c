#include "program.h"

#include <dlfcn.h>

#include <cuda.h>

#include "sanitizers.h"
#include "sim.h"

/* The headers of 13.0 no longer declare it. */
CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device);

#define KERNEL(name, work)                                                                \
    ".visible .entry " name "(.param .u64 counter) {\n"                                   \
    "    .reg .pred %first; .reg .u32 %rank, %block; .reg .u64 %address;\n" work          \
    "    ld.param.u64 %address, [counter];\n"                                             \
    "    mov.u32 %rank, %tid.x; mov.u32 %block, %ctaid.x; or.b32 %rank, %rank, %block;\n" \
    "    setp.eq.u32 %first, %rank, 0;\n"                                                 \
    "    @%first red.global.add.u32 [%address], 1;\n"                                     \
    "    ret;\n"                                                                          \
    "}\n"

/* The sum is never negative, which the compiler cannot know. */
#define ARITHMETIC                                                               \
    "    .reg .pred %again, %never; .reg .u32 %turn; .reg .f32 %sum;\n"          \
    "    mov.u32 %turn, %tid.x; cvt.rn.f32.u32 %sum, %turn; mov.u32 %turn, 0;\n" \
    "again:\n"                                                                   \
    "    fma.rn.f32 %sum, %sum, 0.5, 1.0; add.u32 %turn, %turn, 1;\n"            \
    "    setp.lt.u32 %again, %turn, 1000;\n"                                     \
    "    @%again bra again;\n"                                                   \
    "    setp.lt.f32 %never, %sum, 0.0;\n"                                       \
    "    @%never ret;\n"

static const char ptx[] = ".version 7.0\n.target sm_52\n.address_size 64\n" KERNEL("a", "")
    KERNEL("b", "") KERNEL("busy", ARITHMETIC);

static void *driver;
static __typeof__(cuLaunchKernel) *launch_kernel;

static _Noreturn void skip(const char *reason)
{
    fprintf(stderr, "skipped: %s\n", reason);
    exit(EXIT_SKIP);
}

void (*driver_function(const char *name))(void)
{
    const char *chosen = getenv("GPUPROF_LIBCUDA");
    void (*function)(void);

    if (!driver && !(driver = dlopen(chosen ? chosen : "libcuda.so.1", RTLD_NOW)))
        skip(dlerror());
    void *symbol = dlsym(driver, name);
    memcpy((void *)&function, (void *)&symbol, sizeof function);
    return function;
}

#define CUDA(function, ...) REQUIRE(DRIVER(function)(__VA_ARGS__) == CUDA_SUCCESS)

static program open_in(bool primary)
{
    CUcontext context;
    CUmodule module;
    CUfunction kernels[3];
    CUdeviceptr counter;

    if (DRIVER(cuInit)(0) != CUDA_SUCCESS)
        skip("no GPU");
    if (!launch_kernel)
        launch_kernel = DRIVER(cuLaunchKernel);
    if (primary) {
        CUDA(cuDevicePrimaryCtxRetain, &context, 0);
        CUDA(cuCtxSetCurrent, context);
    } else {
        CUDA(cuCtxCreate_v2, &context, 0, 0);
    }
    CUDA(cuModuleLoadData, &module, ptx);
    CUDA(cuModuleGetFunction, &kernels[0], module, "a");
    CUDA(cuModuleGetFunction, &kernels[1], module, "b");
    CUDA(cuModuleGetFunction, &kernels[BUSY_KERNEL], module, "busy");
    CUDA(cuMemAlloc_v2, &counter, sizeof(uint32_t));
    CUDA(cuMemsetD8_v2, counter, 0, sizeof(uint32_t));
    REQUIRE(program_synchronize() == CUDA_SUCCESS);
    return (program){context, {kernels[0], kernels[1], kernels[2]}, counter};
}

program program_open(void)
{
    return open_in(false);
}

program program_open_primary(void)
{
    return open_in(true);
}

void program_close(const program *self)
{
    CUDA(cuCtxDestroy_v2, self->context);
}

void *program_join(const program *self)
{
    CUstream stream;

    CUDA(cuCtxSetCurrent, self->context);
    CUDA(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    return stream;
}

void program_leave(void *stream)
{
    CUDA(cuStreamDestroy_v2, stream);
}

int program_launch(const program *self, int kernel, unsigned grid, void *stream)
{
    uint64_t counter = self->counter;

    return (int)launch_kernel(self->kernels[kernel], grid, 1, 1, 32, 1, 1, 0, stream,
                              (void *[]){&counter}, NULL);
}

program_graph program_record_graph(const program *self, unsigned nodes)
{
    CUstream stream = program_join(self);
    CUgraph graph;
    CUgraphExec executable;

    CUDA(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    for (unsigned i = 0; i < nodes; i++)
        REQUIRE(program_launch(self, 0, 1, stream) == CUDA_SUCCESS);
    CUDA(cuStreamEndCapture, stream, &graph);
    CUDA(cuGraphInstantiateWithFlags, &executable, graph, 0);
    return (program_graph){graph, executable, stream};
}

void program_graph_run(const program_graph *graph)
{
    CUDA(cuGraphLaunch, graph->executable, graph->stream);
    CUDA(cuStreamSynchronize, graph->stream);
}

void program_graph_destroy(const program_graph *graph)
{
    CUDA(cuGraphExecDestroy, graph->executable);
    CUDA(cuGraphDestroy, graph->graph);
    program_leave(graph->stream);
}

void program_launch_graph(const program *self, unsigned nodes)
{
    program_graph graph = program_record_graph(self, nodes);

    program_graph_run(&graph);
    program_graph_destroy(&graph);
}

int program_synchronize(void)
{
    return (int)DRIVER(cuCtxSynchronize)();
}

uint32_t program_runs(const program *self)
{
    uint32_t runs;

    REQUIRE(program_synchronize() == CUDA_SUCCESS);
    CUDA(cuMemcpyDtoH_v2, &runs, self->counter, sizeof runs);
    return runs;
}

gpuprof_status set_mode(gpuprof_profiler *profiler, const char *mode)
{
    static const char two_passes[] = "instructions,sm__sass_inst_executed_op_global_ld.sum";
    static const char *const settings[][3] = {
        {"trace", "mode", "trace"},
        {"exact", "metrics", "instructions"},
        {"replay", "metrics", two_passes},
        {"steps", "metrics", two_passes},
        {"steps", "replay", "steps"},
        {"classes", "metrics", two_passes},
        {"classes", "replay", "steps"},
        {"classes", "extrapolate", "on"},
        {"averages", "metrics", two_passes},
        {"averages", "extrapolate", "on"},
        {"source", "mode", "source"},
        {"counts", "source_counts", "on"},
        {"sampled", "mode", "sampled"},
        {"sampled", "sample_interval", "200us"},
        {"sampled", "metrics", "dram_read_bytes"},
        {"workload", "budget", "600s"},
        {"loop", "budget", "600s"},
        {"loop", "analyze", "on"},
    };
    gpuprof_status status = GPUPROF_ERROR_NOT_FOUND;

    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (strcmp(settings[i][0], mode) != 0)
            continue;
        status = gpuprof_profiler_set(profiler, settings[i][1], settings[i][2]);
        if (status)
            break;
    }
    return status;
}

gpuprof_profiler *new_profiler(const char *mode)
{
    gpuprof_profiler *profiler;

    if (!HAS_CATALOGUE && strcmp(mode, "trace") != 0 && DRIVER(sim_set))
        skip("the build found no CUPTI for the metric catalogue");
    OK(gpuprof_profiler_new(&profiler));
    OK(set_mode(profiler, mode));
    return profiler;
}

gpuprof_accounting checked_accounting(const gpuprof_report *report)
{
    gpuprof_accounting counts = {.size = sizeof counts};

    OK(gpuprof_report_accounting(report, &counts));
    REQUIRE(counts.seen == counts.failed + counts.skipped_before_match + counts.rejected_by_device +
                               counts.rejected_by_kernel + counts.rejected_by_range +
                               counts.skipped + counts.over_kernel_limit +
                               counts.over_launch_count + counts.measured + counts.lost);
    REQUIRE((counts.measured && !counts.lost) || gpuprof_report_finding_count(report) > 0);
    return counts;
}

bool has_finding(const gpuprof_report *report, gpuprof_cause cause)
{
    gpuprof_finding finding = {.size = sizeof finding};

    for (size_t i = 0; i < gpuprof_report_finding_count(report); i++) {
        OK(gpuprof_report_finding(report, i, &finding));
        if (finding.cause == cause)
            return true;
    }
    return false;
}

void require_ok(gpuprof_status status, const char *file, int line, const char *call)
{
    if (!check_at(status == GPUPROF_OK, file, line, call, gpuprof_error_message()))
        exit(EXIT_FAILURE);
}

bool succeeded(gpuprof_status status)
{
    if (status != GPUPROF_ERROR_INVALID_STATE)
        OK(status);
    return status == GPUPROF_OK;
}
