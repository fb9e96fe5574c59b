#include "analysis/median.h"

#include "metrics/engine.h"
#include "record/tables.h"

#define NO_ROW SIZE_MAX

typedef struct table {
    size_t values; /* the offset of its gp_values in a report */

    /* The row of `other` that stands for this row of `report`. */
    size_t (*match)(const gpuprof_report *report, size_t row, const gpuprof_report *other);
} table;

typedef struct merger {
    gpuprof_report *const *reports;
    size_t count;
    size_t *rows;     /* one for each report */
    gp_value *values; /* the same */
    bool differ;
} merger;

static bool same_kernel(const gpuprof_kernel *a, const gpuprof_kernel *b)
{
    return a->device == b->device && a->launches == b->launches &&
           strcmp(a->mangled_name, b->mangled_name) == 0;
}

static size_t match_kernel(const gpuprof_report *report, size_t row, const gpuprof_report *other)
{
    for (size_t i = 0; i < other->kernels.count; i++) {
        if (same_kernel(&report->kernels.items[row], &other->kernels.items[i]))
            return i;
    }
    return NO_ROW;
}

static size_t match_launch(const gpuprof_report *report, size_t row, const gpuprof_report *other)
{
    if (other->launches.count != report->launches.count)
        return NO_ROW;

    const gp_record *a = &report->launches.items[row];
    const gp_record *b = &other->launches.items[row];
    return memcmp(&a->shape, &b->shape, sizeof a->shape) == 0 &&
                   same_kernel(&report->kernels.items[a->kernel], &other->kernels.items[b->kernel])
               ? row
               : NO_ROW;
}

/* Starts at the same row, where it nearly always is. */
static size_t match_range(const gpuprof_report *report, size_t row, const gpuprof_report *other)
{
    const gpuprof_range *range = &report->ranges.items[row];

    for (size_t i = 0; i < other->ranges.count; i++) {
        size_t at = (row + i) % other->ranges.count;
        if (other->ranges.items[at].launches == range->launches &&
            strcmp(other->ranges.items[at].path, range->path) == 0)
            return at;
    }
    return NO_ROW;
}

static size_t match_total(const gpuprof_report *report, size_t row, const gpuprof_report *other)
{
    return other->accounting.measured == report->accounting.measured ? row : NO_ROW;
}

static const table tables[] = {
    {offsetof(gpuprof_report, kernel_values), match_kernel},
    {offsetof(gpuprof_report, launch_values), match_launch},
    {offsetof(gpuprof_report, range_values), match_range},
    {offsetof(gpuprof_report, total_values), match_total},
};

static const gp_values *values_of(const gpuprof_report *report, const table *of)
{
    return (const gp_values *)((const char *)report + of->values);
}

static int compare_values(const void *a, const void *b)
{
    return GP_COMPARE(((const gp_value *)a)->value, ((const gp_value *)b)->value);
}

static gp_value median_of(gp_value *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_values);

    const gp_value *below = &values[(count - 1) / 2];
    gp_value median = values[count / 2];
    median.value = (below->value + median.value) / 2;
    if (below->quality == GPUPROF_QUALITY_INFLATED)
        median.quality = below->quality;
    median.spread = count > 1 ? (float)(values[count - 1].value - values[0].value) : NAN;
    for (size_t i = 0; i < count; i++)
        median.incomplete |= values[i].incomplete;
    return median;
}

static void merge_row(merger *self, const table *of, size_t row)
{
    const gpuprof_report *last = self->reports[self->count - 1];

    for (size_t i = 0; i < self->count; i++) {
        self->rows[i] = self->reports[i] == last ? row : of->match(last, row, self->reports[i]);
        self->differ |= self->rows[i] == NO_ROW && of->match != match_range;
    }
    for (size_t column = 0; column < last->metrics.count; column++) {
        size_t found = 0;

        for (size_t i = 0; i < self->count; i++) {
            const gpuprof_report *report = self->reports[i];
            if (self->rows[i] == NO_ROW)
                continue;
            self->values[found] =
                gp_report_row(report, values_of(report, of), self->rows[i])[column];
            found += self->values[found].quality != GPUPROF_QUALITY_MISSING;
        }
        if (found)
            gp_report_row(last, values_of(last, of), row)[column] = median_of(self->values, found);
    }
}

static bool merge_findings(const merger *self, gpuprof_report *last)
{
    static const gpuprof_finding runs_differ = {
        .cause = GPUPROF_CAUSE_STEPS_DIFFER,
        .severity = GPUPROF_SEVERITY_WARNING,
        .message = "The runs did not all launch the same kernels.",
        .evidence =
            "The report is of the last run. Each median leaves out the runs that differ from it.",
        .fix =
            "Raise warmup until one-time work is over, or pass a reset that restores the inputs.",
    };

    for (size_t i = 0; i + 1 < self->count; i++) {
        const gp_findings *findings = &self->reports[i]->findings;

        for (size_t row = 0; row < findings->rows.count; row++) {
            size_t known = 0;
            while (known < last->findings.rows.count &&
                   last->findings.rows.items[known].cause != findings->rows.items[row].cause)
                known++;
            if (known == last->findings.rows.count &&
                !gp_findings_add(&last->findings, &findings->rows.items[row]))
                return false;
        }
    }
    return !self->differ || gp_findings_add(&last->findings, &runs_differ);
}

bool gp_report_take_medians(gpuprof_report *const *reports, size_t count)
{
    if (count < 2)
        return true;

    gpuprof_report *last = reports[count - 1];
    merger self = {reports, count, calloc(count, sizeof(size_t)), calloc(count, sizeof(gp_value)),
                   false};
    bool merged = self.rows && self.values;

    for (const table *of = tables; merged && of < tables + GP_COUNT_OF(tables); of++) {
        for (size_t row = 0; row < values_of(last, of)->count / last->metrics.count; row++)
            merge_row(&self, of, row);
    }
    last->verdicts.count = last->hints.count = 0;
    merged = merged && merge_findings(&self, last) && gp_tables_rank_kernels(last) &&
             gp_report_judge(last);
    free(self.rows);
    free(self.values);
    return merged;
}
