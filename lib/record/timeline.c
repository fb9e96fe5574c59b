#include "record/timeline.h"

enum {
    MOST_WAITING = 1 << 17
};

static void add_pace(const gp_timeline *self, const gp_interval *kernel, gp_slice *slice)
{
    uint64_t busy_until_ns = self->devices[kernel->device].busy_until_ns;
    uint64_t gap_ns = kernel->start_ns > busy_until_ns ? kernel->start_ns - busy_until_ns : 0;

    /* The nodes of a graph do not wait for the host. After our pause, any launch would be late. */
    bool is_launch_gap = gap_ns < GP_LONG_GAP_NS && !kernel->is_in_graph &&
                         !self->devices[kernel->device].was_paused;

    gp_pace_add(&slice->origins.items[kernel->work.origin].pace,
                &(gp_pace){(double)(kernel->end_ns - kernel->start_ns),
                           is_launch_gap ? (double)gap_ns : 0, 1});
}

static void occupy(gp_timeline *self, size_t device, const gp_interval *interval, gp_slice *slice)
{
    uint64_t duration_ns = interval->end_ns - interval->start_ns;
    gp_busy_period period = {
        .start_ns = interval->start_ns,
        .end_ns = interval->end_ns,
        .work_ns = interval->is_pause ? 0 : duration_ns,
        .paused_ns = interval->is_pause ? duration_ns : 0,
        .first_work_ns = interval->is_pause ? UINT64_MAX : interval->start_ns,
        .first_work = interval->work,
    };

    (void)gp_busy_time_add(&slice->busy.items[device], &period);
    if (interval->work.kernel != GP_NO_KERNEL) {
        add_pace(self, interval, slice);

        /* A kernel that was queued before the pause may start within it. */
        self->devices[device].was_paused &= interval->end_ns < self->devices[device].busy_until_ns;
    }
    self->devices[device].was_paused |= interval->is_pause;
    self->devices[device].busy_until_ns =
        GP_MAX(self->devices[device].busy_until_ns, interval->end_ns);
}

static void add_host_call(gp_timeline *self, const gp_interval *call, gp_slice *slice)
{
    for (size_t device = 0; device < self->device_count; device++) {
        if (!call->is_pause)
            gp_busy_time_synchronize(&slice->busy.items[device], call->end_ns);
        else if (self->devices[device].has_had_work)
            occupy(self, device, call, slice);
    }
}

static int compare_intervals(const void *a, const void *b)
{
    return GP_COMPARE(((const gp_interval *)a)->start_ns, ((const gp_interval *)b)->start_ns);
}

/* Moves the `count` earliest intervals to the slice. */
static void sweep(gp_timeline *self, size_t count, gp_slice *slice)
{
    gp_interval *waiting = self->waiting.items;
    bool has_room = gp_array_fill(&slice->busy, self->device_count);

    gp_array_sort(&self->waiting, compare_intervals);
    for (size_t i = 0; has_room && i < count; i++) {
        if (waiting[i].is_on_host)
            add_host_call(self, &waiting[i], slice);
        else
            occupy(self, waiting[i].device, &waiting[i], slice);
    }
    for (size_t device = 0; device < slice->busy.count; device++)
        gp_busy_time_tidy(&slice->busy.items[device]);

    self->waiting.count -= count;
    memmove(waiting, waiting + count, self->waiting.count * sizeof *waiting);
}

void gp_timeline_add(gp_timeline *timeline, const gp_record *record, gp_slice *slice)
{
    gp_interval interval = {
        .start_ns = record->start_ns,
        .end_ns = gp_record_end_ns(record),
        .work = {record->kind == GP_RECORD_KERNEL ? record->kernel : GP_NO_KERNEL, record->origin},
        .device = (uint8_t)record->device,
        .is_pause = record->is_ours,
        .is_on_host = record->kind == GP_RECORD_HOST_CALL,
        .is_in_graph = record->graph != 0,
    };

    if (!interval.is_on_host) {
        if (record->device < 0 || record->device >= GP_MAX_DEVICES)
            return;
        timeline->devices[interval.device].has_had_work = true;
        timeline->device_count = GP_MAX(timeline->device_count, (size_t)interval.device + 1);
    }
    if (gp_array_push(&timeline->waiting, interval) && timeline->waiting.count == MOST_WAITING)
        sweep(timeline, MOST_WAITING / 2, slice);
}

void gp_timeline_reserve(gp_timeline *timeline, size_t count)
{
    (void)gp_array_reserve(&timeline->waiting,
                           GP_MIN(count, MOST_WAITING - timeline->waiting.count));
}

void gp_timeline_flush(gp_timeline *timeline, gp_slice *slice)
{
    if (timeline->waiting.count)
        sweep(timeline, timeline->waiting.count, slice);
}

void gp_timeline_clear(gp_timeline *timeline)
{
    gp_array_clear(&timeline->waiting);
}
