/* The tables of a report. Freeing, saving, loading, medians and the getters all walk this list. */
#ifndef GP_MODEL_SCHEMA_H
#define GP_MODEL_SCHEMA_H

#include "model/table.h"

enum {
    GP_MAX_TABLES = 64
};

/* In the order of a saved file. A table comes after the tables that its fields refer to. */
extern const gp_table gp_schema[];
extern const size_t gp_schema_count;

/* The table whose rows are this member of a report: GP_TABLE(kernels). */
#define GP_TABLE(member) gp_schema_find(GP_ROWS(member))
const gp_table *gp_schema_find(size_t rows);

/* The fields of a gp_value other than its number, which a file holds under "details". */
extern const gp_fields gp_detail_fields;

#endif
