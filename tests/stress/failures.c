/*
 * Usage: failures allocations|cupti MODE [STRIDE]
 *
 * Repeats one capture against the stand-ins, failing its first allocation or CUPTI call, then its
 * second, and so on. The program must run as ever, and a report must be right or say what it lacks.
 * The modes workload and loop repeat an analysis. With a STRIDE, only every so many are failed.
 */
#include <errno.h>
#include <math.h>
#include <stdatomic.h>

#include "analyzed.h"
#include "sim.h"

enum {
    LAUNCHES = 3,
    GRAPH_NODES = 2,
    STEPS = 2
};

static atomic_ulong allocations;
static atomic_ulong failing_allocation;

#define WRAP(function, parameters, arguments)    \
    void *__real_##function parameters;          \
    void *__wrap_##function parameters;          \
    void *__wrap_##function parameters           \
    {                                            \
        if (++allocations != failing_allocation) \
            return __real_##function arguments;  \
        errno = ENOMEM;                          \
        return NULL;                             \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *old, size_t size), (old, size))
WRAP(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
WRAP(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
WRAP(strdup, (const char *text), (text))
WRAP(strndup, (const char *text, size_t size), (text, size))

static void work(const program *gpu)
{
    uint32_t before = program_runs(gpu);

    gpuprof_range_begin("work");
    for (unsigned i = 0; i < LAUNCHES; i++)
        REQUIRE(program_launch(gpu, (int)i % 2, 1 + i, NULL) == 0);
    program_launch_graph(gpu, GRAPH_NODES);
    gpuprof_range_end();
    REQUIRE(program_runs(gpu) == before + LAUNCHES + GRAPH_NODES);
}

static void check_values(const gpuprof_report *report)
{
    gpuprof_launch launch = {.size = sizeof launch};
    gpuprof_value value = {.size = sizeof value};

    for (size_t i = 0; i < gpuprof_report_launch_count(report); i++) {
        if (gpuprof_report_launch(report, i, &launch) || launch.graph)
            continue;
        if (!gpuprof_report_launch_metric(report, i, "instructions", &value))
            CHECK(isnan(value.value) || value.value == 3 * (32 * launch.grid[0] + 1));
        if (!gpuprof_report_launch_metric(report, i, "duration_ns", &value))
            CHECK(value.quality != GPUPROF_QUALITY_EXACT ||
                  value.value == 1001 + 10 * launch.grid[0]);
    }
}

/* Without the notes that come and go with the host's timing, and so explain no failure. */
static size_t count_findings(const gpuprof_report *report)
{
    gpuprof_finding finding = {.size = sizeof finding};
    size_t count = 0;

    for (size_t i = 0; i < gpuprof_report_finding_count(report); i++) {
        REQUIRE(gpuprof_report_finding(report, i, &finding) == GPUPROF_OK);
        count += finding.severity != GPUPROF_SEVERITY_INFO ||
                 (finding.cause != GPUPROF_CAUSE_ROUGH_ESTIMATES &&
                  finding.cause != GPUPROF_CAUSE_UNSEEN_WORK);
    }
    return count;
}

typedef struct outcome {
    bool has_report;
    uint64_t measured;
    size_t findings;
    bool lacks_counter;
    bool is_only_traced; /* an analysis that has all its steps traced, and has found no suspect */
} outcome;

static outcome capture(const program *gpu, const char *mode)
{
    gpuprof_profiler *profiler = NULL;
    gpuprof_report *report = NULL;
    char *text = NULL;

    if (!gpuprof_profiler_new(&profiler) && !set_mode(profiler, mode) &&
        !gpuprof_profiler_filter_kernels(profiler, "regex:.") &&
        !gpuprof_profiler_start(profiler)) {
        /* Extrapolating by steps begins with one that is only traced. */
        for (int step = strcmp(mode, "classes") == 0 ? -1 : 0; step < STEPS; step++) {
            work(gpu);
            gpuprof_profiler_step(profiler);
            if (gpuprof_profiler_snapshot(profiler, &report) == GPUPROF_OK)
                check_values(report);
            gpuprof_report_free(report);
        }
        CHECK(gpuprof_profiler_stop(profiler, &report) != GPUPROF_OK || report);
    }
    gpuprof_profiler_free(profiler);
    if (!report)
        return (outcome){0};

    outcome result = {true, checked_accounting(report).measured, count_findings(report), false,
                      false};
    check_values(report);
    gpuprof_report_format(report, GPUPROF_FORMAT_TABLE, &text);
    gpuprof_string_free(text);
    gpuprof_report_free(report);
    return result;
}

/* A counter that the catalogue fails to find is taken as absent. The verdict then names it. */
static bool lacks_counter(const gpuprof_report *report)
{
    gpuprof_verdict verdict = {.size = sizeof verdict};

    return gpuprof_report_kernel_verdict(report, 0, &verdict) == GPUPROF_OK &&
           verdict.bound == GPUPROF_BOUND_UNKNOWN && strstr(verdict.evidence, "Not measured");
}

static int count_step(void *data)
{
    const program *gpu = data;
    uint32_t before = program_runs(gpu);

    run_step(gpu);
    REQUIRE(program_runs(gpu) == before + LAUNCHES_PER_STEP);
    return 0;
}

/* The number of steps depends on the host's timing, so `measured` is that of a step, or else 0. */
static outcome analysis(const program *gpu, const char *mode)
{
    program subject = *gpu;
    gpuprof_workload workload = {.size = sizeof workload, .run = count_step, .data = &subject};
    gpuprof_profiler *profiler = NULL;
    gpuprof_report *report = NULL;
    char *text = NULL;

    if (!gpuprof_profiler_new(&profiler) && !set_mode(profiler, mode))
        CHECK(analyze(profiler, mode, &workload, &report) != GPUPROF_OK || report);
    CHECK(!profiler || !gpuprof_profiler_is_running(profiler));
    gpuprof_profiler_free(profiler);
    if (!report)
        return (outcome){0};

    uint64_t traced = checked_analysis(report).steps * LAUNCHES_PER_STEP;
    outcome result = {
        .has_report = true,
        .measured = is_whole_analysis(report) ? LAUNCHES_PER_STEP : 0,
        .findings = count_findings(report) - has_finding(report, GPUPROF_CAUSE_NO_LINE_INFO),
        .lacks_counter = lacks_counter(report),
        .is_only_traced = traced && checked_accounting(report).measured == traced &&
                          !gpuprof_report_source_line_count(report),
    };
    gpuprof_report_brief(report, NULL, &text);
    gpuprof_string_free(text);
    gpuprof_report_free(report);
    return result;
}

/* 0 fails none. Returns how many there have been since the last call. */
static uint64_t fail_allocation(uint64_t turn)
{
    failing_allocation = turn;
    return atomic_exchange(&allocations, 0);
}

static uint64_t fail_cupti_call(uint64_t turn)
{
    uint64_t calls = DRIVER(sim_cupti_calls)();
    char number[24];

    snprintf(number, sizeof number, "%llu", (unsigned long long)turn);
    DRIVER(sim_set)("FAIL_NTH", number);
    return calls;
}

int main(int argc, char **argv)
{
    REQUIRE((argc == 3 || argc == 4) && DRIVER(sim_set));

    uint64_t stride = argc == 4 ? strtoull(argv[3], NULL, 10) : 1;
    bool analyzes = strcmp(argv[2], "workload") == 0 || strcmp(argv[2], "loop") == 0;
    outcome (*attempt)(const program *, const char *) = analyzes ? analysis : capture;
    uint64_t (*fail)(uint64_t) = strcmp(argv[1], "cupti") == 0 ? fail_cupti_call : fail_allocation;
    program gpu = program_open();
    gpuprof_profiler_free(new_profiler(argv[2]));
    outcome whole = attempt(&gpu, argv[2]);
    REQUIRE(!whole.lacks_counter);
    REQUIRE(stride > 0 && whole.measured >= (analyzes ? LAUNCHES_PER_STEP : LAUNCHES));

    /* The number of samples, and so of calls, varies from one attempt to the next. */
    uint64_t failed = 0;
    for (uint64_t turn = 1, most = 0; turn <= most + stride; turn += stride) {
        int failures_before = check_failures;

        fail(turn);
        outcome result = attempt(&gpu, argv[2]);
        uint64_t count = fail(0);
        most = count > most ? count : most;
        failed += count >= turn;

        /* Without the memory to tell whether a kernel is a collective, it is left alone. */
        if (count >= turn)
            CHECK(!result.has_report || result.measured == whole.measured || result.findings > 0 ||
                  result.lacks_counter || (result.is_only_traced && fail == fail_allocation));
        else /* nothing failed, and no earlier failure has left anything behind */
            CHECK(result.measured == whole.measured && result.findings == whole.findings);
        if (check_failures > failures_before)
            fprintf(stderr, "    in turn %llu\n", (unsigned long long)turn);
    }
    printf("failed each of %llu in turn\n", (unsigned long long)failed);
    return check_result();
}
