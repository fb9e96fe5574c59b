/* The wall time of a report: how much of it each device was busy, and who owns the rest. */
#ifndef GP_RECORD_IDLE_ROWS_H
#define GP_RECORD_IDLE_ROWS_H

#include "record/origin_rows.h"

/* Also fills the survey's paces and long gaps. False when out of memory. */
bool gp_idle_rows_add(const gp_slice *slice, gp_origin_rows *origins, gpuprof_report *report);

#endif
