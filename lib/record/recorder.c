#include "record/recorder.h"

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
    [GP_LOSS_STEPS_DIFFER] = GPUPROF_REASON_STEPS_DIFFER,
    [GP_LOSS_STEPS_CUT_SHORT] = GPUPROF_REASON_LOST,
    [GP_LOSS_STEP_TOO_LONG] = GPUPROF_REASON_LOST,
};

static const size_t count_of_decision[GP_SELECTED] = {
    [GP_SKIPPED_BEFORE_MATCH] = offsetof(gpuprof_accounting, skipped_before_match),
    [GP_REJECTED_BY_DEVICE] = offsetof(gpuprof_accounting, rejected_by_device),
    [GP_REJECTED_BY_KERNEL] = offsetof(gpuprof_accounting, rejected_by_kernel),
    [GP_REJECTED_BY_RANGE] = offsetof(gpuprof_accounting, rejected_by_range),
    [GP_SKIPPED] = offsetof(gpuprof_accounting, skipped),
    [GP_OVER_KERNEL_LIMIT] = offsetof(gpuprof_accounting, over_kernel_limit),
    [GP_OVER_LAUNCH_COUNT] = offsetof(gpuprof_accounting, over_launch_count),
};

static bool add_columns(gp_recorder *self, const gp_columns *columns)
{
    size_t width = gp_columns_count(columns);

    for (size_t column = 0; column < width; column++) {
        gpuprof_metric metric = *gp_columns_metric(columns, column);
        if (!gp_report_keep(self->report, &metric.name) ||
            !gp_report_keep(self->report, &metric.unit) ||
            !gp_report_keep(self->report, &metric.description) ||
            !gp_array_push(&self->report->metrics, metric))
            return false;
    }
    self->terms = calloc(GP_MAX(width, 1), sizeof *self->terms);
    return self->terms != NULL;
}

gpuprof_status gp_recorder_init(gp_recorder *recorder, const gp_settings *settings,
                                const gp_columns *columns, const gp_plan *plain_plan)
{
    *recorder = (gp_recorder){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .settings = settings,
        .plain_plan = plain_plan,
        .ranges.max_spans = GP_MIN(settings->max_launches, UINT32_MAX),
        .report = gp_report_new(),
    };
    if (!recorder->report || !add_columns(recorder, columns))
        return gp_out_of_memory();
    return gp_selector_new(&settings->criteria, &recorder->selector);
}

void gp_recorder_clear(gp_recorder *recorder)
{
    gp_selector_free(recorder->selector);
    gp_symbols_clear(&recorder->symbols);
    gp_range_tree_clear(&recorder->ranges.tree);
    gp_array_clear(&recorder->ranges.spans);
    gp_report_free(recorder->report);
    free(recorder->terms);
    gp_array_clear(&recorder->kernels);
    gp_map_clear(&recorder->kernel_ids);
    gp_array_clear(&recorder->kernel_totals);
    gp_array_clear(&recorder->range_totals);
    gp_array_clear(&recorder->range_seen);
    gp_array_clear(&recorder->range_selected);
}

/* CUPTI passes a kernel's name at the same address each time, and comparing beats hashing. */
gp_symbol *gp_recorder_symbol(gp_recorder *recorder, const char *mangled_name)
{
    size_t slot = (uintptr_t)mangled_name * 0x9e3779b97f4a7c15U >> 56;
    gp_symbol *symbol = recorder->recent[slot].symbol;

    if (recorder->recent[slot].name == mangled_name && symbol &&
        strcmp(symbol->names[GP_NAME_MANGLED], mangled_name) == 0)
        return symbol;
    recorder->recent[slot].name = mangled_name;
    return recorder->recent[slot].symbol = gp_symbols_intern(&recorder->symbols, mangled_name);
}

static gp_place place_of(const gp_entry *entry)
{
    const gp_device *device = gp_device_get(entry->device);

    return (gp_place){entry->range, entry->device, device ? device->uuid : NULL};
}

/* `change` is 1, or -1 to take it back. */
static void count_decision(gp_recorder *self, const gp_entry *entry, gp_decision decision,
                           int change)
{
    uint64_t step = self->first_step_done ? 0 : (uint64_t)change;

    entry->symbol->launches += step;
    if (entry->device >= 0 && entry->device < GP_MAX_DEVICES)
        self->observed.device_launches[entry->device] += step;
    if (entry->range && gp_array_fill(&self->range_seen, entry->range->id + 1))
        self->range_seen.items[entry->range->id] += step;
    if (decision != GP_SELECTED)
        *(uint64_t *)((char *)&self->report->accounting + count_of_decision[decision]) += step;
}

gp_decision gp_recorder_decide(gp_recorder *recorder, const gp_entry *entry)
{
    gp_candidate candidate = {place_of(entry), entry->symbol, entry->shape};
    gp_decision decision = gp_selector_decide(recorder->selector, &candidate);

    count_decision(recorder, entry, decision, 1);
    return decision;
}

void gp_recorder_undo(gp_recorder *recorder, const gp_entry *entry, gp_decision decision)
{
    gp_selector_undo(recorder->selector,
                     &(gp_candidate){place_of(entry), entry->symbol, entry->shape}, decision);
    count_decision(recorder, entry, decision, -1);
}

static bool find_kernel(gp_recorder *self, const gp_entry *entry, uint32_t *id)
{
    uint64_t key = ((uint64_t)entry->symbol->id + 1) << 32 | (uint32_t)entry->device;
    size_t width = self->report->metrics.count;
    gp_map_value *known = gp_map_insert(&self->kernel_ids, key);

    if (!known)
        return false;
    if (!known->number) {
        if (!gp_array_fill(&self->kernel_totals, (self->kernels.count + 1) * width) ||
            !gp_array_push(&self->kernels, (gp_kernel_account){entry->symbol, entry->device, 0}))
            return false;
        known->number = self->kernels.count;
    }
    *id = (uint32_t)known->number - 1;
    return true;
}

static uint64_t since_start(const gp_recorder *self, uint64_t time_ns)
{
    return time_ns > self->ranges.start_ns ? time_ns - self->ranges.start_ns : 0;
}

static void add_terms(const gp_recorder *self, const gp_totals *totals, size_t row)
{
    const gpuprof_report *report = self->report;
    gp_total *first = &totals->items[row * report->metrics.count];

    for (size_t column = 0; column < report->metrics.count; column++)
        gp_total_add(&first[column], report->metrics.items[column].rollup, &self->terms[column]);
}

/* All of it or nothing. */
static bool add_launch(gp_recorder *self, const gp_entry *entry, const gp_plan *plan,
                       gp_reading reading)
{
    gpuprof_report *report = self->report;
    size_t width = report->metrics.count;
    bool keep = report->launches.count < self->settings->max_launches;
    gp_record launch = {
        .start_ns = since_start(self, entry->start_ns),
        .order = entry->order,
        .shape = entry->shape,
        .device = (int16_t)entry->device,
        .stream = entry->stream,
        .graph = entry->graph,
    };
    uint32_t range = entry->range ? entry->range->id : GP_NO_RANGE;

    if (!gp_origins_intern(&report->origins, &(gp_origin){range}, &launch.origin))
        return false;
    if (keep && !(gp_array_reserve(&report->launches, 1) &&
                  gp_array_reserve(&report->launch_values, width)))
        return false;
    if (entry->range && !(gp_array_fill(&self->range_totals, (range + 1) * width) &&
                          gp_array_fill(&self->range_selected, range + 1)))
        return false;
    if (!find_kernel(self, entry, &launch.kernel))
        return false;

    reading.shape = entry->shape.grid[0] ? &entry->shape : NULL;
    reading.device = gp_device_get(entry->device);
    gp_plan_derive(plan, &reading, self->terms);

    self->kernels.items[launch.kernel].launches++;
    add_terms(self, &self->kernel_totals, launch.kernel);
    if (entry->range) {
        self->range_selected.items[range]++;
        add_terms(self, &self->range_totals, range);
    }
    if (keep) {
        report->launches.items[report->launches.count++] = launch;
        for (size_t column = 0; column < width; column++)
            report->launch_values.items[report->launch_values.count++] = self->terms[column].value;
    }
    return true;
}

void gp_recorder_record(gp_recorder *recorder, const gp_entry *entry, const gp_plan *plan,
                        gp_reading reading)
{
    if (!add_launch(recorder, entry, plan, reading)) {
        gp_recorder_lose_unknown(recorder, 1, GP_LOSS_MEMORY);
        return;
    }
    recorder->report->accounting.measured++;
    recorder->observed.graphs_counted += entry->graph && !entry->shape.grid[0];
}

void gp_recorder_lose(gp_recorder *recorder, const gp_entry *entry, gp_loss loss)
{
    gp_lost_launches *lost = &recorder->observed.lost[loss];
    gp_reading reading = {.duration_ns = NAN, .reason = reason_of_loss[loss]};

    recorder->lost_unknown |= !add_launch(recorder, entry, recorder->plain_plan, reading);
    recorder->report->accounting.lost++;
    lost->count++;
    if (!lost->first)
        lost->first = entry->symbol;
}

void gp_recorder_lose_unknown(gp_recorder *recorder, uint64_t count, gp_loss loss)
{
    recorder->lost_unknown |= count > 0;
    recorder->report->accounting.lost += count;
    recorder->observed.lost[loss].count += count;
}

void gp_recorder_note_unseen(gp_recorder *recorder, gp_unseen kind, uint64_t count,
                             const char *symbol)
{
    gp_lost_launches *unseen = &recorder->observed.unseen[kind];

    recorder->lost_unknown |= count > 0;
    unseen->count += count;
    if (symbol && !unseen->first)
        unseen->first = gp_recorder_symbol(recorder, symbol);
}

bool gp_recorder_accepts(gp_recorder *recorder, const gp_entry *transfer)
{
    gp_place place = place_of(transfer);

    return gp_selector_accepts(recorder->selector, &place);
}

void gp_recorder_transfer(gp_recorder *recorder, const gp_entry *entry, gp_record transfer)
{
    if (recorder->report->transfers.count >= recorder->settings->max_launches ||
        !gp_recorder_accepts(recorder, entry))
        return;
    transfer.start_ns = since_start(recorder, entry->start_ns);
    transfer.order = entry->order;
    transfer.kind = GP_RECORD_TRANSFER;
    (void)gp_origins_intern(&recorder->report->origins,
                            &(gp_origin){entry->range ? entry->range->id : GP_NO_RANGE},
                            &transfer.origin);
    transfer.stream = entry->stream;
    transfer.device = (int16_t)entry->device;
    recorder->observed.dropped_records += !gp_array_push(&recorder->report->transfers, transfer);
}

void gp_recorder_fail(gp_recorder *recorder, const gp_failure *failure)
{
    gp_symbol *symbol = failure->symbol ? gp_recorder_symbol(recorder, failure->symbol) : NULL;
    gp_failed_calls *calls = recorder->observed.failed;

    recorder->report->accounting.failed += failure->is_launch && !recorder->first_step_done;
    while (calls < &recorder->observed.failed[GP_MAX_FAILED_CALLS - 1] && calls->count &&
           calls->code != failure->code)
        calls++;

    /* A launch that fails says more than the load that failed within it. */
    bool is_first = calls->count == 0 || (failure->is_launch && !strstr(calls->call, "Launch"));
    if (is_first)
        *calls = (gp_failed_calls){failure->call, symbol, failure->code, failure->device, 0};
    calls->count += failure->is_launch || !strstr(calls->call, "Launch");
}

void gp_recorder_rewind(gp_recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
    recorder->first_step_done = true;
    gp_selector_rewind(recorder->selector);
    pthread_mutex_unlock(&recorder->lock);
}

void gp_recorder_note_fault(gp_recorder *recorder, const gp_cuda_error *error)
{
    pthread_mutex_lock(&recorder->lock);
    if (recorder->observed.error.attempt == GP_ATTEMPT_NONE)
        recorder->observed.error = *error;
    pthread_mutex_unlock(&recorder->lock);
}
