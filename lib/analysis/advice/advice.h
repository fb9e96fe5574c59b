/* What to change, from nothing but what a saved report holds. docs/advice.md has the rules. */
#ifndef GP_ANALYSIS_ADVICE_ADVICE_H
#define GP_ANALYSIS_ADVICE_ADVICE_H

#include "base/text.h"
#include "model/report.h"

/*
 * Replaces the advice of a report that has its verdicts. A line inside a kernel gets a row among
 * the origins. False when out of memory.
 */
bool gp_report_advise(gpuprof_report *report);

/* The sentences that open the advice: where the time goes, and whether anything is worth doing. */
void gp_advice_summary_add(gp_text *text, const gpuprof_report *report);

#endif
