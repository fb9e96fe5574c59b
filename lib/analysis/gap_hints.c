/* Hints from the time in which a GPU ran neither a kernel nor a copy. */
#include "analysis/judge.h"

/* A shorter gap is the cost of a launch. In a longer one, the host did something else. */
static const uint64_t LONG_GAP_NS = 100 * 1000;
static const double IDLE_SHARE = 0.1;         /* long gaps, of the time from first work to last */
static const double LAUNCH_BOUND_SHARE = 0.3; /* short gaps, of those and the kernels together */
static const double LEAST_RANGE_SHARE = 0.1;  /* of all short gaps, for a range to be named */

enum {
    LEAST_LAUNCHES = 10, /* for a range to be called launch-bound */
};

typedef struct work {
    uint64_t start_ns;
    uint64_t end_ns;
    const gp_record *launch; /* NULL for a transfer */
} work;

typedef GP_ARRAY(work) timeline;

/* Of a range with its children, or of the whole capture. */
typedef struct pace {
    double kernel_ns;
    double gap_ns;
    uint64_t launches;
    bool told; /* it has a hint, or a range around it has */
} pace;

typedef struct idleness {
    uint64_t window_ns;
    uint64_t gap_ns;
    uint64_t gaps;
    uint64_t longest_ns;
    const gp_record *after_longest;
} idleness;

static int compare_work(const void *a, const void *b)
{
    return GP_COMPARE(((const work *)a)->start_ns, ((const work *)b)->start_ns);
}

static bool add_work(timeline *line, work item, bool *sorted)
{
    *sorted &= line->count == 0 || line->items[line->count - 1].start_ns <= item.start_ns;
    return gp_array_push(line, item);
}

/* From the device's first launch to its last. The work of one stream needs no sorting. */
static bool gather(const gpuprof_report *report, int device, timeline *line)
{
    size_t next_transfer = 0;
    bool sorted = true;

    for (size_t i = 0; i < report->launches.count; i++) {
        const gp_record *launch = &report->launches.items[i];
        double ns = gp_report_row(report, &report->launch_values, i)[GP_DURATION].value;
        if (report->kernels.items[launch->kernel].device != device || isnan(ns))
            continue;

        for (; next_transfer < report->transfers.count; next_transfer++) {
            const gp_record *copy = &report->transfers.items[next_transfer];
            if (copy->order > launch->order)
                break;
            if (copy->device == device && line->count &&
                !add_work(line, (work){copy->start_ns, copy->start_ns + copy->duration_ns, NULL},
                          &sorted))
                return false;
        }
        if (!add_work(line, (work){launch->start_ns, launch->start_ns + (uint64_t)ns, launch},
                      &sorted))
            return false;
    }
    if (!sorted)
        gp_array_sort(line, compare_work);
    return true;
}

/* `paces` has a place for each range, and a last one for what is outside all. */
static idleness measure_gaps(const gpuprof_report *report, const timeline *line, pace *paces)
{
    uint64_t busy_until = line->items[0].start_ns;
    idleness idle = {0};

    for (const work *item = line->items; item < line->items + line->count; item++) {
        uint64_t gap = item->start_ns > busy_until ? item->start_ns - busy_until : 0;
        busy_until = GP_MAX(busy_until, item->end_ns);
        if (gap >= LONG_GAP_NS) {
            idle.gap_ns += gap;
            idle.gaps++;
        }
        if (gap > idle.longest_ns) {
            idle.longest_ns = gap;
            idle.after_longest = item->launch;
        }
        if (!item->launch)
            continue;

        pace *own = &paces[GP_MIN(gp_report_range_of(report, item->launch), report->ranges.count)];
        own->kernel_ns += (double)(item->end_ns - item->start_ns);
        own->launches++;
        /* The nodes of a graph do not wait for the host. */
        if (gap < LONG_GAP_NS && !item->launch->graph)
            own->gap_ns += (double)gap;
    }
    idle.window_ns = busy_until - line->items[0].start_ns;
    return idle;
}

static bool hint_at_idleness(gpuprof_report *report, int device, const idleness *idle)
{
    double share = (double)idle->gap_ns / (double)idle->window_ns;
    const gp_record *next = idle->after_longest;
    gp_text message = {0};

    if (idle->gaps == 0 || share < IDLE_SHARE)
        return true;
    gp_text_printf(&message,
                   "GPU %d was idle for %.0f%% of the time, in %llu long gap%s. The longest, of "
                   "%.2f ms, came before %.100s",
                   device, 100 * share, (unsigned long long)idle->gaps, idle->gaps == 1 ? "" : "s",
                   (double)idle->longest_ns / 1e6,
                   next ? report->kernels.items[next->kernel].name : "a copy or memset");
    if (next && gp_report_range_of(report, next) != GP_NO_RANGE)
        gp_text_printf(&message, " in %.200s",
                       gp_report_range_path(report, gp_report_range_of(report, next)));
    gp_text_add(&message, ": look there for host work, a synchronisation or data loading.");
    return gp_hint_add(
        report,
        (gpuprof_hint){.kind = "idle_gaps", .subject = "", .recoverable_ns = (double)idle->gap_ns},
        &message);
}

static bool survey_device(gpuprof_report *report, int device, pace *paces)
{
    timeline line = {0};
    bool surveyed = gather(report, device, &line);

    if (surveyed && line.count) {
        idleness idle = measure_gaps(report, &line, paces);
        surveyed = hint_at_idleness(report, device, &idle);
    }
    gp_array_clear(&line);
    return surveyed;
}

static bool is_launch_bound(const pace *own)
{
    return own->launches >= LEAST_LAUNCHES &&
           own->gap_ns > LAUNCH_BOUND_SHARE * (own->gap_ns + own->kernel_ns);
}

static bool hint_at_pace(gpuprof_report *report, const char *path, const pace *own)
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
static bool hint_at_paces(gpuprof_report *report, pace *paces)
{
    const gpuprof_range *ranges = report->ranges.items;
    pace *whole = &paces[report->ranges.count];
    bool told = false;

    for (size_t i = report->ranges.count; i-- > 0;) {
        pace *parent = ranges[i].parent < 0 ? whole : &paces[ranges[i].parent];
        parent->kernel_ns += paces[i].kernel_ns;
        parent->gap_ns += paces[i].gap_ns;
        parent->launches += paces[i].launches;
    }
    for (size_t i = 0; i < report->ranges.count; i++) {
        paces[i].told = ranges[i].parent >= 0 && paces[ranges[i].parent].told;
        if (paces[i].told || !is_launch_bound(&paces[i]) ||
            paces[i].gap_ns < LEAST_RANGE_SHARE * whole->gap_ns)
            continue;
        paces[i].told = true;
        told = true;
        if (!hint_at_pace(report, ranges[i].path, &paces[i]))
            return false;
    }
    return told || !is_launch_bound(whole) || hint_at_pace(report, "", whole);
}

/* Exact counters hold launches apart, and a launch that was left out would look like a gap. */
static bool shows_true_gaps(const gpuprof_report *report)
{
    const gpuprof_accounting *counts = &report->accounting;

    return strcmp(report->capture.mode, "exact") != 0 &&
           counts->measured + counts->failed + counts->rejected_by_device == counts->seen;
}

bool gp_hint_at_gaps(gpuprof_report *report)
{
    bool used[GP_MAX_DEVICES] = {0};

    if (!shows_true_gaps(report))
        return true;
    for (size_t i = 0; i < report->kernels.count; i++)
        if ((uint32_t)report->kernels.items[i].device < GP_MAX_DEVICES)
            used[report->kernels.items[i].device] = true;

    pace *paces = calloc(report->ranges.count + 1, sizeof *paces);
    bool hinted = paces != NULL;
    for (int device = 0; hinted && device < GP_MAX_DEVICES; device++)
        hinted = !used[device] || survey_device(report, device, paces);
    hinted = hinted && hint_at_paces(report, paces);
    free(paces);
    return hinted;
}
