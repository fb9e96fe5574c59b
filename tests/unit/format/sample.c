#include "sample.h"

#include "../check.h"
#include "analysis/advice/advice.h"
#include "base/text.h"
#include "base/words.h"
#include "format/save.h"
#include "model/launch_totals.h"

static const char *keep(gpuprof_report *report, const char *string)
{
    REQUIRE(gp_report_keep(report, &string));
    return string;
}

static gp_value *add_values(const gpuprof_report *report, gp_values *values, double duration_ns)
{
    gp_value *row = gp_array_extend(values, report->metrics.count);

    REQUIRE(row);
    for (size_t i = 0; i < report->metrics.count; i++)
        row[i] = gp_value_of(i == GP_DURATION ? duration_ns : 1, GPUPROF_QUALITY_EXACT);
    return row;
}

gpuprof_report *sample_empty(const char *metrics)
{
    gpuprof_report *report = gp_report_new();
    gp_words words = {0};

    REQUIRE(report && gp_words_add(&words, "duration_ns:ns") &&
            gp_words_split(&words, metrics, " "));
    for (size_t i = 0; i < words.count; i++) {
        char *unit = words.items[i];
        const char *name = keep(report, strsep(&unit, ":"));
        gpuprof_metric metric = {sizeof metric, name, keep(report, unit), "What it is", 0, 0};
        REQUIRE(gp_array_push(&report->metrics, metric));
    }
    gp_words_clear(&words);

    report->capture = (gpuprof_capture){sizeof(gpuprof_capture),
                                        "exact",
                                        "warm",
                                        "node1",
                                        "1.0.0",
                                        "13.0",
                                        "13.0",
                                        1766657264123456789U,
                                        1234567890,
                                        1,
                                        4242,
                                        -1,
                                        0,
                                        -1,
                                        -1};
    report->accounting.size = sizeof report->accounting;
    gpuprof_device device = {sizeof device, "Test GPU", "GH100", "GPU-1234", 0, 3, 9, 0,
                             132,           1 << 20};
    REQUIRE(gp_array_push(&report->devices, device));
    add_values(report, &report->total_values, 0);
    return report;
}

gp_value *sample_add_kernel(gpuprof_report *report, const char *name, const char *demangled,
                            double duration_ns)
{
    gpuprof_kernel kernel = {
        sizeof kernel, keep(report, name), keep(report, demangled), "_Z", 2, 0, 0};
    gpuprof_verdict verdict = {sizeof verdict, (double)NAN, (double)NAN, "", 0, 0};

    REQUIRE(gp_array_push(&report->kernels, kernel) && gp_array_push(&report->verdicts, verdict));
    report->accounting.seen += kernel.launches;
    report->accounting.measured += kernel.launches;
    report->total_values.items[GP_DURATION].value += duration_ns;
    return add_values(report, &report->kernel_values, duration_ns);
}

gp_value *sample_add_range(gpuprof_report *report, const char *name, int64_t parent,
                           double duration_ns)
{
    gp_text path = {0};

    if (parent >= 0)
        gp_text_printf(&path, "%s/", report->ranges.items[parent].path);
    gp_text_add(&path, name);
    gpuprof_range range = {
        sizeof range, keep(report, name), keep(report, gp_text_string(&path)), 1, 2, parent};
    gp_text_clear(&path);
    REQUIRE(gp_array_push(&report->ranges, range));
    return add_values(report, &report->range_values, duration_ns);
}

static void add_summaries(gpuprof_report *report)
{
    gp_value *scale = sample_add_kernel(report, "scale", "void scale<float>(float*)", 3e6);
    scale[1].value = 1073741824;
    scale[2] = (gp_value){0.1 + 0.2, 0.25F, 0.1F, NAN, GPUPROF_QUALITY_ESTIMATED, 0, false};
    report->verdicts.items[0] = (gpuprof_verdict){
        sizeof(gpuprof_verdict), 92.5, 1e5, "DRAM is at 92% of its peak.", GPUPROF_BOUND_DRAM, 0};

    gp_value *gather = sample_add_kernel(report, "gather", "gather(int*)", 1e6);
    gather[1] = gp_value_missing(GPUPROF_REASON_LOST);
    gather[2] = (gp_value){40, NAN, NAN, NAN, GPUPROF_QUALITY_INFLATED, GPUPROF_REASON_LOST, true};
    report->verdicts.items[1] = (gpuprof_verdict){
        .size = sizeof(gpuprof_verdict),
        .roof_percent = 20,
        .recoverable_ns = 7.5e5,
        .evidence = "No unit is busy.",
        .bound = GPUPROF_BOUND_LATENCY,
        .faults = 1 << GPUPROF_FAULT_UNCOALESCED | 1 << GPUPROF_FAULT_SPILLS,
    };

    sample_add_range(report, "step", -1, 4e6);
    sample_add_range(report, "forward", 0, 3e6);
    report->accounting.seen += 1200;
    report->accounting.rejected_by_kernel = 1200;

    gpuprof_finding finding = {sizeof finding,           GPUPROF_CAUSE_RECORDS_LOST,
                               GPUPROF_SEVERITY_WARNING, "One was lost.",
                               "A buffer was full.",     "Capture less."};
    gpuprof_hint hint = {sizeof hint, "idle_gaps", "step", "The GPU was idle for half.", 2e6};
    gpuprof_setting setting = {sizeof setting, "kernels", "regex:\\d\"x"};
    REQUIRE(gp_findings_add(&report->findings, &finding) && gp_array_push(&report->hints, hint) &&
            gp_array_push(&report->settings, setting));
}

static uint32_t origin_in(gpuprof_report *report, uint32_t range)
{
    uint32_t origin;

    REQUIRE(gp_origins_intern(&report->origins, &(gp_origin){range, GP_NO_PATH}, &origin));
    return origin;
}

gpuprof_report *sample_report(size_t launches)
{
    gpuprof_report *report = sample_empty("dram_read_bytes:byte achieved_occupancy:%");

    add_summaries(report);
    for (size_t i = 0; i < launches; i++) {
        gp_record launch = {
            .start_ns = 1001 + 2000 * i,
            .order = i,
            .shape = gp_shapes_intern(
                &report->shapes,
                &(gp_shape){{4096, 2, 1}, {256, 1, 1}, i == 1 ? -1 : 32, i == 1 ? -1 : 1024, 0}),
            .kernel = i % 2,
            .origin = i == 3 ? GP_NO_ORIGIN : origin_in(report, 1),
            .stream = 7,
            .graph = i == 2 ? 5 : 0,
        };
        REQUIRE(gp_array_push(&report->launches, launch));
        gp_value *values = add_values(report, &report->launch_values, 1500);
        values[2].value = 100 / ((double)i + 3);
        if (i == 1)
            values[0] = values[1] = gp_value_missing(GPUPROF_REASON_LOST);
    }

    gp_record copy = {.start_ns = 10,
                      .duration_ns = 900,
                      .origin = origin_in(report, 0),
                      .stream = 8,
                      .kind = GP_RECORD_TRANSFER,
                      .bytes = 1 << 20,
                      .transfer_kind = GP_TRANSFER_HOST_TO_DEVICE};
    gp_span pushed = {0, 9000, 0, 4242};
    gp_span started = {500, 7000, 1, 0};
    gp_track track = {"dram_read_bytes", "byte/s", 0, {0}};
    REQUIRE(gp_array_push(&track.points, (gp_point){0, 1.5e12}) &&
            gp_array_push(&track.points, (gp_point){10000, (double)NAN}));
    REQUIRE(gp_array_push(&report->transfers, copy) && gp_array_push(&report->spans, pushed) &&
            gp_array_push(&report->spans, started) && gp_array_push(&report->tracks, track));
    REQUIRE(gp_report_sum_transfers(report) && gp_report_sum_launches(report));
    REQUIRE(gp_transfer_sums_add(&report->transfer_sums, gp_transfer_sum_of(&copy)) &&
            gp_report_advise(report));
    return report;
}

/* Gives the number of the origin, which is in the range step/forward. */
static uint32_t add_origin(gpuprof_report *report, const char *path)
{
    const char *file = keep(report, path);
    const char *slash = strrchr(path, '/');
    gp_text location = {0};
    uint32_t origin;

    gp_text_printf(&location, "%s:16", slash ? slash + 1 : path);
    gpuprof_frame outer = {sizeof outer, file, "<module>", 40, .caller = -1};
    gpuprof_frame inner = {sizeof inner, file, "train", 16, .caller = 0};
    gpuprof_origin call_path = {.size = sizeof call_path,
                                .location = keep(report, gp_text_string(&location)),
                                .file = file,
                                .function = "train",
                                .line = 16,
                                .op = "aten::mm",
                                .backward = "MmBackward0",
                                .module = "layers.3.mlp",
                                .shapes = "[[8, 768], [768, 64]]",
                                .stack = 1};
    gp_text_clear(&location);
    REQUIRE(gp_array_push(&report->frames, outer) && gp_array_push(&report->frames, inner) &&
            gp_array_push(&report->call_paths, call_path) &&
            gp_origins_intern(&report->origins, &(gp_origin){1, 0}, &origin));
    return origin;
}

static void add_idle_time(gpuprof_report *report, uint32_t origin)
{
    gpuprof_device_time time = {sizeof time, .busy_ns = 4000000};
    gpuprof_idle waiting = {sizeof waiting, "sync",     "The host waits.", 5000000, 1,
                            5500000,        .origin = 0};
    gpuprof_idle ours = {sizeof ours, "profiler", "It is ours.", 1000000, 2, .origin = -1};
    gp_record call = {.start_ns = 7200,
                      .duration_ns = 1500,
                      .thread = 4242,
                      .origin = origin,
                      .kind = GP_RECORD_HOST_CALL,
                      .name = "cuStreamSynchronize",
                      .call_kind = GP_IDLE_SYNC};

    report->capture.wall_ns = 10000000;
    report->capture.busy_ns = 4000000;
    REQUIRE(gp_array_push(&report->device_times, time) && gp_array_push(&report->idle, waiting) &&
            gp_array_push(&report->idle, ours) && gp_array_push(&report->calls, call));
}

gpuprof_report *sample_traced_report(size_t launches, const char *path)
{
    gpuprof_report *report = sample_report(launches);
    uint32_t origin = add_origin(report, path);
    gp_launch_total total = {2, 0, origin, {4096, 2, 1}, {256, 1, 1}, .multiprocessors = 16};

    report->capture.mode = "trace";
    for (size_t i = 0; i < launches; i++) {
        gp_record *launch = &report->launches.items[i];

        launch->issue_ns = i == 3 ? GP_NO_TIME : launch->start_ns - 400;
        launch->thread = i == 3 ? 0 : 4242;
        launch->origin = i == 3 ? GP_NO_ORIGIN : origin;
    }
    report->transfers.items[0].issue_ns = 5;
    report->transfers.items[0].thread = 4242;
    report->transfers.items[0].pageable = 1;
    report->launch_totals.count = report->launch_total_values.count = 0;
    REQUIRE(gp_array_push(&report->launch_totals, total));
    add_values(report, &report->launch_total_values, 3e6);
    REQUIRE(gp_array_push(&report->counters,
                          (gp_metric_counters){"duration_ns", "gpu__time_duration.sum", 0}));
    add_idle_time(report, origin);
    REQUIRE(gp_report_advise(report));
    return report;
}

char *sample_format(const gpuprof_report *report, gpuprof_format format)
{
    char *text = NULL;

    REQUIRE(gp_report_format(report, format, &text) == GPUPROF_OK);
    return text;
}
