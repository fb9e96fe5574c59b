#include "capture/capture.h"

#include "base/clock.h"
#include "base/watchdog.h"
#include "capture/attach.h"
#include "capture/children.h"
#include "capture/closing.h"
#include "capture/exact.h"
#include "capture/exit_guard.h"
#include "capture/forecast.h"
#include "capture/sampling.h"
#include "cuda/activity.h"
#include "cuda/device_runtime.h"
#include "cuda/fences.h"
#include "cuda/graph.h"
#include "cuda/stream_captures.h"
#include "diagnose/diagnose.h"
#include "select/device.h"

struct gp_capture {
    gp_capture_spec spec;
    gp_ledger ledger;
    gp_exact *exact;       /* NULL in other modes */
    gp_hazards *hazards;   /* the same */
    gp_sampling *sampling; /* the same */
    gp_forecast *forecast; /* NULL without filters */
    gp_tracer *tracer;
    atomic_bool traces;         /* exact mode does so only after a refusal */
    pthread_rwlock_t evictions; /* they would break a stream capture, which waits for them */
    atomic_bool evicted;
    atomic_bool cannot_evict;
    atomic_bool launched_graph;
    atomic_bool broke_stream_capture;
    _Atomic uint64_t unevicted_launches;
    _Atomic uint64_t captured_launches;

    pthread_mutex_t refusal_lock;
    gp_refusal refusal; /* the first */
    bool was_refused;
};

/* Who answers for a call. */
enum {
    NOBODY,
    LANE,
    TRACER,
    UNTRACED, /* tracing is suspended for it */
};

static _Atomic uint64_t forks;

static void free_capture(gp_capture *self)
{
    gp_exact_free(self->exact);
    gp_hazards_free(self->hazards);
    gp_sampling_free(self->sampling);
    gp_forecast_free(self->forecast);
    gp_tracer_free(self->tracer);
    gp_ledger_clear(&self->ledger);
    free(self);
}

/* From now on the capture only traces, or in sampled mode does so on one device. */
static void fall_back(gp_capture *self, const gp_refusal *refusal)
{
    gp_fault fault;

    pthread_mutex_lock(&self->refusal_lock);
    if (!self->was_refused) {
        self->was_refused = true;
        self->refusal = *refusal;
        if (refusal->fault.attempt != GP_ATTEMPT_NONE)
            gp_ledger_note_fault(&self->ledger, &refusal->fault);
        if (!self->traces && !gp_tracer_start(self->tracer, &fault))
            gp_ledger_note_fault(&self->ledger, &fault);
        self->traces = true;
    }
    pthread_mutex_unlock(&self->refusal_lock);
}

static bool is_wanted(const gp_capture *self, int ordinal)
{
    const gp_words *wanted = &self->spec.settings.criteria.devices;
    const gp_device *device = gp_device_get(ordinal);
    bool matches = wanted->count == 0;

    for (size_t i = 0; device && i < wanted->count; i++)
        matches |= gp_device_matches(wanted->items[i], ordinal, device->uuid);
    return device && matches;
}

static void evict_once_idle(gp_capture *self, const gp_context *context, void *stream)
{
    gp_rig *rig = self->spec.rig;
    gp_idleness idleness = gp_rig_await_idle(rig, context, stream, self->spec.settings.max_wait_ns);
    gp_fault fault;

    if (idleness == GP_BUSY) {
        self->unevicted_launches++;
    } else if (idleness == GP_BROKE_STREAM_CAPTURE) {
        self->broke_stream_capture = true;
    } else if (gp_rig_evict(rig, context, &fault)) {
        self->evicted = true;
    } else {
        self->cannot_evict = true;
        gp_ledger_note_fault(&self->ledger, &fault);
    }
}

static void evict(gp_capture *self, const gp_context *context, void *stream)
{
    pthread_rwlock_rdlock(&self->evictions);
    if (!self->cannot_evict && is_wanted(self, context->device) && !gp_stream_captures_are_open() &&
        !gp_stream_captures_hold_legacy_stream())
        evict_once_idle(self, context, stream);
    pthread_rwlock_unlock(&self->evictions);
}

static void cover(gp_capture *self, int device)
{
    gp_refusal refusal = {0};

    if (!gp_sampling_cover(self->sampling, device, true, &refusal))
        fall_back(self, &refusal);
}

/* Before a launch that is traced. */
static void prepare_device(gp_capture *self, const gp_call *call)
{
    int device = call->context.device;

    if (self->sampling && !gp_sampling_has_settled(self->sampling, device) &&
        is_wanted(self, device))
        cover(self, device);
    if (self->sampling)
        gp_sampling_await(self->sampling, device);
    if (self->spec.settings.cold && !self->spec.repeats && call->is_awaited)
        evict(self, &call->context, call->stream);
}

static void trace(gp_capture *self, gp_call *call, bool has_device)
{
    call->is_awaited = !self->forecast || gp_forecast_selects(self->forecast, call);
    if (call->work == GP_WORK_TRANSFER) {
        if (call->is_awaited)
            gp_fences_extend(call);
        gp_tracer_expect(self->tracer, call);
        return;
    }

    call->taker = call->is_untraceable ? UNTRACED : TRACER;
    call->is_awaited &= call->taker == TRACER;
    if (!call->is_awaited)
        gp_fences_exclude(call);
    if (has_device)
        prepare_device(self, call);
    if (call->taker == TRACER)
        gp_tracer_expect(self->tracer, call);
}

static void note_unseen(gp_capture *self, gp_unseen kind, const char *symbol)
{
    pthread_mutex_lock(&self->ledger.lock);
    gp_ledger_note_unseen(&self->ledger, kind, 1, symbol);
    pthread_mutex_unlock(&self->ledger.lock);
}

static void look_for_device_launches(gp_capture *self, const gp_call *call)
{
    if (call->work == GP_WORK_KERNEL && gp_kernel_has_device_runtime(call->target))
        note_unseen(self, GP_UNSEEN_CHILD_KERNELS, call->symbol);
    if (call->work != GP_WORK_GRAPH)
        return;
    atomic_store_explicit(&self->launched_graph, true, memory_order_relaxed);
    if (gp_graph_exec_is_for_device(call->target))
        note_unseen(self, GP_UNSEEN_DEVICE_GRAPHS, NULL);
}

static void before(void *data, gp_call *call)
{
    gp_capture *self = data;
    bool has_device = call->context.device >= 0 && call->context.device < GP_MAX_DEVICES;

    call->taker = NOBODY;
    if (call->captured)
        return;
    look_for_device_launches(self, call);
    if (!self->traces && call->work != GP_WORK_TRANSFER && has_device) {
        if (gp_exact_before(self->exact, call)) {
            call->taker = LANE;
            return;
        }
        fall_back(self, gp_exact_refusal(self->exact));
    }
    if (self->traces)
        trace(self, call, has_device);
}

static void failed(void *data, const gp_failure *failure)
{
    gp_capture *self = data;

    pthread_mutex_lock(&self->ledger.lock);
    gp_ledger_fail(&self->ledger, failure);
    pthread_mutex_unlock(&self->ledger.lock);
}

static void lose_unknown(gp_capture *self, gp_loss loss)
{
    pthread_mutex_lock(&self->ledger.lock);
    gp_ledger_lose_unknown(&self->ledger, 1, loss);
    pthread_mutex_unlock(&self->ledger.lock);
}

static void after(void *data, gp_call *call)
{
    gp_capture *self = data;
    gp_progress *progress = self->spec.progress;

    if (call->taker == LANE && gp_exact_after(self->exact, call))
        progress->selected++;
    if (call->result != 0) {
        const char *symbol = call->work == GP_WORK_KERNEL ? call->symbol : NULL;
        if (call->taker == TRACER)
            gp_tracer_cancel(self->tracer, call);
        if (call->taker == TRACER && self->forecast)
            gp_forecast_undo(self->forecast, call);
        failed(self, &(gp_failure){call->name, symbol, call->result, call->context.device, true});
    } else if (call->taker == TRACER && call->is_awaited) {
        gp_fences_extend(call);
    } else if (call->taker == UNTRACED) {
        lose_unknown(self, GP_LOSS_UNTRACEABLE_GRAPH);
    } else if (call->taker == NOBODY && !call->captured && !self->ledger.frozen) {
        lose_unknown(self, GP_LOSS_COUNTERS); /* no lane took it, because its device is unknown */
    }
    if (call->taker != TRACER)
        atomic_fetch_add_explicit(call->captured ? &self->captured_launches : &progress->untraced,
                                  1, memory_order_relaxed);
    gp_exit_guard_renew(GP_AFTER_LAUNCHING);
}

static void stream_capture_begins(void *data)
{
    gp_capture *self = data;

    if (self->exact)
        gp_exact_pause(self->exact);
    pthread_rwlock_wrlock(&self->evictions);
    pthread_rwlock_unlock(&self->evictions);
}

static void graph_is_made(void *data, void *executable, void *graph)
{
    gp_capture *self = data;

    if (gp_graph_exec_is_for_device(executable))
        note_unseen(self, GP_UNSEEN_DEVICE_GRAPHS, NULL);
    if (self->hazards)
        gp_hazards_note_graph(self->hazards, executable, graph);
}

static void memory_is_pinned(void *data)
{
    gp_capture *self = data;

    if (self->hazards)
        gp_hazards_note_pinning(self->hazards);
}

static void context_ends(void *data, const void *handle)
{
    gp_capture *self = data;

    if (self->exact)
        gp_exact_release(self->exact, handle);
    gp_rig_release_leftovers_of(handle);
}

static gpuprof_status add_collectors(gp_capture *self)
{
    gp_rig *rig = self->spec.rig;
    const gp_criteria *criteria = &self->spec.settings.criteria;
    gpuprof_status status = GPUPROF_OK;
    gp_join join = {0};

    if (gp_criteria_filter(criteria))
        status = gp_forecast_new(criteria, &self->forecast);
    if (status == GPUPROF_OK && rig->mode == GP_MODE_EXACT)
        status = gp_hazards_new(&self->ledger, &self->hazards);
    if (status != GPUPROF_OK)
        return status;
    if (self->hazards &&
        !(self->exact = gp_exact_new(&self->ledger, rig, self->hazards, self->spec.repeats)))
        return gp_out_of_memory();
    if (rig->mode == GP_MODE_SAMPLED) {
        self->sampling = gp_sampling_new(&self->ledger, rig);
        if (!self->sampling)
            return gp_out_of_memory();
        join = gp_sampling_join(self->sampling);
    }
    self->tracer = gp_tracer_new(&self->ledger, &join, &self->spec.progress->traced);
    if (!self->tracer || (self->sampling && !gp_sampling_attach(self->sampling, self->tracer)))
        return gp_out_of_memory();
    return GPUPROF_OK;
}

/* Learns what can be learnt of the counters without touching a device that the program has not. */
static bool prepare_counters(gp_capture *self, gp_refusal *refusal)
{
    const gp_settings *settings = &self->spec.settings;
    gp_context context;

    if (!gp_cupti_load_counters(&refusal->fault))
        return false;
    if (!gp_driver_is_initialized() || !gp_context_current(&context) ||
        !is_wanted(self, context.device))
        return true;
    if (self->sampling)
        return gp_sampling_cover(self->sampling, context.device, false, refusal);
    return settings->strict ? gp_exact_try(self->exact, &context, refusal)
                            : gp_rig_plan(self->spec.rig, settings, context.device, refusal);
}

static gpuprof_status fail_with(const gp_refusal *refusal)
{
    if (refusal->metric_cause == GPUPROF_CAUSE_NONE)
        return gp_diagnose_fail(&refusal->fault);
    return gp_fail_because(GPUPROF_ERROR_INVALID_ARGUMENT, refusal->metric_cause, "%s",
                           refusal->metric_error);
}

static gpuprof_status start_collectors(gp_capture *self)
{
    gp_refusal refusal = {0};
    gp_fault fault;

    /* Samples take their times from the clock that tracing registers. */
    self->traces = !self->exact;
    if (self->traces && !gp_tracer_start(self->tracer, &fault))
        return gp_diagnose_fail(&fault);
    if (self->spec.rig->mode == GP_MODE_TRACE || prepare_counters(self, &refusal))
        return GPUPROF_OK;
    if (self->spec.settings.strict || refusal.metric_cause != GPUPROF_CAUSE_NONE)
        return fail_with(&refusal);
    fall_back(self, &refusal);
    return GPUPROF_OK;
}

/* Returns whether L2 was cold. */
static bool stop_collectors(gp_capture *self)
{
    bool cold = self->exact && gp_exact_stop(self->exact) && !self->traces;

    if (self->sampling)
        gp_sampling_stop(self->sampling);
    if (self->tracer)
        gp_tracer_stop(self->tracer);
    return (cold || self->evicted) && !self->cannot_evict && !self->unevicted_launches;
}

gpuprof_status gp_capture_start(const gp_capture_spec *spec, gp_capture **capture)
{
    gp_capture *self = calloc(1, sizeof *self);
    if (!self)
        return gp_out_of_memory();
    self->spec = *spec;
    self->evictions = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
    self->refusal_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;

    gpuprof_status status = gp_ledger_init(&self->ledger, &self->spec.settings, spec->rig->columns,
                                           spec->rig->plain_plan);
    if (status == GPUPROF_OK && !spec->is_off && (status = add_collectors(self)) == GPUPROF_OK)
        status = start_collectors(self);
    if (status != GPUPROF_OK) {
        stop_collectors(self);
        free_capture(self);
        return status;
    }

    forks = 0;
    gp_children_forget();
    self->ledger.ranges.start_ns = gp_clock_now();
    if (!spec->is_off) {
        gp_ranges_record(&self->ledger.ranges, spec->settings.thread_scope);
        gp_hooks_listen(&(gp_listener){self, before, after, failed, stream_capture_begins,
                                       graph_is_made, memory_is_pinned, context_ends});
    }
    *capture = self;
    return GPUPROF_OK;
}

void gp_capture_pause(gp_capture *capture)
{
    if (!capture->spec.is_off)
        gp_hooks_pause(true);
}

void gp_capture_resume(gp_capture *capture)
{
    gp_context context;

    if (capture->spec.is_off)
        return;
    if (capture->spec.settings.cold && gp_driver_is_initialized() && gp_context_current(&context))
        evict(capture, &context, GP_LEGACY_STREAM);
    gp_hooks_pause(false);
}

void gp_capture_step(gp_capture *capture)
{
    gp_progress *progress = capture->spec.progress;
    uint64_t steps_left = 0;

    if (capture->exact && gp_exact_is_stepping(capture->exact))
        steps_left = gp_exact_step(capture->exact);
    else if (capture->exact)
        gp_exact_postpone_first_step(capture->exact);
    progress->steps_left = steps_left;
    progress->steps++;
}

void gp_capture_note_fork(void)
{
    forks++;
}

static void await_selected_work(const gp_capture *self)
{
    uint64_t max_wait_ns = self->spec.settings.max_wait_ns;
    uint64_t longest_ns = gp_idle_longest_wait_ns(max_wait_ns);
    gp_wait wait = {
        .text = "The capture is stopping, and waits for the work that it selected. It gives up "
                "after a minute, or after max_wait if that is longer. Leave out a kernel that is "
                "meant to stay with exclude_kernels, or if it is in a graph with nvtx_exclude.",
        .patience_ns = 5 * GP_SECOND};

    gp_wait_begin(&wait);

    /* Draining cannot tell selected work from the rest. */
    if (gp_fences_await(longest_ns) && gp_fences_have_gaps() && !gp_hooks_context_error())
        gp_activity_drain(self->forecast ? max_wait_ns : longest_ns);
    gp_wait_end(&wait);
}

static gp_outcome collect(gp_capture *self)
{
    gp_observed *observed = &self->ledger.observed;
    gp_outcome outcome = {.spec = &self->spec, .end_ns = gp_clock_now()};

    if (self->spec.is_off)
        return outcome;
    if (self->exact)
        gp_exact_close(self->exact);
    gp_hooks_quiet();
    await_selected_work(self);
    observed->sync_error = gp_hooks_context_error();
    outcome.end_ns = gp_clock_now();
    gp_ranges_stop();
    outcome.cold = stop_collectors(self);
    gp_hooks_unsubscribe();
    if (observed->cupti_ignored_launches)
        gp_attach_note_damage();

    gp_children_look();
    observed->child = gp_children_found();
    observed->launched_graph = self->launched_graph;
    observed->broke_stream_capture |= self->broke_stream_capture;
    observed->unevicted_launches = self->unevicted_launches;
    observed->captured_launches = self->captured_launches;
    observed->forks = forks;
    observed->fell_back =
        self->was_refused && !(self->sampling && gp_sampling_works(self->sampling));
    if (!self->traces && gp_exact_refusal(self->exact)) {
        self->was_refused = true;
        self->refusal = *gp_exact_refusal(self->exact);
    }
    if (self->refusal.metric_cause != GPUPROF_CAUSE_NONE) {
        observed->metric_cause = self->refusal.metric_cause;
        observed->metric_error = self->refusal.metric_error;
    }
    return outcome;
}

gpuprof_status gp_capture_stop(gp_capture *capture, gpuprof_report **report)
{
    gp_outcome outcome = collect(capture);
    bool complete = (!capture->sampling || gp_sampling_add_tracks(capture->sampling)) &&
                    gp_close_report(&capture->ledger, &outcome);
    gpuprof_status status = complete ? GPUPROF_OK : gp_out_of_memory();

    *report = NULL;
    if (complete) {
        *report = capture->ledger.report;
        capture->ledger.report = NULL;
        if (capture->spec.settings.strict && capture->was_refused)
            status = fail_with(&capture->refusal);
    }
    free_capture(capture);
    return status;
}
