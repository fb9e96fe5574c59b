#include "collect/trace/tracer.h"

#include "base/clock.h"
#include "base/spinlock.h"
#include "collect/trace/dependents.h"
#include "collect/trace/graph_bodies.h"
#include "cuda/activity.h"
#include "cuda/evictor.h"

enum {
    /* Threads and streams deliver out of order. So many records are sorted for the filters. */
    STAGED_RECORDS = 1 << 15,

    /* Calls that are noted before a launching thread has to index them itself. */
    NOTED_CALLS = 1 << 16,

    /* Nothing says how many records a graph or a copy gives, so the latest are remembered. */
    OPEN_ENDED_CALLS = 1 << 17,
};

typedef struct note {
    const gp_range_node *range;
    uint32_t correlation;
    uint8_t work; /* gp_work */
    bool cancelled;
} note;

typedef GP_ARRAY(note) notes;

/* A value of `expected`. */
typedef union expectation {
    uint64_t number;
    struct {
        uint32_t range; /* a node's id plus 1, or 0 */
        uint16_t kernels;
        bool open_ended;
    };
} expectation;

struct gp_tracer {
    gp_spinlock notes_lock;
    notes noted;
    uint64_t unnoted_kernels;
    _Atomic uint64_t *launches;

    /* The rest is under the ledger's lock. */
    gp_recorder *recorder;
    gp_join join;
    bool started;
    notes spare;
    gp_map expected;                        /* by correlation */
    GP_ARRAY(const gp_range_node *) ranges; /* by id */
    GP_ARRAY(uint32_t) open_ended;          /* a ring of correlations */
    size_t oldest_open_ended;
    uint64_t latest_order;
    GP_ARRAY(gp_traced) staged;
    gp_dependents dependents;
    gp_graph_bodies bodies;
    uint64_t unexpected_kernels;
};

gp_tracer *gp_tracer_new(gp_recorder *recorder, const gp_join *join, _Atomic uint64_t *launches)
{
    gp_tracer *self = calloc(1, sizeof *self);

    if (self) {
        self->launches = launches;
        self->recorder = recorder;
        self->join = join ? *join : (gp_join){0};
    }
    return self;
}

void gp_tracer_free(gp_tracer *tracer)
{
    if (!tracer)
        return;
    gp_array_clear(&tracer->noted);
    gp_array_clear(&tracer->spare);
    gp_map_clear(&tracer->expected);
    gp_array_clear(&tracer->ranges);
    gp_array_clear(&tracer->open_ended);
    gp_array_clear(&tracer->staged);
    gp_dependents_clear(&tracer->dependents);
    gp_graph_bodies_clear(&tracer->bodies);
    free(tracer);
}

static uint64_t key_of(uint32_t correlation)
{
    return (uint64_t)correlation + 1;
}

static void update(gp_tracer *self, uint32_t correlation, gp_map_value *value, expectation expected)
{
    if (expected.kernels || expected.open_ended)
        value->number = expected.number;
    else
        gp_map_remove(&self->expected, key_of(correlation));
}

static void remember_open_ended(gp_tracer *self, uint32_t correlation)
{
    if (self->open_ended.count < OPEN_ENDED_CALLS) {
        (void)gp_array_push(&self->open_ended, correlation);
        return;
    }

    uint32_t *oldest = &self->open_ended.items[self->oldest_open_ended++ % OPEN_ENDED_CALLS];
    gp_map_value *value = gp_map_find(&self->expected, key_of(*oldest));
    if (value) {
        expectation expected = {value->number};
        expected.open_ended = false;
        update(self, *oldest, value, expected);
    }
    *oldest = correlation;
}

static bool index_note(gp_tracer *self, const note *call)
{
    uint32_t range = call->range ? call->range->id + 1 : 0;

    if (!gp_array_fill(&self->ranges, range + 1))
        return false;
    self->ranges.items[range] = call->range;
    if (call->work != GP_WORK_KERNEL)
        remember_open_ended(self, call->correlation);

    gp_map_value *value = gp_map_insert(&self->expected, key_of(call->correlation));
    if (!value)
        return false;
    expectation expected = {value->number};
    expected.range = range;
    if (call->work != GP_WORK_KERNEL)
        expected.open_ended = true;
    else if (!call->cancelled)
        expected.kernels++;
    else if (expected.kernels)
        expected.kernels--;
    update(self, call->correlation, value, expected);
    return true;
}

static void index_notes(gp_tracer *self)
{
    gp_spinlock_lock(&self->notes_lock);
    notes taken = self->noted;
    self->noted = self->spare;
    gp_spinlock_unlock(&self->notes_lock);

    for (size_t i = 0; i < taken.count; i++) {
        if (!index_note(self, &taken.items[i]) && taken.items[i].work == GP_WORK_KERNEL)
            gp_recorder_lose_unknown(self->recorder, !taken.items[i].cancelled, GP_LOSS_MEMORY);
    }
    self->spare = taken;
    self->spare.count = 0;
}

/* Under the lock that is held anyway, this costs a fraction of an atomic addition. */
static void count_launch(gp_tracer *self)
{
    uint64_t so_far = atomic_load_explicit(self->launches, memory_order_relaxed);

    atomic_store_explicit(self->launches, so_far + 1, memory_order_relaxed);
}

static void add_note(gp_tracer *self, const gp_call *call, bool cancelled)
{
    note noted = {gp_ranges_current(), call->correlation, (uint8_t)call->work, cancelled};

    gp_spinlock_lock(&self->notes_lock);
    if (!gp_array_push(&self->noted, noted))
        self->unnoted_kernels += call->work == GP_WORK_KERNEL && !cancelled;
    if (call->work != GP_WORK_TRANSFER && !cancelled)
        count_launch(self);
    bool is_full = self->noted.count >= NOTED_CALLS;
    gp_spinlock_unlock(&self->notes_lock);

    if (is_full) {
        pthread_mutex_lock(&self->recorder->lock);
        index_notes(self);
        pthread_mutex_unlock(&self->recorder->lock);
    }
}

void gp_tracer_expect(gp_tracer *tracer, const gp_call *call)
{
    add_note(tracer, call, false);
}

void gp_tracer_cancel(gp_tracer *tracer, const gp_call *call)
{
    add_note(tracer, call, true);
}

/* Correlations rise in the order of issue, but have only 32 bits. */
static uint64_t order_of(gp_tracer *self, uint32_t correlation)
{
    int64_t order =
        (int64_t)self->latest_order + (int32_t)(correlation - (uint32_t)self->latest_order);

    return self->latest_order = order < 0 || !self->latest_order ? correlation : (uint64_t)order;
}

static void place_body(gp_tracer *self, const gp_activity_record *record, gp_entry *entry)
{
    const gp_graph_launch *launch = gp_graph_bodies_place(&self->bodies, record);

    self->recorder->observed.unplaced_nodes += !launch;
    entry->range = launch ? launch->range : NULL;
    entry->order = launch ? order_of(self, launch->correlation) : self->latest_order;
}

/* Gives the entry the range and the order of its call. False if we did not hear that call. */
static bool place(gp_tracer *self, const gp_activity_record *record, gp_entry *entry)
{
    if (gp_record_is_of_one_run(record)) {
        place_body(self, record, entry);
        return true;
    }

    gp_map_value *value = gp_map_find(&self->expected, key_of(record->correlation));
    entry->order = order_of(self, record->correlation);
    if (!value) {
        /* Before 13.1 the nodes of a graph can carry the wrong correlation. */
        self->recorder->observed.unplaced_nodes += record->graph != 0;
        self->unexpected_kernels += record->symbol && !record->graph;
        return record->graph != 0;
    }

    expectation expected = {value->number};
    entry->range = self->ranges.items[expected.range];
    expected.kernels -= record->symbol && expected.kernels;
    update(self, record->correlation, value, expected);
    if (record->graph)
        gp_graph_bodies_note(&self->bodies, record, entry->range);
    else if (record->symbol && gp_record_stands_for_all_runs(record))
        gp_recorder_note_unseen(self->recorder, GP_UNSEEN_LOOP_BODIES, 1, record->symbol);
    return true;
}

static void stage(gp_tracer *self, const gp_activity_record *record)
{
    bool has_times = record->start_ns && record->end_ns >= record->start_ns;
    gp_traced traced = {
        .entry = {.start_ns = record->start_ns,
                  .shape = record->shape,
                  .stream = record->stream,
                  .graph = record->graph,
                  .device = record->device},
        .end_ns = has_times ? record->end_ns : 0,
        .bytes = record->bytes,
        .kind = record->kind,
        .is_ours = record->symbol && strcmp(record->symbol, GP_EVICT_KERNEL) == 0,
    };

    if (traced.is_ours)
        traced.entry.order = order_of(self, record->correlation);
    else if (!place(self, record, &traced.entry))
        return;

    bool is_launch = record->symbol && !traced.is_ours;
    if (is_launch)
        traced.entry.symbol = gp_recorder_symbol(self->recorder, record->symbol);
    if (is_launch && has_times) {
        traced.entry.start_ns = gp_dependents_own_start(&self->dependents, record);
        traced.is_dependent = traced.entry.start_ns != record->start_ns;
    }
    if ((!is_launch || traced.entry.symbol) && gp_array_push(&self->staged, traced))
        return;
    gp_recorder_lose_unknown(self->recorder, is_launch, GP_LOSS_MEMORY);
    self->recorder->observed.dropped_records += !record->symbol;
}

static void enter(gp_tracer *self, const gp_traced *traced)
{
    gp_recorder *recorder = self->recorder;
    const gp_entry *entry = &traced->entry;
    uint64_t duration = traced->end_ns - entry->start_ns;

    if (traced->is_ours)
        return;
    if (!entry->symbol) {
        if (traced->end_ns)
            gp_recorder_transfer(recorder, entry,
                                 (gp_record){.duration_ns = duration,
                                             .bytes = traced->bytes,
                                             .transfer_kind = traced->kind});
        else
            recorder->observed.dropped_records += gp_recorder_accepts(recorder, entry);
        return;
    }
    if (gp_recorder_decide(recorder, entry) != GP_SELECTED)
        return;
    if (!traced->end_ns) {
        gp_recorder_lose(recorder, entry, GP_LOSS_NO_TIMESTAMP);
        return;
    }

    gp_reading reading = {.duration_ns = (double)duration, .reason = GPUPROF_REASON_NO_COUNTERS};
    const gp_plan *plan =
        self->join.read ? self->join.read(self->join.data, traced, &reading) : recorder->plain_plan;
    reading.is_dependent = traced->is_dependent;
    gp_recorder_record(recorder, entry, plan, reading);
}

static int compare_traced(const void *left, const void *right)
{
    const gp_entry *a = &((const gp_traced *)left)->entry;
    const gp_entry *b = &((const gp_traced *)right)->entry;

    return a->order != b->order ? GP_COMPARE(a->order, b->order)
                                : GP_COMPARE(a->start_ns, b->start_ns);
}

static void settle(gp_tracer *self, size_t most, uint64_t horizon_ns)
{
    gp_traced *staged = self->staged.items;
    size_t count = self->staged.count;
    size_t sorted = 1;
    size_t settled = 0;

    while (sorted < count && compare_traced(&staged[sorted - 1], &staged[sorted]) <= 0)
        sorted++;
    if (sorted < count)
        gp_array_sort(&self->staged, compare_traced);
    for (size_t i = 0; self->join.mark && i < count; i++)
        self->join.mark(self->join.data, &staged[i]);
    while (settled < GP_MIN(count, most) && staged[settled].end_ns <= horizon_ns)
        enter(self, &staged[settled++]);

    self->staged.count -= settled;
    if (settled)
        memmove(staged, staged + settled, self->staged.count * sizeof *staged);
}

static void read_records(void *data, const gp_activity_record *records, size_t count)
{
    gp_tracer *self = data;

    pthread_mutex_lock(&self->recorder->lock);
    index_notes(self);
    for (size_t i = 0; i < count; i++)
        stage(self, &records[i]);
    if (!self->join.read && self->staged.count >= STAGED_RECORDS)
        settle(self, STAGED_RECORDS / 2, UINT64_MAX);
    pthread_mutex_unlock(&self->recorder->lock);
}

bool gp_tracer_start(gp_tracer *tracer, gp_cuda_error *error)
{
    tracer->started = gp_activity_start(read_records, tracer, error);
    return tracer->started;
}

size_t gp_tracer_backlog(gp_tracer *tracer)
{
    pthread_mutex_lock(&tracer->recorder->lock);
    size_t backlog = tracer->staged.count;
    pthread_mutex_unlock(&tracer->recorder->lock);
    return backlog;
}

void gp_tracer_settle(gp_tracer *tracer, uint64_t horizon_ns)
{
    pthread_mutex_lock(&tracer->recorder->lock);
    settle(tracer, SIZE_MAX, horizon_ns);
    pthread_mutex_unlock(&tracer->recorder->lock);
}

/* The record of work that has not ended, by its index, and when that work likely began. */
typedef struct stream_tail {
    size_t unfinished; /* plus 1, or 0 */
    uint64_t since_ns;
} stream_tail;

/*
 * Stop does not wait for work that was not selected, yet that work shares the last samples. It has
 * no times, so it is taken to run from the end of its stream's last work, or from the start of the
 * work that was issued before it.
 */
static void mark_unfinished(gp_tracer *self)
{
    GP_ARRAY(stream_tail) tails = {0};
    gp_map by_stream = {0};
    uint64_t latest_start_ns = self->recorder->ranges.start_ns;

    gp_array_sort(&self->staged, compare_traced);
    for (size_t i = 0; i < self->staged.count; i++) {
        const gp_traced *traced = &self->staged.items[i];
        gp_map_value *known = gp_map_insert(&by_stream, (uint64_t)traced->entry.stream + 1);
        if (!known || !gp_array_fill(&tails, by_stream.count) || !tails.items)
            break;

        known->number = known->number ? known->number : tails.count;
        stream_tail *tail = &tails.items[known->number - 1];
        if (traced->end_ns) {
            *tail = (stream_tail){0, traced->end_ns};
            latest_start_ns = traced->entry.start_ns;
        } else if (!tail->unfinished) {
            *tail = (stream_tail){i + 1, GP_MAX(tail->since_ns, latest_start_ns)};
        }
    }
    for (size_t i = 0; tails.items && i < tails.count; i++) {
        if (!tails.items[i].unfinished)
            continue;
        gp_traced running = self->staged.items[tails.items[i].unfinished - 1];
        running.entry.start_ns = tails.items[i].since_ns;
        running.end_ns = gp_clock_now();
        self->join.mark(self->join.data, &running);
    }
    gp_array_clear(&tails);
    gp_map_clear(&by_stream);
}

void gp_tracer_stop(gp_tracer *tracer)
{
    gp_recorder *recorder = tracer->recorder;
    uint64_t dropped = 0;
    gp_cuda_error error;

    if (tracer->started && !gp_activity_stop(&dropped, &error)) {
        gp_recorder_note_fault(recorder, &error);
        recorder->lost_unknown = true;
    }
    index_notes(tracer);
    if (tracer->join.mark)
        mark_unfinished(tracer);
    settle(tracer, SIZE_MAX, UINT64_MAX);

    for (size_t i = 0; i < tracer->expected.capacity; i++) {
        const gp_map_slot *slot = &tracer->expected.slots[i];
        if (slot->key)
            gp_recorder_lose_unknown(recorder, (expectation){slot->value.number}.kernels,
                                     GP_LOSS_NO_RECORD);
    }
    gp_recorder_lose_unknown(recorder, tracer->unnoted_kernels, GP_LOSS_MEMORY);

    uint64_t outside_capture = GP_MIN(tracer->unexpected_kernels, gp_hooks_unheard_launches());
    gp_recorder_note_unseen(recorder, GP_UNSEEN_CALLS, tracer->unexpected_kernels - outside_capture,
                            NULL);

    recorder->observed.cupti_ignored_launches |= recorder->observed.lost[GP_LOSS_NO_RECORD].count &&
                                                 !dropped && !recorder->observed.error.attempt;

    /* The rest were graph nodes, copies or memsets. */
    dropped -= GP_MIN(dropped, recorder->observed.lost[GP_LOSS_NO_RECORD].count);
    recorder->observed.dropped_records += dropped;
    recorder->lost_unknown |= dropped > 0;
}
