/* Fills a report from JSON, by the schema. A problem is recorded in the reader's `json`. */
#ifndef GP_FORMAT_REPORT_READER_H
#define GP_FORMAT_REPORT_READER_H

#include "format/json_reader.h"
#include "model/schema.h"

typedef struct gp_report_reader {
    gp_json_reader json;
    gpuprof_report *report;
    gp_map columns; /* each metric's column, by gp_column_key() of its name */
} gp_report_reader;

/* Each reads the next JSON value. Read the summary first, because events refer to its rows. */
void gp_read_summary(gp_report_reader *in);
void gp_read_events(gp_report_reader *in);

/*
 * Reads the next object as a new row of `table`, with its metric values and its nested row. Keys
 * may come in any order, and unknown ones are skipped. `start_ns` is for a table of events, whose
 * start is saved outside that object.
 */
void gp_read_row(gp_report_reader *in, const gp_table *table, uint64_t start_ns);

/* Goes to a member of the object that begins at `object`. Rejects the file if there is none. */
bool gp_read_member(gp_report_reader *in, const char *object, const char *key);

/* Rejects the file because the object that begins at `object` lacks `key`. */
void gp_reject_absent(gp_report_reader *in, const char *object, const char *key);

/* Rejects the file unless `index`, which was read from `key`, is a row of `table`. */
void gp_check_row_number(gp_report_reader *in, const char *key, uint64_t index,
                         const gp_table *table);

uint64_t gp_column_key(const char *name);

#endif
