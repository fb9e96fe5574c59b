#include "analysis/wall_rate.h"

static const struct {
    const char *amount;
    const char *rate;
} units[] = {
    {"byte", "byte/s"},
    {"flop", "flop/s"},
};

const char *gp_wall_rate_unit(const gpuprof_metric *metric)
{
    /* A peak is what the hardware could do, not work that was done. */
    if (strstr(metric->name, "peak"))
        return NULL;
    for (size_t i = 0; i < GP_COUNT_OF(units); i++) {
        if ((metric->rollup == GPUPROF_ROLLUP_SUM && strcmp(metric->unit, units[i].amount) == 0) ||
            (metric->rollup == GPUPROF_ROLLUP_WEIGHTED && strcmp(metric->unit, units[i].rate) == 0))
            return units[i].rate;
    }
    return NULL;
}

gp_value gp_wall_rate(const gpuprof_report *report, size_t column)
{
    const gpuprof_metric *metric = &report->metrics.items[column];
    const gp_value *duration = &report->total_values.items[GP_DURATION];
    gp_value value = report->total_values.items[column];
    bool is_rate = metric->rollup != GPUPROF_ROLLUP_SUM;

    if (report->capture.wall_ns <= 0 || !gp_wall_rate_unit(metric))
        return gp_value_missing(GPUPROF_REASON_UNSUPPORTED);
    if (value.quality == GPUPROF_QUALITY_MISSING)
        return value;
    if (is_rate && duration->quality == GPUPROF_QUALITY_MISSING)
        return *duration;

    /* A metric that is a rate already is one over the time of the kernels. */
    double factor = (is_rate ? duration->value : 1e9) / (double)report->capture.wall_ns;
    value.value *= factor;
    value.error_bound *= (float)factor;
    value.spread = NAN;
    return value;
}
