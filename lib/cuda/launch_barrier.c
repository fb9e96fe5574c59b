#include "cuda/launch_barrier.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/hot.h"

static pthread_mutex_t closing_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_closed;
static atomic_uint passes;

/* A launch loses its exit callback if we unsubscribe meanwhile, so passes are of one arming. */
static atomic_uint arming; /* 0 while disarmed */
static _Thread_local unsigned own_pass;

void gp_launch_barrier_arm(void)
{
    static unsigned armings;

    if (arming)
        return;
    passes = 0;
    arming = ++armings;
}

void gp_launch_barrier_disarm(void)
{
    arming = 0;
}

static bool has_pass(void)
{
    return own_pass && own_pass == arming;
}

static void take_pass(void)
{
    if (has_pass())
        return;
    for (passes++; is_closed; passes++) {
        passes--;
        pthread_mutex_lock(&closing_lock);
        pthread_mutex_unlock(&closing_lock);
    }
    own_pass = arming;
}

GP_HOT void gp_launch_barrier_enter(void)
{
    if (atomic_load_explicit(&arming, memory_order_relaxed))
        take_pass();
}

GP_HOT void gp_launch_barrier_leave(void)
{
    if (!atomic_load_explicit(&arming, memory_order_relaxed) || !has_pass())
        return;
    own_pass = 0;
    passes--;
}

/* Two threads may close it from within their launches, so neither keeps its pass meanwhile. */
bool gp_launch_barrier_close(uint64_t max_wait_ns)
{
    passes -= has_pass();
    pthread_mutex_lock(&closing_lock);
    is_closed = true;
    for (uint64_t since_ns = gp_clock_now(); passes; gp_clock_back_off(since_ns)) {
        if (gp_clock_now() - since_ns >= max_wait_ns)
            return false;
    }
    return true;
}

void gp_launch_barrier_open(void)
{
    passes += has_pass();
    is_closed = false;
    pthread_mutex_unlock(&closing_lock);
}
