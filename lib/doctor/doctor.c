#include "doctor/doctor.h"

#include <stdio.h>

#include "base/spelling.h"
#include "cuda/probe.h"
#include "diagnose/diagnose.h"
#include "diagnose/judge.h"
#include "diagnose/machine/codes.h"
#include "session/profiler.h"

/* Every chip counts this metric in one pass, and every kernel makes it more than 0. */
#define PROBE_METRIC "instructions"

typedef struct mode {
    const char *name;
    const char *metric;        /* NULL if it gives PC samples instead */
    gpuprof_severity severity; /* of the finding when the mode fails */
} mode;

static const mode trace = {"trace", "duration_ns", GPUPROF_SEVERITY_ERROR};
static const mode exact = {"exact", PROBE_METRIC, GPUPROF_SEVERITY_ERROR};
static const mode sampled = {"sampled", PROBE_METRIC, GPUPROF_SEVERITY_WARNING};
static const mode source = {"source", NULL, GPUPROF_SEVERITY_WARNING};

typedef struct visit {
    gpuprof_diagnosis *diagnosis;
    bool out_of_memory;
} visit;

static const char *keep(visit *self, const char *string)
{
    const char *kept = gp_strings_intern(&self->diagnosis->strings, string ? string : "");

    self->out_of_memory |= !kept;
    return kept;
}

/* Adds a finding, unless another mode or device has already given the same one. */
static gpuprof_cause record(visit *self, gpuprof_finding finding, gpuprof_severity severity)
{
    gp_findings *findings = &self->diagnosis->findings;
    size_t length = strlen(finding.message);

    length -= gp_ends_with(finding.message, GP_FELL_BACK) ? strlen(GP_FELL_BACK) : 0;
    for (size_t i = 0; i < findings->rows.count; i++) {
        const gpuprof_finding *known = &findings->rows.items[i];
        if (known->severity >= severity && strncmp(known->message, finding.message, length) == 0)
            return finding.cause;
    }

    char *message = strndup(finding.message, length);
    finding.message = message;
    finding.severity = severity;
    self->out_of_memory |= !message || !gp_findings_add(findings, &finding);
    free(message);
    return finding.cause;
}

static gpuprof_cause record_error(visit *self, gpuprof_status status, gpuprof_severity severity)
{
    gpuprof_cause cause = GPUPROF_CAUSE_CUPTI_FAILED;
    gp_findings error = {0};

    if (status == GPUPROF_ERROR_OUT_OF_MEMORY || !gp_findings_add_error(&error))
        self->out_of_memory = true;
    else
        cause = record(self, error.rows.items[0], severity);
    gp_findings_clear(&error);
    return cause;
}

static gpuprof_cause record_cuda_error(visit *self, const gp_cuda_error *error)
{
    return record_error(self, gp_diagnose_fail(error), GPUPROF_SEVERITY_ERROR);
}

/* The filters keep launches of the program's other threads out of the capture. */
static gpuprof_status configure(gpuprof_profiler *profiler, const mode *tried, int ordinal)
{
    char device[16];
    const char *const options[][2] = {{"mode", tried->name},
                                      {"metrics", tried->metric ? tried->metric : ""},
                                      {"devices", device},
                                      {"kernels", GP_PROBE_KERNEL}};
    gpuprof_status status = GPUPROF_OK;

    snprintf(device, sizeof device, "%d", ordinal);
    for (size_t i = 0; status == GPUPROF_OK && i < GP_COUNT_OF(options); i++)
        status = gp_profiler_set(profiler, options[i][0], options[i][1]);
    return status;
}

static gpuprof_status capture(const gp_probe *probe, const mode *tried, int ordinal,
                              gpuprof_report **report)
{
    gpuprof_profiler *profiler;
    gp_cuda_error error;

    gpuprof_status status = gp_profiler_new(&profiler);
    if (status != GPUPROF_OK)
        return status;

    status = configure(profiler, tried, ordinal);
    if (status == GPUPROF_OK)
        status = gp_profiler_start(profiler);
    if (status == GPUPROF_OK) {
        bool ran = gp_probe_run(probe, &error);
        status = gp_profiler_stop(profiler, report);
        if (status == GPUPROF_OK && !ran && !(*report)->findings.rows.count)
            status = gp_diagnose_fail(&error);
    }
    gp_profiler_free(profiler);
    return status;
}

static bool has_result(const gpuprof_report *report, const mode *tried)
{
    if (!tried->metric)
        return gp_report_samples_of(report, gp_report_lines_of(report, 0)) > 0;

    size_t column = gp_report_column(report, tried->metric);
    return report->kernels.count && column < report->metrics.count &&
           gp_report_row(report, &report->kernel_values, 0)[column].value > 0;
}

static gpuprof_cause read_report(visit *self, const gpuprof_report *report, const mode *tried)
{
    if (has_result(report, tried))
        return GPUPROF_CAUSE_NONE;
    if (report->findings.rows.count)
        return record(self, report->findings.rows.items[0], tried->severity);

    char evidence[96];
    snprintf(evidence, sizeof evidence, "In %s mode, %s is missing or 0.", tried->name,
             tried->metric ? tried->metric : "the number of samples");
    return record(self,
                  (gpuprof_finding){
                      .cause = GPUPROF_CAUSE_CUPTI_FAILED,
                      .message = "CUPTI reported no error, but measured nothing.",
                      .evidence = evidence,
                      .fix = "Try the CUPTI that matches the driver, and look for NVRM lines in "
                             "`dmesg`.",
                  },
                  tried->severity);
}

static gpuprof_cause try_mode(visit *self, const gp_probe *probe, const mode *tried, int ordinal)
{
    gpuprof_report *report = NULL;
    gpuprof_status status = capture(probe, tried, ordinal, &report);
    gpuprof_cause cause = status == GPUPROF_OK ? read_report(self, report, tried)
                                               : record_error(self, status, tried->severity);

    gp_report_free(report);
    return cause;
}

/* With a probe of its own: a module that the counters have met may give no PC samples. */
static gpuprof_cause try_source_mode(visit *self, int ordinal)
{
    gp_probe probe;
    gp_cuda_error error;

    if (!gp_probe_open(&probe, ordinal, &error))
        return record_cuda_error(self, &error);

    gpuprof_cause cause = try_mode(self, &probe, &source, ordinal);
    gp_probe_close(&probe);
    return cause;
}

static void examine_device(visit *self, const gp_device *device, gpuprof_checkup *checkup)
{
    int ordinal = device->ordinal;
    gp_probe probe;
    gp_cuda_error error;

    *checkup = (gpuprof_checkup){
        .size = sizeof *checkup,
        .name = keep(self, device->name),
        .uuid = keep(self, device->uuid),
        .ordinal = ordinal,
        .physical_index = gp_diagnose_physical_index(ordinal),
    };
    if (gp_probe_open(&probe, ordinal, &error)) {
        checkup->trace_cause = try_mode(self, &probe, &trace, ordinal);
        checkup->exact_cause = try_mode(self, &probe, &exact, ordinal);
        checkup->sampled_cause = try_mode(self, &probe, &sampled, ordinal);
        gp_probe_close(&probe);
        checkup->source_cause = try_source_mode(self, ordinal);
    } else {
        checkup->trace_cause = record_cuda_error(self, &error);
        checkup->exact_cause = checkup->sampled_cause = checkup->source_cause =
            checkup->trace_cause;
    }
    checkup->chip = keep(self, gp_device_chip(ordinal, &error));
}

static void examine_machine(visit *self)
{
    gp_cuda_error error;

    if (!gp_driver_init(&error)) {
        record_cuda_error(self, &error);
    } else if (!gp_device_get(0)) {
        record_cuda_error(self, &(gp_cuda_error){.attempt = GP_ATTEMPT_USE_DRIVER,
                                                 .call = "cuDeviceGet",
                                                 .code = GP_CUDA_INVALID_DEVICE,
                                                 .device = -1});
    }
    /* Without a driver, the newest CUPTI is there but cannot be loaded. */
    if (!gp_cupti_load(&error) && gp_driver_library().version)
        record_cuda_error(self, &error);

    const gp_device *device;
    for (int ordinal = 0; !self->out_of_memory && (device = gp_device_get(ordinal)); ordinal++) {
        gpuprof_checkup *checkup = gp_array_extend(&self->diagnosis->checkups, 1);
        if (checkup)
            examine_device(self, device, checkup);
        self->out_of_memory |= !checkup;
    }
}

static gpuprof_installation describe_installation(visit *self)
{
    gp_install install = gp_evidence_install();
    gp_library cupti = gp_cupti_library();

    return (gpuprof_installation){
        .size = sizeof(gpuprof_installation),
        .library_version = GP_VERSION,
        .driver_path = keep(self, install.driver.path),
        .driver_version = keep(self, gp_version(install.driver.version).text),
        .driver_release = keep(self, install.module_release),
        .cupti_path = keep(self, cupti.path),
        .cupti_version = keep(self, gp_version(cupti.version).text),
    };
}

gpuprof_status gp_doctor(gpuprof_diagnosis **diagnosis)
{
    *diagnosis = NULL;
    if (gp_profiler_any_running())
        return gp_fail(GPUPROF_ERROR_INVALID_STATE,
                       "The doctor cannot run during a capture. Stop the profiler first.");

    visit self = {.diagnosis = calloc(1, sizeof *self.diagnosis)};
    if (!self.diagnosis)
        return gp_out_of_memory();

    examine_machine(&self);
    self.diagnosis->installation = describe_installation(&self);
    if (self.out_of_memory) {
        gp_diagnosis_free(self.diagnosis);
        return gp_out_of_memory();
    }
    *diagnosis = self.diagnosis;
    return GPUPROF_OK;
}

void gp_diagnosis_free(gpuprof_diagnosis *diagnosis)
{
    if (!diagnosis)
        return;
    gp_strings_clear(&diagnosis->strings);
    gp_array_clear(&diagnosis->checkups);
    gp_findings_clear(&diagnosis->findings);
    free(diagnosis);
}
