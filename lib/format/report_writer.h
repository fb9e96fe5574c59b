/* Writes a report as JSON, by the schema. docs/report-format.md describes the file. */
#ifndef GP_FORMAT_REPORT_WRITER_H
#define GP_FORMAT_REPORT_WRITER_H

#include "base/json_writer.h"
#include "model/schema.h"

/* Rises only for a change that an older reader would misread. A new key needs no new format. */
enum {
    GP_REPORT_FORMAT = 1
};

/* The category of the events that hold the points of tracks. */
#define GP_POINT_CATEGORY "track"

/* The object that the file holds under "gpuprof". */
void gp_write_summary(const gpuprof_report *report, gp_json_writer *json, const char *key);

/* The array that the file holds under "traceEvents". */
void gp_write_events(const gpuprof_report *report, gp_json_writer *json, const char *key);

/* An object with a row's fields, its metric values and its row of the nested table. */
void gp_write_row(const gpuprof_report *report, const gp_table *table, size_t index,
                  gp_json_writer *json, const char *key);

/* Adds the fields of `row` to the open object. `report` is as for gp_field_find(). */
void gp_write_fields(const gpuprof_report *report, const gp_fields *fields, const void *row,
                     gp_json_writer *json);

#endif
