/* Hints from the time in which a GPU ran neither a kernel nor a copy. */
#include "analysis/judge.h"

static const double IDLE_SHARE = 0.1;         /* long gaps, of the time from first work to last */
static const double LAUNCH_BOUND_SHARE = 0.3; /* short gaps, of those and the kernels together */
static const double LEAST_RANGE_SHARE = 0.1;  /* of all short gaps, for a range to be named */

enum {
    LEAST_LAUNCHES = 10, /* for a range to be called launch-bound */
};

/* A range with its descendants, or the whole capture. */
typedef struct branch {
    gp_pace pace;
    bool told; /* it has a hint, or a range around it has */
} branch;

static bool hint_at_idleness(gpuprof_report *report, const gp_idle_time *idle)
{
    double share = (double)idle->gap_ns / (double)idle->window_ns;
    gp_text message = {0};

    if (share < IDLE_SHARE)
        return true;
    gp_text_printf(&message,
                   "GPU %d was idle for %.0f%% of the time, in %llu long gap%s. The longest, of "
                   "%.2f ms, came before %.100s",
                   idle->device, 100 * share, (unsigned long long)idle->gaps,
                   idle->gaps == 1 ? "" : "s", (double)idle->longest_ns / 1e6,
                   idle->next_kernel ? idle->next_kernel : "a copy or memset");
    if (idle->next_kernel && idle->next_range != GP_NO_RANGE)
        gp_text_printf(&message, " in %.200s", gp_report_range_path(report, idle->next_range));
    gp_text_add(&message, ": look there for host work, a synchronisation or data loading.");
    return gp_hint_add(
        report,
        (gpuprof_hint){.kind = "idle_gaps", .subject = "", .recoverable_ns = (double)idle->gap_ns},
        &message);
}

static bool is_launch_bound(const gp_pace *own)
{
    return own->launches >= LEAST_LAUNCHES &&
           own->gap_ns > LAUNCH_BOUND_SHARE * (own->gap_ns + own->kernel_ns);
}

static bool hint_at_pace(gpuprof_report *report, const char *path, const gp_pace *own)
{
    double launches = (double)own->launches;
    gp_text message = {0};

    gp_text_printf(&message,
                   "The GPU waits for launches: %.0f kernels of %.1f us on average, with %.1f us "
                   "between them. Fuse them, or capture them in a CUDA graph.",
                   launches, own->kernel_ns / launches / 1000, own->gap_ns / launches / 1000);
    return gp_hint_add(
        report,
        (gpuprof_hint){.kind = "launch_bound", .subject = path, .recoverable_ns = own->gap_ns},
        &message);
}

/* Names the outermost ranges that are launch-bound, or failing that the whole capture. */
static bool hint_at_paces(gpuprof_report *report, branch *branches)
{
    const gpuprof_range *ranges = report->ranges.items;
    gp_pace *whole = &branches[report->ranges.count].pace;
    bool told = false;

    for (size_t i = 0; i < report->survey.paces.count; i++)
        branches[i].pace = report->survey.paces.items[i];
    for (size_t i = report->ranges.count; i-- > 0;)
        gp_pace_add(ranges[i].parent < 0 ? whole : &branches[ranges[i].parent].pace,
                    &branches[i].pace);

    for (size_t i = 0; i < report->ranges.count; i++) {
        branch *own = &branches[i];

        own->told = ranges[i].parent >= 0 && branches[ranges[i].parent].told;
        if (own->told || !is_launch_bound(&own->pace) ||
            own->pace.gap_ns < LEAST_RANGE_SHARE * whole->gap_ns)
            continue;
        own->told = told = true;
        if (!hint_at_pace(report, ranges[i].path, &own->pace))
            return false;
    }
    return told || !is_launch_bound(whole) || hint_at_pace(report, "", whole);
}

bool gp_hint_at_gaps(gpuprof_report *report)
{
    /* A launch that was lost would look like a gap. */
    if (report->accounting.lost)
        return true;

    branch *branches = calloc(report->ranges.count + 1, sizeof *branches);
    bool hinted = branches != NULL;
    for (size_t i = 0; hinted && i < report->survey.idle.count; i++)
        hinted = hint_at_idleness(report, &report->survey.idle.items[i]);
    hinted = hinted && hint_at_paces(report, branches);
    free(branches);
    return hinted;
}
