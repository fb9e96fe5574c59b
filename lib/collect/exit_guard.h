/*
 * Ends a capture that is still running at exit, while CUDA and CUPTI are still there. They register
 * their own exit handlers as they are first used, and the last one registered runs first. So ours
 * is registered again after each such first use.
 */
#ifndef GP_COLLECT_EXIT_GUARD_H
#define GP_COLLECT_EXIT_GUARD_H

typedef enum gp_first_use {
    GP_AFTER_STARTING,
    GP_AFTER_LAUNCHING,
    GP_AFTER_PLANNING,
    GP_AFTER_COUNTING,
    GP_AFTER_EVALUATING,
    GP_AFTER_SAMPLING_PCS,
} gp_first_use;

/* The handler will be called several times. */
void gp_exit_guard_set(void (*handler)(void));

/* Does nothing after the first call for each use. Any thread may call it. */
void gp_exit_guard_renew(gp_first_use use);

#endif
