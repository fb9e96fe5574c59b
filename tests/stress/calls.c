/*
 * Usage: calls MODE CALLS
 *
 * Threads make random calls on shared profilers. Each call succeeds or is refused as out of order,
 * each start that succeeded gives exactly one report, and no capture is left running. At the end
 * the threads go on while the process exits.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "program.h"

enum {
    THREADS = 4,
    PROFILERS = 3,
    ROUNDS = 4,
    MEASURED_LAUNCHES = 2
};

static program gpu;
static gpuprof_profiler *profilers[PROFILERS];
static unsigned long calls_per_round;
static atomic_ulong starts, reports, measurings, seeds;

typedef struct caller {
    unsigned seed;
    void *stream;
    gpuprof_profiler *profiler;
} caller;

static void count_report(gpuprof_report *report)
{
    if (report)
        checked_accounting(report);
    reports += report != NULL;
    gpuprof_report_free(report);
}

/* From the first warm-up on, the capture is this measuring's alone. */
static int run(void *data)
{
    const caller *self = data;

    REQUIRE(gpuprof_profiler_is_running(self->profiler));
    for (int i = 0; i < PROFILERS; i++) {
        REQUIRE(!succeeded(gpuprof_profiler_start(profilers[i])));
        REQUIRE(!succeeded(gpuprof_profiler_step(profilers[i])));
        REQUIRE(!succeeded(gpuprof_profiler_snapshot(profilers[i], &(gpuprof_report *){NULL})));
        REQUIRE(!succeeded(gpuprof_profiler_stop(profilers[i], NULL)));
    }
    REQUIRE(!succeeded(gpuprof_profiler_set(self->profiler, "kernels", "b")));
    REQUIRE(!succeeded(gpuprof_detach()));
    for (int i = 0; i < MEASURED_LAUNCHES; i++)
        REQUIRE(program_launch(&gpu, 0, 1, self->stream) == 0);
    return 0;
}

static void measure(caller *self)
{
    gpuprof_report *report;
    gpuprof_workload workload = {
        .size = sizeof workload, .run = run, .data = self, .warmup = 1, .repeat = 2};

    if (succeeded(gpuprof_profiler_measure(self->profiler, &workload, &report))) {
        REQUIRE(checked_accounting(report).seen == MEASURED_LAUNCHES);
        measurings++;
    }
    gpuprof_report_free(report);
}

static void call_at_random(caller *self, bool may_close)
{
    gpuprof_profiler *profiler = self->profiler = profilers[rand_r(&self->seed) % PROFILERS];
    gpuprof_progress progress = {.size = sizeof progress};
    gpuprof_report *report = NULL;

    switch (rand_r(&self->seed) % 11) {
    case 0:
        starts += succeeded(gpuprof_profiler_start(profiler));
        break;
    case 1:
        succeeded(gpuprof_profiler_step(profiler));
        break;
    case 2:
        measure(self);
        break;
    case 3:
        succeeded(gpuprof_profiler_set(profiler, "kernels", "regex:a|b"));
        succeeded(gpuprof_profiler_add(profiler, "kernels", "a*"));
        break;
    case 4:
        OK(gpuprof_profiler_progress(profiler, &progress));
        break;
    case 5:
        succeeded(gpuprof_detach());
        break;
    case 6:
        if (may_close)
            OK(gpuprof_profiler_close(profiler, &report));
        break;
    case 7:
        if (succeeded(gpuprof_profiler_snapshot(profiler, &report)))
            checked_accounting(report);
        gpuprof_report_free(report);
        return;
    default:
        succeeded(gpuprof_profiler_stop(profiler, &report));
    }
    count_report(report);
}

static void *call_for_a_round(void *unused)
{
    caller self = {.seed = (unsigned)++seeds, .stream = program_join(&gpu)};

    (void)unused;
    for (unsigned long i = 0; i < calls_per_round; i++) {
        call_at_random(&self, i > calls_per_round * 3 / 4);
        usleep((unsigned)rand_r(&self.seed) % 200);
    }
    program_leave(self.stream);
    return NULL;
}

static void run_round(const char *mode)
{
    pthread_t threads[THREADS];

    for (int i = 0; i < PROFILERS; i++)
        profilers[i] = new_profiler(mode);
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, call_for_a_round, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    for (int i = 0; i < PROFILERS; i++) {
        gpuprof_report *report;

        OK(gpuprof_profiler_close(profilers[i], &report));
        count_report(report);
        CHECK(!gpuprof_profiler_is_running(profilers[i]));
        CHECK(!succeeded(gpuprof_profiler_start(profilers[i])));
        gpuprof_profiler_free(profilers[i]);
    }
    CHECK(starts == reports);
}

static void *capture_for_ever(void *profiler)
{
    for (;;) {
        starts += succeeded(gpuprof_profiler_start(profiler));
        succeeded(gpuprof_profiler_stop(profiler, NULL));
        usleep(50);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);
    gpu = program_open_primary();
    calls_per_round = strtoul(argv[2], NULL, 10) / ROUNDS;

    /* On a busy machine, a few rounds may all go to one kind of call. */
    for (int round = 0; round < ROUNDS || !starts || !measurings; round++) {
        REQUIRE(round < 20 * ROUNDS);
        run_round(argv[1]);
    }
    printf("%lu captures and %lu measurings\n", starts, measurings);

    profilers[0] = new_profiler(argv[1]);
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;

        REQUIRE(pthread_create(&thread, NULL, capture_for_ever, profilers[0]) == 0);
        pthread_detach(thread);
    }
    while (starts < reports + 2)
        usleep(100);
    return check_result();
}
