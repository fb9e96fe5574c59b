/* Fills a report from the two members of a saved one. Problems show in `json`. */
#ifndef GP_FORMAT_REPORT_READER_H
#define GP_FORMAT_REPORT_READER_H

#include "format/json_reader.h"
#include "model/report.h"

typedef struct gp_report_reader {
    gp_json_reader json;
    gpuprof_report *report;
    gp_map columns; /* by the hash of the metric's name */
} gp_report_reader;

/* Each reads the value that is next. The events need the summary. */
void gp_read_summary(gp_report_reader *in);
void gp_read_events(gp_report_reader *in);

#endif
