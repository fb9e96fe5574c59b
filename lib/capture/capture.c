#include "capture/capture.h"

#include "base/clock.h"
#include "capture/closing.h"
#include "capture/exact.h"
#include "capture/exit_guard.h"
#include "capture/sampling.h"
#include "diagnose/diagnose.h"
#include "select/device.h"

struct gp_capture {
    gp_capture_spec spec;
    gp_ledger ledger;
    gp_exact *exact;       /* NULL in other modes */
    gp_sampling *sampling; /* the same */
    gp_tracer *tracer;
    atomic_bool traces;         /* exact mode does so only after a refusal */
    pthread_rwlock_t evictions; /* they would break a stream capture, which waits for them */
    atomic_bool evicted;
    atomic_bool cannot_evict;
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
};

static _Atomic uint64_t forks;

static void free_capture(gp_capture *self)
{
    gp_exact_free(self->exact);
    gp_sampling_free(self->sampling);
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

static void evict(gp_capture *self, const gp_context *context)
{
    gp_fault fault;

    pthread_rwlock_rdlock(&self->evictions);
    if (!self->cannot_evict && !gp_hooks_in_stream_capture() && is_wanted(self, context->device)) {
        if (gp_rig_evict(self->spec.rig, context, &fault)) {
            self->evicted = true;
        } else {
            self->cannot_evict = true;
            gp_ledger_note_fault(&self->ledger, &fault);
        }
    }
    pthread_rwlock_unlock(&self->evictions);
}

static void cover(gp_capture *self, int device)
{
    gp_refusal refusal = {0};

    if (!gp_sampling_cover(self->sampling, device, true, &refusal))
        fall_back(self, &refusal);
}

static void before(void *data, gp_call *call)
{
    gp_capture *self = data;
    int device = call->context.device;

    call->taker = NOBODY;
    if (call->captured)
        return;
    if (call->work != GP_WORK_TRANSFER && device >= 0 && device < GP_MAX_DEVICES) {
        if (!self->traces) {
            if (gp_exact_before(self->exact, call)) {
                call->taker = LANE;
                return;
            }
            fall_back(self, gp_exact_refusal(self->exact));
        }
        if (self->sampling && !gp_sampling_has_settled(self->sampling, device) &&
            is_wanted(self, device))
            cover(self, device);
        if (self->sampling)
            gp_sampling_await(self->sampling, device);
        if (self->spec.settings.cold && !self->spec.repeats)
            evict(self, &call->context);
    }
    if (self->traces) {
        call->taker = TRACER;
        gp_tracer_expect(self->tracer, call);
    }
}

static void failed(void *data, const gp_failure *failure)
{
    gp_capture *self = data;

    pthread_mutex_lock(&self->ledger.lock);
    gp_ledger_fail(&self->ledger, failure);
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
        failed(self, &(gp_failure){call->name, symbol, call->result, call->context.device, true});
    } else if (call->taker == NOBODY && !call->captured && !self->ledger.frozen) {
        /* No lane took it, because its device is unknown. */
        pthread_mutex_lock(&self->ledger.lock);
        gp_ledger_lose_unknown(&self->ledger, 1, GP_LOSS_COUNTERS);
        pthread_mutex_unlock(&self->ledger.lock);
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

static void context_ends(void *data, const void *handle)
{
    gp_capture *self = data;

    if (self->exact)
        gp_exact_release(self->exact, handle);
}

static gpuprof_status add_collectors(gp_capture *self)
{
    gp_rig *rig = self->spec.rig;
    gp_join join = {0};

    if (rig->mode == GP_MODE_EXACT &&
        !(self->exact = gp_exact_new(&self->ledger, rig, self->spec.repeats)))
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
    return (cold || self->evicted) && !self->cannot_evict;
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
    self->ledger.ranges.start_ns = gp_clock_now();
    if (!spec->is_off) {
        gp_ranges_record(&self->ledger.ranges, spec->settings.thread_scope);
        gp_hooks_listen(
            &(gp_listener){self, before, after, failed, stream_capture_begins, context_ends});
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
        evict(capture, &context);
    gp_hooks_pause(false);
}

void gp_capture_step(gp_capture *capture)
{
    gp_progress *progress = capture->spec.progress;
    uint64_t steps_left = 0;

    if (capture->exact && gp_exact_is_stepping(capture->exact)) {
        gp_ranges_freeze();
        gp_ledger_rewind(&capture->ledger);
        steps_left = gp_exact_step(capture->exact);
    } else if (capture->exact) {
        gp_exact_postpone_first_step(capture->exact);
    }
    progress->steps_left = steps_left;
    progress->steps++;
}

void gp_capture_note_fork(void)
{
    forks++;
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
    observed->stopped_in_stream_capture = gp_hooks_in_stream_capture();
    if (!observed->stopped_in_stream_capture)
        observed->sync_error = gp_hooks_wait_for_work();
    outcome.end_ns = gp_clock_now();
    gp_ranges_stop();
    outcome.cold = stop_collectors(self);
    gp_hooks_unsubscribe();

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
