/*
 * Waiting for threads that the scheduler may have stopped inside CUPTI. A thread counts as having
 * moved on once it is seen asleep, has used 0.1 ms of CPU time, or has ended.
 */
#ifndef GP_CUDA_CALLERS_H
#define GP_CUDA_CALLERS_H

/* The callers are the threads that CUPTI has called us back on. */
void gp_callers_add_this_thread(void);
void gp_callers_forget(void);

/* Returns when each caller has moved on, or after a second. */
void gp_callers_let_run(void);

/*
 * The same for every thread of the program, since any may be about to call. It gives up after 0.1
 * s.
 */
void gp_callers_let_any_run(void);

#endif
