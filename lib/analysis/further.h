/* What further captures of the same steps add to a report: source lines, and counted faults. */
#ifndef GP_ANALYSIS_FURTHER_H
#define GP_ANALYSIS_FURTHER_H

#include "model/report.h"

/* The row of the same function on the same device, or the count of kernels. */
size_t gp_report_find_kernel(const gpuprof_report *report, const gpuprof_kernel *kernel);

/*
 * Gives a report that has no source lines those that `from` has for its kernels. Judge it again
 * afterwards. False when out of memory.
 */
bool gp_report_take_source(gpuprof_report *report, const gpuprof_report *from);

#endif
