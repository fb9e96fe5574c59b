/* Why a window has not opened, or was not over when its capture stopped. */
#ifndef GP_SESSION_WINDOW_FINDINGS_H
#define GP_SESSION_WINDOW_FINDINGS_H

#include "model/findings.h"
#include "options/schedule.h"

/* Adds the finding, if there is one to give. False when out of memory. */
bool gp_window_findings_add(const gp_schedule *schedule, bool is_snapshot, gp_findings *findings);

/* For a report that was made before `has_cut_first_step` was known. */
bool gp_window_findings_add_cut(gp_findings *findings);

#endif
