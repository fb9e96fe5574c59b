#include "model/launch_totals.h"

#include "model/total.h"

/*
 * A file does not hold what a launch weighs in a mean. Its duration serves, which is right for
 * rates and utilizations. These ratios go by another metric, if the report has that.
 */
static const struct {
    const char *ratio;
    const char *weight;
} denominators[] = {
    {"arithmetic_intensity", "dram_bytes"},
    {"l1_hit_rate", "l1_bytes"},
    {"l2_hit_rate", "l2_bytes"},
    {"warp_efficiency", "instructions"},
};

typedef struct summer {
    gpuprof_report *report;
    size_t width;
    size_t *weight_columns;        /* for each column */
    gp_map rows;                   /* by the hash of a launch total: its row, plus 1 */
    GP_ARRAY(gp_total) row_totals; /* `width` for each launch total */
    gp_total *kept_totals;         /* `width` for each kernel, over its rows */
    uint64_t *kept_launches;       /* for each kernel */
} summer;

static void find_weight_columns(const summer *self)
{
    for (size_t i = 0; i < GP_COUNT_OF(denominators); i++) {
        size_t ratio = gp_report_column(self->report, denominators[i].ratio);
        size_t weight = gp_report_column(self->report, denominators[i].weight);

        if (ratio < self->width && weight < self->width)
            self->weight_columns[ratio] = weight;
    }
}

static double weight_of(const summer *self, const gp_value *values, size_t column)
{
    return fmax(values[self->weight_columns[column]].value, 1);
}

static bool add_launch(summer *self, size_t index)
{
    gpuprof_report *report = self->report;
    const gp_record *launch = &report->launches.items[index];
    const gp_shape *shape = launch->shape;
    const gp_value *values = gp_report_row(report, &report->launch_values, index);
    gp_launch_total key = {
        .kernel = launch->kernel,
        .origin = launch->origin,
        .grid = {shape->grid[0], shape->grid[1], shape->grid[2]},
        .block = {shape->block[0], shape->block[1], shape->block[2]},
    };

    gp_map_value *known = gp_map_insert(&self->rows, gp_hash(&key, sizeof key, 0));
    if (known && !known->number && gp_array_extend(&self->row_totals, self->width) &&
        gp_array_push(&report->launch_totals, key))
        known->number = report->launch_totals.count;
    if (!known || !known->number)
        return false;

    size_t row = known->number - 1;
    report->launch_totals.items[row].launches++;
    self->kept_launches[key.kernel]++;
    for (size_t column = 0; column < self->width; column++) {
        gpuprof_rollup rollup = report->metrics.items[column].rollup;
        gp_term term = {values[column], .weight = weight_of(self, values, column)};

        gp_total_add(&self->row_totals.items[row * self->width + column], rollup, &term);
        gp_total_add(&self->kept_totals[key.kernel * self->width + column], rollup, &term);
    }
    return true;
}

static bool lacks_rows(const summer *self, size_t kernel)
{
    return self->kept_launches[kernel] < self->report->kernels.items[kernel].launches;
}

static bool add_value(const summer *self, size_t column, gp_value value, double weight)
{
    bool is_mean = self->report->metrics.items[column].rollup == GPUPROF_ROLLUP_WEIGHTED;

    value.weight = is_mean && !isnan(value.value) ? (float)weight : NAN;
    return gp_array_push(&self->report->launch_total_values, value);
}

static bool add_kept_values(const summer *self, size_t row)
{
    const gp_term lost = {.value = gp_value_missing(GPUPROF_REASON_LOST)};
    const gpuprof_report *report = self->report;

    for (size_t column = 0; column < self->width; column++) {
        gpuprof_rollup rollup = report->metrics.items[column].rollup;
        gp_total total = self->row_totals.items[row * self->width + column];

        if (lacks_rows(self, report->launch_totals.items[row].kernel))
            gp_total_add(&total, rollup, &lost);
        if (!add_value(self, column, gp_total_value(&total, rollup), total.weight))
            return false;
    }
    return true;
}

/* What is left of a kernel's value without its rows. Only a sum tells. */
static gp_value rest_of(gp_value whole, const gp_total *kept, gpuprof_rollup rollup)
{
    if (rollup != GPUPROF_ROLLUP_SUM)
        return gp_value_missing(isnan(whole.value) ? whole.reason : GPUPROF_REASON_LOST);
    if (!isnan(whole.value))
        whole.value = fmax(whole.value - kept->sum, 0);
    if (!isnan(whole.error_bound))
        whole.error_bound = (float)fmax((double)whole.error_bound - kept->error_bound, 0);
    whole.spread = NAN;
    return whole;
}

static bool add_rest(const summer *self, uint32_t kernel)
{
    gpuprof_report *report = self->report;
    const gp_value *whole = gp_report_row(report, &report->kernel_values, kernel);
    uint64_t kept = self->kept_launches[kernel];
    gp_launch_total rest = {report->kernels.items[kernel].launches - kept, .kernel = kernel};

    for (size_t column = 0; column < self->width; column++) {
        gp_value value = whole[column];

        if (kept)
            value = rest_of(value, &self->kept_totals[kernel * self->width + column],
                            report->metrics.items[column].rollup);
        if (!add_value(self, column, value, weight_of(self, whole, column)))
            return false;
    }
    return gp_array_push(&report->launch_totals, rest);
}

bool gp_report_sum_launches(gpuprof_report *report)
{
    size_t kernels = report->kernels.count;
    if (!kernels)
        return true;

    summer self = {
        .report = report,
        .width = report->metrics.count,
        .weight_columns = calloc(report->metrics.count, sizeof *self.weight_columns),
        .kept_totals = calloc(kernels, report->metrics.count * sizeof *self.kept_totals),
        .kept_launches = calloc(kernels, sizeof *self.kept_launches),
    };
    bool added = self.weight_columns && self.kept_totals && self.kept_launches;

    if (added)
        find_weight_columns(&self);
    for (size_t i = 0; added && i < report->launches.count; i++)
        added = add_launch(&self, i);
    for (size_t row = 0; added && row * self.width < self.row_totals.count; row++)
        added = add_kept_values(&self, row);
    for (uint32_t kernel = 0; added && kernel < kernels; kernel++)
        added = !lacks_rows(&self, kernel) || add_rest(&self, kernel);
    gp_map_clear(&self.rows);
    gp_array_clear(&self.row_totals);
    free(self.weight_columns);
    free(self.kept_totals);
    free(self.kept_launches);
    return added;
}
