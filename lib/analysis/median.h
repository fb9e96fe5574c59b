/* Medians over the reports of repeated runs. */
#ifndef GP_ANALYSIS_MEDIAN_H
#define GP_ANALYSIS_MEDIAN_H

#include "model/report.h"

/*
 * Gives each measurement in the last report its median over the reports that have the same row, and
 * each metric value its spread too. The last report is used because it is the likeliest to be free
 * of one-time work. All reports have the same metrics. False when out of memory, and the last
 * report is then fit only to be freed.
 */
bool gp_report_take_medians(gpuprof_report *const *reports, size_t count);

#endif
