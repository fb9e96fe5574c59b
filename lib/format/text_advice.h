#ifndef GP_FORMAT_TEXT_ADVICE_H
#define GP_FORMAT_TEXT_ADVICE_H

#include "base/text.h"
#include "model/report.h"

/* The summary and the advice. If they stand alone, errors go before them and warnings after. */
void gp_text_advice_write(const gpuprof_report *report, bool stands_alone, gp_text *text);

#endif
