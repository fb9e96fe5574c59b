#include "model/range_tree.h"

static bool copy_label(gp_range_tree *tree, gp_range_label *copy, const gp_range_label *label)
{
    *copy = *label;
    copy->name = gp_arena_copy(&tree->arena, label->name, strlen(label->name));
    if (label->domain)
        copy->domain = gp_arena_copy(&tree->arena, label->domain, strlen(label->domain));
    return copy->name && (!label->domain || copy->domain);
}

static gp_range_node *add_node(gp_range_tree *tree, const gp_range_node *parent,
                               const gp_range_label *label)
{
    gp_range_node *node = gp_arena_alloc(&tree->arena, sizeof *node);
    if (!node)
        return NULL;

    *node = (gp_range_node){
        .parent = parent,
        .id = (uint32_t)tree->nodes.count,
        .depth = parent ? parent->depth + 1 : 1,
    };
    return copy_label(tree, &node->label, label) && gp_array_push(&tree->nodes, node) ? node : NULL;
}

gp_range_node *gp_range_tree_search(gp_range_tree *tree, const gp_range_node *parent,
                                    const gp_range_label *label)
{
    size_t length = strlen(label->name);
    bool is_full = tree->nodes.count - tree->rosters.count >= GP_MAX_RANGE_PATHS;

    /* Labels whose hashes collide, as one name in two domains does, take the next seed. */
    for (uint64_t seed = parent ? parent->id + 1 : 0;; seed += (uint64_t)1 << 32) {
        uint64_t hash = gp_hash(label->name, length, seed);
        gp_map_value *slot =
            is_full ? gp_map_find(&tree->by_hash, hash) : gp_map_insert(&tree->by_hash, hash);
        if (!slot)
            return NULL;
        if (!slot->pointer)
            return slot->pointer = add_node(tree, parent, label);

        gp_range_node *node = slot->pointer;
        if (node->parent == parent && gp_range_label_equals(&node->label, label))
            return node;
    }
}

gp_range_link *gp_range_tree_add_link(gp_range_tree *tree, const gp_range_link *older,
                                      const gp_range_label *label)
{
    gp_range_link *link = gp_arena_alloc(&tree->arena, sizeof *link);

    if (!link || !copy_label(tree, &link->label, label))
        return NULL;
    link->older = older;
    atomic_init(&link->closed_at, UINT32_MAX);
    return link;
}

gp_range_node *gp_range_tree_add_roster(gp_range_tree *tree, uint64_t hash,
                                        const gp_range_node *path, gp_range_roster roster)
{
    gp_range_roster *kept = gp_arena_alloc(&tree->arena, sizeof *kept);
    gp_map_value *slot = kept ? gp_map_insert(&tree->rosters, hash) : NULL;
    gp_range_node *node = slot ? add_node(tree, path, &(gp_range_label){.name = ""}) : NULL;

    if (!node) {
        gp_map_remove(&tree->rosters, hash);
        return NULL;
    }
    *kept = roster;
    node->roster = kept;
    return slot->pointer = node;
}

const gp_range_label *gp_range_walk_next(gp_range_walk *walk)
{
    while (walk->link || walk->node) {
        const gp_range_link *link = walk->link;
        const gp_range_node *node = walk->node;

        if (link) {
            walk->link = link->older;
            if (atomic_load_explicit(&link->closed_at, memory_order_relaxed) > walk->roster_id)
                return &link->label;
        } else if (node->roster) {
            *walk = (gp_range_walk){node->roster->outer, node->roster->newest, node->id};
        } else {
            walk->node = node->parent;
            return &node->label;
        }
    }
    return NULL;
}

static bool has_open(const gp_range_node *node, const gp_range_label *wanted)
{
    gp_range_walk walk = {.node = node};

    for (const gp_range_label *label; (label = gp_range_walk_next(&walk));) {
        if (gp_range_label_equals(label, wanted))
            return true;
    }
    return false;
}

const gp_range_node *gp_range_tree_nest(gp_range_tree *tree, const gp_range_node *outer,
                                        const gp_range_node *inner)
{
    GP_ARRAY(const gp_range_label *) labels = {0};
    gp_range_walk walk = {.node = inner};
    const gp_range_node *path = outer;

    for (const gp_range_label *label; (label = gp_range_walk_next(&walk));)
        (void)gp_array_push(&labels, label);
    while (labels.count && has_open(outer, labels.items[labels.count - 1]))
        labels.count--;

    /* A roster has no children. */
    while (labels.count && path && path->roster)
        path = path->parent;
    for (const gp_range_node *child; labels.count; path = child) {
        child = gp_range_tree_child(tree, path ? tree->nodes.items[path->id] : NULL,
                                    labels.items[--labels.count]);
        if (!child)
            break;
    }
    gp_array_clear(&labels);
    return path;
}

void gp_range_tree_clear(gp_range_tree *tree)
{
    gp_array_clear(&tree->nodes);
    gp_map_clear(&tree->by_hash);
    gp_map_clear(&tree->rosters);
    gp_arena_clear(&tree->arena);
    tree->last_root = NULL;
}
