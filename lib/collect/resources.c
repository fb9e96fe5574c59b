#include "collect/resources.h"

#include <stdio.h>

#include "collect/exit_guard.h"
#include "cuda/stream_captures.h"
#include "diagnose/diagnose.h"

/* What could not be released. During a capture these are only ever closed, under this lock. */
static pthread_mutex_t closing_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    gp_range_profiler range_profiler;
    gp_evictor evictor;
} leftovers[GP_MAX_DEVICES];

/* Exact mode has a use for the duration alone: it times kernels as Nsight Compute does. */
static gp_mode mode_for(const gp_settings *settings)
{
    bool has_nothing_to_sample =
        settings->metrics.count && !gp_metrics_need_counters(&settings->metrics);

    return settings->mode == GP_MODE_SAMPLED && has_nothing_to_sample ? GP_MODE_TRACE
                                                                      : (gp_mode)settings->mode;
}

bool gp_resources_would_hold_device(const gp_settings *settings)
{
    return mode_for(settings) != GP_MODE_TRACE || settings->cold;
}

gpuprof_status gp_resources_new(const gp_settings *settings, gp_resources **resources)
{
    gp_resources *self = calloc(1, sizeof *self);
    gp_cuda_error error;

    *resources = NULL;
    if (!self)
        return gp_out_of_memory();
    for (size_t device = 0; device < GP_MAX_DEVICES; device++)
        self->devices[device].waiting = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    self->mode = mode_for(settings);

    gpuprof_status status = gp_columns_new(&settings->metrics, self->mode, &self->columns, &error);
    if (status == GPUPROF_ERROR_UNAVAILABLE)
        status = gp_diagnose_fail(&error);
    for (size_t i = 0; status == GPUPROF_OK && i < settings->metrics.count; i++)
        status = gp_words_add(&self->metrics, settings->metrics.items[i]) ? GPUPROF_OK
                                                                          : gp_out_of_memory();
    if (status == GPUPROF_OK)
        status = gp_plan_new(self->columns, NULL, &self->plain_plan, &error);
    if (status == GPUPROF_OK)
        *resources = self;
    else
        gp_resources_free(self, 0);
    return status;
}

static void close_leftovers(int device)
{
    pthread_mutex_lock(&closing_lock);
    gp_range_profiler_close(&leftovers[device].range_profiler);
    gp_evictor_close(&leftovers[device].evictor);
    pthread_mutex_unlock(&closing_lock);
}

void gp_resources_release_leftovers_of(const void *context_handle)
{
    pthread_mutex_lock(&closing_lock);
    for (int device = 0; device < GP_MAX_DEVICES; device++) {
        if (leftovers[device].range_profiler.spec.context.handle == context_handle)
            gp_range_profiler_close(&leftovers[device].range_profiler);
    }
    pthread_mutex_unlock(&closing_lock);
}

static void drop_blocker(gp_device_resources *station)
{
    if (station->blocker.handle && gp_context_is_alive(&station->blocker.context))
        gp_event_destroy(&station->blocker);
    station->blocker = (gp_event){0};
}

gp_idleness gp_resources_await_idle(gp_resources *resources, const gp_context *context,
                                    void *stream, uint64_t max_wait_ns)
{
    gp_device_resources *station = &resources->devices[context->device];

    pthread_mutex_lock(&station->waiting);
    if (station->blocker.context.id != context->id)
        drop_blocker(station);

    gp_idleness idleness = gp_idle_await(context, stream, max_wait_ns, &station->blocker);
    if (idleness == GP_IDLE)
        close_leftovers(context->device);
    pthread_mutex_unlock(&station->waiting);
    return idleness;
}

/* The context in which these hold counters or memory, or NULL if they hold neither. */
static const gp_context *context_holding(const gp_range_profiler *range_profiler,
                                         const gp_evictor *evictor)
{
    if (gp_range_profiler_is_open(range_profiler))
        return &range_profiler->spec.context;
    return evictor->module ? &evictor->context : NULL;
}

void gp_resources_release(gp_resources *resources, int device, uint64_t max_wait_ns)
{
    gp_device_resources *station = &resources->devices[device];
    const gp_context *held = context_holding(&station->range_profiler, &station->evictor);
    gp_context context = held ? *held : (gp_context){0};
    bool must_wait = held && gp_context_is_alive(&context) &&
                     (gp_stream_captures_are_open() ||
                      gp_resources_await_idle(resources, &context, NULL, max_wait_ns) == GP_BUSY);

    /* A station opens these only once the leftovers are gone, so none is overwritten. */
    if (must_wait && gp_range_profiler_is_open(&station->range_profiler)) {
        leftovers[device].range_profiler = station->range_profiler;
        station->range_profiler = (gp_range_profiler){0};
    }
    if (must_wait && station->evictor.module) {
        leftovers[device].evictor = station->evictor;
        station->evictor = (gp_evictor){0};
    }
    gp_range_profiler_close(&station->range_profiler);
    gp_evictor_close(&station->evictor);
}

bool gp_resources_release_leftovers(uint64_t max_wait_ns)
{
    bool are_gone = true;

    for (int device = 0; device < GP_MAX_DEVICES; device++) {
        const gp_context *held =
            context_holding(&leftovers[device].range_profiler, &leftovers[device].evictor);
        gp_event blocker = {0};

        if (held && gp_context_is_alive(held) &&
            (gp_stream_captures_are_open() ||
             gp_idle_await(held, NULL, max_wait_ns, &blocker) == GP_BUSY))
            are_gone = false;
        else
            close_leftovers(device);
        gp_event_destroy(&blocker);
    }
    return are_gone;
}

void gp_resources_free(gp_resources *resources, uint64_t max_wait_ns)
{
    if (!resources)
        return;
    for (int device = 0; device < GP_MAX_DEVICES; device++) {
        gp_device_resources *station = &resources->devices[device];
        gp_resources_release(resources, device, max_wait_ns);
        drop_blocker(station);
        gp_pm_sampler_close(&station->sampler);
        gp_plan_free(station->plan);
    }
    gp_plan_free(resources->plain_plan);
    gp_columns_free(resources->columns);
    gp_words_clear(&resources->metrics);
    free(resources);
}

bool gp_resources_suits(const gp_resources *resources, const gp_settings *settings)
{
    bool suits = resources->mode == mode_for(settings) &&
                 resources->metrics.count == settings->metrics.count;

    for (size_t i = 0; suits && i < resources->metrics.count; i++)
        suits = strcmp(resources->metrics.items[i], settings->metrics.items[i]) == 0;
    return suits;
}

static bool make_plan(gp_resources *self, int device, gp_refusal *refusal)
{
    gp_device_resources *station = &self->devices[device];

    station->chip = gp_device_chip(device, &refusal->error);
    if (!station->chip)
        return false;

    gpuprof_status status =
        gp_plan_new(self->columns, station->chip, &station->plan, &refusal->error);
    gp_exit_guard_renew(GP_AFTER_PLANNING);
    if (status == GPUPROF_ERROR_INVALID_ARGUMENT) {
        refusal->metric_cause = GPUPROF_CAUSE_UNKNOWN_METRIC;
        snprintf(refusal->metric_error, sizeof refusal->metric_error, "%s", gp_error_message());
    } else if (status != GPUPROF_OK && refusal->error.attempt == GP_ATTEMPT_NONE) {
        refusal->error = (gp_cuda_error){.attempt = GP_ATTEMPT_ALLOCATE, .call = "malloc"};
    }
    refusal->error.device = device;
    return status == GPUPROF_OK;
}

static void refuse_passes(const gp_device_resources *station, gp_refusal *refusal)
{
    gp_text groups = {0};

    gp_plan_describe_groups(station->plan, &groups);
    refusal->metric_cause = GPUPROF_CAUSE_REPLAY_UNSAFE;
    snprintf(
        refusal->metric_error, sizeof refusal->metric_error,
        "These metrics take %u passes on %s, and replay=never allows one. Use replay=steps, or "
        "capture them apart: %s.",
        gp_plan_counters(station->plan)->passes, station->chip, gp_text_string(&groups));
    gp_text_clear(&groups);
}

bool gp_resources_plan(gp_resources *resources, const gp_settings *settings, int device,
                       gp_refusal *refusal)
{
    gp_device_resources *station = &resources->devices[device];

    if (!station->plan && !make_plan(resources, device, refusal))
        return false;
    if (settings->replay == GP_REPLAY_NEVER && gp_plan_counters(station->plan)->passes > 1) {
        refuse_passes(station, refusal);
        return false;
    }
    return true;
}

uint32_t gp_resources_passes(const gp_resources *resources)
{
    uint32_t passes = 0;

    for (size_t device = 0; device < GP_MAX_DEVICES; device++) {
        if (resources->devices[device].plan)
            passes = GP_MAX(passes, gp_plan_counters(resources->devices[device].plan)->passes);
    }
    return passes;
}

bool gp_resources_evict(gp_resources *resources, const gp_context *context, gp_cuda_error *error)
{
    gp_device_resources *station = &resources->devices[context->device];

    pthread_mutex_lock(&station->waiting);
    bool evicted = gp_evictor_run(&station->evictor, context, error);
    pthread_mutex_unlock(&station->waiting);
    return evicted;
}
