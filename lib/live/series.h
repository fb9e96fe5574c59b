/* A monitor's sums as time series. docs/live.md lists the same. */
#ifndef GP_LIVE_SERIES_H
#define GP_LIVE_SERIES_H

#include <gpuprof/monitor.h>

#include "live/sums.h"

struct gpuprof_series_list {
    GP_ARRAY(gpuprof_series) series;
    gp_strings strings;
};

/* NULL when out of memory. Without `sums` it has no series. */
gpuprof_series_list *gp_series_list_new(const gp_sums *sums, int rank);
void gp_series_list_free(gpuprof_series_list *list);

#endif
