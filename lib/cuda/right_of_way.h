/*
 * Launches share a lock in the driver that some calls need to themselves, such as cuEventCreate and
 * cuCtxGetLimit. Launches go first, so beside several busy threads such a call waits for ever.
 */
#ifndef GP_CUDA_RIGHT_OF_WAY_H
#define GP_CUDA_RIGHT_OF_WAY_H

/* Around such a call. It must not wait for the GPU, since every launch is slowed meanwhile. */
void gp_right_of_way_take(void);
void gp_right_of_way_release(void);

/* Before a launch: rests while any thread has the right of way, for up to 1 ms. */
void gp_right_of_way_yield(void);

#endif
