/* A launch, a transfer or a span, as a trace spells it. */
#ifndef GP_FORMAT_EVENT_H
#define GP_FORMAT_EVENT_H

#include "model/report.h"

enum {
    GP_EVENT_LAUNCH = 1,
    GP_EVENT_TRANSFER = 2,
    GP_EVENT_SPAN = 4,
};

/* The trace's category for each kind. */
#define GP_LAUNCH_CATEGORY "kernel"
#define GP_TRANSFER_CATEGORY "transfer"
#define GP_SPAN_CATEGORY "range"
#define GP_POINT_CATEGORY "track"

/* One struct serves every kind, so that one table spells the fields that they share. */
typedef struct gp_event {
    const char *range_path; /* for people; the reader goes by `range` */
    uint64_t start_ns;
    uint64_t duration_ns;
    uint64_t order;
    uint64_t bytes;
    gp_shape shape;
    uint32_t kernel;
    uint32_t range;
    uint32_t stream;
    uint32_t graph;
    uint32_t thread;
    uint32_t kind; /* gp_transfer_kind */
    int32_t device;
} gp_event;

gp_event gp_event_of_launch(const gpuprof_report *report, size_t index);
gp_event gp_event_of_transfer(const gpuprof_report *report, size_t index);
gp_event gp_event_of_span(const gpuprof_report *report, size_t index);

/* Appends the event as a row of the given kind. False when out of memory. */
bool gp_event_store(const gp_event *event, unsigned kind, gpuprof_report *report);

/* The key of the value in a track's events. Viewers add it to the name, so it is the unit. */
const char *gp_track_key(const gp_track *track);

#endif
