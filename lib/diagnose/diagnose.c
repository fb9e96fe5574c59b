#include "diagnose/diagnose.h"

#include <stdatomic.h>

#include "diagnose/judge.h"
#include "diagnose/machine/codes.h"

#define EVIDENCE_LABEL "\nEvidence: "
#define FIX_LABEL "\nFix: "

gpuprof_status gp_finding_fail(const gpuprof_finding *finding)
{
    return gp_fail_because(GPUPROF_ERROR_UNAVAILABLE, finding->cause, "%s%s%s%s%s",
                           finding->message, *finding->evidence ? EVIDENCE_LABEL : "",
                           finding->evidence, *finding->fix ? FIX_LABEL : "", finding->fix);
}

/* Ends `text` where `label` starts, and returns what follows the label. */
static const char *split_at(char *text, const char *label)
{
    char *found = strstr(text, label);

    if (!found)
        return "";
    *found = '\0';
    return found + strlen(label);
}

bool gp_findings_add_error(gp_findings *findings)
{
    char *text = strdup(gp_error_message());
    if (!text)
        return false;

    gpuprof_finding finding = {
        .cause = gp_error_cause() ? gp_error_cause() : GPUPROF_CAUSE_CUPTI_FAILED,
        .severity = GPUPROF_SEVERITY_ERROR,
        .message = text,
    };
    finding.fix = split_at(text, FIX_LABEL);
    finding.evidence = split_at(text, EVIDENCE_LABEL);

    bool added = gp_findings_add(findings, &finding);
    free(text);
    return added;
}

static void explain(const gp_cuda_error *error, gp_finding_builder *builder)
{
    gp_evidence evidence;

    gp_finding_builder_clear(builder);
    gp_evidence_gather(&evidence, error);
    gp_judge_cuda_error(error, &evidence, builder);
}

gpuprof_status gp_diagnose_fail(const gp_cuda_error *error)
{
    gp_finding_builder builder = {0};
    gpuprof_finding finding;

    if (error->attempt == GP_ATTEMPT_ALLOCATE)
        return gp_out_of_memory();
    explain(error, &builder);

    /* CUPTI's errors hide a driver that cannot start and a chip that it has dropped. */
    if (builder.cause == GPUPROF_CAUSE_CUPTI_FAILED && !gp_cuda_error_is_of_counters(error) &&
        !gp_driver_is_initialized()) {
        gp_cuda_error of_driver;
        explain(gp_driver_init(&of_driver) ? error : &of_driver, &builder);
    }

    gpuprof_status status = gp_finding_builder_read(&builder, GPUPROF_SEVERITY_ERROR, &finding)
                                ? gp_finding_fail(&finding)
                                : gp_out_of_memory();
    gp_finding_builder_clear(&builder);
    return status;
}

bool gp_diagnose_doubts_driver(void)
{
    if (gp_driver_is_initialized())
        return false;

    gp_install install = gp_evidence_install();
    return gp_judge_doubts(&install);
}

int gp_diagnose_physical_index(int ordinal)
{
    static atomic_bool known[GP_MAX_DEVICES];
    static atomic_int indices[GP_MAX_DEVICES];
    const gp_device *device = gp_device_get(ordinal);

    if (!device)
        return -1;
    if (!known[ordinal]) {
        int index;
        gp_evidence_gpus(device->pci_bus_id, &index);
        indices[ordinal] = index;
        known[ordinal] = true;
    }
    return indices[ordinal];
}

static bool needs_evidence(const gp_observed *observed, const gpuprof_accounting *counts)
{
    bool needs = !counts->measured || observed->error.attempt != GP_ATTEMPT_NONE ||
                 observed->sync_error || observed->criteria->devices.count > 1;

    for (size_t i = 0; i < GP_MAX_FAILED_CALLS; i++)
        needs = needs || observed->incidents.failed[i].count;
    return needs;
}

bool gp_diagnose_capture(const gp_observed *observed, gpuprof_report *report)
{
    gp_evidence evidence = {0};
    gp_cuda_error error = {.device = -1};

    if (needs_evidence(observed, &report->accounting))
        gp_evidence_gather(&evidence, observed->error.attempt ? &observed->error : &error);
    return gp_judge_capture(observed, &evidence, report);
}
