/*
 * Usage: stress SCENARIO MODE SIZE
 *
 * It uses the real GPU unless GPUPROF_LIBCUDA and GPUPROF_LIBCUPTI name the stand-ins. MODE is
 * trace, exact, replay, steps, sampled, source or counts, and for an analysis workload or loop.
 * meson.build has the small sizes; the full ones are below.
 */
#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"
#include "sim.h"

static void check_whole_capture(void)
{
    OK(gpuprof_profiler_start(profiler));
    launch_many(4);

    /* source_counts counts the first launch of each of the two kernels, in place of timing it. */
    CHECK(stop().measured == (strcmp(mode, "counts") == 0 ? 2 : 4));
}

static void stress_threads(unsigned long captures)
{
    pthread_t threads[THREADS];
    uint64_t measured = 0;

    start_threads(threads);
    for (unsigned long i = 0; i < captures; i++) {
        let_threads_launch();
        unsigned long before = launches;
        OK(gpuprof_profiler_start(profiler));
        OK(gpuprof_range_begin("main"));
        let_threads_launch();
        OK(gpuprof_range_end());
        gpuprof_accounting counts = stop();

        /* Each thread may be in the middle of a launch at either end. */
        CHECK(counts.seen >= LAUNCHES_PER_TURN - THREADS);
        CHECK(counts.seen <= launches - before + THREADS);
        measured += counts.measured;
    }
    join_threads(threads);
    CHECK(measured > 0 && program_runs(&gpu) == launches);
    check_whole_capture();
}

static void *launch_and_end(void *unused)
{
    void *stream = program_join(&gpu);

    for (int i = 0; i < LAUNCHES_PER_TURN; i++)
        REQUIRE(program_launch(&gpu, 0, 1, stream) == 0);
    program_leave(stream);
    return unused;
}

static void *start_thread_after_thread(void *unused)
{
    for (pthread_t thread; !quitting; pthread_join(thread, NULL))
        REQUIRE(pthread_create(&thread, NULL, launch_and_end, NULL) == 0);
    return unused;
}

/* On one CPU, stop meets threads that were interrupted in a callback. CUPTI must not go yet. */
static void stress_stalls(unsigned long captures)
{
    pthread_t threads[4];
    cpu_set_t one_cpu = {0};

    CPU_SET((size_t)sched_getcpu(), &one_cpu);
    REQUIRE(sched_setaffinity(0, sizeof one_cpu, &one_cpu) == 0);
    if (DRIVER(sim_set))
        DRIVER(sim_set)("YIELDS", "3");
    check_whole_capture();
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        REQUIRE(pthread_create(&threads[i], NULL, start_thread_after_thread, NULL) == 0);
    for (unsigned long i = 0; i < captures; i++) {
        OK(gpuprof_profiler_start(profiler));
        usleep(200);
        stop();
    }
    quitting = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    check_whole_capture();
}

/*
 * The first half is a warm-up, in which state of a fixed size fills: give it 500,000 launches.
 * After that only the records in flight vary, while keeping every row would take over 25 MB. Their
 * room doubles when one of our threads is held up, so growth counts only if it goes on.
 */
static void stress_launches(unsigned long count)
{
    const long most_growth = 8 << 20;
    unsigned long launched = count / 2;
    long growth = most_growth;

    OK(gpuprof_profiler_set(profiler, "max_launches", "1000"));
    OK(gpuprof_profiler_start(profiler));
    launch_many(launched);
    for (int round = 0; round < 3 && growth >= most_growth; round++) {
        long halfway = heap_bytes();

        launch_many(launched);
        launched *= 2;
        growth = heap_bytes() - halfway;
        printf("the second half of %lu launches took %ld more bytes\n", launched, growth);
    }
    CHECK(growth < most_growth);
    CHECK(stop().measured == launched);
}

static void stress_captures(unsigned long count)
{
    CHECK(growth_of(check_whole_capture, count, "captures") <= MOST_LEFT_BY_CAPTURE);
}

static void stress_forks(unsigned long count)
{
    pthread_t threads[THREADS];

    start_threads(threads);
    OK(gpuprof_profiler_start(profiler));

    /* What the child allocates is allocated here first: it may inherit ASan's allocator locked. */
    gpuprof_range_begin("child");
    gpuprof_range_end();
    CHECK(gpuprof_profiler_start(profiler) == GPUPROF_ERROR_INVALID_STATE);
    for (unsigned long i = 0; i < count; i++) {
        int status;

        let_threads_launch();
        pid_t child = fork();
        if (child == 0) {
            alarm(10);
            gpuprof_range_begin("child");
            gpuprof_range_end();
            CHECK(gpuprof_profiler_stop(profiler, NULL) == GPUPROF_ERROR_INVALID_STATE);
            gpuprof_profiler_free(profiler);
            _exit(check_result());
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    join_threads(threads);
    CHECK(stop().measured == launches);
}

static void stress_exit(unsigned long count)
{
    pthread_t threads[THREADS];

    start_threads(threads);
    for (int i = 0; i < THREADS; i++)
        pthread_detach(threads[i]);
    OK(gpuprof_profiler_start(profiler));
    while (launches < count)
        let_threads_launch();
    exit(check_result());
}

static void stress_contexts(unsigned long count)
{
    OK(gpuprof_profiler_start(profiler));
    for (unsigned long i = 0; i < count; i++) {
        launch_many(2);
        program_close(&gpu);
        gpu = program_open();
    }
    CHECK(stop().measured == 2 * count);
    check_whole_capture();
}

static void stress_fault(unsigned long count)
{
    program wild = gpu;

    wild.counter = 8;
    OK(gpuprof_profiler_start(profiler));
    launch_many(count);
    program_launch(&wild, 0, 1, NULL);
    program_synchronize();
    CHECK(program_launch(&gpu, 0, 1, NULL) != 0);

    gpuprof_accounting counts = stop();
    CHECK(counts.seen == count + 2 && counts.failed >= 1);
    CHECK(program_synchronize() != 0);
}

static void *leave_ranges_open(void *unused)
{
    (void)unused;
    OK(gpuprof_range_begin("never ended"));
    launch_until_told(NULL);
    return NULL;
}

static void stress_unbalanced(unsigned long depth)
{
    pthread_t thread;

    OK(gpuprof_profiler_start(profiler));
    CHECK(gpuprof_range_end() == GPUPROF_ERROR_INVALID_STATE);
    for (unsigned long i = 0; i < depth; i++)
        CHECK((gpuprof_range_begin("deeper") == GPUPROF_OK) == (i < 1024));
    launch_many(1);

    REQUIRE(pthread_create(&thread, NULL, leave_ranges_open, NULL) == 0);
    let_threads_launch();
    quitting = true;
    pthread_join(thread, NULL);
    CHECK(stop().measured == 1 + launches);

    for (unsigned long i = 0; i < depth; i++)
        OK(gpuprof_range_end());
    CHECK(gpuprof_range_end() == GPUPROF_ERROR_INVALID_STATE);
    check_whole_capture();
}

static void open_distinct_ranges(unsigned long count, unsigned long launches_in_each)
{
    for (unsigned long i = 0; i < count; i++) {
        char name[48];

        snprintf(name, sizeof name, "aten::add, seq = %lu", i);
        OK(gpuprof_range_begin(name));
        launch_many(launches_in_each);
        OK(gpuprof_range_end());
    }
}

static void stress_names(unsigned long count)
{
    long before = heap_bytes();

    open_distinct_ranges(count, 0);
    CHECK(heap_bytes() - before < 100000);

    OK(gpuprof_profiler_start(profiler));
    open_distinct_ranges(count, 1);
    printf("%lu names took %ld bytes\n", count, heap_bytes() - before);
    CHECK(stop().measured == count);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(unsigned long size);
        const char *size;
    } scenarios[] = {
        {"threads", stress_threads, "200 captures, while 32 threads launch"},
        {"stalls", stress_stalls, "5000 captures, while short threads share one CPU"},
        {"launches", stress_launches, "10000000 launches"},
        {"captures", stress_captures, "1000 captures"},
        {"forks", stress_forks, "200 forks, while 32 threads launch"},
        {"exit", stress_exit, "1000 launches before exit, while 32 threads go on"},
        {"contexts", stress_contexts, "20 contexts destroyed in one capture"},
        {"fault", stress_fault, "100 launches before one that faults"},
        {"unbalanced", stress_unbalanced, "100000 ranges left open"},
        {"names", stress_names, "1000000 distinct range names"},
        {"windows", stress_windows, "1000 openings of a window, while 32 threads launch"},
        {"graphs", stress_graphs, "1000 watched graphs; trace or sampled"},
        {"monitor", stress_monitor, "500 captures that oust a monitor, while 32 threads launch"},
        {"analyses", stress_analyses, "100 analyses"},
        {"analysis-threads", stress_analysis_threads, "30 analyses, while threads interfere"},
        {"analysis-forks", stress_analysis_forks, "5 analyses with a fork in each step"},
        {"analysis-exit", stress_analysis_exit, "5 processes that exit, each in another phase"},
        {"analysis-cancel", stress_analysis_cancel, "59 analyses whose run or reset fails"},
    };

    for (size_t i = 0; argc == 4 && i < COUNT_OF(scenarios); i++) {
        if (strcmp(argv[1], scenarios[i].name) != 0)
            continue;
        if (scenarios[i].run != stress_analysis_exit)
            gpu = scenarios[i].run == stress_contexts ? program_open() : program_open_primary();
        mode = argv[2];
        profiler = new_profiler(mode);
        scenarios[i].run(strtoul(argv[3], NULL, 10));
        gpuprof_profiler_free(profiler);
        return check_result();
    }
    fprintf(stderr, "usage: %s SCENARIO MODE SIZE\n", argv[0]);
    for (size_t i = 0; i < COUNT_OF(scenarios); i++)
        fprintf(stderr, "  %-16s MODE %s\n", scenarios[i].name, scenarios[i].size);
    return EXIT_FAILURE;
}
