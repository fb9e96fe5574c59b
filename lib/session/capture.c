#include "session/capture.h"

#include "base/clock.h"
#include "base/watchdog.h"
#include "collect/exact/exact.h"
#include "collect/exit_guard.h"
#include "collect/pm_sampling/pm_thread.h"
#include "collect/trace/forecast.h"
#include "cuda/activity.h"
#include "cuda/device_runtime.h"
#include "cuda/fences.h"
#include "cuda/graph.h"
#include "cuda/stream_captures.h"
#include "diagnose/diagnose.h"
#include "record/build_report.h"
#include "select/device.h"
#include "session/attach.h"
#include "session/children.h"

struct gp_capture {
    gp_capture_spec spec;
    gp_recorder recorder;
    gp_exact *exact;        /* NULL in other modes */
    gp_hazards *hazards;    /* the same */
    gp_pm_thread *sampling; /* the same */
    gp_forecast *forecast;  /* NULL without filters */
    gp_tracer *tracer;
    atomic_bool traces;         /* exact mode does so only after a refusal */
    pthread_rwlock_t evictions; /* they would break a stream capture, which waits for them */
    atomic_bool evicted;
    atomic_bool cannot_evict;
    atomic_bool launched_graph;
    atomic_bool broke_stream_capture;
    _Atomic uint64_t unevicted_launches;
    _Atomic uint64_t stream_captured_launches;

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
    gp_pm_thread_free(self->sampling);
    gp_forecast_free(self->forecast);
    gp_tracer_free(self->tracer);
    gp_recorder_clear(&self->recorder);
    free(self);
}

/* From now on the capture only traces, or in sampled mode does so on one device. */
static void fall_back(gp_capture *self, const gp_refusal *refusal)
{
    gp_cuda_error error;

    pthread_mutex_lock(&self->refusal_lock);
    if (!self->was_refused) {
        self->was_refused = true;
        self->refusal = *refusal;
        if (refusal->error.attempt != GP_ATTEMPT_NONE)
            gp_recorder_note_fault(&self->recorder, &refusal->error);
        if (!self->traces && !gp_tracer_start(self->tracer, &error))
            gp_recorder_note_fault(&self->recorder, &error);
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
    gp_resources *resources = self->spec.resources;
    gp_idleness idleness =
        gp_resources_await_idle(resources, context, stream, self->spec.settings.max_wait_ns);
    gp_cuda_error error;

    if (idleness == GP_BUSY) {
        self->unevicted_launches++;
    } else if (idleness == GP_BROKE_STREAM_CAPTURE) {
        self->broke_stream_capture = true;
    } else if (gp_resources_evict(resources, context, &error)) {
        self->evicted = true;
    } else {
        self->cannot_evict = true;
        gp_recorder_note_fault(&self->recorder, &error);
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

    if (!gp_pm_thread_cover(self->sampling, device, true, &refusal))
        fall_back(self, &refusal);
}

/* Before a launch that is traced. */
static void prepare_device(gp_capture *self, const gp_call *call)
{
    int device = call->context.device;

    if (self->sampling && !gp_pm_thread_has_settled(self->sampling, device) &&
        is_wanted(self, device))
        cover(self, device);
    if (self->sampling)
        gp_pm_thread_await(self->sampling, device);
    if (self->spec.settings.cold && !self->spec.is_measure && call->is_awaited)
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
    pthread_mutex_lock(&self->recorder.lock);
    gp_recorder_note_unseen(&self->recorder, kind, 1, symbol);
    pthread_mutex_unlock(&self->recorder.lock);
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
    if (call->in_stream_capture)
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

    pthread_mutex_lock(&self->recorder.lock);
    gp_recorder_fail(&self->recorder, failure);
    pthread_mutex_unlock(&self->recorder.lock);
}

static void lose_unknown(gp_capture *self, gp_loss loss)
{
    pthread_mutex_lock(&self->recorder.lock);
    gp_recorder_lose_unknown(&self->recorder, 1, loss);
    pthread_mutex_unlock(&self->recorder.lock);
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
    } else if (call->taker == NOBODY && !call->in_stream_capture &&
               !self->recorder.first_step_done) {
        lose_unknown(self, GP_LOSS_COUNTERS); /* no lane took it, because its device is unknown */
    }
    if (call->taker != TRACER)
        atomic_fetch_add_explicit(call->in_stream_capture ? &self->stream_captured_launches
                                                          : &progress->untraced,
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
    gp_resources_release_leftovers_of(handle);
}

static gpuprof_status add_collectors(gp_capture *self)
{
    gp_resources *resources = self->spec.resources;
    const gp_criteria *criteria = &self->spec.settings.criteria;
    gpuprof_status status = GPUPROF_OK;
    gp_join join = {0};

    if (gp_criteria_filter(criteria))
        status = gp_forecast_new(criteria, &self->forecast);
    if (status == GPUPROF_OK && resources->mode == GP_MODE_EXACT)
        status = gp_hazards_new(&self->recorder, &self->hazards);
    if (status != GPUPROF_OK)
        return status;
    if (self->hazards && !(self->exact = gp_exact_new(&self->recorder, resources, self->hazards,
                                                      self->spec.is_measure)))
        return gp_out_of_memory();
    if (resources->mode == GP_MODE_SAMPLED) {
        self->sampling = gp_pm_thread_new(&self->recorder, resources);
        if (!self->sampling)
            return gp_out_of_memory();
        join = gp_pm_thread_join(self->sampling);
    }
    self->tracer = gp_tracer_new(&self->recorder, &join, &self->spec.progress->traced);
    if (!self->tracer || (self->sampling && !gp_pm_thread_attach(self->sampling, self->tracer)))
        return gp_out_of_memory();
    return GPUPROF_OK;
}

/* Learns what can be learnt of the counters without touching a device that the program has not. */
static bool prepare_counters(gp_capture *self, gp_refusal *refusal)
{
    const gp_settings *settings = &self->spec.settings;
    gp_context context;

    if (!gp_cupti_load_counters(&refusal->error))
        return false;
    if (!gp_driver_is_initialized() || !gp_context_current(&context) ||
        !is_wanted(self, context.device))
        return true;
    if (self->sampling)
        return gp_pm_thread_cover(self->sampling, context.device, false, refusal);
    return settings->strict
               ? gp_exact_try(self->exact, &context, refusal)
               : gp_resources_plan(self->spec.resources, settings, context.device, refusal);
}

static gpuprof_status fail_with(const gp_refusal *refusal)
{
    if (refusal->metric_cause == GPUPROF_CAUSE_NONE)
        return gp_diagnose_fail(&refusal->error);
    return gp_fail_because(GPUPROF_ERROR_INVALID_ARGUMENT, refusal->metric_cause, "%s",
                           refusal->metric_error);
}

static gpuprof_status start_collectors(gp_capture *self)
{
    gp_refusal refusal = {0};
    gp_cuda_error error;

    /* Samples take their times from the clock that tracing registers. */
    self->traces = !self->exact;
    if (self->traces && !gp_tracer_start(self->tracer, &error))
        return gp_diagnose_fail(&error);
    if (self->spec.resources->mode == GP_MODE_TRACE || prepare_counters(self, &refusal))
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
        gp_pm_thread_stop(self->sampling);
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

    gpuprof_status status = gp_recorder_init(&self->recorder, &self->spec.settings,
                                             spec->resources->columns, spec->resources->plain_plan);
    if (status == GPUPROF_OK && !spec->is_off && (status = add_collectors(self)) == GPUPROF_OK)
        status = start_collectors(self);
    if (status != GPUPROF_OK) {
        stop_collectors(self);
        free_capture(self);
        return status;
    }

    forks = 0;
    gp_children_forget();
    self->recorder.ranges.start_ns = gp_clock_now();
    if (!spec->is_off) {
        gp_ranges_record(&self->recorder.ranges, spec->settings.thread_scope);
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
    gp_observed *observed = &self->recorder.observed;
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
    observed->stream_captured_launches = self->stream_captured_launches;
    observed->forks = forks;
    observed->fell_back =
        self->was_refused && !(self->sampling && gp_pm_thread_works(self->sampling));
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
    bool complete = (!capture->sampling || gp_pm_thread_add_tracks(capture->sampling)) &&
                    gp_build_report(&capture->recorder, &outcome);
    gpuprof_status status = complete ? GPUPROF_OK : gp_out_of_memory();

    *report = NULL;
    if (complete) {
        *report = capture->recorder.report;
        capture->recorder.report = NULL;
        if (capture->spec.settings.strict && capture->was_refused)
            status = fail_with(&capture->refusal);
    }
    free_capture(capture);
    return status;
}
