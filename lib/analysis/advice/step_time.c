#include "analysis/advice/step_time.h"

#include "analysis/idle_message.h"
#include "model/names.h"

/*
 * Shorter stretches are a framework's way from one launch to the next. No line is to blame for
 * those, unless it has this share of all time.
 */
static const double LONG_HOST_CODE_NS = 500e3;
static const double ONE_LINES_SHARE = 0.3;

/*
 * A stall that the trace has once is taken to recur if the timed steps have this share of it too.
 */
static const double RECURRING_SHARE = 0.3;

/* A device that waits for the host for less of a step than this sets the pace. */
static const double GPU_BOUND_SHARE = 0.1;

/* In a run without steps, what occurs in fewer of its iterations than this is start-up. */
static const double REGULAR_SHARE = 0.25;
static const double MOST_ITERATIONS = 40; /* more launches may be those of an inner loop */

/* Idle time is judged to be a part of every step from so many steps, or occurrences, on. */
enum {
    REPEATED = 3
};

static gp_delay delay_of_host(const gpuprof_report *report, const gpuprof_idle *row)
{
    const gp_host_activity *activity =
        row->origin < 0 ? NULL
                        : gp_host_activity_find(report, &report->call_paths.items[row->origin]);
    double duration_ns = (double)row->duration_ns;

    if (activity)
        return activity->is_warm_up ? GP_DELAY_WARM_UP : GP_DELAY_DATA_LOADER;
    return duration_ns < LONG_HOST_CODE_NS * (double)row->count &&
                   duration_ns < ONE_LINES_SHARE * (double)report->capture.wall_ns
               ? GP_DELAY_LAUNCHING
               : GP_DELAY_HOST_CODE;
}

static gp_delay delay_of(const gpuprof_report *report, const gpuprof_idle *row)
{
    static const gp_delay delays[GP_IDLE_KINDS] = {
        [GP_IDLE_SYNC] = GP_DELAY_SYNC,
        [GP_IDLE_COPY] = GP_DELAY_COPY,
        [GP_IDLE_ALLOCATION] = GP_DELAY_ALLOCATION,
        [GP_IDLE_MODULE_LOAD] = GP_DELAY_WARM_UP,
        [GP_IDLE_LAUNCH_BOUND] = GP_DELAY_LAUNCHING,
        [GP_IDLE_DEPENDENCY] = GP_DELAY_ON_DEVICE,
    };
    uint32_t kind;

    if (!gp_number_of(&gp_idle_kind_names, row->kind, &kind))
        return GP_DELAY_NONE;
    return kind == GP_IDLE_HOST ? delay_of_host(report, row) : delays[kind];
}

/* An analysis is about what a program does again and again, and not about its start or its end. */
gp_delay gp_step_time_delay(const gp_step_time *step, const gpuprof_idle *row)
{
    const gpuprof_analysis *analysis = gp_report_analysis(step->report);
    gp_delay delay = row->device == step->device ? delay_of(step->report, row) : GP_DELAY_NONE;

    if (analysis && !analysis->steps) {
        bool is_start_up = (double)row->count < fmax(REPEATED, step->iterations * REGULAR_SHARE);
        return is_start_up || delay == GP_DELAY_WARM_UP ? GP_DELAY_NONE : delay;
    }
    return delay;
}

static bool is_rare(const gp_step_time *step, const gpuprof_idle *row)
{
    return step->is_per_step && step->steps >= REPEATED && row->count == 1;
}

double gp_step_time_idle_ns(const gp_step_time *step, const gpuprof_idle *row)
{
    double scale = step->idle_scales[gp_step_time_delay(step, row)];

    return (double)row->duration_ns / step->steps * (is_rare(step, row) ? step->rare_scale : 1) *
           scale;
}

double gp_step_time_lost_lead_ns(const gp_step_time *step, const gpuprof_idle *row)
{
    return is_rare(step, row)
               ? 0
               : fmax((double)row->blocked_ns - (double)row->duration_ns, 0) / step->steps;
}

static void find_busiest_device(gp_step_time *step)
{
    const gpuprof_report *report = step->report;

    for (size_t i = 0; i < report->device_times.count; i++) {
        const gpuprof_device_time *time = &report->device_times.items[i];

        if (i == 0 || (double)time->busy_ns / step->steps > step->busy_ns) {
            step->device = time->device;
            step->busy_ns = (double)time->busy_ns / step->steps;
        }
    }
}

static void add_up_kernels(gp_step_time *step)
{
    const gpuprof_report *report = step->report;

    step->device = report->kernels.count ? report->kernels.items[0].device : 0;
    for (size_t i = 0; i < report->kernels.count; i++) {
        double duration_ns = gp_report_row(report, &report->kernel_values, i)[GP_DURATION].value;

        if (report->kernels.items[i].device == step->device && duration_ns > 0)
            step->busy_ns += duration_ns / step->steps;
    }
}

/* Takes up to `excess_ns` off the delays that have a bit in `delays`, and returns the rest. */
static double shorten(gp_step_time *step, unsigned delays, double excess_ns)
{
    double sum_ns = 0;

    for (gp_delay delay = 0; delay < GP_DELAYS; delay++)
        sum_ns += delays & 1U << delay ? step->idle_ns[delay] : 0;

    double scale = sum_ns > excess_ns ? 1 - excess_ns / sum_ns : 0;
    for (gp_delay delay = 0; excess_ns > 0 && delay < GP_DELAYS; delay++) {
        if (delays & 1U << delay) {
            step->idle_ns[delay] *= scale;
            step->idle_scales[delay] *= scale;
        }
    }
    return fmax(excess_ns - sum_ns, 0);
}

/* Takes the excess off the delays that have a bit in `first`, and what is left off all. */
static void shorten_to(gp_step_time *step, double wall_ns, unsigned first)
{
    shorten(step, ~0U, shorten(step, first, step->wall_ns - wall_ns));
    step->wall_ns = wall_ns;
    step->busy_ns = fmin(step->busy_ns, wall_ns);
}

/* Adds the rows that are rare, or the others. */
static void add_idle_time(gp_step_time *step, bool rare, double scale)
{
    for (size_t i = 0; i < step->report->idle.count; i++) {
        const gpuprof_idle *row = &step->report->idle.items[i];
        gp_delay delay = gp_step_time_delay(step, row);
        double idle_ns = (double)row->duration_ns / step->steps;

        if (delay == GP_DELAY_NONE)
            continue;
        if (is_rare(step, row) != rare) {
            step->rare_ns += rare ? 0 : idle_ns;
            continue;
        }
        step->wall_ns += scale * idle_ns;
        step->idle_ns[delay] += scale * idle_ns;
        step->idle_scales[delay] = 1;
        step->lost_lead_ns += gp_step_time_lost_lead_ns(step, row);
    }
}

/* Tracing costs time at each launch and each call, which shows in the short gaps around them. */
static void go_by_timing(gp_step_time *step, double untraced_ns)
{
    double recurring = step->rare_ns > 0 ? (untraced_ns - step->wall_ns) / step->rare_ns : 0;

    if (recurring >= RECURRING_SHARE) {
        step->rare_scale = fmin(recurring, 1);
        add_idle_time(step, true, step->rare_scale);
    }
    shorten_to(step, untraced_ns,
               1U << GP_DELAY_ON_DEVICE | 1U << GP_DELAY_LAUNCHING | 1U << GP_DELAY_SYNC);
}

/* The launches of the longest launch total. They tell how often the program repeats itself. */
static double count_iterations(const gpuprof_report *report)
{
    double longest_ns = 0;
    uint64_t launches = 0;

    for (size_t i = 0; i < report->launch_totals.count; i++) {
        double duration_ns =
            gp_report_row(report, &report->launch_total_values, i)[GP_DURATION].value;

        if (duration_ns > longest_ns) {
            longest_ns = duration_ns;
            launches = report->launch_totals.items[i].launches;
        }
    }
    return fmin((double)launches, MOST_ITERATIONS);
}

/*
 * A line's first run, as when it sets cuBLAS up, shares a row with its later ones. The second half
 * of the launches shows at what pace the program goes on.
 */
static void take_off_start_up(gp_step_time *step)
{
    const gpuprof_report *report = step->report;
    double kernel_ns = 0;
    double from_ns = 0;
    double until_ns = 0;

    for (size_t i = 0; i < report->launches.count; i++) {
        double duration_ns = gp_report_row(report, &report->launch_values, i)[GP_DURATION].value;

        until_ns = fmax(until_ns, (double)report->launches.items[i].start_ns + duration_ns);
        if (i < report->launches.count / 2)
            from_ns = until_ns;
        else
            kernel_ns += fmax(duration_ns, 0);
    }

    double steady_ns =
        (until_ns - from_ns) / kernel_ns * report->total_values.items[GP_DURATION].value;
    if (steady_ns < step->wall_ns)
        shorten_to(step, fmax(steady_ns, step->busy_ns),
                   1U << GP_DELAY_HOST_CODE | 1U << GP_DELAY_ALLOCATION);
}

gp_step_time gp_step_time_of(const gpuprof_report *report)
{
    const gpuprof_analysis *analysis = gp_report_analysis(report);
    gp_step_time step = {report, .steps = 1, .wall_ns = NAN};

    step.is_per_step = analysis && analysis->steps;
    if (step.is_per_step)
        step.steps = (double)analysis->steps;
    if (report->capture.wall_ns <= 0 || !report->device_times.count) {
        add_up_kernels(&step);
        return step;
    }

    find_busiest_device(&step);
    step.iterations = analysis ? count_iterations(report) : 0;
    step.wall_ns = step.busy_ns;
    add_idle_time(&step, false, 1);
    if (analysis && analysis->steps && analysis->step_ns > 0)
        go_by_timing(&step, (double)analysis->step_ns);
    else if (analysis && !analysis->steps)
        take_off_start_up(&step);
    return step;
}

/* Where the device waits for the host, a faster kernel only shortens the host's own waits. */
double gp_step_time_slack_ns(const gp_step_time *step)
{
    double waiting_ns = 0;

    for (gp_delay delay = GP_DELAY_LAUNCHING; delay < GP_DELAYS; delay++)
        waiting_ns += step->idle_ns[delay];
    return waiting_ns > GPU_BOUND_SHARE * step->wall_ns ? step->lost_lead_ns : HUGE_VAL;
}
