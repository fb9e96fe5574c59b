/*
 * The ranges of one capture: a node for each distinct path. All zero is an empty tree.
 *
 * A path may leave out some of the ranges that are open, as when hundreds overlap. A launch then
 * gets a roster: a node that has no row of its own, whose parent is the path, and that lists
 * every open range for the filters.
 */
#ifndef GP_MODEL_RANGE_TREE_H
#define GP_MODEL_RANGE_TREE_H

#include <stdatomic.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/map.h"

enum {
    GP_MAX_RANGE_NAME = 4096,
    GP_MAX_RANGE_PATHS = 1 << 21,
    GP_MAX_RANGE_ROSTERS = 1 << 21,
};

typedef struct gp_range_label {
    const char *name;
    const char *domain; /* NVTX's; NULL for the default domain, which holds our own ranges too */
    bool start_end;     /* an NVTX start/end range, not a pushed one */
} gp_range_label;

/* An open range in a chain that many rosters share, so that each takes constant memory. */
typedef struct gp_range_link {
    gp_range_label label;
    const struct gp_range_link *older;
    _Atomic uint32_t closed_at; /* it is open in the rosters whose ids are lower */
} gp_range_link;

typedef struct gp_range_roster {
    const gp_range_link *newest;
    const struct gp_range_node *outer; /* has the ranges that are open around the chain's */
} gp_range_roster;

/* A node never moves, and only `calls` and `last_child` change, so the rest needs no lock. */
typedef struct gp_range_node {
    gp_range_label label;
    const struct gp_range_node *parent; /* NULL for an outermost range */
    struct gp_range_node *last_child;   /* the one found last, which a loop asks for again */
    const gp_range_roster *roster;      /* NULL for a path */
    uint64_t calls;
    uint32_t id;    /* its index in `nodes`; greater than its parent's */
    uint32_t depth; /* 1 for an outermost range */
} gp_range_node;

typedef struct gp_range_tree {
    GP_ARRAY(gp_range_node *) nodes;
    gp_range_node *last_root;
    gp_map by_hash;
    gp_map rosters; /* by a hash of all that they list */
    gp_arena arena;
} gp_range_tree;

static inline bool gp_range_label_equals(const gp_range_label *a, const gp_range_label *b)
{
    if (a->start_end != b->start_end || strcmp(a->name, b->name) != 0)
        return false;
    return a->domain == b->domain || (a->domain && b->domain && strcmp(a->domain, b->domain) == 0);
}

/* The slow half of gp_range_tree_child(). */
gp_range_node *gp_range_tree_search(gp_range_tree *tree, const gp_range_node *parent,
                                    const gp_range_label *label);

/*
 * Finds or adds the child of `parent`, or for NULL the outermost range. NULL when the path is new
 * and there is no room for it.
 */
static inline gp_range_node *gp_range_tree_child(gp_range_tree *tree, gp_range_node *parent,
                                                 const gp_range_label *label)
{
    gp_range_node **last = parent ? &parent->last_child : &tree->last_root;

    if (!*last || !gp_range_label_equals(&(*last)->label, label))
        *last = gp_range_tree_search(tree, parent, label);
    return *last;
}

/* Copies the label. NULL when out of memory. */
gp_range_link *gp_range_tree_add_link(gp_range_tree *tree, const gp_range_link *older,
                                      const gp_range_label *label);

/* Leaves the range out of all later rosters. */
static inline void gp_range_tree_close_link(const gp_range_tree *tree, gp_range_link *link)
{
    atomic_store_explicit(&link->closed_at, (uint32_t)tree->nodes.count, memory_order_relaxed);
}

/* Adds a roster of the links that are open now. NULL when out of memory. */
gp_range_node *gp_range_tree_add_roster(gp_range_tree *tree, uint64_t hash,
                                        const gp_range_node *path, gp_range_roster roster);

/*
 * The path of `outer`, followed by the ranges that `inner` has open, but for the outermost of those
 * that `outer` has open too. Only `outer` must be of this tree, and either may be NULL. Without
 * room it is the longest path that there is.
 */
const gp_range_node *gp_range_tree_nest(gp_range_tree *tree, const gp_range_node *outer,
                                        const gp_range_node *inner);

/* Visits the ranges that a node has open, innermost first. Set `node`; a copy goes on by itself. */
typedef struct gp_range_walk {
    const gp_range_node *node;
    const gp_range_link *link;
    uint32_t roster_id;
} gp_range_walk;

/* NULL after the outermost. */
const gp_range_label *gp_range_walk_next(gp_range_walk *walk);

void gp_range_tree_clear(gp_range_tree *tree);

#endif
