/* One table of kernels or of ranges: which columns it has, and what their cells say. */
#ifndef GP_FORMAT_METRIC_TABLE_H
#define GP_FORMAT_METRIC_TABLE_H

#include "format/grid.h"
#include "model/report.h"

/* A member that is NULL or 0 leaves its cells empty. */
typedef struct gp_metric_table_row {
    gp_text name;
    const gpuprof_verdict *verdict;
    const int32_t *device;
    const uint64_t *calls;
    uint64_t launches;
    const gp_value *duration;
    const gp_value *values; /* one for each metric */
    bool one_kernel;        /* all its launches are of one kernel, so their mean has a meaning */
} gp_metric_table_row;

typedef struct gp_metric_table {
    gp_metric_table_row rows[GP_GRID_MAX_ROWS];
    size_t count;
} gp_metric_table;

/* The marks that the tables have used, a bit for each, which the legend must explain. */
typedef struct gp_legend {
    uint32_t qualities;
    uint32_t reasons_for_missing;
    uint32_t reasons_for_doubt;
    bool incomplete;
} gp_legend;

/* Writes an empty line and the table, and clears the table. `heading` stands above the names. */
void gp_metric_table_finish(gp_metric_table *table, const char *heading,
                            const gpuprof_report *report, gp_legend *legend, gp_text *text);

void gp_legend_write(const gp_legend *legend, gp_text *text);

#endif
