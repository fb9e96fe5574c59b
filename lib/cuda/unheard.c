#include "cuda/unheard.h"

#include <stdatomic.h>

#include "base/spinlock.h"
#include "cuda/call.h"

/* Correlations. Both are 0 in a stretch without a launch. */
typedef struct stretch {
    uint32_t first;
    uint32_t last;
} stretch;

static _Atomic uint64_t kernels;

static gp_spinlock lock; /* for these three */
static stretch before;
static stretch after;
static stretch *current = &before;

void gp_unheard_reset(void)
{
    kernels = 0;
    gp_spinlock_lock(&lock);
    before = after = (stretch){0};
    current = &before;
    gp_spinlock_unlock(&lock);
}

void gp_unheard_begin_later_stretch(void)
{
    gp_spinlock_lock(&lock);
    current = &after;
    gp_spinlock_unlock(&lock);
}

void gp_unheard_add(bool is_graph, uint32_t correlation)
{
    if (!is_graph) {
        kernels++;
        return;
    }
    gp_spinlock_lock(&lock);
    if (!current->first || gp_correlation_is_up_to(correlation, current->first))
        current->first = correlation;
    if (!current->last || gp_correlation_is_up_to(current->last, correlation))
        current->last = correlation;
    gp_spinlock_unlock(&lock);
}

uint64_t gp_unheard_kernels(void)
{
    return kernels;
}

static bool holds(stretch calls, uint32_t correlation)
{
    return calls.first && gp_correlation_is_up_to(calls.first, correlation) &&
           gp_correlation_is_up_to(correlation, calls.last);
}

bool gp_unheard_has_graph(uint32_t correlation)
{
    gp_spinlock_lock(&lock);
    bool has = holds(before, correlation) || holds(after, correlation);
    gp_spinlock_unlock(&lock);
    return has;
}
