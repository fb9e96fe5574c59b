#include "format/report_reader.h"

#include "format/event.h"
#include "format/row_reader.h"

/* Adding a finding takes time for each one before it. */
enum {
    MAX_FINDINGS = 4096
};

/* Reads a row of the type that `array` holds, by way of `row`, and appends it. */
#define READ_INTO(in, array, fields, row, values) \
    (gp_read_row(in, fields, &(row), values) &&   \
     gp_json_allocated(&(in)->json, gp_array_push(array, row)))

static void read_metric(gp_report_reader *in)
{
    gpuprof_metric metric = {.size = sizeof metric};
    size_t column = in->report->metrics.count;

    if (!READ_INTO(in, &in->report->metrics, &gp_metric_fields, metric, NULL))
        return;

    gp_map_value *slot = gp_map_insert(&in->columns, gp_column_key(metric.name));
    if (gp_json_allocated(&in->json, slot))
        slot->number = column;
    if (in->columns.count == column)
        gp_json_reject(&in->json, "this metric is listed twice");
}

static void read_finding(gp_report_reader *in)
{
    gpuprof_finding finding = {.size = sizeof finding};

    if (in->report->findings.rows.count == MAX_FINDINGS)
        gp_json_reject(&in->json, "it has more than %d findings", MAX_FINDINGS);
    if (gp_read_row(in, &gp_finding_fields, &finding, NULL))
        gp_json_allocated(&in->json, gp_findings_add(&in->report->findings, &finding));
}

static void read_setting(gp_report_reader *in)
{
    gpuprof_setting setting = {.size = sizeof setting};

    (void)READ_INTO(in, &in->report->settings, &gp_setting_fields, setting, NULL);
}

static void read_device(gp_report_reader *in)
{
    gpuprof_device device = {.size = sizeof device};

    (void)READ_INTO(in, &in->report->devices, &gp_device_fields, device, NULL);
}

/* Goes past the object at `object`, from anywhere within it. */
static void leave(gp_json_reader *json, const char *object)
{
    if (json->state == GP_JSON_GOOD)
        json->at = object;
    gp_json_skip(json);
}

static void read_kernel(gp_report_reader *in)
{
    gpuprof_report *report = in->report;
    const char *object = in->json.at;
    gpuprof_kernel kernel = {.size = sizeof kernel};
    gpuprof_verdict verdict = {.size = sizeof verdict};

    if (READ_INTO(in, &report->kernels, &gp_kernel_fields, kernel, &report->kernel_values) &&
        gp_read_member(in, object, "verdict") &&
        READ_INTO(in, &report->verdicts, &gp_verdict_fields, verdict, NULL))
        leave(&in->json, object);
}

static void read_range(gp_report_reader *in)
{
    gpuprof_report *report = in->report;
    gpuprof_range range = {.size = sizeof range};
    int64_t row = (int64_t)report->ranges.count;

    if (READ_INTO(in, &report->ranges, &gp_range_fields, range, &report->range_values) &&
        range.parent >= row)
        gp_json_reject(&in->json, "the parent of this range does not come before it");
}

static void read_hint(gp_report_reader *in)
{
    gpuprof_hint hint = {.size = sizeof hint};

    (void)READ_INTO(in, &in->report->hints, &gp_hint_fields, hint, NULL);
}

static void read_track(gp_report_reader *in)
{
    gp_track track = {0};

    (void)READ_INTO(in, &in->report->tracks, &gp_track_fields, track, NULL);
}

static void read_list(gp_report_reader *in, const char *summary, const char *key,
                      void (*read_item)(gp_report_reader *))
{
    if (gp_read_member(in, summary, key))
        gp_json_enter(&in->json, '[');
    while (gp_json_next_item(&in->json))
        read_item(in);
}

void gp_read_summary(gp_report_reader *in)
{
    static const gp_fields no_fields = {0};
    gpuprof_report *report = in->report;
    const char *summary = in->json.at;

    report->capture.size = sizeof report->capture;
    report->accounting.size = sizeof report->accounting;
    if (gp_read_member(in, summary, "capture"))
        gp_read_row(in, &gp_capture_fields, &report->capture, NULL);
    if (gp_read_member(in, summary, "accounting"))
        gp_read_row(in, &gp_accounting_fields, &report->accounting, NULL);
    read_list(in, summary, "findings", read_finding);
    read_list(in, summary, "settings", read_setting);
    read_list(in, summary, "devices", read_device);

    read_list(in, summary, "metrics", read_metric);
    if (!report->metrics.count || strcmp(report->metrics.items[0].name, "duration_ns") != 0)
        gp_json_reject(&in->json, "the first metric is not duration_ns");
    if (gp_read_member(in, summary, "totals"))
        gp_read_row(in, &no_fields, NULL, &report->total_values);
    read_list(in, summary, "kernels", read_kernel);
    read_list(in, summary, "ranges", read_range);
    read_list(in, summary, "hints", read_hint);
    read_list(in, summary, "tracks", read_track);
    leave(&in->json, summary);
}

static uint64_t read_time(gp_report_reader *in, const char *event)
{
    return gp_read_member(in, event, "ts") ? gp_json_read_thousandths(&in->json) : 0;
}

static void check_row(gp_report_reader *in, const char *key, uint64_t row, size_t count)
{
    if (row >= count)
        gp_json_reject(&in->json, "\"%s\" is %llu, and there are only %zu rows", key,
                       (unsigned long long)row, count);
}

static void read_slice(gp_report_reader *in, const char *object, const gp_fields *fields)
{
    gpuprof_report *report = in->report;
    bool is_launch = fields->kind == GP_EVENT_LAUNCH;
    gp_event event = {.start_ns = read_time(in, object)};

    if (!gp_read_member(in, object, "args") ||
        !gp_read_row(in, fields, &event, is_launch ? &report->launch_values : NULL))
        return;
    if (is_launch)
        check_row(in, "kernel_row", event.kernel, report->kernels.count);
    if (event.range != GP_NO_RANGE)
        check_row(in, "range_row", event.range, report->ranges.count);
    gp_json_allocated(&in->json, gp_event_store(&event, fields->kind, report));
}

static void read_point(gp_report_reader *in, const char *object)
{
    gp_json_reader *json = &in->json;
    gp_point point = {.time_ns = read_time(in, object), .value = (double)NAN};
    uint64_t row = gp_read_member(in, object, "track_row") ? gp_json_read_count(json, SIZE_MAX) : 0;

    check_row(in, "track_row", row, in->report->tracks.count);
    if (!gp_read_member(in, object, "args"))
        return;

    gp_track *track = &in->report->tracks.items[row];
    if (gp_json_find(json, json->at, gp_track_key(track))) {
        point.value = gp_json_read_real(json);
        while (gp_json_next_member(json))
            gp_json_skip(json);
    }
    gp_json_allocated(json, gp_array_push(&track->points, point));
}

static bool has_phase(gp_json_reader *json, const char *object, const char *phase)
{
    return gp_json_find(json, object, "ph") && strcmp(gp_json_read_string(json), phase) == 0;
}

/* Ends after the value of one of the event's members. False for an event that is no row. */
static bool read_event(gp_report_reader *in, const char *object)
{
    gp_json_reader *json = &in->json;

    if (!gp_json_find(json, object, "cat") || gp_json_peek(json) != '"')
        return false;

    const char *category = gp_json_read_string(json);
    if (strcmp(category, GP_LAUNCH_CATEGORY) == 0)
        read_slice(in, object, &gp_launch_fields);
    else if (strcmp(category, GP_TRANSFER_CATEGORY) == 0)
        read_slice(in, object, &gp_transfer_fields);
    else if (strcmp(category, GP_POINT_CATEGORY) == 0)
        read_point(in, object);
    else if (strcmp(category, GP_SPAN_CATEGORY) == 0 && !has_phase(json, object, "e"))
        read_slice(in, object, &gp_span_fields);
    else
        return false;
    return true;
}

void gp_read_events(gp_report_reader *in)
{
    gp_json_reader *json = &in->json;

    gp_json_enter(json, '[');
    while (gp_json_next_item(json)) {
        const char *object = json->at;

        if (!read_event(in, object)) {
            leave(json, object);
            continue;
        }
        while (gp_json_next_member(json))
            gp_json_skip(json);
    }
}
