/* Measuring a workload: a capture for each repeat, and the median of their reports. */
#include "analysis/median.h"
#include "session/capture.h"
#include "session/profiler.h"

static gpuprof_status call(int (*function)(void *), const gpuprof_workload *workload)
{
    int result = function ? function(workload->data) : 0;

    if (result == 0)
        return GPUPROF_OK;
    return gp_fail(GPUPROF_ERROR_CANCELLED, "The workload's %s function returned %d.",
                   function == workload->run ? "run" : "reset", result);
}

static gpuprof_status run_step(gpuprof_profiler *profiler, const gpuprof_workload *workload,
                               bool resets)
{
    gpuprof_status status = gp_profiler_drive(profiler, gp_capture_pause);

    if (status == GPUPROF_OK && resets)
        status = call(workload->reset, workload);
    if (status == GPUPROF_OK)
        status = gp_profiler_drive(profiler, gp_capture_unpause);
    if (status == GPUPROF_OK)
        status = call(workload->run, workload);
    return status == GPUPROF_OK ? gp_profiler_drive(profiler, gp_capture_step) : status;
}

static gpuprof_status capture_once(gpuprof_profiler *profiler, const gpuprof_workload *workload,
                                   gpuprof_report **report)
{
    /* The first reset comes before the start, where not even tracing sees it. */
    gpuprof_status status = call(workload->reset, workload);
    if (status != GPUPROF_OK || (status = gp_profiler_begin_repeat(profiler)) != GPUPROF_OK)
        return status;

    for (bool first = true; status == GPUPROF_OK && !gp_profiler_progress(profiler).done;
         first = false)
        status = run_step(profiler, workload, !first);

    gpuprof_status ended = gp_profiler_end_repeat(profiler, report);
    if (status == GPUPROF_OK)
        return ended;
    gp_report_free(*report);
    *report = NULL;
    return status;
}

static gpuprof_status warm_up(const gpuprof_workload *workload)
{
    gpuprof_status status = GPUPROF_OK;

    for (uint32_t i = 0; status == GPUPROF_OK && i < workload->warmup; i++) {
        status = call(workload->reset, workload);
        if (status == GPUPROF_OK)
            status = call(workload->run, workload);
    }
    return status;
}

static gpuprof_status measure(gpuprof_profiler *profiler, const gpuprof_workload *workload,
                              gpuprof_report **report)
{
    gpuprof_report **repeats = calloc(workload->repeat, sizeof *repeats);
    gpuprof_status status = repeats ? warm_up(workload) : gp_out_of_memory();
    size_t count = 0;

    while (status == GPUPROF_OK && count < workload->repeat)
        status = capture_once(profiler, workload, &repeats[count++]);
    if (status == GPUPROF_OK && !gp_report_take_medians(repeats, count)) {
        status = gp_out_of_memory();
        gp_report_free(repeats[count - 1]);
        repeats[count - 1] = NULL;
    }

    *report = count ? repeats[--count] : NULL;
    while (count > 0)
        gp_report_free(repeats[--count]);
    free(repeats);
    return status;
}

gpuprof_status gp_profiler_measure(gpuprof_profiler *profiler, const gpuprof_workload *workload,
                                   gpuprof_report **report)
{
    gpuprof_status status = gp_profiler_begin_measuring(profiler);

    *report = NULL;
    if (status != GPUPROF_OK)
        return status;
    status = measure(profiler, workload, report);

    gpuprof_status ended =
        gp_profiler_end_measuring(profiler, status == GPUPROF_OK ? *report : NULL);
    return ended != GPUPROF_OK ? ended : status;
}
