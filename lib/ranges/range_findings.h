/* Findings about ranges that a report lacks, or cannot show as a tree. */
#ifndef GP_RANGES_RANGE_FINDINGS_H
#define GP_RANGES_RANGE_FINDINGS_H

#include "model/report.h"

/* `overlapped` is that of the gp_range_log. False when out of memory. */
bool gp_range_findings_add(gpuprof_report *report, bool overlapped);

#endif
