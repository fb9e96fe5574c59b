/* Hints from the shapes of launches, for kernels whose verdict does not settle the matter. */
#include "analysis/judge.h"
#include "analysis/kernel_label.h"
#include "metrics/occupancy.h"

static const double LEAST_TIME_SHARE = 0.01; /* of all kernels' time, to be worth a hint */
static const double LOW_OCCUPANCY_PERCENT = 25;

enum {
    MOST_OF_A_KIND = 5
};

static bool has_small_grid(const gp_subject *subject, gp_text *message, double *recoverable_ns)
{
    if (subject->report->verdicts.items[subject->row].bound != GPUPROF_BOUND_UNKNOWN ||
        subject->sm_share >= GP_SMALL_GRID_SHARE)
        return false;
    gp_subject_describe_grid(subject, message);
    *recoverable_ns = gp_subject_value(subject, "duration_ns") * (1 - subject->sm_share);
    return true;
}

static bool has_low_occupancy(const gp_subject *subject, gp_text *message, double *recoverable_ns)
{
    gpuprof_bound bound = subject->report->verdicts.items[subject->row].bound;
    const gp_shape *shape = subject->shape;
    double figures[GP_FIGURES];

    gp_occupancy(shape, subject->device, figures);

    /* Where all blocks run at once, room for more would stay empty. */
    double occupancy = figures[GP_FIGURE_OCCUPANCY];
    if ((bound != GPUPROF_BOUND_UNKNOWN && bound != GPUPROF_BOUND_LATENCY) ||
        !(occupancy <= LOW_OCCUPANCY_PERCENT && figures[GP_FIGURE_WAVES] > 1))
        return false;

    gp_text_printf(message, "Occupancy is limited to %.0f%% by ", occupancy);
    if (figures[GP_FIGURE_BY_REGISTERS] == occupancy)
        gp_text_printf(message, "%d registers a thread", shape->registers);
    else if (figures[GP_FIGURE_BY_SHARED_MEMORY] == occupancy)
        gp_text_printf(message, "%d bytes of shared memory a block", shape->shared_bytes);
    else
        gp_text_add(message, "the size of its blocks");
    gp_text_add(message, bound == GPUPROF_BOUND_LATENCY
                             ? ", and its warps wait: more of them would hide that."
                             : ". That matters if its warps wait; tensor kernels often do not.");
    *recoverable_ns = NAN;
    return true;
}

static const struct {
    const char *kind;
    bool (*applies)(const gp_subject *, gp_text *message, double *recoverable_ns);
} rules[] = {
    {"small_grid", has_small_grid},
    {"low_occupancy", has_low_occupancy},
};

static bool is_worth_a_hint(const gp_subject *subject)
{
    const gpuprof_report *report = subject->report;
    double all_ns = report->total_values.items[GP_DURATION].value;

    return subject->shape && !(gp_subject_launch_ns(subject) < GP_SHORT_LAUNCH_NS) &&
           !(gp_subject_value(subject, "duration_ns") < LEAST_TIME_SHARE * all_ns);
}

/* A hint's subject is the bare name, which many kernels may share, so its message has the label. */
static bool add_hint(gpuprof_report *report, size_t row, gpuprof_hint hint, gp_text *advice)
{
    gp_text label = {0};
    gp_text message = {0};

    gp_kernel_label_add(&label, report, row);
    if (strcmp(gp_text_string(&label), hint.subject) != 0)
        gp_text_printf(&message, "%s: ", gp_text_string(&label));
    gp_text_add(&message, gp_text_string(advice));
    message.failed |= label.failed || advice->failed;
    gp_text_clear(&label);
    gp_text_clear(advice);
    return gp_hint_add(report, hint, &message);
}

bool gp_hint_at_shapes(gpuprof_report *report, const gp_subject *subjects)
{
    for (size_t rule = 0; rule < GP_COUNT_OF(rules); rule++) {
        size_t most = report->hints.count + MOST_OF_A_KIND;
        for (size_t i = 0; i < report->kernels.count && report->hints.count < most; i++) {
            gpuprof_hint hint = {.kind = rules[rule].kind,
                                 .subject = report->kernels.items[i].name};
            gp_text message = {0};
            if (is_worth_a_hint(&subjects[i]) &&
                rules[rule].applies(&subjects[i], &message, &hint.recoverable_ns) &&
                !add_hint(report, i, hint, &message))
                return false;
        }
    }
    return true;
}
