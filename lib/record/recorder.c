#include "record/recorder.h"

#include <stdatomic.h>

#include "base/spinlock.h"
#include "base/thread.h"
#include "metrics/extrapolation.h"
#include "record/numbering.h"

struct gp_recorder {
    gp_recorder_spec spec;
    bool has_filters;
    atomic_bool first_step_done;
    /* Since the last cut. Counting never waits for the lock. */
    _Atomic uint64_t tallies[GP_TALLIES];

    gp_range_log range_log;      /* under the lock of lib/ranges */
    gp_range_census at_last_cut; /* for the thread that cuts */

    gp_spinlock lock; /* for all below; exact mode takes it twice for every launch */
    gp_selector *selector;
    gp_numbering numbering;
    gp_cuda_error first_error;

    uint64_t start_ns;
    bool may_be_busy; /* with work from before the start; until the first record has come */
    gp_slice slice;
    uint64_t selected_until_ns; /* when the last selected launch ended */
    gp_term *terms;             /* of the launch that is being added */
};

static const gpuprof_reason reason_of_loss[GP_LOSSES] = {
    [GP_LOSS_NO_RECORD] = GPUPROF_REASON_LOST,
    [GP_LOSS_NO_TIMESTAMP] = GPUPROF_REASON_LOST,
    [GP_LOSS_COUNTERS] = GPUPROF_REASON_LOST,
    [GP_LOSS_MEMORY] = GPUPROF_REASON_LOST,
    [GP_LOSS_STREAM_CAPTURE] = GPUPROF_REASON_REPLAY_UNSAFE,
    [GP_LOSS_COLLECTIVE] = GPUPROF_REASON_REPLAY_UNSAFE,
    [GP_LOSS_GRAPH_COLLECTIVE] = GPUPROF_REASON_REPLAY_UNSAFE,
    [GP_LOSS_PINNED_WRITER] = GPUPROF_REASON_REPLAY_UNSAFE,
    [GP_LOSS_DEVICE_BUSY] = GPUPROF_REASON_REPLAY_UNSAFE,
    [GP_LOSS_OPAQUE_LAUNCH] = GPUPROF_REASON_UNSUPPORTED,
    [GP_LOSS_UNTRACEABLE_GRAPH] = GPUPROF_REASON_UNSUPPORTED,
    [GP_LOSS_REPLAY_MEMORY] = GPUPROF_REASON_REPLAY_UNSAFE,
    [GP_LOSS_GRAPH_REPLAY] = GPUPROF_REASON_UNSUPPORTED,
    [GP_LOSS_NODE_UNMATCHED] = GPUPROF_REASON_LOST,
    [GP_LOSS_NODES_MISSING] = GPUPROF_REASON_LOST,
    [GP_LOSS_GRAPH_TOO_LARGE] = GPUPROF_REASON_LOST,
    [GP_LOSS_STEPS_DIFFER] = GPUPROF_REASON_STEPS_DIFFER,
    [GP_LOSS_STEPS_CUT_SHORT] = GPUPROF_REASON_LOST,
    [GP_LOSS_STEP_TOO_LONG] = GPUPROF_REASON_LOST,
};

static const size_t count_of_decision[GP_SELECTED] = {
    [GP_SKIPPED_BEFORE_MATCH] = offsetof(gpuprof_accounting, skipped_before_match),
    [GP_REJECTED_BY_DEVICE] = offsetof(gpuprof_accounting, rejected_by_device),
    [GP_REJECTED_BY_KERNEL] = offsetof(gpuprof_accounting, rejected_by_kernel),
    [GP_REJECTED_BY_RANGE] = offsetof(gpuprof_accounting, rejected_by_range),
    [GP_OTHER_INVOCATION] = offsetof(gpuprof_accounting, over_kernel_limit),
    [GP_SKIPPED] = offsetof(gpuprof_accounting, skipped),
    [GP_OVER_KERNEL_LIMIT] = offsetof(gpuprof_accounting, over_kernel_limit),
    [GP_OVER_LAUNCH_COUNT] = offsetof(gpuprof_accounting, over_launch_count),
};

gpuprof_status gp_recorder_new(const gp_recorder_spec *spec, gp_recorder **recorder)
{
    gp_recorder *self = calloc(1, sizeof *self);

    *recorder = NULL;
    if (!self)
        return gp_out_of_memory();
    self->spec = *spec;
    self->has_filters = gp_criteria_filter(spec->criteria);
    self->range_log.max_spans = GP_MIN(spec->limit.most, UINT32_MAX);
    self->range_log.keeps_last = spec->limit.keeps_last;
    self->slice = gp_slice_empty(spec->columns, spec->limit, 0);
    self->terms = calloc(gp_columns_count(spec->columns), sizeof *self->terms);

    gpuprof_status status =
        self->terms ? gp_selector_new(spec->criteria, &self->selector) : gp_out_of_memory();
    if (status == GPUPROF_OK)
        *recorder = self;
    else
        gp_recorder_free(self);
    return status;
}

void gp_recorder_free(gp_recorder *recorder)
{
    if (!recorder)
        return;
    gp_range_tree_clear(&recorder->range_log.tree);
    gp_array_clear(&recorder->range_log.spans);
    gp_range_census_clear(&recorder->at_last_cut);
    gp_selector_free(recorder->selector);
    gp_numbering_clear(&recorder->numbering);
    gp_slice_clear(&recorder->slice);
    free(recorder->terms);
    free(recorder);
}

static void lock(gp_recorder *self)
{
    gp_spinlock_lock(&self->lock);
}

static void unlock(gp_recorder *self)
{
    gp_spinlock_unlock(&self->lock);
}

void gp_recorder_start(gp_recorder *recorder, uint64_t start_ns, bool may_be_busy)
{
    lock(recorder);
    recorder->start_ns = recorder->slice.start_ns = recorder->range_log.start_ns = start_ns;
    recorder->slice.timeline.start_ns = start_ns;
    recorder->may_be_busy = may_be_busy;
    if (gp_selector_window(recorder->selector) == GP_BEFORE_WINDOW)
        recorder->slice.timeline.window.opens_ns = UINT64_MAX;
    unlock(recorder);
}

void gp_recorder_add_lost_lead(gp_recorder *recorder, uint64_t lead_ns)
{
    lock(recorder);
    recorder->slice.timeline.lost_lead_ns = lead_ns;
    unlock(recorder);
}

static void note_earlier_work(gp_recorder *self, uint64_t end_ns)
{
    gp_window *window = &self->slice.timeline.window;

    if (self->may_be_busy)
        window->opens_ns = GP_MAX(window->opens_ns, end_ns);
}

void gp_recorder_note_earlier_work(gp_recorder *recorder, uint64_t end_ns)
{
    lock(recorder);
    note_earlier_work(recorder, end_ns);
    unlock(recorder);
}

void gp_recorder_leave_out(gp_recorder *recorder, uint64_t from_ns, uint64_t until_ns)
{
    lock(recorder);
    gp_timeline_leave_out(&recorder->slice.timeline, from_ns, until_ns);
    recorder->may_be_busy = false;
    unlock(recorder);
}

/* The log counts from the start of the capture, so the slice gets what has been added to it. */
static bool add_ranges(gp_recorder *self, gp_slice *slice)
{
    gp_range_census *before = &self->at_last_cut;
    gp_range_census now = {0};

    if (!gp_range_log_count(&self->range_log, &now) ||
        !gp_array_append(&slice->range_calls, now.calls.items, now.calls.count)) {
        gp_range_census_clear(&now);
        return false;
    }
    for (size_t id = 0; id < before->calls.count; id++)
        slice->range_calls.items[id] -= before->calls.items[id];
    slice->incidents.tallies[GP_TALLY_DROPPED_RANGES] += now.dropped - before->dropped;
    slice->ranges_overlapped = now.overlapped;
    gp_array_move(&slice->legend.ranges, &now.nodes);
    gp_range_census_clear(before);
    *before = now;
    return true;
}

bool gp_recorder_cut(gp_recorder *recorder, uint64_t end_ns, gp_slice *slice)
{
    lock(recorder);
    *slice = recorder->slice;
    slice->end_ns = GP_MAX(end_ns, slice->start_ns);
    recorder->slice = gp_slice_empty(recorder->spec.columns, recorder->spec.limit, slice->end_ns);
    gp_timeline_follow(&recorder->slice.timeline, &slice->timeline);
    bool has_names = gp_numbering_copy(&recorder->numbering, &slice->legend);
    unlock(recorder);

    gp_timeline_sort(&slice->timeline);
    for (size_t tally = 0; tally < GP_TALLIES; tally++)
        slice->incidents.tallies[tally] = atomic_exchange(&recorder->tallies[tally], 0);
    return add_ranges(recorder, slice) && has_names;
}

bool gp_recorder_copy_spans(gp_recorder *recorder, const gp_slice *slice, gp_spans *spans)
{
    return gp_range_log_copy_spans(&recorder->range_log, slice->start_ns, slice->end_ns, spans);
}

const gp_symbol *gp_recorder_symbol(gp_recorder *recorder, const char *mangled_name)
{
    lock(recorder);
    const gp_symbol *symbol = gp_symbols_intern(&recorder->numbering.symbols, mangled_name);
    unlock(recorder);
    return symbol;
}

uint32_t gp_recorder_origin(gp_recorder *recorder, const gp_range_node *range,
                            const gp_call_path *path)
{
    uint32_t origin = GP_NO_ORIGIN;

    if (!range && !path)
        return origin;
    lock(recorder);
    if (!gp_number_origin(&recorder->numbering, range, path, &origin))
        gp_recorder_tally(recorder, GP_TALLY_DROPPED_RANGES, 1);
    unlock(recorder);
    return origin;
}

const gp_range_node *gp_recorder_range_of(gp_recorder *recorder, uint32_t origin)
{
    lock(recorder);
    const gp_range_node *range = gp_numbering_range(&recorder->numbering, origin);
    unlock(recorder);
    return range;
}

gp_range_log *gp_recorder_range_log(gp_recorder *recorder)
{
    return &recorder->range_log;
}

void gp_recorder_reserve(gp_recorder *recorder, size_t launches)
{
    if (recorder->has_filters)
        return;
    lock(recorder);
    gp_rows_reserve(&recorder->slice.launches, launches);
    gp_timeline_reserve(&recorder->slice.timeline, launches);
    unlock(recorder);
}

static gp_place place_of(const gp_recorder *self, const gp_record *record)
{
    const gp_device *device = gp_device_get(record->device);

    return (gp_place){gp_numbering_range(&self->numbering, record->origin), record->device,
                      device ? device->uuid : NULL};
}

static gp_candidate candidate_of(const gp_recorder *self, const gp_entry *launch)
{
    return (gp_candidate){place_of(self, &launch->record), launch->record.symbol, launch->shape,
                          launch->context, launch->record.stream};
}

gp_decision gp_recorder_decide(gp_recorder *recorder, const gp_entry *launch)
{
    if (!recorder->has_filters)
        return GP_SELECTED;

    lock(recorder);
    gp_candidate candidate = candidate_of(recorder, launch);
    gp_decision decision = gp_selector_decide(recorder->selector, &candidate);
    unlock(recorder);
    return decision;
}

void gp_recorder_undo(gp_recorder *recorder, const gp_entry *launch, gp_decision decision)
{
    lock(recorder);
    gp_candidate candidate = candidate_of(recorder, launch);
    gp_selector_undo(recorder->selector, &candidate, decision);
    unlock(recorder);
}

bool gp_recorder_is_past_window(gp_recorder *recorder)
{
    lock(recorder);
    bool is_past = gp_selector_window(recorder->selector) == GP_AFTER_WINDOW;
    unlock(recorder);
    return is_past;
}

/* `symbol` is NULL for a transfer. */
static void add_work(gp_recorder *self, const gp_record *record, const gp_symbol *symbol)
{
    gp_work_interval work = {
        .start_ns = record->start_ns,
        .end_ns = gp_record_end_ns(record),
        .issue_ns = record->issue_ns,
        .origin = record->origin,
        .thread = record->thread,
        .symbol = symbol ? symbol->id : GP_NO_KERNEL,
        .device = (uint8_t)record->device,
        .is_in_graph = record->graph != 0,
    };
    gp_place place = {.range = NULL};

    if (!record->is_timed || record->device < 0 || record->device >= GP_MAX_DEVICES)
        return;
    if (self->has_filters)
        place = place_of(self, record);
    if (!gp_selector_accepts_device(self->selector, &place))
        return;
    if (self->may_be_busy && record->start_ns > record->issue_ns + GP_LONG_GAP_NS)
        note_earlier_work(self, record->start_ns);
    self->may_be_busy = false;
    gp_timeline_add_work(&self->slice.timeline, &work);
}

/* The window opens with the end of the last skipped launch, and closes with the last selected. */
static void move_window(gp_recorder *self, const gp_record *launch, bool is_selected)
{
    gp_window *window = &self->slice.timeline.window;
    gp_window_state state = gp_selector_window(self->selector);

    if (launch->is_timed && is_selected) {
        window->opens_ns = GP_MIN(window->opens_ns, launch->start_ns);
        self->selected_until_ns = GP_MAX(self->selected_until_ns, gp_record_end_ns(launch));
    } else if (launch->is_timed && state != GP_BEFORE_WINDOW && window->opens_ns == UINT64_MAX) {
        window->opens_ns = gp_record_end_ns(launch);
    }
    if (state == GP_AFTER_WINDOW && self->selected_until_ns)
        window->closes_ns = self->selected_until_ns;
}

void gp_recorder_reject(gp_recorder *recorder, const gp_entry *launch, gp_decision decision)
{
    if (recorder->first_step_done)
        return;
    lock(recorder);
    gp_slice_add_seen(&recorder->slice, &launch->record);
    ++*(uint64_t *)((char *)&recorder->slice.accounting + count_of_decision[decision]);
    move_window(recorder, &launch->record, false);
    add_work(recorder, &launch->record, launch->record.symbol);
    unlock(recorder);
}

/* Work may have begun before the last cut, but none of it counts as before the capture. */
static void stretch_slice_to(gp_recorder *self, const gp_record *record)
{
    if (record->start_ns && record->start_ns < self->slice.start_ns)
        self->slice.start_ns = GP_MAX(record->start_ns, self->start_ns);
}

/* False when out of memory. */
static bool add_launch(gp_recorder *self, const gp_entry *launch, const gp_plan *plan,
                       gp_reading reading, uint32_t group)
{
    gp_record record = launch->record;
    gp_kernel_key kernel = {record.symbol, record.device};
    uint32_t key;
    uint32_t deferred_key = 0;

    gp_slice_add_seen(&self->slice, &launch->record);
    if (self->has_filters)
        move_window(self, &record, true);
    add_work(self, &record, kernel.symbol);
    record.shape = &launch->shape;
    record.group = group;
    if (!gp_number_kernel(&self->numbering, kernel, &record.kernel) ||
        !gp_number_launch_key(&self->numbering, &record, &key))
        return false;
    if (group &&
        !(gp_number_deferred_key(&self->numbering, (gp_deferred_key){key, group}, &deferred_key) &&
          gp_slice_reserve_deferred(&self->slice, deferred_key)))
        return false;

    reading.shape = launch->shape.grid[0] ? &launch->shape : NULL;
    reading.launch = launch;
    reading.device = gp_device_get(record.device);
    gp_plan_derive(plan ? plan : self->spec.plain_plan, &reading, self->terms);
    if (reading.has_exact_counts || reading.has_inflated_times)
        gp_plan_requalify(plan, &reading, self->terms);
    if (!gp_slice_add_launch(&self->slice, &record, key, self->terms, reading.device))
        return false;
    if (group)
        gp_slice_add_deferred(&self->slice, deferred_key, record.duration_ns);
    stretch_slice_to(self, &record);
    return true;
}

static void measure(gp_recorder *self, const gp_entry *launch, const gp_plan *plan,
                    gp_reading reading, uint32_t group)
{
    lock(self);
    if (add_launch(self, launch, plan, reading, group))
        self->slice.accounting.measured++;
    else
        gp_slice_lose_unknown(&self->slice, 1, GP_LOSS_MEMORY);
    unlock(self);
}

void gp_recorder_measure(gp_recorder *recorder, const gp_entry *launch, const gp_plan *plan,
                         gp_reading reading)
{
    measure(recorder, launch, plan, reading, 0);
}

/* A value that is undefined leaves a total as it is. */
void gp_recorder_defer(gp_recorder *recorder, const gp_entry *launch, uint32_t group,
                       gp_reading reading)
{
    reading.reason = GPUPROF_REASON_UNDEFINED;
    measure(recorder, launch, NULL, reading, group);
}

void gp_recorder_lose(gp_recorder *recorder, const gp_entry *launch, gp_loss loss)
{
    gp_reading reading = {.duration_ns = NAN, .reason = reason_of_loss[loss]};
    gp_lost_launches *lost = &recorder->slice.incidents.lost[loss];

    lock(recorder);
    recorder->slice.lacks_work |= !add_launch(recorder, launch, NULL, reading, 0);
    recorder->slice.accounting.lost++;
    lost->count++;
    if (!lost->first)
        lost->first = launch->record.symbol;
    unlock(recorder);
}

void gp_recorder_lose_unknown(gp_recorder *recorder, uint64_t count, gp_loss loss)
{
    lock(recorder);
    gp_slice_lose_unknown(&recorder->slice, count, loss);
    unlock(recorder);
}

void gp_recorder_fail(gp_recorder *recorder, const gp_failure *failure)
{
    const gp_symbol *symbol =
        failure->symbol ? gp_recorder_symbol(recorder, failure->symbol) : NULL;

    lock(recorder);
    recorder->slice.accounting.failed += failure->is_launch && !recorder->first_step_done;
    gp_incidents_add_failed(
        &recorder->slice.incidents,
        &(gp_failed_calls){failure->call, symbol, failure->code, failure->device, 1});
    unlock(recorder);
}

static bool accepts(gp_recorder *self, const gp_record *transfer)
{
    gp_place place = place_of(self, transfer);

    return gp_selector_window(self->selector) == GP_IN_WINDOW &&
           gp_selector_accepts(self->selector, &place);
}

bool gp_recorder_accepts(gp_recorder *recorder, const gp_record *transfer)
{
    lock(recorder);
    bool is_accepted = accepts(recorder, transfer);
    unlock(recorder);
    return is_accepted;
}

void gp_recorder_add_transfer(gp_recorder *recorder, const gp_record *transfer)
{
    lock(recorder);
    if (accepts(recorder, transfer)) {
        if (!transfer->is_timed || !gp_slice_add_transfer(&recorder->slice, transfer))
            gp_recorder_tally(recorder, GP_TALLY_DROPPED_RECORDS, 1);
        stretch_slice_to(recorder, transfer);
    }

    /* While the driver stages pageable memory, the device only waits for the host. */
    if (transfer->is_timed && transfer->pageable > 0 && transfer->bytes > GP_SMALL_COPY_BYTES)
        gp_timeline_add_host(&recorder->slice.timeline,
                             &(gp_host_interval){transfer->start_ns, gp_record_end_ns(transfer),
                                                 transfer->bytes, transfer->origin,
                                                 transfer->thread, GP_IDLE_COPY});
    else
        add_work(recorder, transfer, NULL);
    unlock(recorder);
}

void gp_recorder_add_unfinished(gp_recorder *recorder, const gp_record *work)
{
    lock(recorder);
    add_work(recorder, work, work->kind == GP_RECORD_KERNEL ? work->symbol : NULL);
    unlock(recorder);
}

void gp_recorder_add_host_time(gp_recorder *recorder, const gp_record *time)
{
    gp_value *no_values;

    lock(recorder);
    gp_timeline_add_host(&recorder->slice.timeline,
                         &(gp_host_interval){time->start_ns, gp_record_end_ns(time), 0,
                                             time->origin, time->thread, time->call_kind});
    if (time->name && !gp_rows_add(&recorder->slice.calls, time, &no_values))
        gp_recorder_tally(recorder, GP_TALLY_DROPPED_RECORDS, 1);
    unlock(recorder);
}

void gp_recorder_add_pause(gp_recorder *recorder, uint64_t start_ns, uint64_t end_ns)
{
    gp_recorder_add_host_time(
        recorder, &(gp_record){start_ns, end_ns - start_ns, .kind = GP_RECORD_HOST_CALL,
                               .call_kind = GP_IDLE_PROFILER, .thread = (uint32_t)gp_thread_id()});
}

void gp_recorder_tally(gp_recorder *recorder, gp_tally tally, uint64_t count)
{
    if (count)
        atomic_fetch_add_explicit(&recorder->tallies[tally], count, memory_order_relaxed);
}

void gp_recorder_note_unseen(gp_recorder *recorder, gp_unseen kind, uint64_t count,
                             const char *symbol)
{
    gp_lost_launches *unseen = &recorder->slice.incidents.unseen[kind];

    lock(recorder);
    recorder->slice.lacks_work |= count > 0;
    unseen->count += count;
    if (symbol && !unseen->first)
        unseen->first = gp_symbols_intern(&recorder->numbering.symbols, symbol);
    unlock(recorder);
}

void gp_recorder_note_missing_work(gp_recorder *recorder)
{
    lock(recorder);
    recorder->slice.lacks_work = true;
    unlock(recorder);
}

void gp_recorder_note_error(gp_recorder *recorder, const gp_cuda_error *error)
{
    lock(recorder);
    if (recorder->first_error.attempt == GP_ATTEMPT_NONE)
        recorder->first_error = *error;
    unlock(recorder);
}

gp_cuda_error gp_recorder_first_error(gp_recorder *recorder)
{
    lock(recorder);
    gp_cuda_error error = recorder->first_error;
    unlock(recorder);
    return error;
}

void gp_recorder_rewind(gp_recorder *recorder)
{
    lock(recorder);
    recorder->first_step_done = true;
    gp_selector_rewind(recorder->selector);
    unlock(recorder);
}

bool gp_recorder_first_step_done(const gp_recorder *recorder)
{
    return recorder->first_step_done;
}
