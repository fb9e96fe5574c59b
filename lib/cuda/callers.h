/*
 * Waiting for threads that may be stalled inside CUPTI. A thread has moved on from where the
 * scheduler had left it once it is seen asleep, or has run for a while.
 */
#ifndef GP_CUDA_CALLERS_H
#define GP_CUDA_CALLERS_H

/* The callers are the threads that CUPTI has called us back on. Add each once. */
void gp_callers_add_this_thread(void);
void gp_callers_forget(void);

/* Returns when each caller has moved on, or after a second. */
void gp_callers_let_run(void);

/* The same for every thread of the program, since any may be about to call. It waits 0.1 s. */
void gp_callers_let_any_run(void);

#endif
