/* Writes the saved report. docs/report-format.md describes it. */
#ifndef GP_FORMAT_REPORT_WRITER_H
#define GP_FORMAT_REPORT_WRITER_H

#include "base/json_writer.h"
#include "model/report.h"

/* Rises only for a change that an older reader would misread. A new key needs no new format. */
enum {
    GP_REPORT_FORMAT = 1
};

void gp_trace_write(const gpuprof_report *report, gp_json_writer *json);
void gp_summary_write(const gpuprof_report *report, gp_json_writer *json, const char *key);

/* Adds "metrics", and "details" if any value needs them, to the object that is open. */
void gp_values_write(const gpuprof_report *report, const gp_value *row, gp_json_writer *json);

#endif
