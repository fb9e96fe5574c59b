/* Reads one object of a saved report, in any order of its keys, and skips the unknown ones. */
#ifndef GP_FORMAT_ROW_READER_H
#define GP_FORMAT_ROW_READER_H

#include "format/fields.h"
#include "format/report_reader.h"

/*
 * Reads `fields` into `row`. If `values` is not NULL, also appends a value for each metric to it.
 * False after a problem, such as a field that is absent and not optional.
 */
bool gp_read_row(gp_report_reader *in, const gp_fields *fields, void *row, gp_values *values);

/* Goes to a member that the object at `object` must have. */
bool gp_read_member(gp_report_reader *in, const char *object, const char *key);

/* The key of a metric's name in the restorer's `columns`. */
uint64_t gp_column_key(const char *name);

#endif
