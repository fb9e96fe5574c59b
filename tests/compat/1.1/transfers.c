/* The totals of copies and memsets, by kind. */
#undef NDEBUG
#include <assert.h>
#include <string.h>

#include <gpuprof/gpuprof.h>

#include "workload.h"

int main(void)
{
    gpuprof_transfer_total transfer_total = {.size = sizeof transfer_total};
    gpuprof_profiler *profiler = NULL;
    gpuprof_report *report = NULL;

    gpuprof_profiler_new(&profiler);
    gpuprof_profiler_start(profiler);
    workload_memset(4000);
    workload_memset(4000);
    workload_launch("scale", 1);
    gpuprof_profiler_stop(profiler, &report);

    gpuprof_status first = gpuprof_report_transfer_total(report, 0, &transfer_total);
    gpuprof_status second = gpuprof_report_transfer_total(report, 1, &transfer_total);
    assert(first == GPUPROF_OK && second == GPUPROF_ERROR_NOT_FOUND);
    assert(gpuprof_report_transfer_total_count(report) == 1);
    assert(strcmp(transfer_total.kind, "memset") == 0 && transfer_total.count == 2);
    assert(transfer_total.bytes == 8000 && transfer_total.duration_ns == 2080);

    gpuprof_report_free(report);
    gpuprof_profiler_free(profiler);
    return 0;
}
