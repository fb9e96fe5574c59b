/*
 * Lays cells out in columns. The first column names the rows. Columns that do not fit the line go
 * to further panels below, which each repeat the names.
 */
#ifndef GP_FORMAT_GRID_H
#define GP_FORMAT_GRID_H

#include "base/array.h"
#include "base/text.h"

enum {
    GP_GRID_MAX_ROWS = 32
};

typedef struct gp_cell {
    gp_text text;
    char marks[3]; /* written in the gap after the column, so that the numbers stay aligned */
} gp_cell;

typedef struct gp_grid_column {
    gp_text group; /* above the label; neighbours with the same group share it */
    gp_text label;
    gp_cell cells[GP_GRID_MAX_ROWS];
    size_t width;
    bool left;         /* aligned to the left, as words are */
    bool starts_panel; /* if the grid needs several panels, one of them starts here */
} gp_grid_column;

/* Set `rows`; the rest starts as zero. */
typedef struct gp_grid {
    size_t rows;
    GP_ARRAY(gp_grid_column) columns;
    bool failed;
} gp_grid;

/* The new column, which is valid until the next one is added. NULL when out of memory. */
gp_grid_column *gp_grid_add(gp_grid *grid, const char *group, const char *label);

/* Writes the grid, without the columns that are empty, and clears it. */
void gp_grid_finish(gp_grid *grid, gp_text *text);

#endif
