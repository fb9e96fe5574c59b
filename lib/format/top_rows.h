/* Picks the few rows that the text has room for. */
#ifndef GP_FORMAT_TOP_ROWS_H
#define GP_FORMAT_TOP_ROWS_H

#include <stdbool.h>
#include <stddef.h>

enum {
    GP_MAX_TOP_ROWS = 31
};

/* The rows with the greatest keys, greatest first; of equal ones, the earlier. Set `limit`. */
typedef struct gp_top_rows {
    size_t rows[GP_MAX_TOP_ROWS + 1];
    double keys[GP_MAX_TOP_ROWS + 1];
    size_t count;
    size_t limit;
} gp_top_rows;

/* How many of `rows` to show. One over the limit is: a line saying "1 more" takes the same room. */
size_t gp_top_rows_limit(size_t rows, size_t limit);

/* A key that is NaN counts as -1. */
void gp_top_rows_offer(gp_top_rows *top, size_t row, double key);

bool gp_top_rows_has(const gp_top_rows *top, size_t row);

#endif
