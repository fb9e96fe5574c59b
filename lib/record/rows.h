/*
 * The launches, transfers or host calls that max_launches keeps: those issued first, or those
 * issued last. Records arrive late from quiet threads, so a row may have to give way to an older
 * record.
 */
#ifndef GP_RECORD_ROWS_H
#define GP_RECORD_ROWS_H

#include "model/record.h"
#include "model/value.h"

typedef struct gp_row_limit {
    uint64_t most;
    bool keeps_last;
} gp_row_limit;

typedef struct gp_row_key {
    uint64_t order;
    size_t row;
} gp_row_key;

/* Set `limit` and `width`; the rest starts as zero. */
typedef struct gp_rows {
    gp_row_limit limit;
    size_t width; /* values for each row */
    GP_ARRAY(gp_record) records;
    gp_values values;
    gp_shapes shapes;
    uint64_t latest_order;
    GP_ARRAY(gp_row_key) heap; /* once a row has had to give way: the next to do so is first */
} gp_rows;

/* Makes room for more rows, as far as the limit and the memory allow. */
void gp_rows_reserve(gp_rows *rows, size_t count);

/*
 * Copies the record and its shape if it is to be kept, and then points *values at the place for
 * its values. Otherwise that is NULL. False when out of memory.
 */
bool gp_rows_add(gp_rows *rows, const gp_record *record, gp_value **values);

/* These two are false when out of memory. */
bool gp_rows_merge(gp_rows *rows, const gp_rows *others);
bool gp_rows_sort(gp_rows *rows); /* into the order of issue */

void gp_rows_clear(gp_rows *rows);

#endif
