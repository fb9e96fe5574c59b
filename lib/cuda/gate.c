#include "cuda/gate.h"

#include "base/clock.h"
#include "base/hot.h"

gp_gate_state gp_gate;

GP_RARE void gp_gate_step_outside(void)
{
    atomic_fetch_add(&gp_gate.outside, 1);
    atomic_fetch_sub(&gp_gate.inside, 1);
    gp_gate.was_called_outside = true;
}

void gp_gate_open(void)
{
    gp_gate.is_open = true;
}

void gp_gate_close(void)
{
    gp_gate.is_open = false;
    while (gp_gate.inside != 0)
        nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
}

void gp_gate_await_nobody(void)
{
    uint64_t since_ns = gp_clock_now();

    while ((gp_gate.inside || gp_gate.outside) && gp_clock_now() - since_ns < GP_SECOND)
        gp_clock_back_off(since_ns);
}
