/* A table of a report, or groups, as CSV. docs/report-format.md describes the columns. */
#ifndef GP_FORMAT_CSV_H
#define GP_FORMAT_CSV_H

#include "analysis/groups.h"
#include "base/text.h"
#include "model/schema.h"

void gp_csv_write(const gpuprof_report *report, const gp_table *table, gp_text *text);
void gp_csv_write_groups(const gpuprof_groups *groups, gp_text *text);

#endif
