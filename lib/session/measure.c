/* Running a workload: for the median of a capture in each repeat, or for an analysis. */
#include "analysis/median.h"
#include "session/analyze/analyze.h"
#include "session/course.h"
#include "session/profiler.h"

static gpuprof_status call(int (*function)(void *), const gpuprof_workload *workload)
{
    int result = function ? function(workload->data) : 0;

    if (result == 0)
        return GPUPROF_OK;
    return gp_fail(GPUPROF_ERROR_CANCELLED, "The workload's %s function returned %d.",
                   function == workload->run ? "run" : "reset", result);
}

static void pause_capture(void)
{
    gp_capture_pause(gp_scheduled_capture());
}

static void unpause_capture(void)
{
    gp_capture_unpause(gp_scheduled_capture());
}

static void step_capture(void)
{
    gp_capture_step(gp_scheduled_capture());
}

static void step_analysis(void)
{
    gp_analysis_course.step(GP_STEP_BY_CALL);
}

static gpuprof_status run_step(gpuprof_profiler *profiler, const gpuprof_workload *workload,
                               bool resets)
{
    gpuprof_status status = gp_profiler_drive(profiler, pause_capture);

    if (status == GPUPROF_OK && resets)
        status = call(workload->reset, workload);
    if (status == GPUPROF_OK)
        status = gp_profiler_drive(profiler, unpause_capture);
    if (status == GPUPROF_OK)
        status = call(workload->run, workload);
    return status == GPUPROF_OK ? gp_profiler_drive(profiler, step_capture) : status;
}

/* After a failure of the workload there is no report, and its error stands. */
static gpuprof_status end_repeat(gpuprof_profiler *profiler, gpuprof_status status,
                                 gpuprof_report **report)
{
    gp_kept_error error = {0};

    if (status == GPUPROF_OK)
        return gp_profiler_end_repeat(profiler, report);
    gp_error_keep(&error, status);
    (void)gp_profiler_end_repeat(profiler, report);
    gp_report_free(*report);
    *report = NULL;
    (void)gp_error_raise(&error);
    gp_kept_error_clear(&error);
    return status;
}

static gpuprof_status capture_once(gpuprof_profiler *profiler, const gpuprof_workload *workload,
                                   gpuprof_report **report)
{
    /* The first reset comes before the start, where not even tracing sees it. */
    gpuprof_status status = call(workload->reset, workload);
    if (status != GPUPROF_OK || (status = gp_profiler_begin_repeat(profiler, false)) != GPUPROF_OK)
        return status;

    for (bool first = true; status == GPUPROF_OK && !gp_profiler_progress(profiler).done;
         first = false)
        status = run_step(profiler, workload, !first);
    return end_repeat(profiler, status, report);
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

static gpuprof_status reset_aside(gpuprof_profiler *profiler, const gpuprof_workload *workload)
{
    gpuprof_status status = gp_profiler_drive(profiler, gp_analysis_pause);
    if (status != GPUPROF_OK)
        return status;

    status = call(workload->reset, workload);
    gpuprof_status resumed = gp_profiler_drive(profiler, gp_analysis_resume);
    return status == GPUPROF_OK ? resumed : status;
}

static gpuprof_status analyze(gpuprof_profiler *profiler, const gpuprof_workload *workload,
                              gpuprof_report **report)
{
    gpuprof_status status = gp_profiler_begin_repeat(profiler, true);
    if (status != GPUPROF_OK)
        return status;

    while (status == GPUPROF_OK && !gp_profiler_progress(profiler).done) {
        if (workload->reset)
            status = reset_aside(profiler, workload);
        if (status == GPUPROF_OK)
            status = call(workload->run, workload);
        if (status == GPUPROF_OK)
            status = gp_profiler_drive(profiler, step_analysis);
    }
    return end_repeat(profiler, status, report);
}

static gpuprof_status run_with_claim(
    gpuprof_status (*run)(gpuprof_profiler *, const gpuprof_workload *, gpuprof_report **),
    gpuprof_profiler *profiler, const gpuprof_workload *workload, gpuprof_report **report)
{
    gpuprof_status status = gp_profiler_begin_measuring(profiler);

    if (status != GPUPROF_OK)
        return status;
    status = run(profiler, workload, report);

    gpuprof_status ended =
        gp_profiler_end_measuring(profiler, status == GPUPROF_OK ? *report : NULL);
    return ended != GPUPROF_OK ? ended : status;
}

gpuprof_status gp_profiler_measure(gpuprof_profiler *profiler, const gpuprof_workload *workload,
                                   gpuprof_report **report)
{
    gpuprof_status status = gp_profiler_refuse_window(profiler, "measure runs the work itself");

    *report = NULL;
    return status == GPUPROF_OK ? run_with_claim(measure, profiler, workload, report) : status;
}

gpuprof_status gp_profiler_analyze(gpuprof_profiler *profiler, const gpuprof_workload *workload,
                                   gpuprof_report **report)
{
    *report = NULL;
    return run_with_claim(analyze, profiler, workload, report);
}
