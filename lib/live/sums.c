#include "live/sums.h"

#include <stdio.h>

#include "analysis/kernel_label.h"
#include "model/names.h"
#include "select/syntax.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
    SHORTEST_ID = 8 /* of hexadecimal digits, dashes and the x of 0x */
};

static void count(gp_reason_counts *counts, const char *reason)
{
    size_t i = 0;

    while (i < counts->count && strcmp(counts->items[i].reason, reason) != 0)
        i++;
    if (i < counts->count || gp_array_push(counts, ((gp_reason_count){reason, 0})))
        counts->items[i].count++;
}

void gp_sums_add_skip(gp_sums *sums, const char *reason)
{
    count(&sums->skips, reason);
    sums->is_stale = true;
}

void gp_sums_add_finding(gp_sums *sums, const char *cause)
{
    count(&sums->findings, cause);
}

/* That a server is idle is nothing to warn of. */
static void add_findings(gp_sums *sums, const gp_findings *findings)
{
    for (size_t i = 0; i < findings->rows.count; i++) {
        const gpuprof_finding *each = &findings->rows.items[i];

        if (each->severity != GPUPROF_SEVERITY_INFO && each->cause != GPUPROF_CAUSE_NO_LAUNCHES)
            gp_sums_add_finding(sums, gp_name_of(&gp_cause_names, each->cause));
    }
}

/* The length of the number or the id that is the word at `at`, or 0. */
static size_t serial_length(const char *at)
{
    size_t hexadecimal = strspn(at, GP_HEX_DIGITS "x-");
    size_t length = hexadecimal >= SHORTEST_ID && strcspn(at, GP_DIGITS) < hexadecimal
                        ? hexadecimal
                        : strspn(at, GP_DIGITS);

    return strspn(at + length, GP_DIGITS LETTERS) ? 0 : length;
}

/* "request 17/layers.3" becomes one label with all the other requests and layers. */
static void add_without_serials(gp_text *text, const char *path)
{
    while (*path) {
        size_t word = strspn(path, GP_DIGITS LETTERS);
        size_t serial = word ? serial_length(path) : 0;

        if (serial)
            gp_text_add(text, "*");
        else
            gp_text_add_bytes(text, path, GP_MAX(word, 1));
        path += serial ? serial : GP_MAX(word, 1);
    }
}

static uint64_t duration_in(const gpuprof_report *report, const gp_values *values, size_t row)
{
    double duration_ns = gp_report_row(report, values, row)->value;

    return isnan(duration_ns) ? 0 : (uint64_t)duration_ns;
}

/* A label that also told a kernel from its namesakes would change with the window. */
static void add_kernels(gp_labels *labels, const gpuprof_report *report, int device, size_t most)
{
    gp_label_list window = {0};

    for (size_t row = 0; row < report->kernels.count; row++) {
        const gpuprof_kernel *kernel = &report->kernels.items[row];
        gp_text name = {0};

        if (kernel->device != device)
            continue;
        gp_kernel_label_add_among(&name, kernel->name, kernel->demangled_name, NULL, 0);
        (void)gp_label_list_add(&window, name.failed ? GP_OTHER_LABEL : gp_text_string(&name),
                                duration_in(report, &report->kernel_values, row), kernel->launches);
        gp_text_clear(&name);
    }
    gp_labels_add_window(labels, &window, most);
    gp_array_clear(&window);
}

/* A launch counts for its innermost range alone, so that the series can be added up. */
static void add_ranges(gp_labels *labels, const gpuprof_report *report, int device, size_t most)
{
    gp_label_list window = {0};

    for (size_t row = 0; row < report->launch_totals.count; row++) {
        const gp_launch_total *total = &report->launch_totals.items[row];
        uint32_t range = gp_origins_get(&report->origins, total->origin)->range;
        gp_text name = {0};

        if (report->kernels.items[total->kernel].device != device || range == GP_NO_RANGE)
            continue;
        add_without_serials(&name, gp_report_range_path(report, range));
        (void)gp_label_list_add(&window, name.failed ? GP_OTHER_LABEL : gp_text_string(&name),
                                duration_in(report, &report->launch_total_values, row),
                                total->launches);
        gp_text_clear(&name);
    }
    gp_labels_add_window(labels, &window, most);
    gp_array_clear(&window);
}

/* The report's total, but of one device. NaN if none of its launches has a value. */
static double mean_on(const gpuprof_report *report, int device, size_t column)
{
    double sum = 0;
    double weight = 0;

    for (size_t row = 0; row < report->launch_totals.count; row++) {
        const gp_value *value = &gp_report_row(report, &report->launch_total_values, row)[column];

        if (report->kernels.items[report->launch_totals.items[row].kernel].device == device &&
            !isnan(value->value) && value->weight > 0) {
            sum += value->value * (double)value->weight;
            weight += (double)value->weight;
        }
    }
    return weight > 0 ? sum / weight : (double)NAN;
}

static void set_utilizations(gp_device_sums *self, const gpuprof_report *report, int device)
{
    self->utilizations.count = 0;
    for (size_t column = 0; column < report->metrics.count; column++) {
        const gpuprof_metric *metric = &report->metrics.items[column];
        gp_utilization row = {.percent = mean_on(report, device, column)};

        (void)snprintf(row.metric, sizeof row.metric, "%s", metric->name);
        if (strcmp(metric->unit, "%") == 0 && !isnan(row.percent))
            (void)gp_array_push(&self->utilizations, row);
    }
}

static uint64_t busy_time_of(const gpuprof_report *report, int device)
{
    for (size_t i = 0; i < report->device_times.count; i++) {
        if (report->device_times.items[i].device == device)
            return report->device_times.items[i].busy_ns;
    }
    return 0;
}

/* A device that ran nothing has no rows of its own, and waited for the host. */
static void add_times(gp_device_sums *self, const gpuprof_report *report, int device)
{
    uint64_t wall_ns = (uint64_t)report->capture.wall_ns;
    uint64_t busy_ns = busy_time_of(report, device);
    uint64_t unowned_ns = wall_ns - GP_MIN(busy_ns, wall_ns);

    self->observed_ns += wall_ns;
    self->busy_ns += busy_ns;
    self->busy_share = wall_ns ? (double)busy_ns / (double)wall_ns : (double)NAN;
    for (size_t i = 0; i < report->idle.count; i++) {
        const gpuprof_idle *idle = &report->idle.items[i];
        uint32_t kind;

        if (idle->device == device && gp_number_of(&gp_idle_kind_names, idle->kind, &kind)) {
            self->idle_ns[kind] += idle->duration_ns;
            unowned_ns -= GP_MIN(idle->duration_ns, unowned_ns);
        }
    }
    self->idle_ns[GP_IDLE_HOST] += unowned_ns;
}

/* GPUPROF_CAUSE_NONE for a report that can be counted. */
static gpuprof_cause flaw_of(const gpuprof_report *report)
{
    const gp_findings *findings = &report->findings;
    const gpuprof_accounting *counts = &report->accounting;

    if (report->capture.wall_ns < 0)
        return findings->rows.count ? findings->rows.items[0].cause : GPUPROF_CAUSE_CUPTI_FAILED;
    return counts->lost > counts->measured / 100 ? GPUPROF_CAUSE_RECORDS_LOST : GPUPROF_CAUSE_NONE;
}

void gp_sums_add_report(gp_sums *sums, const gpuprof_report *report, size_t most_labels)
{
    if (flaw_of(report) != GPUPROF_CAUSE_NONE) {
        gp_sums_add_skip(sums, gp_name_of(&gp_cause_names, flaw_of(report)));
        return;
    }
    sums->windows++;
    sums->is_stale = false;
    add_findings(sums, &report->findings);
    for (size_t i = 0; i < report->devices.count; i++) {
        const gpuprof_device *device = &report->devices.items[i];

        if (!gp_array_fill(&sums->devices, (size_t)device->ordinal + 1))
            return;

        gp_device_sums *own = &sums->devices.items[device->ordinal];
        if (!*own->uuid && !busy_time_of(report, device->ordinal))
            continue;
        (void)snprintf(own->uuid, sizeof own->uuid, "%s", device->uuid);
        own->number = device->physical_index >= 0 ? device->physical_index : device->ordinal;
        add_times(own, report, device->ordinal);
        add_kernels(&own->kernels, report, device->ordinal, most_labels);
        add_ranges(&own->ranges, report, device->ordinal, most_labels);
        set_utilizations(own, report, device->ordinal);
    }
}

void gp_sums_clear(gp_sums *sums)
{
    for (size_t i = 0; i < sums->devices.count; i++) {
        gp_labels_clear(&sums->devices.items[i].kernels);
        gp_labels_clear(&sums->devices.items[i].ranges);
        gp_array_clear(&sums->devices.items[i].utilizations);
    }
    gp_array_clear(&sums->devices);
    gp_array_clear(&sums->skips);
    gp_array_clear(&sums->findings);
}
