/* CUPTI's activity records: when each kernel, copy and memset ran. */
#ifndef GP_CUDA_ACTIVITY_H
#define GP_CUDA_ACTIVITY_H

#include <stdbool.h>
#include <stddef.h>

#include "model/cuda_error.h"
#include "model/record.h"

typedef struct gp_activity_record {
    gp_entry entry;     /* without symbol, origin and order. It is timed only if the work ended */
    const char *symbol; /* of a kernel: its mangled name */
    uint32_t correlation;
    uint64_t node; /* CUPTI's id of it, whose lower half is its index in its graph */
} gp_activity_record;

/* Runs on any thread, CUPTI's own too, but on one at a time. It must not call CUPTI. */
typedef void gp_activity_reader(void *data, const gp_activity_record *records, size_t count);

/* There is one reader at a time. No kernel may be counted meanwhile: tracing instruments them. */
bool gp_activity_start(gp_activity_reader *new_reader, void *data, gp_cuda_error *error);

/* Delivers what has ended, as far as CUPTI can without waiting. */
void gp_activity_flush(void);

/* The record of any work that was issued before this time has been delivered. */
uint64_t gp_activity_horizon(void);

/* Between these two no kernel is traced, on any thread. They nest. */
void gp_activity_suspend(void);
void gp_activity_resume(void);

/* CUPTI refuses to resume while a PC sampler is open. Then no kernel is traced until a retry. */
bool gp_activity_is_stuck(void);
void gp_activity_retry(void);

/* For those that began in a call whose end was never heard. Nothing is being traced. */
void gp_activity_forget_suspensions(void);

/* Work that was traced before still gives its records. */
void gp_activity_trace_no_more(void);

/* The same, and waits up to `patience_ns` for all that was traced to end. */
void gp_activity_drain(uint64_t patience_ns);

/* Delivers the rest, and says how many records CUPTI dropped. It has stopped even when false. */
bool gp_activity_stop(uint64_t *dropped, gp_cuda_error *error);

/* For the child of a fork: the reader is never called again. */
void gp_activity_abandon(void);

#endif
