#include "ranges/range_log.h"

#include "ranges/range_state.h"

enum {
    ITEMS_PER_LOCKING = 4096
};

bool gp_range_log_count(const gp_range_log *log, gp_range_census *census)
{
    gp_ranges_add_handlers();
    gp_ranges_lock();
    size_t count = log->tree.nodes.count;
    census->dropped = log->dropped;
    census->overlapped = log->overlapped;
    gp_ranges_unlock();

    if (!gp_array_fill(&census->nodes, count) || !gp_array_fill(&census->calls, count))
        return false;
    for (size_t id = 0; id < count;) {
        gp_ranges_lock();
        for (size_t end = GP_MIN(id + ITEMS_PER_LOCKING, count); id < end; id++) {
            census->nodes.items[id] = log->tree.nodes.items[id];
            census->calls.items[id] = log->tree.nodes.items[id]->calls;
        }
        gp_ranges_unlock();
    }
    return true;
}

void gp_range_census_clear(gp_range_census *census)
{
    gp_array_clear(&census->nodes);
    gp_array_clear(&census->calls);
}

/* The times count from the start of the log. False if nothing of the span is left. */
static bool clip(gp_span *span, uint64_t from_ns, uint64_t until_ns)
{
    uint64_t end_ns =
        span->duration_ns == GP_SPAN_OPEN ? until_ns : span->start_ns + span->duration_ns;

    if (span->start_ns > until_ns || end_ns < from_ns)
        return false;
    span->start_ns = GP_MAX(span->start_ns, from_ns) - from_ns;
    span->duration_ns = GP_MIN(end_ns, until_ns) - from_ns - span->start_ns;
    return true;
}

/* Of two that start together, the outer range has the lower id. */
static int compare_spans(const void *left, const void *right)
{
    const gp_span *a = left;
    const gp_span *b = right;

    return a->start_ns != b->start_ns ? GP_COMPARE(a->start_ns, b->start_ns)
                                      : GP_COMPARE(a->range, b->range);
}

bool gp_range_log_copy_spans(const gp_range_log *log, uint64_t start_ns, uint64_t end_ns,
                             gp_spans *spans)
{
    gp_ranges_lock();
    size_t count = log->spans.count;
    gp_ranges_unlock();

    bool is_in_order = true;
    for (size_t i = 0; i < count;) {
        if (!gp_array_reserve(spans, GP_MIN(count - i, ITEMS_PER_LOCKING)))
            return false;
        gp_ranges_lock();
        is_in_order &= log->replaced == 0;
        for (size_t end = GP_MIN(i + ITEMS_PER_LOCKING, count); i < end; i++) {
            gp_span span = log->spans.items[i];
            if (clip(&span, start_ns - log->start_ns, end_ns - log->start_ns))
                spans->items[spans->count++] = span;
        }
        gp_ranges_unlock();
    }
    if (!is_in_order)
        gp_array_sort(spans, compare_spans);
    return true;
}

const gp_range_node *gp_range_log_nest(gp_range_log *log, const gp_range_node *outer,
                                       const gp_range_node *inner)
{
    if (!inner)
        return outer;
    gp_ranges_lock();
    const gp_range_node *nested = gp_range_tree_nest(&log->tree, outer, inner);
    gp_ranges_unlock();
    return nested;
}

uint32_t gp_range_log_replace_span(gp_range_log *log, uint64_t start_ns, uint32_t range,
                                   uint32_t thread)
{
    for (size_t tries = 0; tries < log->spans.count; tries++) {
        size_t index = log->replaced++ % log->spans.count;

        if (log->spans.items[index].duration_ns != GP_SPAN_OPEN) {
            log->spans.items[index] = (gp_span){start_ns, GP_SPAN_OPEN, range, thread};
            return (uint32_t)index;
        }
    }
    return GP_NO_SPAN;
}
