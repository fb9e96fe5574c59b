#include "session/environment.h"

#include "ranges/nvtx_switch.h"
#include "session/profiler.h"
#include "session/profiler_state.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static gpuprof_profiler *lasting;

static gpuprof_status start(gpuprof_profiler *profiler, bool *is_wanted)
{
    gpuprof_status status = gp_profiler_read_environment(profiler, is_wanted);
    bool is_for_run = profiler->precedence == GP_FOR_WHOLE_RUN;
    gp_settings settings;

    *is_wanted |= is_for_run;
    if (status != GPUPROF_OK || !*is_wanted)
        return status;

    /* `gpuprof run` prints the report, and saves it only when asked. */
    (void)gp_options_resolve(&profiler->options, &settings);
    if (!settings.output.count && !is_for_run)
        status = gp_profiler_set(profiler, "output", GP_DEFAULT_OUTPUT);
    (void)gp_nvtx_enable();
    return status == GPUPROF_OK ? gp_profiler_start(profiler) : status;
}

gpuprof_status gp_start_from_environment(void)
{
    gpuprof_status status = GPUPROF_OK;
    gpuprof_profiler *profiler = NULL;
    bool is_wanted = false;

    pthread_mutex_lock(&lock);
    if (!(lasting && gp_profiler_is_running(lasting)) &&
        (status = gp_profiler_new(&profiler)) == GPUPROF_OK)
        status = start(profiler, &is_wanted);
    if (status == GPUPROF_OK && is_wanted)
        lasting = profiler;
    else if (profiler)
        gp_profiler_free(profiler);
    pthread_mutex_unlock(&lock);
    return status;
}
