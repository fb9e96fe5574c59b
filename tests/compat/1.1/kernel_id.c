/* The option kernel_id, on the stand-in GPU. */
#undef NDEBUG
#include <assert.h>
#include <stddef.h>

#include <gpuprof/gpuprof.h>

#include "workload.h"

int main(void)
{
    gpuprof_accounting accounting = {.size = sizeof accounting};
    gpuprof_launch launch = {.size = sizeof launch};
    gpuprof_profiler *profiler = NULL;
    gpuprof_report *report = NULL;

    gpuprof_profiler_new(&profiler);
    assert(gpuprof_profiler_set(profiler, "kernel_id", "gemm") == GPUPROF_ERROR_INVALID_ARGUMENT);
    assert(gpuprof_profiler_set(profiler, "kernel_id", "::gemm:2") == GPUPROF_OK);
    assert(gpuprof_profiler_start(profiler) == GPUPROF_OK);
    for (unsigned blocks = 1; blocks <= 6; blocks++)
        workload_launch(blocks % 2 ? "gemm" : "scale", blocks);
    assert(gpuprof_profiler_stop(profiler, &report) == GPUPROF_OK);

    assert(gpuprof_report_accounting(report, &accounting) == GPUPROF_OK);
    assert(accounting.measured == 1 && accounting.over_kernel_limit == 2);
    assert(gpuprof_report_launch(report, 0, &launch) == GPUPROF_OK && launch.grid[0] == 3);
    gpuprof_report_free(report);
    gpuprof_profiler_free(profiler);
    return 0;
}
