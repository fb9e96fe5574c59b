/* The open ranges. Outside a recording, a push only copies its name, and takes no lock. */
#include "ranges/ranges.h"

#include <pthread.h>

#include "base/error.h"
#include "ranges/range_state.h"

typedef struct opened_range {
    uint64_t id;
    uint64_t serial;
    gp_thread_ranges *thread; /* NULL for a start/end range */
    const gp_domain *domain;
    char *name;
} opened_range;

static pthread_once_t handlers_once = PTHREAD_ONCE_INIT;
static pthread_key_t thread_end;
static bool has_thread_end;

gp_range_state gp_ranges;
_Thread_local gp_thread_ranges gp_own_ranges;

/* These change under the lock. */
static GP_ARRAY(opened_range) opened; /* oldest first */
static _Atomic size_t start_end_count;
static _Atomic uint64_t next_serial;

void gp_ranges_visit_locked(const gp_thread_ranges *thread, bool with_start_end,
                            gp_range_visitor *visitor, void *data)
{
    size_t pushes = thread ? thread->stack.count : 0;

    for (size_t push = 0, open = 0; push < pushes || open < opened.count;) {
        if (open == opened.count ||
            (push < pushes && thread->stack.items[push].serial <= opened.items[open].serial)) {
            const gp_pushed_range *range = &thread->stack.items[push++];
            visitor(data, range->domain, thread->names.items + range->name, 0);
        } else {
            const opened_range *range = &opened.items[open++];
            if (range->thread ? range->thread == thread : with_start_end)
                visitor(data, range->domain, range->name, range->id);
        }
    }
}

/* Returns its name, which the caller frees. */
static char *close_at(size_t index)
{
    opened_range range = opened.items[index];

    if (gp_ranges.log && (!range.thread || range.thread->recording == gp_ranges.recording))
        gp_ranges_delist(range.thread ? range.thread->list : &gp_ranges.shared, range.id, 0);
    --*(range.thread ? &range.thread->opened_count : &start_end_count);
    memmove(&opened.items[index], &opened.items[index + 1],
            (--opened.count - index) * sizeof range);
    return range.name;
}

static void clear_thread(void *data)
{
    gp_thread_ranges *thread = data;

    thread->refused = 0;
    while (thread->stack.count)
        gp_range_pop(thread->stack.items[thread->stack.count - 1].domain);
    gp_ranges_lock();
    for (size_t i = opened.count; thread->opened_count && i-- > 0;) {
        if (opened.items[i].thread == thread)
            free(close_at(i));
    }
    gp_ranges_unlock();

    gp_array_clear(&thread->stack);
    gp_array_clear(&thread->names);
    gp_range_list_reset(&thread->own);
    free(thread->own.items);
    memset(thread, 0, sizeof *thread);
}

/* The child of a fork records nothing, and has only the thread that forked. */
static void unlock_in_child(void)
{
    gp_ranges_forget_log();
    gp_ranges.observer = NULL;
    for (size_t i = opened.count; i-- > 0;) {
        if (opened.items[i].thread && opened.items[i].thread != &gp_own_ranges)
            free(close_at(i));
    }
    gp_ranges_unlock();
}

static void add_handlers_once(void)
{
    has_thread_end = pthread_key_create(&thread_end, clear_thread) == 0;
    pthread_atfork(gp_ranges_lock, gp_ranges_unlock, unlock_in_child);
}

void gp_ranges_add_handlers(void)
{
    pthread_once(&handlers_once, add_handlers_once);
}

/* Whether the thread's ranges will be cleared when it ends. */
static bool watch_thread(gp_thread_ranges *thread)
{
    gp_ranges_add_handlers();
    return has_thread_end && pthread_setspecific(thread_end, thread) == 0;
}

static gpuprof_status too_many(void)
{
    return gp_fail(GPUPROF_ERROR_INVALID_STATE,
                   "This thread has too many open ranges; the limit is %d. End each one that "
                   "you begin.",
                   GP_MAX_OPEN_RANGES);
}

GP_RARE static gpuprof_status make_room(gp_thread_ranges *thread, size_t length)
{
    if (thread->refused || thread->stack.count == GP_MAX_OPEN_RANGES)
        return too_many();
    (void)watch_thread(thread);
    if (!gp_array_reserve(&thread->stack, 1) || !gp_array_reserve(&thread->names, length + 1))
        return gp_out_of_memory();
    return GPUPROF_OK;
}

GP_RARE static void refuse(gp_thread_ranges *thread)
{
    thread->refused++;
    if (gp_ranges_lock_and_join(thread)) {
        gp_ranges.log->dropped++;
        gp_ranges_unlock();
    }
}

GP_HOT gpuprof_status gp_range_push(const gp_domain *domain, const char *name, size_t length)
{
    gp_thread_ranges *thread = gp_once_per_call(&gp_own_ranges);

    length = GP_MIN(length, GP_MAX_RANGE_NAME);
    if (thread->refused ||
        thread->stack.count >= GP_MIN(thread->stack.capacity, GP_MAX_OPEN_RANGES) ||
        thread->names.capacity - thread->names.count <= length) {
        gpuprof_status status = make_room(thread, length);
        if (status != GPUPROF_OK) {
            refuse(thread);
            return status;
        }
    }

    bool locked = gp_ranges_lock_and_join(thread);
    gp_pushed_range *range = &thread->stack.items[thread->stack.count++];
    char *copy = thread->names.items + thread->names.count;

    range->domain = domain;
    range->name = thread->names.count;
    range->serial = atomic_load_explicit(&next_serial, memory_order_relaxed);
    thread->names.count += length + 1;
    copy[length] = '\0';
    memcpy(copy, name, length);
    if (locked) {
        gp_ranges_enlist(thread, domain, copy, 0, gp_ranges_elapsed());
        gp_ranges_unlock();
    }
    return GPUPROF_OK;
}

/* Domains need not nest in each other, so a range may end below newer ones. */
GP_RARE static void remove_below_top(gp_thread_ranges *thread, size_t index)
{
    gp_pushed_range *stack = thread->stack.items;
    size_t gap = stack[index + 1].name - stack[index].name;
    char *name = thread->names.items + stack[index].name;

    thread->names.count -= gap;
    memmove(name, name + gap, thread->names.count - stack[index].name);
    for (; index + 1 < thread->stack.count; index++) {
        stack[index] = stack[index + 1];
        stack[index].name -= gap;
    }
}

/* Each copy of the library has its own object for a domain. */
GP_RARE static bool have_one_name(const gp_domain *a, const gp_domain *b)
{
    return a && b && (a->name && b->name ? strcmp(a->name, b->name) == 0 : a->name == b->name);
}

static bool is_in(const gp_pushed_range *range, const gp_domain *domain)
{
    return __builtin_expect(range->domain == domain, 1) || have_one_name(range->domain, domain);
}

static inline void pop_at(gp_thread_ranges *thread, size_t index)
{
    size_t above = thread->stack.count - index - 1;

    if (gp_ranges_lock_and_join(thread)) {
        gp_ranges_delist(thread->list, 0, above);
        gp_ranges_unlock();
    }
    if (above)
        remove_below_top(thread, index);
    else
        thread->names.count = thread->stack.items[index].name;
    thread->stack.count--;
}

GP_RARE static void pop_observed(gp_thread_ranges *thread, size_t index)
{
    const gp_range_observer *observer = gp_ranges.observer;
    bool is_wanted =
        observer && observer->wants(thread->names.items + thread->stack.items[index].name);

    pop_at(thread, index);
    if (is_wanted)
        observer->has_ended();
}

GP_HOT bool gp_range_pop(const gp_domain *domain)
{
    gp_thread_ranges *thread = gp_once_per_call(&gp_own_ranges);
    size_t index = thread->stack.count;

    if (thread->refused) {
        thread->refused--;
        return true;
    }
    do {
        if (index == 0)
            return false;
    } while (!is_in(&thread->stack.items[--index], domain));

    if (atomic_load_explicit(&gp_ranges.observer, memory_order_relaxed))
        pop_observed(thread, index);
    else
        pop_at(thread, index);
    return true;
}

int gp_range_depth(const gp_domain *domain)
{
    const gp_thread_ranges *thread = gp_once_per_call(&gp_own_ranges);
    size_t depth = thread->refused;

    for (size_t i = 0; i < thread->stack.count; i++)
        depth += is_in(&thread->stack.items[i], domain);
    return (int)depth;
}

gpuprof_status gp_range_open(const gp_domain *domain, const char *name, size_t length, uint64_t id)
{
    gp_thread_ranges *thread = domain ? NULL : &gp_own_ranges;
    _Atomic size_t *count = thread ? &thread->opened_count : &start_end_count;
    bool may_open = watch_thread(&gp_own_ranges) || !thread;
    char *copy = may_open ? strndup(name, GP_MIN(length, GP_MAX_RANGE_NAME)) : NULL;

    gp_ranges_lock();
    bool is_recorded = thread ? gp_ranges_join(thread) : gp_ranges.log != NULL;
    bool is_full = *count == GP_MAX_OPEN_RANGES;
    bool kept = copy && !is_full &&
                gp_array_push(&opened, (opened_range){id, next_serial++, thread, domain, copy});
    *count += kept;
    if (is_recorded && kept)
        gp_ranges_enlist(thread, domain, copy, id, gp_ranges_elapsed());
    else if (is_recorded)
        gp_ranges.log->dropped++;
    gp_ranges_unlock();

    if (kept)
        return GPUPROF_OK;
    free(copy);
    return is_full ? too_many() : gp_out_of_memory();
}

bool gp_range_close(const gp_domain *domain, uint64_t id)
{
    gp_ranges_add_handlers();
    gp_ranges_lock();
    size_t after = opened.count;
    while (after && opened.items[after - 1].id != id)
        after--;

    bool found = after && !opened.items[after - 1].domain == !domain;
    if (found && opened.items[after - 1].thread == &gp_own_ranges)
        (void)gp_ranges_join(&gp_own_ranges);
    char *name = found ? close_at(after - 1) : NULL;
    gp_ranges_unlock();

    const gp_range_observer *observer = gp_ranges.observer;
    if (name && observer && observer->wants(name))
        observer->has_ended();
    free(name);
    return found;
}

void gp_ranges_observe(const gp_range_observer *observer)
{
    gp_ranges.observer = observer;
}

void gp_ranges_visit(gp_range_visitor *visitor, void *data)
{
    gp_ranges_add_handlers();
    gp_ranges_lock();
    gp_ranges_visit_locked(&gp_own_ranges, true, visitor, data);
    gp_ranges_unlock();
}
