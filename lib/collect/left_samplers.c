#include "collect/left_samplers.h"

#include <pthread.h>

#include "base/array.h"
#include "cuda/callers.h"
#include "cuda/idle.h"
#include "cuda/launch_barrier.h"
#include "cuda/stream_captures.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GP_ARRAY(gp_pc_sampler) left;

void gp_left_samplers_add(gp_pc_sampler *sampler)
{
    pthread_mutex_lock(&lock);
    (void)gp_array_push(&left, *sampler);
    pthread_mutex_unlock(&lock);
    *sampler = (gp_pc_sampler){0};
}

bool gp_left_samplers_exist(void)
{
    pthread_mutex_lock(&lock);
    bool exist = left.count > 0;
    pthread_mutex_unlock(&lock);
    return exist;
}

static bool can_close(const gp_pc_sampler *sampler, uint64_t max_wait_ns)
{
    gp_event blocker = {0};
    bool can = !gp_context_is_alive(&sampler->context) ||
               (!gp_stream_captures_are_open() &&
                gp_idle_await(&sampler->context, NULL, max_wait_ns, &blocker) == GP_IDLE);

    gp_event_destroy(&blocker);
    return can;
}

void gp_left_samplers_close(uint64_t max_wait_ns)
{
    if (!gp_left_samplers_exist())
        return;

    /* A launch that began before this has no pass. */
    gp_launch_barrier_arm();
    gp_callers_let_any_run();

    bool is_alone = gp_launch_barrier_close(max_wait_ns);
    pthread_mutex_lock(&lock);
    for (size_t i = left.count; is_alone && i-- > 0;) {
        if (can_close(&left.items[i], max_wait_ns)) {
            gp_pc_sampler_close(&left.items[i]);
            left.items[i] = left.items[--left.count];
        }
    }
    if (!left.count)
        gp_array_clear(&left);
    pthread_mutex_unlock(&lock);
    gp_launch_barrier_open();
    gp_launch_barrier_disarm();
}
