/* Reports of a capture that goes on, and the rows that were issued last. */
#undef NDEBUG
#include <assert.h>
#include <string.h>

#include <gpuprof/gpuprof.h>

#include "workload.h"

int main(void)
{
    gpuprof_launch launch = {.size = sizeof launch};
    gpuprof_profiler *profiler = NULL;
    gpuprof_report *part = NULL;
    gpuprof_report *so_far = NULL;

    gpuprof_profiler_new(&profiler);
    gpuprof_profiler_set(profiler, "max_launches", "1");
    gpuprof_profiler_set(profiler, "keep", "last");
    gpuprof_status too_early = gpuprof_profiler_snapshot(profiler, &so_far);
    assert(too_early == GPUPROF_ERROR_INVALID_STATE && !so_far);

    gpuprof_profiler_start(profiler);
    workload_launch("first", 1);
    gpuprof_profiler_snapshot_since_last(profiler, &part);
    workload_launch("second", 1);
    gpuprof_profiler_snapshot(profiler, &so_far);
    gpuprof_profiler_free(profiler);

    gpuprof_report_launch(so_far, 0, &launch);
    assert(gpuprof_report_kernel_count(part) == 1 && gpuprof_report_kernel_count(so_far) == 2);
    assert(gpuprof_report_launch_count(so_far) == 1 && strcmp(launch.name, "second") == 0);

    gpuprof_report_free(part);
    gpuprof_report_free(so_far);
    return 0;
}
