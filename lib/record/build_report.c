#include "record/build_report.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "diagnose/diagnose.h"
#include "ranges/nvtx_switch.h"
#include "ranges/range_findings.h"
#include "record/tables.h"

static bool keep_version(gpuprof_report *report, const char **field, int version)
{
    char text[24] = "";

    if (version)
        snprintf(text, sizeof text, "%d.%d", version / 1000, version % 1000 / 10);
    *field = gp_strings_intern(&report->strings, text);
    return *field != NULL;
}

static bool add_capture(gp_recorder *recorder, const gp_outcome *outcome)
{
    static const char *const modes[] = {
        [GP_MODE_TRACE] = "trace", [GP_MODE_EXACT] = "exact", [GP_MODE_SAMPLED] = "sampled"};
    const gp_capture_spec *spec = outcome->spec;
    gp_mode mode = recorder->observed.fell_back ? GP_MODE_TRACE : spec->resources->mode;
    gpuprof_report *report = recorder->report;
    uint64_t start_ns = recorder->ranges.start_ns;

    report->capture = (gpuprof_capture){
        .size = sizeof report->capture,
        .mode = spec->is_off ? "off" : modes[mode],
        .cache = outcome->cold ? "cold" : "warm",
        .host = spec->job.host,
        .library_version = GP_VERSION,
        .start_unix_ns = gp_clock_read(CLOCK_REALTIME) - (gp_clock_now() - start_ns),
        .duration_ns = GP_MAX(outcome->end_ns, start_ns) - start_ns,
        .passes = mode == GP_MODE_TRACE || spec->is_off ? 0 : gp_resources_passes(spec->resources),
        .pid = getpid(),
        .rank = spec->is_off ? spec->job.rank : gp_job_detect().rank,
    };
    return gp_report_keep(report, &report->capture.host) &&
           keep_version(report, &report->capture.driver_version, gp_driver_library().version) &&
           keep_version(report, &report->capture.cupti_version, gp_cupti_library().version);
}

static bool add_device(gpuprof_report *report, const gp_device *device, const char *chip)
{
    gpuprof_device row = {
        .size = sizeof row,
        .name = device->name,
        .chip = chip ? chip : "",
        .uuid = device->uuid,
        .ordinal = device->ordinal,
        .physical_index = gp_diagnose_physical_index(device->ordinal),
        .compute_major = (uint32_t)device->compute_major,
        .compute_minor = (uint32_t)device->compute_minor,
        .multiprocessors = (uint32_t)device->multiprocessors,
        .l2_bytes = (uint32_t)device->l2_bytes,
    };

    return gp_report_keep(report, &row.chip) && gp_array_push(&report->devices, row);
}

static bool add_devices(gpuprof_report *report, const gp_resources *resources)
{
    for (int ordinal = 0, count = gp_device_count(); ordinal < count; ordinal++) {
        const gp_device *device = gp_device_get(ordinal);
        if (device && !add_device(report, device, resources->devices[ordinal].chip))
            return false;
    }
    return true;
}

static bool explain_off(gpuprof_report *report, const gp_job *job, const gp_words *ranks)
{
    bool has_listed_rank = gp_job_may_have(job, ranks);
    const char *aside = has_listed_rank ? "" : ", and its job has none of those listed";
    char evidence[128];

    if (job->lowest_rank < job->highest_rank)
        snprintf(evidence, sizeof evidence, "This process is rank %d or a later one%s.",
                 job->lowest_rank, aside);
    else
        snprintf(evidence, sizeof evidence, "This process is rank %d%s.", job->lowest_rank,
                 job->rank < 0 ? ", since no launcher has given it another" : aside);
    return gp_findings_add(
        &report->findings,
        &(gpuprof_finding){
            .cause = GPUPROF_CAUSE_RANK_FILTER,
            .severity = has_listed_rank ? GPUPROF_SEVERITY_INFO : GPUPROF_SEVERITY_ERROR,
            .message = "The option ranks leaves this process out, so it captured nothing.",
            .evidence = evidence,
            .fix = "Read the report of a rank that is listed, or add this one to ranks.",
        });
}

static bool add_findings(gp_recorder *recorder)
{
    gp_observed *observed = &recorder->observed;

    observed->criteria = &recorder->settings->criteria;
    observed->symbols = &recorder->symbols;
    observed->ranges = &recorder->ranges.tree;
    observed->range_launches = recorder->range_seen.items;
    observed->dropped_ranges += recorder->ranges.dropped;
    observed->thread_scope = recorder->settings->thread_scope;
    observed->nvtx = gp_nvtx_current_state();
    return gp_diagnose_capture(observed, recorder->report) &&
           gp_range_findings_add(recorder->report, &recorder->ranges);
}

bool gp_build_report(gp_recorder *recorder, const gp_outcome *outcome)
{
    const gp_capture_spec *spec = outcome->spec;
    gpuprof_report *report = recorder->report;

    if (!add_capture(recorder, outcome) || !gp_options_record(spec->options, report) ||
        !add_devices(report, spec->resources) || !gp_tables_write(recorder) ||
        !gp_report_judge(report))
        return false;
    if (spec->obstacle)
        return gp_findings_add(&report->findings, spec->obstacle);
    return spec->is_off ? explain_off(report, &spec->job, &spec->settings.ranks)
                        : add_findings(recorder);
}
