#include "cuda/callers.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/thread.h"

#define A_WHILE_NS UINT64_C(100000) /* of CPU time, which takes in interrupts and page faults */

typedef struct caller {
    int id;
    uint64_t enough_ns; /* the CPU time at which it has run for a while; 0 if it is not awaited */
} caller;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GP_ARRAY(caller) callers;

void gp_callers_add_this_thread(void)
{
    pthread_mutex_lock(&lock);
    (void)gp_array_push(&callers, (caller){.id = gp_thread_id()});
    pthread_mutex_unlock(&lock);
}

/* Forgets those that have ended. */
static void await_all(void)
{
    int own_id = gp_thread_id();
    uint64_t cpu_ns;

    pthread_mutex_lock(&lock);
    for (size_t i = callers.count; i-- > 0;) {
        caller *each = &callers.items[i];
        if (gp_thread_read_cpu_time(each->id, &cpu_ns))
            each->enough_ns = each->id == own_id ? 0 : cpu_ns + A_WHILE_NS;
        else
            *each = callers.items[--callers.count];
    }
    pthread_mutex_unlock(&lock);
}

static bool is_any_awaited(void)
{
    bool is_any = false;
    uint64_t cpu_ns;

    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < callers.count; i++) {
        caller *each = &callers.items[i];
        if (each->enough_ns && gp_thread_read_cpu_time(each->id, &cpu_ns) &&
            cpu_ns < each->enough_ns && gp_thread_is_runnable(each->id))
            is_any = true;
        else
            each->enough_ns = 0;
    }
    pthread_mutex_unlock(&lock);
    return is_any;
}

void gp_callers_let_run(void)
{
    uint64_t since_ns = gp_clock_now();

    await_all();
    while (is_any_awaited() && gp_clock_now() - since_ns < GP_SECOND)
        gp_clock_back_off(since_ns);
}
