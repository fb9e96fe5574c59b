/* Turns what went wrong into findings. Each of these gathers the evidence it needs, then judges. */
#ifndef GP_DIAGNOSE_DIAGNOSE_H
#define GP_DIAGNOSE_DIAGNOSE_H

#include "model/cuda_error.h"
#include "model/observed.h"
#include "model/report.h"

/*
 * Sets the thread's error to the finding that explains `error`, and returns the status for it. When
 * tracing was refused and nothing else says why, it calls cuInit to see the driver and the devices.
 */
gpuprof_status gp_diagnose_fail(const gp_cuda_error *error);

/* Sets the thread's error to a finding, and returns GPUPROF_ERROR_UNAVAILABLE. */
gpuprof_status gp_finding_fail(const gpuprof_finding *finding);

/* The way back: adds the thread's error to `findings`. False when out of memory. */
bool gp_findings_add_error(gp_findings *findings);

/*
 * Whether files or variables suggest that cuInit would fail. Only then does a capture call it, to
 * learn the truth; a call that fails has no effect on the program.
 */
bool gp_diagnose_doubts_driver(void);

/* nvidia-smi's number for a CUDA device, or -1 when that is not known. */
int gp_diagnose_physical_index(int ordinal);

/*
 * Adds the findings of a capture to its report, which is complete but for them. A report with no
 * measured launch gets at least one. False when out of memory.
 */
bool gp_diagnose_capture(const gp_observed *observed, gpuprof_report *report);

#endif
