/* The lock around the process's one capture, and what a fork or exit() does to its users. */
#ifndef GP_SESSION_PROCESS_LOCK_H
#define GP_SESSION_PROCESS_LOCK_H

#include <stdatomic.h>
#include <stdbool.h>

#include <gpuprof/status.h>

/* Takes the lock, or fails in an inert process. Never hold it while the program's code runs. */
gpuprof_status gp_process_lock(void);

/*
 * For a thread that the lock's holder may be waiting for. It gives up as soon as `is_wanted` is
 * cleared, and if this thread has the lock already.
 */
bool gp_process_lock_while(const atomic_bool *is_wanted);

/* Returns its argument. */
gpuprof_status gp_process_unlock(gpuprof_status status);

/* A fork copies CUPTI's state, but not its threads. The child of one that used it is inert. */
bool gp_process_is_inert(void);

/* For the child of a fork. It is also inert if another thread had the lock. */
void gp_process_note_forked(bool has_used_cupti);

/*
 * For an exit handler: takes the lock, after a limited wait for the call that another thread is in.
 * False if it could not.
 */
bool gp_process_lock_at_exit(void);

/* Fails if another thread has called exit(), since CUPTI may be torn down at any moment. */
gpuprof_status gp_process_refuse_if_exiting(void);

#endif
