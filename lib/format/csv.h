/* The three CSV tables. docs/report-format.md describes them. */
#ifndef GP_FORMAT_CSV_H
#define GP_FORMAT_CSV_H

#include "base/text.h"
#include "model/report.h"

void gp_csv_write_kernels(const gpuprof_report *report, gp_text *text);
void gp_csv_write_launches(const gpuprof_report *report, gp_text *text);
void gp_csv_write_ranges(const gpuprof_report *report, gp_text *text);

#endif
