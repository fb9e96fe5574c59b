#include "record/build_report.h"

#include "analysis/ranking.h"
#include "record/idle_rows.h"
#include "record/range_rows.h"

/* The slice goes by the recorder's numbers, and the report by its own rows. */
typedef struct builder {
    const gp_slice *slice;
    gpuprof_report *report;
    uint32_t *kernel_rows;
    uint32_t *range_rows;
    gp_origin_rows *origins;
} builder;

/* The rows that a report takes over: a slice's own, or a copy. */
typedef struct kept_rows {
    gp_rows *launches;
    gp_rows *transfers;
    gp_rows *calls;
} kept_rows;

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
           gp_totals_append_values(slice, totals, slice->lacks_work, &report->kernel_values);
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
    added =
        added && gp_totals_append_values(slice, overall, slice->lacks_work || spec->has_gpu_child,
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
    for (size_t i = 0; i < self->slice->transfer_sums.rows.count; i++) {
        gp_transfer_sum sum = self->slice->transfer_sums.rows.items[i];

        if (!gp_origin_rows_translate(self->origins, &sum.origin) ||
            !gp_transfer_sums_add(&self->report->transfer_sums, sum))
            return false;
    }
    return true;
}

static bool add_launch_total(const builder *self, size_t key)
{
    const gp_slice *slice = self->slice;
    size_t width = gp_columns_count(slice->columns);
    const gp_total *totals = &slice->key_totals.items[key * width];
    gp_launch_total row = slice->legend.launch_keys.items[key];
    gpuprof_report *report = self->report;

    row.launches = slice->key_launches.items[key];
    row.kernel = self->kernel_rows[row.kernel];
    if (!gp_origin_rows_translate(self->origins, &row.origin) ||
        !gp_totals_append_values(slice, totals, slice->lacks_work, &report->launch_total_values))
        return false;

    gp_value *values =
        gp_report_row(report, &report->launch_total_values, report->launch_totals.count);
    for (size_t column = 0; column < width; column++) {
        if (report->metrics.items[column].rollup == GPUPROF_ROLLUP_WEIGHTED)
            values[column].weight = gp_total_weight(&totals[column]);
    }
    return gp_array_push(&report->launch_totals, row);
}

static bool add_launch_totals(const builder *self)
{
    for (size_t key = 0; key < self->slice->key_launches.count; key++) {
        if (self->slice->key_launches.items[key] && !add_launch_total(self, key))
            return false;
    }
    return true;
}

static bool is_in_window(const builder *self, const gp_record *call)
{
    gp_window window = gp_timeline_window(&self->slice->timeline, self->slice->end_ns);

    return gp_record_end_ns(call) >= window.opens_ns && call->start_ns < window.closes_ns;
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
        if (record.kind == GP_RECORD_HOST_CALL && !is_in_window(self, &record))
            continue;
        if (!gp_origin_rows_translate(self->origins, &record.origin))
            return false;
        record.issue_ns = record.issue_ns >= start_ns ? record.issue_ns - start_ns : GP_NO_TIME;
        if (record.kind == GP_RECORD_HOST_CALL && record.start_ns < start_ns)
            record.duration_ns -= GP_MIN(start_ns - record.start_ns, record.duration_ns);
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

static bool take_rows(const builder *self, const kept_rows *rows)
{
    gp_rows *launches = rows->launches;
    gpuprof_report *report = self->report;

    if (!translate_rows(self, launches) || !translate_rows(self, rows->transfers) ||
        !translate_rows(self, rows->calls))
        return false;
    gp_array_move(&report->launches, &launches->records);
    gp_array_move(&report->launch_values, &launches->values);
    gp_array_move(&report->transfers, &rows->transfers->records);
    gp_array_move(&report->calls, &rows->calls->records);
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

static bool build_tables(const gp_slice *slice, const gp_report_spec *spec, const kept_rows *rows,
                         gp_spans *spans, gpuprof_report *report)
{
    const gp_legend *legend = &slice->legend;
    gp_origin_rows origins = {.legend = legend, .report = report};
    builder self = {
        .slice = slice,
        .report = report,
        .kernel_rows = calloc(legend->kernels.count + 1, sizeof *self.kernel_rows),
        .range_rows = calloc(legend->ranges.count + 1, sizeof *self.range_rows),
        .origins = &origins,
    };

    origins.range_rows = self.range_rows;
    add_accounting(&self);

    bool built = self.kernel_rows && self.range_rows && add_metrics(&self) &&
                 add_kernels(&self, spec) && gp_range_rows_add(slice, report, self.range_rows) &&
                 add_launch_totals(&self) && add_transfer_totals(&self) &&
                 (!spec->is_traced || gp_idle_rows_add(slice, &origins, report)) &&
                 take_rows(&self, rows);
    if (built)
        take_spans(&self, spans);
    gp_origin_rows_clear(&origins);
    free(self.kernel_rows);
    free(self.range_rows);
    return built && gp_report_rank_kernels(report);
}

static bool build(const gp_slice *slice, const gp_report_spec *spec, const kept_rows *rows,
                  gp_spans *spans, gpuprof_report *report)
{
    gp_completed_slice completed;

    if (!slice->deferred.count)
        return build_tables(slice, spec, rows, spans, report);

    bool built = gp_slice_complete(slice, spec->rates, rows->launches, &completed) &&
                 build_tables(&completed.slice, spec, rows, spans, report);
    report->survey.fit = completed.survey;
    gp_completed_slice_clear(&completed);
    return built;
}

bool gp_build_report(const gp_slice *slice, const gp_report_spec *spec, gp_spans *spans,
                     gpuprof_report *report)
{
    gp_rows launches = {.limit = slice->launches.limit, .width = slice->launches.width};
    gp_rows transfers = {.limit = slice->transfers.limit};
    gp_rows calls = {.limit = slice->calls.limit};
    bool built = gp_rows_merge(&launches, &slice->launches) &&
                 gp_rows_merge(&transfers, &slice->transfers) &&
                 gp_rows_merge(&calls, &slice->calls) &&
                 build(slice, spec, &(kept_rows){&launches, &transfers, &calls}, spans, report);

    gp_rows_clear(&launches);
    gp_rows_clear(&transfers);
    gp_rows_clear(&calls);
    return built;
}

bool gp_build_report_taking_rows(gp_slice *slice, const gp_report_spec *spec, gp_spans *spans,
                                 gpuprof_report *report)
{
    return build(slice, spec, &(kept_rows){&slice->launches, &slice->transfers, &slice->calls},
                 spans, report);
}
