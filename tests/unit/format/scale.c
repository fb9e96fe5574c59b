/* Measures saving and loading large reports, for docs/report-format.md. */
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "../scratch.h"
#include "base/clock.h"
#include "format/load.h"
#include "format/save.h"
#include "sample.h"

static double peak_megabytes(void)
{
    struct rusage usage;

    REQUIRE(getrusage(RUSAGE_SELF, &usage) == 0);
    return (double)usage.ru_maxrss * 1024 / 1e6;
}

/* In a process of its own, so that the peak of its memory is its own too. */
static void measure(size_t launches, bool saving)
{
    pid_t child = fork();
    int status;

    if (child) {
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
        return;
    }

    gpuprof_report *report = saving ? sample_traced_report(launches, "/src/train.py") : NULL;
    double before = peak_megabytes();
    uint64_t start = gp_clock_now();
    REQUIRE((saving ? gp_report_save(report, "large.json")
                    : gp_report_load("large.json", &report)) == GPUPROF_OK);
    double seconds = (double)(gp_clock_now() - start) / 1e9;

    struct stat file;
    REQUIRE(stat("large.json", &file) == 0 && report->launches.count == launches);
    printf("%s %7zu launches: %5.2f s (%5.2f s of CPU), %4.0f MB more memory, file %4.0f MB\n",
           saving ? "save" : "load", launches, seconds, (double)clock() / CLOCKS_PER_SEC,
           peak_megabytes() - before, (double)file.st_size / 1e6);
    exit(EXIT_SUCCESS);
}

int main(void)
{
    scratch_enter();
    for (size_t launches = 100000; launches <= 1000000; launches *= 10) {
        measure(launches, true);
        measure(launches, false);
    }
    scratch_leave();
    return check_result();
}
