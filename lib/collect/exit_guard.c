#include "collect/exit_guard.h"

#include <stdatomic.h>
#include <stdlib.h>

static void (*_Atomic exit_handler)(void);
static atomic_uint uses_seen;

void gp_exit_guard_set(void (*handler)(void))
{
    exit_handler = handler;
}

void gp_exit_guard_renew(gp_first_use use)
{
    unsigned bit = 1U << use;

    if (!(atomic_load_explicit(&uses_seen, memory_order_relaxed) & bit) &&
        !(atomic_fetch_or(&uses_seen, bit) & bit))
        atexit(exit_handler);
}
