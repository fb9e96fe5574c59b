/* A table of a report as CSV. docs/report-format.md describes the columns. */
#ifndef GP_FORMAT_CSV_H
#define GP_FORMAT_CSV_H

#include "base/text.h"
#include "model/schema.h"

/* `table` is one that has metric values. */
void gp_csv_write(const gpuprof_report *report, const gp_table *table, gp_text *text);

#endif
