/* The doctor: what works on this machine, found by trying it, and how to fix what does not. */
#ifndef GPUPROF_DOCTOR_H
#define GPUPROF_DOCTOR_H

#include <stddef.h>
#include <stdint.h>

#include <gpuprof/finding.h>
#include <gpuprof/report.h>
#include <gpuprof/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Immutable, so any number of threads may read it. */
typedef struct gpuprof_diagnosis gpuprof_diagnosis;

/* The libraries that were found. A string is empty when there is none, or it is unknown. */
typedef struct gpuprof_installation {
    uint64_t size;
    const char *library_version;
    const char *driver_path;
    const char *driver_version; /* the CUDA version that it supports, such as "13.0" */
    const char *driver_release; /* of the kernel module, such as "580.65.06" */
    const char *cupti_path;
    const char *cupti_version;
} gpuprof_installation;

/* What works on one device. A mode works when its cause is GPUPROF_CAUSE_NONE. */
typedef struct gpuprof_checkup {
    uint64_t size;
    const char *name;
    const char *chip; /* such as "GH100"; empty when unknown */
    const char *uuid;
    int32_t ordinal;        /* CUDA's number for it, after CUDA_VISIBLE_DEVICES */
    int32_t physical_index; /* nvidia-smi's number for it; -1 when unknown */
    uint32_t trace_cause;   /* gpuprof_cause; a finding of that cause has the details */
    uint32_t exact_cause;
    uint32_t sampled_cause;
    uint32_t reserved;

    /* Since 1.1. */
    uint32_t source_cause;
    uint32_t reserved_2;
} gpuprof_checkup;

/*
 * Profiles a tiny kernel in each mode on each device, which takes about a second a device. It
 * initialises the driver, and leaves the current context and the primary contexts as they were.
 *
 * A machine where nothing works is still a success: the diagnosis says why. The caller owns
 * *diagnosis, which is NULL after an error. GPUPROF_ERROR_INVALID_STATE during a capture.
 */
gpuprof_status gpuprof_doctor(gpuprof_diagnosis **diagnosis);
void gpuprof_diagnosis_free(gpuprof_diagnosis *diagnosis);

gpuprof_status gpuprof_diagnosis_installation(const gpuprof_diagnosis *diagnosis,
                                              gpuprof_installation *installation);

/* Rows are read by index, as those of a report are. */

/*
 * Most severe first; none on a healthy machine. An error means that tracing or exact counters do
 * not work on some device, or that there is none. A warning means that only the sampling of
 * counters or of PCs does not.
 */
size_t gpuprof_diagnosis_finding_count(const gpuprof_diagnosis *diagnosis);
gpuprof_status gpuprof_diagnosis_finding(const gpuprof_diagnosis *diagnosis, size_t index,
                                         gpuprof_finding *finding);

/* One for each device that the process can see, by ordinal. */
size_t gpuprof_diagnosis_checkup_count(const gpuprof_diagnosis *diagnosis);
gpuprof_status gpuprof_diagnosis_checkup(const gpuprof_diagnosis *diagnosis, size_t index,
                                         gpuprof_checkup *checkup);

/*
 * `format` is GPUPROF_FORMAT_TABLE or GPUPROF_FORMAT_JSON (docs/troubleshooting.md has its
 * members). Free *text with gpuprof_string_free().
 */
gpuprof_status gpuprof_diagnosis_format(const gpuprof_diagnosis *diagnosis, gpuprof_format format,
                                        char **text);

#ifdef __cplusplus
}
#endif

#endif
