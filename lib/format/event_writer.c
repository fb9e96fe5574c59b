/*
 * Writes the rows of a report that are saved as the events of a Chrome trace, and what is derived
 * from them for viewers alone: readable names, arrows, and ranges on the GPU's tracks.
 */
#include "format/flows.h"
#include "format/gpu_ranges.h"
#include "format/report_writer.h"
#include "format/rows.h"
#include "format/slice_names.h"
#include "format/trace_writer.h"

typedef struct writer {
    const gpuprof_report *report;
    gp_json_writer *json;
    gp_trace_writer trace;

    bool has_derived; /* the next three are filled */
    gp_slice_names names;
    gp_flows flows;
    gp_stream_slices slices;
} writer;

/* One row of a table, and that table's field for each gp_event_role. */
typedef struct event {
    const gp_table *table;
    const gp_field *roles[GP_EVENT_ROLES];
    size_t index;
    const void *row;
} event;

static const void *member_of(const writer *out, const event *at, gp_event_role role)
{
    return gp_field_find(at->roles[role], out->report, at->row);
}

/* 0 if the table has no field with that role. */
static uint64_t number_of(const writer *out, const event *at, gp_event_role role)
{
    return at->roles[role] ? gp_field_get(at->roles[role], member_of(out, at, role), 0) : 0;
}

static int32_t device_of(const writer *out, const event *at)
{
    const gp_field *field = at->roles[GP_EVENT_DEVICE];
    const void *member = member_of(out, at, GP_EVENT_DEVICE);

    return gp_field_is_blank(field, member) ? -1 : (int32_t)gp_field_get(field, member, 0);
}

static uint64_t duration_of(const writer *out, const event *at)
{
    const gp_values *values = gp_table_values(at->table, out->report);

    if (out->has_derived && at->table->rows == GP_ROWS(launches))
        return out->slices.launch_ns[at->index];
    if (out->has_derived && at->table->rows == GP_ROWS(transfers))
        return out->slices.transfer_ns[at->index];
    return values ? gp_drawn_duration(out->report, values, at->index)
                  : number_of(out, at, GP_EVENT_DURATION);
}

static const char *name_of(const writer *out, const event *at)
{
    if (out->has_derived && at->table->rows == GP_ROWS(launches))
        return gp_slice_name_of_launch(&out->names, at->row);
    if (out->has_derived && at->table->rows == GP_ROWS(transfers))
        return gp_slice_name_of_transfer(at->row);
    return gp_field_string(at->roles[GP_EVENT_NAME], member_of(out, at, GP_EVENT_NAME));
}

/* 0 if no arrow starts or ends at the row. */
static uint32_t flow_of(const writer *out, const event *at)
{
    if (!out->has_derived)
        return 0;
    switch (at->table->rows) {
    case GP_ROWS(launches):
        return out->flows.of_launches[at->index];
    case GP_ROWS(transfers):
        return out->flows.of_transfers[at->index];
    case GP_ROWS(calls):
        return out->flows.of_calls[at->index];
    default:
        return 0;
    }
}

/*
 * An arrow is two members of the slices at its ends. Events of its own, with the phases "s" and
 * "f", would take three times the bytes, and could not lead from one slice to many.
 */
static void write_flow(gp_json_writer *json, uint32_t flow, bool is_end)
{
    if (!flow)
        return;
    gp_json_uint(json, "bind_id", flow);
    gp_json_bool(json, is_end ? "flow_in" : "flow_out", true);
}

static void write_event(writer *out, const event *at)
{
    gp_json_writer *json = out->json;
    bool is_on_device = at->roles[GP_EVENT_DEVICE];
    uint32_t pid =
        is_on_device ? gp_trace_device_pid(&out->trace, device_of(out, at)) : GP_HOST_PID;
    uint32_t tid = (uint32_t)number_of(out, at, GP_EVENT_THREAD);
    gp_trace_event head = {at->table->key, name_of(out, at), pid,
                           number_of(out, at, GP_EVENT_START)};

    if (is_on_device || tid) {
        gp_trace_begin_slice(&out->trace, &head, tid, duration_of(out, at));
        write_flow(json, flow_of(out, at), is_on_device);
        gp_write_row(out->report, at->table, at->index, json, "args");
        gp_json_end(json);
        return;
    }

    /* A start/end range has no thread. It is a pair of events, which unlike "X" need not nest. */
    gp_trace_begin_event(&out->trace, &head, "b");
    gp_json_uint(json, "id", at->index + 1);
    gp_write_row(out->report, at->table, at->index, json, "args");
    gp_json_end(json);
    head.time_ns += duration_of(out, at);
    gp_trace_begin_event(&out->trace, &head, "e");
    gp_json_uint(json, "id", at->index + 1);
    gp_json_end(json);
}

static void write_table(writer *out, const gp_table *table)
{
    event at = {.table = table};

    for (gp_event_role role = GP_EVENT_NAME; role < GP_EVENT_ROLES; role++)
        at.roles[role] = gp_fields_with_role(&table->fields, role);
    for (size_t count = gp_table_count(table, out->report); at.index < count; at.index++) {
        at.row = gp_table_row(table, out->report, at.index);
        write_event(out, &at);
    }
}

static void write_gpu_ranges(writer *out)
{
    gp_gpu_ranges ranges = {0};

    if (!gp_gpu_ranges_find(&ranges, out->report, &out->slices))
        out->json->text.failed = true;
    for (size_t i = 0; i < ranges.count; i++) {
        const gp_gpu_range *each = &ranges.items[i];
        gp_trace_event head = {"gpu_range", out->report->ranges.items[each->range].name,
                               gp_trace_device_pid(&out->trace, each->device), each->start_ns};

        gp_trace_begin_slice(&out->trace, &head, each->stream, each->end_ns - each->start_ns);
        gp_json_end(out->json);
    }
    gp_array_clear(&ranges);
}

/* Only the start of such a call is known, so its slice has no length. */
static void write_issue(writer *out, const gp_issue *issue)
{
    gp_trace_event head = {"issue", issue->name, GP_HOST_PID, issue->work->issue_ns};

    gp_trace_begin_slice(&out->trace, &head, issue->work->thread, 0);
    write_flow(out->json, issue->flow, false);
    gp_json_end(out->json);
}

static void write_point(writer *out, size_t row, const gp_point *point)
{
    const gp_track *track = &out->report->tracks.items[row];
    gp_json_writer *json = out->json;
    gp_trace_event head = {GP_POINT_CATEGORY, track->name,
                           gp_trace_device_pid(&out->trace, track->device), point->time_ns};

    gp_trace_begin_event(&out->trace, &head, "C");
    gp_json_uint(json, "track_row", row); /* not among the arguments, which viewers plot */
    gp_json_object(json, "args", GP_JSON_INLINE);
    if (isfinite(point->value))
        gp_json_double(json, gp_track_key(track), point->value);
    gp_json_end(json);
    gp_json_end(json);
}

void gp_write_events(const gpuprof_report *report, gp_json_writer *json, const char *key)
{
    writer out = {.report = report, .json = json, .trace = gp_trace_open(report, json, key)};

    /* A report that 1.0 made is saved with the events that it had. */
    if (!gp_report_predates_origins(report)) {
        out.has_derived = gp_slice_names_make(&out.names, report) &&
                          gp_flows_find(&out.flows, report) &&
                          gp_stream_slices_make(&out.slices, report);
        json->text.failed |= !out.has_derived;
    }
    for (const gp_table *table = gp_schema; table < gp_schema + gp_schema_count; table++) {
        /* Of two slices with the same times, viewers put the earlier in the file outside. */
        if (out.has_derived && table->rows == GP_ROWS(launches))
            write_gpu_ranges(&out);
        if (table->layout == GP_TABLE_EVENTS)
            write_table(&out, table);
    }
    for (size_t i = 0; i < out.flows.issues.count; i++)
        write_issue(&out, &out.flows.issues.items[i]);
    for (size_t row = 0; row < report->tracks.count; row++) {
        for (size_t i = 0; i < report->tracks.items[row].points.count; i++)
            write_point(&out, row, &report->tracks.items[row].points.items[i]);
    }
    gp_trace_close(&out.trace);
    gp_slice_names_clear(&out.names);
    gp_flows_clear(&out.flows);
    gp_stream_slices_clear(&out.slices);
}
