/* The description of one table of a report, and access to any table's rows by its description. */
#ifndef GP_MODEL_TABLE_H
#define GP_MODEL_TABLE_H

#include "model/field.h"

/* Identifies a table or its metric values by their member of the report: GP_ROWS(kernels). */
#define GP_ROWS(member) offsetof(gpuprof_report, member)

/* How a table is held and saved. All but GP_TABLE_OBJECT are held in a GP_ARRAY. */
typedef enum gp_table_layout {
    GP_TABLE_ARRAY,  /* an array in the summary */
    GP_TABLE_OBJECT, /* exactly one row, held as a struct and saved as an object in the summary */
    GP_TABLE_NESTED, /* a row for each row of another table, saved within that row */
    GP_TABLE_EVENTS, /* an event for each row, whose category is the table's key */
} gp_table_layout;

typedef struct gp_table {
    const char *key;
    gp_table_layout layout;
    gp_fields fields;
    size_t rows; /* GP_ROWS() of its array or struct */
    size_t row_size;
    const void *initial; /* if not NULL, a new row starts as a copy of this, not as zeros */
    size_t public_size;  /* of the struct that its getter gives; 0 if that is the row itself */
    size_t values;       /* if not 0, GP_ROWS() of the gp_values that hold its rows' metrics */
    size_t nested;       /* if not 0, GP_ROWS() of the table that is saved within its rows */

    bool required;    /* a file without it is no report */
    bool multiline;   /* each key of a row is saved on a line of its own */
    bool must_repeat; /* repeated runs get a warning if one of them lacks a row of the last */
    size_t max_rows;  /* if not 0, a file with more rows is refused */

    /* The rest may be NULL. Those with a result give false when out of memory. */

    /* Adds a loaded row, for a table that keeps its rows in an order of its own. */
    bool (*add)(gpuprof_report *report, const void *row);

    /* Works out what a file does not hold, once all of the file is loaded. */
    bool (*complete)(gpuprof_report *report);

    /* Frees what the rows own, before the array is freed. */
    void (*release)(gpuprof_report *report);
} gp_table;

size_t gp_table_count(const gp_table *table, const gpuprof_report *report);
void *gp_table_row(const gp_table *table, const gpuprof_report *report, size_t index);

/* A row of a nested table, or its initial row where it was not filled, as before judging. */
const void *gp_table_nested_row(const gp_table *table, const gpuprof_report *report, size_t index);

/* NULL for a table without metrics. */
gp_values *gp_table_values(const gp_table *table, const gpuprof_report *report);

/*
 * Gives the room for one more row, in its initial state, or NULL when out of memory. Fill the row,
 * and then pass it to gp_table_end_row(), which is false when out of memory. For GP_TABLE_OBJECT
 * the room is the table's one row.
 */
void *gp_table_begin_row(const gp_table *table, gpuprof_report *report);
bool gp_table_end_row(const gp_table *table, gpuprof_report *report, const void *row);

/* Fills the members of a public struct of `public_size` bytes from a row. */
void gp_table_publish(const gp_table *table, const gpuprof_report *report, const void *row,
                      void *result);

/* Frees the rows and their metric values. */
void gp_table_clear(const gp_table *table, gpuprof_report *report);

#endif
