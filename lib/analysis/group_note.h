/* Why a report lacks what a query for groups asks for, and how to capture it. */
#ifndef GP_ANALYSIS_GROUP_NOTE_H
#define GP_ANALYSIS_GROUP_NOTE_H

#include "analysis/group_query.h"
#include "base/text.h"

/* Adds nothing when the report has all that the query needs. */
void gp_group_note_add(gp_text *text, const gpuprof_report *report, const gp_group_query *query);

#endif
