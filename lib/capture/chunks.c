/*
 * Counting by chunks: start, up to CHUNK launches, stop, read. While counters run, each kernel has
 * the GPU to itself, so they stop before any launch that is not to be counted.
 */
#include "capture/lane.h"

enum {
    CHUNK = 64,
    REPLAY_CHUNK = 32, /* a range of many passes takes most of a megabyte */
    IMAGE_BYTES = 48 << 20,

    /* To a graph and back takes half a second. After this many turns kernels are pushed too. */
    MOST_TURNS = 3,
};

typedef struct chunk {
    gp_entry slots[CHUNK]; /* one for each range; without a symbol if it is not wanted */
    size_t count;
    bool launch_has_slot;
    unsigned turns_to_pushing;

    /* Launches that were counted in a row. The next run is expected to be as long as the last. */
    size_t run;
    size_t last_run;
} chunk;

static void note_ignored(gp_ledger *ledger)
{
    pthread_mutex_lock(&ledger->lock);
    ledger->observed.cupti_ignored_launches = true;
    pthread_mutex_unlock(&ledger->lock);
}

static void flush(gp_lane *lane)
{
    chunk *self = lane->state;
    gp_session *session = &lane->station->session;
    size_t ranges = 0;
    gp_fault fault;

    if (session->started &&
        !(gp_lane_stop(lane, &fault) && gp_session_decode(session, &ranges, &fault)))
        gp_ledger_note_fault(lane->ledger, &fault);
    else if (session->spec.method == GP_METHOD_REPLAYED && ranges < self->count)
        note_ignored(lane->ledger);

    /* Automatic ranges have no names: if one is missing, none can be told from another. */
    bool pushed = session->spec.method == GP_METHOD_PUSHED;
    if (!pushed && ranges != self->count)
        ranges = 0;
    for (size_t index = 0; index < ranges; index++) {
        size_t slot;
        if ((pushed || self->slots[index].symbol) && gp_lane_read(lane, index, &slot) &&
            slot < self->count && self->slots[slot].symbol) {
            gp_lane_record(lane, &self->slots[slot]);
            self->slots[slot].symbol = NULL;
        }
    }
    for (size_t slot = 0; slot < self->count; slot++) {
        if (self->slots[slot].symbol)
            gp_lane_lose(lane, &self->slots[slot], GP_LOSS_COUNTERS);
    }
    self->count = 0;
}

static gp_method method_for(const gp_lane *lane, const gp_call *call)
{
    const chunk *self = lane->state;

    if (gp_lane_counters(lane)->passes > 1)
        return GP_METHOD_REPLAYED;
    if (self->turns_to_pushing > MOST_TURNS)
        return GP_METHOD_PUSHED;
    return call->work == GP_WORK_KERNEL && gp_session_has_automatic_ranges() ? GP_METHOD_AUTOMATIC
                                                                             : GP_METHOD_PUSHED;
}

static bool has_room(const gp_lane *lane, const gp_call *call)
{
    const chunk *self = lane->state;
    const gp_session *session = &lane->station->session;

    return session->started && session->spec.method == method_for(lane, call) &&
           session->spec.context.id == call->context.id &&
           self->count + (lane->evicts ? 2 : 1) <= GP_MIN(session->capacity, CHUNK);
}

static bool start(gp_lane *lane, const gp_call *call, gp_fault *fault)
{
    chunk *self = lane->state;
    gp_session *session = &lane->station->session;
    gp_method method = method_for(lane, call);
    gp_session_spec spec = {call->context, gp_lane_counters(lane), method,
                            method == GP_METHOD_REPLAYED ? REPLAY_CHUNK : CHUNK, IMAGE_BYTES};

    self->turns_to_pushing += method == GP_METHOD_PUSHED && session->spec.method != method;
    return gp_session_open(session, &spec, fault) && gp_session_start(session, fault);
}

static bool count(gp_lane *lane, const gp_call *call, const gp_entry *entry, gp_fault *fault)
{
    chunk *self = lane->state;
    gp_session *session = &lane->station->session;

    if (!has_room(lane, call)) {
        flush(lane);
        if (!gp_lane_await_idle(lane, &call->context, call->stream)) {
            lane->loss = GP_LOSS_DEVICE_BUSY;
            return true;
        }
        if (!start(lane, call, fault))
            return false;
    }
    if (gp_lane_evict(lane, call) && gp_lane_counts_all(lane, call))
        self->slots[self->count++].symbol = NULL;
    if (session->spec.method == GP_METHOD_PUSHED && !gp_session_push(session, self->count, fault))
        return false;
    self->slots[self->count++] = *entry;
    self->launch_has_slot = true;
    self->run++;
    return true;
}

static void skip(gp_lane *lane, const gp_call *call)
{
    chunk *self = lane->state;

    if (self->run == 0 || lane->station->session.spec.context.id != call->context.id)
        return;
    self->last_run = self->run;
    self->run = 0;
    flush(lane);
}

static void after(gp_lane *lane, const gp_call *call)
{
    chunk *self = lane->state;
    gp_session *session = &lane->station->session;
    gp_fault fault;

    if (!self->launch_has_slot)
        return;
    self->launch_has_slot = false;

    /* A launch that fails leaves no automatic range. */
    if (call->result != 0 && session->in_range)
        self->slots[self->count - 1].symbol = NULL;
    else if (call->result != 0)
        self->count--;

    if (session->in_range && !gp_session_pop(session, &fault))
        gp_ledger_note_fault(lane->ledger, &fault);

    /* Stopping now spares the next launch, which was not selected, the wait for that. */
    if (self->run == self->last_run)
        flush(lane);
}

/* Another device needs steps, so the report is of the first, in which this one had its pass. */
static uint64_t step(gp_lane *lane)
{
    flush(lane);
    lane->closed = true;
    return 0;
}

const gp_strategy gp_by_chunks = {
    .state_size = sizeof(chunk),
    .count = count,
    .skip = skip,
    .after = after,
    .pause = flush,
    .step = step,
    .finish = flush,
};
