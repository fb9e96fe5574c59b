/* Fills a report from the two members of a saved one. Problems show in `json`. */
#ifndef GP_FORMAT_RESTORE_H
#define GP_FORMAT_RESTORE_H

#include "format/json_reader.h"
#include "model/report.h"

typedef struct gp_restorer {
    gp_json_reader json;
    gpuprof_report *report;
    gp_map columns; /* by the hash of the metric's name */
} gp_restorer;

/* Each reads the value that is next. The events need the summary. */
void gp_restore_summary(gp_restorer *in);
void gp_restore_events(gp_restorer *in);

#endif
