/*
 * The source lines of one function, from a cubin's .debug_line. That is DWARF 2, with an extension
 * of NVIDIA's for inlined calls. CUPTI's own lookup gives only the innermost line.
 */
#ifndef GP_CUBIN_LINE_TABLE_H
#define GP_CUBIN_LINE_TABLE_H

#include "base/array.h"
#include "cubin/cubin.h"

/* Its strings are in the cubin. The time and the size are the compiler's, and 0 if it had none. */
typedef struct gp_line_file {
    const char *folder; /* may be empty */
    const char *name;
    uint64_t modified_s;
    uint64_t size;
} gp_line_file;

/* The instructions from `offset` up to that of the next row come from this line. */
typedef struct gp_line_row {
    uint32_t offset;
    uint32_t line;        /* 0 for none; otherwise `file` is valid */
    uint32_t file;        /* its index in `files` */
    uint32_t caller;      /* for an inlined line, the index plus 1 of an earlier row; otherwise 0 */
    const char *function; /* the mangled name of the inlined function, or empty */
} gp_line_row;

/* All zero is an empty table. */
typedef struct gp_line_table {
    GP_ARRAY(gp_line_file) files;
    GP_ARRAY(gp_line_row) rows; /* by offset */
} gp_line_table;

/*
 * Fills an empty table, in time and memory that grow linearly with the cubin. A table that is
 * damaged gives no rows. False when out of memory.
 */
bool gp_line_table_read(gp_line_table *table, gp_bytes cubin, const gp_cubin_function *function);

/* The innermost line of an instruction, or NULL. */
const gp_line_row *gp_line_table_find(const gp_line_table *table, uint32_t offset);

/* The line that calls the function of an inlined one, or NULL. */
const gp_line_row *gp_line_table_caller(const gp_line_table *table, const gp_line_row *row);

void gp_line_table_clear(gp_line_table *table);

#endif
