/* An analysis of a workload and of a loop, with its advice and its brief. */
#undef NDEBUG
#include <assert.h>
#include <string.h>
#include <threads.h>

#include <gpuprof/gpuprof.h>

#include "workload.h"

static uint64_t runs;

/* The GPU waits for the host nearly all the time. */
static int step(void *unused)
{
    (void)unused;
    workload_launch("scale", 1000);
    thrd_sleep(&(struct timespec){.tv_nsec = 3000000}, NULL);
    runs++;
    return 0;
}

static void check_advice(const gpuprof_report *report)
{
    gpuprof_advice advice = {.size = sizeof advice};
    size_t count = gpuprof_report_advice_count(report);
    char *text = NULL;

    gpuprof_status past_end = gpuprof_report_advice(report, count, &advice);
    gpuprof_status first = gpuprof_report_advice(report, 0, &advice);
    assert(first == GPUPROF_OK && past_end == GPUPROF_ERROR_NOT_FOUND);
    assert(*advice.kind && *advice.message && *advice.evidence && advice.saves_ns > 0);
    assert(advice.origin >= -1 && advice.origin < (int64_t)gpuprof_report_origin_count(report));
    assert(advice.kernel >= -1 && advice.kernel < (int64_t)gpuprof_report_kernel_count(report));

    gpuprof_status status = gpuprof_report_format(report, GPUPROF_FORMAT_ADVICE, &text);
    assert(status == GPUPROF_OK && *text);
    gpuprof_string_free(text);

    status = gpuprof_report_brief(report, NULL, &text);
    assert(status == GPUPROF_OK && strlen(text) <= 8000 && strstr(text, advice.kind));
    gpuprof_string_free(text);
}

static void analyze_workload(gpuprof_profiler *profiler)
{
    gpuprof_workload workload = {.size = sizeof workload, .run = step};
    gpuprof_analysis analysis = {.size = sizeof analysis};
    gpuprof_report *report = NULL;

    gpuprof_status status = gpuprof_profiler_analyze(profiler, &workload, &report);
    assert(status == GPUPROF_OK);
    status = gpuprof_report_analysis(report, &analysis);
    assert(status == GPUPROF_OK && analysis.steps_run == runs);
    assert(analysis.steps > 0 && analysis.steps < runs);
    assert(analysis.step_ns > 0 && analysis.duration_ns > (uint64_t)analysis.step_ns);
    check_advice(report);
    gpuprof_report_free(report);
}

static void analyze_loop_without_steps(gpuprof_profiler *profiler)
{
    gpuprof_analysis analysis = {.size = sizeof analysis};
    gpuprof_finding finding = {.size = sizeof finding};
    gpuprof_report *report = NULL;

    gpuprof_profiler_set(profiler, "analyze", "on");
    gpuprof_profiler_start(profiler);
    step(NULL);
    gpuprof_profiler_stop(profiler, &report);

    gpuprof_status status = gpuprof_report_analysis(report, &analysis);
    assert(status == GPUPROF_OK && analysis.steps == 0 && analysis.step_ns == -1);
    for (size_t i = 0; status == GPUPROF_OK && finding.cause != GPUPROF_CAUSE_PARTIAL_ANALYSIS; i++)
        status = gpuprof_report_finding(report, i, &finding);
    assert(status == GPUPROF_OK);
    gpuprof_report_free(report);
}

int main(void)
{
    gpuprof_finding error = {.size = sizeof error, .message = "no such program"};
    gpuprof_profiler *profiler = NULL;
    char *json = NULL;

    gpuprof_profiler_new(&profiler);
    gpuprof_status status = gpuprof_profiler_set(profiler, "budget", "60s");
    assert(status == GPUPROF_OK);
    analyze_workload(profiler);
    analyze_loop_without_steps(profiler);
    gpuprof_profiler_free(profiler);

    status = gpuprof_report_brief(NULL, &error, &json);
    assert(status == GPUPROF_OK && strstr(json, "no such program"));
    gpuprof_string_free(json);
    return 0;
}
