/* Bytes and operations for each second of the wall time, which includes the time that was idle. */
#ifndef GP_ANALYSIS_WALL_RATE_H
#define GP_ANALYSIS_WALL_RATE_H

#include "model/report.h"

/* "byte/s" or "flop/s"; NULL for a metric that has no such rate. */
const char *gp_wall_rate_unit(const gpuprof_metric *metric);

/* The contract is that of gpuprof_report_wall_rate(). */
gp_value gp_wall_rate(const gpuprof_report *report, size_t column);

#endif
