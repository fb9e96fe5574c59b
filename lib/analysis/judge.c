#include "analysis/judge.h"

#include "analysis/advice/advice.h"
#include "analysis/further.h"
#include "analysis/source_counts.h"
#include "model/percent.h"

/* An estimated percentage with a wider bound than this tells nothing. */
static const float LOOSEST_PERCENT = 25;

/* What exact counters add to the duration of each launch, as measured on Hopper. */
static const double COUNTING_NS = 1000;

static bool has_mode(const gpuprof_report *report, const char *name)
{
    return report->capture.mode && strcmp(report->capture.mode, name) == 0;
}

bool gp_report_is_sampled(const gpuprof_report *report)
{
    return has_mode(report, "sampled");
}

/* A total within range is still misleading if much of it is from exact values that are not. */
bool gp_subject_is_out_of_range(const gp_subject *subject, const char *metric)
{
    const gpuprof_report *report = subject->report;
    size_t column = gp_report_column(report, metric);

    if (column == report->metrics.count)
        return false;

    const gp_value *value = &subject->values[column];
    return (value->reason == GPUPROF_REASON_OUT_OF_RANGE &&
            value->quality != GPUPROF_QUALITY_ESTIMATED) ||
           gp_percent_is_outside(value, gp_percent_ceiling(&report->metrics.items[column]));
}

double gp_subject_value(const gp_subject *subject, const char *metric)
{
    const gpuprof_report *report = subject->report;
    size_t column = gp_report_column(report, metric);

    if (column == report->metrics.count)
        return gp_source_counts_metric(report, subject->lines, metric);
    if (gp_subject_is_out_of_range(subject, metric))
        return NAN;

    const gp_value *value = &subject->values[column];
    bool loose = strcmp(report->metrics.items[column].unit, "%") == 0 &&
                 value->error_bound > LOOSEST_PERCENT;
    return value->quality == GPUPROF_QUALITY_INFLATED || loose ? (double)NAN : value->value;
}

static double measured_launch_ns(const gp_subject *subject)
{
    if (subject->values[GP_DURATION].incomplete)
        return NAN;
    return gp_subject_value(subject, "duration_ns") / (double)subject->launches;
}

/* By steps, extrapolate traces each launch: its time is exact, and its counters are estimates. */
static bool was_traced(const gp_subject *subject)
{
    bool has_estimates = false;

    for (size_t column = 0; column < subject->report->metrics.count; column++)
        has_estimates |= subject->values[column].quality == GPUPROF_QUALITY_ESTIMATED;
    return !has_mode(subject->report, "exact") ||
           (has_estimates && subject->values[GP_DURATION].quality == GPUPROF_QUALITY_EXACT);
}

/* An empty kernel takes about half of the time that exact counters give it. */
double gp_subject_stretch(const gp_subject *subject)
{
    double launch_ns = measured_launch_ns(subject);

    if (was_traced(subject) || !(launch_ns > 0))
        return 1;
    return launch_ns / fmax(launch_ns - COUNTING_NS, launch_ns / 2);
}

double gp_subject_sm_ratio(const gp_subject *subject)
{
    if (!subject->gpu || !subject->multiprocessors)
        return 1;
    return (double)subject->gpu->multiprocessors / subject->multiprocessors;
}

double gp_subject_launch_ns(const gp_subject *subject)
{
    return measured_launch_ns(subject) / gp_subject_stretch(subject);
}

void gp_subject_describe_grid(const gp_subject *subject, gp_text *text)
{
    double blocks = subject->longest_blocks;

    gp_text_printf(text,
                   "Its grids use %.0f%% of the %u SMs%s (%.0f block%s in the longest launch): "
                   "split the work over more blocks, or run other work beside it.",
                   100 * subject->sm_share, subject->multiprocessors,
                   gp_subject_sm_ratio(subject) > 1 ? " of its green context" : "", blocks,
                   blocks == 1 ? "" : "s");
}

bool gp_hint_add(gpuprof_report *report, gpuprof_hint hint, gp_text *message)
{
    hint.size = sizeof hint;
    hint.message = gp_text_string(message);

    bool added = !message->failed && gp_report_keep(report, &hint.message) &&
                 gp_array_push(&report->hints, hint);
    gp_text_clear(message);
    return added;
}

static gp_subject subject_of(const gpuprof_report *report, size_t row)
{
    const gp_kernel_survey *survey = &report->survey.kernels.items[row];
    gp_subject subject = {
        .report = report,
        .values = gp_report_row(report, &report->kernel_values, row),
        .launches = report->kernels.items[row].launches,
        .sm_share = NAN,
        .gpu = gp_report_device(report, report->kernels.items[row].device),
        .lines = gp_report_lines_of(report, row),
        .row = row,
        .device = survey->device,
    };

    if (survey->shaped_ns > 0) {
        subject.shape = &survey->longest_shape;
        subject.longest_blocks = gp_shape_blocks(subject.shape);
        subject.multiprocessors = (uint32_t)gp_shape_multiprocessors(subject.shape, survey->device);
        subject.sm_share = survey->filled_ns / survey->shaped_ns;
    }
    return subject;
}

static bool add_verdict(gpuprof_report *report, gp_subject subject, const gpuprof_report *counted)
{
    size_t row = counted ? gp_report_find_kernel(counted, &report->kernels.items[subject.row]) : 0;
    gp_subject twin;
    gp_text evidence = {0};

    if (counted && row < counted->kernels.count) {
        twin = subject_of(counted, row);
        subject.counted = isnan(gp_subject_value(&twin, "instructions")) ? NULL : &twin;
    }

    gpuprof_verdict verdict = gp_verdict_of(&subject, &evidence);
    verdict.evidence = gp_text_string(&evidence);

    bool added = !evidence.failed && gp_report_keep(report, &verdict.evidence) &&
                 gp_array_push(&report->verdicts, verdict);
    gp_text_clear(&evidence);
    return added;
}

static int compare_hints(const void *left, const void *right)
{
    const gpuprof_hint *a = left;
    const gpuprof_hint *b = right;
    int order = GP_COMPARE(fmax(b->recoverable_ns, -1), fmax(a->recoverable_ns, -1));

    return order ? order : strcmp(a->subject, b->subject);
}

bool gp_report_judge(gpuprof_report *report)
{
    return gp_report_judge_with(report, NULL);
}

bool gp_report_judge_with(gpuprof_report *report, const gpuprof_report *counted)
{
    gp_report_check_percentages(report);
    report->verdicts.count = 0;
    report->hints.count = 0;
    for (size_t i = 0; i < report->source_lines.count; i++)
        report->source_lines.items[i].faults = 0;
    if (report->kernels.count == 0)
        return gp_report_advise(report);

    gp_subject *subjects = calloc(report->kernels.count, sizeof *subjects);
    bool judged = subjects && gp_array_fill(&report->survey.kernels, report->kernels.count);

    for (size_t i = 0; judged && i < report->kernels.count; i++) {
        subjects[i] = subject_of(report, i);
        judged = add_verdict(report, subjects[i], counted);
    }
    judged = judged && gp_hint_at_shapes(report, subjects) && gp_hint_at_gaps(report);
    gp_array_sort(&report->hints, compare_hints);
    free(subjects);
    return judged && gp_report_advise(report);
}
