/* Findings: why a result is empty, partial or refused, and what to do about it. */
#ifndef GPUPROF_FINDING_H
#define GPUPROF_FINDING_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each cause has a section in docs/troubleshooting.md. The numbers never change. */
typedef enum gpuprof_cause {
    GPUPROF_CAUSE_NONE = 0,
    GPUPROF_CAUSE_NO_DRIVER = 1,
    GPUPROF_CAUSE_DRIVER_BROKEN = 2,
    GPUPROF_CAUSE_NO_DEVICE = 3,
    GPUPROF_CAUSE_CUPTI_MISSING = 4,
    GPUPROF_CAUSE_CUPTI_MISMATCH = 5,
    GPUPROF_CAUSE_PERMISSION_DENIED = 6,
    GPUPROF_CAUSE_COUNTERS_BUSY = 7,
    GPUPROF_CAUSE_OTHER_PROFILER = 8,
    GPUPROF_CAUSE_UNSUPPORTED_GPU = 9,
    GPUPROF_CAUSE_RESTRICTED_PLATFORM = 10,
    GPUPROF_CAUSE_WSL = 11,
    GPUPROF_CAUSE_DEVICE_FILTER = 12,
    GPUPROF_CAUSE_NO_LAUNCHES = 13,
    GPUPROF_CAUSE_LAUNCH_FAILED = 14,
    GPUPROF_CAUSE_KERNEL_FILTER = 15,
    GPUPROF_CAUSE_RANGE_FILTER = 16,
    GPUPROF_CAUSE_LAUNCH_SKIP = 17,
    GPUPROF_CAUSE_NVTX_TOO_LATE = 18,
    GPUPROF_CAUSE_UNKNOWN_METRIC = 19,
    GPUPROF_CAUSE_REPLAY_UNSAFE = 20,
    GPUPROF_CAUSE_STEPS_DIFFER = 21,
    GPUPROF_CAUSE_GRAPH_COUNTERS = 22,
    GPUPROF_CAUSE_RECORDS_LOST = 23,
    GPUPROF_CAUSE_CUPTI_FAILED = 24, /* CUPTI refused, and the evidence points to no other cause */
    GPUPROF_CAUSE_RANK_FILTER = 25,

    /* Since 1.1. */
    GPUPROF_CAUSE_UNSEEN_WORK = 26,
    GPUPROF_CAUSE_CHILD_PROCESS = 27,
    GPUPROF_CAUSE_DEVICE_BUSY = 28,
    GPUPROF_CAUSE_DEVICE_MEMORY = 29,
    GPUPROF_CAUSE_SERIALIZED = 30,
    GPUPROF_CAUSE_UNWATCHED_GRAPH = 31,
    GPUPROF_CAUSE_NO_ORIGINS = 32,
    GPUPROF_CAUSE_ROUGH_ESTIMATES = 33,
    GPUPROF_CAUSE_NO_LINE_INFO = 34,
    GPUPROF_CAUSE_UNSEEN_CUBIN = 35,
    GPUPROF_CAUSE_SOURCE_CHANGED = 36,
    GPUPROF_CAUSE_NO_SAMPLES = 37,
    GPUPROF_CAUSE_SOURCE_COUNTS = 38,
    GPUPROF_CAUSE_WINDOW = 39,
    GPUPROF_CAUSE_PARTIAL_ANALYSIS = 40
} gpuprof_cause;

typedef enum gpuprof_severity {
    GPUPROF_SEVERITY_INFO = 0,    /* the result is whole; this helps to read it */
    GPUPROF_SEVERITY_WARNING = 1, /* part of the result is missing */
    GPUPROF_SEVERITY_ERROR = 2    /* what was asked for was not measured */
} gpuprof_severity;

typedef struct gpuprof_finding {
    uint64_t size;
    uint32_t cause;       /* gpuprof_cause */
    uint32_t severity;    /* gpuprof_severity */
    const char *message;  /* what happened */
    const char *evidence; /* what was observed */
    const char *fix;      /* what to do next */
} gpuprof_finding;

/* Lower-case names, such as "permission_denied"; "unknown" for other numbers. Never NULL. */
const char *gpuprof_cause_name(gpuprof_cause cause);
const char *gpuprof_severity_name(gpuprof_severity severity);

#ifdef __cplusplus
}
#endif

#endif
