#ifndef GP_FORMAT_BRIEF_H
#define GP_FORMAT_BRIEF_H

#include "base/text.h"
#include "model/report.h"

/* The contract is that of gpuprof_report_brief(). `text` is empty. */
void gp_brief_write(const gpuprof_report *report, const gpuprof_finding *error, gp_text *text);

#endif
