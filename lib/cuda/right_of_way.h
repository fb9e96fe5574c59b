/*
 * Launches hold a lock of the driver's in shared mode, and some calls, such as cuEventCreate and
 * cuCtxGetLimit, need it exclusively. The driver prefers launches, so beside several busy threads
 * such a call would starve. Launching threads therefore pause in our callback while we make one.
 */
#ifndef GP_CUDA_RIGHT_OF_WAY_H
#define GP_CUDA_RIGHT_OF_WAY_H

/* Put these around such a call. The call must not wait for the GPU, since it slows every launch. */
void gp_right_of_way_take(void);
void gp_right_of_way_release(void);

/* Call before a launch. Waits up to 1 ms while any thread has the right of way. */
void gp_right_of_way_yield(void);

#endif
