#include "live/series.h"

#include "base/spelling.h"
#include "model/names.h"

typedef struct builder {
    gpuprof_series_list *list;
    const gp_sums *sums;
    const gp_device_sums *device; /* NULL for the whole process */
    gpuprof_series next;          /* all but its label's value and its own */
    bool has_failed;
} builder;

static void add(builder *self, const char *label_value, double value)
{
    gpuprof_series row = self->next;

    row.value = value;
    row.gpu = self->device ? self->device->number : -1;
    row.gpu_uuid = gp_strings_intern(&self->list->strings, self->device ? self->device->uuid : "");
    row.label_value = gp_strings_intern(&self->list->strings, label_value);
    self->has_failed |=
        !row.gpu_uuid || !row.label_value || !gp_array_push(&self->list->series, row);
}

static double seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e9;
}

static void add_windows(builder *self)
{
    add(self, "", (double)self->sums->windows);
}

static void add_counts(builder *self, const gp_reason_counts *counts)
{
    for (size_t i = 0; i < counts->count; i++)
        add(self, counts->items[i].reason, (double)counts->items[i].count);
}

static void add_skips(builder *self)
{
    add_counts(self, &self->sums->skips);
}

static void add_findings(builder *self)
{
    add_counts(self, &self->sums->findings);
}

static void add_observed(builder *self)
{
    add(self, "", seconds(self->device->observed_ns));
}

static void add_busy(builder *self)
{
    add(self, "", seconds(self->device->busy_ns));
}

static void add_busy_share(builder *self)
{
    if (!self->sums->is_stale && !isnan(self->device->busy_share))
        add(self, "", self->device->busy_share);
}

static void add_idle(builder *self)
{
    for (uint32_t kind = 0; kind < GP_IDLE_KINDS; kind++)
        add(self, gp_name_of(&gp_idle_kind_names, kind), seconds(self->device->idle_ns[kind]));
}

static void add_label(builder *self, const char *name, const gp_label *label, bool counts_launches)
{
    add(self, name, counts_launches ? (double)label->launches : seconds(label->duration_ns));
}

static void add_labels(builder *self, const gp_labels *labels, bool counts_launches)
{
    for (size_t i = 0; i < labels->known.count; i++) {
        const gp_label *label = &labels->known.items[i];
        if (label->is_shown)
            add_label(self, label->name, label, counts_launches);
    }
    if (labels->other.launches)
        add_label(self, GP_OTHER_LABEL, &labels->other, counts_launches);
}

static void add_kernel_times(builder *self)
{
    add_labels(self, &self->device->kernels, false);
}

static void add_kernel_launches(builder *self)
{
    add_labels(self, &self->device->kernels, true);
}

static void add_range_times(builder *self)
{
    add_labels(self, &self->device->ranges, false);
}

static void add_utilizations(builder *self)
{
    for (size_t i = 0; !self->sums->is_stale && i < self->device->utilizations.count; i++) {
        const gp_utilization *row = &self->device->utilizations.items[i];
        add(self, row->metric, row->percent / 100);
    }
}

static const struct {
    const char *name; /* a counter's ends in _total */
    const char *label;
    void (*add)(builder *self);
    bool is_of_device;
    const char *help;
} families[] = {
    {"gpuprof_windows_total", "", add_windows, false, "Captures that the totals are made of."},
    {"gpuprof_skipped_windows_total", "cause", add_skips, false,
     "Captures that were due, and were not made or not counted."},
    {"gpuprof_findings_total", "cause", add_findings, false,
     "Warnings and errors of the captures that were counted."},
    {"gpuprof_observed_seconds_total", "", add_observed, true,
     "The time that the captures covered. Divide other times by it."},
    {"gpuprof_busy_seconds_total", "", add_busy, true,
     "Observed time in which the GPU ran work of this process."},
    {"gpuprof_busy_ratio", "", add_busy_share, true,
     "The share of the latest capture in which the GPU ran work of this process."},
    {"gpuprof_idle_seconds_total", "kind", add_idle, true,
     "The rest of the observed time, by what the GPU waited for."},
    {"gpuprof_kernel_seconds_total", "kernel", add_kernel_times, true,
     "Observed time on the GPU, by kernel."},
    {"gpuprof_kernel_launches_total", "kernel", add_kernel_launches, true,
     "Observed launches, by kernel."},
    {"gpuprof_range_seconds_total", "range", add_range_times, true,
     "Observed time of kernels, by the path of their innermost range."},
    {"gpuprof_utilization_ratio", "metric", add_utilizations, true,
     "Each metric that is a percentage, while the kernels of the latest capture ran."},
};

gpuprof_series_list *gp_series_list_new(const gp_sums *sums, int rank)
{
    builder self = {calloc(1, sizeof *self.list), sums, .device = NULL};

    for (size_t i = 0; self.list && sums && i < GP_COUNT_OF(families); i++) {
        self.next = (gpuprof_series){
            sizeof self.next, families[i].name,
            families[i].help, families[i].label,
            .rank = rank,     .is_counter = gp_ends_with(families[i].name, "_total")};
        self.device = NULL;
        if (!families[i].is_of_device)
            families[i].add(&self);
        for (size_t device = 0; families[i].is_of_device && device < sums->devices.count;
             device++) {
            self.device = &sums->devices.items[device];
            if (*self.device->uuid)
                families[i].add(&self);
        }
    }
    if (!self.has_failed)
        return self.list;
    gp_series_list_free(self.list);
    return NULL;
}

void gp_series_list_free(gpuprof_series_list *list)
{
    if (!list)
        return;
    gp_array_clear(&list->series);
    gp_strings_clear(&list->strings);
    free(list);
}
