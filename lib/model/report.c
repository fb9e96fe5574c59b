#include "model/report.h"

#include "base/spelling.h"
#include "model/schema.h"

const gpuprof_verdict gp_unknown_verdict = {
    .size = sizeof(gpuprof_verdict),
    .roof_percent = (double)NAN,
    .recoverable_ns = (double)NAN,
    .evidence = "",
};

gpuprof_report *gp_report_new(void)
{
    gpuprof_report *report = calloc(1, sizeof *report);

    if (report)
        report->capture.wall_ns = report->capture.busy_ns = -1;
    return report;
}

gpuprof_report *gp_report_share(gpuprof_report *report)
{
    if (report)
        report->other_owners++;
    return report;
}

void gp_report_free(gpuprof_report *report)
{
    if (!report || atomic_fetch_sub(&report->other_owners, 1) > 0)
        return;
    for (size_t i = 0; i < gp_schema_count; i++)
        gp_table_clear(&gp_schema[i], report);
    gp_origins_clear(&report->origins);
    gp_pool_clear(&report->shapes);
    gp_survey_clear(&report->survey);
    gp_strings_clear(&report->strings);
    free(report);
}

bool gp_report_keep(gpuprof_report *report, const char **string)
{
    *string = gp_strings_intern(&report->strings, *string);
    return *string != NULL;
}

gp_value *gp_report_row(const gpuprof_report *report, const gp_values *values, size_t row)
{
    return &values->items[row * report->metrics.count];
}

void gp_report_drop_metrics(gpuprof_report *report, const bool *unwanted)
{
    size_t width = report->metrics.count;

    for (size_t table = 0; table < gp_schema_count; table++) {
        gp_values *values = gp_table_values(&gp_schema[table], report);
        size_t kept = 0;

        for (size_t i = 0; values && i < values->count; i++) {
            if (!unwanted[i % width])
                values->items[kept++] = values->items[i];
        }
        if (values)
            values->count = kept;
    }
    report->metrics.count = 0;
    for (size_t column = 0; column < width; column++) {
        if (!unwanted[column])
            report->metrics.items[report->metrics.count++] = report->metrics.items[column];
    }
}

size_t gp_report_column(const gpuprof_report *report, const char *metric)
{
    size_t column = 0;

    while (column < report->metrics.count &&
           !gp_same_word(report->metrics.items[column].name, metric))
        column++;
    return column;
}

const char *gp_report_range_path(const gpuprof_report *report, uint32_t range)
{
    return range == GP_NO_RANGE ? "" : report->ranges.items[range].path;
}

const gpuprof_origin *gp_report_call_path(const gpuprof_report *report, uint32_t origin)
{
    uint32_t row = gp_origins_get(&report->origins, origin)->path;

    return row == GP_NO_PATH ? NULL : &report->call_paths.items[row];
}

const gpuprof_verdict *gp_report_verdict(const gpuprof_report *report, size_t kernel)
{
    return kernel < report->verdicts.count ? &report->verdicts.items[kernel] : &gp_unknown_verdict;
}

const gpuprof_device *gp_report_device(const gpuprof_report *report, int32_t ordinal)
{
    if (ordinal < 0 || (size_t)ordinal >= report->devices.count)
        return NULL;
    const gpuprof_device *device = &report->devices.items[ordinal];
    return device->ordinal == ordinal ? device : NULL;
}

/* Only a damaged file can reach the limit. */
static void add_saturating(uint64_t *sum, uint64_t term)
{
    *sum += GP_MIN(term, UINT64_MAX - *sum);
}

const char *gp_report_counters(const gpuprof_report *report, const char *metric, int32_t device)
{
    for (size_t i = 0; i < report->counters.count; i++) {
        const gp_metric_counters *row = &report->counters.items[i];
        if (row->device == device && strcmp(row->metric, metric) == 0)
            return row->names;
    }
    return NULL;
}

const char *gp_report_setting(const gpuprof_report *report, const char *option)
{
    for (size_t i = 0; i < report->settings.count; i++) {
        if (strcmp(report->settings.items[i].name, option) == 0)
            return report->settings.items[i].value;
    }
    return NULL;
}

bool gp_report_predates_origins(const gpuprof_report *report)
{
    const char *version = report->capture.library_version;

    return (gp_starts_with(version, "0.") || gp_starts_with(version, "1.0.")) &&
           !report->call_paths.count && report->capture.wall_ns < 0 &&
           !gp_report_setting(report, "origins");
}

bool gp_report_add_transfer_total(gpuprof_report *report, gp_transfer_total part)
{
    if (!gp_array_reserve(&report->transfer_totals, 1))
        return false;

    gp_transfer_total *total = report->transfer_totals.items;
    const gp_transfer_total *end = total + report->transfer_totals.count;
    while (total < end && total->kind < part.kind)
        total++;
    if (total == end || total->kind != part.kind) {
        memmove(total + 1, total, (size_t)(end - total) * sizeof *total);
        *total = (gp_transfer_total){.kind = part.kind};
        report->transfer_totals.count++;
    }
    add_saturating(&total->count, part.count);
    add_saturating(&total->bytes, part.bytes);
    add_saturating(&total->duration_ns, part.duration_ns);
    return true;
}

bool gp_report_sum_transfers(gpuprof_report *report)
{
    for (size_t i = 0; i < report->transfers.count; i++) {
        const gp_record *transfer = &report->transfers.items[i];
        gp_transfer_total one = {.count = 1,
                                 .bytes = transfer->bytes,
                                 .duration_ns = transfer->duration_ns,
                                 .kind = transfer->transfer_kind};

        if (!gp_report_add_transfer_total(report, one))
            return false;
    }
    return true;
}

const gpuprof_analysis *gp_report_analysis(const gpuprof_report *report)
{
    return report->analysis.count ? report->analysis.items : NULL;
}
