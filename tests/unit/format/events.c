/* The events for viewers, at times that no capture can be made to give on demand. */
#include "../check.h"
#include "base/text.h"
#include "format/gpu_ranges.h"
#include "sample.h"

enum {
    THREAD = 11,
    OTHER_THREAD = 12,
    STREAM = 7,
};

/* Has the kernel "k", and a chain of `depth` ranges that are each within the one before. */
static gpuprof_report *new_report(int depth)
{
    gpuprof_report *report = sample_empty("");

    report->capture.wall_ns = 1000;
    sample_add_kernel(report, "k", "k()", 1);
    for (int row = 0; row < depth; row++)
        sample_add_range(report, "r", row - 1, 1);
    return report;
}

static gp_record *add_launch(gpuprof_report *report, uint32_t range, uint64_t issue_ns,
                             uint64_t start_ns, uint64_t end_ns)
{
    gp_record launch = {.start_ns = start_ns,
                        .order = report->launches.count,
                        .issue_ns = issue_ns,
                        .thread = THREAD,
                        .stream = STREAM};
    gp_value duration = gp_value_of((double)(end_ns - start_ns), GPUPROF_QUALITY_EXACT);

    launch.shape = gp_shapes_intern(&report->shapes, &(gp_shape){.registers = 32});
    REQUIRE(gp_origins_intern(&report->origins, &(gp_origin){range, GP_NO_PATH}, &launch.origin));
    REQUIRE(gp_array_push(&report->launches, launch) &&
            gp_array_push(&report->launch_values, duration));
    return &report->launches.items[report->launches.count - 1];
}

static void add_span(gpuprof_report *report, uint32_t range, uint64_t start_ns, uint64_t end_ns,
                     uint32_t thread)
{
    REQUIRE(gp_array_push(&report->spans, (gp_span){start_ns, end_ns - start_ns, range, thread}));
}

static gp_gpu_ranges ranges_of(const gpuprof_report *report)
{
    gp_stream_slices slices = {0};
    gp_gpu_ranges ranges = {0};

    REQUIRE(gp_stream_slices_make(&slices, report) && gp_gpu_ranges_find(&ranges, report, &slices));
    gp_stream_slices_clear(&slices);
    return ranges;
}

/* `expected` has "row:start-end " for each range on the GPU. Frees the report. */
static void check_ranges(gpuprof_report *report, const char *expected)
{
    gp_gpu_ranges ranges = ranges_of(report);
    gp_text found = {0};

    for (size_t i = 0; i < ranges.count; i++)
        gp_text_printf(&found, "%u:%d-%d ", ranges.items[i].range, (int)ranges.items[i].start_ns,
                       (int)ranges.items[i].end_ns);
    CHECK_STRING(gp_text_string(&found), expected);
    gp_text_clear(&found);
    gp_array_clear(&ranges);
    gp_report_free(report);
}

static void test_overlapping_neighbours(void)
{
    gpuprof_report *report = new_report(1);

    add_span(report, 0, 0, 5, THREAD);
    add_span(report, 0, 6, 9, THREAD);
    add_launch(report, 0, 1, 100, 203);
    add_launch(report, 0, 2, 110, 120);
    add_launch(report, 0, 7, 200, 300);
    add_launch(report, GP_NO_RANGE, 10, 250, 400)->stream++;

    char *saved = sample_format(report, GPUPROF_FORMAT_JSON);
    CHECK_CONTAINS(saved, "\"name\":\"k\",\"pid\":100,\"ts\":0.100,\"dur\":0.100,");
    CHECK_CONTAINS(saved, "{\"duration_ns\":103}");
    CHECK_CONTAINS(saved, "\"name\":\"k\",\"pid\":100,\"ts\":0.110,\"dur\":0.010,");
    CHECK_CONTAINS(saved, "\"name\":\"k\",\"pid\":100,\"ts\":0.200,\"dur\":0.100,");
    free(saved);
    check_ranges(report, "0:100-200 0:200-300 ");
}

static void test_threads_in_one_range(void)
{
    gpuprof_report *report = new_report(1);

    add_span(report, 0, 0, 50, THREAD);
    add_span(report, 0, 10, 60, OTHER_THREAD);
    add_launch(report, 0, 5, 100, 110);
    add_launch(report, 0, 20, 110, 120);
    add_launch(report, 0, 30, 120, 130)->thread = OTHER_THREAD;
    add_launch(report, 0, 40, 130, 140);
    check_ranges(report, "0:100-120 0:120-130 0:130-140 ");

    report = new_report(1);
    add_span(report, 0, 0, 50, THREAD);
    add_launch(report, 0, 5, 100, 110);
    add_launch(report, 0, 20, 110, 120)->thread = OTHER_THREAD;
    check_ranges(report, "0:100-120 ");
}

static void test_unknown_calls_are_not_drawn(void)
{
    gpuprof_report *report = new_report(2);

    add_span(report, 0, 0, 50, THREAD);
    add_launch(report, 0, 1, 0, 0); /* not timed */
    add_launch(report, 1, 5, 100, 110);
    add_launch(report, 0, 60, 110, 120);
    add_launch(report, 0, GP_NO_TIME, 120, 130);
    check_ranges(report, "0:100-110 ");
}

static void test_no_arrow_leads_back_in_time(void)
{
    gpuprof_report *report = new_report(0);

    add_launch(report, GP_NO_RANGE, 100, 100, 110);
    add_launch(report, GP_NO_RANGE, 120, 115, 130);
    add_launch(report, GP_NO_RANGE, GP_NO_TIME, 130, 140);

    char *saved = sample_format(report, GPUPROF_FORMAT_JSON);
    CHECK(!strstr(saved, "bind_id"));
    free(saved);
    gp_report_free(report);
}

/* Each launch in the deep range would open all of it again. */
static void test_deep_ranges_are_bounded(void)
{
    gpuprof_report *report = new_report(100);

    for (uint32_t row = 0; row < 100; row++)
        add_span(report, row, 0, 1, THREAD);
    for (uint64_t i = 0; i < 10000; i++)
        add_launch(report, i % 2 ? GP_NO_RANGE : 99, 1, 10 + i, 11 + i);

    gp_gpu_ranges ranges = ranges_of(report);
    REQUIRE(ranges.count == 4 * 10000 + 65536);
    CHECK(ranges.items[63].range == 63 && ranges.items[64].range == 0);
    gp_array_clear(&ranges);
    gp_report_free(report);
}

int main(void)
{
    test_overlapping_neighbours();
    test_threads_in_one_range();
    test_unknown_calls_are_not_drawn();
    test_no_arrow_leads_back_in_time();
    test_deep_ranges_are_bounded();
    return check_result();
}
