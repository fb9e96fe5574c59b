#ifndef GP_ANALYSIS_MEDIAN_H
#define GP_ANALYSIS_MEDIAN_H

#include "model/report.h"

/*
 * Gives each value of the last report the median and the spread over the reports that have its row.
 * The last is the likeliest to be free of work that is done only once. All have the same metrics.
 * False when out of memory, and the last report is then fit only to be freed.
 */
bool gp_report_take_medians(gpuprof_report *const *reports, size_t count);

#endif
