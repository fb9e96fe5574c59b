/*
 * A launch's path is the shared list, then its own thread's. The shared list holds the start/end
 * ranges and those of the thread that started the capture. The lists exist only during a recording.
 */
#include "base/hot.h"
#include "base/thread.h"
#include "ranges/range_state.h"

static unsigned recordings;
static gp_listed_range shared_items[3 * GP_MAX_OPEN_RANGES];

void gp_ranges_follow_shared(gp_range_list *own)
{
    gp_range_list_set_outer(own, gp_range_list_current(&gp_ranges.shared, gp_ranges.log));
}

/* For a range that was open before its thread took part in the recording. */
static void enlist_earlier(void *thread, const gp_domain *domain, const char *name, uint64_t id)
{
    gp_ranges_enlist(id && domain ? NULL : thread, domain, name, id, gp_ranges.log->resumed_ns);
}

static void join_recording(gp_thread_ranges *thread, gp_range_list *list, bool with_start_end)
{
    thread->recording = gp_ranges.recording;
    thread->id = (uint32_t)gp_thread_id();
    thread->list = list;
    gp_ranges_visit_locked(thread, with_start_end, enlist_earlier, thread);
}

bool gp_ranges_join_late(gp_thread_ranges *thread)
{
    if (gp_thread_id() == gp_ranges.leader) {
        join_recording(thread, &gp_ranges.shared, false);
        return true;
    }
    if (!thread->own.items)
        thread->own.items = malloc(sizeof *thread->own.items * 2 * GP_MAX_OPEN_RANGES);
    if (!thread->own.items) {
        gp_ranges.log->dropped++;
        return false;
    }
    gp_range_list_reset(&thread->own);
    join_recording(thread, &thread->own, false);
    return true;
}

void gp_ranges_forget_log(void)
{
    gp_ranges.recording = 0;
    gp_ranges.log = NULL;
    gp_range_list_reset(&gp_ranges.shared);
}

void gp_ranges_record(gp_range_log *log, int leader)
{
    gp_ranges_add_handlers();
    gp_ranges_lock();
    if (log->first_step_done) {
        log->resumed_ns = gp_time_since(log->start_ns);
        log->ended_spans = log->keeps_last ? 0 : log->spans.count;
        log->first_step_done = false;
    }
    gp_ranges.leader = leader;
    gp_ranges.log = log;
    gp_ranges.shared.items = shared_items;
    gp_range_list_reset(&gp_ranges.shared);
    gp_ranges.recording = ++recordings;
    if (leader == gp_thread_id())
        join_recording(&gp_own_ranges, &gp_ranges.shared, true);
    else
        gp_ranges_visit_locked(NULL, true, enlist_earlier, NULL);
    gp_ranges_unlock();
}

void gp_ranges_freeze(void)
{
    gp_ranges_lock();

    gp_range_log *log = gp_ranges.log;
    if (log && !log->first_step_done) {
        for (size_t i = log->ended_spans; i < log->spans.count; i++) {
            if (log->spans.items[i].duration_ns == GP_SPAN_OPEN)
                gp_ranges_close_span(&log->spans.items[i]);
        }
        log->first_step_done = true;
    }
    gp_ranges_unlock();
}

void gp_ranges_stop(void)
{
    gp_ranges_freeze();
    gp_ranges_lock();
    gp_ranges_forget_log();
    gp_ranges_unlock();
}

GP_RARE static const gp_range_node *work_out_current(gp_thread_ranges *thread, bool has_own_list)
{
    const gp_range_node *node = NULL;

    gp_ranges_lock();
    if (gp_ranges.log)
        node = gp_range_list_current(&gp_ranges.shared, gp_ranges.log);
    if (has_own_list && gp_ranges_join(thread)) {
        if (thread->list != &gp_ranges.shared)
            gp_ranges_follow_shared(thread->list);
        node = gp_range_list_current(thread->list, gp_ranges.log);
    }
    gp_ranges_unlock();
    return node;
}

GP_HOT const gp_range_node *gp_ranges_current(void)
{
    gp_thread_ranges *thread = gp_once_per_call(&gp_own_ranges);
    const gp_range_node *node = gp_ranges.shared.current;
    bool joined = thread->recording == gp_ranges.recording;
    bool has_own_list = (thread->stack.count || thread->opened_count) &&
                        !(joined && thread->list == &gp_ranges.shared);

    if (has_own_list)
        node = joined && thread->own.outer == node ? thread->own.current : &gp_range_unknown;
    return node == &gp_range_unknown ? work_out_current(thread, has_own_list) : node;
}
