/* Windows, steps, a fork that profiles itself, and SIGTERM. */
#define _POSIX_C_SOURCE 200809L
#undef NDEBUG
#include <assert.h>
#include <signal.h>
#include <stddef.h>
#include <sys/wait.h>
#include <unistd.h>

#include <gpuprof/gpuprof.h>

#include "workload.h"

static gpuprof_profiler *start_with(const char *option, const char *value)
{
    gpuprof_profiler *profiler = NULL;

    gpuprof_profiler_new(&profiler);
    assert(gpuprof_profiler_set(profiler, option, value) == GPUPROF_OK);
    assert(gpuprof_profiler_start(profiler) == GPUPROF_OK);
    return profiler;
}

/* Runs five steps, and stops. With no launch, the report must blame the window. */
static size_t launches_with(gpuprof_profiler *profiler, void (*end_step)(void))
{
    gpuprof_finding finding = {.size = sizeof finding};
    gpuprof_report *report = NULL;

    for (int step = 0; step < 5; step++) {
        workload_launch("scale", 1);
        end_step();
    }
    assert(gpuprof_profiler_stop(profiler, &report) == GPUPROF_OK);

    size_t launches = gpuprof_report_launch_count(report);
    gpuprof_report_finding(report, 0, &finding);
    assert(launches || finding.cause == GPUPROF_CAUSE_WINDOW);
    gpuprof_report_free(report);
    gpuprof_profiler_free(profiler);
    return launches;
}

static void step(void)
{
    gpuprof_step();
}

static void optimizer_step(void)
{
    gpuprof_optimizer_step();
}

static void end_range(void)
{
    gpuprof_range_begin("update");
    gpuprof_range_end();
}

static void check_fork_and_sigterm(void)
{
    gpuprof_profiler *profiler = start_with("mode", "trace");
    gpuprof_report *report = NULL;
    int status;

    gpuprof_before_fork();
    if (fork() == 0) {
        start_with("output", "child.json");
        assert(gpuprof_catch_sigterm(NULL) == GPUPROF_OK);
        workload_launch("child", 1);
        kill(getpid(), SIGTERM);
        _exit(1);
    }
    gpuprof_after_fork();
    wait(&status);
    assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
    assert(gpuprof_report_load("child.json", &report) == GPUPROF_OK);
    assert(gpuprof_report_launch_count(report) == 1);
    gpuprof_report_free(report);
    assert(launches_with(profiler, step) == 5);
}

int main(void)
{
    gpuprof_profiler *profiler = NULL;

    check_fork_and_sigterm();
    assert(launches_with(start_with("steps", "1-2"), step) == 2);
    assert(launches_with(start_with("steps", "2-"), optimizer_step) == 3);
    assert(launches_with(start_with("duration", "1h"), step) == 5);
    assert(launches_with(start_with("delay", "1h"), step) == 0);
    assert(launches_with(start_with("profile_from_start", "off"), step) == 0);

    gpuprof_profiler_new(&profiler);
    gpuprof_profiler_set(profiler, "steps", "0,3");
    gpuprof_profiler_set(profiler, "step_range", "update");
    gpuprof_profiler_start(profiler);
    assert(launches_with(profiler, end_range) == 2);
    return 0;
}
