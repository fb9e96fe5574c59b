#include "format/overview.h"

#include "analysis/wall_rate.h"
#include "base/quantity.h"
#include "format/headings.h"
#include "format/terminal.h"
#include "format/text_idle.h"

static const struct {
    size_t offset;
    const char *words;
    const char *with_kernel_id; /* in their place, where that option adds to the count */
} fates[] = {
    {offsetof(gpuprof_accounting, measured), "measured", NULL},
    {offsetof(gpuprof_accounting, lost), "lost", NULL},
    {offsetof(gpuprof_accounting, failed), "failed", NULL},
    {offsetof(gpuprof_accounting, skipped_before_match), "skipped by launch_skip_before_match",
     NULL},
    {offsetof(gpuprof_accounting, rejected_by_device), "on other devices", NULL},
    {offsetof(gpuprof_accounting, rejected_by_kernel), "rejected by name",
     "rejected by name or kernel_id"},
    {offsetof(gpuprof_accounting, rejected_by_range), "rejected by range", NULL},
    {offsetof(gpuprof_accounting, skipped), "skipped by launch_skip", NULL},
    {offsetof(gpuprof_accounting, over_kernel_limit), "over per_kernel_limit",
     "of other invocations"},
    {offsetof(gpuprof_accounting, over_launch_count), "over launch_count", NULL},
};

static const char *const transfer_kinds[] = {
    [GP_TRANSFER_MEMSET] = "memset",
    [GP_TRANSFER_HOST_TO_DEVICE] = "host to device",
    [GP_TRANSFER_DEVICE_TO_HOST] = "device to host",
    [GP_TRANSFER_DEVICE_TO_DEVICE] = "device to device",
    [GP_TRANSFER_HOST_TO_HOST] = "host to host",
    [GP_TRANSFER_PEER_TO_PEER] = "peer to peer",
    [GP_TRANSFER_OTHER] = "other",
};

/* Adds a full stop to `line`, writes it wrapped, and clears it. */
static void write_line(gp_text *text, const char *lead, gp_text *line)
{
    gp_text_add(line, ".");
    gp_terminal_wrap_text(text, lead, line);
}

static bool has_wall_time(const gpuprof_report *report)
{
    return report->capture.wall_ns > 0 && report->device_times.count;
}

/* On the device that waited longest for it. */
static double held_up_by_profiler_ns(const gpuprof_report *report)
{
    double longest_ns = 0;

    for (size_t i = 0; i < report->device_times.count; i++) {
        gp_idle_split split = gp_text_idle_split(report, report->device_times.items[i].device);

        longest_ns = GP_MAX(longest_ns, split.kind_ns[GP_IDLE_PROFILER]);
    }
    return longest_ns;
}

static void write_wall_time(const gpuprof_report *report, gp_text *text)
{
    double wall_ns = (double)report->capture.wall_ns;
    double held_up_ns = held_up_by_profiler_ns(report);
    gp_text line = {0};

    gp_text_add(&line, "Wall time ");
    gp_quantity_add(&line, wall_ns, "ns");
    for (size_t i = 0; i < report->device_times.count; i++) {
        const gpuprof_device_time *time = &report->device_times.items[i];

        if (report->device_times.count == 1)
            gp_text_add(&line, "; the GPU was busy for ");
        else
            gp_text_printf(&line, i ? ", GPU %d for " : "; GPU %d was busy for ",
                           (int)time->device);
        gp_quantity_add(&line, (double)time->busy_ns, "ns");
        gp_text_add(&line, " (");
        gp_quantity_add(&line, 100 * (double)time->busy_ns / wall_ns, "%");
        gp_text_add(&line, ")");
    }

    /* Without this, the share above would read as the program's fault. */
    if (held_up_ns >= wall_ns / 10) {
        gp_text_add(&line, ". The profiler itself took ");
        gp_quantity_add(&line, held_up_ns, "ns");
    }
    write_line(text, "", &line);
}

static void write_wall_rates(const gpuprof_report *report, gp_legend *legend, gp_text *text)
{
    gp_text line = {0};

    for (size_t column = 0; column < report->metrics.count; column++) {
        const gpuprof_metric *metric = &report->metrics.items[column];
        const gp_heading *heading = gp_heading_of(metric->name);
        gp_value rate = gp_wall_rate(report, column);
        char marks[3] = "";

        if (!isfinite(rate.value))
            continue;
        gp_text_add(&line, line.count ? ", " : "Over the wall time: ");
        if (heading)
            gp_text_printf(&line, "%s%s%s", heading->group, *heading->group ? " " : "",
                           heading->label);
        else
            gp_terminal_add_cut(&line, metric->name, GP_LINE_WIDTH / 2);
        gp_text_add(&line, " ");
        gp_legend_add_value(legend, &line, marks, &rate, gp_wall_rate_unit(metric));
        gp_text_add(&line, marks);
    }
    if (line.count || line.failed)
        gp_terminal_wrap_text(text, "", &line);
}

static void add_devices(gp_text *text, const gpuprof_report *report)
{
    const gpuprof_device *first = report->devices.count == 1 ? report->devices.items : NULL;

    for (size_t i = 0; i < report->kernels.count; i++) {
        const gpuprof_device *device = gp_report_device(report, report->kernels.items[i].device);
        if (first && device && strcmp(first->name, device->name) != 0) {
            gp_text_add(text, " on several kinds of GPU");
            return;
        }
        first = first ? first : device;
    }
    gp_text_add(text, first ? " on " : "");
    gp_terminal_add(text, first ? first->name : "");
}

/* The headline stays on one line, so it is not wrapped as prose is. */
static void write_capture(const gpuprof_report *report, gp_text *text)
{
    const gpuprof_capture *capture = &report->capture;

    gp_count_add_of(text, report->accounting.measured, "launch", "launches");
    if (report->kernels.count) {
        gp_text_add(text, " of ");
        gp_count_add_of(text, report->kernels.count, "kernel", "kernels");
    }
    add_devices(text, report);
    if (capture->rank >= 0)
        gp_text_printf(text, ", rank %d", (int)capture->rank);
    gp_text_add(text, ". Mode ");
    gp_terminal_add(text, capture->mode);
    if (capture->passes) {
        gp_text_add(text, ", ");
        gp_count_add_of(text, capture->passes, "pass", "passes");
    }
    if (capture->passes || strcmp(capture->cache, "cold") == 0) {
        gp_text_add(text, ", ");
        gp_terminal_add(text, capture->cache);
        gp_text_add(text, " cache");
    }
    if (!has_wall_time(report) || (uint64_t)capture->wall_ns != capture->duration_ns) {
        gp_text_add(text, "; the capture took ");
        gp_quantity_add(text, (double)capture->duration_ns, "ns");
    }
    gp_text_add(text, ".\n");
}

static void write_accounting(const gpuprof_report *report, gp_text *text)
{
    const gpuprof_accounting *accounting = &report->accounting;
    bool has_kernel_id = gp_report_setting(report, "kernel_id") != NULL;
    gp_text line = {0};

    gp_count_add_of(&line, accounting->seen, "launch", "launches");
    for (size_t i = 0; i < GP_COUNT_OF(fates); i++) {
        uint64_t count = *(const uint64_t *)((const char *)accounting + fates[i].offset);
        const char *words =
            has_kernel_id && fates[i].with_kernel_id ? fates[i].with_kernel_id : fates[i].words;
        if (i && !count)
            continue;
        gp_text_add(&line, i ? ", " : " seen: ");
        gp_count_add_of(&line, count, words, words);
    }
    write_line(text, "", &line);
}

static void write_sample_note(bool can_extrapolate, gp_text *text)
{
    gp_text line = {0};

    gp_text_add(&line, "Shares, totals and the order are of the measured sample");
    if (can_extrapolate)
        gp_text_add(&line, ". The option extrapolate makes them cover all launches");
    write_line(text, "", &line);
}

void gp_overview_write(const gpuprof_report *report, gp_legend *legend, gp_text *text)
{
    bool is_exact = strcmp(report->capture.mode, "exact") == 0;

    legend->is_extrapolated = is_exact;
    if (has_wall_time(report)) {
        write_wall_time(report, text);
        write_wall_rates(report, legend, text);
    }
    write_capture(report, text);
    if (report->accounting.seen != report->accounting.measured)
        write_accounting(report, text);
    if (report->accounting.over_kernel_limit)
        write_sample_note(is_exact && !gp_report_setting(report, "kernel_id"), text);
}

void gp_overview_write_transfers(const gpuprof_report *report, gp_text *text)
{
    gp_text line = {0};

    if (!report->transfer_totals.count)
        return;
    for (size_t i = 0; i < report->transfer_totals.count; i++) {
        const gp_transfer_total *total = &report->transfer_totals.items[i];
        const char *kind = transfer_kinds[total->kind];

        gp_text_separate(&line, ", ");
        gp_count_add_of(&line, total->count, kind, kind);
        gp_text_add(&line, " (");
        gp_quantity_add(&line, (double)total->bytes, "byte");
        gp_text_add(&line, " in ");
        gp_quantity_add(&line, (double)total->duration_ns, "ns");
        gp_text_add(&line, ")");
    }
    gp_text_add(text, "\n");
    write_line(text, "copies: ", &line);
}
