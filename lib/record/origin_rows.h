/* Turns the origins of a slice into those of a report, with their call paths and frames. */
#ifndef GP_RECORD_ORIGIN_ROWS_H
#define GP_RECORD_ORIGIN_ROWS_H

#include "record/slice.h"

/* Set the first three; the rest starts as zero. */
typedef struct gp_origin_rows {
    const gp_legend *legend;
    const uint32_t *range_rows; /* by the ids of the legend's ranges */
    gpuprof_report *report;

    GP_ARRAY(uint32_t) numbers; /* in the report, by those of the slice; 0 until one is needed */
    gp_map frame_rows;          /* these two hold a row plus 1 */
    gp_map path_rows;
} gp_origin_rows;

/* Replaces the slice's number by the report's, and adds the rows. False when out of memory. */
bool gp_origin_rows_translate(gp_origin_rows *rows, uint32_t *origin);

/* The row of the range of one of the slice's origins, or GP_NO_RANGE. */
uint32_t gp_origin_rows_range(const gp_origin_rows *rows, uint32_t origin);

void gp_origin_rows_clear(gp_origin_rows *rows);

#endif
