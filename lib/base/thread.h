/* Our own threads, and a look at those of a process. */
#ifndef GP_BASE_THREAD_H
#define GP_BASE_THREAD_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* As /proc shows it. */
typedef struct gp_thread {
    int id;
    char name[16];
} gp_thread;

/* What the calling thread was like before gp_thread_spawning_begin(). */
typedef struct gp_spawning {
    sigset_t blocked;
    char name[16];
} gp_spawning;

/*
 * A thread inherits the name and the signal mask of the one that starts it. Any that is started
 * between these two, by us or by CUPTI, is named "libgpuprof" and blocks every signal.
 */
gp_spawning gp_thread_spawning_begin(void);
void gp_thread_spawning_end(const gp_spawning *before);

/* As pthread_create, between those two. */
bool gp_thread_start(pthread_t *thread, void *(*run)(void *), void *data);

/* Makes a condition variable that takes the deadlines of gp_clock_deadline(). */
void gp_thread_condition_init(pthread_cond_t *condition);

int gp_thread_id(void);

/* Of a thread of this process. Both are false once it has ended. */
bool gp_thread_read_cpu_time(int id, uint64_t *nanoseconds);
bool gp_thread_is_runnable(int id); /* it is on a CPU, or waits for one or for a page */

/* Visits each thread of a process. False if they cannot be listed. */
bool gp_threads_visit(int process, void (*visit)(void *data, const gp_thread *thread), void *data);

/* Whether it runs the program's code, and is neither the caller, nor ours, nor the driver's. */
bool gp_thread_is_another(const gp_thread *thread);

/* False only if this process is known to have no such thread. */
bool gp_threads_have_another(void);

#endif
