#include "collect/exact/exact.h"

#include <stdatomic.h>
#include <stdio.h>

#include "base/clock.h"
#include "collect/exact/exact_device.h"
#include "collect/exact/replay_room.h"
#include "collect/exit_guard.h"
#include "cuda/stream_captures.h"

typedef enum trial_outcome {
    UNTRIED,
    WORKS,
    REFUSED,
} trial_outcome;

struct gp_exact {
    gp_recorder *recorder;
    gp_resources *resources;
    gp_hazards *hazards;
    bool is_measure;

    /* Each launch holds it to read, so that no step ends between a decision and its entry. */
    pthread_rwlock_t step_lock;
    atomic_bool stepping;
    atomic_bool steps_done;
    _Atomic uint64_t launches;

    /* Tracing and counting exclude each other, so the first attempt decides for every device. */
    pthread_mutex_t trial_lock;
    atomic_int trial;
    atomic_bool was_refused;
    gp_refusal refusal; /* the first */

    gp_exact_device lanes[GP_MAX_DEVICES];
};

gp_exact *gp_exact_new(gp_recorder *recorder, gp_resources *resources, gp_hazards *hazards,
                       bool is_measure)
{
    gp_exact *self = calloc(1, sizeof *self);

    if (!self)
        return NULL;
    self->recorder = recorder;
    self->resources = resources;
    self->hazards = hazards;
    self->is_measure = is_measure;
    self->step_lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    self->trial_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (size_t device = 0; device < GP_MAX_DEVICES; device++) {
        self->lanes[device] = (gp_exact_device){.lock = PTHREAD_MUTEX_INITIALIZER,
                                                .recorder = recorder,
                                                .resources = resources,
                                                .station = &resources->devices[device],
                                                .is_measure = is_measure};
    }
    return self;
}

void gp_exact_free(gp_exact *exact)
{
    for (size_t device = 0; exact && device < GP_MAX_DEVICES; device++) {
        free(exact->lanes[device].state);
        free(exact->lanes[device].values);
        gp_array_clear(&exact->lanes[device].passed_over);
    }
    free(exact);
}

static bool replays_kernels(const gp_exact_device *lane)
{
    return lane->strategy == &gp_batched && gp_exact_device_counters(lane)->passes > 1;
}

static bool equip(gp_exact *self, int device, gp_refusal *refusal)
{
    const gp_settings *settings = self->recorder->settings;
    gp_exact_device *lane = &self->lanes[device];

    if (lane->strategy)
        return true;
    if (!gp_resources_plan(self->resources, settings, device, refusal))
        return false;

    bool by_steps = self->stepping || (settings->replay == GP_REPLAY_STEPS &&
                                       gp_exact_device_counters(lane)->passes > 1);
    const gp_strategy *strategy = by_steps ? &gp_by_steps : &gp_batched;
    lane->state = calloc(1, strategy->state_size);
    lane->values = calloc(gp_exact_device_counters(lane)->names.count, sizeof *lane->values);
    if (!lane->state || !lane->values) {
        refusal->error =
            (gp_cuda_error){.attempt = GP_ATTEMPT_ALLOCATE, .call = "calloc", .device = device};
        return false;
    }
    lane->strategy = strategy;
    lane->evicts = settings->cold && !self->is_measure && !replays_kernels(lane);
    if (by_steps)
        self->stepping = true;
    return true;
}

bool gp_exact_try(gp_exact *exact, const gp_context *context, gp_refusal *refusal)
{
    gp_exact_device *lane = &exact->lanes[context->device];
    gp_range_profiler *range_profiler = &lane->station->range_profiler;

    /* A session that is open holds the counters already. */
    if (range_profiler->object && gp_context_is_alive(&range_profiler->spec.context))
        return true;
    if (!equip(exact, context->device, refusal))
        return false;
    if (gp_stream_captures_are_open() || gp_stream_captures_hold_legacy_stream() ||
        !gp_exact_device_await_idle(lane, context, GP_LEGACY_STREAM))
        return true;

    gp_range_profiler_spec spec = {*context, gp_exact_device_counters(lane), GP_METHOD_PUSHED, 1,
                                   SIZE_MAX};
    bool works = gp_range_profiler_open(range_profiler, &spec, &refusal->error) &&
                 gp_range_profiler_start(range_profiler, &refusal->error);
    gp_range_profiler_close(range_profiler);
    return works;
}

/* GP_NO_LOSS if nothing stands in the way of counting. */
static gp_loss find_obstacle(gp_exact *self, const gp_exact_device *lane, const gp_call *call,
                             gp_thread *writer)
{
    bool is_started = lane->station->range_profiler.started;

    /* Planning takes long enough for one to begin. None can while we hold the lane. */
    if (gp_stream_captures_are_open() || (!is_started && gp_stream_captures_hold_legacy_stream()))
        return GP_LOSS_STREAM_CAPTURE;
    if (!replays_kernels(lane))
        return gp_hazards_of_waiting(self->hazards, call);

    gp_loss loss = gp_hazards_of_replaying(self->hazards, call, writer);
    if (loss == GP_NO_LOSS && !is_started && !gp_replay_has_room(&call->context))
        return GP_LOSS_REPLAY_MEMORY;
    return loss;
}

/* A launch that is counted returns only when its kernel has ended. */
static void watch(gp_exact_device *lane)
{
    lane->held = (gp_wait){
        .subject = lane->entry.symbol->names[GP_NAME_FUNCTION],
        .text =
            "is being counted, and has not ended. Exact counters run one kernel at a time, so if "
            "it waits for another kernel or for the host, it waits for ever. Leave it and its "
            "peers out with exclude_kernels, or use mode=\"sampled\".",
        .patience_ns = (replays_kernels(lane) ? 5 : 1) * GP_SECOND,
    };
    gp_wait_begin(&lane->held);
}

static void skip(gp_exact_device *lane, const gp_call *call)
{
    if (lane->strategy)
        lane->strategy->skip(lane, call);
}

static void pass_over(gp_exact_device *lane)
{
    if (lane->recorder->settings->replay == GP_REPLAY_STEPS && lane->strategy != &gp_batched &&
        !lane->broken)
        (void)gp_array_push(&lane->passed_over, lane->entry);
}

static bool count(gp_exact *self, gp_exact_device *lane, const gp_call *call, gp_refusal *refusal)
{
    gp_thread writer = {0};

    if (!equip(self, call->context.device, refusal))
        return false;
    lane->loss = find_obstacle(self, lane, call, &writer);

    /* Such a thread is there to stay, and timings are worth more than no values at all. */
    if (lane->loss == GP_LOSS_PINNED_WRITER && self->trial == UNTRIED) {
        refusal->error =
            (gp_cuda_error){.attempt = GP_ATTEMPT_REPLAY, .device = call->context.device};
        snprintf(refusal->error.detail, sizeof refusal->error.detail, "%s (%d)", writer.name,
                 writer.id);
        return false;
    }
    if (lane->loss != GP_NO_LOSS) {
        pass_over(lane);
        lane->strategy->pause(lane);
        return true;
    }
    if (!lane->strategy->count(lane, call, &lane->entry, &refusal->error))
        return false;
    if (!lane->station->range_profiler.started)
        return true;
    if (replays_kernels(lane))
        gp_hazards_warn_of_replay(self->hazards);
    if (gp_exact_device_counts_all(lane, call) || lane->station->range_profiler.in_range)
        watch(lane);
    lane->has_counted = true;
    if (self->trial == UNTRIED)
        self->trial = WORKS;
    gp_exit_guard_renew(GP_AFTER_COUNTING);
    return true;
}

/* False if the capture has to trace instead. */
static bool count_or_lose(gp_exact *self, gp_exact_device *lane, const gp_call *call)
{
    bool on_trial = self->trial != WORKS;
    gp_refusal refusal = {0};

    if (on_trial)
        pthread_mutex_lock(&self->trial_lock);
    if (self->trial != REFUSED && !count(self, lane, call, &refusal)) {
        lane->broken = true;
        lane->loss = GP_LOSS_COUNTERS;
        if (!lane->has_counted && !atomic_exchange(&self->was_refused, true))
            self->refusal = refusal;
        if (self->trial == UNTRIED)
            self->trial = REFUSED;
        else if (refusal.error.attempt != GP_ATTEMPT_NONE)
            gp_recorder_note_fault(self->recorder, &refusal.error);
    }
    if (on_trial)
        pthread_mutex_unlock(&self->trial_lock);
    return self->trial != REFUSED;
}

/* A graph is counted as a whole, under a name of our making. */
static void decide(gp_exact *self, gp_exact_device *lane, const gp_call *call)
{
    gp_recorder *recorder = self->recorder;
    gp_entry *entry = &lane->entry;
    char graph_name[32];

    *entry = (gp_entry){
        .range = gp_ranges_current(),
        .order = atomic_fetch_add_explicit(&self->launches, 1, memory_order_relaxed),
        .shape = call->shape,
        .graph = gp_call_graph_number(call),
        .device = call->context.device,
    };
    if (entry->graph)
        snprintf(graph_name, sizeof graph_name, "CUDA graph %u", entry->graph);

    if (!lane->first_stream)
        lane->first_stream = call->stream;

    pthread_mutex_lock(&recorder->lock);
    recorder->observed.has_several_streams |= call->stream != lane->first_stream;
    entry->symbol = gp_recorder_symbol(recorder, entry->graph ? graph_name : call->symbol);
    lane->decision = entry->symbol ? gp_recorder_decide(recorder, entry) : GP_DECISIONS;
    recorder->observed.graphs_rejected +=
        entry->graph && lane->decision == GP_REJECTED_BY_KERNEL && !recorder->first_step_done;
    pthread_mutex_unlock(&recorder->lock);
}

static void undo(gp_exact_device *lane)
{
    pthread_mutex_lock(&lane->recorder->lock);
    gp_recorder_undo(lane->recorder, &lane->entry, lane->decision);
    pthread_mutex_unlock(&lane->recorder->lock);
}

static void leave(gp_exact *self, gp_exact_device *lane)
{
    pthread_mutex_unlock(&lane->lock);
    pthread_rwlock_unlock(&self->step_lock);
}

bool gp_exact_before(gp_exact *exact, const gp_call *call)
{
    gp_exact_device *lane = &exact->lanes[call->context.device];

    if (exact->trial == REFUSED)
        return false;
    gp_hazards_note_launch(exact->hazards);
    if (call->work == GP_WORK_OPAQUE)
        gp_exact_pause(exact); /* it may launch on every device */
    pthread_rwlock_rdlock(&exact->step_lock);
    pthread_mutex_lock(&lane->lock);
    lane->loss = GP_NO_LOSS;
    lane->decision = GP_DECISIONS;
    if (exact->steps_done || lane->closed)
        return true;
    if (call->work == GP_WORK_OPAQUE) {
        lane->loss = GP_LOSS_OPAQUE_LAUNCH;
        skip(lane, call);
        return true;
    }

    decide(exact, lane, call);
    if (lane->decision != GP_SELECTED) {
        if (!lane->entry.symbol)
            lane->loss = GP_LOSS_MEMORY;
        skip(lane, call);
        return true;
    }

    lane->entry.start_ns = gp_clock_now();
    lane->entry.shape = gp_call_full_shape(call);
    lane->entry.stream = gp_call_stream_number(call);
    if (gp_stream_captures_are_open() || (lane->broken && exact->trial == WORKS)) {
        lane->loss = lane->broken ? GP_LOSS_COUNTERS : GP_LOSS_STREAM_CAPTURE;
        pass_over(lane);
        skip(lane, call);
    } else if (!count_or_lose(exact, lane, call)) {
        undo(lane);
        leave(exact, lane);
        return false;
    }
    return true;
}

bool gp_exact_after(gp_exact *exact, const gp_call *call)
{
    gp_exact_device *lane = &exact->lanes[call->context.device];
    gp_recorder *recorder = exact->recorder;
    bool selected = lane->decision == GP_SELECTED && call->result == 0;

    if (lane->strategy)
        lane->strategy->after(lane, call);
    gp_wait_end(&lane->held);
    if (call->result != 0 && lane->decision != GP_DECISIONS) {
        undo(lane);
    } else if (call->result == 0 && lane->loss != GP_NO_LOSS && !recorder->first_step_done) {
        pthread_mutex_lock(&recorder->lock);
        if (selected)
            gp_recorder_lose(recorder, &lane->entry, lane->loss);
        else
            gp_recorder_lose_unknown(recorder, 1, lane->loss);
        pthread_mutex_unlock(&recorder->lock);
    }
    leave(exact, lane);
    return selected;
}

const gp_refusal *gp_exact_refusal(const gp_exact *exact)
{
    return exact->was_refused ? &exact->refusal : NULL;
}

static void pause_lanes(gp_exact *self, bool for_good)
{
    for (gp_exact_device *lane = self->lanes; lane < self->lanes + GP_MAX_DEVICES; lane++) {
        pthread_mutex_lock(&lane->lock);
        if (lane->strategy)
            lane->strategy->pause(lane);
        lane->closed |= for_good;
        pthread_mutex_unlock(&lane->lock);
    }
}

void gp_exact_pause(gp_exact *exact)
{
    pause_lanes(exact, false);
}

void gp_exact_close(gp_exact *exact)
{
    pause_lanes(exact, true);
}

void gp_exact_release(gp_exact *exact, const void *context_handle)
{
    for (gp_exact_device *lane = exact->lanes; lane < exact->lanes + GP_MAX_DEVICES; lane++) {
        pthread_mutex_lock(&lane->lock);
        if (lane->station->range_profiler.spec.context.handle == context_handle) {
            if (lane->strategy)
                lane->strategy->finish(lane);
            gp_range_profiler_close(&lane->station->range_profiler);

            /* The first step's launches are accounted for, and would be taken for new ones. */
            lane->closed |= exact->recorder->first_step_done;
        }
        pthread_mutex_unlock(&lane->lock);
    }
}

bool gp_exact_is_stepping(const gp_exact *exact)
{
    return exact->stepping && exact->trial != REFUSED;
}

uint64_t gp_exact_step(gp_exact *exact)
{
    uint64_t steps_left = 0;

    pthread_rwlock_wrlock(&exact->step_lock);
    gp_ranges_freeze();
    gp_recorder_rewind(exact->recorder);
    for (gp_exact_device *lane = exact->lanes;
         !exact->steps_done && lane < exact->lanes + GP_MAX_DEVICES; lane++) {
        pthread_mutex_lock(&lane->lock);
        uint64_t lane_steps = lane->strategy ? lane->strategy->step(lane) : 0;
        steps_left = GP_MAX(steps_left, lane_steps);

        /* All of its first step is lost already. */
        lane->closed |= !lane->strategy && lane->passed_over.count;
        pthread_mutex_unlock(&lane->lock);
    }
    exact->steps_done = steps_left == 0;
    pthread_rwlock_unlock(&exact->step_lock);
    return steps_left;
}

void gp_exact_postpone_first_step(gp_exact *exact)
{
    for (gp_exact_device *lane = exact->lanes; lane < exact->lanes + GP_MAX_DEVICES; lane++) {
        pthread_mutex_lock(&lane->lock);
        lane->passed_over.count = 0;
        pthread_mutex_unlock(&lane->lock);
    }
}

bool gp_exact_stop(gp_exact *exact)
{
    bool cold = false;

    for (gp_exact_device *lane = exact->lanes; lane < exact->lanes + GP_MAX_DEVICES; lane++) {
        if (lane->strategy) {
            lane->strategy->finish(lane);
            cold |= lane->evicts || replays_kernels(lane);
        }

        /* Between captures nobody would hear of the context's end, which must find it closed. */
        const gp_range_profiler *range_profiler = &lane->station->range_profiler;
        if (range_profiler->is_spent ||
            (range_profiler->object && !gp_context_is_primary(&range_profiler->spec.context)))
            gp_resources_release(exact->resources, (int)(lane - exact->lanes),
                                 exact->recorder->settings->max_wait_ns);
    }
    return cold;
}
