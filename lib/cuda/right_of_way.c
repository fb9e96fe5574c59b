#include "cuda/right_of_way.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/hot.h"

static atomic_uint holders;

void gp_right_of_way_take(void)
{
    holders++;
}

void gp_right_of_way_release(void)
{
    holders--;
}

GP_RARE static void await_release(void)
{
    uint64_t since_ns = gp_clock_now();

    while (holders && gp_clock_now() - since_ns < GP_MILLISECOND)
        gp_clock_back_off(since_ns);
}

GP_HOT void gp_right_of_way_yield(void)
{
    if (atomic_load_explicit(&holders, memory_order_relaxed))
        await_release();
}
