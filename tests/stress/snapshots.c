/*
 * Usage: snapshots MODE LAUNCHES
 *
 * Takes snapshots while 32 threads each make that many launches, in ranges. The parts between the
 * snapshots add up to the final report: no launch is missing, and none is counted twice.
 */
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "program.h"

enum {
    THREADS = 32,
    LEAST_SNAPSHOTS = 4,
};

static program gpu;
static unsigned long launches_per_thread;
static atomic_int running = THREADS;
static atomic_ulong snapshots;

typedef struct sums {
    uint64_t measured;
    uint64_t rows;
    uint64_t range_calls;
    uint64_t range_launches;
    double duration_ns;
    double instructions;
} sums;

/* Each quarter of the launches waits for another snapshot, so that they are sure to interleave. */
static void *launch_all(void *unused)
{
    void *stream = program_join(&gpu);

    (void)unused;
    for (unsigned long i = 0; i < launches_per_thread; i++) {
        while (snapshots < i * LEAST_SNAPSHOTS / launches_per_thread)
            usleep(1000);
        gpuprof_range_begin(i % 2 ? "odd" : "even");
        REQUIRE(program_launch(&gpu, (int)(i % 2), 1 + i % 5, stream) == 0);
        gpuprof_range_end();
    }
    program_leave(stream);
    running--;
    return NULL;
}

/* 0 if it is missing. */
static double total_of(const gpuprof_report *report, const char *metric)
{
    gpuprof_value value = {.size = sizeof value};

    return gpuprof_report_total_metric(report, metric, &value) || isnan(value.value) ? 0
                                                                                     : value.value;
}

/* Frees the report. */
static void add_up(sums *sum, gpuprof_report *report)
{
    gpuprof_range range = {.size = sizeof range};

    sum->measured += checked_accounting(report).measured;
    sum->rows += gpuprof_report_launch_count(report);
    sum->duration_ns += total_of(report, "duration_ns");
    sum->instructions += total_of(report, "instructions");
    for (size_t i = 0; i < gpuprof_report_range_count(report); i++) {
        OK(gpuprof_report_range(report, i, &range));
        sum->range_calls += range.calls;
        sum->range_launches += range.launches;
    }
    gpuprof_report_free(report);
}

static void check_equal(const sums *a, const sums *b)
{
    CHECK(a->measured == b->measured && a->rows == b->rows);
    CHECK(a->range_calls == b->range_calls && a->range_launches == b->range_launches);
    CHECK(a->duration_ns == b->duration_ns);
    CHECK(fabs(a->instructions - b->instructions) <= 1e-9 * b->instructions);
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    gpuprof_report *report;
    sums parts = {0};
    sums last = {0};
    sums final = {0};

    REQUIRE(argc == 3);
    launches_per_thread = strtoul(argv[2], NULL, 10);
    gpu = program_open();

    gpuprof_profiler *profiler = new_profiler(argv[1]);
    OK(gpuprof_profiler_start(profiler));
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, launch_all, NULL) == 0);
    for (bool is_last = false; !is_last; snapshots++) {
        is_last = running == 0;
        OK(gpuprof_profiler_snapshot_since_last(profiler, &report));
        add_up(&parts, report);
        usleep(1000);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    OK(gpuprof_profiler_snapshot(profiler, &report));
    add_up(&last, report);
    OK(gpuprof_profiler_stop(profiler, &report));
    add_up(&final, report);
    gpuprof_profiler_free(profiler);

    uint64_t launches = THREADS * launches_per_thread;
    printf("%lu snapshots of %llu launches\n", snapshots, (unsigned long long)parts.measured);
    CHECK(final.measured == launches && final.range_calls == launches &&
          final.range_launches == launches);
    CHECK(program_runs(&gpu) == launches && snapshots >= LEAST_SNAPSHOTS);
    check_equal(&parts, &final);
    check_equal(&last, &final);
    return check_result();
}
