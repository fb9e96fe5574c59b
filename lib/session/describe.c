#include "session/describe.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "diagnose/diagnose.h"
#include "diagnose/finding_builder.h"
#include "origins/store.h"
#include "ranges/nvtx_switch.h"
#include "ranges/range_findings.h"

static bool keep_version(gpuprof_report *report, const char **field, int version)
{
    *field = gp_strings_intern(&report->strings, gp_version(version).text);
    return *field != NULL;
}

static bool add_header(const gp_circumstances *self, const gp_slice *slice, gpuprof_report *report)
{
    const gp_capture_spec *spec = self->spec;

    report->capture = (gpuprof_capture){
        .size = sizeof report->capture,
        .mode = spec->is_off ? "off" : self->mode->name,
        .cache = self->outcome.has_evicted && !self->outcome.has_failed_to_evict ? "cold" : "warm",
        .host = spec->job.host,
        .library_version = GP_VERSION,
        .start_unix_ns = gp_clock_read(CLOCK_REALTIME) - (gp_clock_now() - slice->start_ns),
        .duration_ns = slice->end_ns - slice->start_ns,
        .wall_ns = report->capture.wall_ns,
        .busy_ns = report->capture.busy_ns,
        .passes = self->mode->counters == GP_NO_COUNTERS ? 0 : gp_resources_passes(spec->resources),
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

static bool add_counters(gpuprof_report *report, const gp_plan *plan, size_t column, int device)
{
    gp_words names = {0};
    gp_text list = {.failed = !gp_plan_list_column(plan, column, &names)};

    for (size_t i = 0; i < names.count; i++) {
        gp_text_separate(&list, " ");
        gp_text_add(&list, names.items[i]);
    }

    gp_metric_counters row = {report->metrics.items[column].name, gp_text_string(&list), device};
    bool added = !list.failed && (!names.count || (gp_report_keep(report, &row.names) &&
                                                   gp_array_push(&report->counters, row)));
    gp_words_clear(&names);
    gp_text_clear(&list);
    return added;
}

/* A device's plan is complete once it has its number of passes. */
static bool add_plans(gpuprof_report *report, const gp_resources *resources)
{
    for (int device = 0; report->capture.passes && device < GP_MAX_DEVICES; device++) {
        const gp_device_resources *own = &resources->devices[device];

        for (size_t column = 0; own->passes && column < report->metrics.count; column++)
            if (!add_counters(report, own->plan, column, device))
                return false;
    }
    return true;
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

static void find_longest_launch(const gpuprof_report *report, gp_observed *observed)
{
    for (size_t row = 0; row < report->kernels.count; row++) {
        if (report->survey.kernels.items[row].longest_ns > observed->longest_counted_ns) {
            observed->longest_counted = report->kernels.items[row].name;
            observed->longest_counted_ns = report->survey.kernels.items[row].longest_ns;
        }
    }
}

static gp_observed observe(const gp_circumstances *self, const gp_slice *slice)
{
    const gp_settings *settings = &self->spec->settings;
    const gp_refusal *refusal = self->outcome.refusal;
    gp_observed observed = {
        .criteria = &settings->criteria,
        .incidents = slice->incidents,
        .symbols = slice->legend.symbols.items,
        .symbol_count = slice->legend.symbols.count,
        .ranges = slice->legend.ranges.items,
        .range_count = slice->legend.ranges.count,
        .error = self->first_error,
        .fell_back = self->mode != settings->mode,
        .metric_cause = refusal ? refusal->metric_cause : GPUPROF_CAUSE_NONE,
        .metric_error = refusal && refusal->metric_cause ? refusal->metric_error : NULL,
        .sync_error = self->sync_error,
        .pending_work = self->outcome.pending_work,
        .is_snapshot = self->is_snapshot,
        .is_since_snapshot = self->is_since_snapshot,
        .sampling = self->outcome.sampling,
        .samples_pcs = self->mode->samples_pcs,
        .counts_source = settings->source_counts,
        .is_cupti_stale = self->spec->is_cupti_stale,
        .thread_scope = settings->thread_scope,
        .nvtx = gp_nvtx_current_state(),
        .wants_origins = settings->origins != GP_ORIGINS_OFF,
        .late_busy_ns = slice->timeline.late_ns,
        .forks = self->forks,
        .child = self->child,
    };

    for (gp_origin_obstacle each = 0; observed.wants_origins && each < GP_ORIGIN_OBSTACLES;
         each++) {
        if (each != GP_OBSTACLE_TORCH || settings->origins == GP_ORIGINS_SHAPES)
            observed.origin_obstacles[each] = gp_store_obstacle(each);
    }
    memcpy(observed.device_launches, slice->device_launches, sizeof observed.device_launches);
    return observed;
}

static bool add_findings(const gp_circumstances *self, const gp_slice *slice,
                         gpuprof_report *report)
{
    gp_observed observed = observe(self, slice);
    uint64_t *by_symbol = calloc(observed.symbol_count + 1, sizeof *by_symbol);
    uint64_t *by_range = calloc(observed.range_count + 1, sizeof *by_range);
    bool added = by_symbol && by_range;

    for (size_t id = 0; added && id < slice->symbol_launches.count; id++)
        by_symbol[id] = slice->symbol_launches.items[id];
    for (size_t origin = 0; added && origin < slice->origin_launches.count; origin++) {
        uint32_t range = slice->legend.origins.items[origin].range;
        by_range[GP_MIN(range, observed.range_count)] += slice->origin_launches.items[origin];
    }
    observed.symbol_launches = by_symbol;
    observed.range_launches = by_range;
    if (self->mode->serialises)
        find_longest_launch(report, &observed);

    added = added && gp_diagnose_capture(&observed, report) &&
            gp_range_findings_add(report, slice->ranges_overlapped);
    free(by_symbol);
    free(by_range);
    return added;
}

bool gp_describe_capture(const gp_circumstances *circumstances, const gp_slice *slice,
                         gpuprof_report *report)
{
    const gp_capture_spec *spec = circumstances->spec;

    if (!add_header(circumstances, slice, report) || !gp_options_record(spec->options, report) ||
        !add_devices(report, spec->resources) || !add_plans(report, spec->resources) ||
        !gp_resources_drop_foreign_metrics(spec->resources, report))
        return false;
    if (spec->obstacle)
        return gp_findings_add(&report->findings, spec->obstacle);
    return spec->is_off ? explain_off(report, &spec->job, &spec->settings.ranks)
                        : add_findings(circumstances, slice, report);
}
