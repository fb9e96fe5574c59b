/* Makes a report's lines and instructions from a profile. */
#ifndef GP_COLLECT_PC_SAMPLING_PC_REPORT_H
#define GP_COLLECT_PC_SAMPLING_PC_REPORT_H

#include "collect/pc_sampling/pc_profile.h"

/*
 * `codes` are copies of those of the capture, by their index. The report has its kernels and their
 * origins already. False when out of memory.
 */
bool gp_pc_report_add(const gp_pc_profile *profile, const gp_pc_code *codes, size_t code_count,
                      gpuprof_report *report);

#endif
