/*
 * A collector is one file and one row of the table of modes. This one exists only here: it takes
 * the time of a launch call for the time of its kernel. The build puts its row into a copy of
 * collect/modes.c, and links that with the rest of the library as it is.
 */
#include "base/clock.h"
#include "collect/collector.h"
#include "program.h"

static _Thread_local uint64_t call_start_ns;
static unsigned cuts;

static gpuprof_status create(const gp_collector_spec *spec, void **recorder)
{
    *recorder = spec->recorder;
    return GPUPROF_OK;
}

static gp_claim before(void *recorder, gp_call *call)
{
    (void)recorder;
    call_start_ns = gp_clock_now();
    return call->work == GP_WORK_KERNEL ? GP_ANSWERS : GP_IGNORES;
}

static void after(void *recorder, const gp_call *call)
{
    gp_entry launch = {{.start_ns = call_start_ns,
                        .order = call->correlation,
                        .origin = gp_recorder_origin(recorder, gp_ranges_current(), call->path),
                        .device = (int16_t)call->context.device,
                        .symbol = gp_recorder_symbol(recorder, call->symbol)},
                       .shape = call->shape};
    gp_reading reading = {.duration_ns = (double)(gp_clock_now() - call_start_ns)};

    REQUIRE(call->result == 0 && launch.record.symbol);
    gp_decision decision = gp_recorder_decide(recorder, &launch);
    if (decision == GP_SELECTED)
        gp_recorder_measure(recorder, &launch, NULL, reading);
    else
        gp_recorder_reject(recorder, &launch, decision);
}

static void drain(void *recorder, const gp_cut *cut, gp_outcome *outcome)
{
    (void)recorder, (void)cut, (void)outcome;
    cuts++;
}

static const gp_collector stopwatch = {
    .hears = GP_ON_LAUNCH, .create = create, .before = before, .after = after, .drain = drain};

#include "modes_with_stopwatch.h"

/* The option, the filters, ranges, snapshots and findings all work for it. */
int main(void)
{
    gpuprof_capture capture = {.size = sizeof capture};
    gpuprof_range range = {.size = sizeof range};
    gpuprof_profiler *profiler;
    gpuprof_report *report;
    program gpu = program_open();

    OK(gpuprof_profiler_new(&profiler));
    CHECK(gpuprof_profiler_set(profiler, "mode", "stopwach") == GPUPROF_ERROR_INVALID_ARGUMENT);
    CHECK_CONTAINS(gpuprof_error_message(), "The nearest is \"stopwatch\"");
    OK(gpuprof_profiler_set(profiler, "mode", "stopwatch"));
    OK(gpuprof_profiler_filter_kernels(profiler, "a"));
    OK(gpuprof_profiler_start(profiler));

    gpuprof_range_begin("work");
    for (int i = 0; i < 5; i++)
        REQUIRE(program_launch(&gpu, i % 2, 1, NULL) == 0);
    gpuprof_range_end();
    OK(gpuprof_profiler_snapshot(profiler, &report));
    CHECK(checked_accounting(report).measured == 3 &&
          checked_accounting(report).rejected_by_kernel == 2);
    gpuprof_report_free(report);

    program_launch_graph(&gpu, 2);
    OK(gpuprof_profiler_stop(profiler, &report));
    OK(gpuprof_report_capture(report, &capture));
    OK(gpuprof_report_range(report, 0, &range));
    CHECK_STRING(capture.mode, "stopwatch");
    CHECK(range.launches == 3 && cuts == 2);
    CHECK(checked_accounting(report).lost == 1); /* the graph, for which nothing answered */

    gpuprof_report_free(report);
    gpuprof_profiler_free(profiler);
    return check_result();
}
