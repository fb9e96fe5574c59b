/* A monitor, its series, and attach. */
#define _POSIX_C_SOURCE 200809L
#undef NDEBUG
#include <assert.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <gpuprof/gpuprof.h>

#include "workload.h"

static void serve(void)
{
    workload_launch("decode", 1);
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

static void check_attach(void)
{
    gpuprof_profiler *profiler = NULL;
    gpuprof_report *report = NULL;
    int ready[2];

    assert(pipe(ready) == 0);

    pid_t server = fork();
    if (server == 0) {
        alarm(60);
        serve();
        assert(gpuprof_allow_attach() == GPUPROF_OK);
        close(ready[1]);
        for (;;)
            serve();
    }
    close(ready[1]);
    assert(read(ready[0], &(char){0}, 1) == 0);
    gpuprof_profiler_new(&profiler);
    gpuprof_profiler_set(profiler, "duration", "500ms");
    assert(gpuprof_attach(server, profiler, &report) == GPUPROF_OK);
    assert(gpuprof_report_launch_count(report) > 0);
    kill(server, SIGKILL);
    gpuprof_report_free(report);
    gpuprof_profiler_free(profiler);
}

static int count_series_of_kernel(const gpuprof_series_list *list)
{
    int count = 0;

    for (size_t i = 0; i < gpuprof_series_list_count(list); i++) {
        gpuprof_series series = {.size = sizeof series};

        assert(gpuprof_series_list_row(list, i, &series) == GPUPROF_OK);
        assert(*series.help && series.rank == 0);
        if (strcmp(series.name, "gpuprof_kernel_seconds_total") != 0)
            continue;
        assert(strcmp(series.label, "kernel") == 0 && strcmp(series.label_value, "decode") == 0);
        assert(series.gpu == 0 && *series.gpu_uuid && series.is_counter && series.value > 0);
        count++;
    }
    return count;
}

int main(void)
{
    gpuprof_monitor *monitor = NULL;
    gpuprof_report *report = NULL;
    int found = 0;

    check_attach();
    gpuprof_monitor_new(&monitor);
    assert(gpuprof_monitor_set(monitor, "every", "30ms") == GPUPROF_OK);
    assert(gpuprof_monitor_set(monitor, "window", "20ms") == GPUPROF_OK);
    assert(gpuprof_monitor_set(monitor, "max_labels", "8") == GPUPROF_OK);
    assert(gpuprof_monitor_set(monitor, "attachable", "off") == GPUPROF_OK);
    assert(gpuprof_monitor_add(monitor, "kernels", "decode") == GPUPROF_OK);
    assert(gpuprof_monitor_start(monitor) == GPUPROF_OK);
    gpuprof_stand_aside_begin();
    gpuprof_stand_aside_end();

    while (!found) {
        gpuprof_series_list *list = NULL;

        serve();
        assert(gpuprof_monitor_series(monitor, &list) == GPUPROF_OK);
        found = count_series_of_kernel(list);
        gpuprof_series_list_free(list);
    }
    assert(gpuprof_monitor_stop(monitor) == GPUPROF_OK);
    assert(gpuprof_monitor_latest(monitor, &report) == GPUPROF_OK && report);
    gpuprof_report_free(report);
    gpuprof_monitor_free(monitor);
    return 0;
}
