/*
 * Attaching CUPTI, and starting, stopping or releasing the counters, each block until the context
 * is idle, and hold up every other thread's launches meanwhile. If a running kernel waits for the
 * program, that is a deadlock. So we first poll until the context is idle, and can give up.
 */
#ifndef GP_CUDA_IDLE_H
#define GP_CUDA_IDLE_H

#include "cuda/event.h"

#define GP_LEGACY_STREAM ((void *)1) /* CU_STREAM_LEGACY, for code that has no CUDA header */

typedef enum gp_idleness {
    GP_IDLE, /* also when the driver cannot tell, as before 12.5 */
    GP_BUSY,
    GP_BROKE_STREAM_CAPTURE, /* asking invalidated a stream capture that we did not know of */
} gp_idleness;

/* How long to wait for work that has to end before the capture can go on, given max_wait. */
uint64_t gp_idle_longest_wait_ns(uint64_t max_wait_ns);

/* While the calling thread hurries, its longest wait is only `max_wait_ns`. */
void gp_idle_hurry(bool hurries);

/*
 * Waits for the work queued in `stream`, unless that is NULL, and then up to `max_wait_ns` for the
 * rest of the context. If work outlasts the wait, `blocker` stays behind it, and later calls return
 * GP_BUSY at once until it has ended. Do not call this while a stream capture is known to be open.
 */
gp_idleness gp_idle_await(const gp_context *context, void *stream, uint64_t max_wait_ns,
                          gp_event *blocker);

/* The same for this thread's context and each primary one, without CUPTI. False if one is busy. */
bool gp_idle_await_all(void *stream, uint64_t max_wait_ns);

/*
 * Whether gp_idle_block() would soon return, found without breaking a stream capture. After the
 * work in the legacy stream, the SMs must pause within `max_wait_ns`, on this thread's device and
 * on each that was heard to get work. `if_unseen` is the answer for one that cannot be sampled. See
 * sm_activity.h for what this needs.
 */
bool gp_idle_is_near(uint64_t max_wait_ns, bool if_unseen);

/*
 * Whether the legacy stream of any of those contexts has work that is still running after
 * `longest_ns`. It breaks no stream capture.
 */
bool gp_idle_legacy_stream_outlasts(uint64_t longest_ns);

/* Blocks until those contexts are idle, however long that takes, and breaks no stream capture. */
void gp_idle_block(void);

#endif
