#include "nvtx/names.h"

#include <pthread.h>

#include "base/intern.h"
#include "ranges/nvtx_switch.h"

/* XLA stops naming operations for its own profiler once it gets a handle for this domain. */
#define XLA_DOMAIN "TSL"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static gp_strings names;
static gp_map domains; /* by interned name */

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

void gp_nvtx_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static void guard_against_forks(void)
{
    pthread_atfork(take_lock, gp_nvtx_unlock, gp_nvtx_unlock);
}

void gp_nvtx_lock(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, guard_against_forks);
    take_lock();
}

const char *gp_nvtx_register_string(const char *text, size_t length)
{
    gp_nvtx_lock();
    const char *name = gp_strings_intern_bytes(&names, text, GP_MIN(length, GP_MAX_RANGE_NAME));
    gp_nvtx_unlock();
    return name;
}

const gp_domain *gp_nvtx_create_domain(const char *name, size_t length)
{
    name = length ? gp_nvtx_register_string(name, length) : NULL;
    if (!name || (strcmp(name, XLA_DOMAIN) == 0 && !gp_nvtx_accept_xla()))
        return NULL;

    gp_nvtx_lock();
    gp_map_value *known = gp_map_insert(&domains, (uintptr_t)name);
    if (known && !known->pointer &&
        (known->pointer = gp_arena_alloc(&names.arena, sizeof(gp_domain))))
        ((gp_domain *)known->pointer)->name = name;
    const gp_domain *domain = known ? known->pointer : NULL;
    gp_nvtx_unlock();
    return domain;
}
