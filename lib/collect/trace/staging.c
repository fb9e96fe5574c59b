#include "collect/trace/staging.h"

#include "base/clock.h"

static void record_launch(const gp_staging *self, const gp_staged *staged)
{
    const gp_entry *launch = &staged->entry;
    const gp_record *record = &launch->record;
    gp_decision decision = gp_recorder_decide(self->recorder, launch);

    if (decision != GP_SELECTED) {
        gp_recorder_reject(self->recorder, launch, decision);
    } else if (!record->is_timed) {
        gp_recorder_lose(self->recorder, launch,
                         record->is_patched ? GP_LOSS_PATCHED : GP_LOSS_NO_TIMESTAMP);
    } else {
        gp_reading reading = {.duration_ns = (double)record->duration_ns,
                              .reason = GPUPROF_REASON_NO_COUNTERS,
                              .is_dependent = record->is_dependent};
        uint32_t group = 0;
        const gp_plan *plan =
            self->join.read ? self->join.read(self->join.data, staged, &reading, &group) : NULL;

        if (group)
            gp_recorder_defer(self->recorder, launch, group, reading);
        else
            gp_recorder_measure(self->recorder, launch, plan, reading);
    }
}

static int compare_staged(const void *left, const void *right)
{
    return gp_record_compare(&((const gp_staged *)left)->entry.record,
                             &((const gp_staged *)right)->entry.record);
}

void gp_staging_settle(gp_staging *staging, size_t most, uint64_t horizon_ns)
{
    gp_staged *staged = staging->records.items;
    size_t count = staging->records.count;
    size_t settled = 0;

    gp_array_sort(&staging->records, compare_staged);
    gp_recorder_reserve(staging->recorder, GP_MIN(count, most));
    for (size_t i = 0; staging->join.mark && i < count; i++)
        staging->join.mark(staging->join.data, &staged[i]);
    for (; settled < GP_MIN(count, most); settled++) {
        const gp_entry *entry = &staged[settled].entry;

        if (entry->record.is_timed && gp_record_end_ns(&entry->record) > horizon_ns)
            break;
        if (entry->record.kind == GP_RECORD_TRANSFER)
            gp_recorder_add_transfer(staging->recorder, &entry->record);
        else if (!entry->record.is_ours)
            record_launch(staging, &staged[settled]);
    }
    staging->records.count -= settled;
    if (settled)
        memmove(staged, staged + settled, staging->records.count * sizeof *staged);
}

/* The record of work that has not ended, by its index, and when that work likely began. */
typedef struct stream_tail {
    size_t unfinished; /* plus 1, or 0 */
    uint64_t since_ns;
} stream_tail;

/*
 * Stop does not wait for work that was not selected, yet that work keeps the device busy and shares
 * the last samples. It has no times, so it is taken to run from its launch, from the end of its
 * stream's last work, or from the start of the work that was issued before it.
 */
void gp_staging_mark_unfinished(gp_staging *staging)
{
    GP_ARRAY(stream_tail) tails = {0};
    gp_map by_stream = {0};
    uint64_t latest_start_ns = 0;

    gp_array_sort(&staging->records, compare_staged);
    for (size_t i = 0; i < staging->records.count; i++) {
        const gp_record *record = &staging->records.items[i].entry.record;
        gp_map_value *known = gp_map_insert(&by_stream, (uint64_t)record->stream + 1);
        if (!known || !gp_array_fill(&tails, by_stream.count) || !tails.items)
            break;

        known->number = known->number ? known->number : tails.count;
        stream_tail *tail = &tails.items[known->number - 1];
        if (record->is_timed) {
            *tail = (stream_tail){0, gp_record_end_ns(record)};
            latest_start_ns = record->start_ns;
        } else if (!tail->unfinished && !record->is_patched) {
            *tail = (stream_tail){
                i + 1, GP_MAX(GP_MAX(tail->since_ns, latest_start_ns), record->issue_ns)};
        }
    }
    for (size_t i = 0; tails.items && i < tails.count; i++) {
        if (!tails.items[i].unfinished)
            continue;
        gp_staged running = staging->records.items[tails.items[i].unfinished - 1];
        running.entry.record.start_ns = tails.items[i].since_ns;
        running.entry.record.duration_ns = gp_clock_now() - tails.items[i].since_ns;
        running.entry.record.is_timed = true;
        gp_recorder_add_unfinished(staging->recorder, &running.entry.record);
        if (staging->join.mark)
            staging->join.mark(staging->join.data, &running);
    }
    gp_array_clear(&tails);
    gp_map_clear(&by_stream);
}
