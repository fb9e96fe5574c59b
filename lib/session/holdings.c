#include "session/holdings.h"

#include "base/watchdog.h"
#include "collect/left_samplers.h"
#include "cuda/stream_captures.h"
#include "diagnose/diagnose.h"
#include "session/attach.h"
#include "session/children.h"
#include "session/graph_watch.h"

/* Warm resources hold the counters, so a process has one set. Whoever needs them next takes it. */
static gp_resources *warm_resources;
static const gpuprof_profiler *resources_owner;

static bool has_used_cupti;

/* As the latest start had it. Releasing and detaching go by this. */
static uint64_t max_wait_ns;

static void release_resources(void)
{
    gp_resources_free(warm_resources, max_wait_ns);
    warm_resources = NULL;
    resources_owner = NULL;
}

static gpuprof_status load_libraries(void)
{
    gp_cuda_error error;

    if (!gp_driver_load(&error) ||
        (!gp_driver_is_initialized() && gp_diagnose_doubts_driver() && !gp_driver_init(&error)) ||
        !gp_cupti_load(&error))
        return gp_diagnose_fail(&error);
    return GPUPROF_OK;
}

/* Releases all that we hold of CUPTI's. False if something is still held. */
static bool release_all(void)
{
    release_resources();
    return gp_resources_release_leftovers(0) && !gp_left_samplers_exist();
}

static bool prepare_take_over(const gp_settings *settings)
{
    return settings->take_over && release_all();
}

/*
 * CUPTI meets each module once. One that it met while PCs were not being sampled gets no samples
 * until CUPTI is finalised. Counters, graphs and an earlier sampler all make it meet modules.
 */
gpuprof_status gp_holdings_refresh(gp_capture_spec *spec)
{
    bool is_fresh = false;
    gpuprof_status status =
        release_all() ? gp_attach_refresh(max_wait_ns, spec->settings.take_over, &is_fresh)
                      : GPUPROF_OK;

    spec->is_cupti_stale = !is_fresh;
    return status;
}

static gpuprof_status subscribe(gp_capture_spec *spec)
{
    const gp_settings *settings = &spec->settings;
    bool was_attached = gp_attach_is_attached();
    bool slot_is_taken;

    spec->is_cupti_stale = false;

    /* If this is not the moment for a fresh CUPTI, the damaged one still sees the other threads. */
    if (gp_attach_is_damaged() && prepare_take_over(settings) &&
        gp_attach_take_over(max_wait_ns) == GPUPROF_OK)
        return GPUPROF_OK;

    gpuprof_status status = gp_attach_subscribe(&slot_is_taken);
    if (status != GPUPROF_OK)
        return slot_is_taken && prepare_take_over(settings) ? gp_attach_take_over(max_wait_ns)
                                                            : status;
    gp_left_samplers_close(max_wait_ns);
    return was_attached && settings->mode->samples_pcs ? gp_holdings_refresh(spec) : GPUPROF_OK;
}

gpuprof_status gp_holdings_attach(gp_capture_spec *spec)
{
    gpuprof_status status = load_libraries();
    if (status != GPUPROF_OK)
        return status;

    gp_graph_watch_stop();
    has_used_cupti = true;
    max_wait_ns = spec->settings.max_wait_ns;
    gp_watchdog_start(!spec->settings.silent, gp_children_look);
    if (!spec->obstacle)
        spec->obstacle = gp_attach_find_obstacle(max_wait_ns);
    if (!spec->obstacle)
        status = subscribe(spec);
    else if (spec->settings.strict)
        status = gp_finding_fail(spec->obstacle);
    else
        spec->is_off = true;
    if (status != GPUPROF_OK || spec->is_off)
        gp_watchdog_stop();
    else if (gp_graph_watch_is_wanted())
        gp_hooks_hear_modules(GP_MODULES_LOADED);
    return status;
}

/* Releasing waits for the GPU and breaks a stream capture, so a plain trace releases nothing. */
gpuprof_status gp_holdings_warm_up(gp_capture_spec *spec, const gpuprof_profiler *owner)
{
    if (spec->is_off || !gp_resources_would_hold_device(&spec->settings))
        return gp_resources_new(&spec->settings, &spec->resources);
    if (resources_owner != owner || !gp_resources_suits(warm_resources, &spec->settings))
        release_resources();

    gpuprof_status status =
        warm_resources ? GPUPROF_OK : gp_resources_new(&spec->settings, &warm_resources);
    resources_owner = warm_resources ? owner : NULL;
    spec->resources = warm_resources;
    return status;
}

void gp_holdings_take_back(gp_resources *resources)
{
    if (resources != warm_resources)
        gp_resources_free(resources, 0);
}

void gp_holdings_release_counters_of(const gpuprof_profiler *owner)
{
    if (resources_owner == owner)
        release_resources();
}

void gp_holdings_release_at_exit(void)
{
    max_wait_ns = 0;
    release_resources();
    gp_resources_release_leftovers(0);
}

gpuprof_status gp_holdings_detach(void)
{
    gp_cuda_error error;

    if (!has_used_cupti)
        max_wait_ns = gp_default_max_wait_ns();

    /* Those that were open at the last stop are taken to have ended, as the caller promises. */
    gp_stream_captures_reset();
    release_resources();
    if (!gp_driver_library().path || !gp_cupti_library().path || !gp_cupti_load(&error))
        return GPUPROF_OK;

    has_used_cupti = true;

    if (gp_left_samplers_exist() && gp_attach_subscribe(&(bool){false}) == GPUPROF_OK) {
        gp_left_samplers_close(max_wait_ns);
        gp_attach_unsubscribe();
    }

    /* Finalising would free what the leftovers still point to. */
    return gp_resources_release_leftovers(max_wait_ns) && !gp_left_samplers_exist()
               ? gp_attach_undo(max_wait_ns)
               : GPUPROF_OK;
}

bool gp_holdings_would_spoil_fork(void)
{
    return has_used_cupti && gp_attach_is_attached() && !gp_driver_is_initialized();
}

void gp_holdings_leave_for_fork(void)
{
    (void)gp_attach_undo(0);
    has_used_cupti = gp_attach_is_attached();
}

void gp_holdings_return_after_fork(void)
{
    has_used_cupti = true;
    if (gp_attach_subscribe(&(bool){false}) == GPUPROF_OK)
        gp_attach_unsubscribe();
}

bool gp_holdings_abandon(void)
{
    warm_resources = NULL;
    resources_owner = NULL;
    return has_used_cupti;
}
