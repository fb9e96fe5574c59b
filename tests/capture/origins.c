/* A C program's launches have its functions, and its lines by whichever reader the machine has. */
#include <dlfcn.h>

#include "program.h"

enum {
    SITES = 4
};

static program gpu;
static unsigned lines[SITES];

#define LAUNCH(site) (lines[site] = __LINE__, CHECK(program_launch(&gpu, 0, 1, NULL) == 0))

static inline __attribute__((always_inline)) void inlined(void)
{
    LAUNCH(2);
}

/* The launches of both callers have one kernel and one depth, so only the addresses differ. */
static __attribute__((noinline)) void first(void)
{
    LAUNCH(0);
}

static __attribute__((noinline)) void second(void)
{
    LAUNCH(1);
    inlined();
    LAUNCH(3);
}

/* The caller of program_launch(). */
static gpuprof_frame frame_of(const gpuprof_report *report, size_t index)
{
    gpuprof_launch launch = {.size = sizeof launch};
    gpuprof_origin origin = {.size = sizeof origin};
    gpuprof_frame frame = {.size = sizeof frame};

    OK(gpuprof_report_launch(report, index, &launch));
    OK(gpuprof_report_origin(report, (size_t)launch.origin, &origin));
    OK(gpuprof_report_frame(report, (size_t)origin.stack, &frame));
    CHECK_STRING(origin.function, "program_launch");
    OK(gpuprof_report_frame(report, (size_t)frame.caller, &frame));
    return frame;
}

/* The argument is "libdw", "addr2line" or "neither". The others are put out of reach. */
int main(int count, char **arguments)
{
    static const char *const functions[SITES] = {"first", "second", "inlined", "second"};
    const char *reader = count > 1 ? arguments[1] : "libdw";
    bool has_lines = strcmp(reader, "neither") != 0;
    gpuprof_report *report;

    if (strcmp(reader, "libdw") != 0)
        setenv("GPUPROF_LIBDW", "/dev/null", 1);
    else if (!dlopen("libdw.so.1", RTLD_NOW))
        return EXIT_SKIP;
    if (strcmp(reader, "addr2line") != 0)
        setenv("PATH", "/dev/null", 1);

    gpu = program_open();
    gpuprof_profiler *profiler = new_profiler("trace");
    OK(gpuprof_profiler_start(profiler));
    for (int turn = 0; turn < 3; turn++) {
        first();
        second();
    }
    OK(gpuprof_profiler_stop(profiler, &report));

    for (size_t i = 0; i < 3 * (size_t)SITES; i++) {
        gpuprof_frame frame = frame_of(report, i);
        size_t site = i % SITES;

        CHECK_STRING(frame.function, functions[has_lines || site != 2 ? site : 1]);
        CHECK(frame.line == (has_lines ? lines[site] : 0));
        CHECK_CONTAINS(frame.file, has_lines ? "/tests/capture/origins.c" : "");
    }
    gpuprof_report_free(report);
    gpuprof_profiler_free(profiler);
    return check_result();
}
