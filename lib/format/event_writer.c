/* Writes the rows of a report that are saved as the events of a Chrome trace. */
#include <inttypes.h>

#include "format/report_writer.h"
#include "format/rows.h"

/* The trace's processes. The real pid would not do: in a container it can be any small number. */
enum {
    HOST_PID = 1,
    FIRST_DEVICE_PID = 100,
};

typedef struct writer {
    const gpuprof_report *report;
    gp_json_writer *json;
    gp_map named;           /* the processes and threads whose naming event is written */
    uint64_t last_named[2]; /* the last process and the last thread looked up in `named` */
} writer;

static uint32_t pid_of(int32_t device)
{
    return FIRST_DEVICE_PID + (uint32_t)device;
}

static bool needs_name(writer *out, uint32_t pid, uint32_t tid, bool is_thread)
{
    uint64_t key = 1ULL << 63 | (uint64_t)pid << 33 | (uint64_t)tid << 1 | is_thread;
    size_t known = out->named.count;

    if (key == out->last_named[is_thread])
        return false;
    out->last_named[is_thread] = key;
    if (!gp_map_insert(&out->named, key))
        out->json->text.failed = true;
    return out->named.count > known;
}

/* Writes the event that names a process or a thread, and clears `name`. */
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

/* Viewers need a "dur", so a missing duration is drawn as 0. The "args" say that it is missing. */
static uint64_t duration_of(const writer *out, const event *at)
{
    const gp_values *values = gp_table_values(at->table, out->report);
    if (!values)
        return number_of(out, at, GP_EVENT_DURATION);

    double ns = gp_value_settled(gp_report_row(out->report, values, at->index)[GP_DURATION]).value;
    return ns > 0 && ns < 0x1p63 ? (uint64_t)llround(ns) : 0;
}

static void write_event(writer *out, const event *at)
{
    gp_json_writer *json = out->json;
    const char *category = at->table->key;
    const char *name = gp_field_string(at->roles[GP_EVENT_NAME], member_of(out, at, GP_EVENT_NAME));
    uint64_t start_ns = number_of(out, at, GP_EVENT_START);
    uint32_t tid = (uint32_t)number_of(out, at, GP_EVENT_THREAD);
    uint32_t pid = HOST_PID;

    if (at->roles[GP_EVENT_DEVICE]) {
        int32_t device = device_of(out, at);
        name_device(out, device);
        pid = pid_of(device);
    }
    if (at->roles[GP_EVENT_DEVICE] || tid) {
        name_thread(out, pid, tid);
        begin_event(json, category, "X", name, pid, start_ns);
        gp_json_thousandths(json, "dur", duration_of(out, at));
        gp_json_uint(json, "tid", tid);
        gp_write_row(out->report, at->table, at->index, json, "args");
        gp_json_end(json);
        return;
    }

    /* A start/end range has no thread. It is a pair of events, which unlike "X" need not nest. */
    begin_event(json, category, "b", name, pid, start_ns);
    gp_json_uint(json, "id", at->index + 1);
    gp_write_row(out->report, at->table, at->index, json, "args");
    gp_json_end(json);
    begin_event(json, category, "e", name, pid, start_ns + duration_of(out, at));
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

void gp_write_events(const gpuprof_report *report, gp_json_writer *json, const char *key)
{
    writer out = {.report = report, .json = json};
    gp_text host = {0};

    gp_json_array(json, key, GP_JSON_LINES);
    gp_text_printf(&host, "Host (pid %" PRId32 ")", report->capture.pid);
    write_name(&out, "process_name", HOST_PID, 0, &host);
    for (const gp_table *table = gp_schema; table < gp_schema + gp_schema_count; table++) {
        if (table->layout == GP_TABLE_EVENTS)
            write_table(&out, table);
    }
    for (size_t row = 0; row < report->tracks.count; row++) {
        for (size_t i = 0; i < report->tracks.items[row].points.count; i++)
            write_point(&out, row, &report->tracks.items[row].points.items[i]);
    }
    gp_json_end(json);
    gp_map_clear(&out.named);
}
