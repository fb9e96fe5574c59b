/* The functions that read, save and load a report. */
#include "analysis/wall_rate.h"
#include "api/check.h"
#include "api/value.h"
#include "format/load.h"
#include "format/save.h"
#include "model/schema.h"

/* The bodies of a table's two getters. `member` is the table's array in the report. */
#define COUNT(member) (report ? report->member.count : 0)
#define READ_ROW(member, result) \
    (report ? read_row(__func__, report, GP_TABLE(member), index, result) : GP_IS_NULL(report))

static gpuprof_status no_such_row(const char *function, size_t index, size_t count)
{
    return gp_fail(GPUPROF_ERROR_NOT_FOUND, "%s: there is no row %zu, as there are %zu.", function,
                   index, count);
}

static gpuprof_status read_row(const char *function, const gpuprof_report *report,
                               const gp_table *table, size_t index, void *result)
{
    size_t count = gp_table_count(table, report);
    if (index >= count)
        return no_such_row(function, index, count);

    const void *row = gp_table_row(table, report, index);
    if (!table->public_size)
        return gp_deliver(function, result, row, table->row_size);

    char published[GP_LARGEST_STRUCT];
    gp_table_publish(table, report, row, published);
    return gp_deliver(function, result, published, table->public_size);
}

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
    return COUNT(findings.rows);
}

gpuprof_status gpuprof_report_finding(const gpuprof_report *report, size_t index,
                                      gpuprof_finding *finding)
{
    return READ_ROW(findings.rows, finding);
}

size_t gpuprof_report_metric_count(const gpuprof_report *report)
{
    return COUNT(metrics);
}

gpuprof_status gpuprof_report_metric(const gpuprof_report *report, size_t index,
                                     gpuprof_metric *metric)
{
    return READ_ROW(metrics, metric);
}

size_t gpuprof_report_kernel_count(const gpuprof_report *report)
{
    return COUNT(kernels);
}

gpuprof_status gpuprof_report_kernel(const gpuprof_report *report, size_t index,
                                     gpuprof_kernel *kernel)
{
    return READ_ROW(kernels, kernel);
}

size_t gpuprof_report_range_count(const gpuprof_report *report)
{
    return COUNT(ranges);
}

gpuprof_status gpuprof_report_range(const gpuprof_report *report, size_t index,
                                    gpuprof_range *range)
{
    return READ_ROW(ranges, range);
}

size_t gpuprof_report_device_count(const gpuprof_report *report)
{
    return COUNT(devices);
}

gpuprof_status gpuprof_report_device(const gpuprof_report *report, size_t index,
                                     gpuprof_device *device)
{
    return READ_ROW(devices, device);
}

size_t gpuprof_report_setting_count(const gpuprof_report *report)
{
    return COUNT(settings);
}

gpuprof_status gpuprof_report_setting(const gpuprof_report *report, size_t index,
                                      gpuprof_setting *setting)
{
    return READ_ROW(settings, setting);
}

size_t gpuprof_report_hint_count(const gpuprof_report *report)
{
    return COUNT(hints);
}

gpuprof_status gpuprof_report_hint(const gpuprof_report *report, size_t index, gpuprof_hint *hint)
{
    return READ_ROW(hints, hint);
}

gpuprof_status gpuprof_report_kernel_verdict(const gpuprof_report *report, size_t index,
                                             gpuprof_verdict *verdict)
{
    return READ_ROW(verdicts, verdict);
}

size_t gpuprof_report_source_line_count(const gpuprof_report *report)
{
    return COUNT(source_lines);
}

gpuprof_status gpuprof_report_source_line(const gpuprof_report *report, size_t index,
                                          gpuprof_source_line *line)
{
    return READ_ROW(source_lines, line);
}

size_t gpuprof_report_instruction_count(const gpuprof_report *report)
{
    return COUNT(instructions);
}

gpuprof_status gpuprof_report_instruction(const gpuprof_report *report, size_t index,
                                          gpuprof_instruction *instruction)
{
    return READ_ROW(instructions, instruction);
}

size_t gpuprof_report_pc_sampling_count(const gpuprof_report *report)
{
    return COUNT(pc_sampling);
}

gpuprof_status gpuprof_report_pc_sampling(const gpuprof_report *report, size_t index,
                                          gpuprof_pc_sampling *sampling)
{
    return READ_ROW(pc_sampling, sampling);
}

size_t gpuprof_report_launch_count(const gpuprof_report *report)
{
    return COUNT(launches);
}

gpuprof_status gpuprof_report_launch(const gpuprof_report *report, size_t index,
                                     gpuprof_launch *launch)
{
    return READ_ROW(launches, launch);
}

size_t gpuprof_report_transfer_count(const gpuprof_report *report)
{
    return COUNT(transfers);
}

gpuprof_status gpuprof_report_transfer(const gpuprof_report *report, size_t index,
                                       gpuprof_transfer *transfer)
{
    return READ_ROW(transfers, transfer);
}

size_t gpuprof_report_transfer_total_count(const gpuprof_report *report)
{
    return COUNT(transfer_totals);
}

gpuprof_status gpuprof_report_transfer_total(const gpuprof_report *report, size_t index,
                                             gpuprof_transfer_total *total)
{
    return READ_ROW(transfer_totals, total);
}

size_t gpuprof_report_origin_count(const gpuprof_report *report)
{
    return COUNT(call_paths);
}

gpuprof_status gpuprof_report_origin(const gpuprof_report *report, size_t index,
                                     gpuprof_origin *origin)
{
    return READ_ROW(call_paths, origin);
}

size_t gpuprof_report_frame_count(const gpuprof_report *report)
{
    return COUNT(frames);
}

gpuprof_status gpuprof_report_frame(const gpuprof_report *report, size_t index,
                                    gpuprof_frame *frame)
{
    return READ_ROW(frames, frame);
}

size_t gpuprof_report_device_time_count(const gpuprof_report *report)
{
    return COUNT(device_times);
}

gpuprof_status gpuprof_report_device_time(const gpuprof_report *report, size_t index,
                                          gpuprof_device_time *time)
{
    return READ_ROW(device_times, time);
}

size_t gpuprof_report_idle_count(const gpuprof_report *report)
{
    return COUNT(idle);
}

gpuprof_status gpuprof_report_idle(const gpuprof_report *report, size_t index, gpuprof_idle *idle)
{
    return READ_ROW(idle, idle);
}

size_t gpuprof_report_call_count(const gpuprof_report *report)
{
    return COUNT(calls);
}

gpuprof_status gpuprof_report_call(const gpuprof_report *report, size_t index, gpuprof_call *call)
{
    return READ_ROW(calls, call);
}

size_t gpuprof_report_track_count(const gpuprof_report *report)
{
    return COUNT(tracks);
}

gpuprof_status gpuprof_report_track(const gpuprof_report *report, size_t index,
                                    gpuprof_track *track)
{
    return READ_ROW(tracks, track);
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

static gpuprof_status read_value(const char *function, const gpuprof_report *report,
                                 const gp_values *values, size_t row, const char *metric,
                                 gpuprof_value *value)
{
    size_t rows = values->count / report->metrics.count;

    if (row >= rows)
        return no_such_row(function, row, rows);
    return gp_deliver_metric(function, report, gp_report_row(report, values, row), metric, value);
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

gpuprof_status gpuprof_report_wall_rate(const gpuprof_report *report, const char *metric,
                                        gpuprof_value *value)
{
    size_t column;
    gpuprof_status status =
        report ? gp_find_metric(__func__, report, metric, &column) : GP_IS_NULL(report);

    if (status != GPUPROF_OK)
        return status;

    gp_value rate = gp_wall_rate(report, column);
    return gp_deliver_value(__func__, &rate, value);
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
