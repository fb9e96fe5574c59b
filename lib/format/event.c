#include "format/event.h"

gp_event gp_event_of_launch(const gpuprof_report *report, size_t index)
{
    const gp_record *launch = &report->launches.items[index];

    return (gp_event){
        .range_path = gp_report_range_path(report, gp_report_range_of(report, launch)),
        .start_ns = launch->start_ns,
        .order = launch->order,
        .shape = *launch->shape,
        .kernel = launch->kernel,
        .range = gp_report_range_of(report, launch),
        .stream = launch->stream,
        .graph = launch->graph,
        .device = report->kernels.items[launch->kernel].device,
    };
}

gp_event gp_event_of_transfer(const gpuprof_report *report, size_t index)
{
    const gp_record *transfer = &report->transfers.items[index];

    return (gp_event){
        .range_path = gp_report_range_path(report, gp_report_range_of(report, transfer)),
        .start_ns = transfer->start_ns,
        .duration_ns = transfer->duration_ns,
        .order = transfer->order,
        .bytes = transfer->bytes,
        .range = gp_report_range_of(report, transfer),
        .stream = transfer->stream,
        .kind = transfer->transfer_kind,
        .device = transfer->device,
    };
}

gp_event gp_event_of_span(const gpuprof_report *report, size_t index)
{
    const gp_span *span = &report->spans.items[index];

    return (gp_event){
        .range_path = gp_report_range_path(report, span->range),
        .start_ns = span->start_ns,
        .duration_ns = span->duration_ns,
        .range = span->range,
        .thread = span->thread,
    };
}

bool gp_event_store(const gp_event *event, unsigned kind, gpuprof_report *report)
{
    uint32_t origin = GP_NO_ORIGIN;

    if (kind != GP_EVENT_SPAN &&
        !gp_origins_intern(&report->origins, &(gp_origin){event->range}, &origin))
        return false;
    if (kind == GP_EVENT_LAUNCH) {
        gp_record launch = {
            .start_ns = event->start_ns,
            .order = event->order,
            .shape = gp_shapes_intern(&report->shapes, &event->shape),
            .kernel = event->kernel,
            .origin = origin,
            .stream = event->stream,
            .graph = event->graph,
        };
        return launch.shape && gp_array_push(&report->launches, launch);
    }
    if (kind == GP_EVENT_TRANSFER) {
        gp_record transfer = {
            .start_ns = event->start_ns,
            .duration_ns = event->duration_ns,
            .order = event->order,
            .bytes = event->bytes,
            .origin = origin,
            .stream = event->stream,
            .device = (int16_t)event->device,
            .kind = GP_RECORD_TRANSFER,
            .transfer_kind = (gp_transfer_kind)GP_MIN(event->kind, GP_TRANSFER_OTHER),
        };
        return gp_array_push(&report->transfers, transfer);
    }
    gp_span span = {
        .start_ns = event->start_ns,
        .duration_ns = event->duration_ns,
        .range = event->range,
        .thread = event->thread,
    };
    return gp_array_push(&report->spans, span);
}

const char *gp_track_key(const gp_track *track)
{
    return *track->unit ? track->unit : "value";
}
