/* The threads that CUPTI has called us back on. */
#ifndef GP_CUDA_CALLERS_H
#define GP_CUDA_CALLERS_H

/* Once on each thread. */
void gp_callers_add_this_thread(void);

/*
 * Returns when each of the others has been seen asleep or has run for a while, or after a
 * second. None is then still at the instruction where the scheduler had left it.
 */
void gp_callers_let_run(void);

#endif
