/*
 * Exact counters, launch by launch: each is decided on as it is issued, and handed to a strategy.
 */
#include <stdio.h>

#include "base/clock.h"
#include "collect/exact/exact.h"
#include "collect/exact/replay_room.h"
#include "collect/exit_guard.h"
#include "cuda/activity.h"
#include "cuda/graph_guard.h"
#include "cuda/stream_captures.h"

/* A pass of a node takes some 3 to 30 ms, however short the kernel is. */
#define NODE_PASS_NS (40 * GP_MILLISECOND)

/* GP_NO_LOSS if nothing stands in the way of counting. */
static gp_loss find_obstacle(gp_exact *self, const gp_exact_device *device, const gp_call *call,
                             gp_thread *writer)
{
    bool is_started = device->resources->range_profiler.started;
    const gp_call *whole = device->nodes.is_split ? NULL : call;

    /* Planning takes long enough for one to begin. None can while we hold the device. */
    if (gp_stream_captures_are_open() || (!is_started && gp_stream_captures_hold_legacy_stream()))
        return GP_LOSS_STREAM_CAPTURE;
    if (!gp_exact_device_replays(device))
        return gp_hazards_of_waiting(self->hazards, whole);

    gp_loss loss = gp_hazards_of_replaying(self->hazards, whole, writer);
    if (loss == GP_NO_LOSS && !is_started && !gp_replay_has_room(&call->context))
        return GP_LOSS_REPLAY_MEMORY;
    return loss;
}

/* A launch that is counted returns only when its kernel has ended. */
static void watch(gp_exact_device *device)
{
    device->held = (gp_wait){
        .subject = device->entry.record.graph
                       ? device->graph_name
                       : device->entry.record.symbol->names[GP_NAME_FUNCTION],
        .text =
            "is being counted, and has not ended. Exact counters run one kernel at a time, so if "
            "it waits for another kernel or for the host, it waits for ever. Leave it and its "
            "peers out with exclude_kernels, or use mode=\"sampled\".",
        .patience_ns = (gp_exact_device_replays(device) ? 5 : 1) * GP_SECOND,
    };
    if (device->nodes.is_split) {
        device->held.text =
            "is being counted, and has not ended. Exact counters run all its kernels one at a "
            "time, so one that waits for another or for the host waits for ever. Name such a "
            "kernel in the option collectives, or use mode=\"sampled\".";
        device->held.patience_ns +=
            device->nodes.launches.count * gp_exact_device_counters(device)->passes * NODE_PASS_NS;
    }
    gp_wait_begin(&device->held);
}

static void skip(gp_exact_device *device, const gp_call *call)
{
    if (device->strategy)
        device->strategy->skip(device, call);
}

static void pass_over(gp_exact_device *device)
{
    if (device->spec->settings->replay == GP_REPLAY_STEPS && device->strategy != &gp_batched &&
        !device->broken && !device->nodes.is_split)
        (void)gp_array_push(&device->passed_over, device->entry);
}

static bool count(gp_exact *self, gp_exact_device *device, const gp_call *call, gp_refusal *refusal)
{
    gp_thread writer = {0};

    if (!gp_exact_equip(self, call->context.device, refusal))
        return false;
    device->loss = find_obstacle(self, device, call, &writer);

    /* Such a thread is there to stay, and timings are worth more than no values at all. */
    if (device->loss == GP_LOSS_PINNED_WRITER && self->trial == GP_UNTRIED) {
        refusal->error =
            (gp_cuda_error){.attempt = GP_ATTEMPT_REPLAY, .device = call->context.device};
        snprintf(refusal->error.detail, sizeof refusal->error.detail, "%s (%d)", writer.name,
                 writer.id);
        return false;
    }
    if (device->loss != GP_NO_LOSS) {
        pass_over(device);
        device->strategy->pause(device);
        return true;
    }
    if (device->step_trace && !gp_recorder_first_step_done(self->spec->recorder) &&
        !gp_exact_trace_first_step(self, &call->context, refusal))
        return false;
    if (device->nodes.is_split
            ? !gp_nodes_count(device, call, &refusal->error)
            : !device->strategy->count(device, call, &device->entry, &refusal->error))
        return false;
    if (!device->resources->range_profiler.started)
        return true;
    if (gp_exact_device_replays(device))
        gp_hazards_warn_of_replay(self->hazards);
    if (gp_exact_device_counts_all(device, call) || device->resources->range_profiler.in_range)
        watch(device);
    device->has_counted = true;
    if (self->trial == GP_UNTRIED)
        self->trial = GP_WORKS;
    gp_exit_guard_renew(GP_AFTER_COUNTING);
    return true;
}

static void give_up(gp_exact *self, gp_exact_device *device, const gp_refusal *refusal)
{
    device->broken = true;
    device->loss = GP_LOSS_COUNTERS;
    if (!device->has_counted)
        gp_exact_note_refusal(self, refusal);
    if (self->trial == GP_UNTRIED)
        self->trial = GP_REFUSED;
    else if (refusal->error.attempt != GP_ATTEMPT_NONE)
        gp_recorder_note_error(self->spec->recorder, &refusal->error);
}

/* False if the capture has to fall back. */
static bool count_or_lose(gp_exact *self, gp_exact_device *device, const gp_call *call)
{
    bool on_trial = self->trial != GP_WORKS;
    gp_refusal refusal = {0};

    if (on_trial)
        pthread_mutex_lock(&self->trial_lock);
    if (self->trial != GP_REFUSED && !count(self, device, call, &refusal))
        give_up(self, device, &refusal);
    if (on_trial)
        pthread_mutex_unlock(&self->trial_lock);
    return self->trial != GP_REFUSED;
}

/* Gives the device's entry all but a symbol. It takes `places` in the order of issue. */
static void describe(gp_exact *self, gp_exact_device *device, const gp_call *call, size_t places)
{
    gp_recorder *recorder = self->spec->recorder;
    gp_record *record = &device->entry.record;

    device->entry.shape = call->shape;
    *record = (gp_record){
        .origin = gp_recent_origin(&device->recent, recorder, gp_ranges_current(), call->path),
        .issue_ns = call->issue_ns,
        .thread = call->thread,
        .order = atomic_fetch_add_explicit(&self->launches, places, memory_order_relaxed),
        .graph = gp_call_graph_number(call),
        .device = (int16_t)call->context.device,
    };
    device->entry.context = call->context.id;
    if (self->spec->settings->criteria.kernel_id.count)
        record->stream = gp_call_identify_stream(call);
    if (record->graph)
        snprintf(device->graph_name, sizeof device->graph_name, "CUDA graph %u", record->graph);
    if (!device->first_stream)
        device->first_stream = call->stream;
    if (call->stream != device->first_stream)
        gp_recorder_tally(recorder, GP_TALLY_LAUNCHES_IN_OTHER_STREAMS, 1);
}

static void add_time_and_stream(gp_record *record, const gp_call *call)
{
    record->start_ns = gp_clock_now();
    record->stream = gp_call_stream_number(call);
}

/* For a kernel, or for a graph as a whole under a name of our making. True if it is selected. */
static bool decide(gp_exact *self, gp_exact_device *device, const gp_call *call)
{
    gp_recorder *recorder = self->spec->recorder;
    gp_record *record = &device->entry.record;

    describe(self, device, call, 1);
    record->symbol = gp_recent_symbol(&device->recent, recorder,
                                      record->graph ? device->graph_name : call->symbol);
    if (record->symbol)
        device->decision = gp_recorder_decide(recorder, &device->entry);
    else
        device->loss = GP_LOSS_MEMORY;
    if (device->decision != GP_SELECTED)
        return false;
    add_time_and_stream(record, call);
    device->entry.shape = gp_call_full_shape(call);
    if (gp_columns_need_config(self->spec->resources->columns))
        device->entry.config = gp_call_config(call);
    return true;
}

/* The same for each node of a prepared graph. True if any is selected. */
static bool decide_on_nodes(gp_exact *self, gp_exact_device *device, const gp_call *call)
{
    describe(self, device, call, device->nodes.layout.nodes.count);
    add_time_and_stream(&device->entry.record, call);
    if (gp_nodes_decide(device, &device->entry.record))
        return device->nodes.selected > 0;
    device->loss = GP_LOSS_MEMORY;
    return false;
}

static bool can_spare(gp_exact_device *device, const gp_call *call)
{
    if (!device->spec->settings->extrapolate || !device->strategy || !device->strategy->spares)
        return false;
    return device->nodes.is_split ? gp_nodes_are_known(device)
                                  : device->strategy->spares(device, call, &device->entry);
}

static void leave(gp_exact *self, gp_exact_device *device)
{
    pthread_mutex_unlock(&device->lock);
    pthread_rwlock_unlock(&self->step_lock);
}

/* With the device's lock. False if the capture has to fall back. */
static bool take(gp_exact *self, gp_exact_device *device, const gp_call *call)
{
    bool is_selected = false;

    if (call->work == GP_WORK_OPAQUE)
        device->loss = GP_LOSS_OPAQUE_LAUNCH;
    else if (call->work == GP_WORK_GRAPH && gp_exact_can_split(self, device, call))
        is_selected = decide_on_nodes(self, device, call);
    else
        is_selected = decide(self, device, call);
    if (!is_selected) {
        skip(device, call);
        return true;
    }
    device->is_spared = can_spare(device, call);
    if (device->is_spared)
        return true;
    if (gp_stream_captures_are_open() || (device->broken && self->trial == GP_WORKS)) {
        device->loss = device->broken ? GP_LOSS_COUNTERS : GP_LOSS_STREAM_CAPTURE;
        pass_over(device);
        skip(device, call);
        return true;
    }
    return count_or_lose(self, device, call);
}

static gp_claim leave_to_fallback(const gp_exact *self, uint64_t tried_since_ns)
{
    gp_collectors_fall_back(self->spec->collectors, &self->refusal);
    if (tried_since_ns)
        gp_recorder_add_pause(self->spec->recorder, tried_since_ns, gp_clock_now());
    return GP_IGNORES;
}

/* With GP_ANSWERS the call's device is locked. */
static gp_claim claim(gp_exact *self, const gp_call *call)
{
    if (self->trial == GP_REFUSED)
        return leave_to_fallback(self, 0);
    if (call->context.device < 0 || call->context.device >= GP_MAX_DEVICES)
        return GP_IGNORES;

    uint64_t tried_since_ns = self->trial == GP_WORKS ? 0 : gp_clock_now();
    gp_exact_device *device = &self->devices[call->context.device];
    gp_hazards_note_launch(self->hazards);
    if (call->work == GP_WORK_OPAQUE)
        gp_exact_pause(self, false); /* it may launch on every device */
    pthread_rwlock_rdlock(&self->step_lock);
    pthread_mutex_lock(&device->lock);
    device->loss = GP_NO_LOSS;
    device->decision = GP_DECISIONS;
    device->is_spared = false;

    /* The thread that launches that graph might otherwise never get this lock. */
    if (gp_graph_guard_has_launches())
        gp_exact_device_yield_to_graph(device);
    if (self->steps_done || self->is_paused || device->closed || take(self, device, call))
        return GP_ANSWERS;
    if (device->nodes.is_split)
        gp_nodes_undo(device);
    else
        gp_recorder_undo(self->spec->recorder, &device->entry, device->decision);
    leave(self, device);
    return leave_to_fallback(self, tried_since_ns);
}

/* Tracing changes a graph for good and makes some fault, so the first step's trace omits them. */
static void spare_graph_tracing(const gp_exact *self, gp_exact_device *device)
{
    const gp_settings *settings = self->spec->settings;

    device->has_suspended_tracing = settings->extrapolate && settings->replay == GP_REPLAY_STEPS &&
                                    !gp_recorder_first_step_done(self->spec->recorder);
    if (device->has_suspended_tracing)
        gp_activity_suspend();
}

gp_claim gp_exact_before(void *exact, gp_call *call)
{
    gp_exact *self = exact;
    gp_claim made = claim(self, call);

    if (call->work != GP_WORK_GRAPH)
        return made;

    gp_exact_device *held = made == GP_ANSWERS ? &self->devices[call->context.device] : NULL;
    if (held)
        spare_graph_tracing(self, held);
    gp_exact_clear_way_for_graph(self, held);
    return made;
}

/*
 * For a launch that has happened. One that a strategy has taken is the strategy's to account for.
 */
static void account_for(const gp_exact *self, gp_exact_device *device)
{
    gp_recorder *recorder = self->spec->recorder;
    const gp_entry *entry = &device->entry;

    if (entry->record.graph &&
        (device->decision == GP_SELECTED || device->decision == GP_REJECTED_BY_KERNEL ||
         device->decision == GP_REJECTED_BY_RANGE))
        gp_exact_note_whole_graph(self, device);
    if (device->decision < GP_SELECTED) {
        gp_recorder_reject(recorder, entry, device->decision);
        if (entry->record.graph && device->decision == GP_REJECTED_BY_KERNEL)
            gp_recorder_tally(recorder, GP_TALLY_GRAPHS_REJECTED, 1);
        if (entry->record.graph && device->decision == GP_REJECTED_BY_RANGE)
            gp_recorder_tally(recorder, GP_TALLY_GRAPHS_OUT_OF_RANGE, 1);
    } else if (device->is_spared) {
        gp_averages_record(device, gp_average_key_of_launch(entry), entry);
    } else if (device->loss != GP_NO_LOSS && device->decision == GP_SELECTED) {
        gp_recorder_lose(recorder, entry, device->loss);
    } else if (device->loss != GP_NO_LOSS) {
        gp_recorder_lose_unknown(recorder, 1, device->loss);
    }
}

static void after_whole(const gp_exact *self, gp_exact_device *device, const gp_call *call)
{
    gp_recorder *recorder = self->spec->recorder;

    if (device->strategy)
        device->strategy->after(device, call);
    if (call->result != 0 && device->decision != GP_DECISIONS)
        gp_recorder_undo(recorder, &device->entry, device->decision);
    if (call->result == 0 && !gp_recorder_first_step_done(recorder))
        account_for(self, device);
    if (call->result == 0 && device->decision == GP_SELECTED)
        self->spec->progress->selected++;
}

void gp_exact_after(void *exact, const gp_call *call)
{
    gp_exact *self = exact;
    gp_exact_device *device = &self->devices[call->context.device];

    if (device->has_suspended_tracing)
        gp_activity_resume();
    device->has_suspended_tracing = false;
    if (device->nodes.is_split)
        gp_nodes_after(device, call);
    else
        after_whole(self, device, call);
    gp_wait_end(&device->held);
    leave(self, device);
}
