/* Saves a capture on the stand-ins, and prints the version of the glibc that it ran on. */
#include <gnu/libc-version.h>
#include <stdio.h>

#include <gpuprof/gpuprof.h>

#include "../sim/workload.h"

static int fail(void)
{
    fprintf(stderr, "%s\n", gpuprof_error_message());
    return 1;
}

int main(void)
{
    gpuprof_profiler *profiler;
    gpuprof_report *report;

    if (gpuprof_profiler_new(&profiler) != GPUPROF_OK ||
        gpuprof_profiler_start(profiler) != GPUPROF_OK)
        return fail();
    workload_launch("first", 1);
    workload_launch("second", 2);
    if (gpuprof_profiler_stop(profiler, &report) != GPUPROF_OK ||
        gpuprof_report_save(report, "report.json") != GPUPROF_OK)
        return fail();
    gpuprof_report_free(report);
    gpuprof_profiler_free(profiler);
    puts(gnu_get_libc_version());
    return 0;
}
