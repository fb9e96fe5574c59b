/*
 * An analysis: phases of a few steps each, whose results are joined in one report. It is driven by
 * gp_analysis_course. Call these with the process's lock.
 */
#ifndef GP_SESSION_ANALYZE_ANALYZE_H
#define GP_SESSION_ANALYZE_ANALYZE_H

#include <stdbool.h>

/* Around a workload's reset, which is then neither timed nor traced. */
void gp_analysis_pause(void);
void gp_analysis_resume(void);

/* Whether it has come to its end before the program's. Its report then waits for the stop. */
bool gp_analysis_has_finished(void);

/* In the child of a fork. */
void gp_analysis_abandon(void);

#endif
