#include "ranges/range_list.h"

/* These bound how often a range moves to a new path, and so keep the tree's growth linear. */
enum {
    MAX_OUTLIVED = 2, /* a range that outlives more older ranges becomes concurrent */
    MAX_MOVED = 16,   /* if a range ends below more than this, they become concurrent */
};

gp_range_node gp_range_unknown;

/* Marks the paths of the items from `index` on as stale. */
static void invalidate(gp_range_list *list, size_t index)
{
    list->placed = list->is_plain ? index : GP_MIN(list->placed, index);
    list->is_plain = false;
    atomic_store_explicit(&list->current, &gp_range_unknown, memory_order_release);
}

static void free_label(gp_listed_range *range)
{
    if (range->dropped)
        free((void *)range->label);
}

void gp_range_list_reset(gp_range_list *list)
{
    while (list->count)
        free_label(&list->items[--list->count]);
    list->placed = list->links = 0;
    list->outer = NULL;
    list->newest_link = NULL;
    list->is_plain = true;
    list->current = NULL;
}

void gp_range_list_set_outer(gp_range_list *list, gp_range_node *outer)
{
    if (list->outer != outer)
        invalidate(list, 0);
    list->outer = outer;
}

/* The filters still see a range that has no path, so it needs a label that lasts. */
static void drop(gp_listed_range *range, gp_range_log *log)
{
    size_t size = strlen(range->label->name) + 1;
    gp_range_label *copy = malloc(sizeof *copy + size);

    if (copy) {
        *copy = *range->label;
        copy->name = memcpy(copy + 1, range->label->name, size);
    }
    range->label = copy;
    range->dropped = true;
    log->dropped++;
}

static gp_range_node *path_before(const gp_range_list *list, size_t index)
{
    gp_range_node *outer = list->outer;

    if (index)
        return list->items[index - 1].path;
    return outer && outer->roster ? (gp_range_node *)outer->parent : outer;
}

static bool has_gaps_before(const gp_range_list *list, size_t index)
{
    return index ? list->items[index - 1].has_gaps : list->outer && list->outer->roster;
}

static bool is_start_end(const gp_listed_range *range)
{
    return range->label && range->label->start_end;
}

/* Whether the range comes from gpuprof_range_open(). */
static bool is_opened(const gp_listed_range *range)
{
    return range->id && !is_start_end(range);
}

/* Gives each item its path. */
static void place(gp_range_list *list, gp_range_log *log)
{
    size_t newest_concurrent[2] = {0}; /* by is_start_end() */

    for (size_t i = list->placed; i < list->count; i++) {
        if (list->items[i].concurrent)
            newest_concurrent[is_start_end(&list->items[i])] = i;
    }
    for (size_t i = list->placed; i < list->count; i++) {
        gp_listed_range *range = &list->items[i];
        gp_range_node *parent = path_before(list, i);
        bool is_named =
            range->label && (!range->concurrent || i == newest_concurrent[is_start_end(range)]);
        gp_range_node *path =
            is_named ? gp_range_tree_child(&log->tree, parent, range->label) : NULL;

        if (!range->dropped && path)
            range->label = &path->label;
        else if (!range->dropped && is_named)
            drop(range, log);
        log->overlapped |= range->label && !is_named;
        range->path = path ? path : parent;
        range->has_gaps = !path || has_gaps_before(list, i);
    }
    list->placed = list->count;
    list->is_plain = !has_gaps_before(list, list->count);
    if (list->is_plain)
        atomic_store_explicit(&list->current, path_before(list, list->count), memory_order_release);
}

static bool has_concurrent_start_end_ranges(const gp_range_list *list)
{
    size_t found = 0;

    for (size_t i = 0; i < list->count && found < 2; i++)
        found += list->items[i].concurrent && is_start_end(&list->items[i]);
    return found == 2;
}

gp_range_node *gp_range_list_append(gp_range_list *list, gp_range_log *log, uint64_t id,
                                    const gp_range_label *label)
{
    /* Where start/end ranges already overlap, a new one is their sibling, not their child. */
    bool concurrent = label->start_end && has_concurrent_start_end_ranges(list);
    gp_listed_range *range = &list->items[list->count];

    *range =
        (gp_listed_range){.id = id, .label = label, .span = GP_NO_SPAN, .concurrent = concurrent};
    invalidate(list, concurrent ? 0 : list->count);
    list->count++;
    place(list, log);
    return range->dropped ? NULL : range->path;
}

void gp_range_list_cut(gp_range_list *list, gp_range_log *log, size_t index)
{
    gp_listed_range ended = list->items[index];
    size_t newer = --list->count - index;
    bool changes_concurrent = ended.concurrent;

    for (size_t i = index; i < list->count; i++) {
        gp_listed_range *range = &list->items[i];

        *range = range[1];
        /* A range opened with an id still counts as nested if start/end ranges end inside it. */
        bool interleaves = is_opened(range) && is_opened(&ended);
        if ((interleaves || is_start_end(range)) && !range->concurrent) {
            range->concurrent =
                ended.concurrent || newer > MAX_MOVED || ++range->outlived > MAX_OUTLIVED;
            changes_concurrent |= range->concurrent;
        }
        log->overlapped |= interleaves;
    }
    if (ended.link)
        gp_range_tree_close_link(&log->tree, ended.link);
    free_label(&ended);
    invalidate(list, changes_concurrent ? 0 : index);
}

static uint64_t hash_label(const gp_range_label *label)
{
    uint64_t seed = label->start_end;

    if (label->domain)
        seed = gp_hash_string(label->domain, seed);
    return gp_hash_string(label->name, seed);
}

/* Rosters are told apart by this hash alone: at 63 bits, a collision is negligible. */
static uint64_t hash_list(gp_range_list *list, const gp_range_node *path)
{
    const gp_range_node *nodes[] = {list->outer, path};
    uint64_t hash = gp_hash((const void *)nodes, sizeof nodes, 0);

    for (size_t i = 0; i < list->count; i++) {
        gp_listed_range *range = &list->items[i];

        if (!range->hash && range->label)
            range->hash = hash_label(range->label);
        hash = gp_hash(&range->hash, sizeof range->hash, hash);
    }
    return hash;
}

/* Adds a link for each range that lacks one. A chain of mostly closed links is rebuilt. */
static bool link_all(gp_range_list *list, gp_range_tree *tree)
{
    if (list->links > 2 * list->count) {
        list->links = 0;
        list->newest_link = NULL;
        for (size_t i = 0; i < list->count; i++)
            list->items[i].link = NULL;
    }
    for (size_t i = 0; i < list->count; i++) {
        gp_listed_range *range = &list->items[i];

        if (range->link || !range->label)
            continue;
        range->link = gp_range_tree_add_link(tree, list->newest_link, range->label);
        if (!range->link)
            return false;
        list->newest_link = range->link;
        list->links++;
    }
    return true;
}

/* Returns the plain path if there is no room for another roster. */
static gp_range_node *find_or_add_roster(gp_range_list *list, gp_range_log *log)
{
    gp_range_tree *tree = &log->tree;
    gp_range_node *path = path_before(list, list->count);
    uint64_t hash = hash_list(list, path);
    const gp_map_value *known = gp_map_find(&tree->rosters, hash);
    gp_range_node *node = known ? known->pointer : NULL;

    if (!node && tree->rosters.count < GP_MAX_RANGE_ROSTERS && link_all(list, tree))
        node = gp_range_tree_add_roster(tree, hash, path,
                                        (gp_range_roster){list->newest_link, list->outer});
    log->dropped += !node;
    return node ? node : path;
}

gp_range_node *gp_range_list_current(gp_range_list *list, gp_range_log *log)
{
    if (list->current == &gp_range_unknown) {
        place(list, log);
        if (!list->is_plain)
            list->current = find_or_add_roster(list, log);
    }
    return list->current;
}
