#include "collect/trace/tracer.h"

#include "base/clock.h"
#include "base/hot.h"
#include "base/spinlock.h"
#include "collect/trace/dependents.h"
#include "collect/trace/expected.h"
#include "collect/trace/graph_bodies.h"
#include "collect/trace/node_origins.h"
#include "cuda/activity.h"
#include "cuda/unheard.h"
#include "record/recent.h"

enum {
    STAGED_RECORDS = 1 << 15, /* are sorted together */
    NOTED_CALLS = 1 << 16,    /* before a launching thread has to index them itself */
};

typedef struct note {
    const gp_range_node *range;
    const gp_call_path *path;
    union {
        uint64_t issue_ns;
        uint32_t green_sms; /* with `is_green` */
    };
    uint32_t correlation;
    unsigned thread : 24; /* Linux's ids have 22 bits, and a note fills half a cache line */
    unsigned work : 2;    /* gp_work */
    unsigned is_awaited : 1;
    unsigned is_cancelled : 1;
    unsigned is_green : 1; /* an extra note, for a launch in a green context */
} note;

typedef GP_ARRAY(note) notes;

struct gp_tracer {
    gp_recorder *recorder;
    bool started;

    gp_spinlock notes_lock; /* the only one that a launch takes */
    notes noted;
    uint64_t unnoted_kernels;
    _Atomic uint64_t *launches;

    char apart[64];       /* keeps what CUPTI's thread writes off the cache line of the launches */
    pthread_mutex_t lock; /* for all below */
    notes spare;
    gp_expected expected;
    gp_staging staging;
    gp_dependents dependents;
    gp_graph_bodies bodies;
    gp_map node_origins;
    gp_map green_sms; /* by correlation plus 1, for launches in a green context */
    uint64_t latest_order;
    uint64_t unexpected_kernels;
    uint32_t latest_call; /* these three are correlations */
    uint32_t marked_call;
    uint32_t previously_marked_call;
    gp_recent recent;
};

gp_tracer *gp_tracer_new(gp_recorder *recorder, _Atomic uint64_t *launches)
{
    gp_tracer *self = calloc(1, sizeof *self);

    if (self) {
        self->launches = launches;
        self->recorder = self->staging.recorder = recorder;
        self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    }
    return self;
}

void gp_tracer_free(gp_tracer *tracer)
{
    if (!tracer)
        return;
    gp_array_clear(&tracer->noted);
    gp_array_clear(&tracer->spare);
    gp_expected_clear(&tracer->expected);
    gp_array_clear(&tracer->staging.records);
    gp_dependents_clear(&tracer->dependents);
    gp_graph_bodies_clear(&tracer->bodies);
    gp_map_clear(&tracer->node_origins);
    gp_map_clear(&tracer->green_sms);
    free(tracer);
}

void gp_tracer_set_join(gp_tracer *tracer, const gp_join *join)
{
    tracer->staging.join = *join;
}

static uint32_t take_green_sms(gp_tracer *self, uint32_t correlation)
{
    uint64_t key = (uint64_t)correlation + 1;
    const gp_map_value *known = self->green_sms.count ? gp_map_find(&self->green_sms, key) : NULL;
    uint32_t multiprocessors = known ? (uint32_t)known->number : 0;

    if (known)
        gp_map_remove(&self->green_sms, key);
    return multiprocessors;
}

static void index_note(gp_tracer *self, const note *call)
{
    if (call->is_green) {
        gp_map_value *slot = gp_map_insert(&self->green_sms, (uint64_t)call->correlation + 1);
        if (slot)
            slot->number = call->green_sms;
        return;
    }
    if (call->is_cancelled) {
        take_green_sms(self, call->correlation);
        gp_expected_cancel(&self->expected, call->correlation);
        return;
    }
    if (!self->latest_call || gp_correlation_is_up_to(self->latest_call, call->correlation))
        self->latest_call = call->correlation;

    uint32_t origin = gp_recent_origin(&self->recent, self->recorder, call->range, call->path);
    gp_expected_call expected = {
        call->correlation, {call->issue_ns, origin, call->thread}, call->work, call->is_awaited};
    if (!gp_expected_add(&self->expected, &expected))
        gp_recorder_lose_unknown(self->recorder, call->work == GP_WORK_KERNEL, GP_LOSS_MEMORY);
}

/* Takes the lock, and catches up with the calls that have been noted. */
static void lock(gp_tracer *self)
{
    pthread_mutex_lock(&self->lock);
    gp_spinlock_lock(&self->notes_lock);
    notes taken = self->noted;
    self->noted = self->spare;
    gp_spinlock_unlock(&self->notes_lock);

    for (size_t i = 0; i < taken.count; i++)
        index_note(self, &taken.items[i]);
    self->spare = taken;
    self->spare.count = 0;
}

static void unlock(gp_tracer *self)
{
    pthread_mutex_unlock(&self->lock);
}

/* Under the lock that is held anyway, this costs a fraction of an atomic addition. */
static void count_launch(gp_tracer *self)
{
    uint64_t so_far = atomic_load_explicit(self->launches, memory_order_relaxed);

    atomic_store_explicit(self->launches, so_far + 1, memory_order_relaxed);
}

GP_RARE static void index_notes_now(gp_tracer *self)
{
    uint64_t since_ns = gp_clock_now();

    lock(self);
    unlock(self);
    gp_recorder_add_pause(self->recorder, since_ns, gp_clock_now());
}

static void add_note(gp_tracer *self, const gp_call *call, bool is_cancelled)
{
    note noted = {gp_ranges_current(), call->path, {call->issue_ns}, call->correlation,
                  call->thread,        call->work, call->is_awaited, .is_cancelled = is_cancelled};

    gp_spinlock_lock(&self->notes_lock);
    if (!gp_array_push(&self->noted, noted))
        self->unnoted_kernels += call->work == GP_WORK_KERNEL && !is_cancelled;
    if (call->work != GP_WORK_TRANSFER && !is_cancelled)
        count_launch(self);
    bool is_full = self->noted.count >= NOTED_CALLS;
    gp_spinlock_unlock(&self->notes_lock);

    if (is_full)
        index_notes_now(self);
}

/* Activity records do not say how many SMs a kernel had. */
GP_RARE static void add_green_note(gp_tracer *self, const gp_call *call)
{
    note noted = {.correlation = call->correlation,
                  .green_sms = call->shape.multiprocessors,
                  .is_green = true};

    gp_spinlock_lock(&self->notes_lock);
    (void)gp_array_push(&self->noted, noted);
    gp_spinlock_unlock(&self->notes_lock);
}

GP_HOT void gp_tracer_expect(gp_tracer *tracer, const gp_call *call)
{
    if (call->shape.multiprocessors)
        add_green_note(tracer, call);
    add_note(tracer, call, false);
}

void gp_tracer_cancel(gp_tracer *tracer, const gp_call *call)
{
    add_note(tracer, call, true);
}

/* Widens a correlation to 64 bits. */
static uint64_t order_of(gp_tracer *self, uint32_t correlation)
{
    int64_t order =
        (int64_t)self->latest_order + (int32_t)(correlation - (uint32_t)self->latest_order);

    return self->latest_order = order < 0 || !self->latest_order ? correlation : (uint64_t)order;
}

static void set_issue(gp_record *record, gp_issue issue)
{
    record->issue_ns = issue.time_ns;
    record->origin = issue.origin;
    record->thread = issue.thread;
}

static void place_body(gp_tracer *self, const gp_activity_record *activity, gp_record *record)
{
    const gp_graph_launch *launch = gp_graph_bodies_place(&self->bodies, activity);

    gp_recorder_tally(self->recorder, GP_TALLY_UNPLACED_NODES, !launch);
    set_issue(record, launch ? launch->issue : (gp_issue){.origin = GP_NO_ORIGIN});
    record->order = launch ? order_of(self, launch->correlation) : self->latest_order;
}

/* Whether a record whose call is not known belongs to the capture all the same. */
static bool keeps_unplaced(gp_tracer *self, const gp_activity_record *activity)
{
    if (activity->entry.record.graph && gp_unheard_has_graph(activity->correlation))
        return false;

    /* Before 13.1 the nodes of a graph can carry the wrong correlation. */
    if (activity->entry.record.graph) {
        gp_recorder_tally(self->recorder, GP_TALLY_UNPLACED_NODES, 1);
        return true;
    }
    if (!activity->symbol &&
        gp_expected_may_have_forgotten(&self->expected, activity->correlation)) {
        gp_recorder_tally(self->recorder, GP_TALLY_UNPLACED_TRANSFERS, 1);
        return true;
    }
    self->unexpected_kernels += activity->symbol != NULL;
    return false;
}

/* Gives the record the origin and the order of its call. False if it is not of the capture. */
static bool place(gp_tracer *self, const gp_activity_record *activity, gp_record *record)
{
    gp_issue issue;

    if (gp_record_is_of_one_run(activity)) {
        place_body(self, activity, record);
        return true;
    }

    record->order = order_of(self, activity->correlation);
    if (!gp_expected_take(&self->expected, activity->correlation, activity->symbol != NULL, &issue))
        return keeps_unplaced(self, activity);
    set_issue(record, issue);
    if (record->graph)
        gp_graph_bodies_note(&self->bodies, activity, issue);
    else if (activity->symbol && gp_record_stands_for_all_runs(activity))
        gp_recorder_note_unseen(self->recorder, GP_UNSEEN_LOOP_BODIES, 1, activity->symbol);
    return true;
}

static void stage(gp_tracer *self, const gp_activity_record *activity)
{
    gp_staged staged = {.entry = activity->entry};
    gp_record *record = &staged.entry.record;

    record->is_ours = activity->symbol && strcmp(activity->symbol, GP_EVICT_KERNEL) == 0;
    if (record->is_ours)
        record->order = order_of(self, activity->correlation);
    else if (!place(self, activity, record))
        return;
    if (record->graph)
        record->origin =
            gp_node_origin_of(&self->node_origins, self->recorder, activity->node, record->origin);

    bool is_launch = activity->symbol && !record->is_ours;
    if (is_launch) {
        record->symbol = gp_recent_symbol(&self->recent, self->recorder, activity->symbol);
        staged.entry.shape.multiprocessors = take_green_sms(self, activity->correlation);
    }
    if (is_launch && record->is_timed)
        gp_dependents_trim(&self->dependents, record, activity->correlation);
    if ((!is_launch || record->symbol) && gp_array_push(&self->staging.records, staged))
        return;
    gp_recorder_lose_unknown(self->recorder, is_launch, GP_LOSS_MEMORY);
    gp_recorder_tally(self->recorder, GP_TALLY_DROPPED_RECORDS, !activity->symbol);
}

static void read_records(void *data, const gp_activity_record *records, size_t count)
{
    gp_tracer *self = data;

    lock(self);
    for (size_t i = 0; i < count; i++)
        stage(self, &records[i]);
    if (!self->staging.join.read && self->staging.records.count >= STAGED_RECORDS)
        gp_staging_settle(&self->staging, STAGED_RECORDS / 2, UINT64_MAX);
    unlock(self);
}

void gp_tracer_add_patched(gp_tracer *tracer, const gp_call *call)
{
    gp_record record = {.start_ns = gp_clock_now(),
                        .stream = gp_call_stream_number(call),
                        .device = (int16_t)call->context.device,
                        .kind = GP_RECORD_KERNEL,
                        .is_patched = true};

    read_records(tracer,
                 &(gp_activity_record){
                     {record, gp_call_full_shape(call), call->context.id, gp_call_config(call)},
                     call->symbol,
                     .correlation = call->correlation},
                 1);
}

bool gp_tracer_start(gp_tracer *tracer, gp_cuda_error *error)
{
    tracer->started = gp_activity_start(read_records, tracer, error);
    return tracer->started;
}

size_t gp_tracer_backlog(gp_tracer *tracer)
{
    /* Not lock(), which allocates: under AddressSanitizer, a child forked meanwhile can hang. */
    pthread_mutex_lock(&tracer->lock);
    size_t backlog = tracer->staging.records.count;
    unlock(tracer);
    return backlog;
}

void gp_tracer_settle(gp_tracer *tracer, uint64_t horizon_ns)
{
    lock(tracer);
    gp_staging_settle(&tracer->staging, SIZE_MAX, horizon_ns);
    unlock(tracer);
}

void gp_tracer_mark_calls(gp_tracer *tracer)
{
    lock(tracer);
    tracer->previously_marked_call = tracer->marked_call;
    tracer->marked_call = tracer->latest_call;
    unlock(tracer);
}

bool gp_tracer_awaits_records(gp_tracer *tracer)
{
    lock(tracer);
    gp_undelivered undelivered = gp_expected_count_awaited(
        &tracer->expected, tracer->previously_marked_call, tracer->marked_call);
    unlock(tracer);
    return undelivered.kernels || undelivered.open_ended;
}

uint64_t gp_tracer_flush(gp_tracer *tracer, bool may_hold_records)
{
    gp_staging *staging = &tracer->staging;

    lock(tracer);
    if (!staging->join.read)
        gp_staging_settle(staging, SIZE_MAX, UINT64_MAX);

    gp_undelivered undelivered =
        gp_expected_count_awaited(&tracer->expected, 0, tracer->marked_call);
    uint64_t lacking = undelivered.kernels + (may_hold_records ? undelivered.open_ended : 0);
    for (size_t i = 0; i < staging->records.count; i++) {
        const gp_record *record = &staging->records.items[i].entry.record;
        lacking += !record->is_ours &&
                   gp_correlation_is_up_to((uint32_t)record->order, tracer->marked_call);
    }
    unlock(tracer);
    return lacking;
}

/* `dropped` is CUPTI's count of the records for which it had no buffer. */
static void account_for_missing(gp_tracer *self, uint64_t dropped)
{
    gp_recorder *recorder = self->recorder;
    uint64_t unrecorded = gp_expected_count_kernels(&self->expected);
    uint64_t outside_capture = GP_MIN(self->unexpected_kernels, gp_unheard_kernels());

    gp_recorder_lose_unknown(recorder, unrecorded, GP_LOSS_NO_RECORD);
    gp_recorder_lose_unknown(recorder, self->unnoted_kernels, GP_LOSS_MEMORY);
    gp_recorder_note_unseen(recorder, GP_UNSEEN_CALLS, self->unexpected_kernels - outside_capture,
                            NULL);
    gp_recorder_note_unseen(recorder, GP_UNSEEN_SILENT_NODES, self->bodies.silent_nodes, NULL);
    if (!dropped && !gp_recorder_first_error(recorder).attempt)
        gp_recorder_tally(recorder, GP_TALLY_IGNORED_LAUNCHES, unrecorded);

    /* The rest were graph nodes, copies or memsets. */
    if (dropped > unrecorded) {
        gp_recorder_tally(recorder, GP_TALLY_DROPPED_RECORDS, dropped - unrecorded);
        gp_recorder_note_missing_work(recorder);
    }
}

void gp_tracer_stop(gp_tracer *tracer)
{
    uint64_t dropped = 0;
    gp_cuda_error error;

    if (tracer->started && !gp_activity_stop(&dropped, &error)) {
        gp_recorder_note_error(tracer->recorder, &error);
        gp_recorder_note_missing_work(tracer->recorder);
    }
    lock(tracer);
    gp_staging_mark_unfinished(&tracer->staging);
    gp_staging_settle(&tracer->staging, SIZE_MAX, UINT64_MAX);
    account_for_missing(tracer, dropped);
    gp_expected_clear(&tracer->expected);
    tracer->unexpected_kernels = tracer->unnoted_kernels = 0;
    tracer->started = false;
    unlock(tracer);
}
