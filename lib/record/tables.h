/* Turns the books of a capture that has ended into the tables of its report. */
#ifndef GP_RECORD_TABLES_H
#define GP_RECORD_TABLES_H

#include "record/recorder.h"

/* Adds the kernels, ranges, spans and totals to the ledger's report. False when out of memory. */
bool gp_tables_write(gp_recorder *recorder);

/* Puts the kernels in the order of their durations. False when out of memory. */
bool gp_tables_rank_kernels(gpuprof_report *report);

#endif
