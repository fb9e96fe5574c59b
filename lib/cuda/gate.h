/*
 * The gate decides whether a callback may use the listener. While it runs, each callback that has
 * work to do is counted as inside the gate (it may) or outside (it may not). A launching thread
 * stays inside from the entry callback to the exit callback, so closing the gate never splits a
 * launch.
 */
#ifndef GP_CUDA_GATE_H
#define GP_CUDA_GATE_H

#include <stdatomic.h>

#include "cuda/hooks.h"

/* The state is exposed so that entering and leaving can be inlined into each launch. */
typedef struct gp_gate_state {
    atomic_bool is_open;
    atomic_bool was_called_outside;
    atomic_uint inside;
    atomic_uint outside;
    gp_listener listener;
} gp_gate_state;

extern gp_gate_state gp_gate __attribute__((visibility("hidden")));

/* Calls a function of the listener, if it has that one. */
#define GP_TELL(function, ...) \
    (gp_gate.listener.function ? gp_gate.listener.function(__VA_ARGS__) : (void)0)

void gp_gate_step_outside(void);

/* True if the caller is now inside. Either way, gp_gate_leave() must follow with the result. */
static inline bool gp_gate_enter(void)
{
    atomic_fetch_add(&gp_gate.inside, 1);
    if (gp_gate.is_open)
        return true;
    gp_gate_step_outside();
    return false;
}

static inline void gp_gate_leave(bool is_inside)
{
    atomic_fetch_sub_explicit(is_inside ? &gp_gate.inside : &gp_gate.outside, 1,
                              memory_order_release);
}

void gp_gate_open(void);

/* Returns once nobody is inside. */
void gp_gate_close(void);

/* Returns once nobody is inside or outside, or after a second. */
void gp_gate_await_nobody(void);

#endif
