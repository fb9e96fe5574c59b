/* What ranges.c and range_recording.c share. The part that each push and pop runs is inline. */
#ifndef GP_RANGES_RANGE_STATE_H
#define GP_RANGES_RANGE_STATE_H

#include "base/clock.h"
#include "base/hot.h"
#include "base/spinlock.h"
#include "ranges/range_list.h"

typedef struct gp_pushed_range {
    const gp_domain *domain;
    size_t name;     /* where it starts in `names` */
    uint64_t serial; /* a range of gp_range_open() with a lower serial is older */
} gp_pushed_range;

typedef struct gp_thread_ranges {
    GP_ARRAY(gp_pushed_range) stack;
    GP_ARRAY(char) names;
    size_t refused; /* pushes above the stack that failed, and still await their pops */

    /* Another thread may close a range of this one's, so the rest changes only under the lock. */
    _Atomic size_t opened_count;
    unsigned recording; /* the number of the recording that `list` belongs to */
    uint32_t id;
    gp_range_list *list; /* `shared` or `own` */
    gp_range_list own;
} gp_thread_ranges;

typedef struct gp_range_state {
    gp_spinlock lock;      /* for the rest; what is atomic may be read without it */
    atomic_uint recording; /* the number of the recording under way, or 0 */
    gp_range_log *log;
    gp_range_list shared;
    int leader; /* the thread whose list that is */
    const gp_range_observer *_Atomic observer;
} gp_range_state;

/* Hidden, so that reaching them takes no look-up. */
extern __attribute__((visibility("hidden"))) gp_range_state gp_ranges;
extern __attribute__((visibility("hidden"))) _Thread_local gp_thread_ranges gp_own_ranges;

/* Installs the handlers for forks and thread exits. Call it before first taking the lock. */
void gp_ranges_add_handlers(void);

/* These four need the lock. A `thread` of NULL visits the start/end ranges alone. */
void gp_ranges_visit_locked(const gp_thread_ranges *thread, bool with_start_end,
                            gp_range_visitor *visitor, void *data);
void gp_ranges_follow_shared(gp_range_list *own);
bool gp_ranges_join_late(gp_thread_ranges *thread);
void gp_ranges_forget_log(void);

static inline void gp_ranges_lock(void)
{
    gp_spinlock_lock(&gp_ranges.lock);
}

static inline void gp_ranges_unlock(void)
{
    gp_spinlock_unlock(&gp_ranges.lock);
}

static inline uint64_t gp_time_since(uint64_t start_ns)
{
    uint64_t now = gp_clock_now();

    return now > start_ns ? now - start_ns : 0;
}

static inline uint64_t gp_ranges_elapsed(void)
{
    return gp_time_since(gp_ranges.log->start_ns);
}

static inline void gp_ranges_close_span(gp_span *span)
{
    span->duration_ns = gp_time_since(gp_ranges.log->start_ns + span->start_ns);
}

/* `thread` is NULL for a start/end range. */
static inline void gp_ranges_enlist(gp_thread_ranges *thread, const gp_domain *domain,
                                    const char *name, uint64_t id, uint64_t start_ns)
{
    gp_range_label label = {name, domain ? domain->name : NULL, !thread};
    gp_range_list *list = thread ? thread->list : &gp_ranges.shared;

    if (list != &gp_ranges.shared)
        gp_ranges_follow_shared(list);
    gp_range_list_add(list, gp_ranges.log, id, &label, thread ? thread->id : 0, start_ns);
}

/* Ends the listed range with this id, after passing over `skip` newer ones that have it too. */
static inline void gp_ranges_delist(gp_range_list *list, uint64_t id, size_t skip)
{
    const gp_listed_range *range = &list->items[list->count - 1];

    while (range->id != id || skip-- > 0)
        range--;

    uint32_t span = range->span;
    gp_range_list_remove(list, gp_ranges.log, range);
    if (span != GP_NO_SPAN && !gp_ranges.log->first_step_done)
        gp_ranges_close_span(&gp_ranges.log->spans.items[span]);
}

/* Needs the lock. Whether a recording is under way; if so, the calling thread joins it. */
static inline bool gp_ranges_join(gp_thread_ranges *thread)
{
    return gp_ranges.log &&
           (thread->recording == atomic_load_explicit(&gp_ranges.recording, memory_order_relaxed) ||
            gp_ranges_join_late(thread));
}

/*
 * As gp_ranges_join(), but takes the lock itself, and returns with it held if the result is true.
 */
static inline bool gp_ranges_lock_and_join(gp_thread_ranges *thread)
{
    if (!atomic_load_explicit(&gp_ranges.recording, memory_order_relaxed))
        return false;
    gp_ranges_lock();
    if (gp_ranges_join(thread))
        return true;
    gp_ranges_unlock();
    return false;
}

#endif
