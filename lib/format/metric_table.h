/* One table of kernels, groups or ranges: which columns it has, and what their cells say. */
#ifndef GP_FORMAT_METRIC_TABLE_H
#define GP_FORMAT_METRIC_TABLE_H

#include "analysis/main_origin.h"
#include "format/legend.h"
#include "model/total.h"

/* The verdicts whose evidence follows the table: those with the most time recoverable. */
enum {
    GP_MAX_EVIDENCE = 3
};

/* A member that is NULL or 0 leaves its cells empty. */
typedef struct gp_metric_table_row {
    gp_text name;
    size_t number; /* before the name, if the table is numbered */
    const gpuprof_verdict *verdict;
    const int32_t *device;
    uint64_t calls;
    uint64_t launches;
    const gp_value *values;   /* one for each metric */
    const gp_value *duration; /* for a row without `values` */
    gp_main_origin origin;
} gp_metric_table_row;

/* Set the first two members, and any of the next three. The rest starts as zero. */
typedef struct gp_metric_table {
    const gpuprof_report *report;
    const char *heading; /* above the names */
    bool is_numbered;
    size_t least_name_width; /* as in gp_grid */
    const gp_value *whole;   /* the duration that shares are of; NULL for no shares */
    GP_ARRAY(gp_metric_table_row) rows;
    bool failed;
} gp_metric_table;

/* The sum of the rows that a table has no room for. All zero is none. */
typedef struct gp_metric_table_rest {
    size_t rows;
    uint64_t launches;
    gp_total time;
    gp_value duration;
} gp_metric_table_rest;

void gp_metric_table_rest_add(gp_metric_table_rest *rest, uint64_t launches,
                              const gp_value *values);

/* Takes over the row's name. */
void gp_metric_table_add(gp_metric_table *table, gp_metric_table_row row);

/* Adds a row such as "… 85 more kernels", unless `rest` is empty. `rest` must outlive the table. */
void gp_metric_table_add_rest(gp_metric_table *table, const gp_metric_table_rest *rest,
                              const char *one, const char *many);

/* Adds the row "total", and makes it the table's `whole`. */
void gp_metric_table_add_total(gp_metric_table *table, uint64_t launches, const gp_value *values);

/* Writes an empty line, the table and the evidence, unless there are no rows. Clears the table. */
void gp_metric_table_finish(gp_metric_table *table, gp_legend *legend, gp_text *text);

#endif
