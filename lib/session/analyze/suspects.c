#include "session/analyze/suspects.h"

#include "analysis/advice/kernel_kinds.h"
#include "analysis/judge.h"
#include "select/collectives.h"

/* Of the time of all kernels. A shorter one cannot be worth a change. */
static const double LEAST_SHARE = 0.05;

/* A kernel that keeps every unit below this may be spinning until something else happens. */
static const double WORKING_PERCENT = 10;

/* A library's kernel that DRAM keeps this busy wastes too little to be worth further passes. */
static const double STREAMING_PERCENT = 50;

enum {
    PATCHED_SHAPES = 8 /* of a kernel, at most */
};

static const gpuprof_origin *any_origin(const gpuprof_report *report, size_t kernel)
{
    for (size_t i = 0; i < report->launch_totals.count; i++) {
        if (report->launch_totals.items[i].kernel == kernel)
            return gp_report_call_path(report, report->launch_totals.items[i].origin);
    }
    return NULL;
}

static uint64_t end_of(const gpuprof_report *report, size_t launch)
{
    double duration_ns = gp_report_row(report, &report->launch_values, launch)[GP_DURATION].value;

    return report->launches.items[launch].start_ns + (uint64_t)fmax(duration_ns, 0);
}

/*
 * Counting holds up later launches until the kernel has ended, which would hang one that waits for
 * them. Such a kernel is still running when a later one starts. Nodes of graphs are not counted.
 */
static bool always_runs_alone(const gpuprof_report *report, size_t kernel)
{
    const gpuprof_kernel *subject = &report->kernels.items[kernel];
    uint64_t first_later_start_ns = UINT64_MAX;
    uint64_t seen = 0;

    for (size_t i = report->launches.count; i-- > 0;) {
        const gp_record *launch = &report->launches.items[i];

        if (launch->kernel == kernel && (launch->graph || end_of(report, i) > first_later_start_ns))
            return false;
        seen += launch->kernel == kernel;
        if (launch->device == subject->device)
            first_later_start_ns = GP_MIN(first_later_start_ns, launch->start_ns);
    }
    return seen == subject->launches && report->accounting.seen == report->accounting.measured;
}

static unsigned what_is_allowed(const gpuprof_report *report, size_t row)
{
    const gpuprof_kernel *kernel = &report->kernels.items[row];
    const gpuprof_device *gpu = gp_report_device(report, kernel->device);
    gp_subject subject = {report, gp_report_row(report, &report->kernel_values, row),
                          .launches = 1};
    gp_kernel_kind kind = gp_kernel_kind_of(kernel, any_origin(report, row));
    bool may_be_strided = kind == GP_KERNEL_POINTWISE &&
                          gp_subject_value(&subject, "dram_utilization") < STREAMING_PERCENT &&
                          !strstr(kernel->name, "vectorized");

    if (kind != GP_KERNEL_OWN && !may_be_strided)
        return 0;

    bool may_be_counted = gp_report_verdict(report, row)->roof_percent >= WORKING_PERCENT &&
                          always_runs_alone(report, row);
    unsigned allows = may_be_counted ? GP_FURTHER_PASSES : 0;
    if (kind != GP_KERNEL_OWN)
        return allows;

    /* Patched kernels are reported to deadlock PyTorch on sm_86. */
    bool may_be_patched =
        may_be_counted && gpu && !(gpu->compute_major == 8 && gpu->compute_minor == 6);
    return allows | GP_FURTHER_LINES | (may_be_patched ? GP_FURTHER_LINE_COUNTS : 0);
}

gp_suspects gp_suspects_find(const gpuprof_report *report, uint64_t steps,
                             const gp_words *collectives)
{
    gp_suspects found = {.count = 0};
    gp_collectives *known = NULL;

    if (!gp_report_is_sampled(report) || gp_collectives_new(collectives, &known) != GPUPROF_OK)
        return found;
    for (size_t row = 0; row < report->kernels.count && found.count < GP_MOST_SUSPECTS; row++) {
        const gpuprof_kernel *kernel = &report->kernels.items[row];
        double duration_ns = gp_report_row(report, &report->kernel_values, row)[GP_DURATION].value;
        double launch_ns = duration_ns / (double)kernel->launches;

        if (!(duration_ns >= LEAST_SHARE * report->total_values.items[GP_DURATION].value))
            break;
        if (launch_ns < GP_SHORT_LAUNCH_NS || gp_collectives_include(known, kernel->mangled_name))
            continue;

        gp_suspect suspect = {kernel, what_is_allowed(report, row), duration_ns / (double)steps, 0};
        suspect.first_launches_ns = fmin(suspect.step_ns, PATCHED_SHAPES * launch_ns);
        if (suspect.allows)
            found.rows[found.count++] = suspect;
    }
    gp_collectives_free(known);
    return found;
}

bool gp_suspects_any_allows(const gp_suspects *suspects, gp_further further)
{
    for (size_t i = 0; i < suspects->count; i++) {
        if (suspects->rows[i].allows & further)
            return true;
    }
    return false;
}
