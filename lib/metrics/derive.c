/* From a reading to the values of its launch. Every traced launch comes through here. */
#include "metrics/plan.h"
#include "model/percent.h"

/* So that a mean still has a value when no launch has a duration. */
static const double LEAST_WEIGHT_NS = 1;

static gp_value without_counters(const gp_plan *plan, const gp_reading *reading)
{
    if (reading->reason != GPUPROF_REASON_NONE && !reading->counters)
        return gp_value_missing(reading->reason);
    return gp_value_missing(plan->chip && reading->counters ? GPUPROF_REASON_UNSUPPORTED
                                                            : GPUPROF_REASON_NO_COUNTERS);
}

static gp_value qualify(gp_estimate estimate, unsigned uses, const gp_reading *reading)
{
    bool timed = (uses & GP_USES_TIMED_COUNTERS) ||
                 ((uses & GP_USES_DURATION) && isnan(reading->duration_ns));
    gp_value value = gp_value_of(estimate.value, reading->quality);

    if (reading->quality == GPUPROF_QUALITY_INFLATED && !timed)
        value.quality = GPUPROF_QUALITY_EXACT;
    if (reading->error_bounds)
        value.error_bound = (float)estimate.error_bound;
    value.reason = (uint8_t)reading->reason;
    return value;
}

static gp_term derive(const gp_recipe *recipe, const gp_reading *reading, double duration_ns)
{
    const gp_formula *formula = recipe->formula;

    /* Around a whole graph, CUPTI reports success and a count of 0. */
    if (formula->uses & GP_USES_PATCHED_CODE && !reading->shape)
        return (gp_term){.value = gp_value_missing(GPUPROF_REASON_UNSUPPORTED)};

    gp_estimate estimate = gp_formula_evaluate(formula, reading, duration_ns);
    gp_term term = {.weight = fmax(duration_ns, LEAST_WEIGHT_NS)};

    if (recipe->ratio)
        term.weight = gp_formula_evaluate(formula->right, reading, duration_ns).value;
    if (recipe->ratio && term.weight == 0) {
        double dividend = gp_formula_evaluate(formula->left, reading, duration_ns).value;
        term.value = gp_value_missing(GPUPROF_REASON_UNDEFINED);
        term.dividend = recipe->weight || isnan(dividend) ? 0 : dividend;
        return term;
    }
    if (recipe->weight)
        term.weight = gp_formula_evaluate(recipe->weight, reading, duration_ns).value;
    term.value = isfinite(estimate.value) && isfinite(term.weight)
                     ? qualify(estimate, formula->uses, reading)
                     : gp_value_missing(GPUPROF_REASON_LOST);
    gp_percent_confine(&term.value, recipe->ceiling);
    gp_percent_check(&term.value, recipe->ceiling);
    return term;
}

static gp_value derive_duration(const gp_plan *plan, const gp_reading *reading)
{
    const gp_recipe *recipe = &plan->recipes[GP_DURATION];

    if (!isnan(reading->duration_ns)) {
        gp_value traced = gp_value_of(reading->duration_ns, GPUPROF_QUALITY_EXACT);
        if (reading->is_dependent)
            traced.reason = GPUPROF_REASON_DEPENDENT_LAUNCH;
        return traced;
    }
    if (recipe->formula && reading->counters)
        return derive(recipe, reading, NAN).value;
    return gp_value_missing(reading->reason ? reading->reason : GPUPROF_REASON_LOST);
}

static gp_term term_of_figure(double figure, double weight)
{
    return (gp_term){isnan(figure) ? gp_value_missing(GPUPROF_REASON_UNSUPPORTED)
                                   : gp_value_of(figure, GPUPROF_QUALITY_EXACT),
                     .weight = weight};
}

static void derive_launch_metrics(const gp_columns *columns, const gp_reading *reading,
                                  double weight, gp_term *terms)
{
    gp_facts facts;

    gp_facts_gather(reading->launch, reading->device, &facts);
    for (size_t i = 0; i < columns->rows.count; i++) {
        const gp_launch_metric *row = columns->rows.items[i].of_launch;
        if (row)
            terms[i] = term_of_figure(gp_launch_metric_value(row, &facts), weight);
    }
}

void gp_plan_derive(const gp_plan *plan, const gp_reading *reading, gp_term *terms)
{
    gp_value duration = derive_duration(plan, reading);
    double weight = duration.value > LEAST_WEIGHT_NS ? duration.value : LEAST_WEIGHT_NS;
    double figures[GP_FIGURES];

    terms[GP_DURATION] = (gp_term){duration, .weight = weight};
    if (plan->needs_shape)
        gp_occupancy(reading->shape, reading->device, figures);

    for (size_t i = GP_DURATION + 1; i < plan->columns->rows.count; i++) {
        const gp_recipe *recipe = &plan->recipes[i];
        if (plan->needs_shape && recipe->figure) {
            terms[i] = term_of_figure(figures[recipe->figure], weight);
        } else if (recipe->formula && reading->counters) {
            terms[i] = derive(recipe, reading, duration.value);
        } else {
            terms[i] = (gp_term){.value = without_counters(plan, reading)};
        }
    }
    if (plan->columns->has_launch_metrics)
        derive_launch_metrics(plan->columns, reading, weight, terms);
}
