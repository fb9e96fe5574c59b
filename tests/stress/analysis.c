/* The scenarios of an analysis. Their MODE is workload or loop: see analyzed.h. */
#include <limits.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyzed.h"
#include "scenario.h"
#include "sim.h"

enum {
    MEDDLERS = 4,
    MOST_CAPTURES = 4,       /* of one analysis */
    STEPS_BEFORE_TRACE = 13, /* of a workload */
    USUAL_STEPS = 30
};

/* One in each phase, counted from 1, with the last phase first. */
static const unsigned long steps_in_phases[] = {STEPS_BEFORE_PASSES + 1, 25, 18, 8, 2};

static atomic_ulong steps;      /* that the analysis under way has begun */
static unsigned long last_step; /* in which something ends it */

static bool is_loop(void)
{
    return strcmp(mode, "loop") == 0;
}

static int step(void *unused)
{
    (void)unused;
    steps++;
    run_step(&gpu);
    return 0;
}

static gpuprof_status analyze_with(gpuprof_profiler *subject, int (*run)(void *),
                                   int (*reset)(void *), gpuprof_report **report)
{
    gpuprof_workload workload = {.size = sizeof workload, .run = run, .reset = reset};

    steps = 0;
    return analyze(subject, mode, &workload, report);
}

/* Frees the report. */
static void check_whole(gpuprof_report *report)
{
    char *brief;

    OK(gpuprof_report_brief(report, NULL, &brief));
    if (!CHECK(is_whole_analysis(report) && checked_analysis(report).steps_run == steps)) {
        fprintf(stderr, "after %lu steps: %s\n", steps, brief);
        exit(EXIT_FAILURE);
    }
    gpuprof_string_free(brief);
    gpuprof_report_free(report);
}

/* No kernel is replayed, and none is dropped. */
static void check_whole_analysis(void)
{
    uint32_t before = program_runs(&gpu);
    gpuprof_report *report;

    OK(analyze_with(profiler, step, NULL, &report));
    check_whole(report);
    REQUIRE(program_runs(&gpu) == before + steps * LAUNCHES_PER_STEP);
}

void stress_analyses(unsigned long count)
{
    /* The source phase finalises CUPTI, and NVIDIA's then leaks. */
    long left_by_finalizing = DRIVER(sim_set) ? 0 : 250000;

    REQUIRE(growth_of(check_whole_analysis, count, "analyses") <=
            (long)MOST_CAPTURES * MOST_LEFT_BY_CAPTURE + left_by_finalizing);
}

static gpuprof_profiler *shared;
static unsigned long first_crowded_step;
static atomic_bool has_returned;
static atomic_uint reports;

static void count_report(gpuprof_report *report)
{
    if (report)
        checked_analysis(report);
    reports += report != NULL;
    gpuprof_report_free(report);
}

static void *meddle(void *number)
{
    unsigned seed = *(const unsigned *)number;
    gpuprof_progress progress = {.size = sizeof progress};

    while (!has_returned) {
        gpuprof_report *report = NULL;
        int choice = rand_r(&seed) % 8;

        OK(gpuprof_profiler_progress(shared, &progress));
        if (steps >= last_step && choice < 4) {
            succeeded(
                (choice % 2 ? gpuprof_profiler_stop : gpuprof_profiler_close)(shared, &report));
            count_report(report);
        } else if (steps >= first_crowded_step && choice == 4) {
            succeeded(gpuprof_profiler_step(shared));
        } else if (steps >= first_crowded_step && choice == 5) {
            gpuprof_step();
        } else if (succeeded(gpuprof_profiler_snapshot(shared, &report))) {
            checked_analysis(report);
            gpuprof_report_free(report);
        }
        usleep((unsigned)rand_r(&seed) % 4000);
    }
    return NULL;
}

static int step_in_crowd(void *unused)
{
    if (steps + 1 >= first_crowded_step)
        let_threads_launch();
    return step(unused);
}

/* Whoever ends the analysis, it gives exactly one report. */
static void analyze_beside_meddlers(unsigned round)
{
    pthread_t meddlers[MEDDLERS];
    unsigned seeds[MEDDLERS];
    gpuprof_report *report;

    shared = new_profiler(mode);
    has_returned = false;
    steps = 0;
    reports = 0;
    for (unsigned i = 0; i < MEDDLERS; i++) {
        seeds[i] = round * MEDDLERS + i;
        REQUIRE(pthread_create(&meddlers[i], NULL, meddle, &seeds[i]) == 0);
    }
    REQUIRE(succeeded(analyze_with(shared, step_in_crowd, NULL, &report)) || is_loop());
    count_report(report);
    has_returned = true;
    for (int i = 0; i < MEDDLERS; i++)
        pthread_join(meddlers[i], NULL);
    REQUIRE(reports == 1 && !gpuprof_profiler_is_running(shared));
    gpuprof_profiler_free(shared);
}

/* A kernel that is traced beside others gets no passes, so in every other round those come late. */
void stress_analysis_threads(unsigned long count)
{
    pthread_t threads[THREADS];
    unsigned long own_launches = 0;

    start_threads(threads);
    for (unsigned round = 0; round < count; round++) {
        first_crowded_step = round % 2 ? 1 : 24;
        last_step = USUAL_STEPS - round * 7 % USUAL_STEPS;
        analyze_beside_meddlers(round);
        own_launches += steps * LAUNCHES_PER_STEP;
    }
    join_threads(threads);
    REQUIRE(program_runs(&gpu) == launches + own_launches);
    check_whole_analysis();
}

static void check_child_succeeds(pid_t child)
{
    int status;

    REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

/* The child returns into the analysis too. */
static int step_and_fork(void *unused)
{
    step(unused);

    pid_t child = fork();
    if (child)
        check_child_succeeds(child);
    else
        alarm(10);
    return 0;
}

void stress_analysis_forks(unsigned long count)
{
    pid_t parent = getpid();

    /* What the child allocates is allocated here first: it may inherit ASan's allocator locked. */
    REQUIRE(gpuprof_profiler_step(profiler) == GPUPROF_ERROR_INVALID_STATE);
    for (unsigned long i = 0; i < count; i++) {
        gpuprof_report *report;
        gpuprof_status status = analyze_with(profiler, step_and_fork, NULL, &report);

        if (getpid() != parent) {
            REQUIRE(status == GPUPROF_ERROR_INVALID_STATE && !report);
            REQUIRE(!gpuprof_profiler_is_running(profiler));
            gpuprof_profiler_free(profiler);
            _exit(EXIT_SUCCESS);
        }
        OK(status);
        check_whole(report);
    }
}

static int step_and_exit(void *unused)
{
    step(unused);
    if (steps == last_step)
        exit(EXIT_SUCCESS);
    return 0;
}

static _Noreturn void analyze_until_exit(void)
{
    gpuprof_report *report;

    gpu = program_open_primary();
    OK(analyze_with(profiler, step_and_exit, NULL, &report));
    fprintf(stderr, "The analysis ended after %lu steps, before step %lu.\n", steps, last_step);
    exit(EXIT_FAILURE);
}

/* A workload is first traced after its timing, so an earlier exit has nothing to save. */
static void check_saved_at_exit(const char *path)
{
    gpuprof_report *report;
    bool is_saved = access(path, F_OK) == 0;

    REQUIRE(is_saved == (is_loop() || last_step > STEPS_BEFORE_TRACE));
    if (!is_saved)
        return;
    OK(gpuprof_report_load(path, &report));
    REQUIRE(checked_analysis(report).steps_run == last_step - 1);
    REQUIRE(has_finding(report, GPUPROF_CAUSE_PARTIAL_ANALYSIS));
    gpuprof_report_free(report);
    unlink(path);
}

/* This process leaves CUDA to its children. */
void stress_analysis_exit(unsigned long count)
{
    char folder[] = "/tmp/gpuprof-stress-XXXXXX";
    char path[PATH_MAX];

    REQUIRE(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/exit.json", folder);
    OK(gpuprof_profiler_set(profiler, "output", path));
    for (unsigned long i = 0; i < count; i++) {
        last_step = steps_in_phases[i % COUNT_OF(steps_in_phases)];

        pid_t child = fork();
        if (child == 0)
            analyze_until_exit();
        check_child_succeeds(child);
        check_saved_at_exit(path);
    }
    REQUIRE(rmdir(folder) == 0);
}

static int step_and_fail(void *unused)
{
    step(unused);
    return steps == last_step;
}

static int fail_before_step(void *unused)
{
    (void)unused;
    return steps + 1 == last_step;
}

static void give_up_analysis(bool in_reset)
{
    gpuprof_report *report;
    gpuprof_status status = in_reset ? analyze_with(profiler, step, fail_before_step, &report)
                                     : analyze_with(profiler, step_and_fail, NULL, &report);

    REQUIRE(steps == last_step - in_reset && !gpuprof_profiler_is_running(profiler));
    if (is_loop()) {
        OK(status);
        REQUIRE(checked_analysis(report).steps_run == last_step - 1);
        REQUIRE(gpuprof_report_finding_count(report) > 0);
    } else {
        REQUIRE(status == GPUPROF_ERROR_CANCELLED && !report);
        REQUIRE(
            CHECK_CONTAINS(gpuprof_error_message(), in_reset ? "reset function" : "run function"));
    }
    gpuprof_report_free(report);
}

/* First in each phase, and then in each step. 27 steps and 2 functions share no factor. */
void stress_analysis_cancel(unsigned long count)
{
    for (unsigned long i = 0; i < count; i++) {
        last_step =
            i < COUNT_OF(steps_in_phases) ? steps_in_phases[i] : 1 + i % (STEPS_BEFORE_PASSES + 1);
        give_up_analysis(i % 2);
    }
    check_whole_analysis();
}
