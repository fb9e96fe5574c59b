#include "analyzed.h"

#include <unistd.h>

/* Steps of under 2 ms would be timed and traced more often. */
void run_step(const program *gpu)
{
    gpuprof_range_begin("step");
    for (int i = 0; i < LAUNCHES_PER_STEP; i++)
        REQUIRE(program_launch(gpu, BUSY_KERNEL, 50040, NULL) == 0);
    gpuprof_range_end();
    usleep(2000);
}

static gpuprof_status loop(gpuprof_profiler *profiler, const gpuprof_workload *workload,
                           gpuprof_report **report)
{
    gpuprof_progress progress = {.size = sizeof progress};
    gpuprof_status status = gpuprof_profiler_start(profiler);

    *report = NULL;
    if (status != GPUPROF_OK)
        return status;
    while (!progress.done && !(workload->reset && workload->reset(workload->data)) &&
           !workload->run(workload->data) && gpuprof_profiler_step(profiler) == GPUPROF_OK)
        OK(gpuprof_profiler_progress(profiler, &progress));
    return gpuprof_profiler_stop(profiler, report);
}

gpuprof_status analyze(gpuprof_profiler *profiler, const char *mode,
                       const gpuprof_workload *workload, gpuprof_report **report)
{
    bool is_loop = strcmp(mode, "loop") == 0;

    REQUIRE(is_loop || strcmp(mode, "workload") == 0);
    return (is_loop ? loop : gpuprof_profiler_analyze)(profiler, workload, report);
}

gpuprof_analysis checked_analysis(const gpuprof_report *report)
{
    gpuprof_analysis analysis = {.size = sizeof analysis};
    gpuprof_advice advice = {.size = sizeof advice, .saves_ns = UINT64_MAX};

    checked_accounting(report);
    OK(gpuprof_report_analysis(report, &analysis));
    REQUIRE(analysis.steps <= analysis.steps_run && (analysis.steps || analysis.step_ns == -1));
    for (size_t i = 0; i < gpuprof_report_advice_count(report); i++) {
        uint64_t greater_ns = advice.saves_ns;

        OK(gpuprof_report_advice(report, i, &advice));
        REQUIRE(advice.saves_ns <= greater_ns && *advice.message);
    }
    return analysis;
}

bool is_whole_analysis(const gpuprof_report *report)
{
    gpuprof_analysis analysis = checked_analysis(report);

    return analysis.steps_run > STEPS_BEFORE_PASSES && analysis.step_ns > 0 &&
           checked_accounting(report).measured == analysis.steps * LAUNCHES_PER_STEP &&
           gpuprof_report_source_line_count(report) > 0 &&
           !has_finding(report, GPUPROF_CAUSE_PARTIAL_ANALYSIS);
}
