#ifndef GP_ANALYSIS_RANKING_H
#define GP_ANALYSIS_RANKING_H

#include "model/report.h"

/* Puts the kernels in the order of their durations, longest first. False when out of memory. */
bool gp_report_rank_kernels(gpuprof_report *report);

#endif
