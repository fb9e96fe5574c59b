/* What limits a kernel, and what it wastes. An unknown value is NaN, so it meets no threshold. */
#include "analysis/source_counts.h"
#include "analysis/units.h"
#include "base/spelling.h"

enum {
    CACHES = 1 << GPUPROF_BOUND_L2 | 1 << GPUPROF_BOUND_L1,
};

static double wasted_sectors(const gp_subject *subject)
{
    double efficiency = gp_subject_value(subject, "coalescing_efficiency");

    if (isnan(efficiency))
        efficiency = gp_subject_value(subject, "global_load_efficiency");
    return 100 - efficiency;
}

static double conflict_cycles(const gp_subject *subject)
{
    return gp_subject_value(subject, "bank_conflict_rate");
}

static double spilled_traffic(const gp_subject *subject)
{
    return 100 * gp_subject_value(subject, "local_memory_bytes") /
           gp_subject_value(subject, "l1_bytes");
}

static double idle_threads(const gp_subject *subject)
{
    return 100 - gp_subject_value(subject, "warp_efficiency");
}

typedef struct fault_rule {
    gpuprof_fault fault;
    double (*waste)(const gp_subject *); /* in percent */
    double least_waste;
    const char *volume;  /* a waste in too little of this metric does no harm */
    double least_volume; /* for each instruction */
    unsigned relieves;   /* a bit for the bound of each unit that a repair takes the waste off */
    const char *evidence;
} fault_rule;

static const fault_rule faults[] = {
    {GPUPROF_FAULT_UNCOALESCED, wasted_sectors, 45, "l1_bytes", 2, CACHES | 1 << GPUPROF_BOUND_DRAM,
     "%.0f%% of the bytes that global accesses move go unused: let neighbouring threads touch "
     "neighbouring addresses."},
    {GPUPROF_FAULT_BANK_CONFLICTS, conflict_cycles, 35, "bank_conflicts", 0.05,
     1 << GPUPROF_BOUND_L1,
     "%.0f%% of shared memory's cycles go to bank conflicts: pad or swizzle the array."},
    {GPUPROF_FAULT_SPILLS, spilled_traffic, 10, "local_memory_bytes", 1, CACHES,
     "%.0f%% of L1's traffic is local memory: allow more registers, or index arrays by constants."},
    {GPUPROF_FAULT_DIVERGENCE, idle_threads, 30, NULL, 0, 1 << GPUPROF_BOUND_ARITHMETIC,
     "%.0f%% of a warp's threads are idle: send whole warps down one branch, and fill them."},
};

/* The first unit that a verdict cannot do without and that has no value, or GP_UNITS. */
static gp_unit missing_unit(const gp_units *units)
{
    gp_unit unit = 0;

    while (unit < GP_UNITS && !(isnan(units->percents[unit]) && gp_unit_rules[unit].essential))
        unit++;
    return unit;
}

/* The first unit whose value cannot be true, or GP_UNITS. It may well be the busiest. */
static gp_unit unit_out_of_range(const gp_subject *subject)
{
    gp_unit unit = 0;

    while (unit < GP_UNITS && !gp_subject_is_out_of_range(subject, gp_unit_rules[unit].metrics[0]))
        unit++;
    return unit;
}

static gpuprof_bound explain_unknown(const gp_subject *subject, const gp_units *units, gp_unit unit,
                                     gp_text *evidence)
{
    gp_text_add(evidence, "A verdict needs ");
    gp_units_explain_missing(subject, units, unit, evidence);
    return GPUPROF_BOUND_UNKNOWN;
}

static void explain_latency(const gp_subject *subject, gp_blind_spot blind_spot, gp_text *evidence)
{
    const gpuprof_report *report = subject->report;
    double occupancy = gp_subject_value(subject, "achieved_occupancy");
    const char *stall = NULL;
    double stall_percent = 0;
    bool has_stalls = false;

    for (size_t i = 0; i < report->metrics.count; i++) {
        const char *name = report->metrics.items[i].name;
        bool is_cause = gp_starts_with(name, "stall_") && strcmp(name, "stall_selected") != 0;

        has_stalls |= is_cause;
        if (is_cause && gp_subject_value(subject, name) > stall_percent) {
            stall = name;
            stall_percent = gp_subject_value(subject, name);
        }
    }

    gp_text_add(evidence, blind_spot ? "No measured unit is busy, so warps seem to wait"
                                     : "No unit is busy, so warps wait");
    if (!isnan(occupancy))
        gp_text_printf(evidence, ", at %.0f%% occupancy", occupancy);
    if (stall)
        gp_text_printf(evidence, ", above all in %s (%.0f%%)", stall, stall_percent);
    else if (!has_stalls)
        gp_text_printf(evidence, "; %smetrics=\"stalls\" shows for what",
                       gp_report_is_sampled(report) ? "mode=exact with " : "");
    gp_text_add(evidence, ".");
}

static gpuprof_bound find_bound(const gp_subject *subject, const gp_units *units,
                                gp_blind_spot blind_spot, gp_text *evidence)
{
    bool is_any_known = units->busiest != GP_UNITS;
    double launch_ns = gp_subject_launch_ns(subject);

    if (is_any_known && units->percents[units->busiest] >= GP_BUSY_PERCENT) {
        gp_text_add(evidence, gp_unit_rules[units->busiest].advice);
        return gp_unit_rules[units->busiest].bound;
    }

    /* Samples say nothing of a short launch, yet the trace shows that it is one. */
    if ((is_any_known || gp_report_is_sampled(subject->report)) && launch_ns < GP_SHORT_LAUNCH_NS) {
        gp_text_printf(evidence,
                       "A launch takes %.1f us, too short to fill the GPU: fuse or batch.",
                       launch_ns / 1000);
        return GPUPROF_BOUND_TOO_SHORT;
    }
    if (missing_unit(units) != GP_UNITS)
        return explain_unknown(subject, units, missing_unit(units), evidence);
    if (subject->sm_share < GP_SMALL_GRID_SHARE) {
        gp_subject_describe_grid(subject, evidence);
        return GPUPROF_BOUND_SMALL_GRID;
    }
    if (blind_spot == GP_BLIND_SPOT_COMMON) {
        gp_text_add(evidence, "No measured unit is busy.");
        return GPUPROF_BOUND_UNKNOWN;
    }
    explain_latency(subject, blind_spot, evidence);
    return GPUPROF_BOUND_LATENCY;
}

/*
 * A gather fills L2 with sectors that it uses in part, and no repair lines up addresses that come
 * from data. A transposition has the same counters. A stride that skips data differs from both:
 * the unused bytes come from DRAM too.
 */
static bool may_be_gather(const gp_subject *subject, gpuprof_bound bound)
{
    double moved = gp_subject_value(subject, "l1_bytes");
    double unused = moved * wasted_sectors(subject) / 100;
    double through_dram = gp_subject_value(subject, "dram_read_bytes") +
                          gp_subject_value(subject, "dram_write_bytes");
    bool reaches_dram = through_dram > moved - unused / 2;

    return bound == GPUPROF_BOUND_L2 && !reaches_dram;
}

/* Also marks that line. */
static void name_line(const gp_subject *subject, gpuprof_fault fault, gp_text *evidence)
{
    gpuprof_source_line *line = gp_source_counts_culprit(subject->report, subject->lines, fault);

    if (!line)
        return;
    line->faults |= 1U << fault;
    if (*line->file)
        gp_text_printf(evidence, " Most of that is at %s:%u.", gp_file_name_of(line->file),
                       line->line);
}

/* Also takes each fault's waste off `percents`, which leaves the useful work of each unit. */
static uint32_t find_faults(const gp_subject *subject, gpuprof_bound bound, double *percents,
                            gp_text *evidence)
{
    const gp_subject *counted = subject->counted ? subject->counted : subject;
    double instructions = gp_subject_value(counted, "instructions");
    uint32_t found = 0;

    for (const fault_rule *rule = faults; rule < faults + GP_COUNT_OF(faults); rule++) {
        double waste = rule->waste(counted);
        bool harmless = rule->volume &&
                        gp_subject_value(counted, rule->volume) < rule->least_volume * instructions;
        if (harmless || !(waste >= rule->least_waste))
            continue;

        waste = fmin(waste, 100);
        found |= 1U << rule->fault;
        gp_text_add(evidence, " ");
        gp_text_printf(evidence, rule->evidence, waste);
        name_line(subject, rule->fault, evidence);
        if (rule->fault == GPUPROF_FAULT_UNCOALESCED && may_be_gather(counted, bound)) {
            gp_text_add(evidence, " If the addresses come from data, as in a gather, that is not "
                                  "possible, so this waste is not counted as recoverable. If it is "
                                  "a transposition, tile it through shared memory.");
            continue;
        }
        for (size_t i = 0; i < GP_UNITS; i++)
            if (rule->relieves & 1U << gp_unit_rules[i].bound)
                percents[i] *= 1 - waste / 100;
    }
    return found;
}

/* Sets the bound and the roof. Returns whether enough was seen to say what time could be won. */
static bool judge_units(const gp_subject *subject, const gp_units *units, gpuprof_verdict *verdict,
                        gp_text *evidence)
{
    gp_unit doubted = unit_out_of_range(subject);

    if (doubted != GP_UNITS && !(gp_subject_launch_ns(subject) < GP_SHORT_LAUNCH_NS)) {
        verdict->bound = explain_unknown(subject, units, doubted, evidence);
        return false;
    }
    if (gp_may_fill_tensor_at_half(subject, units)) {
        gp_text_add(evidence, "On GeForce, products with FP32 sums fill the tensor cores at 50%. "
                              "If its sums are FP16 or integers, they have room to spare.");
        verdict->bound = GPUPROF_BOUND_TENSOR;
        verdict->roof_percent = units->percents[GP_UNIT_TENSOR];
        return false;
    }

    gp_text caveat = {0};
    gp_blind_spot blind_spot = gp_find_blind_spots(subject, units, &caveat);
    verdict->bound = find_bound(subject, units, blind_spot, evidence);

    /* Where a whole unit is the reason for "unknown", the evidence has said so. */
    if (verdict->bound != GPUPROF_BOUND_UNKNOWN || missing_unit(units) == GP_UNITS)
        gp_text_add(evidence, gp_text_string(&caveat));
    evidence->failed |= caveat.failed;
    gp_text_clear(&caveat);
    if (units->busiest == GP_UNITS || verdict->bound == GPUPROF_BOUND_UNKNOWN)
        return false;
    verdict->roof_percent = units->percents[units->busiest];
    return blind_spot == GP_NO_BLIND_SPOT;
}

gpuprof_verdict gp_verdict_of(const gp_subject *subject, gp_text *evidence)
{
    gpuprof_verdict verdict = {.size = sizeof verdict, .roof_percent = NAN, .recoverable_ns = NAN};
    gp_units units = gp_units_read(subject, evidence);
    bool is_all_seen = judge_units(subject, &units, &verdict, evidence);

    verdict.faults = find_faults(subject, verdict.bound, units.percents, evidence);

    double useful_percent = 0;
    for (size_t i = 0; i < GP_UNITS; i++)
        useful_percent = fmax(useful_percent, units.percents[i]);
    if (is_all_seen)
        verdict.recoverable_ns = gp_subject_value(subject, "duration_ns") /
                                 gp_subject_stretch(subject) *
                                 fmax(1 - useful_percent / GP_ATTAINABLE_PERCENT, 0);
    return verdict;
}
