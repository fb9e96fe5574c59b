/*
 * An alignment gives the ranges to the nodes in order, and passes over some of the transfers. All
 * alignments that fit are found at once, in a table with a row for each node and a column for each
 * number of transfers that have taken a range so far. A kernel is joined if all agree on its range.
 */
#include "collect/exact/node_join.h"

enum {
    MOST_CELLS = 64 << 20
};

/* What a cell of the table is known to be. */
enum {
    UNREACHED,
    REACHED, /* from the first node */
    FITTING, /* and it leads on to the last */
};

/* What an alignment must fit, from the most to the least. */
typedef enum strictness {
    EXPECTED_TRANSFERS, /* the blocks, and which kinds of transfer are known to take a range */
    ANY_TRANSFERS,      /* the blocks */
    ANY_BLOCKS,         /* only the number of ranges */
} strictness;

typedef struct aligner {
    const gp_layout_node *nodes;
    size_t node_count;
    const gp_node_ranges *ranges;
    strictness strictness;
    size_t columns;
    uint8_t *cells;
} aligner;

static bool has_blocks_of(const gp_node_ranges *ranges, size_t range, const gp_layout_node *node)
{
    return !ranges->blocks || ranges->blocks[range] == gp_shape_blocks(&node->shape);
}

/* Whether the node can leave that range to the next. A kernel counts as doing so for the table. */
static bool may_stay(const aligner *self, const gp_layout_node *node, size_t range)
{
    if (!gp_layout_node_is_launch(node))
        return node->is_disabled || node->kind != GP_NODE_KERNEL_TRANSFER ||
               self->strictness != EXPECTED_TRANSFERS;
    if (range >= self->ranges->count)
        return self->ranges->is_cut;
    return self->strictness == ANY_BLOCKS || has_blocks_of(self->ranges, range, node);
}

/* Whether it is a transfer that can take a range, which moves on to the next column. */
static bool may_move(const aligner *self, const gp_layout_node *node, size_t column)
{
    return column + 1 < self->columns && gp_layout_node_is_transfer(node) &&
           (node->kind != GP_NODE_PLAIN_TRANSFER || self->strictness != EXPECTED_TRANSFERS);
}

/* Marks the cells that can be reached, and returns the number of kernels. */
static size_t go_forward(const aligner *self)
{
    size_t kernels = 0;

    memset(self->cells, UNREACHED, (self->node_count + 1) * self->columns);
    self->cells[0] = REACHED;
    for (size_t i = 0; i < self->node_count; i++) {
        const uint8_t *row = &self->cells[i * self->columns];
        uint8_t *next = &self->cells[(i + 1) * self->columns];

        for (size_t column = 0; column < self->columns; column++) {
            if (row[column] && may_stay(self, &self->nodes[i], kernels + column))
                next[column] = REACHED;
            if (row[column] && may_move(self, &self->nodes[i], column))
                next[column + 1] = REACHED;
        }
        kernels += gp_layout_node_is_launch(&self->nodes[i]);
    }
    return kernels;
}

/* Marks the fitting cells of a node's row. Gives the range on which they agree, if they do. */
static size_t go_back(const aligner *self, size_t node, size_t kernels_before)
{
    uint8_t *row = &self->cells[node * self->columns];
    const uint8_t *next = row + self->columns;
    size_t agreed = GP_NODE_UNMATCHED;
    bool is_first = true;

    for (size_t column = 0; column < self->columns; column++) {
        size_t range = kernels_before + column;
        bool fits = (next[column] == FITTING && may_stay(self, &self->nodes[node], range)) ||
                    (may_move(self, &self->nodes[node], column) && next[column + 1] == FITTING);

        if (!row[column] || !fits)
            continue;
        row[column] = FITTING;
        if (is_first)
            agreed = range < self->ranges->count ? range : GP_NODE_BEYOND_IMAGE;
        else if (agreed != GP_NODE_BEYOND_IMAGE)
            agreed = GP_NODE_UNMATCHED;
        is_first = false;
    }
    return agreed;
}

/* False if no alignment fits. */
static bool align(const aligner *self, size_t *range_of)
{
    size_t kernels = go_forward(self);
    uint8_t *last = &self->cells[self->node_count * self->columns];

    for (size_t column = 0; column < self->columns; column++) {
        size_t taken = kernels + column;
        if (last[column] &&
            (self->ranges->is_cut ? taken >= self->ranges->count : taken == self->ranges->count))
            last[column] = FITTING;
    }
    for (size_t i = self->node_count; i-- > 0;) {
        kernels -= gp_layout_node_is_launch(&self->nodes[i]);
        range_of[i] = go_back(self, i, kernels);
        if (range_of[i] < self->ranges->count &&
            !has_blocks_of(self->ranges, range_of[i], &self->nodes[i]))
            range_of[i] = GP_NODE_UNMATCHED;
    }
    return self->cells[0] == FITTING;
}

/* In any order, a kernel is known by a number of blocks that no other node and range has. */
static size_t find_by_blocks(const aligner *self, const gp_layout_node *node)
{
    size_t found = GP_NODE_UNMATCHED;
    size_t sharers = 0;

    if (!self->ranges->blocks || self->ranges->is_cut)
        return GP_NODE_UNMATCHED;
    for (size_t range = 0; range < self->ranges->count; range++) {
        if (has_blocks_of(self->ranges, range, node)) {
            found = range;
            sharers++;
        }
    }
    for (size_t i = 0; sharers && i < self->node_count; i++)
        sharers += gp_layout_node_is_launch(&self->nodes[i]) &&
                   has_blocks_of(self->ranges, found, &self->nodes[i]);
    return sharers == 2 ? found : GP_NODE_UNMATCHED;
}

void gp_node_join(const gp_graph_layout *layout, const gp_node_ranges *ranges, size_t *range_of)
{
    aligner self = {layout->nodes.items, layout->nodes.count, ranges, .columns = 1};
    bool is_aligned = false;

    /* Without branches the order is certain, so one node that differs does not spoil the rest. */
    strictness loosest = layout->has_branches ? ANY_TRANSFERS : ANY_BLOCKS;

    for (size_t i = 0; i < self.node_count; i++)
        self.columns += self.nodes[i].kind > GP_NODE_KERNEL;
    if ((self.node_count + 1) * self.columns <= MOST_CELLS &&
        (ranges->blocks || !layout->has_branches))
        self.cells = calloc(self.node_count + 1, self.columns);
    for (; self.cells && !is_aligned && self.strictness <= loosest; self.strictness++)
        is_aligned = align(&self, range_of);
    for (size_t i = 0; !is_aligned && i < self.node_count; i++)
        range_of[i] = find_by_blocks(&self, &self.nodes[i]);
    free(self.cells);
}
