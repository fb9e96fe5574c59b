#include "collect/resources.h"

#include <stdio.h>

#include "collect/exit_guard.h"
#include "cuda/stream_captures.h"
#include "diagnose/diagnose.h"
#include "select/device.h"

/* What could not be released. During a capture these are only ever closed, under this lock. */
static pthread_mutex_t closing_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    gp_range_profiler range_profiler;
    gp_evictor evictor;
} leftovers[GP_MAX_DEVICES];

bool gp_resources_would_hold_device(const gp_settings *settings)
{
    return settings->mode->counters != GP_NO_COUNTERS || settings->mode->samples_pcs ||
           settings->cold;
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
    self->counters = settings->mode->counters;

    gpuprof_status status =
        gp_columns_new(&settings->metrics, self->counters, &self->columns, &error);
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

static void drop_blocker(gp_device_resources *own)
{
    if (own->blocker.handle && gp_context_is_alive(&own->blocker.context))
        gp_event_destroy(&own->blocker);
    own->blocker = (gp_event){0};
}

gp_idleness gp_resources_await_idle(gp_resources *resources, const gp_context *context,
                                    void *stream, uint64_t max_wait_ns)
{
    gp_device_resources *own = &resources->devices[context->device];

    pthread_mutex_lock(&own->waiting);
    if (own->blocker.context.id != context->id)
        drop_blocker(own);

    gp_idleness idleness = gp_idle_await(context, stream, max_wait_ns, &own->blocker);
    if (idleness == GP_IDLE)
        close_leftovers(context->device);
    pthread_mutex_unlock(&own->waiting);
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
    gp_device_resources *own = &resources->devices[device];
    const gp_context *held = context_holding(&own->range_profiler, &own->evictor);
    gp_context context = held ? *held : (gp_context){0};
    bool must_wait = held && gp_context_is_alive(&context) &&
                     (gp_stream_captures_are_open() ||
                      gp_resources_await_idle(resources, &context, NULL, max_wait_ns) == GP_BUSY);

    /* These are opened only once the leftovers are gone, so none is overwritten. */
    if (must_wait && gp_range_profiler_is_open(&own->range_profiler)) {
        leftovers[device].range_profiler = own->range_profiler;
        own->range_profiler = (gp_range_profiler){0};
    }
    if (must_wait && own->evictor.module) {
        leftovers[device].evictor = own->evictor;
        own->evictor = (gp_evictor){0};
    }
    gp_range_profiler_close(&own->range_profiler);
    gp_evictor_close(&own->evictor);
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
        gp_device_resources *own = &resources->devices[device];
        gp_resources_release(resources, device, max_wait_ns);
        drop_blocker(own);
        gp_pm_sampler_close(&own->sampler);
        gp_counters_clear(&own->node_counters);
        gp_plan_free(own->plan);
    }
    gp_plan_free(resources->plain_plan);
    gp_columns_free(resources->columns);
    gp_words_clear(&resources->metrics);
    free(resources);
}

bool gp_resources_suits(const gp_resources *resources, const gp_settings *settings)
{
    bool suits = resources->counters == settings->mode->counters &&
                 resources->metrics.count == settings->metrics.count;

    for (size_t i = 0; suits && i < resources->metrics.count; i++)
        suits = strcmp(resources->metrics.items[i], settings->metrics.items[i]) == 0;
    return suits;
}

static bool make_plan(gp_resources *self, int device, gp_refusal *refusal)
{
    gp_device_resources *own = &self->devices[device];

    own->chip = gp_device_chip(device, &refusal->error);
    if (!own->chip)
        return false;

    gpuprof_status status = gp_plan_new(self->columns, own->chip, &own->plan, &refusal->error);
    gp_exit_guard_renew(GP_AFTER_PLANNING);
    if (status == GPUPROF_ERROR_INVALID_ARGUMENT) {
        refusal->metric_cause = GPUPROF_CAUSE_UNKNOWN_METRIC;
        snprintf(refusal->metric_error, sizeof refusal->metric_error, "%s", gp_error_message());
    } else if (status != GPUPROF_OK && refusal->error.attempt == GP_ATTEMPT_NONE) {
        refusal->error = (gp_cuda_error){.attempt = GP_ATTEMPT_ALLOCATE, .call = "malloc"};
    }
    if (status == GPUPROF_OK)
        own->passes = gp_plan_counters(own->plan)->passes;
    refusal->error.device = device;
    return status == GPUPROF_OK;
}

static void refuse_passes(const gp_device_resources *own, gp_refusal *refusal)
{
    gp_text groups = {0};

    gp_plan_describe_groups(own->plan, &groups);
    refusal->metric_cause = GPUPROF_CAUSE_REPLAY_UNSAFE;
    snprintf(
        refusal->metric_error, sizeof refusal->metric_error,
        "These metrics take %u passes on %s, and replay=never allows one. Use replay=steps, or "
        "capture them apart: %s.",
        gp_plan_counters(own->plan)->passes, own->chip, gp_text_string(&groups));
    gp_text_clear(&groups);
}

bool gp_resources_plan(gp_resources *resources, const gp_settings *settings, int device,
                       gp_refusal *refusal)
{
    gp_device_resources *own = &resources->devices[device];

    if (!own->plan && !make_plan(resources, device, refusal))
        return false;
    if (settings->replay == GP_REPLAY_NEVER && gp_plan_counters(own->plan)->passes > 1) {
        refuse_passes(own, refusal);
        return false;
    }
    return true;
}

static bool has_blocks_counter(const gp_counters *counters)
{
    return gp_words_find(&counters->names, GP_BLOCKS_COUNTER) < counters->names.count;
}

static bool add_blocks_counter(const gp_counters *plain, const char *chip, gp_counters *extended)
{
    gp_cuda_error ignored;
    bool works = gp_catalog_open(&extended->catalog, chip, false, &ignored);

    for (size_t i = 0; works && i < plain->names.count; i++)
        works = gp_words_add(&extended->names, plain->names.items[i]);
    return works && gp_words_add(&extended->names, GP_BLOCKS_COUNTER) &&
           gp_counters_schedule(extended, &ignored) && extended->passes <= plain->passes;
}

const gp_counters *gp_resources_node_counters(gp_device_resources *device)
{
    const gp_counters *plain = gp_plan_counters(device->plan);

    if (!device->has_tried_node_counters && !has_blocks_counter(plain) &&
        !add_blocks_counter(plain, device->chip, &device->node_counters))
        gp_counters_clear(&device->node_counters);
    device->has_tried_node_counters = true;
    return device->node_counters.passes ? &device->node_counters : plain;
}

bool gp_resources_can_count_blocks(gp_device_resources *device)
{
    return has_blocks_counter(gp_resources_node_counters(device));
}

uint32_t gp_resources_passes(const gp_resources *resources)
{
    uint32_t passes = 0;

    for (size_t device = 0; device < GP_MAX_DEVICES; device++)
        passes = GP_MAX(passes, resources->devices[device].passes);
    return passes;
}

/* A device's plan is complete once it has its number of passes. */
static bool is_foreign(const gp_resources *self, size_t column)
{
    bool has_plan = false;

    for (size_t device = 0; device < GP_MAX_DEVICES; device++) {
        const gp_device_resources *own = &self->devices[device];
        if (own->passes && !gp_plan_is_foreign(own->plan, column))
            return false;
        has_plan |= own->passes > 0;
    }
    return has_plan;
}

bool gp_resources_drop_foreign_metrics(const gp_resources *resources, gpuprof_report *report)
{
    bool *unwanted = calloc(report->metrics.count, sizeof *unwanted);
    bool has_any = false;

    if (!unwanted)
        return false;
    for (size_t column = 0; column < report->metrics.count; column++) {
        unwanted[column] = is_foreign(resources, column);
        has_any |= unwanted[column];
    }
    if (has_any)
        gp_report_drop_metrics(report, unwanted);
    free(unwanted);
    return true;
}

bool gp_device_is_wanted(const gp_settings *settings, int ordinal)
{
    const gp_words *wanted = &settings->criteria.devices;
    const gp_device *device = gp_device_get(ordinal);
    bool matches = wanted->count == 0;

    for (size_t i = 0; device && i < wanted->count; i++)
        matches |= gp_device_matches(wanted->items[i], ordinal, device->uuid);
    return device && matches;
}

bool gp_current_context_is_wanted(const gp_settings *settings, gp_context *context)
{
    return gp_driver_is_initialized() && gp_context_current(context) &&
           gp_device_is_wanted(settings, context->device);
}

bool gp_resources_evict(gp_resources *resources, const gp_context *context, gp_cuda_error *error)
{
    gp_device_resources *own = &resources->devices[context->device];

    pthread_mutex_lock(&own->waiting);
    bool evicted = gp_evictor_run(&own->evictor, context, error);
    pthread_mutex_unlock(&own->waiting);
    return evicted;
}
