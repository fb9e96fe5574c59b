#include "analysis/ranking.h"

/* A row's place in the sorted table. Rows with equal keys keep their order. */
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

static void rename_kernels(gpuprof_report *report, const uint32_t *new_rows)
{
    for (size_t i = 0; i < report->launches.count; i++)
        report->launches.items[i].kernel = new_rows[report->launches.items[i].kernel];
    for (size_t i = 0; i < report->launch_totals.count; i++)
        report->launch_totals.items[i].kernel = new_rows[report->launch_totals.items[i].kernel];
    for (size_t i = 0; i < report->source_lines.count; i++)
        report->source_lines.items[i].kernel = new_rows[report->source_lines.items[i].kernel];
}

bool gp_report_rank_kernels(gpuprof_report *report)
{
    size_t count = report->kernels.count;
    if (count < 2)
        return true;

    ranking *order = calloc(count, sizeof *order);
    uint32_t *new_rows = calloc(count, sizeof *new_rows);
    bool ranked = order && new_rows && gp_array_fill(&report->survey.kernels, count);

    for (size_t row = 0; ranked && row < count; row++) {
        double duration = gp_report_row(report, &report->kernel_values, row)[GP_DURATION].value;
        order[row] = (ranking){isnan(duration) ? 1 : -duration, row};
    }
    if (ranked) {
        qsort(order, count, sizeof *order, compare_rankings);
        for (size_t row = 0; row < count; row++)
            new_rows[order[row].row] = (uint32_t)row;
        rename_kernels(report, new_rows);
        ranked = gp_report_index_source(report) &&
                 reorder(report->kernels.items, sizeof(gpuprof_kernel), order, count) &&
                 reorder(report->survey.kernels.items, sizeof(gp_kernel_survey), order, count) &&
                 reorder(report->kernel_values.items, report->metrics.count * sizeof(gp_value),
                         order, count);
    }
    free(order);
    free(new_rows);
    return ranked;
}
