#include "format/trace_writer.h"

#include <inttypes.h>

#include "format/rows.h"

enum {
    FIRST_DEVICE_PID = 100
};

static bool needs_name(gp_trace_writer *trace, uint32_t pid, uint32_t tid, bool is_thread)
{
    uint64_t key = 1ULL << 63 | (uint64_t)pid << 33 | (uint64_t)tid << 1 | is_thread;
    size_t known = trace->named.count;

    if (key == trace->last_named[is_thread])
        return false;
    trace->last_named[is_thread] = key;
    if (!gp_map_insert(&trace->named, key))
        trace->json->text.failed = true;
    return trace->named.count > known;
}

/* Writes the event that names a process or a thread, and clears `name`. */
static void write_name(gp_trace_writer *trace, const char *what, uint32_t pid, uint32_t tid,
                       gp_text *name)
{
    gp_json_writer *json = trace->json;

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

static void name_thread(gp_trace_writer *trace, uint32_t pid, uint32_t tid)
{
    if (!needs_name(trace, pid, tid, true))
        return;

    gp_text name = {0};
    gp_text_printf(&name, "%s %" PRIu32, pid == GP_HOST_PID ? "thread" : "stream", tid);
    write_name(trace, "thread_name", pid, tid, &name);
}

gp_trace_writer gp_trace_open(const gpuprof_report *report, gp_json_writer *json, const char *key)
{
    gp_trace_writer trace = {.report = report, .json = json};
    gp_text host = {0};

    gp_json_array(json, key, GP_JSON_LINES);
    gp_text_printf(&host, "Host (pid %" PRId32 ")", report->capture.pid);
    write_name(&trace, "process_name", GP_HOST_PID, 0, &host);
    return trace;
}

void gp_trace_close(gp_trace_writer *trace)
{
    gp_json_end(trace->json);
    gp_map_clear(&trace->named);
}

uint32_t gp_trace_device_pid(gp_trace_writer *trace, int32_t ordinal)
{
    uint32_t pid = FIRST_DEVICE_PID + (uint32_t)ordinal;

    if (!needs_name(trace, pid, 0, false))
        return pid;

    const gpuprof_device *device = gp_report_device(trace->report, ordinal);
    gp_text name = {0};
    gp_text_printf(&name, "GPU %" PRId32, ordinal);
    if (device)
        gp_text_printf(&name, " (%s)", device->name);
    write_name(trace, "process_name", pid, 0, &name);
    return pid;
}

/* The category comes first, because the reader looks for it first. */
void gp_trace_begin_event(gp_trace_writer *trace, const gp_trace_event *event, const char *phase)
{
    gp_json_writer *json = trace->json;

    gp_json_object(json, NULL, GP_JSON_INLINE);
    gp_json_string(json, "cat", event->category);
    gp_json_string(json, "ph", phase);
    gp_json_string(json, "name", event->name);
    gp_json_uint(json, "pid", event->pid);
    gp_json_thousandths(json, "ts", event->time_ns);
}

void gp_trace_begin_slice(gp_trace_writer *trace, const gp_trace_event *event, uint32_t tid,
                          uint64_t duration_ns)
{
    name_thread(trace, event->pid, tid);
    gp_trace_begin_event(trace, event, "X");
    gp_json_thousandths(trace->json, "dur", duration_ns);
    gp_json_uint(trace->json, "tid", tid);
}
