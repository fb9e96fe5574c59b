#include "format/fields.h"
#include "format/findings.h"
#include "format/report_writer.h"
#include "format/rows.h"

void gp_values_write(const gpuprof_report *report, const gp_value *row, gp_json_writer *json)
{
    bool plain = true;

    gp_json_object(json, "metrics", GP_JSON_INLINE);
    for (size_t i = 0; i < report->metrics.count; i++) {
        gp_json_double(json, report->metrics.items[i].name, gp_value_settled(row[i]).value);
        plain = plain && gp_value_is_plain(&row[i]);
    }
    gp_json_end(json);
    if (plain)
        return;

    gp_json_object(json, "details", GP_JSON_INLINE);
    for (size_t i = 0; i < report->metrics.count; i++) {
        if (gp_value_is_plain(&row[i]))
            continue;
        gp_value value = gp_value_settled(row[i]);
        gp_json_object(json, report->metrics.items[i].name, GP_JSON_INLINE);
        gp_fields_write(&gp_detail_fields, &value, json);
        gp_json_end(json);
    }
    gp_json_end(json);
}

static void write_object(gp_json_writer *json, const char *key, const gp_fields *fields,
                         const void *row)
{
    gp_json_object(json, key, key ? GP_JSON_LINES : GP_JSON_INLINE);
    gp_fields_write(fields, row, json);
    gp_json_end(json);
}

static void write_rows(gp_json_writer *json, const char *key, const gp_fields *fields,
                       const void *rows, size_t count, size_t size)
{
    gp_json_array(json, key, GP_JSON_LINES);
    for (size_t i = 0; i < count; i++)
        write_object(json, NULL, fields, (const char *)rows + i * size);
    gp_json_end(json);
}

#define ROWS(array) (array).items, (array).count, sizeof *(array).items

static void write_kernels(const gpuprof_report *report, gp_json_writer *json)
{
    gp_json_array(json, "kernels", GP_JSON_LINES);
    for (size_t i = 0; i < report->kernels.count; i++) {
        gp_json_object(json, NULL, GP_JSON_LINES);
        gp_fields_write(&gp_kernel_fields, &report->kernels.items[i], json);
        gp_values_write(report, gp_report_row(report, &report->kernel_values, i), json);
        write_object(json, "verdict", &gp_verdict_fields, gp_report_verdict(report, i));
        gp_json_end(json);
    }
    gp_json_end(json);
}

static void write_ranges(const gpuprof_report *report, gp_json_writer *json)
{
    gp_json_array(json, "ranges", GP_JSON_LINES);
    for (size_t i = 0; i < report->ranges.count; i++) {
        gp_json_object(json, NULL, GP_JSON_INLINE);
        gp_fields_write(&gp_range_fields, &report->ranges.items[i], json);
        gp_values_write(report, gp_report_row(report, &report->range_values, i), json);
        gp_json_end(json);
    }
    gp_json_end(json);
}

void gp_summary_write(const gpuprof_report *report, gp_json_writer *json, const char *key)
{
    gp_json_object(json, key, GP_JSON_LINES);
    gp_json_uint(json, "format", GP_REPORT_FORMAT);
    write_object(json, "capture", &gp_capture_fields, &report->capture);
    gp_findings_write_json(&report->findings, json, "findings");
    write_object(json, "accounting", &gp_accounting_fields, &report->accounting);
    write_rows(json, "settings", &gp_setting_fields, ROWS(report->settings));
    write_rows(json, "devices", &gp_device_fields, ROWS(report->devices));
    write_rows(json, "metrics", &gp_metric_fields, ROWS(report->metrics));

    gp_json_object(json, "totals", GP_JSON_LINES);
    gp_values_write(report, report->total_values.items, json);
    gp_json_end(json);

    write_kernels(report, json);
    write_ranges(report, json);
    write_rows(json, "hints", &gp_hint_fields, ROWS(report->hints));
    write_rows(json, "tracks", &gp_track_fields, ROWS(report->tracks));
    gp_json_end(json);
}
