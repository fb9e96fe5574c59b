#include "live/monitor.h"

#include "api/check.h"
#include "live/attach_client.h"
#include "live/attach_server.h"
#include "session/profiler.h"

gpuprof_status gpuprof_monitor_new(gpuprof_monitor **monitor)
{
    return monitor ? gp_monitor_new(monitor) : GP_IS_NULL(monitor);
}

void gpuprof_monitor_free(gpuprof_monitor *monitor)
{
    if (monitor)
        gp_monitor_free(monitor);
}

gpuprof_status gpuprof_monitor_set(gpuprof_monitor *monitor, const char *option, const char *value)
{
    if (!monitor)
        return GP_IS_NULL(monitor);
    if (!option)
        return GP_IS_NULL(option);
    return value ? gp_monitor_change(monitor, option, value, false) : GP_IS_NULL(value);
}

gpuprof_status gpuprof_monitor_add(gpuprof_monitor *monitor, const char *option, const char *value)
{
    if (!monitor)
        return GP_IS_NULL(monitor);
    if (!option)
        return GP_IS_NULL(option);
    return value ? gp_monitor_change(monitor, option, value, true) : GP_IS_NULL(value);
}

gpuprof_status gpuprof_monitor_start(gpuprof_monitor *monitor)
{
    return monitor ? gp_monitor_start(monitor) : GP_IS_NULL(monitor);
}

gpuprof_status gpuprof_monitor_stop(gpuprof_monitor *monitor)
{
    if (!monitor)
        return GP_IS_NULL(monitor);
    gp_monitor_stop(monitor);
    return GPUPROF_OK;
}

gpuprof_status gpuprof_monitor_latest(gpuprof_monitor *monitor, gpuprof_report **report)
{
    if (!report)
        return GP_IS_NULL(report);
    *report = monitor ? gp_monitor_latest(monitor) : NULL;
    return monitor ? GPUPROF_OK : GP_IS_NULL(monitor);
}

gpuprof_status gpuprof_monitor_series(gpuprof_monitor *monitor, gpuprof_series_list **list)
{
    if (!list)
        return GP_IS_NULL(list);
    *list = monitor ? gp_monitor_series(monitor) : NULL;
    if (!monitor)
        return GP_IS_NULL(monitor);
    return *list ? GPUPROF_OK : gp_out_of_memory();
}

void gpuprof_series_list_free(gpuprof_series_list *list)
{
    gp_series_list_free(list);
}

size_t gpuprof_series_list_count(const gpuprof_series_list *list)
{
    return list ? list->series.count : 0;
}

gpuprof_status gpuprof_series_list_row(const gpuprof_series_list *list, size_t index,
                                       gpuprof_series *series)
{
    return list ? GP_DELIVER_ROW(series, list->series, index) : GP_IS_NULL(list);
}

void gpuprof_stand_aside_begin(void)
{
    gp_stand_aside(true);
}

void gpuprof_stand_aside_end(void)
{
    gp_stand_aside(false);
}

gpuprof_status gpuprof_allow_attach(void)
{
    return gp_allow_attach();
}

gpuprof_status gpuprof_attach(int32_t pid, gpuprof_profiler *profiler, gpuprof_report **report)
{
    if (!report)
        return GP_IS_NULL(report);
    *report = NULL;
    return profiler ? gp_attach_to(pid, profiler, report) : GP_IS_NULL(profiler);
}
