/* The launch totals of a file that has none, as those of 1.0 do not. */
#ifndef GP_MODEL_LAUNCH_TOTALS_H
#define GP_MODEL_LAUNCH_TOTALS_H

#include "model/report.h"

/*
 * Adds up the rows of the launches. If some of a kernel's rows were not kept, its totals are marked
 * incomplete, and one more, without a range or a grid, holds the rest. False when out of memory.
 */
bool gp_report_sum_launches(gpuprof_report *report);

#endif
