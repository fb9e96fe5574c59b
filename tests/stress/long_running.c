/* The scenarios of what stays in a process between captures: windows, watches and a monitor. */
#include <unistd.h>

#include "scenario.h"

enum {
    GRAPH_NODES = 3
};

static const char LAUNCH_SERIES[] = "gpuprof_kernel_launches_total";

/* The option "steps" with every odd step. The launches of the others must stay out. */
static void open_in_odd_steps(unsigned long count)
{
    for (unsigned long i = 0; i < count; i++) {
        char step[24];

        snprintf(step, sizeof step, "%lu", 2 * i + 1);
        OK(gpuprof_profiler_add(profiler, "steps", step));
    }
}

static uint64_t launches_of(const gpuprof_report *report, const char *name)
{
    gpuprof_kernel kernel = {.size = sizeof kernel};

    for (size_t i = 0; i < gpuprof_report_kernel_count(report); i++) {
        OK(gpuprof_report_kernel(report, i, &kernel));
        if (strcmp(kernel.name, name) == 0)
            return kernel.launches;
    }
    return 0;
}

void stress_windows(unsigned long count)
{
    pthread_t threads[THREADS];
    gpuprof_progress progress = {.size = sizeof progress};
    gpuprof_report *report;

    open_in_odd_steps(count);
    start_threads(threads);
    OK(gpuprof_profiler_start(profiler));
    for (unsigned long i = 0; i < 2 * count; i++) {
        let_threads_launch();
        REQUIRE(program_launch(&gpu, i % 2 ? 1 : BUSY_KERNEL, 1, NULL) == 0);
        OK(gpuprof_profiler_step(profiler));
    }
    OK(gpuprof_profiler_progress(profiler, &progress));
    OK(gpuprof_profiler_stop(profiler, &report));
    join_threads(threads);

    REQUIRE(progress.done && checked_accounting(report).seen <= launches + count);
    REQUIRE(launches_of(report, "b") == count && launches_of(report, "busy") == 0);
    REQUIRE(program_runs(&gpu) == launches + 2 * count);
    gpuprof_report_free(report);
}

/* A graph that is recorded under a watch keeps its range after the watch has ended. */
static void capture_watched_graph(void)
{
    uint32_t before = program_runs(&gpu);
    gpuprof_launch launch = {.size = sizeof launch};
    gpuprof_report *report;
    uint64_t watch;

    OK(gpuprof_watch_graphs(profiler, &watch));
    OK(gpuprof_range_begin("recorded"));
    program_graph graph = program_record_graph(&gpu, GRAPH_NODES);
    OK(gpuprof_range_end());
    OK(gpuprof_unwatch_graphs(watch));
    program_graph_run(&graph);

    OK(gpuprof_profiler_start(profiler));
    program_graph_run(&graph);
    program_graph_run(&graph);
    OK(gpuprof_profiler_stop(profiler, &report));
    program_graph_destroy(&graph);

    REQUIRE(checked_accounting(report).measured == 2 * GRAPH_NODES);
    for (size_t i = 0; i < gpuprof_report_launch_count(report); i++) {
        OK(gpuprof_report_launch(report, i, &launch));
        REQUIRE(CHECK_STRING(launch.range, "recorded"));
    }
    REQUIRE(program_runs(&gpu) == before + 3 * GRAPH_NODES);
    gpuprof_report_free(report);
}

void stress_graphs(unsigned long count)
{
    REQUIRE(growth_of(capture_watched_graph, count, "graphs") <= MOST_LEFT_BY_CAPTURE);
}

/* The sum of a counter over its labels. */
static double total_of(gpuprof_monitor *monitor, const char *name)
{
    gpuprof_series series = {.size = sizeof series};
    gpuprof_series_list *list;
    double total = 0;

    OK(gpuprof_monitor_series(monitor, &list));
    for (size_t i = 0; i < gpuprof_series_list_count(list); i++) {
        OK(gpuprof_series_list_row(list, i, &series));
        total += strcmp(series.name, name) == 0 ? series.value : 0;
    }
    gpuprof_series_list_free(list);
    return total;
}

static void await_launches_in_monitor(gpuprof_monitor *monitor)
{
    double before = total_of(monitor, LAUNCH_SERIES);
    gpuprof_report *report;

    while (total_of(monitor, LAUNCH_SERIES) == before)
        let_threads_launch();
    OK(gpuprof_monitor_latest(monitor, &report));
    if (report)
        checked_accounting(report);
    gpuprof_report_free(report);
}

/* Each of the program's captures starts at once and is whole, and then the monitor goes on. */
void stress_monitor(unsigned long count)
{
    pthread_t threads[THREADS];
    gpuprof_monitor *monitor;

    OK(gpuprof_monitor_new(&monitor));
    OK(gpuprof_monitor_set(monitor, "every", "20ms"));
    OK(gpuprof_monitor_set(monitor, "window", "10ms"));
    OK(gpuprof_monitor_set(monitor, "attachable", "off"));
    OK(gpuprof_monitor_start(monitor));
    start_threads(threads);
    for (unsigned long i = 0; i < count; i++) {
        gpuprof_report *report;

        await_launches_in_monitor(monitor);
        usleep((unsigned)(i * 3000 % 20000));
        OK(gpuprof_profiler_start(profiler));
        let_threads_launch();
        REQUIRE(program_launch(&gpu, 1, 1, NULL) == 0);
        OK(gpuprof_profiler_stop(profiler, &report));
        REQUIRE(checked_accounting(report).measured > 0 && launches_of(report, "b") == 1);
        gpuprof_report_free(report);
        if (i % 4 == 3) {
            OK(gpuprof_monitor_stop(monitor));
            OK(gpuprof_monitor_start(monitor));
        }
    }
    join_threads(threads);
    REQUIRE(total_of(monitor, LAUNCH_SERIES) <= (double)launches);
    REQUIRE(program_runs(&gpu) == launches + count);
    gpuprof_monitor_free(monitor);
}
