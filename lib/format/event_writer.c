#include "format/report_writer.h"

#include <inttypes.h>

#include "format/event.h"
#include "format/fields.h"
#include "format/rows.h"

/* The trace's processes. The real pid would not do: in a container it can be any small number. */
enum {
    HOST_PID = 1,
    FIRST_DEVICE_PID = 100,
};

typedef struct writer {
    const gpuprof_report *report;
    gp_json_writer *json;
    gp_map named; /* the processes and threads that have had their name */
} writer;

static uint32_t pid_of(int32_t device)
{
    return FIRST_DEVICE_PID + (uint32_t)device;
}

static bool needs_name(writer *out, uint32_t pid, uint32_t tid, bool is_thread)
{
    size_t known = out->named.count;

    if (!gp_map_insert(&out->named,
                       1ULL << 63 | (uint64_t)pid << 33 | (uint64_t)tid << 1 | is_thread))
        out->json->text.failed = true;
    return out->named.count > known;
}

/* Clears `name`. */
static void write_name(writer *out, const char *what, uint32_t pid, uint32_t tid, gp_text *name)
{
    gp_json_writer *json = out->json;

    gp_json_object(json, NULL, GP_JSON_INLINE);
    gp_json_string(json, "ph", "M");
    gp_json_string(json, "name", what);
    gp_json_uint(json, "pid", pid);
    gp_json_uint(json, "tid", tid);
    gp_json_object(json, "args", GP_JSON_INLINE);
    gp_json_string(json, "name", gp_text_string(name));
    gp_json_end(json);
    gp_json_end(json);
    json->text.failed |= name->failed;
    gp_text_clear(name);
}

static void name_device(writer *out, int32_t ordinal)
{
    if (!needs_name(out, pid_of(ordinal), 0, false))
        return;

    const gpuprof_device *device = gp_report_device(out->report, ordinal);
    gp_text name = {0};
    gp_text_printf(&name, "GPU %" PRId32, ordinal);
    if (device)
        gp_text_printf(&name, " (%s)", device->name);
    write_name(out, "process_name", pid_of(ordinal), 0, &name);
}

static void name_thread(writer *out, uint32_t pid, uint32_t tid)
{
    if (!needs_name(out, pid, tid, true))
        return;

    gp_text name = {0};
    gp_text_printf(&name, "%s %" PRIu32, pid == HOST_PID ? "thread" : "stream", tid);
    write_name(out, "thread_name", pid, tid, &name);
}

/* The category comes first, because the reader looks for it first. */
static void begin_event(gp_json_writer *json, const char *category, const char *phase,
                        const char *name, uint32_t pid, uint64_t time_ns)
{
    gp_json_object(json, NULL, GP_JSON_INLINE);
    gp_json_string(json, "cat", category);
    gp_json_string(json, "ph", phase);
    gp_json_string(json, "name", name);
    gp_json_uint(json, "pid", pid);
    gp_json_thousandths(json, "ts", time_ns);
}

static void begin_gpu_event(writer *out, const char *category, const char *name,
                            const gp_event *event)
{
    name_device(out, event->device);
    name_thread(out, pid_of(event->device), event->stream);
    begin_event(out->json, category, "X", name, pid_of(event->device), event->start_ns);
    gp_json_thousandths(out->json, "dur", event->duration_ns);
    gp_json_uint(out->json, "tid", event->stream);
}

/* `values` may be NULL. */
static void end_event(writer *out, const gp_fields *fields, const gp_event *event,
                      const gp_value *values)
{
    gp_json_object(out->json, "args", GP_JSON_INLINE);
    gp_fields_write(fields, event, out->json);
    if (values)
        gp_values_write(out->report, values, out->json);
    gp_json_end(out->json);
    gp_json_end(out->json);
}

static void write_launch(writer *out, size_t index)
{
    const gpuprof_report *report = out->report;
    const gp_value *values = gp_report_row(report, &report->launch_values, index);
    double duration_ns = gp_value_settled(values[GP_DURATION]).value;
    gp_event event = gp_event_of_launch(report, index);

    if (duration_ns > 0 && duration_ns < 0x1p63)
        event.duration_ns = (uint64_t)llround(duration_ns);
    begin_gpu_event(out, GP_LAUNCH_CATEGORY, report->kernels.items[event.kernel].name, &event);
    end_event(out, &gp_launch_fields, &event, values);
}

static void write_transfer(writer *out, size_t index)
{
    gp_event event = gp_event_of_transfer(out->report, index);

    begin_gpu_event(out, GP_TRANSFER_CATEGORY, gp_name_of(&gp_transfer_kind_names, event.kind),
                    &event);
    end_event(out, &gp_transfer_fields, &event, NULL);
}

static void write_span(writer *out, size_t index)
{
    gp_json_writer *json = out->json;
    gp_event event = gp_event_of_span(out->report, index);
    const char *name =
        event.range == GP_NO_RANGE ? "" : out->report->ranges.items[event.range].name;

    if (event.thread) {
        name_thread(out, HOST_PID, event.thread);
        begin_event(json, GP_SPAN_CATEGORY, "X", name, HOST_PID, event.start_ns);
        gp_json_thousandths(json, "dur", event.duration_ns);
        gp_json_uint(json, "tid", event.thread);
        end_event(out, &gp_span_fields, &event, NULL);
        return;
    }

    /* Start/end ranges need not nest, as the slices of a thread must. */
    begin_event(json, GP_SPAN_CATEGORY, "b", name, HOST_PID, event.start_ns);
    gp_json_uint(json, "id", index + 1);
    end_event(out, &gp_span_fields, &event, NULL);
    begin_event(json, GP_SPAN_CATEGORY, "e", name, HOST_PID, event.start_ns + event.duration_ns);
    gp_json_uint(json, "id", index + 1);
    gp_json_end(json);
}

static void write_point(writer *out, size_t row, const gp_point *point)
{
    const gp_track *track = &out->report->tracks.items[row];
    gp_json_writer *json = out->json;

    name_device(out, track->device);
    begin_event(json, GP_POINT_CATEGORY, "C", track->name, pid_of(track->device), point->time_ns);
    gp_json_uint(json, "track_row", row); /* not among the arguments, which viewers plot */
    gp_json_object(json, "args", GP_JSON_INLINE);
    if (isfinite(point->value))
        gp_json_double(json, gp_track_key(track), point->value);
    gp_json_end(json);
    gp_json_end(json);
}

void gp_trace_write(const gpuprof_report *report, gp_json_writer *json)
{
    writer out = {.report = report, .json = json};
    gp_text host = {0};

    gp_json_object(json, NULL, GP_JSON_LINES);
    gp_summary_write(report, json, "gpuprof");
    gp_json_array(json, "traceEvents", GP_JSON_LINES);

    gp_text_printf(&host, "Host (pid %" PRId32 ")", report->capture.pid);
    write_name(&out, "process_name", HOST_PID, 0, &host);
    for (size_t i = 0; i < report->spans.count; i++)
        write_span(&out, i);
    for (size_t i = 0; i < report->launches.count; i++)
        write_launch(&out, i);
    for (size_t i = 0; i < report->transfers.count; i++)
        write_transfer(&out, i);
    for (size_t row = 0; row < report->tracks.count; row++) {
        for (size_t i = 0; i < report->tracks.items[row].points.count; i++)
            write_point(&out, row, &report->tracks.items[row].points.items[i]);
    }

    gp_json_end(json);
    gp_json_end(json);
    gp_map_clear(&out.named);
}
