/* The report as people read it in a terminal. */
#ifndef GP_FORMAT_TABLE_H
#define GP_FORMAT_TABLE_H

#include "base/text.h"
#include "model/report.h"

void gp_table_write(const gpuprof_report *report, gp_text *text);

#endif
