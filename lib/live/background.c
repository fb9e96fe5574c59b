#include "live/background.h"

#include "session/profiler.h"

gpuprof_status gp_background_attach_cupti(gpuprof_profiler *profiler)
{
    uint64_t id = 0;
    gpuprof_status status = gp_watch_graphs(profiler, &id);

    if (status == GPUPROF_OK)
        return gp_unwatch_graphs(id);
    return gp_error_cause() == GPUPROF_CAUSE_OTHER_PROFILER ? GPUPROF_OK : status;
}
