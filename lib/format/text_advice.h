#ifndef GP_FORMAT_TEXT_ADVICE_H
#define GP_FORMAT_TEXT_ADVICE_H

#include "base/text.h"
#include "model/report.h"

/*
 * The summary and the advice: alone with the findings that bear on it, or else with its evidence.
 */
void gp_text_advice_write(const gpuprof_report *report, bool stands_alone, gp_text *text);

#endif
