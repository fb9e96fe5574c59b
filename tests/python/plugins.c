/*
 * Loads each library that is named, and prints the function from which it launches a kernel. With
 * PLUGIN defined as that function's name, this file is such a library.
 */
typedef void launcher(void);

#ifdef PLUGIN

void run(launcher *launch);

static void PLUGIN(launcher *launch)
{
    launch();
}

void run(launcher *launch)
{
    PLUGIN(launch);
}

#else

#include <dlfcn.h>
#include <gpuprof/gpuprof.h>
#include <stdio.h>
#include <string.h>

#include "workload.h"

static void launch(void)
{
    workload_launch("k", 1);
}

static void print_caller_of_launch(const gpuprof_report *report)
{
    gpuprof_origin origin = {.size = sizeof origin};
    gpuprof_launch first = {.size = sizeof first};
    gpuprof_frame frame = {.size = sizeof frame};
    const char *callee = "";

    gpuprof_report_launch(report, 0, &first);
    gpuprof_report_origin(report, (size_t)first.origin, &origin);
    for (int64_t row = origin.stack; row >= 0; row = frame.caller) {
        gpuprof_report_frame(report, (size_t)row, &frame);
        if (strcmp(frame.function, "run") == 0)
            puts(callee);
        callee = frame.function;
    }
}

int main(int count, char **arguments)
{
    gpuprof_profiler *profiler;

    launch();
    gpuprof_profiler_new(&profiler);
    for (int i = 1; i < count; i++) {
        void *library = dlopen(arguments[i], RTLD_NOW);
        void (*run)(launcher *);
        gpuprof_report *report;

        *(void **)&run = dlsym(library, "run");
        gpuprof_profiler_start(profiler);
        run(launch);
        gpuprof_profiler_stop(profiler, &report);
        dlclose(library);
        print_caller_of_launch(report);
        gpuprof_report_free(report);
    }
    gpuprof_profiler_free(profiler);
}

#endif
