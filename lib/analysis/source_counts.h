/* What source_counts tells a verdict: the metrics that its faults go by, and their lines. */
#ifndef GP_ANALYSIS_SOURCE_COUNTS_H
#define GP_ANALYSIS_SOURCE_COUNTS_H

#include "model/report.h"

/* A portable metric of the counted launches of these lines. NaN if their counts do not give it. */
double gp_source_counts_metric(const gpuprof_report *report, gp_row_span lines, const char *metric);

/* The line that has most of the waste, or NULL if none has any. */
gpuprof_source_line *gp_source_counts_culprit(const gpuprof_report *report, gp_row_span lines,
                                              gpuprof_fault fault);

#endif
