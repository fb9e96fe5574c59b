/* The table of ranges in a report: each with its descendants, depth first. */
#ifndef GP_RECORD_RANGE_ROWS_H
#define GP_RECORD_RANGE_ROWS_H

#include "record/slice.h"

/*
 * Adds the ranges that had a call or a launch in the slice. `rows` has a place for each range of
 * the legend, and gets its row or GP_NO_RANGE. False when out of memory.
 */
bool gp_range_rows_add(const gp_slice *slice, gpuprof_report *report, uint32_t *rows);

#endif
