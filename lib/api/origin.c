/* The functions of origin.h that do not read a report. */
#include <gpuprof/origin.h>

#include "api/check.h"
#include "origins/python.h"
#include "origins/store.h"
#include "session/profiler.h"

gpuprof_status gpuprof_watch_graphs(gpuprof_profiler *profiler, uint64_t *id)
{
    return gp_watch_graphs(profiler, id ? id : &(uint64_t){0});
}

gpuprof_status gpuprof_unwatch_graphs(uint64_t id)
{
    return gp_unwatch_graphs(id);
}

gpuprof_status gpuprof_python_enable(uint32_t version, const char *file, uint32_t line)
{
    return file ? gp_python_enable(version, file, line) : GP_IS_NULL(file);
}

gpuprof_status gpuprof_python_add_framework(const char *prefix)
{
    if (!prefix)
        return GP_IS_NULL(prefix);
    if (!*prefix)
        return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                       "%s: the prefix is empty, and would make every file a framework's.",
                       __func__);
    return gp_store_add_framework(prefix) ? GPUPROF_OK : gp_out_of_memory();
}
