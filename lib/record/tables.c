#include "record/tables.h"

static bool add_values(const gpuprof_report *report, gp_values *values, const gp_total *totals,
                       bool lacks_launches)
{
    gp_term lost = {.value = gp_value_missing(GPUPROF_REASON_LOST)};

    for (size_t column = 0; column < report->metrics.count; column++) {
        gpuprof_rollup rollup = report->metrics.items[column].rollup;
        gp_total total = totals[column];

        if (lacks_launches)
            gp_total_add(&total, rollup, &lost);
        if (!gp_array_push(values, gp_total_value(&total, rollup)))
            return false;
    }
    return true;
}

static void merge_row(const gpuprof_report *report, gp_total *totals, const gp_total *part)
{
    for (size_t column = 0; column < report->metrics.count; column++)
        gp_total_merge(&totals[column], report->metrics.items[column].rollup, &part[column]);
}

static bool add_kernel(gp_recorder *recorder, const gp_kernel_account *account,
                       const gp_total *totals)
{
    gpuprof_report *report = recorder->report;
    gpuprof_kernel kernel = {
        .size = sizeof kernel,
        .name = account->symbol->names[GP_NAME_FUNCTION],
        .demangled_name = account->symbol->names[GP_NAME_DEMANGLED],
        .mangled_name = account->symbol->names[GP_NAME_MANGLED],
        .launches = account->launches,
        .device = account->device,
    };

    return gp_report_keep(report, &kernel.name) && gp_report_keep(report, &kernel.demangled_name) &&
           gp_report_keep(report, &kernel.mangled_name) &&
           gp_array_push(&report->kernels, kernel) &&
           add_values(report, &report->kernel_values, totals, recorder->lost_unknown);
}

static bool add_kernels(gp_recorder *recorder)
{
    size_t width = recorder->report->metrics.count;
    gp_total *overall = calloc(width, sizeof *overall);
    bool added = overall != NULL;

    for (size_t id = 0; added && id < recorder->kernels.count; id++) {
        const gp_total *totals = &recorder->kernel_totals.items[id * width];
        added = add_kernel(recorder, &recorder->kernels.items[id], totals);
        merge_row(recorder->report, overall, totals);
    }
    added = added && add_values(recorder->report, &recorder->report->total_values, overall,
                                recorder->lost_unknown || recorder->observed.child.id);
    free(overall);
    return added;
}

/* A node, on its way to a row. */
typedef struct branch {
    uint32_t rows; /* its own and its descendants'; 0 if it gets none */
    uint32_t row;
    uint32_t next_row; /* for its next child */
} branch;

/* A child's id is greater than its parent's, so one sweep down the ids adds up the tree. */
static void add_up_ranges(gp_recorder *recorder, branch *branches)
{
    const gp_range_tree *tree = &recorder->ranges.tree;
    size_t width = recorder->report->metrics.count;

    for (size_t id = tree->nodes.count; id-- > 0;) {
        const gp_range_node *node = tree->nodes.items[id];
        uint64_t launches = recorder->range_selected.items[id];

        branches[id].rows += !node->snapshot && (node->calls || launches || branches[id].rows);
        if (!node->parent)
            continue;
        branches[node->parent->id].rows += branches[id].rows;
        recorder->range_selected.items[node->parent->id] += launches;
        merge_row(recorder->report, &recorder->range_totals.items[node->parent->id * width],
                  &recorder->range_totals.items[id * width]);
    }
}

static bool name_range(gpuprof_report *report, gpuprof_range *range, const gp_range_label *label)
{
    gp_text path = {0};

    if (range->parent >= 0) {
        gp_text_add(&path, report->ranges.items[range->parent].path);
        gp_text_add(&path, "/");
    }
    size_t name_at = path.count;
    if (label->domain)
        gp_text_printf(&path, "%s@", label->domain);
    gp_text_add(&path, label->name);

    range->path = gp_text_string(&path);
    bool named = !path.failed && gp_report_keep(report, &range->path);
    range->name = named ? range->path + name_at : "";
    gp_text_clear(&path);
    return named;
}

/* Gives each node its row, depth first, and notes the node of each row in `ids`. */
static size_t lay_out_ranges(const gp_range_tree *tree, branch *branches, uint32_t *ids)
{
    uint32_t rows = 0;

    for (uint32_t id = 0; id < tree->nodes.count; id++) {
        const gp_range_node *parent = tree->nodes.items[id]->parent;
        uint32_t *next_row = parent ? &branches[parent->id].next_row : &rows;

        branches[id].row = branches[id].rows ? *next_row : GP_NO_RANGE;
        if (tree->nodes.items[id]->snapshot && parent)
            branches[id].row = branches[parent->id].row;
        branches[id].next_row = *next_row + 1;
        if (branches[id].rows)
            ids[*next_row] = id;
        *next_row += branches[id].rows;
    }
    return rows;
}

static bool add_range(gp_recorder *recorder, const branch *branches, uint32_t id)
{
    gpuprof_report *report = recorder->report;
    const gp_range_node *node = recorder->ranges.tree.nodes.items[id];
    gpuprof_range range = {
        .size = sizeof range,
        .calls = node->calls,
        .launches = recorder->range_selected.items[id],
        .parent = node->parent ? (int64_t)branches[node->parent->id].row : -1,
    };

    return name_range(report, &range, &node->label) && gp_array_push(&report->ranges, range) &&
           add_values(report, &report->range_values,
                      &recorder->range_totals.items[id * report->metrics.count],
                      recorder->lost_unknown);
}

static void to_row(uint32_t *range, const branch *branches)
{
    if (*range != GP_NO_RANGE)
        *range = branches[*range].row;
}

static void name_ranges_by_row(gp_recorder *recorder, const branch *branches)
{
    gpuprof_report *report = recorder->report;

    report->spans.items = recorder->ranges.spans.items;
    report->spans.count = report->spans.capacity = recorder->ranges.spans.count;
    memset(&recorder->ranges.spans, 0, sizeof recorder->ranges.spans);

    for (size_t i = 0; i < report->origins.rows.count; i++)
        to_row(&report->origins.rows.items[i].range, branches);
    gp_map_clear(&report->origins.by_hash);
    for (size_t i = 0; i < report->spans.count; i++)
        to_row(&report->spans.items[i].range, branches);
}

static bool add_ranges(gp_recorder *recorder)
{
    size_t nodes = recorder->ranges.tree.nodes.count;
    branch *branches = calloc(nodes + 1, sizeof *branches);
    uint32_t *ids = calloc(nodes + 1, sizeof *ids);
    bool added = branches && ids && gp_array_fill(&recorder->range_seen, nodes) &&
                 gp_array_fill(&recorder->range_selected, nodes) &&
                 gp_array_fill(&recorder->range_totals, nodes * recorder->report->metrics.count);

    if (added) {
        add_up_ranges(recorder, branches);
        size_t rows = lay_out_ranges(&recorder->ranges.tree, branches, ids);
        for (size_t row = 0; added && row < rows; row++)
            added = add_range(recorder, branches, ids[row]);
        name_ranges_by_row(recorder, branches);
    }
    free(branches);
    free(ids);
    return added;
}

/* A row's place in a sorted table. Rows with equal keys keep their order. */
typedef struct ranking {
    double key;
    size_t row;
} ranking;

static int compare_rankings(const void *left, const void *right)
{
    const ranking *a = left;
    const ranking *b = right;

    return a->key != b->key ? GP_COMPARE(a->key, b->key) : GP_COMPARE(a->row, b->row);
}

static bool reorder(void *rows, size_t row_size, const ranking *order, size_t count)
{
    char *copy = malloc(count * row_size);

    if (!copy)
        return false;
    memcpy(copy, rows, count * row_size);
    for (size_t i = 0; i < count; i++)
        memcpy((char *)rows + i * row_size, copy + order[i].row * row_size, row_size);
    free(copy);
    return true;
}

bool gp_tables_rank_kernels(gpuprof_report *report)
{
    size_t count = report->kernels.count;
    if (count < 2)
        return true;

    ranking *order = calloc(count, sizeof *order);
    uint32_t *new_rows = calloc(count, sizeof *new_rows);
    bool ranked = order && new_rows;

    for (size_t row = 0; ranked && row < count; row++) {
        double duration = gp_report_row(report, &report->kernel_values, row)[GP_DURATION].value;
        order[row] = (ranking){isnan(duration) ? 1 : -duration, row};
    }
    if (ranked) {
        qsort(order, count, sizeof *order, compare_rankings);
        for (size_t row = 0; row < count; row++)
            new_rows[order[row].row] = (uint32_t)row;
        for (size_t i = 0; i < report->launches.count; i++)
            report->launches.items[i].kernel = new_rows[report->launches.items[i].kernel];
        ranked = reorder(report->kernels.items, sizeof(gpuprof_kernel), order, count) &&
                 reorder(report->kernel_values.items, report->metrics.count * sizeof(gp_value),
                         order, count);
    }
    free(order);
    free(new_rows);
    return ranked;
}

static bool order_launches(gpuprof_report *report)
{
    const gp_record *launches = report->launches.items;
    size_t count = report->launches.count;
    size_t in_order = 1;

    while (in_order < count && launches[in_order - 1].order <= launches[in_order].order)
        in_order++;
    if (in_order >= count)
        return true;

    ranking *order = calloc(count, sizeof *order);
    if (!order)
        return false;
    for (size_t row = 0; row < count; row++)
        order[row] = (ranking){(double)launches[row].order, row};
    qsort(order, count, sizeof *order, compare_rankings);

    bool ordered = reorder(report->launches.items, sizeof(gp_record), order, count) &&
                   reorder(report->launch_values.items, report->metrics.count * sizeof(gp_value),
                           order, count);
    free(order);
    return ordered;
}

static int compare_transfers(const void *left, const void *right)
{
    const gp_record *a = left;
    const gp_record *b = right;

    return a->order != b->order ? GP_COMPARE(a->order, b->order)
                                : GP_COMPARE(a->start_ns, b->start_ns);
}

bool gp_tables_write(gp_recorder *recorder)
{
    gpuprof_report *report = recorder->report;
    gpuprof_accounting *counts = &report->accounting;

    counts->size = sizeof *counts;
    counts->seen = counts->failed + counts->skipped_before_match + counts->rejected_by_device +
                   counts->rejected_by_kernel + counts->rejected_by_range + counts->skipped +
                   counts->over_kernel_limit + counts->over_launch_count + counts->measured +
                   counts->lost;
    gp_array_sort(&report->transfers, compare_transfers);
    return add_kernels(recorder) && add_ranges(recorder) && order_launches(report) &&
           gp_tables_rank_kernels(report) && gp_report_sum_transfers(report);
}
