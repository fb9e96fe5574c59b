/* The sentences of the text report: the wall time, the capture, the accounting and the copies. */
#ifndef GP_FORMAT_OVERVIEW_H
#define GP_FORMAT_OVERVIEW_H

#include "format/legend.h"
#include "model/report.h"

/*
 * The wall time and the rates over it, if the report has one. Then the headline, and the accounting
 * of launches if not all were measured.
 */
void gp_overview_write(const gpuprof_report *report, gp_legend *legend, gp_text *text);

/* An empty line and the copies and memsets by kind; nothing when there are none. */
void gp_overview_write_transfers(const gpuprof_report *report, gp_text *text);

#endif
