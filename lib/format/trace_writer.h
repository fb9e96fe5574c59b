/* Begins the events of a Chrome trace, and names each process and thread before its first use. */
#ifndef GP_FORMAT_TRACE_WRITER_H
#define GP_FORMAT_TRACE_WRITER_H

#include "base/json_writer.h"
#include "model/report.h"

/* The real pid would not do: in a container it can be any small number. */
enum {
    GP_HOST_PID = 1
};

typedef struct gp_trace_writer {
    const gpuprof_report *report;
    gp_json_writer *json;
    gp_map named;           /* the processes and threads whose naming event is written */
    uint64_t last_named[2]; /* the last process and the last thread looked up in `named` */
} gp_trace_writer;

/* What all events but the naming ones have. */
typedef struct gp_trace_event {
    const char *category;
    const char *name;
    uint32_t pid;
    uint64_t time_ns;
} gp_trace_event;

/* Opens the array of events as the member `key`. */
gp_trace_writer gp_trace_open(const gpuprof_report *report, gp_json_writer *json, const char *key);
void gp_trace_close(gp_trace_writer *trace);

/* The pid of a device. This may write an event, so none must be open. */
uint32_t gp_trace_device_pid(gp_trace_writer *trace, int32_t ordinal);

/* These leave the event's object open for more members. `tid` is a thread or a stream. */
void gp_trace_begin_event(gp_trace_writer *trace, const gp_trace_event *event, const char *phase);
void gp_trace_begin_slice(gp_trace_writer *trace, const gp_trace_event *event, uint32_t tid,
                          uint64_t duration_ns);

#endif
