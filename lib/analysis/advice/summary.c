#include "analysis/advice/advice.h"
#include "analysis/advice/step_time.h"
#include "analysis/kernel_label.h"
#include "analysis/units.h"
#include "base/quantity.h"

static void add_time(gp_text *text, const gp_step_time *step)
{
    const gpuprof_report *report = step->report;

    if (!(step->wall_ns > 0)) {
        gp_text_printf(text,
                       "The kernels take %s. The report has no wall time, so savings are of "
                       "the GPU's time.",
                       gp_amount_of(step->busy_ns, "ns").text);
        return;
    }

    gp_text_printf(text, "%s %s, and ",
                   step->is_per_step            ? "A step takes"
                   : gp_report_analysis(report) ? "Without its start-up the program takes"
                                                : "The captured work takes",
                   gp_amount_of(step->wall_ns, "ns").text);
    if (report->device_times.count > 1)
        gp_text_printf(text, "GPU %d, the busiest,", (int)step->device);
    else
        gp_text_add(text, "the GPU");
    gp_text_printf(text, " works for %s of it.",
                   gp_amount_of(100 * step->busy_ns / step->wall_ns, "%").text);
}

static void add_longest_kernel(gp_text *text, const gpuprof_report *report)
{
    const gpuprof_verdict *verdict = gp_report_verdict(report, 0);
    double busy_ns = report->capture.busy_ns > 0 ? (double)report->capture.busy_ns : 0;
    double share = report->kernel_values.items[GP_DURATION].value /
                   fmax(report->total_values.items[GP_DURATION].value, busy_ns);

    if (!(share > 0 && share <= 1))
        return;
    gp_text_add(text, " The longest kernel is ");
    gp_kernel_label_add(text, report, 0);
    gp_text_printf(text, ", with %s of the GPU's work", gp_amount_of(100 * share, "%").text);
    if (verdict->roof_percent >= 0 && verdict->bound != GPUPROF_BOUND_TOO_SHORT)
        gp_text_printf(text, ", bound by %s at %.0f%% of its roof", gp_bound_label(verdict->bound),
                       verdict->roof_percent);
    gp_text_add(text, ".");
}

static bool has_counters(const gpuprof_report *report)
{
    return report->capture.passes > 0;
}

void gp_advice_summary_add(gp_text *text, const gpuprof_report *report)
{
    gp_step_time step = gp_step_time_of(report);

    if (!(step.busy_ns > 0 && isfinite(step.busy_ns))) {
        gp_text_add(text, "No work on the GPU was timed, so there is no advice.");
        return;
    }

    add_time(text, &step);
    if (report->advice.count) {
        if (gp_step_time_slack_ns(&step) < step.busy_ns / 10)
            gp_text_add(text, " It waits for the host, so faster kernels would save little yet.");
        return;
    }

    gp_text_add(text, has_counters(report)
                          ? " Nothing was found that is worth changing."
                          : " The trace shows nothing that is worth changing, but without counters "
                            "it cannot see into the kernels.");
    if (report->kernels.count)
        add_longest_kernel(text, report);
}
