#include "analysis/units.h"

#include "base/spelling.h"

/* Tensor cores read their operands from shared memory, which may run this far ahead of them. */
static const double OPERAND_POINTS = 10;

/* A smaller correction is not worth a word. */
static const double NOTABLE_STRETCH = 1.02;

/* clang-format off */
const gp_unit_rule gp_unit_rules[GP_UNITS] = {
    [GP_UNIT_DRAM] = {GPUPROF_BOUND_DRAM, "DRAM", {"dram_utilization"}, true,
        "Move fewer bytes: fuse it with its neighbours, or use narrower types."},
    [GP_UNIT_L2] = {GPUPROF_BOUND_L2, "L2", {"l2_utilization"}, false,
        "Reuse data from shared memory or registers."},
    [GP_UNIT_L1] = {GPUPROF_BOUND_L1, "L1", {"l1_utilization"}, false,
        "Keep more in registers, or make fewer and wider accesses."},
    [GP_UNIT_TENSOR] = {GPUPROF_BOUND_TENSOR, "tensor", {"tensor_utilization"}, true,
        "Only less work or a narrower type will help much."},
    [GP_UNIT_ARITHMETIC] = {GPUPROF_BOUND_ARITHMETIC, "arithmetic",
        {"arithmetic_utilization", "issue_utilization", "pipe_utilization"}, true,
        "Execute fewer or cheaper instructions."},
};
/* clang-format on */

static double percent_of(const gp_subject *subject, const gp_unit_rule *rule)
{
    double percent = NAN;

    for (size_t i = 0; i < GP_COUNT_OF(rule->metrics) && rule->metrics[i]; i++)
        percent = fmax(percent, gp_subject_value(subject, rule->metrics[i]));
    percent *= gp_subject_stretch(subject);
    return percent > 100 ? 100 : percent;
}

gp_units gp_units_read(const gp_subject *subject, gp_text *evidence)
{
    gp_units units = {.busiest = GP_UNITS};

    for (gp_unit unit = 0; unit < GP_UNITS; unit++) {
        double percent = units.percents[unit] = percent_of(subject, &gp_unit_rules[unit]);
        bool is_first = units.busiest == GP_UNITS;

        if (isnan(percent))
            continue;
        gp_text_printf(evidence, "%s%s %.0f%%", is_first ? "" : ", ", gp_unit_rules[unit].label,
                       percent);

        bool is_fed =
            units.busiest == GP_UNIT_L1 && unit == GP_UNIT_TENSOR && percent >= GP_BUSY_PERCENT;
        if (is_first || percent + (is_fed ? OPERAND_POINTS : 0) > units.percents[units.busiest])
            units.busiest = unit;
    }
    if (units.busiest == GP_UNITS)
        return units;

    gp_text_add(evidence, " of peak");
    if (gp_subject_sm_ratio(subject) > 1)
        gp_text_printf(evidence, ", on the %u SMs of its green context", subject->multiprocessors);
    if (gp_subject_stretch(subject) >= NOTABLE_STRETCH)
        gp_text_add(evidence, ", once the 1 us that counting adds is taken off its time");
    gp_text_add(evidence, ". ");
    return units;
}

static const char *why_unsupported(const gp_subject *subject, gp_unit unit)
{
    /* The chips of Jetson and GB10 have names that end in B. */
    if (unit == GP_UNIT_DRAM && subject->gpu && gp_ends_with(subject->gpu->chip, "B"))
        return "this chip lacks: it shares the CPU's memory, and has no DRAM counters.";
    if (gp_report_is_sampled(subject->report))
        return "samples lack on this chip. Try mode=exact.";
    return "takes further passes on this chip. Add it to metrics by name.";
}

static const char *why_loose(const gpuprof_report *report)
{
    if (!gp_report_is_sampled(report))
        return "is estimated too roughly. Count more of its launches, with per_kernel_limit.";
    return "the samples give too roughly. Capture more steps, or use mode=exact.";
}

static const char *why_missing(const gp_subject *subject, const gp_units *units, gp_unit unit)
{
    const gpuprof_report *report = subject->report;
    const char *metric = gp_unit_rules[unit].metrics[0];
    size_t column = gp_report_column(report, metric);

    /* The sampled overview of 1.0, which has no table of counters, had fewer members. */
    if (column == report->metrics.count)
        return gp_report_is_sampled(report) && !report->counters.count
                   ? "this report lacks."
                   : "metrics=\"overview\" gives.";

    const gp_value *value = &subject->values[column];
    if (value->quality == GPUPROF_QUALITY_INFLATED)
        return "rests on a time that includes the profiler's own. Try mode=sampled.";
    if (gp_subject_is_out_of_range(subject, metric))
        return "is outside 0 to 100%: other work may have shared the GPU.";
    if (value->quality == GPUPROF_QUALITY_ESTIMATED || value->reason == GPUPROF_REASON_TOO_SHORT)
        return why_loose(report);

    /* When no unit has a value, the launch was not counted at all, and the chip is not to blame. */
    if (value->reason == GPUPROF_REASON_UNSUPPORTED && units->busiest != GP_UNITS)
        return why_unsupported(subject, unit);
    return "was not measured.";
}

void gp_units_explain_missing(const gp_subject *subject, const gp_units *units, gp_unit unit,
                              gp_text *evidence)
{
    gp_text_printf(evidence, "%s, which %s", gp_unit_rules[unit].metrics[0],
                   why_missing(subject, units, unit));
}

const char *gp_bound_label(gpuprof_bound bound)
{
    static const char *const labels[] = {
        [GPUPROF_BOUND_UNKNOWN] = "unknown",
        [GPUPROF_BOUND_DRAM] = "DRAM",
        [GPUPROF_BOUND_L2] = "L2",
        [GPUPROF_BOUND_L1] = "L1",
        [GPUPROF_BOUND_TENSOR] = "tensor",
        [GPUPROF_BOUND_ARITHMETIC] = "arithmetic",
        [GPUPROF_BOUND_LATENCY] = "latency",
        [GPUPROF_BOUND_SMALL_GRID] = "small grid",
        [GPUPROF_BOUND_TOO_SHORT] = "too short",
    };

    return labels[bound < GP_COUNT_OF(labels) ? bound : GPUPROF_BOUND_UNKNOWN];
}
