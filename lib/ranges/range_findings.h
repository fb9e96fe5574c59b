/* Findings about ranges that a report lacks, or cannot show as a tree. */
#ifndef GP_RANGES_RANGE_FINDINGS_H
#define GP_RANGES_RANGE_FINDINGS_H

#include "model/report.h"
#include "ranges/ranges.h"

/* False when out of memory. */
bool gp_range_findings_add(gpuprof_report *report, const gp_range_log *log);

#endif
