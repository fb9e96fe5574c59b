/*
 * Open ranges during a recording, oldest first, and the path that they give a launch.
 *
 * The path names the open ranges in order: with A, B and C open it is A/B/C. If A ends first, B and
 * C move to the new path B/C. With many overlapping requests, each end would move all the others
 * and flood the tree with paths. So a range that keeps outliving older ones becomes concurrent, and
 * a path names only the newest concurrent range of each kind: start/end, or opened with an id.
 * Pushed ranges nest, and are never concurrent.
 *
 * The caller holds the lock of ranges.c, except to read `current`.
 */
#ifndef GP_RANGES_RANGE_LIST_H
#define GP_RANGES_RANGE_LIST_H

#include "ranges/range_log.h"

#define GP_NO_SPAN UINT32_MAX
#define GP_SPAN_OPEN UINT64_MAX

typedef struct gp_listed_range {
    uint64_t id;                 /* 0 for a pushed range */
    gp_range_node *path;         /* of the list up to here */
    const gp_range_label *label; /* NULL for want of memory */
    gp_range_link *link;         /* once a roster lists it */
    uint64_t hash;               /* of the label, or 0 until a roster needs it */
    uint32_t span;
    uint8_t outlived; /* how many older ranges ended while this one was open */
    bool concurrent;
    bool has_gaps; /* `path` leaves out this range or an older one */
    bool dropped;  /* it once found no room for its path; the list then owns `label` */
} gp_listed_range;

typedef struct gp_range_list {
    gp_listed_range *items; /* the owner gives it room for all that may be open */
    size_t count;
    size_t placed;        /* how many items have a valid `path`; all do if `is_plain` */
    gp_range_node *outer; /* what is open around the list: a path, a roster or NULL */

    /* The node for a launch, or &gp_range_unknown until gp_range_list_current() works it out. */
    gp_range_node *_Atomic current;
    bool is_plain; /* `current` is a path, and names every open range */

    const gp_range_link *newest_link;
    size_t links; /* in that chain, closed ones included */
} gp_range_list;

extern gp_range_node gp_range_unknown;

/* Empties the list. It touches no node, so the log may be gone. */
void gp_range_list_reset(gp_range_list *list);

void gp_range_list_set_outer(gp_range_list *list, gp_range_node *outer);
gp_range_node *gp_range_list_current(gp_range_list *list, gp_range_log *log);

/*
 * The slow paths of gp_range_list_add() and gp_range_list_remove(). Appending returns the range's
 * path, or NULL if it has none.
 */
gp_range_node *gp_range_list_append(gp_range_list *list, gp_range_log *log, uint64_t id,
                                    const gp_range_label *label);
void gp_range_list_cut(gp_range_list *list, gp_range_log *log, size_t index);

/* Adds the newest range. `thread` and `start_ns` are for its span. */
static inline void gp_range_list_add(gp_range_list *list, gp_range_log *log, uint64_t id,
                                     const gp_range_label *label, uint32_t thread,
                                     uint64_t start_ns)
{
    gp_listed_range *range = &list->items[list->count];
    gp_range_node *path = atomic_load_explicit(&list->current, memory_order_relaxed);

    if (list->is_plain && (path = gp_range_tree_child(&log->tree, path, label))) {
        *range =
            (gp_listed_range){.id = id, .path = path, .label = &path->label, .span = GP_NO_SPAN};
        list->count++;
        atomic_store_explicit(&list->current, path, memory_order_release);
    } else {
        path = gp_range_list_append(list, log, id, label);
    }
    if (!path || log->first_step_done)
        return;
    path->calls++;
    if (log->spans.count < log->max_spans) {
        if (gp_array_push(&log->spans, (gp_span){start_ns, GP_SPAN_OPEN, path->id, thread}))
            range->span = (uint32_t)log->spans.count - 1;
    } else if (log->keeps_last) {
        range->span = gp_range_log_replace_span(log, start_ns, path->id, thread);
    }
}

static inline void gp_range_list_remove(gp_range_list *list, gp_range_log *log,
                                        const gp_listed_range *range)
{
    if (!list->is_plain || range != &list->items[list->count - 1] || range->link ||
        range->dropped) {
        gp_range_list_cut(list, log, (size_t)(range - list->items));
        return;
    }
    atomic_store_explicit(&list->current, --list->count ? range[-1].path : list->outer,
                          memory_order_release);
}

#endif
