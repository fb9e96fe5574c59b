/*
 * Launches and transfers as the track of their stream shows them.
 *
 * By the GPU's timestamps, neighbours in a stream often overlap by a fraction of a microsecond.
 * Perfetto 52 drops a slice that begins within another and ends after it. So the earlier slice is
 * drawn only until the later one begins.
 */
#ifndef GP_FORMAT_STREAM_SLICES_H
#define GP_FORMAT_STREAM_SLICES_H

#include "model/report.h"

typedef struct gp_stream_slice {
    const gp_record *record;
    uint64_t end_ns;
    int32_t device;
    bool is_launch;
} gp_stream_slice;

typedef struct gp_stream_slices {
    GP_ARRAY(gp_stream_slice) sorted; /* by device, stream and start; the longer first */

    /* For each row of that table, the length of its slice. */
    uint64_t *launch_ns;
    uint64_t *transfer_ns;
} gp_stream_slices;

/* `slices` is all zero. False when out of memory. Clear it either way. */
bool gp_stream_slices_make(gp_stream_slices *slices, const gpuprof_report *report);
void gp_stream_slices_clear(gp_stream_slices *slices);

static inline bool gp_stream_slices_share_track(const gp_stream_slice *a, const gp_stream_slice *b)
{
    return a->device == b->device && a->record->stream == b->record->stream;
}

#endif
