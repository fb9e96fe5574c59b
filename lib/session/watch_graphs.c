/* The program's requests to watch graphs. graph_watch.c does the listening. */
#include "session/watch_graphs.h"

#include "base/watchdog.h"
#include "collect/exit_guard.h"
#include "diagnose/diagnose.h"
#include "session/attach.h"
#include "session/claim.h"
#include "session/course.h"
#include "session/graph_watch.h"
#include "session/holdings.h"
#include "session/process_lock.h"
#include "session/profiler.h"

static gpuprof_status add_watch(const gp_settings *settings, uint64_t *id)
{
    *id = gp_graph_watch_add((gp_origin_level)settings->origins);
    return *id ? GPUPROF_OK : gp_out_of_memory();
}

/* The watch begins when the running capture lets go of the hooks, which it may have already. */
static gpuprof_status watch_later(gpuprof_profiler *self, uint64_t *id)
{
    gp_settings settings;
    gpuprof_status status = gp_options_resolve(&self->options, &settings);

    if (status == GPUPROF_OK)
        status = add_watch(&settings, id);
    if (gp_scheduled_has_closed() || (gp_analysis_course.has_begun() && !gp_scheduled_has_begun()))
        gp_graph_watch_resume();
    return status;
}

gpuprof_status gp_watch_graphs_now(gp_capture_spec *spec, uint64_t *id)
{
    gpuprof_status status = spec->is_off ? GPUPROF_OK : gp_holdings_attach(spec);

    if (status != GPUPROF_OK)
        return status;
    if (spec->is_off)
        return spec->obstacle ? gp_finding_fail(spec->obstacle) : GPUPROF_OK;

    gp_watchdog_stop();
    status = add_watch(&spec->settings, id);
    if (gp_graph_watch_is_wanted())
        gp_graph_watch_start();
    else
        gp_attach_unsubscribe();
    gp_exit_guard_renew(GP_AFTER_STARTING);
    return status;
}

static gpuprof_status watch_now(gpuprof_profiler *self, uint64_t *id)
{
    gp_capture_spec spec = {.obstacle = NULL};
    gpuprof_status status = gp_profiler_specify(self, &spec);

    return status == GPUPROF_OK ? gp_watch_graphs_now(&spec, id) : status;
}

gpuprof_status gp_watch_graphs(gpuprof_profiler *profiler, uint64_t *id)
{
    gpuprof_profiler with_defaults = {.is_closed = false};
    gpuprof_profiler *self = profiler ? profiler : &with_defaults;
    gpuprof_status status = gp_profiler_lock_process();

    *id = 0;
    if (status != GPUPROF_OK)
        return status;
    gp_profiler_freeze_options(self, true);
    status = gp_profiler_any_running() ? watch_later(self, id) : watch_now(self, id);
    gp_profiler_freeze_options(self, gp_profiler_has_claim(self));
    return gp_process_unlock(status);
}

gpuprof_status gp_unwatch_graphs(uint64_t id)
{
    if (gp_process_is_inert())
        return GPUPROF_OK;

    gpuprof_status status = gp_profiler_lock_process();
    if (status != GPUPROF_OK)
        return status;
    gp_graph_watch_remove(id);
    return gp_process_unlock(GPUPROF_OK);
}
