/* Something that the driver or CUPTI refused. lib/cuda records it and lib/diagnose explains it. */
#ifndef GP_MODEL_CUDA_ERROR_H
#define GP_MODEL_CUDA_ERROR_H

#include <stdbool.h>
#include <stdint.h>

/* What was being tried. It also tells whose number `code` is. */
typedef enum gp_attempt {
    GP_ATTEMPT_NONE,        /* no error */
    GP_ATTEMPT_ALLOCATE,    /* our own memory; no code */
    GP_ATTEMPT_LOAD_DRIVER, /* no code; `detail` has dlerror's text */
    GP_ATTEMPT_USE_DRIVER,  /* a CUresult, from cuInit above all */
    GP_ATTEMPT_LOAD_CUPTI,  /* no code; `detail` has a line for each path tried */
    GP_ATTEMPT_LOAD_NVPERF, /* no code; libnvperf_host.so is not beside CUPTI */
    GP_ATTEMPT_SUBSCRIBE,   /* a CUptiResult from here on; `detail` names the holder, if known */
    GP_ATTEMPT_TRACE,
    GP_ATTEMPT_COUNT, /* the range profiler or the metric catalogue */
    GP_ATTEMPT_SAMPLE,
    GP_ATTEMPT_SAMPLE_PCS,
    GP_ATTEMPT_REPLAY, /* no code: we refused it ourselves; `detail` names the thread at risk */
} gp_attempt;

/* In place of a CUptiResult: this CUPTI is too old to have `call`, or to be trusted with it. */
enum {
    GP_CUPTI_TOO_OLD = -1
};

typedef struct gp_cuda_error {
    gp_attempt attempt;
    const char *call; /* static: the function that failed */
    int code;
    int device;            /* CUDA ordinal, or -1 */
    bool orphaned;         /* a context of ours was destroyed while it held the counters */
    uint64_t needed_bytes; /* of device memory, if less than that was free; otherwise 0 */
    uint64_t free_bytes;
    char detail[1536];
} gp_cuda_error;

#endif
