#include "session/process_lock.h"

#include <pthread.h>
#include <time.h>

#include "base/clock.h"
#include "base/error.h"

enum {
    EXIT_WAIT_SECONDS = 10
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool holds_lock; /* a signal handler may call exit() on this thread */
static bool is_inert;
static atomic_bool is_exiting;
static _Thread_local bool is_exiting_thread;

gpuprof_status gp_process_lock(void)
{
    if (is_inert) {
        return gp_fail(GPUPROF_ERROR_INVALID_STATE,
                       "This process was forked during or after a capture, and CUPTI stays with "
                       "its parent. To profile a child, spawn it and start the capture there.");
    }
    pthread_mutex_lock(&lock);
    holds_lock = true;
    return GPUPROF_OK;
}

bool gp_process_lock_while(const atomic_bool *is_wanted)
{
    if (is_inert || holds_lock)
        return false;
    for (uint64_t since_ns = gp_clock_now(); *is_wanted; gp_clock_back_off(since_ns)) {
        if (pthread_mutex_trylock(&lock) != 0)
            continue;
        holds_lock = *is_wanted;
        if (holds_lock)
            return true;
        pthread_mutex_unlock(&lock);
    }
    return false;
}

gpuprof_status gp_process_unlock(gpuprof_status status)
{
    holds_lock = false;
    pthread_mutex_unlock(&lock);
    return status;
}

bool gp_process_is_inert(void)
{
    return is_inert;
}

void gp_process_note_forked(bool has_used_cupti)
{
    if (has_used_cupti || pthread_mutex_trylock(&lock) != 0)
        is_inert = true;
    else
        pthread_mutex_unlock(&lock);
}

bool gp_process_lock_at_exit(void)
{
    static bool gave_up; /* the handler runs several times */
    struct timespec deadline = {.tv_sec = time(NULL) + EXIT_WAIT_SECONDS};

    is_exiting = is_exiting_thread = true;
    if (is_inert || holds_lock || gave_up)
        return false;
    gave_up = pthread_mutex_timedlock(&lock, &deadline) != 0;
    holds_lock = !gave_up;
    return holds_lock;
}

gpuprof_status gp_process_refuse_if_exiting(void)
{
    if (!is_exiting || is_exiting_thread)
        return GPUPROF_OK;
    return gp_fail(GPUPROF_ERROR_INVALID_STATE, "Another thread is ending the process.");
}
