/* Forks and signals in a process that is being profiled. All of this exists since 1.1. */
#ifndef GPUPROF_PROCESS_H
#define GPUPROF_PROCESS_H

#include <gpuprof/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Call the first before fork(), and the second after it in the parent, on the same thread. If CUDA
 * is not initialised yet, they take CUPTI out of the process meanwhile. The child can then use CUDA
 * and profile itself, and the parent's capture goes on. Otherwise they do nothing.
 *
 * The Python package calls them around each os.fork().
 */
void gpuprof_before_fork(void);
void gpuprof_after_fork(void);

/*
 * For a program that owns its process: while SIGTERM is at its default, has it save the running
 * capture before it ends the process. The exit status stays the signal's. No other function of the
 * library installs a handler, and a forked child does not inherit this one.
 *
 * `then` may be NULL. It is called on a thread of the library's once the report is saved, and may
 * stop the profiler to get it. The process ends after 20 seconds at the latest.
 *
 * Call it again after resetting the signal to its default. Once the signal has come, neither this
 * function nor exit() returns.
 */
gpuprof_status gpuprof_catch_sigterm(void (*then)(void));

#ifdef __cplusplus
}
#endif

#endif
