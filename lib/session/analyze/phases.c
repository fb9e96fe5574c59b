#include "session/analyze/phases.h"

#include "select/pattern.h"
#include "session/children.h"

enum {
    WARM_UP_STEPS = 3, /* torch.compile warms up in the first, and records a graph in the second */
    TIMED_STEPS = 10,
    MOST_TIMED_STEPS =
        25, /* for short steps, and beside workers, whose batches made ahead must run out */
    SOURCE_STEPS = 3,
    MOST_PASS_STEPS = 12,
    USUAL_PASS_STEPS = 4,
};

/* A clock and a poll of the GPU time nothing shorter well. */
static const double SHORTEST_TIMING_NS = 20e6;

/* What starting and stopping take in each mode that needs the counters. */
static const double SET_UP_NS = 1e9;

/* The trace should fit into one burst of samples, even if tracing slows the host this much. */
static const double SAMPLES_IN_BURST = 4400;
static const double TRACING_SLOWDOWN = 2;
static const double SHORTEST_INTERVAL_NS = 10e3;
static const double STEADY_INTERVAL_NS = 250e3; /* from here on the sampler needs no bursts */

/* More PC samples than the kernels give in this time would overflow CUPTI's buffer. */
static const double LONGEST_PC_SAMPLING_NS = 0.5e9;
static const double PATCHED_SLOWDOWN = 50;

/* What a verdict needs to find its faults. */
static const char FAULT_METRICS[] =
    "instructions,coalescing_efficiency,l1_bytes,bank_conflicts,bank_conflict_rate,"
    "local_memory_bytes,warp_efficiency,dram_read_bytes,dram_write_bytes";

static const char *const USERS_OPTIONS[] = {
    "analyze",      "budget",      "output",          "devices",          "ranks",
    "origins",      "kernels",     "exclude_kernels", "kernel_name_base", "nvtx_include",
    "nvtx_exclude", "range_scope", "collectives",     "max_launches",     "keep",
    "take_over",    "strict",      "max_wait",        "silent",
};

static bool is_users(const char *option)
{
    for (size_t i = 0; i < GP_COUNT_OF(USERS_OPTIONS); i++) {
        if (strcmp(USERS_OPTIONS[i], option) == 0)
            return true;
    }
    return false;
}

static bool has_default(const gpuprof_option *option, const gp_words *values)
{
    gp_text value = {0};
    bool is_default = !values->count ||
                      (gp_option_normalize(option->name, values->items[0], &value) == GPUPROF_OK &&
                       strcmp(gp_text_string(&value), option->default_value) == 0);

    gp_text_clear(&value);
    return is_default;
}

gpuprof_status gp_phases_check_options(const gp_options *options)
{
    for (size_t i = 0; i < GP_OPTION_COUNT; i++) {
        gpuprof_option option = gp_option_describe(i);

        if (!is_users(option.name) && !has_default(&option, &options->values[i]))
            return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                           "An analysis chooses what to measure and when, so it takes no option "
                           "%s. Leave that out, or make an ordinary capture, whose report has "
                           "advice too.",
                           option.name);
    }
    return GPUPROF_OK;
}

/* Does nothing after a failure, so that one check serves a list of them. */
static void set(gp_phase_plan *plan, gpuprof_status *status, const char *name, const char *value)
{
    if (*status == GPUPROF_OK)
        *status = gp_options_set(&plan->options, name, value);
}

static gpuprof_status begin_options(const gp_outlook *outlook, const char *mode,
                                    gp_phase_plan *plan)
{
    gpuprof_status status =
        gp_options_copy(&plan->options, outlook->given->options) ? GPUPROF_OK : gp_out_of_memory();

    plan->captures = true;
    set(plan, &status, "analyze", "");
    set(plan, &status, "budget", "");
    set(plan, &status, "output", "");
    set(plan, &status, "mode", mode);
    return status;
}

static gpuprof_status trace_options(const gp_outlook *outlook, bool samples, gp_phase_plan *plan)
{
    gpuprof_status status = begin_options(outlook, samples ? "sampled" : "trace", plan);

    if (!gp_options_has(outlook->given->options, "origins"))
        set(plan, &status, "origins", "shapes");
    return status;
}

/* For a capture of the suspects that have a bit in `wanted`. */
static gpuprof_status suspect_options(const gp_outlook *outlook, const char *mode,
                                      gp_further wanted, gp_phase_plan *plan)
{
    gpuprof_status status = begin_options(outlook, mode, plan);

    set(plan, &status, "strict", "");
    set(plan, &status, "origins", "off");
    set(plan, &status, "kernels", "");
    set(plan, &status, "exclude_kernels", "");
    set(plan, &status, "kernel_name_base", "mangled");
    for (size_t i = 0; status == GPUPROF_OK && i < outlook->suspects->count; i++) {
        const gp_suspect *suspect = &outlook->suspects->rows[i];
        gp_text pattern = {0};

        gp_pattern_escape(&pattern, suspect->kernel->mangled_name);
        if (suspect->allows & wanted)
            status = pattern.failed
                         ? gp_out_of_memory()
                         : gp_options_add(&plan->options, "kernels", gp_text_string(&pattern));
        gp_text_clear(&pattern);
    }
    return status;
}

/* As many as give a good mean, if they fit into that time. */
static uint64_t timed_steps(const gp_outlook *outlook, double longest_ns)
{
    if (isinf(longest_ns))
        return TIMED_STEPS;

    double least = gp_children_exist() ? MOST_TIMED_STEPS : TIMED_STEPS;
    double wanted = fmin(fmax(SHORTEST_TIMING_NS / outlook->step_ns, least), MOST_TIMED_STEPS);
    return (uint64_t)fmax(fmin(wanted, longest_ns / outlook->step_ns), 0);
}

/* A program that steps by itself may have no steps at all, and then this is its whole capture. */
static gpuprof_status plan_warm_up(const gp_outlook *outlook, gp_phase_plan *plan)
{
    plan->steps = WARM_UP_STEPS;
    plan->longest_ns = outlook->time_left_ns / 4;
    return outlook->given->is_measure ? GPUPROF_OK : trace_options(outlook, true, plan);
}

static gpuprof_status plan_timing(const gp_outlook *outlook, gp_phase_plan *plan)
{
    plan->longest_ns = outlook->time_left_ns / 5;
    plan->steps = timed_steps(outlook, plan->longest_ns);
    plan->lacks_time = !plan->steps;
    return GPUPROF_OK;
}

static gpuprof_status plan_trace(const gp_outlook *outlook, gp_phase_plan *plan)
{
    bool samples = outlook->time_left_ns > 1.5 * SET_UP_NS;

    plan->longest_ns = (outlook->time_left_ns - samples * SET_UP_NS) / 2;
    plan->steps = GP_MAX(timed_steps(outlook, plan->longest_ns), 1);
    plan->lacks_time = !samples;

    gpuprof_status status = trace_options(outlook, samples, plan);
    double interval_ns =
        TRACING_SLOWDOWN * (double)plan->steps * outlook->step_ns / SAMPLES_IN_BURST;
    if (samples && interval_ns < STEADY_INTERVAL_NS) {
        gp_text interval = {0};

        gp_text_printf(&interval, "%.0fus", ceil(fmax(interval_ns, SHORTEST_INTERVAL_NS) / 1e3));
        set(plan, &status, "sample_interval", gp_text_string(&interval));
        gp_text_clear(&interval);
    }
    return status;
}

/* Whether any suspect calls for the phase, and the budget has room for it. */
static bool is_due(const gp_outlook *outlook, gp_further wanted, double steps, gp_phase_plan *plan)
{
    if (!gp_suspects_any_allows(outlook->suspects, wanted))
        return false;
    plan->longest_ns = outlook->time_left_ns;
    plan->lacks_time = SET_UP_NS + steps * outlook->step_ns > outlook->time_left_ns;
    return !plan->lacks_time;
}

static gpuprof_status plan_source(const gp_outlook *outlook, gp_phase_plan *plan)
{
    const gp_suspects *suspects = outlook->suspects;
    double sampled_ns = 0;
    double patched_ns = 0;
    bool counts = true;

    if (!is_due(outlook, GP_FURTHER_LINES, SOURCE_STEPS, plan))
        return GPUPROF_OK;
    for (const gp_suspect *each = suspects->rows; each < suspects->rows + suspects->count; each++) {
        if (!(each->allows & GP_FURTHER_LINES))
            continue;
        sampled_ns += SOURCE_STEPS * each->step_ns;
        patched_ns += PATCHED_SLOWDOWN * each->first_launches_ns;
        counts &= (each->allows & GP_FURTHER_LINE_COUNTS) != 0;
    }

    gpuprof_status status = suspect_options(outlook, "source", GP_FURTHER_LINES, plan);
    plan->steps = SOURCE_STEPS;
    if (counts && patched_ns < outlook->time_left_ns / 4)
        set(plan, &status, "source_counts", "on");
    if (sampled_ns > LONGEST_PC_SAMPLING_NS)
        set(plan, &status, "sample_interval", "40us");
    return status;
}

static gpuprof_status plan_passes(const gp_outlook *outlook, gp_phase_plan *plan)
{
    if (!is_due(outlook, GP_FURTHER_PASSES, USUAL_PASS_STEPS, plan))
        return GPUPROF_OK;

    gpuprof_status status = suspect_options(outlook, "exact", GP_FURTHER_PASSES, plan);
    plan->steps = MOST_PASS_STEPS;
    set(plan, &status, "metrics", FAULT_METRICS);
    set(plan, &status, "replay", "steps");
    set(plan, &status, "per_kernel_limit", "1");
    set(plan, &status, "launch_count", "24");
    return status;
}

static const struct {
    gpuprof_status (*plan)(const gp_outlook *outlook, gp_phase_plan *plan);
    uint64_t usual_steps;
} phases[GP_PHASES] = {
    [GP_PHASE_WARM_UP] = {plan_warm_up, WARM_UP_STEPS},
    [GP_PHASE_TIMING] = {plan_timing, TIMED_STEPS},
    [GP_PHASE_TRACE] = {plan_trace, TIMED_STEPS},
    [GP_PHASE_SOURCE] = {plan_source, SOURCE_STEPS},
    [GP_PHASE_PASSES] = {plan_passes, USUAL_PASS_STEPS},
};

gpuprof_status gp_phase_plan_make(gp_phase phase, const gp_outlook *outlook, gp_phase_plan *plan)
{
    *plan = (gp_phase_plan){.steps = 0};
    return phases[phase].plan(outlook, plan);
}

uint64_t gp_phase_usual_steps(gp_phase phase)
{
    return phases[phase].usual_steps;
}
