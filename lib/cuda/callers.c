#include "cuda/callers.h"

#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/thread.h"

#define MOVED_ON_NS UINT64_C(100000) /* of CPU time; interrupts and page faults count */

typedef struct awaited_thread {
    int id;
    uint64_t enough_ns; /* the CPU time at which it counts as having moved on */
} awaited_thread;

typedef GP_ARRAY(awaited_thread) awaited_threads;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GP_ARRAY(int) callers;

void gp_callers_add_this_thread(void)
{
    int id = gp_thread_id();
    size_t index = 0;

    pthread_mutex_lock(&lock);
    while (index < callers.count && callers.items[index] != id)
        index++;
    if (index == callers.count)
        (void)gp_array_push(&callers, id);
    pthread_mutex_unlock(&lock);
}

void gp_callers_forget(void)
{
    pthread_mutex_lock(&lock);
    gp_array_clear(&callers);
    pthread_mutex_unlock(&lock);
}

static void add(awaited_threads *awaited, int id)
{
    uint64_t cpu_ns;

    if (gp_thread_read_cpu_time(id, &cpu_ns))
        (void)gp_array_push(awaited, ((awaited_thread){id, cpu_ns + MOVED_ON_NS}));
}

static bool has_moved_on(const awaited_thread *thread)
{
    uint64_t cpu_ns;

    return !gp_thread_read_cpu_time(thread->id, &cpu_ns) || cpu_ns >= thread->enough_ns ||
           !gp_thread_is_runnable(thread->id);
}

static void await(awaited_threads *awaited, uint64_t longest_ns)
{
    uint64_t since_ns = gp_clock_now();

    while (awaited->count && gp_clock_now() - since_ns < longest_ns) {
        if (has_moved_on(&awaited->items[awaited->count - 1]))
            awaited->count--;
        else
            gp_clock_back_off(since_ns);
    }
    gp_array_clear(awaited);
}

void gp_callers_let_run(void)
{
    awaited_threads awaited = {0};
    int own_id = gp_thread_id();

    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < callers.count; i++) {
        if (callers.items[i] != own_id)
            add(&awaited, callers.items[i]);
    }
    pthread_mutex_unlock(&lock);
    await(&awaited, GP_SECOND);
}

static void add_if_another(void *awaited, const gp_thread *thread)
{
    if (gp_thread_is_another(thread))
        add(awaited, thread->id);
}

void gp_callers_let_any_run(void)
{
    awaited_threads awaited = {0};

    gp_threads_visit(getpid(), add_if_another, &awaited);
    await(&awaited, 100 * GP_MILLISECOND);
}
