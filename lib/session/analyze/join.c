#include "session/analyze/join.h"

#include "analysis/advice/step_time.h"
#include "analysis/further.h"
#include "analysis/judge.h"
#include "base/quantity.h"
#include "diagnose/finding_builder.h"

/* Tracing makes no kernel this much longer, so a shorter timing has missed work in some stream. */
static const double LEAST_SHARE_OF_BUSY = 0.5;

/* As a share of the time of all traced steps. */
static const double NOTABLE_STALL = 0.5;

static const char *const phase_gifts[GP_PHASES] = {
    [GP_PHASE_TIMING] = "the time of a step without tracing",
    [GP_PHASE_TRACE] = "counters",
    [GP_PHASE_SOURCE] = "lines inside kernels",
    [GP_PHASE_PASSES] = "the faults of kernels",
};

/* Those of a further capture that explain what the joined report lacks. */
static bool concerns_result(gpuprof_cause cause)
{
    switch (cause) {
    case GPUPROF_CAUSE_NO_LINE_INFO:
    case GPUPROF_CAUSE_UNSEEN_CUBIN:
    case GPUPROF_CAUSE_SOURCE_CHANGED:
    case GPUPROF_CAUSE_NO_SAMPLES:
    case GPUPROF_CAUSE_PERMISSION_DENIED:
    case GPUPROF_CAUSE_COUNTERS_BUSY:
    case GPUPROF_CAUSE_CUPTI_MISMATCH:
    case GPUPROF_CAUSE_CUPTI_FAILED:
    case GPUPROF_CAUSE_UNKNOWN_METRIC:
    case GPUPROF_CAUSE_DEVICE_BUSY:
    case GPUPROF_CAUSE_DEVICE_MEMORY:
    case GPUPROF_CAUSE_STEPS_DIFFER:
        return true;
    default:
        return false;
    }
}

/* The trace stands without them, so none is an error. */
static bool add_findings(gpuprof_report *report, const gp_findings *findings, bool takes_all)
{
    bool added = true;

    for (size_t i = 0; added && i < findings->rows.count; i++) {
        gpuprof_finding each = findings->rows.items[i];

        each.severity = GPUPROF_SEVERITY_WARNING;
        added = !(takes_all || concerns_result(each.cause)) ||
                gp_findings_add(&report->findings, &each);
    }
    return added;
}

static bool explain_no_steps(gpuprof_report *report, const gp_analysis_results *results)
{
    gp_finding_builder builder = {.cause = GPUPROF_CAUSE_PARTIAL_ANALYSIS};

    gp_say(&builder.message, "The times are of the whole run, and not of one step.");
    if (results->steps_run)
        gp_say(&builder.evidence, "Only %s ended, or most of the work came after the last.",
               gp_counted(results->steps_run, "step", "steps").text);
    else
        gp_say(&builder.evidence, "The program called neither step() nor a PyTorch optimizer's.");
    gp_say(&builder.evidence, "What it did only a few times is taken for its start-up.");
    gp_say(&builder.fix, "For surer savings, and lines inside kernels, end each of some 30 "
                         "iterations with gpuprof.step(), or give one to gpuprof.analyze().");
    return gp_finding_builder_file(&builder, GPUPROF_SEVERITY_INFO, &report->findings);
}

static bool explain_lacks(gpuprof_report *report, const gp_analysis_results *results,
                          bool by_budget)
{
    gp_finding_builder builder = {.cause = GPUPROF_CAUSE_PARTIAL_ANALYSIS};

    for (gp_phase phase = GP_PHASE_TIMING; phase < GP_PHASES; phase++) {
        const gp_phase_result *result = &results->phases[phase];

        if (by_budget ? result->lacks_time : result->is_cut_short && phase != GP_PHASE_TRACE)
            gp_text_printf(
                &builder.message, "%s%s",
                builder.message.count ? "; " : "The analysis lacks: ", phase_gifts[phase]);
    }
    if (!builder.message.count)
        return !builder.message.failed;

    gp_text_add(&builder.message, ".");
    gp_say(&builder.evidence, "%s after %s.",
           by_budget ? "The budget ran out" : "The program ended",
           gp_counted(results->steps_run, "step", "steps").text);
    gp_say(&builder.fix, by_budget ? "Raise the option budget." : "Let it run for more steps.");
    return gp_finding_builder_file(&builder, GPUPROF_SEVERITY_INFO, &report->findings);
}

static bool explain_stall(gpuprof_report *report)
{
    gp_step_time step = gp_step_time_of(report);
    gp_finding_builder builder = {.cause = GPUPROF_CAUSE_PARTIAL_ANALYSIS};

    if (step.rare_scale > 0 || !(step.rare_ns > NOTABLE_STALL * step.wall_ns))
        return true;
    gp_say(&builder.message, "The advice leaves out %s in which the GPU was idle only once.",
           gp_amount_of(step.rare_ns * step.steps, "ns").text);
    gp_say(&builder.evidence, "No other step that was looked at had such a stall.");
    gp_say(&builder.fix,
           "The report's idle time has its line. If it recurs, put as many iterations "
           "into one step as it takes.");
    return gp_finding_builder_file(&builder, GPUPROF_SEVERITY_INFO, &report->findings);
}

static bool explain(gpuprof_report *report, const gp_analysis_results *results, bool has_steps)
{
    static const gpuprof_finding spared_job = {
        .cause = GPUPROF_CAUSE_PARTIAL_ANALYSIS,
        .severity = GPUPROF_SEVERITY_INFO,
        .message = "The analysis lacks the lines and the faults inside kernels.",
        .evidence = "Those make a rank wait for its GPU, which could hang the other ranks.",
        .fix = "Analyze that kernel in a single process.",
    };

    if (!add_findings(report, &results->failures, true))
        return false;
    if (!report->accounting.measured)
        return true;
    if (!has_steps)
        return explain_no_steps(report, results);
    return explain_lacks(report, results, true) && explain_lacks(report, results, false) &&
           explain_stall(report) &&
           (!results->spared_job || gp_findings_add(&report->findings, &spared_job));
}

/* Either time may have met a hiccup, and the traced one has our cost in it, so the shorter wins. */
static int64_t step_ns_of(const gpuprof_report *report, const gp_phase_result *timing)
{
    gp_step_time traced = gp_step_time_of(report);
    double step_ns = timing->steps ? (double)timing->timed_ns / (double)timing->steps : (double)NAN;

    if (step_ns < LEAST_SHARE_OF_BUSY * traced.busy_ns)
        step_ns = NAN;
    step_ns = isnan(step_ns) ? traced.wall_ns : fmin(step_ns, traced.wall_ns + traced.rare_ns);
    return traced.busy_ns > 0 && step_ns > 0 ? (int64_t)step_ns : -1;
}

static bool add_analysis(gpuprof_report *report, const gp_analysis_results *results, uint64_t steps)
{
    gpuprof_analysis analysis = {sizeof analysis, steps, results->steps_run, -1,
                                 results->duration_ns};

    if (!gp_array_push(&report->analysis, analysis))
        return false;
    if (steps)
        report->analysis.items->step_ns = step_ns_of(report, &results->phases[GP_PHASE_TIMING]);
    return true;
}

static gp_phase_result *main_result(gp_analysis_results *results)
{
    gp_phase_result *warm_up = &results->phases[GP_PHASE_WARM_UP];
    gp_phase_result *trace = &results->phases[GP_PHASE_TRACE];

    if (!trace->report || !warm_up->report)
        return trace->report ? trace : warm_up;
    return trace->steps || trace->has_loose_work ? trace : warm_up;
}

gpuprof_report *gp_analysis_join(gp_analysis_results *results)
{
    gp_phase_result *main = main_result(results);
    gpuprof_report *report = main->report;
    const gpuprof_report *source = results->phases[GP_PHASE_SOURCE].report;
    const gpuprof_report *counted = results->phases[GP_PHASE_PASSES].report;
    bool has_steps =
        main == &results->phases[GP_PHASE_TRACE] && main->steps && !main->has_loose_work;

    main->report = NULL;
    if (report && add_analysis(report, results, has_steps ? main->steps : 0) &&
        (!source || (gp_report_take_source(report, source) &&
                     add_findings(report, &source->findings, false))) &&
        (!counted || add_findings(report, &counted->findings, false)) &&
        explain(report, results, has_steps) && gp_report_judge_with(report, counted))
        return report;
    gp_report_free(report);
    return NULL;
}

void gp_analysis_results_clear(gp_analysis_results *results)
{
    for (gp_phase phase = 0; phase < GP_PHASES; phase++)
        gp_report_free(results->phases[phase].report);
    gp_findings_clear(&results->failures);
    *results = (gp_analysis_results){.steps_run = 0};
}
