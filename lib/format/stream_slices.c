#include "format/stream_slices.h"

#include "format/rows.h"

static int compare(const void *left, const void *right)
{
    const gp_stream_slice *a = left;
    const gp_stream_slice *b = right;

    if (a->device != b->device)
        return GP_COMPARE(a->device, b->device);
    if (a->record->stream != b->record->stream)
        return GP_COMPARE(a->record->stream, b->record->stream);
    if (a->record->start_ns != b->record->start_ns)
        return GP_COMPARE(a->record->start_ns, b->record->start_ns);
    if (a->end_ns != b->end_ns)
        return GP_COMPARE(b->end_ns, a->end_ns);
    return a->is_launch != b->is_launch ? GP_COMPARE(b->is_launch, a->is_launch)
                                        : GP_COMPARE(a->record, b->record);
}

static bool list_slices(gp_stream_slices *slices, const gpuprof_report *report)
{
    if (!gp_array_reserve(&slices->sorted, report->launches.count + report->transfers.count))
        return false;
    for (size_t row = 0; row < report->launches.count; row++) {
        const gp_record *launch = &report->launches.items[row];
        uint64_t end_ns = launch->start_ns + gp_drawn_duration(report, &report->launch_values, row);

        slices->sorted.items[slices->sorted.count++] =
            (gp_stream_slice){launch, end_ns, report->kernels.items[launch->kernel].device, true};
    }
    for (size_t row = 0; row < report->transfers.count; row++) {
        const gp_record *transfer = &report->transfers.items[row];

        slices->sorted.items[slices->sorted.count++] =
            (gp_stream_slice){transfer, gp_record_end_ns(transfer), transfer->device, false};
    }
    gp_array_sort(&slices->sorted, compare);
    return true;
}

/* A slice that lies wholly within another is no trouble to viewers, and cuts nothing short. */
static bool cut_overlaps(gp_stream_slices *slices)
{
    GP_ARRAY(gp_stream_slice *) open = {0}; /* each lies within the one before */
    bool has_room = true;

    for (size_t i = 0; i < slices->sorted.count && has_room; i++) {
        gp_stream_slice *next = &slices->sorted.items[i];

        if (i && !gp_stream_slices_share_track(next - 1, next))
            open.count = 0;
        while (open.count && open.items[open.count - 1]->end_ns < next->end_ns) {
            gp_stream_slice *earlier = open.items[--open.count];
            earlier->end_ns = GP_MIN(earlier->end_ns, next->record->start_ns);
        }
        has_room = gp_array_push(&open, next);
    }
    gp_array_clear(&open);
    return has_room;
}

bool gp_stream_slices_make(gp_stream_slices *slices, const gpuprof_report *report)
{
    slices->launch_ns = calloc(report->launches.count + 1, sizeof *slices->launch_ns);
    slices->transfer_ns = calloc(report->transfers.count + 1, sizeof *slices->transfer_ns);
    if (!slices->launch_ns || !slices->transfer_ns || !list_slices(slices, report) ||
        !cut_overlaps(slices))
        return false;

    for (size_t i = 0; i < slices->sorted.count; i++) {
        const gp_stream_slice *each = &slices->sorted.items[i];
        uint64_t length_ns = each->end_ns - each->record->start_ns;

        if (each->is_launch)
            slices->launch_ns[each->record - report->launches.items] = length_ns;
        else
            slices->transfer_ns[each->record - report->transfers.items] = length_ns;
    }
    return true;
}

void gp_stream_slices_clear(gp_stream_slices *slices)
{
    gp_array_clear(&slices->sorted);
    free(slices->launch_ns);
    free(slices->transfer_ns);
    *slices = (gp_stream_slices){0};
}
