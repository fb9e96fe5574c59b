#include "collect/trace/trace.h"

#include "base/clock.h"
#include "base/hot.h"
#include "base/watchdog.h"
#include "collect/trace/forecast.h"
#include "cuda/activity.h"
#include "cuda/fences.h"
#include "cuda/launch_barrier.h"
#include "cuda/used_contexts.h"

#define LONGEST_LAUNCH_NS (10 * GP_MILLISECOND)
#define LONGEST_WIND_DOWN_NS (250 * GP_MILLISECOND)

typedef struct trace {
    const gp_collector_spec *spec;
    gp_tracer *tracer;
    gp_forecast *forecast; /* NULL without filters */
} trace;

static gpuprof_status create(const gp_collector_spec *spec, void **data)
{
    const gp_criteria *criteria = &spec->settings->criteria;
    trace *self = *data = calloc(1, sizeof *self);

    if (!self || !(self->tracer = gp_tracer_new(spec->recorder, &spec->progress->traced)))
        return gp_out_of_memory();
    self->spec = spec;
    return gp_criteria_filter(criteria)
               ? gp_forecast_new(criteria, spec->expander, gp_recorder_range_log(spec->recorder),
                                 &self->forecast)
               : GPUPROF_OK;
}

static void free_trace(void *data)
{
    trace *self = data;

    gp_forecast_free(self->forecast);
    gp_tracer_free(self->tracer);
    free(self);
}

gp_tracer *gp_trace_find_tracer(const gp_collector_spec *spec)
{
    return ((trace *)gp_collectors_find(spec->collectors, &gp_trace_collector))->tracer;
}

static bool start(void *data, gp_refusal *refusal)
{
    const trace *self = data;

    if (self->spec->is_off_thread)
        gp_launch_barrier_arm();
    return gp_tracer_start(self->tracer, &refusal->error);
}

GP_HOT static gp_claim before(void *data, gp_call *call)
{
    trace *self = data;

    call->is_traced = !call->is_untraceable;
    call->is_awaited =
        (!self->forecast || gp_forecast_selects(self->forecast, call)) && call->is_traced;
    if (call->work == GP_WORK_TRANSFER && call->is_awaited)
        gp_fences_extend(call);
    else if (call->work != GP_WORK_TRANSFER && !call->is_awaited)
        gp_fences_exclude(call);
    if (call->is_traced)
        gp_tracer_expect(self->tracer, call);
    return GP_ANSWERS;
}

GP_RARE static void take_back(const trace *self, const gp_call *call)
{
    gp_tracer_cancel(self->tracer, call);
    if (self->forecast)
        gp_forecast_undo(self->forecast, call);
}

GP_HOT static void after(void *data, const gp_call *call)
{
    const trace *self = data;

    if (call->result == 0 && call->is_awaited)
        gp_fences_extend(call);
    else if (call->result == 0 && !call->is_traced)
        gp_recorder_lose_unknown(self->spec->recorder, 1, GP_LOSS_UNTRACEABLE_GRAPH);
    else if (call->result != 0 && call->is_traced)
        take_back(self, call);
}

static void await_selected_work(const trace *self)
{
    uint64_t max_wait_ns = self->spec->settings->max_wait_ns;
    uint64_t longest_ns = gp_idle_longest_wait_ns(max_wait_ns);
    gp_wait wait = {
        .text = "The capture is stopping, and waits for the work that it selected. It gives up "
                "after a minute, or after max_wait if that is longer. Leave out a kernel that is "
                "meant to stay with exclude_kernels, or if it is in a graph with nvtx_exclude.",
        .patience_ns = 5 * GP_SECOND};

    gp_wait_begin(&wait);

    /* Draining cannot tell selected work from the rest. */
    if (gp_fences_await(longest_ns) && gp_fences_have_gaps() && !gp_used_contexts_error())
        gp_activity_drain(self->forecast ? max_wait_ns : longest_ns);
    gp_wait_end(&wait);
}

/*
 * CUPTI gives a buffer back once all the work in it has ended. Only a forced flush would take it
 * sooner, and the running work would lose its times. A buffer that holds no selected work is not
 * waited for.
 */
static void await_records(const trace *self, uint64_t until_ns)
{
    gp_tracer_mark_calls(self->tracer);
    for (;; gp_clock_back_off(until_ns)) {
        gp_activity_flush();
        if (gp_activity_horizon() >= until_ns ||
            gp_clock_now() - until_ns >= self->spec->settings->max_wait_ns ||
            (self->forecast && !gp_tracer_awaits_records(self->tracer)))
            return;
    }
}

static void await(void *data, const gp_cut *cut)
{
    if (cut->is_last)
        await_selected_work(data);
    else
        await_records(data, cut->until_ns);
}

/*
 * The program has gone on launching. CUPTI never frees what it holds for a graph launch during
 * which tracing ends, or for work that still runs at the forced flush. Over a monitor's days that
 * adds up.
 */
static void wind_down(const trace *self)
{
    (void)gp_launch_barrier_close(LONGEST_LAUNCH_NS);
    gp_activity_trace_no_more();
    gp_launch_barrier_open();
    gp_activity_drain(GP_MIN(self->spec->settings->max_wait_ns, LONGEST_WIND_DOWN_NS));
}

static void drain(void *data, const gp_cut *cut, gp_outcome *outcome)
{
    trace *self = data;

    /* The capture's time has ended by now, so this wait is no part of it. */
    if (cut->is_last && self->spec->is_off_thread && !gp_used_contexts_error())
        wind_down(self);
    if (cut->is_last)
        gp_tracer_stop(self->tracer);
    else
        outcome->pending_work +=
            gp_tracer_flush(self->tracer, gp_activity_horizon() < cut->until_ns);
}

const gp_collector gp_trace_collector = {
    .hears = GP_ON_LAUNCH | GP_ON_TRANSFER,
    .create = create,
    .start = start,
    .resume = start,
    .before = before,
    .after = after,
    .await = await,
    .drain = drain,
    .free = free_trace,
};
