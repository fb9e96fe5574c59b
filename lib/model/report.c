#include "model/report.h"

#include "base/spelling.h"

gpuprof_report *gp_report_new(void)
{
    return calloc(1, sizeof(gpuprof_report));
}

void gp_report_free(gpuprof_report *report)
{
    if (!report)
        return;
    gp_strings_clear(&report->strings);
    gp_findings_clear(&report->findings);
    gp_array_clear(&report->settings);
    gp_array_clear(&report->devices);
    gp_array_clear(&report->metrics);
    gp_array_clear(&report->kernels);
    gp_array_clear(&report->ranges);
    gp_origins_clear(&report->origins);
    gp_shapes_clear(&report->shapes);
    gp_survey_clear(&report->survey);
    gp_array_clear(&report->transfer_totals);
    gp_array_clear(&report->launches);
    gp_array_clear(&report->transfers);
    gp_array_clear(&report->spans);
    for (size_t i = 0; i < report->tracks.count; i++)
        gp_array_clear(&report->tracks.items[i].points);
    gp_array_clear(&report->tracks);
    gp_array_clear(&report->verdicts);
    gp_array_clear(&report->hints);
    gp_array_clear(&report->kernel_values);
    gp_array_clear(&report->range_values);
    gp_array_clear(&report->launch_values);
    gp_array_clear(&report->total_values);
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

size_t gp_report_column(const gpuprof_report *report, const char *metric)
{
    size_t column = 0;

    while (column < report->metrics.count &&
           !gp_same_word(report->metrics.items[column].name, metric))
        column++;
    return column;
}

uint32_t gp_report_range_of(const gpuprof_report *report, const gp_record *record)
{
    return gp_origins_get(&report->origins, record->origin)->range;
}

const char *gp_report_range_path(const gpuprof_report *report, uint32_t range)
{
    return range == GP_NO_RANGE ? "" : report->ranges.items[range].path;
}
