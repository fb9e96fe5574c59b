/* The monitor behind the public one, whose header has the contracts. No argument may be NULL. */
#ifndef GP_LIVE_MONITOR_H
#define GP_LIVE_MONITOR_H

#include "live/series.h"

gpuprof_status gp_monitor_new(gpuprof_monitor **monitor);
void gp_monitor_free(gpuprof_monitor *monitor);

/* Sets an option, or with `adds` appends to it. */
gpuprof_status gp_monitor_change(gpuprof_monitor *monitor, const char *option, const char *value,
                                 bool adds);

gpuprof_status gp_monitor_start(gpuprof_monitor *monitor);
void gp_monitor_stop(gpuprof_monitor *monitor);

/* NULL before the first capture, and the second when out of memory. */
gpuprof_report *gp_monitor_latest(gpuprof_monitor *monitor);
gpuprof_series_list *gp_monitor_series(gpuprof_monitor *monitor);

#endif
