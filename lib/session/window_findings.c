#include "session/window_findings.h"

#include "base/clock.h"
#include "diagnose/finding_builder.h"
#include "options/quantities.h"

static double seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e9;
}

static void explain_steps(const gp_schedule *schedule, gp_finding_builder *builder)
{
    const gp_words *range = &schedule->settings->step_range;

    if (schedule->step) {
        gp_say(&builder->evidence, "%s ended, and the first is number 0.",
               gp_counted(schedule->step, "step", "steps").text);
        gp_say(&builder->fix, "Choose earlier steps, or let the program run for longer.");
    } else if (range->count) {
        gp_say(&builder->evidence, "No range ended whose name matches step_range=\"%s\".",
               range->items[0]);
        gp_say(&builder->fix, "Give the range's own name, with no path or slash. A capture "
                              "without steps lists the ranges.");
    } else {
        gp_say(&builder->evidence,
               "No step ended: the program called neither step() nor a PyTorch optimizer's.");
        gp_say(&builder->fix, "Name a range that ends each step with step_range, call "
                              "gpuprof.step(), or choose the window by delay and duration.");
    }
}

static void explain_shut(const gp_schedule *schedule, gp_finding_builder *builder)
{
    const gp_settings *settings = schedule->settings;
    uint64_t elapsed_ns = gp_clock_now() - schedule->began_ns;

    if (!settings->profile_from_start && !schedule->was_profiler_started) {
        gp_say(&builder->evidence, "profile_from_start is off, and this process did not call "
                                   "cudaProfilerStart.");
        gp_say(&builder->fix, "Call it, as torch.cuda.profiler.start() does, or leave "
                              "profile_from_start on.");
    } else if (elapsed_ns < settings->delay_ns) {
        gp_say(&builder->evidence, "The delay is %g s, of which %.1f s have passed.",
               seconds(settings->delay_ns), seconds(elapsed_ns));
        gp_say(&builder->fix, "Shorten the delay.");
    } else if (!schedule->has_reached_steps || gp_schedule_goes_by_steps(settings)) {
        explain_steps(schedule, builder);
    } else {
        gp_say(&builder->evidence, "The options that set it never held at the same time.");
        gp_say(&builder->fix, "Set only one of steps, delay and profile_from_start.");
    }
}

bool gp_window_findings_add_cut(gp_findings *findings)
{
    static const gpuprof_finding cut = {
        .cause = GPUPROF_CAUSE_WINDOW,
        .severity = GPUPROF_SEVERITY_WARNING,
        .message = "Step 0 is missing, in part or whole.",
        .evidence = "Until the program first called step(), its optimizer's steps were counted.",
        .fix = "Begin with step 1, or name a range that ends each step with step_range.",
    };

    return gp_findings_add(findings, &cut);
}

bool gp_window_findings_add(const gp_schedule *schedule, bool is_snapshot, gp_findings *findings)
{
    gp_finding_builder builder = {.cause = GPUPROF_CAUSE_WINDOW};
    uint64_t last_step = gp_schedule_last_step(schedule->settings);

    if (schedule->has_cut_first_step && !gp_window_findings_add_cut(findings))
        return false;
    if (!schedule->opened_ns) {
        gp_say(&builder.message, is_snapshot ? "The window has not opened yet."
                                             : "Nothing was captured: the window never opened.");
        explain_shut(schedule, &builder);
        return gp_finding_builder_file(
            &builder, is_snapshot ? GPUPROF_SEVERITY_INFO : GPUPROF_SEVERITY_ERROR, findings);
    }
    if (is_snapshot || last_step == GP_ENDLESS ||
        gp_schedule_judge(schedule, gp_clock_now()) == GP_SHUT_FOR_GOOD)
        return true;

    gp_say(&builder.message,
           "The capture stopped in step %" PRIu64 ", before step %" PRIu64 " had ended.",
           schedule->step, last_step);
    explain_steps(schedule, &builder);
    return gp_finding_builder_file(&builder, GPUPROF_SEVERITY_WARNING, findings);
}
