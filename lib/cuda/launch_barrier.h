/*
 * Stopping or disabling PC sampling never returns if another thread launches a kernel meanwhile.
 * Turning tracing off during a graph's launch leaks memory. So while the barrier is armed, each
 * launch holds a pass from its entry callback to its exit callback, and closing the barrier keeps
 * all others waiting in their entry callbacks.
 */
#ifndef GP_CUDA_LAUNCH_BARRIER_H
#define GP_CUDA_LAUNCH_BARRIER_H

#include <stdbool.h>
#include <stdint.h>

/* It stays armed until the next subscription disarms it. */
void gp_launch_barrier_arm(void);
void gp_launch_barrier_disarm(void);

/* For the two callbacks of a launch. */
void gp_launch_barrier_enter(void);
void gp_launch_barrier_leave(void);

/*
 * Waits for the launches of other threads to return. False if one has not after `max_wait_ns`.
 * Either way the calling thread is then the only one that holds the barrier, until it opens it.
 * Another thread may have done so just before.
 */
bool gp_launch_barrier_close(uint64_t max_wait_ns);
void gp_launch_barrier_open(void);

#endif
