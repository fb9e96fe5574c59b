/* The functions of report.h and verdict.h. */
#include "model/report.h"

#include "api/check.h"
#include "base/spelling.h"
#include "format/load.h"
#include "format/save.h"
#include "model/names.h"

void gpuprof_report_free(gpuprof_report *report)
{
    gp_report_free(report);
}

gpuprof_status gpuprof_report_capture(const gpuprof_report *report, gpuprof_capture *capture)
{
    return report ? GP_DELIVER(capture, &report->capture) : GP_IS_NULL(report);
}

gpuprof_status gpuprof_report_accounting(const gpuprof_report *report,
                                         gpuprof_accounting *accounting)
{
    return report ? GP_DELIVER(accounting, &report->accounting) : GP_IS_NULL(report);
}

size_t gpuprof_report_finding_count(const gpuprof_report *report)
{
    return report ? report->findings.rows.count : 0;
}

gpuprof_status gpuprof_report_finding(const gpuprof_report *report, size_t index,
                                      gpuprof_finding *finding)
{
    return report ? GP_DELIVER_ROW(finding, report->findings.rows, index) : GP_IS_NULL(report);
}

size_t gpuprof_report_metric_count(const gpuprof_report *report)
{
    return report ? report->metrics.count : 0;
}

gpuprof_status gpuprof_report_metric(const gpuprof_report *report, size_t index,
                                     gpuprof_metric *metric)
{
    return report ? GP_DELIVER_ROW(metric, report->metrics, index) : GP_IS_NULL(report);
}

size_t gpuprof_report_kernel_count(const gpuprof_report *report)
{
    return report ? report->kernels.count : 0;
}

gpuprof_status gpuprof_report_kernel(const gpuprof_report *report, size_t index,
                                     gpuprof_kernel *kernel)
{
    return report ? GP_DELIVER_ROW(kernel, report->kernels, index) : GP_IS_NULL(report);
}

size_t gpuprof_report_range_count(const gpuprof_report *report)
{
    return report ? report->ranges.count : 0;
}

gpuprof_status gpuprof_report_range(const gpuprof_report *report, size_t index,
                                    gpuprof_range *range)
{
    return report ? GP_DELIVER_ROW(range, report->ranges, index) : GP_IS_NULL(report);
}

size_t gpuprof_report_device_count(const gpuprof_report *report)
{
    return report ? report->devices.count : 0;
}

gpuprof_status gpuprof_report_device(const gpuprof_report *report, size_t index,
                                     gpuprof_device *device)
{
    return report ? GP_DELIVER_ROW(device, report->devices, index) : GP_IS_NULL(report);
}

size_t gpuprof_report_setting_count(const gpuprof_report *report)
{
    return report ? report->settings.count : 0;
}

gpuprof_status gpuprof_report_setting(const gpuprof_report *report, size_t index,
                                      gpuprof_setting *setting)
{
    return report ? GP_DELIVER_ROW(setting, report->settings, index) : GP_IS_NULL(report);
}

size_t gpuprof_report_hint_count(const gpuprof_report *report)
{
    return report ? report->hints.count : 0;
}

gpuprof_status gpuprof_report_hint(const gpuprof_report *report, size_t index, gpuprof_hint *hint)
{
    return report ? GP_DELIVER_ROW(hint, report->hints, index) : GP_IS_NULL(report);
}

gpuprof_status gpuprof_report_kernel_verdict(const gpuprof_report *report, size_t index,
                                             gpuprof_verdict *verdict)
{
    return report ? GP_DELIVER_ROW(verdict, report->verdicts, index) : GP_IS_NULL(report);
}

size_t gpuprof_report_launch_count(const gpuprof_report *report)
{
    return report ? report->launches.count : 0;
}

gpuprof_status gpuprof_report_launch(const gpuprof_report *report, size_t index,
                                     gpuprof_launch *launch)
{
    if (!report)
        return GP_IS_NULL(report);
    if (index >= report->launches.count)
        return GP_NO_SUCH_ROW(index, report->launches.count);

    const gp_record *stored = &report->launches.items[index];
    const gp_shape *shape = &stored->shape;
    gpuprof_launch row = {
        .name = report->kernels.items[stored->kernel].name,
        .range = gp_report_range_path(report, gp_report_range_of(report, stored)),
        .kernel = stored->kernel,
        .start_ns = stored->start_ns,
        .grid = {shape->grid[0], shape->grid[1], shape->grid[2]},
        .block = {shape->block[0], shape->block[1], shape->block[2]},
        .registers = shape->registers,
        .shared_bytes = shape->shared_bytes,
        .device = report->kernels.items[stored->kernel].device,
        .stream = stored->stream,
        .graph = stored->graph,
    };
    return GP_DELIVER(launch, &row);
}

size_t gpuprof_report_transfer_count(const gpuprof_report *report)
{
    return report ? report->transfers.count : 0;
}

gpuprof_status gpuprof_report_transfer(const gpuprof_report *report, size_t index,
                                       gpuprof_transfer *transfer)
{
    if (!report)
        return GP_IS_NULL(report);
    if (index >= report->transfers.count)
        return GP_NO_SUCH_ROW(index, report->transfers.count);

    const gp_record *stored = &report->transfers.items[index];
    gpuprof_transfer row = {
        .kind = gp_name_of(&gp_transfer_kind_names, stored->transfer_kind),
        .range = gp_report_range_path(report, gp_report_range_of(report, stored)),
        .bytes = stored->bytes,
        .start_ns = stored->start_ns,
        .duration_ns = stored->duration_ns,
        .device = stored->device,
        .stream = stored->stream,
    };
    return GP_DELIVER(transfer, &row);
}

size_t gpuprof_report_track_count(const gpuprof_report *report)
{
    return report ? report->tracks.count : 0;
}

gpuprof_status gpuprof_report_track(const gpuprof_report *report, size_t index,
                                    gpuprof_track *track)
{
    if (!report)
        return GP_IS_NULL(report);
    if (index >= report->tracks.count)
        return GP_NO_SUCH_ROW(index, report->tracks.count);

    const gp_track *stored = &report->tracks.items[index];
    gpuprof_track row = {.name = stored->name,
                         .unit = stored->unit,
                         .points = stored->points.count,
                         .device = stored->device};
    return GP_DELIVER(track, &row);
}

gpuprof_status gpuprof_report_track_point(const gpuprof_report *report, size_t track, size_t index,
                                          gpuprof_point *point)
{
    if (!report)
        return GP_IS_NULL(report);
    if (track >= report->tracks.count)
        return GP_NO_SUCH_ROW(track, report->tracks.count);

    const gp_track *stored = &report->tracks.items[track];
    if (index >= stored->points.count)
        return GP_NO_SUCH_ROW(index, stored->points.count);
    gpuprof_point row = {.time_ns = stored->points.items[index].time_ns,
                         .value = stored->points.items[index].value};
    return GP_DELIVER(point, &row);
}

static gpuprof_status no_such_metric(const gpuprof_report *report, const char *metric)
{
    gp_nearest nearest = {.wanted = metric};

    for (size_t i = 0; i < report->metrics.count; i++)
        gp_nearest_offer(&nearest, report->metrics.items[i].name);
    return gp_fail(GPUPROF_ERROR_NOT_FOUND,
                   "The report has no metric \"%.200s\"; the nearest is \"%s\". A capture measures "
                   "what the option metrics names.",
                   metric, nearest.best);
}

static gpuprof_status read_value(const char *function, const gpuprof_report *report,
                                 const gp_values *values, size_t row, const char *metric,
                                 gpuprof_value *value)
{
    size_t rows = values->count / report->metrics.count;

    if (!metric)
        return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT, "%s: the metric is NULL.", function);
    if (row >= rows)
        return gp_fail(GPUPROF_ERROR_NOT_FOUND, "%s: there is no row %zu, as there are %zu.",
                       function, row, rows);

    size_t column = gp_report_column(report, metric);
    if (column == report->metrics.count)
        return no_such_metric(report, metric);

    const gp_value *stored = &gp_report_row(report, values, row)[column];
    gpuprof_value read = {
        .value = stored->value,
        .error_bound = (double)stored->error_bound,
        .spread = (double)stored->spread,
        .quality = stored->quality,
        .reason = stored->reason,
        .incomplete = stored->incomplete,
    };
    return gp_deliver(function, value, &read, sizeof read);
}

gpuprof_status gpuprof_report_kernel_metric(const gpuprof_report *report, size_t index,
                                            const char *metric, gpuprof_value *value)
{
    return report ? read_value(__func__, report, &report->kernel_values, index, metric, value)
                  : GP_IS_NULL(report);
}

gpuprof_status gpuprof_report_launch_metric(const gpuprof_report *report, size_t index,
                                            const char *metric, gpuprof_value *value)
{
    return report ? read_value(__func__, report, &report->launch_values, index, metric, value)
                  : GP_IS_NULL(report);
}

gpuprof_status gpuprof_report_range_metric(const gpuprof_report *report, size_t index,
                                           const char *metric, gpuprof_value *value)
{
    return report ? read_value(__func__, report, &report->range_values, index, metric, value)
                  : GP_IS_NULL(report);
}

gpuprof_status gpuprof_report_total_metric(const gpuprof_report *report, const char *metric,
                                           gpuprof_value *value)
{
    return report ? read_value(__func__, report, &report->total_values, 0, metric, value)
                  : GP_IS_NULL(report);
}

gpuprof_status gpuprof_report_format(const gpuprof_report *report, gpuprof_format format,
                                     char **text)
{
    if (!text)
        return GP_IS_NULL(text);
    *text = NULL;
    return report ? gp_report_format(report, format, text) : GP_IS_NULL(report);
}

gpuprof_status gpuprof_report_save(const gpuprof_report *report, const char *path)
{
    if (!report)
        return GP_IS_NULL(report);
    return path ? gp_report_save(report, path) : GP_IS_NULL(path);
}

gpuprof_status gpuprof_report_check_path(const char *path)
{
    return path ? gp_report_check_path(path) : GP_IS_NULL(path);
}

gpuprof_status gpuprof_report_load(const char *path, gpuprof_report **report)
{
    if (!report)
        return GP_IS_NULL(report);
    *report = NULL;
    return path ? gp_report_load(path, report) : GP_IS_NULL(path);
}

gpuprof_status gpuprof_report_parse(const char *json, size_t length, gpuprof_report **report)
{
    if (!report)
        return GP_IS_NULL(report);
    *report = NULL;
    return json ? gp_report_parse(json, length, report) : GP_IS_NULL(json);
}
