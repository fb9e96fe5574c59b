#include "diagnose/capture/capture_check.h"

#include "diagnose/machine/rules.h"

void gp_capture_check_file(gp_capture_check *check, gpuprof_cause cause, gpuprof_severity severity)
{
    check->builder.cause = cause;
    if (!gp_finding_builder_file(&check->builder,
                                 check->is_provisional ? GPUPROF_SEVERITY_INFO : severity,
                                 &check->report->findings))
        check->out_of_memory = true;
}

gpuprof_severity gp_capture_check_harm(const gp_capture_check *check)
{
    return check->counts->measured ? GPUPROF_SEVERITY_WARNING : GPUPROF_SEVERITY_ERROR;
}

static void check_metrics(gp_capture_check *check)
{
    const gp_observed *observed = check->observed;
    gp_finding_builder *builder = &check->builder;

    if (observed->metric_cause == GPUPROF_CAUSE_REPLAY_UNSAFE) {
        gp_say(&builder->message,
               "The metrics need several passes, which this capture cannot make.");
        gp_say(&builder->fix,
               "Use mode=\"exact\" with replay=\"steps\" or replay=\"kernel\", or ask "
               "for metrics that fit in one pass, as \"overview\" does.");
    } else {
        gp_say(&builder->message, "A metric is not available for this GPU, CUPTI or mode.");
        gp_say(&builder->fix, "Correct or drop it. `gpuprof metrics` lists those of this GPU.");
    }
    gp_text_add(&builder->message, observed->fell_back ? GP_FELL_BACK : "");
    gp_say(&builder->evidence, "%s", observed->metric_error);
    gp_capture_check_file(
        check, observed->metric_cause ? observed->metric_cause : GPUPROF_CAUSE_UNKNOWN_METRIC,
        GPUPROF_SEVERITY_ERROR);
}

/* In the context of a kernel that crashed, CUPTI fails too, and does not know why. */
static bool follows_from_crash(const gp_observed *observed)
{
    const gp_cuda_error *error = &observed->error;
    bool crashed = gp_cuda_error_is_crash(observed->sync_error);

    for (size_t i = 0; i < GP_MAX_FAILED_CALLS; i++)
        crashed = crashed || gp_cuda_error_is_crash(observed->incidents.failed[i].code);
    return crashed && (error->attempt == GP_ATTEMPT_USE_DRIVER || error->code == GP_CUPTI_UNKNOWN);
}

static void check_fault(gp_capture_check *check)
{
    const gp_observed *observed = check->observed;
    bool fell_back = observed->fell_back && !observed->metric_error;

    gp_judge_cuda_error(&observed->error, check->evidence, &check->builder);
    gp_text_add(&check->builder.message, fell_back ? GP_FELL_BACK : "");
    gp_capture_check_file(check, check->builder.cause,
                          fell_back ? GPUPROF_SEVERITY_ERROR : gp_capture_check_harm(check));
}

static void check_pending(gp_capture_check *check)
{
    gp_finding_builder *builder = &check->builder;

    gp_say(&builder->message, "This snapshot lacks at least %s from before it was taken.",
           gp_counted(check->observed->pending_work, "launch or copy", "launches or copies").text);
    gp_say(&builder->evidence, "Work is reported once its records and counters have arrived. CUPTI "
                               "holds back a thread's records while any of its work runs.");
    gp_say(&builder->fix, "Take another snapshot later, or stop the capture: the final report "
                          "accounts for all. To wait longer for "
                          "running work, raise max_wait.");
    gp_capture_check_file(check, GPUPROF_CAUSE_DEVICE_BUSY,
                          check->counts->measured ? GPUPROF_SEVERITY_INFO
                                                  : GPUPROF_SEVERITY_WARNING);
}

/* A part of a capture says nothing about its filters, or about why it is empty as a whole. */
static void check_part(gp_capture_check *check)
{
    gp_finding_builder *builder = &check->builder;

    if (check->counts->measured || check->counts->lost || check->counts->failed)
        return;
    gp_say(&builder->message, "No selected kernel ran since the last snapshot.");
    gp_say(&builder->evidence, "This report covers only that time, in which there %s %s.",
           check->counts->seen == 1 ? "was" : "were", gp_launches(check->counts->seen).text);
    gp_say(&builder->fix, "A plain snapshot covers the whole capture so far.");
    gp_capture_check_file(check, GPUPROF_CAUSE_NO_LAUNCHES, GPUPROF_SEVERITY_INFO);
}

/* What is absent from a snapshot may yet come, so the reason for that is no error. */
static void explain_absence(gp_capture_check *check, void (*explain)(gp_capture_check *))
{
    if (check->observed->pending_work || check->observed->is_since_snapshot)
        return;
    check->is_provisional = check->observed->is_snapshot;
    explain(check);
    check->is_provisional = false;
}

/* The last resort, so that no report is empty without a word. */
static void check_unexplained(gp_capture_check *check)
{
    gp_finding_builder *builder = &check->builder;

    gp_say(&builder->message, "0 of %s were measured.", gp_launches(check->counts->seen).text);
    gp_say(&builder->evidence, "The report's accounting shows where they went.");
    gp_say(&builder->fix, "Run `gpuprof doctor`, and try again without filters.");
    gp_capture_check_file(check, GPUPROF_CAUSE_RECORDS_LOST, GPUPROF_SEVERITY_ERROR);
}

bool gp_judge_capture(const gp_observed *observed, const gp_evidence *evidence,
                      gpuprof_report *report)
{
    gp_capture_check check = {
        .observed = observed,
        .evidence = evidence,
        .counts = &report->accounting,
        .report = report,
    };

    if (observed->metric_error)
        check_metrics(&check);
    if (observed->error.attempt != GP_ATTEMPT_NONE && !follows_from_crash(observed))
        check_fault(&check);
    gp_check_failures(&check);
    if (observed->pending_work)
        check_pending(&check);
    else if (observed->is_since_snapshot)
        check_part(&check);
    explain_absence(&check, gp_check_no_launches);
    gp_check_losses(&check);
    gp_check_sampling(&check);
    gp_check_source(&check);
    explain_absence(&check, gp_check_filters);
    gp_check_unseen(&check);
    if (!report->accounting.measured && !report->findings.rows.count)
        check_unexplained(&check);
    gp_check_untraced_transfers(&check);
    gp_check_graph_gaps(&check);
    gp_check_graph_nodes(&check);
    gp_check_origins(&check);
    gp_check_interference(&check);
    return !check.out_of_memory;
}
