/*
 * Lays cells out in columns. The first column names the rows. Columns that do not fit the line go
 * to further panels below, which each repeat the names.
 */
#ifndef GP_FORMAT_GRID_H
#define GP_FORMAT_GRID_H

#include "base/array.h"
#include "base/text.h"

typedef struct gp_cell {
    gp_text text;
    char marks[3]; /* written in the gap after the column, so that the numbers stay aligned */
} gp_cell;

typedef struct gp_grid_column {
    gp_text group; /* above the label; neighbours with the same group share it */
    gp_text label;
    gp_cell *cells; /* one for each row */
    size_t width;
    bool left;             /* aligned to the left, as words are */
    bool starts_panel;     /* if the grid needs several panels, one of them starts here */
    bool needs_spare_room; /* it is left out rather than cut the names short or add a panel */
} gp_grid_column;

/* Set `rows`, which is not 0. The rest may start as zero. */
typedef struct gp_grid {
    size_t rows;
    size_t least_name_width; /* if not 0, names that are no wider than this are never cut */
    GP_ARRAY(gp_grid_column) columns;
    bool lacked_room; /* a column that needs spare room was left out */
    bool failed;
} gp_grid;

/* The new column, which is valid until the next one is added. NULL when out of memory. */
gp_grid_column *gp_grid_add(gp_grid *grid, const char *group, const char *label);

/* Writes the grid, without the columns that are empty, and clears it. */
void gp_grid_finish(gp_grid *grid, gp_text *text);

#endif
