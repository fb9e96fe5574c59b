/* The report as people read it in a terminal. */
#ifndef GP_FORMAT_TEXT_REPORT_H
#define GP_FORMAT_TEXT_REPORT_H

#include "base/text.h"
#include "model/report.h"

void gp_text_report_write(const gpuprof_report *report, gp_text *text);

#endif
