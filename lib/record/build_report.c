#include "record/build_report.h"

#include "analysis/judge.h"
#include "analysis/ranking.h"
#include "record/range_rows.h"

/* The slice goes by the recorder's numbers, and the report by its own rows. */
typedef struct builder {
    const gp_slice *slice;
    gpuprof_report *report;
    uint32_t *kernel_rows;
    uint32_t *range_rows;
    uint32_t *origin_numbers; /* in the report; 0 until a row has needed it */
} builder;

static bool add_metrics(const builder *self)
{
    for (size_t column = 0; column < gp_columns_count(self->slice->columns); column++) {
        gpuprof_metric metric = *gp_columns_metric(self->slice->columns, column);

        if (!gp_report_keep(self->report, &metric.name) ||
            !gp_report_keep(self->report, &metric.unit) ||
            !gp_report_keep(self->report, &metric.description) ||
            !gp_array_push(&self->report->metrics, metric))
            return false;
    }
    return true;
}

static void add_accounting(const builder *self)
{
    gpuprof_accounting *counts = &self->report->accounting;

    *counts = self->slice->accounting;
    counts->size = sizeof *counts;
    counts->seen = counts->failed + counts->skipped_before_match + counts->rejected_by_device +
                   counts->rejected_by_kernel + counts->rejected_by_range + counts->skipped +
                   counts->over_kernel_limit + counts->over_launch_count + counts->measured +
                   counts->lost;
}

static bool add_kernel(const builder *self, size_t number, const gp_total *totals)
{
    const gp_slice *slice = self->slice;
    const gp_kernel_key *key = &slice->legend.kernels.items[number];
    gpuprof_report *report = self->report;
    gpuprof_kernel kernel = {
        .size = sizeof kernel,
        .name = key->symbol->names[GP_NAME_FUNCTION],
        .demangled_name = key->symbol->names[GP_NAME_DEMANGLED],
        .mangled_name = key->symbol->names[GP_NAME_MANGLED],
        .launches = slice->kernels.items[number].launches,
        .device = key->device,
    };

    self->kernel_rows[number] = (uint32_t)report->kernels.count;
    return gp_report_keep(report, &kernel.name) && gp_report_keep(report, &kernel.demangled_name) &&
           gp_report_keep(report, &kernel.mangled_name) &&
           gp_array_push(&report->kernels, kernel) &&
           gp_array_push(&report->survey.kernels, slice->kernels.items[number].survey) &&
           gp_totals_append_values(slice->columns, totals, slice->lacks_work,
                                   &report->kernel_values);
}

static bool add_kernels(const builder *self, const gp_report_spec *spec)
{
    const gp_slice *slice = self->slice;
    size_t width = gp_columns_count(slice->columns);
    gp_total *overall = calloc(width, sizeof *overall);
    bool added = overall != NULL;

    for (size_t number = 0; added && number < slice->kernels.count; number++) {
        const gp_total *totals = &slice->kernel_totals.items[number * width];

        self->kernel_rows[number] = GP_NO_KERNEL;
        if (!slice->kernels.items[number].launches)
            continue;
        added = add_kernel(self, number, totals);
        gp_totals_merge(slice->columns, overall, totals);
    }
    added = added && gp_totals_append_values(slice->columns, overall,
                                             slice->lacks_work || spec->has_gpu_child,
                                             &self->report->total_values);
    free(overall);
    return added;
}

static bool add_transfer_totals(const builder *self)
{
    for (gp_transfer_kind kind = 0; kind < GP_TRANSFER_KINDS; kind++) {
        gp_transfer_total total = self->slice->transfer_totals[kind];

        total.kind = kind;
        if (total.count && !gp_report_add_transfer_total(self->report, total))
            return false;
    }
    return true;
}

static uint32_t range_row_of(const builder *self, uint32_t origin)
{
    uint32_t id = self->slice->legend.origins.items[origin].range;

    return id == GP_NO_RANGE ? GP_NO_RANGE : self->range_rows[id];
}

static bool add_paces(const builder *self)
{
    gp_survey *survey = &self->report->survey;
    size_t outside = self->report->ranges.count;

    if (!gp_array_fill(&survey->paces, outside + 1))
        return false;
    for (uint32_t origin = 0; origin < self->slice->origins.count; origin++)
        gp_pace_add(&survey->paces.items[GP_MIN(range_row_of(self, origin), outside)],
                    &self->slice->origins.items[origin].pace);
    return true;
}

static bool add_idle_time(const builder *self)
{
    for (size_t device = 0; device < self->slice->busy.count; device++) {
        const gp_busy_time *busy = &self->slice->busy.items[device];
        gp_gaps gaps = gp_busy_time_gaps(busy);
        if (!gaps.count)
            continue;

        gp_work_id next = gaps.after_longest;
        gp_idle_time idle = {
            .device = (int)device,
            .window_ns = busy->last_kernel_ns - busy->first_kernel_ns - gaps.ours_ns,
            .gap_ns = gaps.total_ns,
            .gaps = gaps.count,
            .longest_ns = gaps.longest_ns,
            .next_kernel =
                next.kernel == GP_NO_KERNEL ? GP_NO_KERNEL : self->kernel_rows[next.kernel],
            .next_range = range_row_of(self, next.origin),
        };
        if (!gp_array_push(&self->report->survey.idle, idle))
            return false;
    }
    return true;
}

static bool translate_origin(const builder *self, uint32_t *origin)
{
    uint32_t *number = &self->origin_numbers[*origin];
    gp_origin in_report = self->slice->legend.origins.items[*origin];

    in_report.range = range_row_of(self, *origin);
    if (*origin != GP_NO_ORIGIN && !*number &&
        !gp_origins_intern(&self->report->origins, &in_report, number))
        return false;
    *origin = *number;
    return true;
}

/* Sorts the rows, and gives them the report's numbers and times. */
static bool translate_rows(const builder *self, gp_rows *rows)
{
    uint64_t start_ns = self->slice->start_ns;
    size_t kept = 0;

    if (!gp_rows_sort(rows))
        return false;
    for (size_t row = 0; row < rows->records.count; row++) {
        gp_record record = rows->records.items[row];

        /* A merge that ran out of memory can leave rows that are in no total. */
        if (record.kind == GP_RECORD_KERNEL &&
            (record.kernel = self->kernel_rows[record.kernel]) == GP_NO_KERNEL)
            continue;
        if (!translate_origin(self, &record.origin))
            return false;
        record.start_ns = GP_MAX(record.start_ns, start_ns) - start_ns;
        if (kept < row && rows->width)
            memcpy(&rows->values.items[kept * rows->width], &rows->values.items[row * rows->width],
                   rows->width * sizeof(gp_value));
        rows->records.items[kept++] = record;
    }
    rows->records.count = kept;
    rows->values.count = kept * rows->width;
    return true;
}

static bool take_rows(const builder *self, gp_rows *launches, gp_rows *transfers)
{
    gpuprof_report *report = self->report;

    if (!translate_rows(self, launches) || !translate_rows(self, transfers))
        return false;
    gp_array_move(&report->launches, &launches->records);
    gp_array_move(&report->launch_values, &launches->values);
    gp_array_move(&report->transfers, &transfers->records);
    report->shapes = launches->shapes;
    launches->shapes = (gp_shapes){0};
    return true;
}

/* A span is left out if its range has no row, or is newer than the slice's legend. */
static void take_spans(const builder *self, gp_spans *spans)
{
    size_t kept = 0;

    for (size_t i = 0; i < spans->count; i++) {
        gp_span span = spans->items[i];

        if (span.range < self->slice->legend.ranges.count &&
            (span.range = self->range_rows[span.range]) != GP_NO_RANGE)
            spans->items[kept++] = span;
    }
    spans->count = kept;
    gp_array_move(&self->report->spans, spans);
}

/* Takes the rows, which are the slice's own or a copy. */
static bool build(const gp_slice *slice, const gp_report_spec *spec, gp_rows *launches,
                  gp_rows *transfers, gp_spans *spans, gpuprof_report *report)
{
    const gp_legend *legend = &slice->legend;
    builder self = {
        .slice = slice,
        .report = report,
        .kernel_rows = calloc(legend->kernels.count + 1, sizeof *self.kernel_rows),
        .range_rows = calloc(legend->ranges.count + 1, sizeof *self.range_rows),
        .origin_numbers = calloc(legend->origins.count + 1, sizeof *self.origin_numbers),
    };

    report->survey.is_serialised = spec->is_serialised;
    report->survey.is_sampled = spec->is_sampled;
    add_accounting(&self);

    bool built = self.kernel_rows && self.range_rows && self.origin_numbers && add_metrics(&self) &&
                 add_kernels(&self, spec) && gp_range_rows_add(slice, report, self.range_rows) &&
                 add_transfer_totals(&self) && add_paces(&self) && add_idle_time(&self) &&
                 take_rows(&self, launches, transfers);
    if (built)
        take_spans(&self, spans);
    free(self.kernel_rows);
    free(self.range_rows);
    free(self.origin_numbers);
    return built && gp_report_rank_kernels(report) && gp_report_judge(report);
}

bool gp_build_report(const gp_slice *slice, const gp_report_spec *spec, gp_spans *spans,
                     gpuprof_report *report)
{
    gp_rows launches = {.limit = slice->launches.limit, .width = slice->launches.width};
    gp_rows transfers = {.limit = slice->transfers.limit};
    bool built = gp_rows_merge(&launches, &slice->launches) &&
                 gp_rows_merge(&transfers, &slice->transfers) &&
                 build(slice, spec, &launches, &transfers, spans, report);

    gp_rows_clear(&launches);
    gp_rows_clear(&transfers);
    return built;
}

bool gp_build_report_taking_rows(gp_slice *slice, const gp_report_spec *spec, gp_spans *spans,
                                 gpuprof_report *report)
{
    return build(slice, spec, &slice->launches, &slice->transfers, spans, report);
}
