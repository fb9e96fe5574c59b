/* Judging: from evidence to findings. Nothing here reads a file or a variable, or touches a GPU. */
#ifndef GP_DIAGNOSE_JUDGE_H
#define GP_DIAGNOSE_JUDGE_H

#include "diagnose/finding_builder.h"
#include "diagnose/machine/evidence.h"
#include "model/observed.h"
#include "model/report.h"
#include "select/criteria.h"

/* Ends the message of the finding that says why a capture fell back to tracing. */
#define GP_FELL_BACK " The capture traced instead: it has timings and no counters."

/* Writes the finding that explains any error. */
void gp_judge_cuda_error(const gp_cuda_error *error, const gp_evidence *evidence,
                         gp_finding_builder *builder);

/* As gp_diagnose_capture(). */
bool gp_judge_capture(const gp_observed *observed, const gp_evidence *evidence,
                      gpuprof_report *report);

/* Whether cuInit is likely to fail. */
bool gp_judge_doubts(const gp_install *install);

#endif
