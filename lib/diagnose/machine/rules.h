/* The rules that explain an error. refusal.c tries them in turn. */
#ifndef GP_DIAGNOSE_MACHINE_RULES_H
#define GP_DIAGNOSE_MACHINE_RULES_H

#include "diagnose/judge.h"
#include "diagnose/machine/codes.h"

/* A rule that does not apply returns GPUPROF_CAUSE_NONE, and has written nothing. */
typedef gpuprof_cause gp_rule(const gp_cuda_error *error, const gp_evidence *evidence,
                              gp_finding_builder *builder);

/* driver.c */
gp_rule gp_rule_no_driver;
gp_rule gp_rule_stub_driver;
gp_rule gp_rule_old_driver;
gp_rule gp_rule_no_device;
gp_rule gp_rule_driver_mismatch;

/* cuda_errors.c */
gp_rule gp_rule_cuda_error;

/* versions.c */
gp_rule gp_rule_cupti_missing;
gp_rule gp_rule_nvperf_missing;
gp_rule gp_rule_unsupported_gpu;
gp_rule gp_rule_cupti_too_new;
gp_rule gp_rule_cupti_too_old;
gp_rule gp_rule_cupti_outdated;

/* access.c */
gp_rule gp_rule_permission_denied;
gp_rule gp_rule_likely_permission;
gp_rule gp_rule_other_profiler;
gp_rule gp_rule_counters_busy;

/* interference.c */
gp_rule gp_rule_pinned_writer;
gp_rule gp_rule_device_memory;

/* platform.c */
gp_rule gp_rule_wsl;
gp_rule gp_rule_restricted_platform;
gp_rule gp_rule_likely_platform;

/* The vendor's name for an error of the driver or the runtime. */
const char *gp_cuda_error_name(int code);

/* Whether a kernel has crashed, after which every call in its context fails. */
bool gp_cuda_error_is_crash(int code);

#endif
